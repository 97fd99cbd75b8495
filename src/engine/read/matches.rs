//! Matches the operator's own patterns as an event arrives, so that only the names of those that matched are kept.

use super::pattern::{Pattern, Room};
use crate::engine::config::Settings;
use crate::engine::config::custom_rule::Watched;
use crate::engine::event::{Body, Json};
use crate::engine::limits;

/// Values that lie deeper in a call's input are matched only as part of the whole.
const DEPTH: u8 = 8;
/// A project's patterns come with a cloned repository. These keep them to some tens of milliseconds: to compile, and to
/// match against one event.
const PROJECT_FOLDED_CHARACTERS: u64 = 24 << 20;
const PROJECT_PLACES: usize = 8192;
const PROJECT_STEPS: usize = 5_000_000;

/// A custom rule that an event breaks, or its sample for an own axis.
#[apply(stored)]
pub struct PatternMatch {
    pub name: String,
    /// `None` for one of the event's `scores`.
    pub on: Option<Watched>,
    pub sample: f32,
    /// It counts only for a call of the tool that its rule names.
    pub is_narrowed: bool,
}

#[derive(Default)]
pub struct PatternSet {
    /// Of several for one name, the first that matches counts.
    patterns: Vec<NamedPattern>,
}

struct NamedPattern {
    cue: PatternMatch,
    pattern: Pattern,
    is_projects: bool,
}

impl PatternSet {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let mut lists = Vec::new();
        for (place, rule) in settings.rules.custom.iter().enumerate() {
            let cue = PatternMatch {
                name: rule.name.clone(),
                on: rule.watched(),
                sample: 1.0,
                is_narrowed: rule.tool.is_some(),
            };
            lists.push((cue, rule.matches.as_slice(), format!("rules.custom[{place}].matches")));
        }
        for (name, axis) in &settings.axes {
            // "Not expensive" matches both, and means the second.
            for (list, patterns, sample) in [("down", &axis.down, 0.0), ("up", &axis.up, 1.0)] {
                lists.push((
                    PatternMatch { name: name.clone(), on: axis.on, sample, is_narrowed: false },
                    patterns,
                    format!("axes.{name}.{list}"),
                ));
            }
        }
        let bytes = limits::PATTERN_BYTES;
        let mut servers_room = Room { bytes, folded_characters: u64::MAX, places: usize::MAX };
        let mut projects_room = Room { bytes, folded_characters: PROJECT_FOLDED_CHARACTERS, places: PROJECT_PLACES };
        let mut set = Self::default();
        for (cue, patterns, key) in lists.into_iter().filter(|(_, patterns, _)| !patterns.is_empty()) {
            let is_projects = settings.server.as_ref().is_some_and(|server| !server.has_own(&cue.name));
            let pattern =
                Pattern::new(patterns, &key, if is_projects { &mut projects_room } else { &mut servers_room })?;
            if ["", "a"].iter().all(|text| pattern.is_in(text, &mut { usize::MAX })) {
                return Err(format!("{key}: a pattern matches every text"));
            }
            set.patterns.push(NamedPattern { cue, pattern, is_projects });
        }
        Ok(set)
    }

    pub fn bytes(&self) -> usize {
        self.patterns.iter().map(|watch| watch.pattern.bytes()).sum()
    }

    pub fn read(&self, body: &Body) -> Vec<PatternMatch> {
        let (mut cues, mut servers_steps, mut projects_steps) = (Vec::<PatternMatch>::new(), usize::MAX, PROJECT_STEPS);
        for NamedPattern { cue, pattern, is_projects } in &self.patterns {
            let steps = if *is_projects { &mut projects_steps } else { &mut servers_steps };
            let mut is_in = |text: &str| {
                !text.is_empty() && pattern.is_in(&text[..text.floor_char_boundary(limits::MATCHED_BYTES)], steps)
            };
            let is_settled = cues.last().is_some_and(|last| last.name == cue.name);
            if !is_settled && cue.on.is_some_and(|on| matches(&mut is_in, on, body)) {
                cues.push(cue.clone());
            }
        }
        cues
    }
}

fn matches(is_in: &mut impl FnMut(&str) -> bool, on: Watched, body: &Body) -> bool {
    match (on, body) {
        (Watched::UserMessage, Body::UserMessage { text, synthetic: false })
        | (Watched::AssistantMessage, Body::AssistantMessage { text, .. })
        | (Watched::ToolResult, Body::ToolResult { output: Some(text), .. }) => is_in(text),
        (Watched::ToolCall, Body::ToolCall { input, .. } | Body::ToolResult { input, .. }) if !input.is_null() => {
            is_in(input.raw()) || is_in_a_value(is_in, input, DEPTH, &mut { limits::MATCHED_BYTES })
        }
        _ => false,
    }
}

/// Each string by itself and without its escapes, so that `^git push` finds a command. `room` is the bytes left to read.
fn is_in_a_value(is_in: &mut impl FnMut(&str) -> bool, value: &Json, depth: u8, room: &mut usize) -> bool {
    if let Some(text) = value.as_str() {
        *room = room.saturating_sub(text.len() + 1);
        return is_in(text);
    }
    let mut parts = value.each_field().map(|(_, value)| value).chain(value.items());
    depth > 0 && parts.any(|part| *room > 0 && is_in_a_value(is_in, &part, depth - 1, room))
}
