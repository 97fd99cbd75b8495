//! What the process's variables say of where its configuration and its server are.

use std::path::{Path, PathBuf};

use super::{Config, DEFAULT_LISTEN, default_file, read_text};
use crate::engine::limits;
use crate::engine::scoring::Profile;
use crate::hosts::settings::placeholder;
use crate::system;

/// A variable's value. An empty one is unset, as it is to a shell, and so is one that a host had no value for.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty() && *value != placeholder(name))
}

pub fn named_file() -> Option<PathBuf> {
    variable("DE_MONITOR_CONFIG").map(PathBuf::from)
}

/// The configuration's file, unless a flag names another.
pub fn file() -> Option<PathBuf> {
    named_file().or_else(|| default_file().filter(|file| file.exists()))
}

/// Only the address and the token, as they are written. A mistake in any other setting must not cut a client off from
/// a server that is running.
pub fn address_and_token(file: Option<&Path>) -> Config {
    let table = file.and_then(|file| read_text(file).ok()?.parse::<toml::Table>().ok());
    let written = |key| Some(table.as_ref()?.get(key)?.as_str()?.to_string()).filter(|value| !value.is_empty());
    Config {
        listen: variable("DE_MONITOR_LISTEN").or(written("listen")).unwrap_or(DEFAULT_LISTEN.into()),
        token: variable("DE_MONITOR_TOKEN").or(written("token")),
        url: written("url"),
        url_token: variable("DE_MONITOR_TOKEN").or(written("url_token")),
        ..Config::default()
    }
}

/// The person whom this process works for.
pub fn user() -> Option<String> {
    let named = ["DE_MONITOR_USER", "USER", "USERNAME"].into_iter().find_map(variable);
    named.or_else(system::user_name).filter(|name| name.len() <= limits::ID_BYTES)
}

/// The profile of one agent's run: only a built-in one, which every server knows. A file is for a server to load.
pub fn profile_of_run() -> Option<String> {
    variable("DE_MONITOR_PROFILE").filter(|name| Profile::built_in_names().contains(&name.as_str()))
}

/// What a server started by a hook must not inherit, or this one run's settings would become every session's.
pub fn variables_of_run() -> impl Iterator<Item = &'static str> {
    ["DE_MONITOR_BUDGET", "DE_MONITOR_MODE"].into_iter().chain(profile_of_run().map(|_| "DE_MONITOR_PROFILE"))
}
