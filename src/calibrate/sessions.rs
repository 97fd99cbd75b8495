//! How a profile does on labelled sessions. They are people's own, so only counts are reported, and never a name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::data::{LabelledRun, RunClass};
use super::judge::{Judged, Share};
use super::labels::{self, Grade, Label, REACH};
use super::report::{cell, percentage};

pub struct Sessions {
    pub runs: Vec<LabelledRun>,
    pub fitted: Vec<Judged>,
    /// Each judged by a profile that was fitted without it.
    pub held_out: Option<Vec<Judged>>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    right: u64,
    wrong: u64,
    unsure: u64,
    unlabelled: u64,
}

impl Tally {
    fn add(&mut self, grade: Option<Grade>) {
        *match grade {
            Some(Grade::Right) => &mut self.right,
            Some(Grade::Wrong) => &mut self.wrong,
            Some(Grade::Unsure) => &mut self.unsure,
            None => &mut self.unlabelled,
        } += 1;
    }

    fn row(self, name: &str) -> String {
        format!("| {name} | {} | {} | {} | {} |\n", self.right, self.wrong, self.unsure, self.unlabelled)
    }

    /// Out of all episodes, so that one that nobody has read cannot raise the share.
    fn share_right(self) -> String {
        let share = Share(self.right, self.right + self.wrong + self.unsure + self.unlabelled);
        format!("{} of {} episodes right ({})", share.0, share.1, percentage(share))
    }
}

impl Sessions {
    /// A line for the terminal.
    pub fn summary(&self) -> String {
        if self.runs.is_empty() {
            return String::new();
        }
        let (stopped, right) = (self.stopped(|_| true), self.tally(&self.fitted).0.share_right());
        format!("Real sessions, {}: {} of {} stopped, {right}\n", self.credit(), stopped.0, stopped.1)
    }

    pub fn section(&self) -> String {
        if self.runs.is_empty() {
            return String::new();
        }
        let (all, stuck) = (self.stopped(|_| true), self.stopped(|run| run.class == RunClass::Stuck));
        let mut text = format!(
            "\n## Real sessions\n\n{} sessions, {}. They are in no other figure. This profile stops {} of them, \
             and {} of the {} that have a STOP labelled right.\n\n\
             The STOPs of one agent, on one axis and in one turn are one episode. Each episode counts under its first \
             STOP, which takes the nearest label within {REACH} calls. Signals that were designed on these sessions will \
             do less well on others.\n\n\
             | signal | right | wrong | unsure | unlabelled |\n| --- | --- | --- | --- | --- |\n",
            all.1,
            cell(&self.credit()),
            all.0,
            stuck.0,
            stuck.1
        );
        let (total, by_signal) = self.tally(&self.fitted);
        text.extend(by_signal.into_iter().map(|(signal, tally)| tally.row(signal)));
        let _ = writeln!(text, "{}\nIn all, {}.", total.row("**all**"), total.share_right());
        if let Some(held_out) = &self.held_out {
            let right = self.tally(held_out).0.share_right();
            let _ = writeln!(text, "These sessions took part in the fit. Cross-validated by task: {right}.");
        }
        text
    }

    fn stopped(&self, keep: impl Fn(&LabelledRun) -> bool) -> Share {
        let kept = self.runs.iter().zip(&self.fitted).filter(|(run, _)| keep(run));
        kept.fold(Share::default(), |share, (_, judged)| Share(share.0 + u64::from(judged.is_stopped()), share.1 + 1))
    }

    /// In all, and by signal.
    fn tally<'a>(&self, judged: &'a [Judged]) -> (Tally, BTreeMap<&'a str, Tally>) {
        let (mut total, mut by_signal) = (Tally::default(), BTreeMap::<_, Tally>::new());
        for (run, judged) in self.runs.iter().zip(judged) {
            for stop in &judged.episodes {
                let grade = labels::grade(&run.labels, stop.call, &stop.signal);
                total.add(grade);
                by_signal.entry(stop.signal.as_str()).or_default().add(grade);
            }
        }
        (total, by_signal)
    }

    fn credit(&self) -> String {
        let authors: BTreeSet<_> = self.runs.iter().flat_map(|run| &run.labels).map(Label::author).collect();
        let named = Vec::from_iter(authors.iter().copied().flatten()).join(", ").replace(char::is_control, "");
        match (named.is_empty(), authors.contains(&None)) {
            (true, _) => "model-labelled".into(),
            (false, true) => format!("partly model-labelled and partly labelled by {named}"),
            (false, false) => format!("labelled by {named}"),
        }
    }
}
