//! The agent hosts. One file each: its payloads as events, a STOP as its reply, and its settings.

mod command;
mod json_file;
mod notice;
mod own_files;
mod pi_plugins;
pub mod settings;
pub mod setup;
mod status_line;
mod translation;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::notice::Notices;
use self::setup::Setup;
use self::translation::Translation;
use crate::engine::event::Budget;
use crate::engine::event::Json;
use crate::engine::event::{Event, Mode};
use crate::engine::session::verdict::Verdict;

table! {
    pub const HOSTS: [Host] = HOST of
    claude_code,
    cline,
    codex,
    copilot_cli,
    cursor,
    gemini_cli,
    openclaw,
    opencode,
    pi,
    qwen_code,
}

/// The member of a payload under which `hook` adds its [`Extras`].
pub const EXTRAS: &str = "de_monitor";

/// Hooks see all that these hosts can tell, so what is missing is a hook or a transcript.
const REINSTALL: &str = "Run `de-monitor install` for this host again, and start a new session.";

pub struct Host {
    pub name: &'static str,
    pub title: &'static str,
    /// Adds a payload's events to the report, or says why it cannot.
    translate: fn(&Json, &mut Translation) -> Result<(), &'static str>,
    /// Reads from the transcript what a payload lacks. It runs only in `hook`, beside the agent: the server never
    /// opens a path that a client names.
    pub look_up: fn(&Json) -> Extras,
    /// The host's reply that gives the model a text, given the payload.
    inject: fn(&Json, &str) -> Json,
    pub notices: Notices,
    /// Why the variables that this hook got may be another run's, if they may.
    pub foreign_variables: fn() -> Option<&'static str>,
    /// The payload without what only the reply needs, if there is any such thing.
    pub trim: fn(&Json) -> Option<Json>,
    /// What to do if a session of its is blind.
    remedy: &'static str,
    pub setup: Setup,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The texts of the nearest `.de-monitor.toml` and of those above it, and whether one more could not be read.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", skip_deserializing)]
    pub outer_projects: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub project_unread: bool,
    /// The same in a second try, which says that it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_repeat: bool,
    /// How much longer the hook waits. Not a time of day: even a server on loopback may have another clock.
    pub waits_ms: Option<u64>,
    /// The sender passes on a text that sends the agent back at the end of its turn.
    pub sends_back: bool,
    /// The payload's prompt is a stop hook's message.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_from_stop_hook: bool,
}

/// What the server says to `hook`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HookAnswer {
    pub inject: Option<String>,
    /// The cause, if the text is a STOP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// What is wrong with one of the project's files, and which that is, counting from the nearest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mistake: Option<String>,
    #[serde(skip_serializing_if = "is_nearest")]
    pub mistake_in: usize,
    /// Each of those files that makes the monitor say less, and how.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub narrowings: Vec<(usize, String)>,
    /// On the payload's last event, for a client whose extras have `wants_verdict`.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Box<Verdict>>,
}

fn is_nearest(place: &usize) -> bool {
    *place == 0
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
        let mut extras: Extras = serde_json::from_str(payload[EXTRAS].raw()).unwrap_or_default();
        // A host that posts by itself gets its own kind of reply.
        extras.sends_back = (extras.sends_back || payload[EXTRAS].is_null()) && !is_stop_hook_active(payload);
        let mut report = Translation::new(self.name, self.remedy, extras, now);
        let translated = catch_unwind(AssertUnwindSafe(|| (self.translate)(payload, &mut report)));
        translated.unwrap_or(Err("a fault in de-monitor"))?;
        Ok(report.events)
    }

    /// The reply that gives the model a text, and tells the user so.
    pub fn reply(&self, payload: &Json, answer: &HookAnswer) -> Option<Json> {
        let text = answer.inject.as_deref().filter(|_| !is_stop_hook_active(payload))?;
        let notice = notice::of_injected(text, answer.signal.as_deref(), session_of(payload));
        Some((self.notices.add)(&(self.inject)(payload, text), &notice))
    }
}

/// The session that a payload belongs to, in any host's words. A subagent's is its parent's.
pub fn session_of(payload: &Json) -> Option<&str> {
    let (input, properties) = (&payload["input"], &payload["input"]["properties"]);
    let opencodes = [&payload["root"], &input["sessionID"], &properties["sessionID"], &properties["part"]["sessionID"]];
    let copilots = [&payload["parentAgentId"], &payload["sessionId"]];
    [&payload["conversation_id"], &payload["session_id"]]
        .into_iter()
        .chain(copilots)
        .chain(opencodes)
        .find_map(Json::as_str)
}

/// The agent has been sent back already. Some hosts would let that go on for ever, whatever server says so.
fn is_stop_hook_active(payload: &Json) -> bool {
    payload["stop_hook_active"] == true || payload["loop_count"].number() > Some(0.0)
}

fn event_name(payload: &Json) -> &str {
    payload["hook_event_name"].as_str().unwrap_or_default()
}

/// The reply that nearly all the hosts take. One key more makes Codex drop it.
fn context_reply(payload: &Json, text: &str) -> Json {
    Json::of(&json!({"hookSpecificOutput": {"hookEventName": event_name(payload), "additionalContext": text}}))
}

/// For hosts whose `Stop` takes a text only as the reason not to stop.
fn context_or_send_back(payload: &Json, text: &str) -> Json {
    if event_name(payload) == "Stop" { send_back_reply(text) } else { context_reply(payload, text) }
}

fn send_back_reply(text: &str) -> Json {
    Json::of(&json!({"decision": "block", "reason": text}))
}

/// A host's folder: where its own variable says, else the usual place.
fn folder(variable: &str, usual: PathBuf) -> PathBuf {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map_or(usual, PathBuf::from)
}
