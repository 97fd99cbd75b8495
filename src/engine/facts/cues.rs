//! Matches the operator's own patterns as an event arrives, so that only the names of those that matched are kept.

use regex_automata::meta::Regex;

use crate::engine::config::Settings;
use crate::engine::config::own::Watched;
use crate::engine::event::{Body, Json};
use crate::engine::limits;

/// Values that lie deeper in a call's input are matched only as part of the whole.
const DEPTH: u8 = 8;
/// What each pattern may use on each thread while it is matched.
const CACHE_BYTES: usize = 256 << 10;

/// A custom rule that an event breaks, or its sample for an own axis.
#[apply(stored)]
pub struct Cue {
    pub name: String,
    /// `None` for one of the event's `scores`.
    pub on: Option<Watched>,
    pub sample: f32,
}

#[derive(Default)]
pub struct CueSet {
    /// Of several for one name, the first that matches counts.
    patterns: Vec<(Cue, Regex)>,
    bytes: usize,
}

impl CueSet {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let mut set = Self::default();
        for (place, rule) in settings.rules.custom.iter().enumerate() {
            let cue = Cue { name: rule.name.clone(), on: Some(rule.on), sample: 1.0 };
            set.add(cue, std::slice::from_ref(&rule.matches), &format!("rules.custom[{place}].matches"))?;
        }
        for (name, axis) in &settings.axes {
            // "Not expensive" matches both, and means the second.
            for (list, patterns, sample) in [("down", &axis.down, 0.0), ("up", &axis.up, 1.0)] {
                set.add(Cue { name: name.clone(), on: axis.on, sample }, patterns, &format!("axes.{name}.{list}"))?;
            }
        }
        Ok(set)
    }

    fn add(&mut self, cue: Cue, patterns: &[String], key: &str) -> Result<(), String> {
        if patterns.is_empty() {
            return Ok(());
        }
        let room = limits::PATTERN_BYTES.saturating_sub(self.bytes);
        let config = Regex::config().nfa_size_limit(Some(room / 2)).hybrid_cache_capacity(CACHE_BYTES).onepass(false);
        let regex = Regex::builder().configure(config).build_many(patterns).map_err(|error| {
            let place = error.pattern().filter(|_| patterns.len() > 1).map(|place| format!("[{}]", place.as_usize()));
            // The parser draws the pattern, and gives the cause last.
            match error
                .syntax_error()
                .map(ToString::to_string)
                .as_deref()
                .and_then(|drawn| drawn.rsplit_once("error: "))
            {
                Some((_, cause)) => format!("{key}{}: not a regular expression: {cause}", place.unwrap_or_default()),
                None => format!("{key}: the patterns together need more than {} MiB", limits::PATTERN_BYTES >> 20),
            }
        })?;
        if regex.is_match("") && regex.is_match("a") {
            return Err(format!("{key}: a pattern matches every text"));
        }
        self.bytes += regex.memory_usage();
        self.patterns.push((cue, regex));
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn read(&self, body: &Body) -> Vec<Cue> {
        let mut cues = Vec::<Cue>::new();
        for (cue, pattern) in &self.patterns {
            let is_settled = cues.last().is_some_and(|last| last.name == cue.name);
            if !is_settled && cue.on.is_some_and(|on| matches(pattern, on, body)) {
                cues.push(cue.clone());
            }
        }
        cues
    }
}

fn matches(pattern: &Regex, on: Watched, body: &Body) -> bool {
    match (on, body) {
        (Watched::UserMessage, Body::UserMessage { text, synthetic: false })
        | (Watched::AssistantMessage, Body::AssistantMessage { text, .. })
        | (Watched::ToolResult, Body::ToolResult { output: Some(text), .. }) => is_in(pattern, text),
        (Watched::ToolCall, Body::ToolCall { input, .. } | Body::ToolResult { input, .. }) if !input.is_null() => {
            is_in(pattern, input.raw()) || is_in_a_value(pattern, input, DEPTH, &mut { limits::MATCHED_BYTES })
        }
        _ => false,
    }
}

fn is_in(pattern: &Regex, text: &str) -> bool {
    !text.is_empty() && pattern.is_match(&text[..text.floor_char_boundary(limits::MATCHED_BYTES)])
}

/// Each string by itself and without its escapes, so that `^git push` finds a command. `room` is the bytes left to read.
fn is_in_a_value(pattern: &Regex, value: &Json, depth: u8, room: &mut usize) -> bool {
    if let Some(text) = value.as_str() {
        *room = room.saturating_sub(text.len() + 1);
        return is_in(pattern, text);
    }
    let mut parts = value.each_field().map(|(_, value)| value).chain(value.items());
    depth > 0 && parts.any(|part| *room > 0 && is_in_a_value(pattern, &part, depth - 1, room))
}
