//! Measures a profile by replaying whole runs through the engine.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::data::{LabelledRun, RunClass};
use crate::engine::Engine;
use crate::engine::config::Settings;
use crate::engine::scoring::Profile;
use crate::engine::session::Session;
use crate::engine::session::record::Stop;

#[derive(Clone, Default)]
pub struct Judged {
    /// The first STOP of each episode. A replayed agent never hears a STOP, so one spell of trouble gives many: those
    /// of one agent, on one axis and in one turn are one episode.
    pub episodes: Vec<Stop>,
    pub min_health: f64,
}

impl Judged {
    pub fn call(&self) -> Option<u64> {
        self.episodes.first().map(|stop| stop.call)
    }

    pub fn is_stopped(&self) -> bool {
        !self.episodes.is_empty()
    }
}

pub fn judge(profile: &Profile, runs: &[&LabelledRun]) -> Vec<Judged> {
    // The operator's rules and per-tool settings are already in the facts.
    let engine = Engine::new(vec![profile.clone()], Settings::default(), &[]).expect("default settings are valid");
    let judge = |run: &&LabelledRun| {
        let mut session = Session::new("".into());
        let (mut episodes, mut known) = (Vec::new(), FxHashSet::default());
        for facts in &run.facts {
            let stops = engine.observe(&mut session, facts, None, None).stops.into_iter();
            episodes
                .extend(stops.filter(|stop| known.insert((session.history().turns(), stop.agent.clone(), stop.axis))));
        }
        Judged { episodes, min_health: session.record().logbook.timeline.min_health() }
    };
    runs.par_iter().map(judge).collect()
}

pub fn stopped_share(judged: &[Judged]) -> f64 {
    judged.iter().filter(|judged| judged.is_stopped()).count() as f64 / judged.len().max(1) as f64
}

/// So many out of so many.
#[derive(Clone, Copy, Default)]
pub struct Share(pub u64, pub u64);

impl Share {
    pub fn percent(self) -> f64 {
        100.0 * self.0 as f64 / self.1.max(1) as f64
    }

    /// The 95% Wilson interval, in percent. It stays sound near zero, where false stops are.
    pub fn interval(self) -> (f64, f64) {
        let (low, high) = crate::report::holdout::wilson(self.0 as f64, self.1.max(1) as f64);
        (100.0 * low, 100.0 * high)
    }
}

/// How a detector does.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub stopped: Share,
    pub caught: Share,
    /// The runaways' calls that came after the STOP.
    pub after: Share,
}

impl Rates {
    /// From each run with the call at which it was first stopped.
    pub fn of<'a>(runs: impl IntoIterator<Item = (&'a LabelledRun, Option<u64>)>) -> Self {
        let mut rates = Self::default();
        for (run, stop) in runs {
            let count = |share: Share| Share(share.0 + u64::from(stop.is_some()), share.1 + 1);
            match run.class {
                RunClass::Good => rates.stopped = count(rates.stopped),
                RunClass::Runaway => {
                    rates.caught = count(rates.caught);
                    let calls = run.trace.calls;
                    rates.after =
                        Share(rates.after.0 + stop.map_or(0, |call| calls.saturating_sub(call)), rates.after.1 + calls);
                }
                RunClass::Other | RunClass::Unknown | RunClass::Calm | RunClass::Stuck => {}
            }
        }
        rates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        let (low, high) = Share(8, 820).interval();
        assert_eq!(format!("{low:.2} {high:.2}"), "0.50 1.91");
    }
}
