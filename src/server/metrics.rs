//! The server's counters. No metric has a session's id or label, whose number has no bound.

use enum_map::EnumMap;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::usage::UsageMetrics;
use crate::engine::alert_kind::AlertKind;
use crate::engine::signals::Axis;

type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

pub struct Metrics {
    pub registry: Registry,
    pub events: Counter,
    pub scoring_seconds: Histogram,
    stops: Labelled<Counter>,
    alerts: Labelled<Counter>,
    payloads: Family<[(&'static str, &'static str); 2], Counter>,
    spans: Family<[(&'static str, &'static str); 1], Counter>,
    refusals: Labelled<Counter>,
    dropped: Labelled<Counter>,
    pub sessions: Labelled<Gauge>,
    pub sessions_in_memory: Gauge,
    pub unwritten_changes: Gauge,
    pub store_up: Gauge,
    pub usage: UsageMetrics,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("de_monitor");
        let to = &mut registry;
        let metrics = Self {
            events: add(to, "events", "Events scored", Counter::default()),
            scoring_seconds: add(
                to,
                "request_duration_seconds",
                "Time to answer events or a hook",
                Histogram::new(exponential_buckets(25e-6, 4.0, 8)),
            ),
            stops: add(to, "stops", "STOPs delivered or withheld, by leading axis", Family::default()),
            alerts: add(to, "alerts", "Alerts raised, by kind", Family::default()),
            payloads: add(
                to,
                "hook_payloads",
                "Hook payloads, by host and whether they could be used",
                Family::default(),
            ),
            spans: add(to, "spans", "Spans of OpenTelemetry, by what became of them", Family::default()),
            refusals: add(to, "refusals", "Requests refused, by HTTP status", Family::default()),
            dropped: add(to, "dropped", "Items given up at a cap or after retries, by where", Family::default()),
            sessions: add(to, "sessions", "Sessions in the store, by status", Family::default()),
            sessions_in_memory: add(
                to,
                "sessions_in_memory",
                "Sessions that this server holds whole",
                Gauge::default(),
            ),
            unwritten_changes: add(to, "unwritten_changes", "Changes that SQLite has not got yet", Gauge::default()),
            store_up: add(to, "store_up", "1 if the store works, 0 if scoring goes on from memory", Gauge::default()),
            usage: UsageMetrics::new(to),
            registry,
        };
        // A counter that first appears at 1 shows no increase to Prometheus.
        Axis::all().for_each(|axis| drop(metrics.stops.get_or_create(&vec![("axis", axis.to_string())])));
        let kinds = EnumMap::<AlertKind, ()>::default().into_iter().map(|(kind, ())| kind);
        kinds.for_each(|kind| drop(metrics.alerts.get_or_create(&vec![("kind", kind.name().into())])));
        for place in ["store", "unreadable", "fault", "trace"] {
            metrics.dropped(place);
        }
        metrics
    }

    pub fn count_stop(&self, axis: Axis) {
        self.stops.get_or_create(&vec![("axis", axis.to_string())]).inc();
    }

    pub fn count_alert(&self, kind: AlertKind) {
        self.alerts.get_or_create(&vec![("kind", kind.name().into())]).inc();
    }

    pub fn count_payload(&self, host: &'static str, usable: bool) {
        self.payloads.get_or_create(&[("host", host), ("usable", if usable { "true" } else { "false" })]).inc();
    }

    pub fn count_spans(&self, outcome: &'static str, count: usize) {
        self.spans.get_or_create(&[("outcome", outcome)]).inc_by(count as u64);
    }

    pub fn count_refusal(&self, status: u16) {
        self.refusals.get_or_create(&vec![("status", status.to_string())]).inc();
    }

    pub fn dropped(&self, place: &str) -> Counter {
        self.dropped.get_or_create(&vec![("where", place.into())]).clone()
    }
}
