//! The axes and signals that an engine knows. It is built at run time, and has no fixed size.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::axes::{Axis, AxisId, AxisPolicy};
use super::{Signal, library};

/// A signal's place in the catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SignalId(u16);

impl SignalId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Default)]
pub struct Catalog {
    axes: Vec<AxisPolicy>,
    signals: Vec<Signal>,
}

impl Catalog {
    /// The built-in axes and signals, to which more may be added.
    pub fn new() -> Self {
        let mut catalog = Self::default();
        Axis::all().for_each(|axis| _ = catalog.add_axis(AxisPolicy::built_in(axis)));
        library::SIGNALS.iter().for_each(|signal| _ = catalog.add_signal(signal()));
        catalog
    }

    pub fn built_in() -> Arc<Self> {
        static BUILT_IN: LazyLock<Arc<Catalog>> = LazyLock::new(|| Arc::new(Catalog::new()));
        BUILT_IN.clone()
    }

    pub fn add_axis(&mut self, policy: AxisPolicy) -> AxisId {
        self.axes.push(policy);
        AxisId(self.axes.len() as u16 - 1)
    }

    pub fn add_signal(&mut self, signal: Signal) -> SignalId {
        self.signals.push(signal);
        SignalId(self.signals.len() as u16 - 1)
    }

    pub fn axes(&self) -> impl ExactSizeIterator<Item = (AxisId, &AxisPolicy)> {
        self.axes.iter().enumerate().map(|(index, policy)| (AxisId(index as u16), policy))
    }

    pub fn axis(&self, id: AxisId) -> &AxisPolicy {
        &self.axes[id.index()]
    }

    pub fn signals(&self) -> impl ExactSizeIterator<Item = (SignalId, &Signal)> {
        self.signals.iter().enumerate().map(|(index, signal)| (SignalId(index as u16), signal))
    }

    pub fn signal(&self, id: SignalId) -> &Signal {
        &self.signals[id.index()]
    }

    pub fn axis_of(&self, id: SignalId) -> &AxisPolicy {
        self.axis(self.signal(id).axis())
    }

    pub fn find(&self, name: &str) -> Option<SignalId> {
        self.signals().find(|(_, signal)| signal.name() == name).map(|(id, _)| id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::config::wording::Wording;

    #[test]
    fn no_cause_addresses_its_reader() {
        let addressed = regex::Regex::new(r"(?i-u)\byour?\b").unwrap();
        for (_, signal) in Catalog::new().signals() {
            assert!(!addressed.is_match(&signal.cause(3, "Bash")), "{}", signal.name());
        }
    }

    #[test]
    fn every_stop_is_short_and_plain() {
        let call = format!("{} ({})", "t".repeat(40), "s".repeat(48));
        let wording = Wording { internal: true, ..Wording::default() };
        for (_, signal) in Catalog::new().signals() {
            for repeated in [false, true] {
                let text = wording.stop(&signal.cause(100_000, &call), signal.action(), repeated);
                assert!(text.starts_with("STOP. ") && text.contains("de-monitor") && text.len() < 400, "{text}");
                assert!(!text.contains(['<', '>', '{']), "{text}");
            }
        }
    }
}
