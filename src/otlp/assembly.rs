//! Holds spans for a moment, so that those which overtook others are scored in their order.
//!
//! This is one replica's own. Times are milliseconds on any clock that does not go back.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::reader::{Arrival, TraceId};
use super::trace::{Trace, Work};

/// Long enough for requests that were sent at once, and short beside the 5 s for which exporters gather a batch.
pub const HOLD_MS: u64 = 1000;
/// A trace that has been silent for so long is taken to be over. One without an agent's spans is most likely a web
/// request's, and there are many of those.
const GENAI_SILENCE_MS: u64 = 30 * 60_000;
const OTHER_SILENCE_MS: u64 = 60_000;
const SWEEP_MS: u64 = 30_000;
/// Past these, requests are refused until scoring has caught up.
const MAX_HELD: usize = 20_000;
const MAX_SIZE: usize = 600_000;
/// Past this [size](Trace::size), traces are let go until a quarter is free.
const KEPT_SIZE: usize = 400_000;

/// A request whose spans are being held.
struct Waiting {
    number: u64,
    due: u64,
    traces: Vec<TraceId>,
}

#[derive(Default)]
pub struct Assembly {
    traces: HashMap<TraceId, Trace>,
    waiting: VecDeque<Waiting>,
    /// The number of the last request that had to wait.
    requests: u64,
    /// Over all traces.
    held: usize,
    size: usize,
    next_sweep: u64,
    /// Traces that were let go for want of room while their agents were at work.
    pub dropped: u64,
}

impl Assembly {
    pub fn is_full(&self) -> bool {
        self.held >= MAX_HELD || self.size >= MAX_SIZE
    }

    /// The traces that have spans still to be scored.
    pub fn holding(&self) -> HashSet<TraceId> {
        self.traces.iter().filter(|(_, trace)| trace.held() > 0).map(|(id, _)| *id).collect()
    }

    pub fn last_request(&self) -> u64 {
        self.requests
    }

    /// The number of the last request that has had its wait.
    pub fn released(&self) -> u64 {
        self.waiting.front().map_or(self.requests, |waiting| waiting.number - 1)
    }

    /// When there is next something to take.
    pub fn next_due(&self) -> Option<u64> {
        let sweep = if self.is_crowded() { Some(0) } else { (!self.traces.is_empty()).then_some(self.next_sweep) };
        self.waiting.front().map(|waiting| waiting.due).into_iter().chain(sweep).min()
    }

    /// Spans that still wait for their steps once all others are out would otherwise keep every request away.
    fn is_crowded(&self) -> bool {
        self.size > KEPT_SIZE || (self.waiting.is_empty() && self.held > MAX_HELD / 2)
    }

    pub fn add(&mut self, arrivals: Vec<Arrival>, now: u64) {
        let (number, mut traces) = (self.requests + 1, Vec::new());
        for arrival in arrivals {
            let id = arrival.key();
            let is_news = self.change(id, |trace| {
                trace.last_heard = now;
                trace.add(arrival, number) && trace.is_genai
            });
            traces.extend(is_news.then_some(id));
        }
        if !traces.is_empty() {
            self.requests = number;
            self.waiting.push_back(Waiting { number, due: now + HOLD_MS, traces });
        }
    }

    fn change<T>(&mut self, id: TraceId, change: impl FnOnce(&mut Trace) -> T) -> T {
        let (held, size) = self.traces.get(&id).map_or((0, 0), |trace| (trace.held(), trace.size()));
        let trace = self.traces.entry(id).or_insert_with(Trace::empty);
        let result = change(trace);
        (self.held, self.size) = (self.held - held + trace.held(), self.size - size + trace.size());
        result
    }

    pub fn take_due(&mut self, now: u64) -> Vec<Work> {
        let mut due = BTreeMap::new();
        while let Some(Waiting { number, traces, .. }) = self.waiting.pop_front_if(|waiting| waiting.due <= now) {
            due.extend(traces.into_iter().filter(|id| self.traces.contains_key(id)).map(|id| (id, number)));
        }
        let mut work = Vec::new();
        for (id, number) in due {
            work.push(self.change(id, |trace| trace.release(number)));
        }
        if now >= self.next_sweep || self.is_crowded() {
            self.next_sweep = now.saturating_add(SWEEP_MS);
            work.extend(self.sweep(now));
        }
        in_order(work)
    }

