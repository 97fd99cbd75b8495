//! Takes up a changed configuration while the server runs.
//!
//! The files are read twice a second and compared by content. They are small, and unlike notices from the system this
//! also sees a folder that is made later, a link that is turned elsewhere, and a mounted volume.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::task::{JoinSet, spawn_blocking};

use super::App;
use crate::config::{Config, StoreLocation};
use crate::engine::Engine;
use crate::engine::read::fingerprint::hash;
use crate::engine::scoring::Profile;

const PAUSE: Duration = Duration::from_millis(500);
/// An editor may empty or remove a file before it writes it, which must not pass for a wish for the defaults.
const TIME_TO_SETTLE: Duration = Duration::from_millis(250);

/// Where the configuration comes from.
pub struct ConfigSource {
    /// It need not exist.
    pub file: Option<PathBuf>,
    /// Reads the file, and puts flags and variables over it.
    pub load: Box<dyn Fn() -> Result<Config> + Send + Sync>,
}

/// The files that a configuration came from, each with the hash of what it held, if it could be read.
#[derive(Clone, Default, PartialEq)]
pub struct FileHashes(Vec<(PathBuf, Option<u64>)>);

/// The configuration in force. It is replaced whole, and read without a lock.
pub struct LiveConfig {
    pub config: ArcSwap<Config>,
    pub engine: ArcSwap<Engine>,
    pub status: Mutex<ReloadStatus>,
}

impl LiveConfig {
    pub fn new(config: Config, engine: Arc<Engine>) -> Self {
        Self { config: ArcSwap::from_pointee(config), engine: engine.into(), status: Mutex::default() }
    }
}

/// How the files differ from what is in force.
#[derive(Clone, Default)]
pub struct ReloadStatus {
    pub error: Option<String>,
    pub needs_restart: Vec<String>,
}

impl FileHashes {
    fn add(&mut self, path: &Path) {
        let content = path.is_file().then(|| std::fs::read(path).ok()).flatten();
        self.0.push((path.into(), content.as_deref().map(hash)));
    }

    fn again(&self) -> Self {
        let mut now = Self::default();
        self.0.iter().for_each(|(path, _)| now.add(path));
        now
    }

    /// A pipe, as from `--config <(...)`, would be empty the second time.
    fn can_be_read_again(&self) -> bool {
        self.0.iter().all(|(path, _)| path.metadata().ok().is_none_or(|file| file.is_file()))
    }
}

impl ConfigSource {
    /// Each file is noted before it is used, so that no change can fall between the two.
    pub fn read(&self) -> (FileHashes, Result<(Config, Engine)>) {
        let mut seen = FileHashes::default();
        self.file.iter().for_each(|file| seen.add(file));
        let loaded = (self.load)().and_then(|config| {
            let default = Some(&config.profile).filter(|name| !Profile::built_in_names().contains(&name.as_str()));
            let profiles = default.map(Path::new).into_iter().chain(config.profiles.values().map(PathBuf::as_path));
            profiles.for_each(|file| seen.add(file));
            let engine = config.engine()?;
            Ok((config, engine))
        });
        (seen, loaded)
    }

    /// `None` while the files are as they were, or are still being written.
    fn read_if_changed(&self, seen: &FileHashes) -> Option<(FileHashes, Result<(Config, Engine)>)> {
        let changed = Some(seen.again()).filter(|now| now != seen)?;
        std::thread::sleep(TIME_TO_SETTLE);
        let read = self.read();
        (changed.again() == changed).then_some(read)
    }
}

/// Never returns. `first` is the configuration that the server started with, as it was written.
pub async fn follow(app: Arc<App>, source: ConfigSource, mut seen: FileHashes, first: Config) {
    let (source, mut mending, can_follow) = (Arc::new(source), JoinSet::new(), seen.can_be_read_again());
    let mut mend_cards = || {
        // Dropping the set ends the pass that was for the terms before.
        mending = JoinSet::new();
        let app = app.clone();
        mending.spawn(async move { app.store.mend_cards().await });
    };
    if app.store.has_new_terms() {
        mend_cards();
    }
    if !can_follow {
        return std::future::pending().await;
    }
    loop {
        tokio::time::sleep(PAUSE).await;
        let (source, known) = (source.clone(), seen.clone());
        let Ok(Some((now, loaded))) = spawn_blocking(move || source.read_if_changed(&known)).await else { continue };
        seen = now;
        match app.take_up(loaded, &first).await {
            Ok(true) => mend_cards(),
            Ok(false) => {}
            Err(error) => {
                app.live.status.lock().error = Some(format!("{error:#}"));
                tracing::error!("the changed configuration cannot be used, and the earlier one stays: {error:#}");
            }
        }
    }
}

/// The configuration to take up, and the keys whose change waits for a restart.
///
/// An editor may save a file that is empty or half typed. So whatever opens the server up or deletes sessions is not
/// taken from a running server's file: a token is still needed, and no limit on what is stored is lowered. A named
/// token that is gone is revoked at once.
fn without_what_must_wait(mut config: Config, before: &Config, first: &Config) -> (Config, Vec<String>) {
    let (asked, kept) = (config.limits, before.limits);
    // With a store, sessions that are let out of memory are not lost.
    let forgets = before.store == Some(StoreLocation::Memory) && asked.live_sessions < kept.live_sessions;
    let waiting = [
        ("listen", config.listen != first.listen),
        ("store", config.store != first.store),
        ("token", config.token.is_none() && before.token.is_some()),
        ("tokens", !config.needs_token() && before.needs_token() && before.token.is_none()),
        ("limits.sessions", asked.sessions < kept.sessions),
        ("limits.expire_days", asked.expire_days < kept.expire_days),
        ("limits.live_sessions", forgets),
    ];
    config.listen.clone_from(&before.listen);
    config.store.clone_from(&before.store);
    config.token = config.token.or(before.token.clone());
    config.had_tokens = before.needs_token();
    config.limits.sessions = asked.sessions.max(kept.sessions);
    config.limits.expire_days = asked.expire_days.max(kept.expire_days);
    if forgets {
        config.limits.live_sessions = kept.live_sessions;
    }
    (config, waiting.iter().filter(|(_, differs)| *differs).map(|(key, _)| key.to_string()).collect())
}

impl App {
    /// Returns whether the engine's terms have changed.
    async fn take_up(&self, loaded: Result<(Config, Engine)>, first: &Config) -> Result<bool> {
        let ((config, engine), before) = (loaded?, self.live.config.load_full());
        let (config, needs_restart) = without_what_must_wait(config, &before, first);
        let engine = Arc::new(engine);
        engine.warnings().for_each(|warning| tracing::warn!("{warning}"));
        // The store first, so that no event names a profile that it lacks.
        let has_new_terms = self.store.reconfigure(engine.clone(), config.limits).await;
        self.live.engine.store(engine);
        self.audience.reconfigure(&before, &config);
        self.live.config.store(Arc::new(config));
        *self.live.status.lock() = ReloadStatus { error: None, needs_restart: needs_restart.clone() };
        tracing::info!("took up the changed configuration (profile {})", self.engine().profile().name());
        for key in needs_restart {
            tracing::warn!("`{key}` cannot change like that while the server runs; it needs `de-monitor restart`");
        }
        Ok(has_new_terms)
    }
}
