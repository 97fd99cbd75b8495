//! Whether an address is this machine's own.

use std::net::IpAddr;

use http::Uri;

/// For a URL, or a host with or without a port.
pub fn is_loopback(address: &str) -> bool {
    let is_own = |host: &str| {
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    address.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_counts() {
        assert!(["localhost", "127.0.0.2:1", "[::1]:1", "https://LOCALHOST/a"].into_iter().all(is_loopback));
        assert!(
            !["127.0.0.1.example", "http://a.example//localhost:1", "localhost@a.example", ""]
                .into_iter()
                .any(is_loopback)
        );
    }
}
