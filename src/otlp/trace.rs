//! One trace, as far as it has come: which session and run each span is of, and which may be scored now.
//!
//! A span ends before its parent does, so most come with their ancestors missing, and an agent that is stuck must be
//! noticed before it ends. So a run is known by the id of its span, whether or not that span has come.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::reader::{Arrival, Node, SpanId, SpanRole, TraceId};
use crate::engine::read::fingerprint::{Fingerprint, hash};
use crate::engine::session::spans::{AgentRun, Part, Span};

/// Ancestors that are looked at. It also ends a cycle.
const ANCESTORS: usize = 64;
/// Spans of a trace that are kept in case it turns out to be of a conversation.
const MOVABLE: usize = 4096;

/// What a trace has for the store. Each span has its session beside it.
#[derive(Debug)]
pub struct Work {
    /// When the first of them began.
    pub since: f64,
    pub trace: Fingerprint,
    /// The session that is named after the trace.
    pub own_session: String,
    /// All that its own session has had, if that has turned out to belong elsewhere.
    pub moved: Vec<(String, Span)>,
    pub spans: Vec<(String, Span)>,
}

struct Held {
    id: SpanId,
    span: Box<Span>,
    /// The number of the request that brought it.
    request: u64,
}

impl Held {
    /// When what it tells of happened, as a key to sort by. Times are never negative, so their bits are in order.
    fn moment(&self) -> u64 {
        if self.span.part == Part::End { self.span.end } else { self.span.start }.to_bits()
    }
}

/// A run that a session has had spans of.
struct Open {
    session: String,
    /// The last of them, when it ended, and its place among those that are being handed over.
    member: SpanId,
    end: f64,
    place: Option<usize>,
    ended: bool,
}

#[derive(Default)]
pub struct Trace {
    id: TraceId,
    /// The member who sent these spans.
    member: Option<std::sync::Arc<str>>,
    nodes: HashMap<SpanId, Node>,
    /// For the spans that name one, and for the parent of a response or a call that does.
    conversations: HashMap<SpanId, String>,
    held: Vec<Held>,
    runs: BTreeMap<SpanId, Open>,
    /// The spans that had not come when a response or a call straight below them was scored, with its role.
    covered: HashSet<(SpanId, SpanRole)>,
    /// The calls that a span within them says have failed.
    failed: HashSet<SpanId>,
    /// What the trace's own session has had. `None` once that is there to stay.
    movable: Option<Vec<(SpanId, Span)>>,
    pub is_genai: bool,
    /// Milliseconds on the caller's clock.
    pub last_heard: u64,
}

impl Trace {
    pub fn empty() -> Self {
        Self { movable: Some(Vec::new()), ..Self::default() }
    }

    /// In spans without facts. One with facts takes the memory of ten, and so does the trace itself.
    pub fn size(&self) -> usize {
        self.nodes.len()
            + self.conversations.len()
            + 10 * (1 + self.held.len() + self.movable.as_ref().map_or(0, Vec::len))
    }

    pub fn held(&self) -> usize {
        self.held.len()
    }

    pub fn is_open(&self) -> bool {
        !self.held.is_empty() || self.runs.values().any(|run| !run.ended)
    }

    /// Returns whether it is new.
    pub fn add(&mut self, Arrival { trace, id, node, conversation, member, span }: Arrival, request: u64) -> bool {
        self.id = trace;
        self.member = member;
        let Entry::Vacant(place) = self.nodes.entry(id) else { return false };
        let node = place.insert(node);
        self.failed.extend(node.fails_parent.then_some(node.parent));
        if let Some(conversation) = conversation {
            if matches!(node.role, SpanRole::Response | SpanRole::Call(_)) {
                self.conversations.entry(node.parent).or_insert_with(|| conversation.clone());
            }
            self.conversations.insert(id, conversation);
        }
        self.is_genai |= span.is_some();
        self.held.extend(span.map(|span| Held { id, span, request }));
        true
    }

    /// From the parent up. The last has not come, unless it is 0.
    fn ancestors(&self, id: SpanId) -> impl Iterator<Item = (SpanId, Option<&Node>)> {
        let above = |(_, node): &(SpanId, Option<&Node>)| node.map(|node| (node.parent, self.nodes.get(&node.parent)));
        std::iter::successors(Some((id, self.nodes.get(&id))), above).skip(1).take(ANCESTORS)
    }

