//! What a session has used, against its own budget and against that of its run, whose sessions share one.

use super::presence::{Phase, Presence};
use super::stops::StopLog;
use crate::engine::config::Settings;
use crate::engine::event::run::{self, RunTerms, Spend};
use crate::engine::event::{Budget, BudgetPatch};
use crate::engine::facts::Facts;
use crate::engine::history::Update;
use crate::engine::limits::{self, push_capped};
use crate::engine::read::fact::Fact;
use crate::engine::scoring::StopOutcome;
use crate::engine::session::budget::{Allowance, Announced, BudgetStatus, Meter, Standing};
use crate::engine::session::streak::Setback;

#[apply(stored)]
pub struct Spending {
    pub meter: Meter,
    allowance: Allowance,
    share: Option<Box<RunShare>>,
}

/// What a budget has to say, in sentences.
#[derive(Default)]
pub struct BudgetNews {
    pub spent: Vec<String>,
    pub wrap_up: Vec<String>,
}

const ENDING: &str = "This run is about to be ended.";

/// A session's part in a run.
#[apply(stored)]
struct RunShare {
    run: String,
    /// What a resumed session had used before it joined, which is not the run's to pay.
    before: Spend,
    /// Who has been told in this turn of the run's budget, and of its end.
    allowance: Allowance,
    told_of_end: Vec<Option<String>>,
    /// What the run had to say to a new session has been taken.
    is_briefed: bool,
}

/// What a run needs to know of one of its sessions. These are totals, so hearing them twice changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Contribution {
    pub run: String,
    /// Each member's runs are their own, whatever their ids.
    pub member: Option<std::sync::Arc<str>>,
    pub used: Spend,
    pub worst: Spend,
    pub phase: Phase,
    pub ignored_stops: usize,
    pub estimated_models: Vec<String>,
    pub unpriced_models: Vec<String>,
    pub last_seen: u64,
    /// What it would have ended on, if it ended now.
    pub setback: Option<Setback>,
}

impl RunShare {
    /// A script may give one session task after task, and each must hear that there is nothing left for it.
    fn begin_turn(&mut self) {
        (self.allowance, self.told_of_end) = Default::default();
    }
}

impl Spending {
    /// `now` is the server's clock in milliseconds; a replay has none.
    pub(super) fn hear(&mut self, facts: &Facts, has_new_project: bool, now: Option<u64>, settings: &Settings) {
        // Before it joins a run, which does not pay for its past.
        self.hold_to_cap(facts.run.as_deref(), settings);
        if let Some(run) = facts.labels.get(run::LABEL) {
            self.join(run);
        }
        if has_new_project {
            self.allowance.rearm(settings.budget, &self.meter);
        }
        match &facts.fact {
            // Adapters send one with every payload; it says nothing of whether the agent was working until now.
            Fact::Start { start, .. } => {
                if let Some(budget) = start.budget {
                    self.allowance.start_with(budget, settings.budget, &self.meter);
                }
                return;
            }
            Fact::Request(_) if facts.agent.is_none() => {
                self.meter.pause();
                if let Some(share) = &mut self.share {
                    share.begin_turn();
                }
            }
            _ => {}
        }
        self.meter.tick(facts.ts, now.map(|now| now as f64 / 1e3));
    }

    /// Prices a response. Returns whether a budget in dollars has just had to guess that model's price.
    pub(super) fn charge(&mut self, facts: &Facts, update: &Update, model: &str, settings: &Settings) -> bool {
        let is_capped = self.hold_to_cap(facts.run.as_deref(), settings);
        self.meter.charge(update, model, &settings.prices, is_capped)
    }

    pub fn started_with(&self) -> Option<Budget> {
        self.allowance.started_with()
    }

    /// Returns whether a budget, the session's or its run's, limits dollars. If so, all usage so far counts.
    fn hold_to_cap(&mut self, run: Option<&RunTerms>, settings: &Settings) -> bool {
        let is_capped = self.allowance.budget_or(settings.budget).dollars.is_some()
            || run.is_some_and(|run| run.budget.dollars.is_some());
        if is_capped {
            self.meter.estimate_unpriced();
        }
        is_capped
    }

