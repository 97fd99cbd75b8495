//! Addresses for programs that must be told where to listen, and for places where nobody does.

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Below the ephemeral ports, so that the kernel gives none of them to another test while a program starts or restarts.
const PORTS: Range<u16> = 10_000..32_768;
/// Runs that were started together have process ids close together, and should have ports far apart.
const PORTS_OF_A_RUN: usize = 500;

/// An address that refuses connections, and that no other test of this run is given.
pub fn free_address() -> String {
    static GIVEN: AtomicUsize = AtomicUsize::new(0);
    let next = || {
        let place = std::process::id() as usize * PORTS_OF_A_RUN + GIVEN.fetch_add(1, Relaxed);
        SocketAddr::from((Ipv4Addr::LOCALHOST, PORTS.start + (place % PORTS.len()) as u16))
    };
    PORTS.map(|_| next()).find(|address| can_bind(*address)).expect("a free port").to_string()
}

/// The socket never listens. A process that another test is starting holds a copy of it for a moment after it is
/// closed here, and a listening copy would accept connections in the place of the program that is waited for.
fn can_bind(address: SocketAddr) -> bool {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(address).is_ok()
}
