//! Compares what followed STOPs that were delivered with what followed those that chance withheld.
//!
//! Only a session's first STOP counts. Up to it the two arms are alike; after it they are not, and later STOPs of one
//! session would not be independent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::summary::SessionSummary;

/// With fewer in either arm, an interval from the normal curve is not to be trusted.
pub const LEAST_IN_ARM: u64 = 20;
/// For 95%.
const Z: f64 = 1.96;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Holdout {
    /// The share of STOPs whose cause went away.
    pub cleared: Comparison,
    /// From the STOP to the end of its turn.
    pub steps: Comparison,
    pub dollars: Comparison,
    /// In a sentence.
    pub conclusion: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub delivered: Option<Estimate>,
    pub withheld: Option<Estimate>,
    /// Delivered less withheld. `null` while either arm has fewer than 20.
    pub difference: Option<Estimate>,
}

/// A share or a mean, with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Estimate {
    pub count: u64,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Default)]
pub(super) struct Arms {
    delivered: Arm,
    withheld: Arm,
    any: bool,
}

#[derive(Default)]
struct Arm {
    cleared: Sample,
    steps: Sample,
    dollars: Sample,
}

#[derive(Clone, Copy, Default)]
struct Sample {
    count: u64,
    sum: f64,
    squares: f64,
}

impl Sample {
    fn add(&mut self, value: f64) {
        *self = Self { count: self.count + 1, sum: self.sum + value, squares: self.squares + value * value };
    }

    fn share(self) -> Option<Estimate> {
        let (value, (low, high)) = (self.sum / self.count as f64, wilson(self.sum, self.count as f64));
        (self.count > 0).then_some(Estimate { count: self.count, value, low, high })
    }

    fn mean(self) -> Option<Estimate> {
        let (n, value) = (self.count as f64, self.sum / self.count as f64);
        let margin = Z * ((self.squares - n * value * value).max(0.0) / (n - 1.0) / n).sqrt();
        (self.count > 1).then_some(Estimate {
            count: self.count,
            value,
            low: (value - margin).max(0.0),
            high: value + margin,
        })
    }
}

/// Wilson's 95% interval for a share, which holds near 0 and 1 too.
pub fn wilson(hits: f64, n: f64) -> (f64, f64) {
    let p = hits / n;
    let (centre, spread) = (p + Z * Z / (2.0 * n), Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt());
    let scale = 1.0 + Z * Z / n;
    (((centre - spread) / scale).max(0.0), ((centre + spread) / scale).min(1.0))
}

impl Comparison {
    /// The difference's interval is made from the arms' own, as Newcombe does.
    fn new(delivered: Option<Estimate>, withheld: Option<Estimate>) -> Self {
        let difference = delivered.zip(withheld).filter(|(a, b)| a.count.min(b.count) >= LEAST_IN_ARM).map(|(a, b)| {
            let value = a.value - b.value;
            let (below, above) = ((a.value - a.low).hypot(b.high - b.value), (a.high - a.value).hypot(b.value - b.low));
            Estimate { count: a.count + b.count, value, low: value - below, high: value + above }
        });
        Self { delivered, withheld, difference }
    }

    fn conclusion(&self) -> String {
        let [delivered, withheld] = [self.delivered, self.withheld].map(|arm| arm.map_or(0, |arm| arm.count));
        match self.difference {
            None => format!(
                "Too few to conclude anything: {delivered} delivered and {withheld} withheld STOPs have been judged, and each needs {LEAST_IN_ARM}."
            ),
            Some(gap) if gap.low > 0.0 => "The cause went away more often when the STOP was delivered.".into(),
            Some(gap) if gap.high < 0.0 => "The cause went away less often when the STOP was delivered.".into(),
            Some(_) => "No difference is shown in how often the cause went away.".into(),
        }
    }
}

impl Arms {
    pub fn add(&mut self, summary: &SessionSummary) {
        let Some(trial) = summary.trial() else { return };
        let arm = if trial.delivered { &mut self.delivered } else { &mut self.withheld };
        self.any = true;
        summary
            .first_mark()
            .and_then(|mark| mark.cleared)
            .into_iter()
            .for_each(|cleared| arm.cleared.add(cleared.into()));
        if trial.is_over {
            arm.steps.add(trial.steps.into());
            if !summary.lacks_cost() {
                arm.dollars.add(trial.dollars);
            }
        }
    }

    pub fn compare(&self) -> Option<Holdout> {
        let compare =
            |measure: fn(&Arm) -> Option<Estimate>| Comparison::new(measure(&self.delivered), measure(&self.withheld));
        let cleared = compare(|arm| arm.cleared.share());
        let (steps, dollars) = (compare(|arm| arm.steps.mean()), compare(|arm| arm.dollars.mean()));
        self.any.then(|| Holdout { conclusion: cleared.conclusion(), cleared, steps, dollars })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first example in Newcombe's paper of 1998 on the difference of two shares.
    #[test]
    fn a_difference_has_the_published_interval() {
        let share = |hits, count| Sample { count, sum: hits, squares: hits }.share();
        let gap = Comparison::new(share(56.0, 70), share(48.0, 80)).difference.unwrap();
        assert_eq!(format!("{:.4} {:.4}", gap.low, gap.high), "0.0524 0.3339");
        assert!(Comparison::new(share(19.0, 19), share(0.0, 80)).conclusion().starts_with("Too few"));
    }
}
