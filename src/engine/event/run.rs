//! A run: sessions that share one budget.

use super::{Budget, Resource};

/// The label by which a session joins a run.
pub const LABEL: &str = "run";

/// How much of each resource, in fractions, so that many small amounts add up.
#[apply(stored)]
#[derive(Copy)]
pub struct Spend {
    steps: f64,
    tool_calls: f64,
    seconds: f64,
    tokens: f64,
    files: f64,
    dollars: f64,
}

/// All that a verdict owes to the rest of its run. It travels with the event, so that a journal gives the same verdict.
#[apply(stored)]
pub struct RunTerms {
    pub budget: Budget,
    /// What the run's other sessions have used.
    pub others: Spend,
    /// The worst price of a step in any of them.
    pub worst: Spend,
    /// The run is about to be ended.
    pub ending: bool,
    /// For a session that joins: what the sessions before it keep ending on.
    pub note: Option<String>,
}

impl Spend {
    pub fn from_fn(amount: impl Fn(Resource) -> f64) -> Self {
        Self {
            steps: amount(Resource::Steps),
            tool_calls: amount(Resource::ToolCalls),
            seconds: amount(Resource::Seconds),
            tokens: amount(Resource::Tokens),
            files: amount(Resource::Files),
            dollars: (amount(Resource::Dollars) * 1e6).round() / 1e6,
        }
    }

    pub fn get(&self, resource: Resource) -> f64 {
        match resource {
            Resource::Steps => self.steps,
            Resource::ToolCalls => self.tool_calls,
            Resource::Seconds => self.seconds,
            Resource::Tokens => self.tokens,
            Resource::Files => self.files,
            Resource::Dollars => self.dollars,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::from_fn(|resource| self.get(resource) + other.get(resource))
    }

    /// Never less than nothing.
    pub fn minus(self, other: Self) -> Self {
        Self::from_fn(|resource| (self.get(resource) - other.get(resource)).max(0.0))
    }

    pub fn max(self, other: Self) -> Self {
        Self::from_fn(|resource| self.get(resource).max(other.get(resource)))
    }

    /// In the whole numbers that the API gives.
    pub fn amounts(self) -> Budget {
        let mut amounts = Budget::default();
        Resource::all().for_each(|resource| amounts.set(resource, Some(self.get(resource))));
        amounts
    }
}
