//! Metrics by signal and by model. Projects name rules and clients name models, so both labels need a bound.

use std::sync::atomic::AtomicU64;

use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use rustc_hash::FxHashMap;

use crate::engine::config::wording::safe_name;
use crate::engine::scoring::StopOutcome;
use crate::engine::signals::Catalog;
use crate::store::UsageDelta;

/// The first so many that are heard of have a label of their own.
const MODELS: usize = 50;
const MODEL_BYTES: usize = 80;
const OTHER_MODEL: &str = "other";
const UNNAMED_MODEL: &str = "unknown";
/// For every rule and axis of an operator or a project.
const CUSTOM_SIGNAL: &str = "custom";
const OUTCOMES: [(StopOutcome, &str); 5] = [
    (StopOutcome::Heeded, "heeded"),
    (StopOutcome::Ignored, "ignored"),
    (StopOutcome::Unjudged, "unjudged"),
    (StopOutcome::Withheld, "withheld"),
    (StopOutcome::Dropped, "dropped"),
];

type Dollars = Counter<f64, AtomicU64>;

#[derive(Default)]
pub struct UsageMetrics {
    stops: Family<[(&'static str, &'static str); 1], Counter>,
    outcomes: Family<[(&'static str, &'static str); 2], Counter>,
    tokens: Family<[(&'static str, String); 1], Counter>,
    dollars: Family<[(&'static str, String); 1], Dollars>,
    /// By the name that clients give, so that counting makes no label.
    models: RwLock<FxHashMap<String, (Counter, Dollars)>>,
}

fn signals() -> impl Iterator<Item = &'static str> {
    Catalog::built_in().signals().map(|(_, signal)| signal.name())
}

fn label_of(signal: &str) -> (&'static str, &'static str) {
    ("signal", signals().find(|name| *name == signal).unwrap_or(CUSTOM_SIGNAL))
}

impl UsageMetrics {
    pub fn new(registry: &mut Registry) -> Self {
        let usage = Self::default();
        registry.register("signal_stops", "STOPs delivered or withheld, by leading signal", usage.stops.clone());
        registry.register("stop_outcomes", "What became of STOPs, by leading signal", usage.outcomes.clone());
        registry.register("tokens", "Uncached input plus output, by model", usage.tokens.clone());
        registry.register("dollars", "Usage at list prices, by model", usage.dollars.clone());
        // A counter that first appears at 1 shows no increase to Prometheus.
        for signal in signals().chain([CUSTOM_SIGNAL]).map(|name| ("signal", name)) {
            drop(usage.stops.get_or_create(&[signal]));
            OUTCOMES.iter().for_each(|(_, name)| drop(usage.outcomes.get_or_create(&[signal, ("outcome", name)])));
        }
        [OTHER_MODEL, UNNAMED_MODEL].into_iter().for_each(|model| drop(usage.counters(model.into())));
        usage
    }

    pub fn count_stop(&self, signal: &str) {
        self.stops.get_or_create(&[label_of(signal)]).inc();
    }

    pub fn count(&self, delta: &UsageDelta) {
        for (signal, outcome) in &delta.settled {
            for (_, name) in OUTCOMES.iter().filter(|(known, _)| known == outcome) {
                self.outcomes.get_or_create(&[label_of(signal), ("outcome", name)]).inc();
            }
        }
        if delta.tokens > 0 || delta.dollars > 0.0 {
            let model = delta.model.as_deref().unwrap_or(UNNAMED_MODEL);
            let add = |(tokens, dollars): &(Counter, Dollars)| {
                _ = (tokens.inc_by(delta.tokens), dollars.inc_by(delta.dollars))
            };
            let is_counted = self.models.read().get(model).map(add).is_some();
            if !is_counted {
                add(&self.admit(model));
            }
        }
    }

    fn admit(&self, model: &str) -> (Counter, Dollars) {
        let (mut models, label) = (self.models.write(), safe_name(model, MODEL_BYTES));
        if models.len() >= MODELS || label.is_empty() {
            return self.counters(if model == UNNAMED_MODEL { UNNAMED_MODEL } else { OTHER_MODEL }.into());
        }
        models.entry(model.into()).or_insert_with(|| self.counters(label)).clone()
    }

    fn counters(&self, model: String) -> (Counter, Dollars) {
        let label = [("model", model)];
        (self.tokens.get_or_create_owned(&label), self.dollars.get_or_create_owned(&label))
    }
}