    pub fn patch_budget(&mut self, patch: &BudgetPatch, settings: &Settings) {
        self.allowance.replace(patch.apply(self.allowance.budget_or(settings.budget)), &self.meter);
        self.hold_to_cap(None, settings);
    }

    pub fn budget_status(&self, settings: &Settings, announced: Option<Announced>) -> Option<BudgetStatus> {
        self.meter.status(self.allowance.budget_or(settings.budget), announced)
    }

    /// `heard` says whether a WRAP UP would reach the agent now.
    pub fn check_budget(
        &mut self,
        agent: Option<&str>,
        announced: Option<Announced>,
        heard: bool,
        settings: &Settings,
    ) -> BudgetNews {
        let mut news = BudgetNews::default();
        for standing in self.meter.standings(self.allowance.budget_or(settings.budget), announced) {
            if self.allowance.take_alert(&standing) {
                news.spent.push(standing.describe());
            }
            if heard && self.meter.steps() > 0 && self.allowance.take_wrap_up(agent, &standing) {
                news.wrap_up.push(standing.describe());
            }
        }
        news
    }

    /// What keeps failing in the run, if the session has just joined it.
    pub(super) fn take_run_note(&mut self, run: &RunTerms) -> Option<String> {
        let is_briefed = std::mem::replace(&mut self.share.as_mut()?.is_briefed, true);
        run.note.clone().filter(|_| !is_briefed)
    }

    fn join(&mut self, run: &str) {
        if self.share.as_ref().is_none_or(|share| share.run != run) {
            self.share = Some(Box::new(RunShare { run: run.into(), before: self.meter.used(), ..RunShare::default() }));
        }
    }

    pub(super) fn contribution(&self, presence: &Presence, stops: &StopLog) -> Option<Contribution> {
        let share = self.share.as_ref()?;
        Some(Contribution {
            run: share.run.clone(),
            member: None,
            used: self.meter.used().minus(share.before),
            worst: self.meter.worst(None),
            phase: presence.phase(),
            ignored_stops: stops.latest().iter().filter(|stop| stop.outcome == StopOutcome::Ignored).count(),
            estimated_models: self.meter.estimated().to_vec(),
            unpriced_models: self.meter.unpriced().to_vec(),
            last_seen: presence.last_seen(),
            setback: None,
        })
    }

    fn run_standings(&self, run: &RunTerms, announced: Option<Announced>) -> impl Iterator<Item = Standing> + use<> {
        let own = self.meter.used().minus(self.share.as_ref().map(|share| share.before).unwrap_or_default());
        Standing::all(
            run.budget,
            run.others.plus(own),
            run.worst.max(self.meter.worst(announced)),
            !self.meter.estimated().is_empty(),
        )
    }

    /// Against its own budget and the run's together.
    pub fn status_in_run(
        &self,
        run: &RunTerms,
        settings: &Settings,
        announced: Option<Announced>,
    ) -> Option<BudgetStatus> {
        let own = self.meter.standings(self.allowance.budget_or(settings.budget), announced);
        self.meter.status_among(own.chain(self.run_standings(run, announced)), announced)
    }

    /// Adds what an agent is to be told of the run. Unlike its own budget, that may be low before its first step.
    pub fn check_run(
        &mut self,
        run: &RunTerms,
        agent: Option<&str>,
        announced: Option<Announced>,
        news: &mut BudgetNews,
    ) {
        let (standings, share) = (self.run_standings(run, announced), self.share.get_or_insert_default());
        let low = standings.filter(|standing| share.allowance.take_wrap_up(agent, standing));
        news.wrap_up.extend(low.map(|standing| standing.describe()));
        let knows = share.allowance.has_told(agent) || share.told_of_end.iter().any(|told| told.as_deref() == agent);
        if run.ending && !knows {
            push_capped(&mut share.told_of_end, agent.map(String::from), limits::AGENTS);
            news.wrap_up.push(ENDING.into());
        }
    }
}
