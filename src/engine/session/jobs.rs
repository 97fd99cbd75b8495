//! Scheduled jobs, such as heartbeats. Nobody watches their turns, so one may fail or idle for days.
//!
//! A job is a prompt that a host's timer is known to have sent, or one that keeps coming word for word.

use super::streak::{Setback, Streak};
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::Kind;
use crate::engine::event::Usage;
use crate::engine::facts::Facts;
use crate::engine::history::{Agent, Call, Update};
use crate::engine::limits::{self, WASTE_DOLLARS, WASTE_TOKENS, push_capped};
use crate::engine::read::effects::Effect;
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::Tag;

/// The same prompt within this many seconds is a host's retry.
const RETRY_SECONDS: f64 = 30.0;
/// People too say "continue" and "run the tests" again and again.
const TELLING_WORDS: u32 = 8;
/// A longer reply has something to report.
const IDLE_WORDS: u32 = 15;

#[apply(stored)]
pub struct Jobs {
    /// The latest last.
    prompts: Vec<Job>,
    tick: Tick,
    /// What turns that did nothing have cost since the context was last compacted.
    idle: IdleSpend,
    /// The gist of a stop hook's message that the host passed on as a prompt.
    stop_hook: Option<Tag>,
}

#[apply(stored)]
struct Job {
    gist: Tag,
    ticks: u32,
    streak: Streak,
}

/// The main agent's present turn.
#[apply(stored)]
struct Tick {
    is_scheduled: bool,
    /// A timer began the session with it, so the job's next tick may well have another session.
    opens_session: bool,
    heard_at: Option<f64>,
    /// That of its latest call.
    failure: Option<Setback>,
    has_acted: bool,
    reply_words: u32,
    tokens: u64,
    dollars: f64,
}

#[apply(stored)]
struct IdleSpend {
    turns: u32,
    tokens: u64,
    dollars: f64,
    is_reported: bool,
}

/// How the tick of a job has ended that has a new session each time. Only the server can count those.
#[derive(Clone, Debug)]
pub struct LoneTick {
    pub job: Tag,
    pub failure: Option<Setback>,
}

#[derive(Default)]
pub struct JobNews {
    pub alerts: Vec<(AlertKind, String)>,
    pub lone_tick: Option<LoneTick>,
    /// What a tick that had nothing to do has cost.
    pub idle_dollars: f64,
}

pub fn keeps_failing(times: u32, failure: &Setback) -> String {
    format!("has a recurring prompt whose last {times} turns have ended on {}.", failure.what)
}

impl Jobs {
    pub fn is_scheduled(&self) -> bool {
        self.tick.is_scheduled
    }

    pub fn is_stop_hook_message(&self, facts: &Facts) -> bool {
        facts.gist.is_some() && facts.gist == self.stop_hook
    }

    /// For an event of the main agent. `dollars` is what it added, and `ends_turn` that it ends an open turn.
    pub fn follow(&mut self, facts: &Facts, update: &Update, agent: &Agent, dollars: f64, ends_turn: bool) -> JobNews {
        let mut news = JobNews::default();
        match &facts.fact {
            // A timer's first prompt follows no turn's end, and begins a turn all the same.
            Fact::Request(_) | Fact::Nudge { .. } if update.is_prompt || self.prompts.is_empty() => {
                self.begin_tick(facts, agent)
            }
            Fact::Compaction => self.idle = IdleSpend::default(),
            Fact::TurnEnd if facts.hints.follows_stop_hook => self.stop_hook = self.prompts.last().map(|job| job.gist),
            Fact::TurnEnd if ends_turn && !facts.ending.aborted => self.end_tick(facts, &mut news),
            _ => self.tick.follow(update, agent, dollars),
        }
        self.tick.heard_at = facts.ts.filter(|_| update.is_prompt).or(self.tick.heard_at);
        news
    }

