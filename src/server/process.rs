//! What is true of the running server from its start to its end.

use std::time::Instant;

use anyhow::Result;
use axum::http::HeaderValue;
use tokio::sync::watch;

use super::access::OwnUserOnly;
use super::build::Build;

pub struct ServerProcess {
    /// This program's [`Build`], for hooks.
    pub build: HeaderValue,
    pub own_user_only: Option<OwnUserOnly>,
    pub stopping: watch::Sender<bool>,
    started: Instant,
}

impl ServerProcess {
    pub fn new(own_user_only: Option<OwnUserOnly>) -> Result<Self> {
        let build = Build::own().to_string().try_into()?;
        Ok(Self { build, own_user_only, stopping: watch::Sender::new(false), started: Instant::now() })
    }

    pub fn uptime_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}
