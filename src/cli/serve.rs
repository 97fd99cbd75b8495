//! `serve`: the server, until it is told to stop.

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result, anyhow, bail};
use tokio::net::{TcpListener, TcpSocket};

use super::options::{EngineOptions, place};
use super::terminal::wants_colour;
use crate::config::environment::variable;
use crate::config::{self, Config, StoreLocation};
use crate::server::log::ServerLog;
use crate::server::reload::{self, ConfigSource};
use crate::server::{App, OwnUserOnly};
use crate::{background, system};

#[derive(clap::Args)]
pub struct Args {
    /// Address and port; off loopback, DE_MONITOR_TOKEN must be set [env: DE_MONITOR_LISTEN] [default: 127.0.0.1:7065]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A SQLite file, memory, or redis://... [env: DE_MONITOR_STORE] [default: ~/.local/share/de-monitor/sessions.db]
    #[arg(long, value_name = "PATH|memory|URL")]
    store: Option<String>,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    fn config(&self) -> Result<Config> {
        let (config, _) = self.engine.load()?;
        let (listen, store) =
            (self.listen.clone().unwrap_or(config.listen), place(self.store.clone())?.or(config.store));
        let config = Config { listen, store, ..config };
        config.check().map_err(|cause| anyhow!(cause))?;
        Ok(config)
    }
}

pub fn run(args: Args) -> Result<()> {
    let source = ConfigSource { file: args.engine.path(), load: Box::new(move || args.config()) };
    let (seen, loaded) = source.read();
    let (config, engine) = loaded?;
    let store = store_of(&config)?;
    let _log = ServerLog::to_stderr(wants_colour(&std::io::stderr()));
    engine.warnings().for_each(|warning| tracing::warn!("{warning}"));
    runtime()?.block_on(async {
        // The port first: of two servers that start at once, the loser must not touch the store.
        let (listener, stop) = (bind(&config)?, system::stop_signal()?);
        let (address, profile) = (listener.local_addr()?, engine.profile().name().to_string());
        let own_user_only = variable(system::BACKGROUND).map(|_| OwnUserOnly { key: background::key() });
        let app =
            App::open(Config { listen: address.to_string(), ..config.clone() }, engine, &store, own_user_only, true)
                .await?;
        tracing::info!("listening on http://{address} (profile {profile}, store {store})");
        let following = tokio::spawn(reload::follow(app.clone(), source, seen, config));
        let stop = async {
            stop.await;
            following.abort();
        };
        app.serve(listener, stop).await?;
        tracing::info!("stopped");
        Ok(())
    })
}

pub fn store_of(config: &Config) -> Result<StoreLocation> {
    let default = || Some(StoreLocation::File(config::data_folder()?.join("sessions.db")));
    config
        .store
        .clone()
        .or_else(default)
        .context("there is no home folder for the store; give --store a file, or memory")
}

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    // Scoring an event takes microseconds; more threads would only cost a sidecar memory.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    Ok(tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .max_blocking_threads(8)
        .enable_all()
        .build()?)
}

/// The address to listen on, if the configuration allows it.
pub fn address_of(config: &Config) -> Result<SocketAddr> {
    let address = config.listen.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    let address = address.with_context(|| {
        format!(
            "cannot listen on {:?}: expected an address and a port, such as {}",
            config.listen,
            config::DEFAULT_LISTEN
        )
    })?;
    if !address.ip().is_loopback() && !config.needs_token() {
        bail!(
            "{address} can be reached from other machines, so a token is required: set DE_MONITOR_TOKEN to a long random string"
        );
    }
    Ok(address)
}

pub fn bind(config: &Config) -> Result<TcpListener> {
    let address = address_of(config)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    system::allow_restart(&socket)?;
    socket.bind(address).and_then(|()| socket.listen(1024)).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("{address} is already in use. If a hook started de-monitor there, `de-monitor stop` ends it. Or choose another port with --listen"),
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}
