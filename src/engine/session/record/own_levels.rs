//! The levels of the operator's own axes. They belong to the session, go on across its turns, and move once for each
//! event that they read.

use std::collections::BTreeMap;

use crate::engine::config::custom_rule::Watched;
use crate::engine::config::own::{OwnAxes, OwnAxis};
use crate::engine::facts::Facts;
use crate::engine::history::Update;
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::{chain, hash};
use crate::engine::scoring::average::{ALPHA, DECAY, alpha_for, rounded};

/// How far an axis must come back before it can speak again. Decay alone would take it across the line and back.
const MARGIN: f64 = 0.1;

#[apply(stored)]
pub struct OwnLevels {
    by_name: BTreeMap<String, Level>,
}

#[apply(stored)]
struct Level {
    value: f32,
    /// The message, call or result that moved it last, and where it stood before. Hosts tell of each in pieces.
    moved_by: Option<u64>,
    before: f32,
    /// It has crossed its line, or began beyond it, and has not come back.
    is_beyond: bool,
    /// Its NOTE waits for an event that can carry it.
    is_due: bool,
}

/// What an event brings that is new of one part: `Some`, with the part's number if it may be told of again.
fn news(part: Watched, facts: &Facts, update: &Update) -> Option<Option<u32>> {
    match part {
        Watched::UserMessage => matches!(facts.fact, Fact::Request(_)).then_some(None),
        Watched::AssistantMessage => update.new_text.then_some(update.message),
        Watched::ToolCall => update.described.map(Some),
        Watched::ToolResult => update.answered.map(Some),
    }
}

fn alpha(fact: &Fact) -> f32 {
    let prose = match fact {
        Fact::Request(request) => request.prose,
        Fact::Message { text, .. } => *text,
        _ => None,
    };
    prose.map_or(ALPHA, |prose| alpha_for(prose.words))
}

impl OwnLevels {
    pub fn read(&mut self, facts: &Facts, update: &Update, axes: &OwnAxes) {
        self.by_name.retain(|name, _| axes.contains_key(name));
        for (name, axis) in axes {
            if !self.by_name.contains_key(name) {
                self.by_name.insert(name.clone(), Level::new(axis));
            }
            // A score comes after the patterns' cues, and so wins.
            let cue = facts.matches.iter().rfind(|cue| cue.name == *name);
            let read = if cue.is_some_and(|cue| cue.on.is_none()) {
                Some(None)
            } else {
                axis.on.and_then(|on| news(on, facts, update))
            };
            if let (Some(number), Some(level)) = (read, self.by_name.get_mut(name)) {
                let agent = hash(facts.agent.as_deref().unwrap_or_default().as_bytes());
                level.advance(
                    cue.map(|cue| cue.sample),
                    alpha(&facts.fact),
                    number.map(|number| chain(agent, number.into())),
                );
                level.follow_line(axis);
            }
        }
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, f32)> {
        self.by_name.iter().map(|(name, level)| (name.as_str(), level.value))
    }

    pub fn past_line(&self) -> impl Iterator<Item = &str> {
        self.by_name.iter().filter(|(_, level)| level.is_beyond).map(|(name, _)| name.as_str())
    }

    pub fn shown(&self) -> BTreeMap<String, f64> {
        self.values().map(|(name, value)| (name.into(), rounded(value))).collect()
    }

    /// The first axis whose NOTE is due. Others wait for the next event, which keeps each text short.
    pub fn take_due(&mut self) -> Option<String> {
        let (name, level) = self.by_name.iter_mut().find(|(_, level)| level.is_due)?;
        level.is_due = false;
        Some(name.clone())
    }
}

impl Level {
    fn new(axis: &OwnAxis) -> Self {
        Self { value: axis.start as f32, is_beyond: is_beyond(axis, axis.start, 0.0), ..Self::default() }
    }

    fn advance(&mut self, sample: Option<f32>, alpha: f32, moved_by: Option<u64>) {
        if moved_by.is_none() || moved_by != self.moved_by {
            (self.before, self.moved_by) = (self.value, moved_by);
        }
        self.value = sample.map_or(DECAY * self.before, |sample| alpha * sample + (1.0 - alpha) * self.before);
    }

    fn follow_line(&mut self, axis: &OwnAxis) {
        let was_beyond = self.is_beyond;
        self.is_beyond = is_beyond(axis, rounded(self.value), if was_beyond { MARGIN } else { 0.0 });
        self.is_due = self.is_beyond && (self.is_due || !was_beyond);
    }
}

/// Near an end of the scale, or between two close lines, the margin shrinks so that there is a way back.
fn is_beyond(axis: &OwnAxis, value: f64, margin: f64) -> bool {
    let margin = margin.min((axis.above.unwrap_or(1.0) - axis.below.unwrap_or(0.0)) / 4.0);
    axis.above.is_some_and(|above| value > above - margin) || axis.below.is_some_and(|below| value < below + margin)
}
