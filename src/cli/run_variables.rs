//! The variables that set up one agent's run. `hook` sends them with each payload, so they bear on no other session.

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::options::variable;
use crate::engine::event::Budget;
use crate::engine::event::Mode;
use crate::engine::event::wire;
use crate::engine::scoring::Profile;

pub fn budget() -> Result<Option<Budget>> {
    let read = |pairs: String| Budget::from_pairs(&pairs).map_err(|cause| anyhow!("DE_MONITOR_BUDGET: {cause}"));
    variable("DE_MONITOR_BUDGET").map(read).transpose()
}

pub fn mode() -> Result<Option<Mode>> {
    match variable("DE_MONITOR_MODE").as_deref() {
        None => Ok(None),
        Some("inject") => Ok(Some(Mode::Inject)),
        Some("observe") => Ok(Some(Mode::Observe)),
        Some(_) => bail!("DE_MONITOR_MODE must be inject or observe"),
    }
}

/// Only a built-in profile, which every server knows. A file is for a server to load.
pub fn profile() -> Option<String> {
    variable("DE_MONITOR_PROFILE").filter(|name| Profile::built_in_names().contains(&name.as_str()))
}

/// `job=nightly,team=search`.
pub fn labels() -> Result<Value> {
    let pairs = variable("DE_MONITOR_LABELS").unwrap_or_default();
    let read = |pair: &str| pair.split_once('=').map(|(key, value)| (key.trim().to_string(), value.trim().to_string()));
    let labels: Option<Value> = pairs.split(',').filter(|pair| !pair.trim().is_empty()).map(read).collect();
    let labels = labels.ok_or(anyhow!("DE_MONITOR_LABELS must be pairs, such as job=nightly,team=search"))?;
    wire::labels(labels.clone()).map_err(|cause| anyhow!("DE_MONITOR_LABELS: {cause}"))?;
    Ok(labels)
}

/// What a server started by a hook must not inherit, or this one run's settings would become every session's.
pub fn names() -> impl Iterator<Item = &'static str> {
    ["DE_MONITOR_BUDGET", "DE_MONITOR_MODE"].into_iter().chain(profile().map(|_| "DE_MONITOR_PROFILE"))
}
