//! Where this user's own server is, on a machine where another user may have taken the configured address.

use std::net::SocketAddr;

use super::files::mark_file;
use crate::config::environment::variable;
use crate::config::{self, Config};
use crate::engine::read::fingerprint::hash;
use crate::system::{self, Owner};

/// Spare ports lie below those that the system gives to outgoing connections.
const SPARE_PORTS: std::ops::Range<u64> = 20_000..32_000;
const SPARES_TRIED: u64 = 8;

/// Where a hook may start a server: at the configured address, if that is on loopback and is where hooks post to.
pub fn address(config: &Config, url: &str) -> Option<SocketAddr> {
    own_address(config, url).filter(|_| !is_off())
}

pub fn is_off() -> bool {
    variable("DE_MONITOR_AUTOSTART").is_some_and(|value| matches!(value.as_str(), "0" | "false" | "no" | "off"))
}

/// The same, even where hooks are told to start none.
pub fn own_address(config: &Config, url: &str) -> Option<SocketAddr> {
    let is_targeted = |address: &_| url.replace("//localhost:", "//127.0.0.1:") == format!("http://{address}");
    // A joined server may be at that very address, as through a tunnel. One of this person's must not take its place.
    loopback_address(config).filter(|address| config.url.is_none() && is_targeted(address))
}

pub fn loopback_address(config: &Config) -> Option<SocketAddr> {
    config
        .listen
        .replace("localhost:", "127.0.0.1:")
        .parse()
        .ok()
        .filter(|address: &SocketAddr| address.ip().is_loopback())
}

/// The configuration, with `listen` moved to a spare port if another user listens at its own.
///
/// A user who has switched off the start of servers means whichever server is there, such as a sidecar.
pub fn settled(config: Config, starts_none: bool) -> Config {
    let Some(configured) = loopback_address(&config) else { return config };
    let owner = system::socket_owner(configured, None);
    if matches!(owner, Owner::This | Owner::Unknown) {
        return config;
    }
    let with_owner = |owner| move |spare: &SocketAddr| system::socket_owner(*spare, None) == owner;
    let was_started = |spare: &SocketAddr| mark_file(*spare).is_some_and(|mark| mark.exists());
    let running = spares(configured).filter(was_started).find(with_owner(Owner::This));
    let must_move = is_anothers(owner, config.token.is_some()) && !starts_none && !is_off();
    match running.or_else(|| spares(configured).filter(|_| must_move).find(with_owner(Owner::Nobody))) {
        Some(spare) => Config { listen: spare.to_string(), ..config },
        None => config,
    }
}

/// A user who has set a token expects a server of the machine's own, as in a container, and that listens as root.
pub fn is_anothers(owner: Owner, has_token: bool) -> bool {
    match owner {
        Owner::Another => true,
        Owner::Root => !has_token,
        Owner::This | Owner::Nobody | Owner::Unknown => false,
    }
}

/// The same for one user each time, so that their dashboard keeps its address.
fn spares(configured: SocketAddr) -> impl Iterator<Item = SocketAddr> {
    let seed = hash(format!("{:?} {configured}", config::data_folder()).as_bytes()) >> 1;
    let port = move |place| SPARE_PORTS.start + (seed + place) % (SPARE_PORTS.end - SPARE_PORTS.start);
    (0..SPARES_TRIED).map(move |place| SocketAddr::new(configured.ip(), port(place) as u16))
}
