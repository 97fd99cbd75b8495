//! The part of a session's dollars that went on things which did not move its work on. The kinds overlap.
//!
//! A host may tell what a response cost before its calls' results or after them. So each agent's latest steps are
//! counted again whenever they change, and the totals move by the difference.

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::config::prices::Price;
use crate::engine::event::Usage;
use crate::engine::history::{Agent, Call, Update};
use crate::engine::limits::{self, push_capped};
use crate::engine::read::fingerprint::Tag;

const LARGE_CONTEXT_TOKENS: u64 = 200_000;
const LARGE_OUTPUT_BYTES: u32 = 20_000;
const BYTES_A_TOKEN: u32 = 4;
/// The shortest life that providers give a prompt cache.
const CACHE_SECONDS: f64 = 300.0;
/// No host tells a response's cost later than this many steps after it.
const OPEN_STEPS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Enum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WasteKind {
    LargeContext,
    IdleCacheMiss,
    FailedCalls,
    LargeOutputs,
    Polling,
    IdleTurns,
}

impl WasteKind {
    pub fn all() -> impl Iterator<Item = Self> {
        EnumMap::from_fn(|kind| kind).into_values()
    }
}

/// Dollars of each kind.
#[apply(stored)]
#[derive(Copy)]
pub struct Waste {
    large_context: f64,
    idle_cache_miss: f64,
    failed_calls: f64,
    large_outputs: f64,
    polling: f64,
    idle_turns: f64,
}

impl Waste {
    pub fn get(mut self, kind: WasteKind) -> f64 {
        *self.get_mut(kind)
    }

    fn get_mut(&mut self, kind: WasteKind) -> &mut f64 {
        match kind {
            WasteKind::LargeContext => &mut self.large_context,
            WasteKind::IdleCacheMiss => &mut self.idle_cache_miss,
            WasteKind::FailedCalls => &mut self.failed_calls,
            WasteKind::LargeOutputs => &mut self.large_outputs,
            WasteKind::Polling => &mut self.polling,
            WasteKind::IdleTurns => &mut self.idle_turns,
        }
    }

    /// `sign` is 1 to add, and -1 to take away.
    pub fn add(&mut self, other: Self, sign: f64) {
        for kind in WasteKind::all() {
            *self.get_mut(kind) += sign * other.get(kind);
        }
    }
}

#[apply(stored)]
pub struct WasteMeter {
    total: Waste,
    agents: Vec<AgentSpend>,
}

#[apply(stored)]
struct AgentSpend {
    agent: Option<Tag>,
    /// What its context holds of outputs beyond their first `LARGE_OUTPUT_BYTES`.
    carried_tokens: u32,
    /// Its context has been compacted since its latest step began.
    is_compacted: bool,
    steps: Vec<OpenStep>,
}

#[apply(stored)]
struct OpenStep {
    number: u32,
    /// Unix seconds.
    began: Option<f64>,
    follows_compaction: bool,
    carried_tokens: u32,
    context_tokens: u64,
    uses_cache: bool,
    model: Tag,
    dollars: f64,
    /// The place, among the session's known failures, of the first that its calls had.
    failure: Option<usize>,
    counted: Waste,
}

/// What an event says of a response's cost.
pub struct Charge {
    pub usage: Usage,
    pub model: Tag,
    /// Only the proportions matter, as the host may have named the dollars itself.
    pub price: Price,
    /// What the event added to the session's dollars.
    pub dollars: f64,
}

/// An event, as far as it bears on waste.
pub struct Spend<'a> {
    pub agent: &'a Agent,
    pub update: &'a Update,
    pub time: Option<f64>,
    pub charge: Option<Charge>,
    /// The place of the known failure that it reports.
    pub failure: Option<usize>,
}

impl WasteMeter {
    pub fn total(&self) -> Waste {
        self.total
    }

    pub(super) fn note_compaction(&mut self, agent: &Agent) {
        if let Some(own) = self.agents.iter_mut().find(|known| known.agent == agent.tag()) {
            own.is_compacted = true;
        }
    }

    pub fn add_idle_turn(&mut self, dollars: f64) {
        self.total.idle_turns += dollars;
    }

