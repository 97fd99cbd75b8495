//! Adds up cards one at a time, and keeps nothing of a session unless it is among the worst.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::choice::{Fate, Week, times};
use super::holdout::Arms;
use super::{Group, Grouping, OutcomeCounts, Outcomes, Recurring, Report, Totals, Worst};
use crate::engine::read::failure::Failure;
use crate::engine::summary::{Mark, SessionSummary};
use crate::engine::view::{SessionIndexEntry, rfc3339};

const WORST: usize = 20;
const GROUPS: usize = 1000;
/// Clients name models, so their number has no bound of its own.
const NAMED_MODELS: usize = 100;

#[derive(Default)]
pub struct Tally {
    by: Grouping,
    total: Totals,
    groups: FxHashMap<String, Totals>,
    weeks: BTreeMap<Week, Totals>,
    worst: Vec<Worst>,
    /// The sessions that had each, and how often in all.
    failures: BTreeMap<Failure, (u64, u64)>,
    outcomes: Outcomes,
    arms: Arms,
    estimated: BTreeSet<String>,
    unpriced: BTreeSet<String>,
}

impl Tally {
    pub fn new(by: Grouping) -> Self {
        Self { by, ..Self::default() }
    }

    pub fn add(&mut self, id: &str, card: &SessionIndexEntry, file: Option<&str>) {
        let summary = &card.summary;
        if summary.steps == 0 {
            return;
        }
        self.total.add(summary);
        self.weeks.entry(Week::of(card)).or_default().add(summary);
        if self.by != Grouping::Week {
            let key = self.by.key_of(card);
            match self.groups.get_mut(&*key) {
                Some(totals) => totals.add(summary),
                None => self.groups.entry(key.into()).or_default().add(summary),
            }
        }
        for failed in &summary.account.failures {
            let (sessions, count) = self.failures.entry(failed.failure.clone()).or_default();
            (*sessions, *count) = (*sessions + 1, *count + u64::from(failed.count));
        }
        for (all, own) in [(&mut self.estimated, &summary.estimated), (&mut self.unpriced, &summary.unpriced)] {
            all.extend(own.iter().take(NAMED_MODELS.saturating_sub(all.len())).cloned());
        }
        if summary.stops > 0 {
            summary.marks.iter().for_each(|mark| self.outcomes.add(mark));
            self.arms.add(summary);
            self.consider(id, card, file);
        }
    }

    fn consider(&mut self, id: &str, card: &SessionIndexEntry, file: Option<&str>) {
        let (summary, trouble) = (&card.summary, card.summary.account.trouble);
        let badness = (money(trouble.dollars), trouble.seconds.round(), summary.stops);
        let is_ahead = |other: &Worst| {
            let theirs = (other.trouble_dollars, other.trouble_seconds, other.stops);
            theirs > badness || (theirs == badness && *other.session <= *id)
        };
        let place = self.worst.partition_point(is_ahead);
        if place == WORST {
            return;
        }
        let first = summary.account.first_stop.as_deref();
        let worst = Worst {
            session: id.into(),
            file: file.map(String::from),
            project: card.cwd.clone(),
            host: card.host.clone(),
            model: summary.model.clone(),
            date: Some(times(card).0).filter(|began| *began > 0).map(rfc3339),
            min_health: card.min_health,
            stops: summary.stops,
            call: first.map(|stop| stop.call),
            signal: first.map(|stop| stop.signal.clone()),
            text: first.map(|stop| stop.text.clone()),
            dollars: summary.dollars,
            estimated: !summary.estimated.is_empty(),
            trouble_dollars: badness.0,
            trouble_seconds: badness.1,
        };
        self.worst.insert(place, worst);
        self.worst.truncate(WORST);
    }

    pub fn report(self) -> Report {
        let week = |(week, totals): (&Week, &Totals)| Group { key: week.key(), totals: totals.rounded() };
        let weeks = || Vec::from_iter(self.weeks.iter().skip(self.weeks.len().saturating_sub(GROUPS)).map(week));
        let mut groups =
            Vec::from_iter(self.groups.into_iter().map(|(key, totals)| Group { key, totals: totals.rounded() }));
        let rank = |Group { totals, .. }: &Group| (totals.trouble_dollars, totals.stops, totals.dollars, totals.calls);
        groups.sort_unstable_by(|a, b| {
            rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal).then_with(|| a.key.cmp(&b.key))
        });
        let groups_left_out = groups.len().saturating_sub(GROUPS);
        groups.truncate(GROUPS);
        Report {
            total: self.total.rounded(),
            by: self.by,
            groups: if self.by == Grouping::Week { weeks() } else { groups },
            groups_left_out,
            weeks: weeks(),
            worst: self.worst,
            recurring: recurring(self.failures),
            outcomes: Outcomes { holdout: self.arms.compare(), ..self.outcomes },
            estimated_models: self.estimated.into_iter().collect(),
            unpriced_models: self.unpriced.into_iter().collect(),
        }
    }
}

fn recurring(failures: BTreeMap<Failure, (u64, u64)>) -> Vec<Recurring> {
    let row = |(failure, (sessions, count)): (Failure, _)| {
        let (what, advice) = (failure.what(), failure.advice().into());
        Recurring { kind: failure.kind, program: failure.program, what, advice, sessions, count }
    };
    let mut rows = Vec::from_iter(failures.into_iter().map(row).filter(|row| row.sessions >= 2));
    rows.sort_by_key(|row| std::cmp::Reverse((row.sessions, row.count)));
    rows
}

/// To a millionth, so that the order of adding does not show.
fn money(dollars: f64) -> f64 {
    (dollars * 1e6).round() / 1e6
}

impl Totals {
    fn add(&mut self, summary: &SessionSummary) {
        self.sessions += 1;
        self.stopped_sessions += u64::from(summary.stops > 0);
        self.calls += summary.calls;
        self.stops += summary.stops;
        self.tokens = self.tokens.saturating_add(summary.tokens);
        self.dollars += summary.dollars;
        self.estimated_sessions += u64::from(!summary.estimated.is_empty());
        self.unpriced_sessions += u64::from(summary.lacks_cost());
        self.trouble_dollars += summary.account.trouble.dollars;
        self.trouble_seconds += summary.account.trouble.seconds;
    }

    fn rounded(self) -> Self {
        let (dollars, trouble_dollars) = (money(self.dollars), money(self.trouble_dollars));
        Self { dollars, trouble_dollars, trouble_seconds: self.trouble_seconds.round(), ..self }
    }
}

impl Outcomes {
    fn add(&mut self, mark: &Mark) {
        for fate in Fate::all_of(mark) {
            self.all.add(fate);
            self.by_signal.entry(mark.signal.clone()).or_default().add(fate);
        }
    }
}

impl OutcomeCounts {
    fn add(&mut self, fate: Fate) {
        *match fate {
            Fate::Heeded => &mut self.heeded,
            Fate::Ignored => &mut self.ignored,
            Fate::Unjudged => &mut self.unjudged,
            Fate::Withheld => &mut self.withheld,
            Fate::Undelivered => &mut self.undelivered,
            Fate::Wrong => &mut self.wrong,
        } += 1;
    }
}
