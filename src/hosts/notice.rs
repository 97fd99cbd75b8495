//! Notices: text that a host shows to its user, and keeps from the model.

use crate::engine::config::wording::safe_name;
use crate::engine::event::Json;
use crate::engine::signals::Authority;
use crate::engine::signals::Catalog;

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
pub fn of_injected(text: &str, signal: Option<&str>, session: Option<&str>) -> String {
    let line = text.lines().next().unwrap_or_default().trim_end_matches(" (de-monitor)");
    let (first, rest) = line.split_at(line.find(". ").map_or(line.len(), |end| end + 2));
    // A rule's or a note's words may be a stranger's, so the person sees all of them. Of ours, the cause is enough.
    let is_ours = first != "NOTE. " && signal.is_none_or(|signal| Catalog::built_in().find(signal).is_some());
    let said = if is_ours { rest.split_inclusive(". ").next().unwrap_or_default() } else { rest };
    let notice = match first {
        "STOP. " => format!("de-monitor told the agent to stop: {said}"),
        "WRAP UP. " => format!("de-monitor told the agent to wrap up: {said}"),
        "NOTE. " => format!("de-monitor gave the agent a note: {said}"),
        _ => format!("de-monitor told the agent: {first}{said}"),
    };
    // The commands are to be pasted into a shell.
    let session = session.filter(|id| safe_name(id, 80) == *id && !id.starts_with('-'));
    let remedy = match signal {
        Some(signal) if Authority::of(signal) == Authority::Heuristic => {
            let which = session.map(|id| format!(" --session {id}")).unwrap_or_default();
            format!(" If {signal} is wrong here: `de-monitor ignore {signal}{which}`")
        }
        Some(signal) if Authority::of(signal) == Authority::Order => " If that is allowed, tell the agent so.".into(),
        Some(rule) => format!(" (rule: {})", safe_name(rule, 160)),
        None => return notice.trim_end().into(),
    };
    let which = session.map(|id| format!(" {id}")).unwrap_or_default();
    format!("{} See why: `de-monitor explain{which}`.{remedy}", notice.trim_end())
}
