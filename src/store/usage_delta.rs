//! What one event adds to its session's totals, for the metrics.
//!
//! It is taken while the event is applied, as only there are the session's states before and after it known.

use crate::engine::facts::Facts;
use crate::engine::read::fact::Fact;
use crate::engine::scoring::StopOutcome;
use crate::engine::session::record::Record;

#[derive(Debug, Default)]
pub struct UsageDelta {
    pub tokens: u64,
    pub dollars: f64,
    /// The model that those went to, if there are any and it is known.
    pub model: Option<String>,
    /// The STOPs whose outcome has become final, by their signals.
    pub settled: Vec<(String, StopOutcome)>,
}

/// A session just before an event.
pub struct Before {
    tokens: u64,
    dollars: f64,
    last_stop: u64,
    open_stops: Vec<u64>,
}

fn is_open(outcome: StopOutcome) -> bool {
    matches!(outcome, StopOutcome::Pending | StopOutcome::Delivered)
}

impl Before {
    pub fn of(record: &Record) -> Self {
        let stops = record.logbook.stops.latest();
        Self {
            tokens: record.meter().tokens(),
            dollars: record.meter().dollars(),
            last_stop: stops.last().map_or(0, |stop| stop.number),
            open_stops: stops.iter().filter(|stop| is_open(stop.outcome)).map(|stop| stop.number).collect(),
        }
    }

    /// `None` for most events, and for those from a log: an import is not what is happening now.
    pub fn gain(self, record: &Record, facts: &Facts) -> Option<Box<UsageDelta>> {
        if facts.replayed {
            return None;
        }
        let was_open = |number| number > self.last_stop || self.open_stops.contains(&number);
        let settled =
            record.logbook.stops.latest().iter().filter(|stop| was_open(stop.number) && !is_open(stop.outcome));
        let settled = Vec::from_iter(settled.map(|stop| (stop.signal.clone(), stop.outcome)));
        let tokens = record.meter().tokens().saturating_sub(self.tokens);
        let dollars = (record.meter().dollars() - self.dollars).max(0.0);
        (tokens > 0 || dollars > 0.0 || !settled.is_empty()).then(|| {
            let own = if let Fact::Message { model, .. } = &facts.fact { model.as_ref() } else { None };
            Box::new(UsageDelta { tokens, dollars, model: own.or(record.identity.model.as_ref()).cloned(), settled })
        })
    }
}
