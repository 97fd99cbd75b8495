//! A session's part in a run, whose sessions share one budget.

use super::{BudgetNews, Phase, Record};
use crate::engine::budget::{Allowance, Announced, BudgetStatus, Standing};
use crate::engine::config::Settings;
use crate::engine::event::run::{RunTerms, Spend};
use crate::engine::limits::{self, push_capped};
use crate::engine::scoring::StopOutcome;

const ENDING: &str = "This run is about to be ended.";

#[apply(stored)]
pub struct Share {
    run: String,
    /// What a resumed session had used before it joined, which is not the run's to pay.
    before: Spend,
    /// Who has been told in this turn of the run's budget, and of its end.
    allowance: Allowance,
    told_of_end: Vec<Option<String>>,
}

/// What a run needs to know of one of its sessions. These are totals, so hearing them twice changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Contribution {
    pub run: String,
    pub used: Spend,
    pub worst: Spend,
    pub phase: Phase,
    pub ignored_stops: usize,
    pub estimated_models: Vec<String>,
    pub unpriced_models: Vec<String>,
    pub last_seen: u64,
}

impl Share {
    /// A script may give one session task after task, and each must hear that there is nothing left for it.
    pub(super) fn begin_turn(&mut self) {
        (self.allowance, self.told_of_end) = Default::default();
    }
}

impl Record {
    pub(super) fn join(&mut self, run: &str) {
        if self.share.as_ref().is_none_or(|share| share.run != run) {
            self.share = Some(Box::new(Share { run: run.into(), before: self.meter.used(), ..Share::default() }));
        }
    }

    pub fn contribution(&self) -> Option<Contribution> {
        let share = self.share.as_ref()?;
        Some(Contribution {
            run: share.run.clone(),
            used: self.meter.used().minus(share.before),
            worst: self.meter.worst(None),
            phase: self.presence.phase(),
            ignored_stops: self.stops.latest().iter().filter(|stop| stop.outcome == StopOutcome::Ignored).count(),
            estimated_models: self.meter.estimated().to_vec(),
            unpriced_models: self.meter.unpriced().to_vec(),
            last_seen: self.presence.last_seen(),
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