    fn conversation_of(&self, id: SpanId) -> Option<&String> {
        let mut line = [id].into_iter().chain(self.ancestors(id).map(|(id, _)| id));
        line.find_map(|id| self.conversations.get(&id))
    }

    fn own_session(&self) -> String {
        format!("{:032x}", self.id)
    }

    /// The agent or call that a span lies in, else the highest span above it.
    fn run_of(&self, id: SpanId) -> SpanId {
        if self.nodes[&id].role == SpanRole::Agent {
            return id;
        }
        let holder = self.ancestors(id).find(|(_, node)| node.is_some_and(is_holder));
        holder.or_else(|| self.ancestors(id).filter(|(id, _)| *id != 0).last()).map_or(0, |(id, _)| id)
    }

    fn fingerprint(&self) -> Fingerprint {
        hash(&self.id.to_be_bytes())
    }

    fn run(&self, span: SpanId) -> AgentRun {
        if span == 0 { AgentRun::default() } else { AgentRun { trace: self.fingerprint(), span } }
    }

    fn waits_for_step(&self, id: SpanId) -> bool {
        let node = &self.nodes[&id];
        node.is_in_step && node.parent != 0 && !self.nodes.contains_key(&node.parent)
    }

    /// With two instrumentations at once, a response lies in a response, or a call in a call of the same tool. The outer
    /// one counts, unless the inner one has been scored without it.
    fn is_counted_elsewhere(&mut self, id: SpanId) -> bool {
        let role = self.nodes[&id].role;
        if self.covered.contains(&(id, role)) {
            return true;
        }
        let with_role = |(above, node): (SpanId, Option<&Node>)| (above, node.map(|node| node.role));
        let nearest = self.ancestors(id).map(with_role).find(|(_, role)| *role != Some(SpanRole::Other));
        match nearest {
            Some((above, Some(outer))) => outer == role && !self.covered.contains(&(above, role)),
            Some((above, None)) => {
                self.covered.insert((above, role));
                false
            }
            None => false,
        }
    }

    /// Takes out the spans that came by `request`, and those that belong before them.
    pub fn release(&mut self, request: u64) -> Work {
        let held = std::mem::take(&mut self.held);
        let (waiting, mut ready): (Vec<_>, Vec<_>) = held.into_iter().partition(|held| self.waits_for_step(held.id));
        self.sort(&mut ready);
        let open_since = waiting.iter().map(|held| held.span.start).fold(f64::INFINITY, f64::min);
        let due = ready.iter().rposition(|held| held.request <= request).map_or(0, |place| place + 1);
        self.held = waiting;
        self.held.extend(ready.drain(due..));
        self.hand_over(ready, open_since, false)
    }

    /// Takes out every span. With `is_over`, no more are to come, and the runs that are open end.
    pub fn release_all(&mut self, is_over: bool) -> Work {
        let mut ready = std::mem::take(&mut self.held);
        self.sort(&mut ready);
        self.hand_over(ready, f64::INFINITY, is_over)
    }

    /// By when they began. A clock of whole milliseconds gives ties, which keep the order of their arrival, except that
    /// a span goes before those that lie in it. They end first, and so arrive first.
    fn sort(&self, held: &mut [Held]) {
        let arrivals = held.iter().enumerate();
        let places: HashMap<_, _> = arrivals.map(|(place, held)| (held.id, (held.moment(), place))).collect();
        held.sort_by_cached_key(|held| {
            let (moment, place) = places[&held.id];
            // An agent's span stands for its end, which follows what lies in it.
            let above =
                self.ancestors(held.id).filter(|(_, node)| node.is_some_and(|node| node.role != SpanRole::Agent));
            let tied = above.filter_map(|(id, _)| places.get(&id)).filter(|(began, _)| *began == moment);
            let mut outermost_first = Vec::from_iter([place].into_iter().chain(tied.map(|(_, place)| *place)));
            outermost_first.reverse();
            (moment, outermost_first)
        });
    }

