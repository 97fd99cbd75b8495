//! Chooses the entries of a transcript that show why something was raised. It names no signal.
//!
//! A signal says in which calls and steps it was read. The rest of the evidence is whatever those repeat or answer.

use std::collections::BTreeSet;

use super::transcript::{Entry, MadeCall, Sighting, Transcript, What};
use crate::engine::limits;
use crate::engine::read::orders::Directive;
use crate::engine::session::record::{PastAlert, Stop};
use crate::engine::signals::Authority;

/// For a signal that is read in what was said: the prompts and replies that are shown.
const MESSAGES: usize = 4;
const BEFORE_AN_ALERT: usize = 3;
const SEQUEL: usize = 3;

/// Places among a transcript's entries.
pub struct Evidence {
    pub places: BTreeSet<usize>,
    pub sequel: Vec<usize>,
}

impl Evidence {
    /// `is_about_an_act` says that it concerns something done or claimed once, and no repeat.
    pub fn of_stop(transcript: &Transcript, stop: &Stop, is_about_an_act: bool) -> Self {
        let mut past = past_of(transcript, stop.agent.as_ref(), stop.event);
        let was_read = |entry: &Entry| {
            let seen =
                |call| Sighting { signal: stop.signal.clone(), agent: entry.agent.clone(), step: entry.step, call };
            let in_call =
                entry.call().is_some_and(|call| transcript.sightings.contains(&seen(Some(call.known.number()))));
            in_call || transcript.sightings.contains(&seen(None))
        };
        // A STOP may have waited for a later event to carry it.
        let latest = past.iter().rposition(|(_, entry)| was_read(entry));
        past.truncate(latest.map_or(past.len(), |latest| latest + 1));
        let Some((last_place, last)) = past.last().copied() else {
            return Self { places: BTreeSet::new(), sequel: Vec::new() };
        };
        let is_recent = |entry: &Entry| entry.turn == last.turn && entry.step + limits::STEPS as u32 > last.step;
        let recent = || past.iter().filter(|(_, entry)| is_recent(entry));
        let read = Vec::from_iter(
            recent().filter(|(_, entry)| was_read(entry) && (!is_about_an_act || entry.step == last.step)),
        );
        let alike =
            recent().filter(|(_, entry)| read.iter().any(|(_, other)| are_alike(entry, other, is_about_an_act)));
        let mut places = BTreeSet::from_iter(read.iter().copied().chain(alike).map(|(place, _)| *place));
        places.insert(last_place);
        let latest_where =
            |is_wanted: fn(&Entry) -> bool| past.iter().rfind(|(_, entry)| is_wanted(entry)).map(|(place, _)| *place);
        places.extend(latest_where(|entry| matches!(entry.what, What::Prompt { .. })));
        match Authority::of(&stop.signal) {
            Authority::Order => places.extend(latest_order(transcript, stop.event)),
            Authority::Rule => {}
            Authority::Heuristic if is_about_an_act => {
                let went_wrong =
                    |entry: &Entry| entry.call().is_some_and(|call| call.known.failed() || call.known.is_denied());
                places.extend(recent().rfind(|(_, entry)| went_wrong(entry)).map(|(place, _)| *place));
            }
            Authority::Heuristic if read.iter().all(|(_, entry)| entry.call().is_none()) => {
                places.extend(
                    past.iter()
                        .rev()
                        .filter(|(_, entry)| entry.call().is_none())
                        .take(MESSAGES)
                        .map(|(place, _)| *place),
                );
            }
            Authority::Heuristic => {}
        }
        Self { places, sequel: sequel_of(transcript, stop.agent.as_ref(), last_place) }
    }

    pub fn of_alert(transcript: &Transcript, alert: &PastAlert) -> Self {
        let past = past_of(transcript, alert.agent.as_ref(), alert.event);
        let prompt = past.iter().rfind(|(_, entry)| matches!(entry.what, What::Prompt { .. }));
        let places =
            BTreeSet::from_iter(past.iter().rev().take(BEFORE_AN_ALERT).chain(prompt).map(|(place, _)| *place));
        let sequel = places.last().map(|last| sequel_of(transcript, alert.agent.as_ref(), *last)).unwrap_or_default();
        Self { places, sequel }
    }
}

fn past_of<'a>(transcript: &'a Transcript, agent: Option<&String>, event: u64) -> Vec<(usize, &'a Entry)> {
    let past = transcript.entries.iter().enumerate().take_while(|(_, entry)| entry.event <= event);
    past.filter(|(_, entry)| entry.agent.as_ref() == agent).collect()
}

fn sequel_of(transcript: &Transcript, agent: Option<&String>, place: usize) -> Vec<usize> {
    let later = transcript.entries.iter().enumerate().skip(place + 1);
    later.filter(|(_, entry)| entry.agent.as_ref() == agent).map(|(place, _)| place).take(SEQUEL).collect()
}

/// A subagent too is bound by what the user told the main agent.
fn latest_order(transcript: &Transcript, event: u64) -> Option<usize> {
    let limits = |order: &Directive| {
        matches!(
            order,
            Directive::Forbid { .. } | Directive::LookOnly | Directive::KeepToNamedFiles | Directive::LeaveAlone(_)
        )
    };
    let has_limit = |entry: &Entry| matches!(&entry.what, What::Prompt { orders, .. } if orders.iter().any(limits));
    transcript.entries.iter().rposition(|entry| entry.event <= event && has_limit(entry))
}

fn are_alike(one: &Entry, other: &Entry, only_by_input: bool) -> bool {
    let result = |call: &MadeCall| call.known.outcome().filter(|outcome| outcome.size > 0)?.fingerprint;
    match (&one.what, &other.what) {
        (What::Call(one), What::Call(other)) => {
            let edit_one_file = one.known.edited() && other.known.edited() && one.known.file() == other.known.file();
            let have_one_result = result(one).is_some() && result(one) == result(other);
            one.known.facts().is_same_call(other.known.facts())
                || (!only_by_input && (have_one_result || edit_one_file))
        }
        (What::Reply(one), What::Reply(other)) => one == other,
        _ => false,
    }
}
