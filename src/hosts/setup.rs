//! How a host is wired: where, what each of its versions knows, and what can keep the hooks from running.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstRootNode;
use semver::Version;

use super::status_line::StatusLine;
use crate::engine::event::text;

pub struct Setup {
    /// Its command, which tells its version.
    pub program: &'static str,
    /// The oldest version that has been seen to work. `install` refuses older ones, and assumes it if it cannot tell.
    pub oldest: Version,
    /// The file for the user, given their home folder, and the one for a project, if it has such.
    pub user_file: fn(PathBuf) -> PathBuf,
    pub project_file: Option<&'static str>,
    /// The folders that hold its logs, or its databases of them, given the user's home folder. All in a folder is read.
    pub log_folders: fn(PathBuf) -> Vec<PathBuf>,
    pub wiring: Wiring,
    /// The plugin in `clients/plugin` has hooks for it too.
    pub is_in_plugin: bool,
    pub status_line: Option<StatusLine>,
    /// What the user has to do after `install`.
    pub next_step: &'static str,
    /// Looks through the host's other settings for what `doctor` should tell of.
    pub inspect: fn(&Site) -> Vec<Concern>,
}

pub enum Wiring {
    Hooks(Hooks),
    /// Command hooks for these events, in a file of our own.
    OwnHooks(&'static [&'static str]),
    Plugin(Plugin),
}

pub struct Plugin {
    pub source: &'static str,
    /// What else the host needs to load it, in the order of writing.
    pub companions: &'static [Companion],
}

/// A further file that `install` writes or changes.
pub struct Companion {
    /// Given the user's home folder.
    pub file: fn(PathBuf) -> PathBuf,
    /// As [`Host::install`](super::Host::install) and [`Host::uninstall`](super::Host::uninstall).
    pub install: fn(Option<&str>) -> Result<String, String>,
    pub uninstall: fn(&str) -> Result<Option<String>, String>,
}

/// Command hooks in a JSON file that holds other things too.
pub struct Hooks {
    /// Those that are safe to name in any version from the oldest on.
    pub events: &'static [&'static str],
    /// Those that are not, in order of version.
    pub additions: &'static [Addition],
    /// In the host's own unit.
    pub timeout: u32,
    /// An event lists its handlers without groups round them, in a file that gives its `version`.
    pub is_flat: bool,
    pub allows_comments: bool,
    pub allows_byte_order_mark: bool,
    /// The host may withhold variables from a hook, unless the hook's `env` names them.
    pub names_variables: bool,
    /// On Windows the host runs a hook with `cmd`, unless the hook names its shell.
    pub names_shell: bool,
}

/// An event that earlier versions must not be given.
pub struct Addition {
    pub since: Version,
    pub event: &'static str,
    /// The events that it makes needless.
    pub replaces: &'static [&'static str],
}

impl Hooks {
    pub fn events_in(&self, version: &Version) -> Vec<&'static str> {
        let mut events = self.events.to_vec();
        for addition in self.additions.iter().filter(|addition| addition.since <= *version) {
            events.retain(|event| !addition.replaces.contains(event));
            events.push(addition.event);
        }
        events
    }
}

impl Setup {
    pub fn additions(&self) -> &'static [Addition] {
        match &self.wiring {
            Wiring::Hooks(hooks) => hooks.additions,
            _ => &[],
        }
    }

    pub fn companions(&self) -> &'static [Companion] {
        match &self.wiring {
            Wiring::Plugin(plugin) => plugin.companions,
            _ => &[],
        }
    }
}

/// One file that has our hooks, and its surroundings.
pub struct Site<'a> {
    pub file: &'a Path,
    pub wired: &'a Wired,
    /// Absent if there is no home folder.
    pub user_file: Option<PathBuf>,
    /// Empty if the host has none.
    pub project_file: PathBuf,
}

pub enum Concern {
    /// The hooks do not run.
    Off { cause: String, advice: String },
    /// They do not run unless the host is started in a special way, which it is if it has been heard.
    Held { cause: String, advice: String },
    /// Something that the host gives no way to do.
    Limit(&'static str),
}

impl Concern {
    pub const APPROVAL_UNTOLD: Self =
        Self::Limit("No hook tells that a call was approved, so one that then hangs is no stall.");
}

/// A setting's value and the file that has the last word on it. `files` come in rising order of precedence.
pub fn setting(files: &[PathBuf], pointer: &str) -> Option<(serde_json::Value, String)> {
    files.iter().rev().find_map(|file| Some((read(file)?.pointer(pointer)?.clone(), file.display().to_string())))
}

/// The folders that a setting names, for the user and in this folder. `~` is the home folder.
pub fn folders_set(files: &[PathBuf], pointer: &str, home: &Path) -> Vec<PathBuf> {
    let named = files.chunks(1).filter_map(|file| Some(PathBuf::from(setting(file, pointer)?.0.as_str()?)));
    named.map(|folder| folder.strip_prefix("~").map_or(folder.clone(), |rest| home.join(rest))).collect()
}

/// The concern, if the last word on a switch is the value that turns hooks off.
pub fn switched_off(files: &[PathBuf], pointer: &str, off: bool) -> Option<Concern> {
    let (_, file) = setting(files, pointer).filter(|(value, _)| *value == off)?;
    let key = pointer.trim_start_matches('/').replace('/', ".");
    Some(Concern::Off { cause: format!("{file} sets {key} to {off}"), advice: format!("Remove {key} from {file}.") })
}

/// A file that cannot be read sets nothing.
fn read(file: &Path) -> Option<serde_json::Value> {
    let bytes = std::fs::read(file).ok()?;
    let text = text::decode(&bytes);
    if file.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(&text).ok();
    }
    CstRootNode::parse(&text, &jsonc_parser::ParseOptions::default()).ok()?.to_serde_value()
}

/// How a file is wired.
pub struct Wired {
    pub program: String,
    /// None in a file of our own.
    pub handlers: Vec<Handler>,
}

/// One of our hooks in a file.
pub struct Handler {
    pub event: String,
    /// Its group's place among the event's, and its own in the group.
    pub group: usize,
    pub index: usize,
    pub command: String,
}
