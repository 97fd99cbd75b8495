//! The variables that set up one agent's run. `hook` sends them with each payload, so they bear on no other session.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::config::environment::{profile_of_run, variable};
use crate::engine::event::{Budget, Labels, Mode, run, wire};
use crate::engine::limits;

/// Holds the id of the `de-monitor run` that an agent is under.
pub const RUN: &str = "DE_MONITOR_RUN";

/// All that can be read. A mistake costs only its own part.
#[derive(Default, PartialEq)]
pub struct RunVariables {
    pub budget: Option<Budget>,
    pub mode: Option<Mode>,
    pub profile: Option<String>,
    pub labels: Labels,
    pub mistakes: Vec<String>,
}

impl RunVariables {
    pub fn read() -> Self {
        let mut run = Self { profile: profile_of_run(), ..Self::settings() };
        run.read_labels();
        run.read_run();
        run
    }

    /// The budget and the mode as every session's, where a mistake is refused.
    pub fn for_server() -> Result<Self> {
        let run = Self::settings();
        ensure!(run.mistakes.is_empty(), "{}", run.mistakes.join("; "));
        Ok(run)
    }

    fn settings() -> Self {
        let mut run = Self::default();
        if let Some((budget, mistakes)) = variable("DE_MONITOR_BUDGET").as_deref().map(Budget::from_pairs) {
            run.budget = Some(budget);
            run.mistakes.extend(mistakes.iter().map(|mistake| format!("DE_MONITOR_BUDGET: {mistake}")));
        }
        match variable("DE_MONITOR_MODE").as_deref() {
            None => {}
            Some("inject") => run.mode = Some(Mode::Inject),
            Some("observe") => run.mode = Some(Mode::Observe),
            Some(_) => run.mistakes.push("DE_MONITOR_MODE must be inject or observe".into()),
        }
        run
    }

    /// `job=nightly,team=search`.
    fn read_labels(&mut self) {
        for pair in variable("DE_MONITOR_LABELS").unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty())
        {
            match pair.split_once('=').map(|(key, value)| wire::labels(json!({key.trim(): value.trim()}))) {
                Some(Ok(label)) if self.labels.len() < limits::LABELS => self.labels.extend(label),
                Some(Ok(_)) => self.mistakes.push(format!("DE_MONITOR_LABELS may have {} pairs", limits::LABELS)),
                Some(Err(cause)) => self.mistakes.push(format!("DE_MONITOR_LABELS: {cause}")),
                None => self.mistakes.push("DE_MONITOR_LABELS must be pairs, such as job=nightly,team=search".into()),
            }
        }
        self.mistakes.dedup();
    }

    /// A run's budget depends on its label, so that one gives way to no other.
    fn read_run(&mut self) {
        match variable(RUN).map(|id| wire::labels(json!({ run::LABEL: id }))) {
            None => {}
            Some(Err(cause)) => self.mistakes.push(format!("{RUN}: {cause}")),
            Some(Ok(label)) => {
                self.labels.remove(run::LABEL);
                if self.labels.len() >= limits::LABELS {
                    self.labels.pop_last();
                    self.mistakes.push(format!("in a run, DE_MONITOR_LABELS may have {} pairs", limits::LABELS - 1));
                }
                self.labels.extend(label);
            }
        }
    }
}