    /// For a server that is stopping. The runs may go on, and be heard by the next.
    pub fn take_all(&mut self) -> Vec<Work> {
        let traces = std::mem::take(&mut self.traces);
        *self = Self { requests: self.requests, ..Self::default() };
        in_order(traces.into_values().map(|mut trace| trace.release_all(false)).collect())
    }

    fn sweep(&mut self, now: u64) -> Vec<Work> {
        let mut traces = Vec::from_iter(self.traces.iter().map(|(id, trace)| (trace.is_genai, trace.last_heard, *id)));
        traces.sort_unstable();
        let (is_crowded, mut work) = (self.is_crowded(), Vec::new());
        for (is_genai, last_heard, id) in traces {
            let is_over = now.saturating_sub(last_heard) >= if is_genai { GENAI_SILENCE_MS } else { OTHER_SILENCE_MS };
            let needs_room = is_crowded && (self.size > KEPT_SIZE / 4 * 3 || self.is_crowded());
            if (is_over || needs_room)
                && let Some(mut trace) = self.traces.remove(&id)
            {
                (self.held, self.size) = (self.held - trace.held(), self.size - trace.size());
                self.dropped += u64::from(is_genai && !is_over && trace.is_open());
                work.extend(is_genai.then(|| trace.release_all(true)));
            }
        }
        work
    }
}

/// A conversation's turns are traces of their own, and may come in one request.
fn in_order(mut work: Vec<Work>) -> Vec<Work> {
    work.sort_by(|a, b| a.since.total_cmp(&b.since));
    work
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::session::spans::{Part, Span};
    use crate::otlp::reader::{Node, SpanRole};

    /// Its parent never comes.
    fn response(trace: TraceId, id: u64, is_in_step: bool) -> Arrival {
        let node = Node {
            parent: u64::MAX,
            role: SpanRole::Response,
            agent_name: None,
            end: 0.0,
            is_in_step,
            fails_parent: false,
        };
        let span = Span { id, start: id as f64, part: Part::Response(Box::default()), ..Span::default() };
        Arrival { trace, id, node, conversation: None, member: None, span: Some(Box::new(span)) }
    }

    /// An end has 0.
    fn ids(work: Vec<Work>) -> Vec<u64> {
        work.into_iter().flat_map(|work| work.spans).map(|(_, span)| span.id).collect()
    }

    #[test]
    fn a_span_waits_for_those_before_it_and_a_silent_run_ends() {
        let mut assembly = Assembly::default();
        assembly.add(vec![response(1, 2, false)], 0);
        assembly.add(vec![response(1, 3, false), response(1, 1, false)], HOLD_MS - 1);
        assert!(ids(assembly.take_due(HOLD_MS - 1)).is_empty());
        assert_eq!((ids(assembly.take_due(HOLD_MS)), assembly.released()), (vec![1, 2], 1));
        assert_eq!((ids(assembly.take_due(2 * HOLD_MS)), assembly.released()), (vec![3], 2));
        assert_eq!(ids(assembly.take_due(HOLD_MS + GENAI_SILENCE_MS)), [0]);
        assert_eq!((assembly.next_due(), assembly.size, assembly.held), (None, 0, 0));
    }

    #[test]
    fn spans_whose_steps_never_end_fill_it_only_for_a_moment_and_are_not_lost() {
        let mut assembly = Assembly::default();
        assembly.add((1..=MAX_HELD).map(|trace| response(trace as TraceId, 1, true)).collect(), 0);
        assert!(assembly.is_full());
        let scored = ids(assembly.take_due(HOLD_MS));
        assert!(!assembly.is_full() && assembly.dropped > 0);
        assert_eq!([scored, ids(assembly.take_all())].concat().iter().sum::<u64>(), MAX_HELD as u64);
    }

    #[test]
    fn other_traces_make_room_before_an_agents_does() {
        let (mut assembly, other) = (Assembly::default(), |trace| Arrival { span: None, ..response(trace, 1, false) });
        assembly.add(vec![response(1, 1, true)], 0);
        assembly.add((2..50_000).map(other).collect(), 1);
        assert!(ids(assembly.take_due(HOLD_MS)).is_empty());
        assert!(assembly.size < KEPT_SIZE && assembly.held == 1);
    }
}
