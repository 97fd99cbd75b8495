//! The tokens that name their holders.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `token` and a `role`")]
pub struct NamedToken {
    pub token: String,
    #[serde(default)]
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Sends events, and reads or changes only their own sessions.
    #[default]
    Member,
    /// Reads all, and changes nothing.
    Viewer,
}

impl fmt::Debug for NamedToken {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.role.fmt(formatter)
    }
}

/// `main` is the token with full rights. No error has a token in it.
pub fn check(tokens: &BTreeMap<String, NamedToken>, main: Option<&str>) -> Result<(), String> {
    let mut seen = BTreeSet::from_iter(main);
    for (name, NamedToken { token, .. }) in tokens {
        let is_plain = |c: char| c.is_alphanumeric() || "._-@".contains(c);
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) || name == "unknown" {
            return Err("tokens: a name must be 1 to 64 letters, digits or `._-@`, and not `unknown`".into());
        }
        if token.is_empty() || token.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(format!("tokens.{name}.token must be one word, such as a long random string"));
        }
        if !seen.insert(token) {
            return Err(format!("tokens.{name}.token is the same as another token, so it would not tell who has it"));
        }
    }
    Ok(())
}
