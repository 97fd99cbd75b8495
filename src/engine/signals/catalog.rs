//! The signals that an engine knows: the built-in ones, and those that the operator's rules and axes become.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::families::{Families, among_rules, built_in_signals};
use super::rules::custom;
use super::signal::{Authority, Signal};
use crate::engine::config::custom_rule::CustomRule;
use crate::engine::config::own::OwnAxis;

/// A signal's place in the catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SignalId(u16);

impl SignalId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Default)]
pub struct Catalog {
    signals: Vec<Arc<Signal<Families>>>,
}

impl Catalog {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Catalog> =
            LazyLock::new(|| Catalog { signals: built_in_signals().into_iter().map(Arc::new).collect() });
        &BUILT_IN
    }

    /// Scores know a signal by its place, so those that another release stored are read with that release's list.
    pub fn in_order(names: &[String]) -> Self {
        let find = |name: &String| Self::built_in().signals.iter().find(|signal| signal.name() == name).cloned();
        Self { signals: names.iter().filter_map(find).collect() }
    }

    pub fn add(&mut self, signal: Signal<Families>) -> SignalId {
        self.signals.push(signal.into());
        SignalId(self.signals.len() as u16 - 1)
    }

    pub fn add_rule(&mut self, rule: &CustomRule, is_projects: bool) -> SignalId {
        self.add(among_rules(custom::of_rule(rule, is_projects)))
    }

    pub fn add_axis(&mut self, name: &str, axis: &OwnAxis) -> SignalId {
        self.add(among_rules(custom::of_axis(name, axis)))
    }

    pub fn signals(&self) -> impl ExactSizeIterator<Item = (SignalId, &Signal<Families>)> {
        self.signals.iter().enumerate().map(|(index, signal)| (SignalId(index as u16), &**signal))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.signals.iter().map(|signal| signal.name())
    }

    pub fn signal(&self, id: SignalId) -> &Signal<Families> {
        &self.signals[id.index()]
    }

    pub fn find(&self, name: &str) -> Option<SignalId> {
        self.signals().find(|(_, signal)| signal.name() == name).map(|(id, _)| id)
    }
}

impl Authority {
    /// A name that is no built-in signal's is that of a rule or an axis that somebody wrote.
    pub fn of(signal: &str) -> Self {
        let catalog = Catalog::built_in();
        catalog.find(signal).map_or(Self::Rule, |id| catalog.signal(id).authority())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::config::wording::Wording;

    #[test]
    fn no_cause_addresses_its_reader() {
        let addressed = regex::Regex::new(r"(?i-u)\byour?\b").unwrap();
        for (_, signal) in Catalog::built_in().signals() {
            assert!(!addressed.is_match(&signal.cause(3, "Bash")), "{}", signal.name());
        }
    }

    #[test]
    fn every_stop_is_short_and_plain() {
        let call = format!("{} ({})", "t".repeat(40), "s".repeat(48));
        let wording = Wording { internal: true, ..Wording::default() };
        for (_, signal) in Catalog::built_in().signals() {
            for repeated in [false, true] {
                let text = wording.stop(&signal.cause(100_000, &call), signal.action(), repeated);
                assert!(text.starts_with("STOP. ") && text.contains("de-monitor") && text.len() < 400, "{text}");
                assert!(!text.contains(['<', '>', '{']), "{text}");
            }
        }
    }
}
