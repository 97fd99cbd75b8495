//! Budgets, checked before the next step against its worst price, so that a run ends softly and is not killed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::config::prices::{Cost, Prices};
use crate::engine::event::run::Spend;
use crate::engine::event::{Budget, Resource};
use crate::engine::history::Update;
use crate::engine::limits::{self, push_capped};
use crate::engine::scoring::Spent;

/// An event may be this much older than the last by having been overtaken. Any more, and the clock was set back.
const OUT_OF_ORDER_SECONDS: f64 = 60.0;

/// Where a session stands against its budget.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct BudgetStatus {
    /// The budget as it was set.
    pub limit: Budget,
    /// What is left of each limited resource.
    pub remaining: Budget,
    /// Whether the worst price of the next step, or of the call just announced, is within what remains.
    pub fits: bool,
}

/// What a session has used, and the worst price of a step so far.
#[apply(stored)]
pub struct Meter {
    steps: u64,
    calls: u64,
    tokens: u64,
    seconds: f64,
    files: BTreeSet<u64>,
    /// The time of the last event in an open turn.
    clock: Option<Clock>,
    /// `seconds` and the number of files when the latest step began.
    seconds_before_step: f64,
    files_before_step: usize,
    worst_calls: u64,
    worst_tokens: u64,
    worst_seconds: f64,
    worst_call_seconds: f64,
    worst_files: u64,
    dollars: f64,
    worst_dollars: f64,
    /// The models whose part of `dollars` is an estimate.
    estimated: Vec<String>,
    /// The models whose usage is not in `dollars`, for want of a price.
    unpriced: Vec<String>,
    /// What that usage, and its dearest response, would have cost on a flagship model.
    unpriced_dollars: f64,
    worst_unpriced_dollars: f64,
}

#[apply(stored)]
#[derive(Copy)]
struct Clock {
    seconds: f64,
    is_clients: bool,
    /// The server's clock at that moment.
    heard: Option<f64>,
}

impl Clock {
    /// The seconds up to an event, and the clock then. The server's clock fills in where the client's is missing or has
    /// been set back, and moves the client's on as well, so that no time counts twice.
    fn advance(self, ts: Option<f64>, now: Option<f64>) -> (f64, Self) {
        let then = self.heard.or((!self.is_clients).then_some(self.seconds));
        let by_server = now.zip(then).map_or(0.0, |(now, then)| (now - then).max(0.0));
        let (passed, seconds) = match ts {
            Some(ts) if !self.is_clients => (by_server, ts),
            Some(ts) if ts > self.seconds - OUT_OF_ORDER_SECONDS => {
                ((ts - self.seconds).max(0.0), ts.max(self.seconds))
            }
            _ => (by_server, self.seconds + by_server),
        };
        (passed, Self { seconds, is_clients: self.is_clients || ts.is_some(), heard: now.or(self.heard) })
    }
}

/// A session's own budget, and who has been told what of it.
#[apply(stored)]
pub struct Allowance {
    /// What a `PATCH` made of it, which replaces any other.
    budget: Option<Budget>,
    /// Hooks send theirs with every event, which must not undo a `PATCH`.
    started_with: Option<Budget>,
    wrapped_up: Vec<WrappedUp>,
    /// The resources that the operator has heard are spent.
    spent: Vec<Resource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WrappedUp {
    agent: Option<String>,
    resource: Resource,
}

/// The call that an event announces, for which the budget is checked in place of a next step.
#[derive(Clone, Copy)]
pub struct Announced {
    pub timeout: Option<f32>,
}

/// One limited resource.
pub struct Standing {
    resource: Resource,
    limit: f64,
    used: f64,
    worst: f64,
    /// The dollars used are partly an estimate.
    is_estimate: bool,
}

impl Standing {
    /// One for each resource that `budget` limits.
    pub fn all(budget: Budget, used: Spend, worst: Spend, is_estimate: bool) -> impl Iterator<Item = Self> {
        Resource::all().filter_map(move |resource| {
            Some(Self {
                resource,
                limit: budget.get(resource)?,
                used: used.get(resource),
                worst: worst.get(resource),
                is_estimate,
            })
        })
    }

