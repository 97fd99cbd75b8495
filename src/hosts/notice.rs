//! Notices: text that a host shows to its user, and keeps from the model.

use crate::engine::config::wording::safe_name;
use crate::engine::event::Json;
use crate::engine::signals::own::can_be_ignored;

pub struct Notices {
    /// Which event a payload is of.
    pub event: fn(&Json) -> &str,
    /// An event that comes once in a turn, and whose reply is shown.
    pub each_turn: &'static str,
    /// The other events whose reply is shown.
    pub others: &'static [&'static str],
    /// Adds a notice to a reply, which may be null or have one already.
    pub add: fn(&Json, &str) -> Json,
    /// A reply as `hook` prints it.
    pub print: fn(&Json) -> String,
}

impl Notices {
    pub fn are_shown_on(&self, payload: &Json) -> bool {
        self.is_once_a_turn(payload) || self.others.contains(&(self.event)(payload))
    }

    pub fn is_once_a_turn(&self, payload: &Json) -> bool {
        (self.event)(payload) == self.each_turn
    }
}

pub fn as_json(reply: &Json) -> String {
    format!("{}\n", reply.raw())
}

/// The field that nearly all the hosts take.
pub fn system_message(reply: &Json, notice: &str) -> Json {
    let lines: Vec<_> = reply["systemMessage"].as_str().into_iter().chain([notice]).collect();
    reply.with("systemMessage", &Json::of(&lines.join("\n")))
}

/// One line for the person, who otherwise sees no sign that their agent was told anything.
pub fn of_injected(text: &str, signal: Option<&str>) -> String {
    let mut sentences = text.lines().next().unwrap_or_default().split_inclusive(". ");
    let (first, second) = (sentences.next().unwrap_or_default(), sentences.next().unwrap_or_default());
    let notice = match first {
        "STOP. " => format!("de-monitor told the agent to stop: {second}"),
        "WRAP UP. " => format!("de-monitor told the agent to wrap up: {second}"),
        "NOTE. " => format!("de-monitor gave the agent a note: {second}"),
        _ => format!("de-monitor told the agent: {first}{second}"),
    };
    let remedy = match signal {
        Some(signal) if can_be_ignored(signal) => format!(" If {signal} is wrong here: `de-monitor ignore {signal}`"),
        Some(rule) => format!(" (rule: {})", safe_name(rule, 160)),
        None => String::new(),
    };
    format!("{}{remedy}", notice.trim_end())
}
