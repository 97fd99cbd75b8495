//! The holdout's comparison, for a terminal.

use crate::cli::terminal::{Paint, table};
use crate::report::holdout::{Comparison, Estimate, Holdout};

pub fn comparison(holdout: &Holdout, paint: Paint) -> String {
    let row = |name: &str, measure: &Comparison, show: fn(f64) -> String| {
        let cell = |estimate: Option<Estimate>| match estimate {
            Some(Estimate { count, value, low, high }) => {
                format!("{} ({} to {}) of {count}", show(value), show(low), show(high))
            }
            None => "-".into(),
        };
        [name.into(), cell(measure.delivered), cell(measure.withheld), cell(measure.difference)]
    };
    let rows = [
        ["", "DELIVERED", "WITHHELD", "DIFFERENCE"].map(String::from),
        row("cause went away", &holdout.cleared, |share| format!("{:.0}%", share * 100.0)),
        row("steps to the turn's end", &holdout.steps, |steps| format!("{steps:.1}")),
        row("dollars to the turn's end", &holdout.dollars, |dollars| format!("{dollars:.2}")),
    ];
    format!(
        "{}\n{}\n  {}",
        paint.bold("Do STOPs help? (95% intervals)"),
        table(rows.into_iter(), &[]),
        holdout.conclusion
    )
}