    pub fn resource(&self) -> Resource {
        self.resource
    }

    fn remaining(&self) -> f64 {
        (self.limit - self.used).max(0.0)
    }

    pub fn is_spent(&self) -> bool {
        self.used >= self.limit
    }

    fn is_low(&self) -> bool {
        self.is_spent() || self.remaining() < 2.0 * self.worst
    }

    pub fn describe(&self) -> String {
        let (remaining, limit) = (self.remaining(), self.limit);
        match self.resource {
            Resource::Dollars if self.is_estimate => {
                format!("This run's budget has an estimated ${remaining:.2} of ${limit:.2} left.")
            }
            Resource::Dollars => format!("This run's budget has ${remaining:.2} of ${limit:.2} left."),
            other => format!(
                "This run's budget has {} of {limit} {} left.",
                remaining.floor(),
                other.name().replace('_', " ")
            ),
        }
    }
}

impl Meter {
    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// Uncached input plus output.
    pub fn tokens(&self) -> u64 {
        self.tokens
    }

    pub fn dollars(&self) -> f64 {
        (self.dollars * 1e6).round() / 1e6
    }

    /// Distinct files edited.
    pub fn files(&self) -> u64 {
        self.files.len() as u64
    }

    /// Time within turns, and dollars.
    pub fn spent(&self) -> Spent {
        Spent { seconds: self.seconds, dollars: self.dollars }
    }

    /// For an event that is applied again: what it cost then holds, whatever the prices are now.
    pub fn restore_dollars(&mut self, dollars: f64) {
        self.dollars = dollars;
    }

    pub fn unpriced(&self) -> &[String] {
        &self.unpriced
    }

    pub fn estimated(&self) -> &[String] {
        &self.estimated
    }

    /// Prices a step's usage. `is_capped` says that a budget in dollars must count even a model that has no price.
    /// Returns whether this is the first that is heard of such a model under such a budget.
    pub fn charge(&mut self, update: &Update, model: &str, prices: &Prices, is_capped: bool) -> bool {
        let Some(cost) = update.usage.map(|usage| prices.cost(model, usage)) else { return false };
        if let Some(replaced) = update.replaced_usage.map(|usage| prices.cost(model, usage)) {
            let (total, _) = self.totals_for(replaced, is_capped);
            *total = (*total - replaced.dollars()).max(0.0);
        }
        let (total, worst) = self.totals_for(cost, is_capped);
        *total += cost.dollars();
        *worst = worst.max(cost.dollars());
        let known_estimates = self.estimated.len();
        match cost {
            Cost::Known(_) => {}
            Cost::Unknown(_) if !is_capped => name_model(&mut self.unpriced, model),
            Cost::Unknown(_) | Cost::Estimated(_) => name_model(&mut self.estimated, model),
        }
        matches!(cost, Cost::Unknown(_)) && self.estimated.len() > known_estimates
    }

    /// The sum that a cost belongs to, and the dearest response in that sum.
    fn totals_for(&mut self, cost: Cost, is_capped: bool) -> (&mut f64, &mut f64) {
        match cost {
            Cost::Unknown(_) if !is_capped => (&mut self.unpriced_dollars, &mut self.worst_unpriced_dollars),
            _ => (&mut self.dollars, &mut self.worst_dollars),
        }
    }

    /// For a budget in dollars that comes late: what had no price so far now counts at a flagship's.
    pub fn estimate_unpriced(&mut self) {
        if self.unpriced_dollars > 0.0 {
            self.dollars += std::mem::take(&mut self.unpriced_dollars);
            self.worst_dollars = self.worst_dollars.max(std::mem::take(&mut self.worst_unpriced_dollars));
            for model in std::mem::take(&mut self.unpriced) {
                name_model(&mut self.estimated, &model);
            }
        }
    }

