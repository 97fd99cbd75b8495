//! Which of two copies of the program is the newer.
//!
//! Builds between releases share a version, so the time of the program's file decides among them. The order is total,
//! which is what keeps two installed copies from replacing each other's servers in turn.

use std::fmt;
use std::time::UNIX_EPOCH;

use semver::Version;

/// Names the server's build in each reply to a hook.
pub const HEADER: &str = "de-monitor-build";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    version: Version,
    /// Seconds since 1970, or 0 if the file is gone.
    written: u64,
}

impl Build {
    pub fn own() -> Self {
        let written =
            || std::env::current_exe().ok()?.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
        let version = env!("CARGO_PKG_VERSION").parse().expect("cargo has checked the version");
        Self { version, written: written().map_or(0, |time| time.as_secs()) }
    }

    /// A name that cannot be read is a later release's.
    pub fn is_newer_than(&self, server: &str) -> bool {
        Self::parse(server).is_some_and(|server| *self > server)
    }

    fn parse(name: &str) -> Option<Self> {
        let (version, written) = name.split_once(' ')?;
        Some(Self { version: version.parse().ok()?, written: written.parse().ok()? })
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.version, self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_decides_before_the_time() {
        let own = Build::parse("0.10.0 500").unwrap();
        let older = ["0.9.0 900", "0.10.0 499", "0.10.0-rc.1 900"];
        assert!(older.iter().all(|server| own.is_newer_than(server)));
        assert!(!["0.10.0 500", "0.10.0 501", "0.11.0 1", "?"].iter().any(|server| own.is_newer_than(server)));
    }
}
