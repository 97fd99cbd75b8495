//! A host that has both the plugin and the hooks of `install` runs both for each event. Only one may report it.
//!
//! Settings that look wired may never run, as where a company allows only plugins. So the plugin reports until the
//! other hooks are seen to run in that session, and then leaves it to them.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::{install, session_files};
use crate::config::environment::variable;
use crate::hosts::Host;

const PLUGIN: &str = "plugin";
const INSTALL: &str = "install";
/// Two hooks of one event start within this time.
const ONE_EVENT: Duration = Duration::from_secs(3);

/// Whether this hook is the one to report its event.
pub fn is_ours(host: &Host, session: &str) -> bool {
    let is_plugin = variable("DE_MONITOR_PLUGIN").is_some();
    if is_plugin && !install::is_wired(host, true) {
        return true;
    }
    let Some(file) = session_files::path_in("routes", session) else { return !is_plugin };
    if !file.exists() && claim(&file, if is_plugin { PLUGIN } else { INSTALL }) {
        return true;
    }
    let Ok(first) = std::fs::read_to_string(&file) else { return !is_plugin };
    match (&*first, is_plugin) {
        (INSTALL, _) => !is_plugin,
        (PLUGIN, false) => {
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            _ = std::fs::write(&file, INSTALL);
            age.is_some_and(|age| age > ONE_EVENT)
        }
        _ => true,
    }
}

/// Writes the file whole, unless the other hook has just done so.
fn claim(file: &Path, route: &str) -> bool {
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(session_files::folder_for(file)?)?;
        draft.write_all(route.as_bytes())?;
        std::io::Result::Ok(draft.persist_noclobber(file)?)
    };
    write().is_ok()
}
