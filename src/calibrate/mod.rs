//! Fits a profile to real runs and reports how well it does, through the same engine that serves.

pub mod data;
mod fit;
mod judge;
mod labels;
mod limits;
mod plot;
pub mod report;
mod sessions;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use indicatif::ProgressBar;

use self::data::{LabelledRun, RunClass};
use self::judge::{Judged, Rates};
pub use self::report::FILES;
use self::sessions::Sessions;
use crate::engine::read::fingerprint::hash;
use crate::engine::scoring::Profile;

const FOLDS: u64 = 5;
/// With fewer, some twenty numbers would be fitted to noise.
const RUNAWAYS_TO_FIT: usize = 20;
/// A plain folder may make a profile this much more sensitive. Runs that happen to be calm justify no more.
const MOST_SCALE: f32 = 1.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Each signal's cost is fitted to catch the most runaways.
    Outcomes,
    /// All weights are scaled together to the false-stop rate.
    Sensitivity,
    /// There are too few runs to change anything.
    Unchanged,
}

pub struct Calibration {
    pub profile: Profile,
    pub method: Method,
    /// The share of good runs that may be stopped.
    pub rate: f64,
    /// What the user should know about the data or the result.
    pub notes: Vec<String>,
    /// All but the labelled sessions.
    pub runs: Vec<LabelledRun>,
    sessions: Sessions,
    fitted: Vec<Judged>,
    classic: Vec<Judged>,
    /// Each run judged by a profile that was fitted without its task, or without its source.
    by_task: Option<Vec<Judged>>,
    by_source: Option<Vec<Judged>>,
}

pub fn calibrate(runs: Vec<LabelledRun>, base: &Profile, rate: f64, progress: &ProgressBar) -> Calibration {
    let (sessions, mut runs): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.class.is_session());
    let (method, mut notes) = choose_method(&mut runs, rate);
    let all: Vec<_> = runs.iter().chain(&sessions).collect();
    let (graded, labelled) = all.split_at(runs.len());
    let fit = |runs: &[&LabelledRun]| {
        let profile = match method {
            Method::Outcomes => fit::fit(base, runs, rate),
            Method::Sensitivity => fit::scale(base, runs, rate, MOST_SCALE),
            Method::Unchanged => base.clone(),
        };
        progress.inc(1);
        profile
    };
    let sources: BTreeSet<_> = runs.iter().map(|run| &run.source).collect();
    progress.set_length(1 + FOLDS + sources.len() as u64);
    progress.set_position(0);
    let profile = fit(&all);
    let changed = method != Method::Unchanged;
    let mut by_task = changed.then(|| cross_validate(&all, |run| hash(run.task.as_bytes()) % FOLDS, fit));
    let held_out = by_task.as_mut().map(|judged| judged.split_off(runs.len()));
    let by_source = (changed && sources.len() > 1)
        .then(|| cross_validate(graded, |run| hash(run.source.as_bytes()), |others| fit(&[others, labelled].concat())));
    let (fitted, classic) =
        (judge::judge(&profile, graded), judge::judge(&Profile::built_in("classic").expect("built in"), graded));

    let unseen: Vec<_> = base
        .signals()
        .filter(|(id, _)| !all.iter().any(|run| run.trace.signals.contains(id)))
        .map(|(_, signal)| signal.name())
        .collect();
    if !unseen.is_empty() {
        notes.push(format!("The data has no example of these signals, which stay on: {}.", unseen.join(", ")));
    }
    let stopped = Rates::of(runs.iter().zip(fitted.iter().map(Judged::call))).stopped.percent();
    if changed && stopped > 100.0 * rate + 1e-9 {
        notes.push(format!(
            "The rate asked for is out of reach: {stopped:.1}% are stopped even at the lowest weights, by trips or by plain loops. Look at those runs with `de-monitor replay`."
        ));
    }
    let sessions = Sessions { fitted: judge::judge(&profile, labelled), held_out, runs: sessions };
    Calibration { profile, method, rate, notes, runs, sessions, fitted, classic, by_task, by_source }
}

fn choose_method(runs: &mut [LabelledRun], rate: f64) -> (Method, Vec<String>) {
    let count = |runs: &[LabelledRun], class| runs.iter().filter(|run| run.class == class).count();
    // Fewer cannot show the rate at all: one stopped run would already exceed it.
    let needed = (1.0 / rate).ceil() as usize;
    let (runaways, unknown) = (count(runs, RunClass::Runaway), count(runs, RunClass::Unknown));
    if runaways >= RUNAWAYS_TO_FIT && count(runs, RunClass::Good) >= needed {
        let note = (unknown > 0).then(|| format!("{unknown} runs have no outcome and were left out of the fit."));
        return (Method::Outcomes, note.into_iter().collect());
    }
    let mut notes = Vec::new();
    if unknown > 0 {
        notes.push(format!("{unknown} runs have no outcome and were taken as good. Any real loops among them make the profile less sensitive than it could be."));
        runs.iter_mut().filter(|run| run.class == RunClass::Unknown).for_each(|run| run.class = RunClass::Good);
    }
    let good = count(runs, RunClass::Good);
    if good < needed {
        let percent = 100.0 * rate;
        notes.push(format!("Too few runs: a false-stop rate of {percent}% takes at least {needed} good runs to measure, and there are {good}. The profile is unchanged."));
        return (Method::Unchanged, notes);
    }
    if unknown < runs.len() {
        notes.push(format!("Too few runaways to fit each signal: {runaways} of the {RUNAWAYS_TO_FIT} needed. Only the sensitivity was set."));
    }
    (Method::Sensitivity, notes)
}

/// Judges each group of runs by a profile fitted on all the others.
fn cross_validate(
    runs: &[&LabelledRun],
    group: impl Fn(&LabelledRun) -> u64,
    fit: impl Fn(&[&LabelledRun]) -> Profile,
) -> Vec<Judged> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    runs.iter().enumerate().for_each(|(index, run)| groups.entry(group(run)).or_default().push(index));
    let mut judged = vec![Judged::default(); runs.len()];
    for (key, members) in groups {
        let others: Vec<_> = runs.iter().copied().filter(|run| group(run) != key).collect();
        let held_out: Vec<_> = members.iter().map(|index| runs[*index]).collect();
        members.iter().zip(judge::judge(&fit(&others), &held_out)).for_each(|(index, result)| judged[*index] = result);
    }
    judged
}