    /// `charge_failure` is given a known failure's place, and the dollars to add to it.
    pub(super) fn follow(&mut self, spend: Spend, mut charge_failure: impl FnMut(usize, f64)) {
        let Spend { agent, update, time, charge, failure } = spend;
        let Some(changed_from) = update.changed_from else { return };
        let place = self.agents.iter().position(|known| known.agent == agent.tag()).unwrap_or_else(|| {
            push_capped(&mut self.agents, AgentSpend { agent: agent.tag(), ..AgentSpend::default() }, limits::AGENTS);
            self.agents.len() - 1
        });
        let own = &mut self.agents[place];
        if update.new_step {
            own.open_step(agent, time);
        }
        let answered = update.answered.and_then(|number| agent.call(number));
        let size = answered.and_then(Call::outcome).map_or(0, |outcome| outcome.size);
        own.carried_tokens = own.carried_tokens.saturating_add(size.saturating_sub(LARGE_OUTPUT_BYTES) / BYTES_A_TOKEN);
        for place in 0..own.steps.len() {
            let (earlier, [step, ..]) = own.steps.split_at_mut(place) else { break };
            if step.number < changed_from {
                continue;
            }
            let before = (step.counted, step.failure);
            if let Some(charge) = charge.as_ref().filter(|_| update.message == Some(step.number)) {
                let is_compacted = step.follows_compaction;
                step.price(charge, earlier.iter().rfind(|step| step.context_tokens > 0).filter(|_| !is_compacted));
            }
            step.failure = step.failure.or(failure.filter(|_| answered.map(Call::step) == Some(step.number)));
            step.count_calls(agent.calls_in(step.number));
            self.total.add(step.counted, 1.0);
            self.total.add(before.0, -1.0);
            if let Some(failure) = step.failure {
                charge_failure(failure, step.counted.failed_calls - before.1.map_or(0.0, |_| before.0.failed_calls));
            }
        }
    }
}

impl AgentSpend {
    fn open_step(&mut self, agent: &Agent, time: Option<f64>) {
        let number = agent.current().number();
        // Not every host reports a compaction, or that it has cleared old outputs.
        let has_halved = matches!(&self.steps[..], [.., a, b] if (1..a.context_tokens / 2).contains(&b.context_tokens));
        let follows_compaction = std::mem::take(&mut self.is_compacted);
        if follows_compaction || has_halved {
            self.carried_tokens = 0;
        }
        // An agent that was let go at the cap counts its steps anew.
        self.steps.retain(|step| step.number < number);
        let step = OpenStep {
            number,
            began: time,
            follows_compaction,
            carried_tokens: self.carried_tokens,
            ..OpenStep::default()
        };
        push_capped(&mut self.steps, step, OPEN_STEPS);
    }
}

impl OpenStep {
    /// `previous` is the response whose context this one goes on from.
    fn price(&mut self, Charge { usage, model, price, dollars }: &Charge, previous: Option<&Self>) {
        self.dollars += dollars;
        self.context_tokens = usage.input_tokens;
        self.uses_cache = usage.cached_tokens + usage.cache_write_tokens > 0;
        self.model = *model;
        let dollars_of = |part: Usage| self.dollars * ratio(price.of(part), price.of(*usage));
        let input = Usage { output_tokens: 0, ..*usage };
        let uncached = usage.input_tokens.saturating_sub(usage.cached_tokens);
        let resent = previous.map_or(0, |previous| self.tokens_resent_after(previous, usage.cached_tokens));
        let resent_dollars = dollars_of(Usage { input_tokens: uncached, cached_tokens: 0, ..input })
            * ratio(resent as f64, uncached as f64);
        let carried_dollars = dollars_of(input) * ratio(self.carried_tokens.into(), usage.input_tokens as f64);
        self.counted.idle_cache_miss = resent_dollars;
        self.counted.large_outputs = carried_dollars;
        self.counted.large_context = if usage.input_tokens > LARGE_CONTEXT_TOKENS { self.dollars } else { 0.0 };
    }

    /// The part of the context that had to be sent again, if a pause lost most of the cache.
    fn tokens_resent_after(&self, previous: &Self, cached: u64) -> u64 {
        let has_paused = self.began.zip(previous.began).is_some_and(|(now, then)| now - then >= CACHE_SECONDS);
        let shared = previous.context_tokens.min(self.context_tokens);
        let is_missed = has_paused && previous.uses_cache && previous.model == self.model && cached < shared / 2;
        if is_missed { shared - cached } else { 0 }
    }

    fn count_calls(&mut self, calls: &[Call]) {
        let went_wrong = |call: &Call| !call.is_denied() && call.outcome().is_some_and(|outcome| outcome.error);
        let polls = |call: &Call| call.facts().waits || call.outcome().is_some_and(|outcome| outcome.pending);
        let has_failed = self.failure.is_some() || calls.iter().any(went_wrong);
        self.counted.failed_calls = if has_failed { self.dollars } else { 0.0 };
        self.counted.polling = if !calls.is_empty() && calls.iter().all(polls) { self.dollars } else { 0.0 };
    }
}

/// At most 1, and 0 of nothing.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}
