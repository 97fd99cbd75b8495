//! Where a store is, as `--store` says it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const SCHEMES: [&str; 4] = ["redis", "rediss", "valkey", "valkeys"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum StoreLocation {
    Memory,
    File(PathBuf),
    /// The address may hold a password.
    Redis(String),
}

impl FromStr for StoreLocation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_address = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        match text.split_once("://") {
            Some((scheme, _)) if SCHEMES.contains(&scheme.trim_end_matches("+sentinel")) => {
                Ok(Self::Redis(text.into()))
            }
            None if text == "memory" => Ok(Self::Memory),
            None if !is_address => Ok(Self::File(text.into())),
            _ => Err(Self::EXPECTED),
        }
    }
}

impl StoreLocation {
    pub const EXPECTED: &str = "store must be a file, memory, or an address that begins redis:// or rediss://";
}

impl TryFrom<String> for StoreLocation {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<StoreLocation> for String {
    fn from(place: StoreLocation) -> Self {
        place.to_string()
    }
}

/// Without a password or a query.
impl fmt::Display for StoreLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Memory => formatter.write_str("memory"),
            Self::File(path) => path.display().fmt(formatter),
            Self::Redis(url) => {
                let (scheme, rest) = url.split_once("://").unwrap_or_default();
                let rest = rest.split_once("sentinel_password=").map_or(rest, |(before, _)| before);
                let server = rest.rsplit('@').next().and_then(|server| server.split('?').next()).unwrap_or_default();
                write!(formatter, "{scheme}://{server}")
            }
        }
    }
}

impl fmt::Debug for StoreLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