    /// Lets time pass up to an event: by the client's clock, or by the server's for an event that has no time.
    pub fn tick(&mut self, ts: Option<f64>, now: Option<f64>) {
        let first = || ts.or(now).map(|seconds| (0.0, Clock { seconds, is_clients: ts.is_some(), heard: now }));
        let Some((passed, clock)) = self.clock.map(|clock| clock.advance(ts, now)).or_else(first) else { return };
        (self.seconds, self.clock) = (self.seconds + passed, Some(clock));
        self.worst_seconds = self.worst_seconds.max(self.seconds - self.seconds_before_step);
    }

    /// Time until the next event is not within a turn.
    pub fn pause(&mut self) {
        self.clock = None;
    }

    pub fn count(&mut self, update: &Update) {
        if update.new_step {
            self.steps += 1;
            (self.seconds_before_step, self.files_before_step) = (self.seconds, self.files.len());
        }
        if let Some(calls_in_step) = update.calls_in_step {
            self.calls += 1;
            self.worst_calls = self.worst_calls.max(calls_in_step as u64);
        }
        if let Some(usage) = update.usage {
            let replaced = update.replaced_usage.unwrap_or_default().spend();
            self.tokens = self.tokens.saturating_sub(replaced).saturating_add(usage.spend());
            self.worst_tokens = self.worst_tokens.max(usage.spend());
        }
        // A call that was open while the machine slept did not take that long.
        self.worst_call_seconds = self.worst_call_seconds.max(update.call_seconds.unwrap_or(0.0).min(self.seconds));
        self.files.extend(update.edited_files.iter().take(limits::FILES.saturating_sub(self.files.len())));
        self.worst_files = self.worst_files.max(self.files.len().saturating_sub(self.files_before_step) as u64);
    }

    fn used_of(&self, resource: Resource) -> f64 {
        match resource {
            Resource::Steps => self.steps as f64,
            Resource::ToolCalls => self.calls as f64,
            Resource::Seconds => self.seconds,
            Resource::Tokens => self.tokens as f64,
            Resource::Files => self.files.len() as f64,
            Resource::Dollars => self.dollars(),
        }
    }

    fn worst_of(&self, resource: Resource, announced: Option<Announced>) -> f64 {
        match resource {
            Resource::Steps => self.steps.min(1) as f64,
            Resource::ToolCalls => self.worst_calls as f64,
            Resource::Seconds => self.worst_seconds.max(announced.and_then(|call| call.timeout).map_or(0.0, f64::from)),
            Resource::Tokens => self.worst_tokens as f64,
            Resource::Files => self.worst_files as f64,
            Resource::Dollars => self.worst_dollars,
        }
    }

    pub fn used(&self) -> Spend {
        Spend::from_fn(|resource| self.used_of(resource))
    }

    /// The worst price of a step.
    pub fn worst(&self, announced: Option<Announced>) -> Spend {
        Spend::from_fn(|resource| self.worst_of(resource, announced))
    }

    pub fn standings(&self, budget: Budget, announced: Option<Announced>) -> impl Iterator<Item = Standing> {
        Resource::all().filter_map(move |resource| {
            let limit = budget.get(resource)?;
            let (used, worst) = (self.used_of(resource), self.worst_of(resource, announced));
            Some(Standing { resource, limit, used, worst, is_estimate: !self.estimated.is_empty() })
        })
    }

    pub fn status(&self, budget: Budget, announced: Option<Announced>) -> Option<BudgetStatus> {
        if budget.is_empty() {
            return None;
        }
        self.status_among(self.standings(budget, announced), announced)
    }

