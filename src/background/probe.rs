//! Asks a server on loopback how it is.

use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use crate::config::environment;
use crate::server::health::Health;

const TIME_TO_ANSWER: Duration = Duration::from_secs(3);

pub fn listens(address: SocketAddr) -> bool {
    TcpStream::connect(address).is_ok()
}

pub fn health(address: SocketAddr) -> Option<Health> {
    serde_json::from_slice(&get(address, "/healthz", TIME_TO_ANSWER).ok()?).ok()
}

pub fn get(address: SocketAddr, path: &str, timeout: Duration) -> Result<Vec<u8>, ureq::Error> {
    // The token may follow neither a proxy variable nor a redirect.
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(timeout)).build();
    let mut request = config.new_agent().get(format!("http://{address}{path}"));
    if let Some(token) = environment::address_and_token(environment::file().as_deref()).token {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    request.call()?.body_mut().read_to_vec()
}
