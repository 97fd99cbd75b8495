//! The configuration file, and how flags and variables override it.

mod alerts;
#[cfg(feature = "cli")]
pub mod environment;
mod loopback;
#[cfg(feature = "cli")]
pub mod project_file;
#[cfg(feature = "cli")]
pub mod repository;
mod store_location;
mod tokens;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

pub use self::alerts::{AlertFormat, Alerts};
pub use self::loopback::is_loopback;
pub use self::store_location::StoreLocation;
pub use self::tokens::{NamedToken, Role};
use crate::engine::Engine;
use crate::engine::config::own::OwnAxes;
use crate::engine::config::prices::{Price, Prices};
use crate::engine::config::wording::Wording;
use crate::engine::config::{Rules, Settings, ToolSettings, lines};
use crate::engine::event::Budget;
use crate::engine::event::Mode;
use crate::engine::scoring::Profile;
use crate::engine::signals::Catalog;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7065";

/// `docs/configuration.md` describes every key, and a test keeps it so.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: String,
    pub url: Option<String>,
    /// For the server at `url`. It is apart from `token`, which this person's own server would take for its own.
    pub url_token: Option<String>,
    pub public_url: Option<String>,
    pub store: Option<StoreLocation>,
    pub token: Option<String>,
    pub tokens: BTreeMap<String, NamedToken>,
    /// A running server whose last token has been revoked stays closed.
    #[serde(skip)]
    pub had_tokens: bool,
    pub allowed_origins: Vec<String>,
    pub profile: String,
    pub profiles: BTreeMap<String, PathBuf>,
    pub mode: Mode,
    pub ignore: Vec<String>,
    pub holdout: f64,
    pub lessons: bool,
    pub send_back: bool,
    pub stall_seconds: u64,
    pub budget: Budget,
    pub limits: Limits,
    pub alerts: Alerts,
    pub rules: Rules,
    pub wording: Wording,
    pub tools: BTreeMap<String, ToolSettings>,
    pub axes: OwnAxes,
    pub prices: BTreeMap<String, Price>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub sessions: usize,
    pub live_sessions: usize,
    pub idle_seconds: u64,
    pub expire_days: u64,
    pub connections: usize,
    pub request_seconds: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: DEFAULT_LISTEN.into(),
            url: None,
            url_token: None,
            public_url: None,
            store: None,
            token: None,
            tokens: BTreeMap::new(),
            had_tokens: false,
            allowed_origins: Vec::new(),
            profile: "calibrated".into(),
            profiles: BTreeMap::new(),
            mode: Mode::Inject,
            ignore: Vec::new(),
            holdout: 0.0,
            lessons: false,
            send_back: true,
            stall_seconds: 600,
            budget: Budget::default(),
            limits: Limits::default(),
            alerts: Alerts::default(),
            rules: Rules::default(),
            wording: Wording::default(),
            tools: BTreeMap::new(),
            axes: OwnAxes::new(),
            prices: BTreeMap::new(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            sessions: 100_000,
            live_sessions: 20_000,
            idle_seconds: 1800,
            expire_days: 30,
            connections: 900,
            request_seconds: 30,
        }
    }
}

/// Why a configuration or profile cannot be used. The message names the file, the key and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    fn in_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self(format!("{}: {}", path.display(), cause.to_string().trim_end()))
    }
}

/// `~/.config/de-monitor/config.toml`, or where the platform keeps such files.
pub fn default_file() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("de-monitor").join("config.toml"))
}

/// `~/.local/share/de-monitor`, or where the platform keeps such folders.
pub fn data_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.data_dir().join("de-monitor"))
}

pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let bytes = std::fs::read(path).map_err(|error| ConfigError::in_file(path, error))?;
    Ok(crate::engine::event::text::decode(&bytes).into_owned())
}

/// A built-in profile's name, or a file.
pub fn load_profile(name: &str) -> Result<Profile, ConfigError> {
    let path = Path::new(name);
    match Profile::built_in(name) {
        Some(profile) => Ok(profile),
        None if !path.exists() => {
            Err(ConfigError(format!("profile {name:?} is not calibrated, classic or an existing file")))
        }
        None => Profile::from_toml(&read_text(path)?, Catalog::built_in())
            .map_err(|cause| ConfigError::in_file(path, cause)),
    }
}