    /// Where a resource is limited twice, the limit that leaves less is shown.
    pub fn status_among(
        &self,
        standings: impl Iterator<Item = Standing>,
        announced: Option<Announced>,
    ) -> Option<BudgetStatus> {
        let mut status = BudgetStatus { limit: Budget::default(), remaining: Budget::default(), fits: true };
        for standing in standings {
            if status.remaining.get(standing.resource).is_none_or(|other| standing.remaining() < other) {
                status.limit.set(standing.resource, Some(standing.limit));
                status.remaining.set(standing.resource, Some(standing.remaining()));
            }
            // An announced call is counted already; only its time is still to be paid.
            let price = match (announced, standing.resource) {
                (Some(call), Resource::Seconds) => call.timeout.map_or(self.worst_call_seconds, f64::from),
                (Some(_), _) => 0.0,
                (None, Resource::Files) => standing.worst,
                (None, Resource::Dollars) => standing.worst.max(1e-6),
                (None, _) => standing.worst.max(1.0),
            };
            status.fits &= standing.used + price <= standing.limit;
        }
        (!status.limit.is_empty()).then_some(status)
    }
}

/// Adds a model to a list, unless it is there or the list is full.
fn name_model(models: &mut Vec<String>, model: &str) {
    if models.len() < limits::NAMED_MODELS && !models.iter().any(|known| known == model) {
        models.push(model.into());
    }
}

impl Allowance {
    pub fn budget_or(&self, configured: Budget) -> Budget {
        self.budget.unwrap_or_else(|| self.started_with.map_or(configured, |own| own.or(configured)))
    }

    pub fn started_with(&self) -> Option<Budget> {
        self.started_with
    }

    /// Takes the budget of a `session_start`, unless it is the one that the last had.
    pub fn start_with(&mut self, budget: Budget, configured: Budget, meter: &Meter) {
        if self.started_with.replace(budget) != Some(budget) {
            self.budget = None;
            self.rearm(configured, meter);
        }
    }

    pub fn replace(&mut self, budget: Budget, meter: &Meter) {
        self.budget = Some(budget);
        self.rearm(budget, meter);
    }

    /// A resource that has room again can warn again.
    pub fn rearm(&mut self, configured: Budget, meter: &Meter) {
        let budget = self.budget_or(configured);
        let standing = |resource| meter.standings(budget, None).find(|standing| standing.resource == resource);
        self.wrapped_up.retain(|told| standing(told.resource).is_some_and(|standing| standing.is_low()));
        self.spent.retain(|resource| standing(*resource).is_some_and(|standing| standing.is_spent()));
    }

    /// Whether the operator is to hear now that this is spent. They hear once.
    pub fn take_alert(&mut self, standing: &Standing) -> bool {
        let is_news = standing.is_spent() && !self.spent.contains(&standing.resource);
        self.spent.extend(is_news.then_some(standing.resource));
        is_news
    }

    /// Whether the agent is to wrap up now for this. It is told once.
    pub fn take_wrap_up(&mut self, agent: Option<&str>, standing: &Standing) -> bool {
        let is_own = |told: &WrappedUp| told.resource == standing.resource && told.agent.as_deref() == agent;
        let is_news = standing.is_low() && !self.wrapped_up.iter().any(is_own);
        if is_news {
            let told = WrappedUp { agent: agent.map(String::from), resource: standing.resource };
            push_capped(&mut self.wrapped_up, told, Resource::all().count() * limits::AGENTS);
        }
        is_news
    }

    pub fn has_told(&self, agent: Option<&str>) -> bool {
        self.wrapped_up.iter().any(|told| told.agent.as_deref() == agent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_passes_once_whichever_clock_tells_it() {
        // Each event's `ts`, ten seconds apart on the server's clock.
        for (stamps, seconds) in [
            ([Some(500.0), None, None, None], 30.0),
            ([None, None, Some(500.0), Some(510.0)], 30.0),
            ([Some(500.0), None, Some(520.0), None], 30.0),
            ([Some(5000.0), Some(1410.0), Some(1420.0), Some(1430.0)], 30.0),
            ([Some(500.0), Some(502.0), Some(501.0), Some(503.0)], 3.0),
        ] {
            let mut meter = Meter::default();
            (0..).zip(stamps).for_each(|(place, ts)| meter.tick(ts, Some(f64::from(place) * 10.0)));
            assert_eq!(meter.seconds, seconds, "{stamps:?}");
        }
    }
}
