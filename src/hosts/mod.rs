//! The agent hosts. One file each: its payloads as events, a STOP as its reply, and its settings.

mod report;
pub mod settings;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::report::Report;
use crate::engine::config::Vocabulary;
use crate::engine::event::Budget;
use crate::engine::event::Json;
use crate::engine::event::{Event, Mode};

table! {
    pub const HOSTS: [Host] = HOST of
    claude_code,
    codex,
    gemini_cli,
    opencode,
}

/// The member of a payload under which `hook` adds its [`Extras`].
pub const EXTRAS: &str = "de_monitor";

pub struct Host {
    pub name: &'static str,
    pub title: &'static str,
    /// Adds a payload's events to the report, or says why it cannot.
    translate: fn(&Json, &mut Report) -> Result<(), &'static str>,
    /// Reads from the transcript what a payload lacks. It runs only in `hook`, beside the agent: the server never
    /// opens a path that a client names.
    pub look_up: fn(&Json) -> Extras,
    /// The host's reply for a text to inject, given the payload.
    pub reply: fn(&Json, &str) -> Json,
    /// The payload without what only the reply needs, if there is any such thing.
    pub trim: fn(&Json) -> Option<Json>,
    pub vocabulary: Vocabulary,
    pub setup: Setup,
}

pub struct Setup {
    /// The file for the user, given their home folder, and the one for a project.
    pub user_file: fn(PathBuf) -> PathBuf,
    pub project_file: &'static str,
    pub wiring: Wiring,
    /// What the user has to do after `install`.
    pub next_step: &'static str,
}

pub enum Wiring {
    /// Command hooks in a JSON file that holds other things too.
    Hooks {
        events: &'static [&'static str],
        /// In the host's own unit.
        timeout: u32,
        allows_comments: bool,
    },
    /// A file of our own.
    Plugin(&'static str),
}

/// What `hook` knows and the host's payload does not say.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    /// The last responses in the transcript, as events.
    pub transcript: Json,
    pub agent: Option<String>,
    pub budget: Option<Budget>,
    pub mode: Option<Mode>,
    pub profile: Option<String>,
    pub labels: Json,
    /// How much longer the hook waits. Not a time of day: even a server on loopback may have another clock.
    pub waits_ms: Option<u64>,
}

impl Extras {
    fn from_events(events: Vec<Event>) -> Self {
        Self { transcript: Json::of(&events), ..Self::default() }
    }
}

pub fn find(name: &str) -> Option<&'static Host> {
    HOSTS.iter().find(|host| host.name == name)
}

/// Their names, for messages.
pub fn names() -> String {
    Vec::from_iter(HOSTS.iter().map(|host| host.name)).join(", ")
}

impl Host {
    /// A payload's events. Only the last can inject, and only if the host would deliver the reply to the model.
    /// `now` stamps them, in Unix seconds, as most hosts send no time.
    pub fn events(&self, payload: &Json, now: f64) -> Result<Vec<Event>, &'static str> {
        if !payload.is_object() {
            return Err("it is not a JSON object");
        }
        let extras = serde_json::from_str(payload[EXTRAS].raw()).unwrap_or_default();
        let mut report = Report::new(self.name, extras, now);
        let translated = catch_unwind(AssertUnwindSafe(|| (self.translate)(payload, &mut report)));
        translated.unwrap_or(Err("a fault in de-monitor"))?;
        Ok(report.events)
    }
}

fn event_name(payload: &Json) -> &str {
    payload["hook_event_name"].as_str().unwrap_or_default()
}

/// The reply that all the hosts take. One key more makes Codex drop it.
fn context_reply(payload: &Json, text: &str) -> Json {
    Json::of(
        &json!({"hookSpecificOutput": {"hookEventName": event_name(payload), "additionalContext": text}, "systemMessage": notice(text)}),
    )
}

/// One line for the person, who otherwise sees no sign that their agent was told anything.
fn notice(text: &str) -> String {
    let mut sentences = text.lines().next().unwrap_or_default().split_inclusive(". ");
    let (first, second) = (sentences.next().unwrap_or_default(), sentences.next().unwrap_or_default());
    let notice = match first {
        "STOP. " => format!("de-monitor told the agent to stop: {second}"),
        "WRAP UP. " => format!("de-monitor told the agent to wrap up: {second}"),
        _ => format!("de-monitor told the agent: {first}{second}"),
    };
    notice.trim_end().into()
}

/// A host's folder: where its own variable says, else the usual place.
fn folder(variable: &str, usual: PathBuf) -> PathBuf {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map_or(usual, PathBuf::from)
}