    fn begin_tick(&mut self, facts: &Facts, agent: &Agent) {
        let Some(gist) = facts.gist else { return };
        let is_at_once = facts.ts.zip(self.tick.heard_at).is_some_and(|(now, then)| now - then < RETRY_SECONDS);
        if is_at_once && self.prompts.last().is_some_and(|job| job.gist == gist) {
            return;
        }
        let known = self.prompts.iter().position(|job| job.gist == gist).map(|place| self.prompts.remove(place));
        let mut job = known.unwrap_or(Job { gist, ..Job::default() });
        job.ticks = job.ticks.saturating_add(1);
        let recurs = match &facts.fact {
            Fact::Request(request) => job.ticks > 2 && request.prose.is_some_and(|prose| prose.words >= TELLING_WORDS),
            _ => job.ticks > 1,
        };
        let opens_session = facts.hints.scheduled && agent.steps_taken() == 0;
        self.tick = Tick { is_scheduled: facts.hints.scheduled || recurs, opens_session, ..Tick::default() };
        // A long talk must not push out the heartbeat that comes in between.
        if self.prompts.len() == limits::JOBS {
            self.prompts.remove(self.prompts.iter().position(|job| job.ticks == 1).unwrap_or(0));
        }
        push_capped(&mut self.prompts, job, limits::JOBS);
    }

    fn end_tick(&mut self, facts: &Facts, news: &mut JobNews) {
        let Some((job, others)) = self.prompts.split_last_mut() else { return };
        let failure = facts.ending.error.map(Setback::of_error).or_else(|| self.tick.failure.clone());
        job.streak.note(job.ticks.into(), failure.as_ref().map(|failure| failure.tag));
        if !self.tick.is_scheduled {
            return;
        }
        // One outage fails every job, and is one episode.
        let is_known =
            others.iter().any(|other| other.streak.is_long() && other.streak.failure() == job.streak.failure());
        if let Some(failure) = failure.as_ref().filter(|_| job.streak.take_alert() && !is_known) {
            news.alerts.push((AlertKind::KeepsFailing, keeps_failing(job.streak.length(), failure)));
        }
        if failure.is_none() && !self.tick.has_acted && self.tick.reply_words <= IDLE_WORDS {
            news.idle_dollars = self.tick.dollars;
            news.alerts.extend(self.idle.add(&mut self.tick).map(|text| (AlertKind::SpendWasted, text)));
        }
        news.lone_tick = self.tick.opens_session.then_some(LoneTick { job: job.gist, failure });
    }
}

impl Tick {
    fn follow(&mut self, update: &Update, agent: &Agent, dollars: f64) {
        let spent = |usage: Option<_>| usage.map_or(0, Usage::spend);
        self.tokens = (self.tokens + spent(update.usage)).saturating_sub(spent(update.replaced_usage));
        self.dollars += dollars;
        if let Some(text) = update.message.and_then(|step| agent.step(step).text()) {
            self.reply_words = text.words;
        }
        if let Some(call) = update.answered.and_then(|number| agent.call(number)) {
            let facts = call.facts();
            self.has_acted |=
                facts.edits || facts.has_side_effects || facts.does(Effect::Sends) || facts.kind == Kind::Delegate;
            self.failure = failure_of(call);
        }
    }
}

/// A job may well look for a file that is not there.
fn failure_of(call: &Call) -> Option<Setback> {
    let only_looks = matches!(call.facts().kind, Kind::Read | Kind::Search);
    let outcome = call.outcome().filter(|outcome| outcome.error && !outcome.pending && !only_looks)?;
    Some(Setback::of_call(outcome.fingerprint?.get() ^ call.facts().command_key, &call.facts().label))
}

impl IdleSpend {
    /// Takes over what a tick has cost, and returns an alert's text once the sum is worth one.
    fn add(&mut self, tick: &mut Tick) -> Option<String> {
        self.turns = self.turns.saturating_add(1);
        self.tokens = self.tokens.saturating_add(std::mem::take(&mut tick.tokens));
        self.dollars += std::mem::take(&mut tick.dollars);
        let is_costly = self.dollars > WASTE_DOLLARS || self.tokens > WASTE_TOKENS;
        (is_costly && !std::mem::replace(&mut self.is_reported, true)).then(|| {
            let price = if self.dollars >= 0.01 { format!(" (${:.2})", self.dollars) } else { String::new() };
            format!(
                "has spent {:.1} million uncached tokens{price} on {} scheduled turns that had nothing to do. Run them \
                 less often, or in a session of their own with a small context.",
                self.tokens as f64 / 1e6,
                self.turns
            )
        })
    }
}
