//! Where this user's own server is, on a machine where another user may have taken the configured address.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::autostart;
use crate::config::{self, Config};
use crate::engine::facts::fingerprint::hash;
use crate::system::{self, Owner};

/// Spare ports lie below those that the system gives to outgoing connections.
const SPARE_PORTS: std::ops::Range<u64> = 20_000..32_000;
const SPARES_TRIED: u64 = 8;

/// The configuration, with `listen` moved to a spare port if another user listens at its own.
///
/// A user who has switched off the start of servers means whichever server is there, such as a sidecar.
pub fn settled(config: Config, starts_none: bool) -> Config {
    let Some(configured) = autostart::loopback_address(&config) else { return config };
    let owner = system::socket_owner(configured, None);
    if matches!(owner, Owner::This | Owner::Unknown) {
        return config;
    }
    let with_owner = |owner| move |spare: &SocketAddr| system::socket_owner(*spare, None) == owner;
    let was_started = |spare: &SocketAddr| autostart::mark_file(*spare).is_some_and(|mark| mark.exists());
    let running = spares(configured).filter(was_started).find(with_owner(Owner::This));
    let must_move = is_anothers(owner, config.token.is_some()) && !starts_none && !autostart::is_off();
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

/// A background server knows its user by their socket, which a hook that has given up waiting no longer has. So hooks
/// also show a key, from a file that only that user can read.
fn key_file() -> Option<PathBuf> {
    Some(config::data_folder()?.join("server.key"))
}

pub fn key() -> Option<String> {
    std::fs::read_to_string(key_file()?).ok().filter(|key| key.len() == 32 && key.chars().all(char::is_alphanumeric))
}

/// Only in one's turn to start a server.
pub fn ensure_key(_: &autostart::Turn) -> Option<()> {
    if key().is_none() {
        let mut file = system::private_file(std::fs::File::options().write(true).truncate(true), &key_file()?).ok()?;
        write!(file, "{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?).ok()?;
    }
    Some(())
}
