//! Dollars as the terminal shows them. An estimate is marked as one, and an unknown cost is never shown as nothing.

use std::collections::BTreeSet;
use std::fmt;

use super::terminal::{counted, dollars, plain};
use crate::engine::view::SessionView;
use crate::report::Totals;

/// Of more models, the rest are counted.
const MODELS_NAMED: usize = 3;

/// `$1.20`; `~$1.20` if partly estimated; `$1.20+` if a part is unknown; `unknown` if all is.
pub struct Cost {
    pub dollars: f64,
    pub is_estimate: bool,
    pub is_partial: bool,
}

impl Cost {
    pub fn of_session(view: &SessionView) -> Self {
        let reports_no_usage = view.steps > 0 && view.tokens == 0 && view.dollars == 0.0;
        Self {
            dollars: view.dollars,
            is_estimate: !view.estimated_models.is_empty(),
            is_partial: reports_no_usage || !view.unpriced_models.is_empty(),
        }
    }

    pub fn of_totals(totals: &Totals) -> Self {
        Self {
            dollars: totals.dollars,
            is_estimate: totals.estimated_sessions > 0,
            is_partial: totals.unpriced_sessions > 0,
        }
    }

    pub fn is_unknown(&self) -> bool {
        self.is_partial && self.dollars == 0.0
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.is_unknown() {
            return formatter.write_str("unknown");
        }
        let (about, more) = (if self.is_estimate { "~" } else { "" }, if self.is_partial { "+" } else { "" });
        write!(formatter, "{about}{}{more}", dollars(self.dollars))
    }
}

/// A line for each mark in use, which says whose price is estimated or missing.
pub fn legend<'a>(
    estimated: impl IntoIterator<Item = &'a String>,
    unpriced: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = String> {
    let lines = [
        names(estimated).map(|models| format!("~ has estimated prices for: {models}")),
        names(unpriced).map(|models| format!("+ leaves out models with no price: {models}")),
    ];
    lines.into_iter().flatten()
}

fn names<'a>(models: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let models = BTreeSet::from_iter(models);
    let named = Vec::from_iter(models.iter().take(MODELS_NAMED).map(|model| plain(model))).join(", ");
    match models.len().saturating_sub(MODELS_NAMED) {
        _ if models.is_empty() => None,
        0 => Some(named),
        others => Some(format!("{named} and {}", counted(others as u64, "other"))),
    }
}