    /// `open_since` is when the earliest step began that is still open. A run that begins within it is a subagent's.
    fn hand_over(&mut self, ready: Vec<Held>, open_since: f64, is_over: bool) -> Work {
        let (moved, mut placed) = (self.take_move().unwrap_or_default(), Vec::new());
        for Held { id, mut span, .. } in ready {
            if span.part != Part::End && self.is_counted_elsewhere(id) {
                continue;
            }
            if let (Part::Call(call), true) = (&mut span.part, self.failed.remove(&id)) {
                call.fail(span.end);
            }
            let run = self.run_of(id);
            (span.trace, span.run) = (self.fingerprint(), self.run(run));
            span.nested |= self.is_nested(run) || (span.start > open_since && !self.runs.contains_key(&run));
            span.agent_name = span.agent_name.take().or_else(|| self.nodes.get(&run)?.agent_name.clone());
            let session = self.conversation_of(id).cloned().unwrap_or_else(|| self.own_session());
            let open = Open { session: session.clone(), member: id, end: span.end, place: None, ended: false };
            if span.part == Part::End {
                // Its other spans may have gone to another replica.
                self.runs.entry(run).or_insert(open);
            } else {
                self.runs.insert(run, Open { place: Some(placed.len()), ..open });
                placed.push((placed.len(), session, id, *span));
            }
        }
        // An end shares its place with the span that is to follow it.
        let mut placed = [self.take_ends(is_over), placed].concat();
        placed.sort_by_key(|(place, ..)| *place);
        placed.iter().for_each(|(_, session, id, span)| self.keep_if_movable(session, *id, span));
        // Nothing above them is missing, so nothing can name a conversation any more.
        let is_rooted = |(id, _): &(SpanId, Span)| self.ancestors(*id).any(|(above, _)| above == 0);
        if self.movable.as_ref().is_some_and(|kept| !kept.is_empty() && kept.iter().all(is_rooted)) {
            self.movable = None;
        }
        let spans = Vec::from_iter(placed.into_iter().map(|(_, session, _, span)| (session, span)));
        let since = moved.first().or(spans.first()).map_or(0.0, |(_, span)| span.start);
        Work { since, trace: self.fingerprint(), own_session: self.own_session(), moved, spans }
    }

    fn is_nested(&self, run: SpanId) -> bool {
        self.nodes.get(&run).is_some_and(|node| matches!(node.role, SpanRole::Call(_)))
            || self.ancestors(run).any(|(_, node)| node.is_some_and(is_holder))
    }

    /// The end of each run whose span has come goes straight after the last of its responses and calls.
    fn take_ends(&mut self, is_over: bool) -> Vec<(usize, String, SpanId, Span)> {
        let unfinished = self.held.iter().filter(|held| held.span.part != Part::End);
        let unfinished: HashSet<_> = unfinished.map(|held| self.run_of(held.id)).collect();
        let (mut runs, mut ends) = (std::mem::take(&mut self.runs), Vec::new());
        for (run, open) in &mut runs {
            let (node, place) = (self.nodes.get(run), open.place.take().map_or(0, |place| place + 1));
            if !open.ended && (is_over || node.is_some()) && !unfinished.contains(run) {
                open.ended = true;
                let (end, agent_name) = node.map_or((open.end, None), |node| (node.end, node.agent_name.clone()));
                let span =
                    Span { run: self.run(*run), end, agent_name, member: self.member.clone(), ..Span::default() };
                ends.push((place, open.session.clone(), open.member, span));
            }
        }
        self.runs = runs;
        ends
    }

    fn keep_if_movable(&mut self, session: &str, id: SpanId, span: &Span) {
        self.movable.take_if(|kept| kept.len() >= MOVABLE);
        let is_own = session == self.own_session();
        self.movable.iter_mut().filter(|_| is_own).for_each(|kept| kept.push((id, span.clone())));
    }

    /// Once all that the trace's own session has had is known to be of a conversation.
    fn take_move(&mut self) -> Option<Vec<(String, Span)>> {
        let kept = self.movable.as_ref().filter(|kept| !kept.is_empty())?;
        let sessions: Vec<_> = kept.iter().map(|(id, _)| self.conversation_of(*id).cloned()).collect::<Option<_>>()?;
        let (from, mut runs) = (self.own_session(), std::mem::take(&mut self.runs));
        for open in runs.values_mut().filter(|open| open.session == from) {
            open.session = self.conversation_of(open.member).unwrap_or(&from).clone();
        }
        // A span that moves may reopen a run which has ended in its conversation.
        runs.values_mut().for_each(|open| open.ended = false);
        self.runs = runs;
        let spans = self.movable.replace(Vec::new())?.into_iter().map(|(_, span)| span);
        Some(sessions.into_iter().zip(spans).collect())
    }
}

fn is_holder(node: &Node) -> bool {
    matches!(node.role, SpanRole::Agent | SpanRole::Call(_))
}
