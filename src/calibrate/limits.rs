//! The false stops that a fitted profile may make. A pooled rate alone would let them all fall on one source.

use std::collections::BTreeMap;

use super::data::{LabelledRun, RunClass};
use super::judge::{self, Judged};
use crate::engine::scoring::Profile;

/// With fewer good runs, a source's own rate is mostly chance.
pub const LARGE_SOURCE: usize = 40;
/// A source is far over the rate beyond this many times it.
const FAR_OVER: f64 = 2.0;

/// Some runs, by their places, and how many of them may be stopped.
pub struct Quota {
    pub members: Vec<usize>,
    pub allowed: f64,
}

impl Quota {
    fn stopped(&self, judged: &[Judged]) -> f64 {
        self.members.iter().filter(|place| judged[**place].is_stopped()).count() as f64
    }
}

/// One for the good runs of each large source. A single false stop is never far over.
pub fn source_quotas(runs: &[&LabelledRun], rate: f64) -> Vec<Quota> {
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    for (place, run) in runs.iter().enumerate().filter(|(_, run)| run.class == RunClass::Good) {
        sources.entry(&run.source).or_default().push(place);
    }
    let large = sources.into_values().filter(|members| members.len() >= LARGE_SOURCE);
    large.map(|members| Quota { allowed: (FAR_OVER * rate * members.len() as f64).max(1.0), members }).collect()
}

pub struct FitLimits<'a> {
    rate: f64,
    good: Vec<&'a LabelledRun>,
    sources: Vec<Quota>,
    calm: Vec<&'a LabelledRun>,
    calm_allowed: f64,
}

impl<'a> FitLimits<'a> {
    /// What even the `mildest` profile stops, in a source or among the sessions, no weight can help, and is allowed.
    pub fn new(runs: &[&'a LabelledRun], rate: f64, mildest: &Profile) -> Self {
        let of_class = |class| Vec::from_iter(runs.iter().copied().filter(|run| run.class == class));
        let (good, calm) = (of_class(RunClass::Good), of_class(RunClass::Calm));
        let (mut sources, judged) = (source_quotas(&good, rate), judge::judge(mildest, &good));
        sources.iter_mut().for_each(|quota| quota.allowed = quota.allowed.max(quota.stopped(&judged)));
        let calm_allowed = rate.max(judge::stopped_share(&judge::judge(mildest, &calm)));
        Self { rate, good, sources, calm, calm_allowed }
    }

    pub fn admit(&self, profile: &Profile) -> bool {
        let judged = judge::judge(profile, &self.good);
        judge::stopped_share(&judged) <= self.rate
            && self.sources.iter().all(|quota| quota.stopped(&judged) <= quota.allowed)
            && judge::stopped_share(&judge::judge(profile, &self.calm)) <= self.calm_allowed
    }
}
