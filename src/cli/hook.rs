//! `hook`: a host's payload in, its reply out. Whatever goes wrong, it prints nothing and exits 0 within 300 ms.

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use super::client::Client;
use super::options::{EngineOptions, ServerOptions};
use super::{autostart, deafness, run_variables};
use crate::engine::event::{Json, text};
use crate::hosts::{self, Extras};

/// Leaves some of the 300 ms for starting and ending the process.
const DEADLINE: Duration = Duration::from_millis(270);
/// Longer than any wording that the configuration allows.
const MAX_TEXT_BYTES: usize = 4000;

/// When the request went to a server that a hook may replace.
static WAITING_SINCE: OnceLock<SystemTime> = OnceLock::new();

#[derive(clap::Args, Default)]
pub struct Args {
    /// A host that `install` knows
    host: String,
    /// Never start a server [env: DE_MONITOR_AUTOSTART=0]
    #[arg(long)]
    no_autostart: bool,
}

impl Args {
    pub fn for_host(host: &str) -> Self {
        Self { host: host.into(), ..Self::default() }
    }
}

pub fn run(args: &Args) -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    // One deadline for everything: an input that never ends, a slow disk, a hung server.
    std::thread::spawn(|| {
        std::thread::sleep(DEADLINE);
        WAITING_SINCE.get().and_then(|since| deafness::note_miss(*since));
        std::process::exit(0);
    });
    if let Some(reply) = exchange(args, Instant::now() + DEADLINE) {
        let _ = std::io::stdout().write_all(format!("{}\n", reply.raw()).as_bytes());
    }
    ExitCode::SUCCESS
}

fn exchange(args: &Args, deadline: Instant) -> Option<Json> {
    // Read even if it is of no use, so that the host's write does not fail.
    let (mut stdin, mut input) = (std::io::stdin(), Vec::with_capacity(8192));
    (!stdin.is_terminal()).then(|| stdin.read_to_end(&mut input).ok())??;
    let (host, config) = (hosts::find(&args.host)?, EngineOptions::default().load_for_client());
    let client = Client::with_timeout(&ServerOptions::default().url(&config), config.token.clone(), None);
    let payload: Json = text::parse(&text::decode(&input)).ok().filter(Json::is_object)?;
    let looked_up = (host.look_up)(&payload);
    // A mistyped variable is left out, and is for `doctor` to report.
    let extras = Extras {
        budget: run_variables::budget().unwrap_or_default(),
        mode: run_variables::mode().unwrap_or_default(),
        profile: run_variables::profile(),
        labels: Json::of(&run_variables::labels().unwrap_or_default()),
        waits_ms: Some(deadline.saturating_duration_since(Instant::now()).as_millis() as u64),
        ..looked_up
    };
    let body = (host.trim)(&payload).as_ref().unwrap_or(&payload).with(hosts::EXTRAS, &Json::of(&extras));
    let own_server = autostart::address(&config, &client).filter(|_| !args.no_autostart);
    if let Some(address) = own_server {
        deafness::end_server_if_deaf(address, config.token.clone());
        WAITING_SINCE.get_or_init(SystemTime::now);
    }
    let post = || client.request("POST", &format!("/hooks/{}", host.name), body.raw().as_bytes());
    let (status, reply) = match post() {
        Err(ureq::Error::Io(error)) if error.kind() == std::io::ErrorKind::ConnectionRefused => {
            autostart::start(own_server?)?;
            post().ok()?
        }
        answer => answer.ok()?,
    };
    own_server.inspect(|_| deafness::note_answer());
    let reply: Json = serde_json::from_slice(&reply).ok().filter(|_| status == 200)?;
    let text = reply["inject"].as_str().filter(|text| (1..=MAX_TEXT_BYTES).contains(&text.len()))?;
    Some((host.reply)(&payload, text))
}