impl Config {
    pub fn from_file(path: &Path) -> Result<Self, ConfigError> {
        let text = read_text(path)?;
        let mut config: Self = lines::parse(&text).map_err(|cause| ConfigError::in_file(path, cause))?;
        // A path in the file means the same wherever the program is started.
        let beside = |name: &Path| match name.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => path.parent().unwrap_or(Path::new("")).join(name),
        };
        config.profiles.values_mut().for_each(|file| *file = beside(file));
        if !Profile::built_in_names().contains(&config.profile.as_str()) {
            config.profile = beside(Path::new(&config.profile)).to_string_lossy().into();
        }
        if let Some(StoreLocation::File(file)) = &mut config.store {
            *file = beside(file);
        }
        if let Some(program) = config.alerts.command.first_mut().filter(|program| program.starts_with(['.', '~'])) {
            *program = beside(Path::new(program)).to_string_lossy().into();
        }
        let checked = config.check().and_then(|()| config.engine_with(Vec::new()).map(drop));
        checked.map_err(|cause| ConfigError::in_file(path, lines::locate(&text, cause)))?;
        Ok(config)
    }

    pub fn check(&self) -> Result<(), String> {
        let Limits { sessions, live_sessions, idle_seconds, expire_days, connections, request_seconds } = self.limits;
        let counts = [
            ("stall_seconds", self.stall_seconds),
            ("limits.sessions", sessions as u64),
            ("limits.live_sessions", live_sessions as u64),
            ("limits.idle_seconds", idle_seconds),
            ("limits.expire_days", expire_days),
            ("limits.connections", connections as u64),
            ("limits.request_seconds", request_seconds),
            ("alerts.turn_failed_seconds", self.alerts.turn_failed_seconds),
            ("alerts.per_minute", self.alerts.per_minute.into()),
        ];
        if let Some((key, _)) = counts.iter().find(|(_, count)| !(1..=1_000_000_000).contains(count)) {
            return Err(format!("{key} must be from 1 to 10^9"));
        }
        if !(0.0..=1.0).contains(&self.holdout) {
            return Err("holdout must be a share from 0 to 1".into());
        }
        if matches!(&self.store, Some(StoreLocation::File(file)) if file.is_dir()) {
            return Err(StoreLocation::EXPECTED.into());
        }
        let is_web = |url: &String| url.starts_with("http://") || url.starts_with("https://");
        if !self.alerts.webhook.iter().all(|url| is_web(url) && url.parse::<http::Uri>().is_ok()) {
            return Err("alerts.webhook must be an http:// or https:// address".into());
        }
        if self.alerts.command.first().is_some_and(|program| program.trim().is_empty()) {
            return Err("alerts.command must begin with a program's name".into());
        }
        // It goes into chat tools' markup as it is.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/%[]".contains(c);
        let is_base = |url: &String| {
            is_web(url) && url.len() <= 200 && url.chars().all(is_plain) && url.parse::<http::Uri>().is_ok()
        };
        if !self.public_url.iter().all(is_base) {
            return Err("public_url must be an address such as https://monitor.example.com, of at most 200 ASCII \
                        characters, with no user, query or fragment"
                .into());
        }
        if !self.url.iter().all(|url| is_web(url) && !url.contains('@') && url.parse::<http::Uri>().is_ok()) {
            return Err("url must be an http:// or https:// address, with no user or password".into());
        }
        tokens::check(&self.tokens, self.token.as_deref())?;
        if !self.allowed_origins.iter().all(is_web) {
            return Err("each of allowed_origins must be an origin, such as https://dashboard.example.com".into());
        }
        Ok(())
    }

    /// What this person's hooks and commands show to the server.
    pub fn token_to_send(&self) -> Option<String> {
        self.url.as_ref().and(self.url_token.clone()).or(self.token.clone())
    }

    pub fn needs_token(&self) -> bool {
        self.token.is_some() || !self.tokens.is_empty() || self.had_tokens
    }

    /// For printing. A store's address hides its own password.
    pub fn without_secrets(mut self) -> Self {
        let arguments = self.alerts.command.iter_mut().skip(1);
        let named = self.tokens.values_mut().map(|named| &mut named.token);
        // An argument may be a chat tool's key.
        for secret in self.token.iter_mut().chain(&mut self.url_token).chain(named).chain(arguments) {
            *secret = "(hidden)".into();
        }
        self.alerts.webhook = self.alerts.webhook.map(|_| "https://(hidden)".into());
        self
    }

    /// Where people open the dashboard, with no slash at the end.
    pub fn dashboard_url(&self) -> String {
        match (&self.public_url, self.listen.parse::<std::net::SocketAddr>()) {
            (Some(url), _) => url.trim_end_matches('/').into(),
            (None, Ok(address)) if address.ip().is_unspecified() => format!("http://localhost:{}", address.port()),
            (None, _) => format!("http://{}", self.listen),
        }
    }

    pub fn engine(&self) -> Result<Engine, ConfigError> {
        let mut profiles = vec![load_profile(&self.profile)?];
        for (name, file) in &self.profiles {
            profiles.push(load_profile(&file.to_string_lossy())?.renamed(name));
        }
        self.engine_with(profiles).map_err(ConfigError)
    }

    fn engine_with(&self, profiles: Vec<Profile>) -> Result<Engine, String> {
        let Self { mode, budget, rules, tools, wording, ignore, axes, holdout, lessons, .. } = self.clone();
        let prices = Prices::new(&self.prices)?;
        let settings = Settings {
            mode,
            budget,
            rules,
            tools,
            wording,
            ignore,
            axes,
            prices,
            holdout,
            lessons,
            never_sends_back: !self.send_back,
            turn_failed_seconds: self.alerts.turn_failed_seconds,
            server: None,
        };
        Engine::new(profiles, settings, crate::vocabularies::ALL)
    }
}
