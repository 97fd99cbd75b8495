//! pi, through an extension.

use std::path::PathBuf;

use semver::Version;

use super::pi_plugins::{self, NOTICES, Ways};
use super::setup::{Concern, Plugin, Setup, Site, Wiring, folders_set, setting};
use super::{Extras, Host, context_reply, folder};
use crate::engine::event::Json;
use crate::logs::pi::{self, typed};

pub const HOST: Host = Host {
    name: "pi",
    title: "pi",
    translate: |payload, report| pi_plugins::translate(payload, report, &Ways { typed, is_refusal }),
    look_up: |_| Extras::default(),
    inject: context_reply,
    notices: NOTICES,
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "pi",
        oldest: Version::new(1, 10, 0),
        user_file: |home| own_folder(home).join("extensions").join("de-monitor.js"),
        project_file: Some(".pi/extensions/de-monitor.js"),
        log_folders,
        wiring: Wiring::Plugin(Plugin { source: include_str!("pi.js"), companions: &[] }),
        is_in_plugin: false,
        status_line: None,
        next_step: "Start `pi` again, or type /reload. It loads a project's extensions only if you trust the project.",
        inspect,
    },
};

fn own_folder(home: PathBuf) -> PathBuf {
    folder("PI_CODING_AGENT_DIR", home.join(".pi").join("agent"))
}

/// Logs from before a setting moved them are still in the usual place.
fn log_folders(home: PathBuf) -> Vec<PathBuf> {
    let own = own_folder(home.clone());
    let moved = folders_set(&[own.join("settings.json"), ".pi/settings.json".into()], "/sessionDir", &home);
    [vec![folder("PI_CODING_AGENT_SESSION_DIR", own.join("sessions"))], moved].concat()
}

fn is_refusal(payload: &Json, output: &str) -> bool {
    payload["ran"] == false && pi::is_refusal(output)
}

/// `pi config` switches an extension off with an entry such as `-extensions/de-monitor.js`.
fn inspect(site: &Site) -> Vec<Concern> {
    let settings = Vec::from_iter(site.file.ancestors().nth(2).map(|folder| folder.join("settings.json")));
    let excludes_us = |entry: &str| entry.starts_with(['-', '!']) && entry.ends_with("de-monitor.js");
    let listed = setting(&settings, "/extensions").filter(|(entries, _)| {
        entries.as_array().is_some_and(|entries| entries.iter().filter_map(|entry| entry.as_str()).any(excludes_us))
    });
    Vec::from_iter(listed.map(|(_, file)| Concern::Off {
        cause: format!("{file} excludes the extension"),
        advice: format!("Remove de-monitor.js from `extensions` in {file}."),
    }))
}
