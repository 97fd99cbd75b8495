//! Adds up cards one at a time, and keeps nothing of a session unless it is singled out.

use std::collections::{BTreeMap, BTreeSet};

use super::choice::{Fate, Grouping, Period, Share, UNKNOWN};
use super::filter::Filter;
use super::findings::{Entry, Findings, money};
use super::holdout::Arms;
use super::{Group, OutcomeCounts, Outcomes, Report, Totals};
use crate::engine::session::record::{Hours, Mark, Waste, rfc3339};
use crate::engine::view::SessionIndexEntry;

const GROUPS: usize = 1000;
/// Clients name models, so their number has no bound of its own.
const NAMED_MODELS: usize = 100;

#[derive(Default)]
pub struct Tally {
    by: Grouping,
    period: Period,
    period_before: Option<Period>,
    filter: Filter,
    hours: Hours,
    now: Sums,
    before: Sums,
    weeks: Groups,
    findings: Findings,
    outcomes: Outcomes,
    arms: Arms,
    estimated: BTreeSet<String>,
    unpriced: BTreeSet<String>,
}

#[derive(Default)]
struct Sums {
    total: Totals,
    groups: Groups,
    waste: Waste,
}

#[derive(Default)]
struct Groups(BTreeMap<String, Totals>);

impl Tally {
    pub fn new(by: Grouping, period: Period, filter: Filter, now: u64) -> Self {
        Self { by, period, period_before: period.previous(now), filter, ..Self::default() }
    }

    /// The earliest time that it has a use for.
    pub fn reach(&self) -> Option<u64> {
        self.period_before.unwrap_or(self.period).since
    }

    pub fn add(&mut self, id: &str, card: &SessionIndexEntry, file: Option<&str>) {
        if !self.filter.matches(card) {
            return;
        }
        let was_before =
            |hours| self.period_before.is_some_and(|before| before.holds(hours)) && !self.period.holds(hours);
        let before = self
            .period_before
            .and_then(|_| Share::of(card, |hours| was_before(hours) && self.filter.holds(card, hours)));
        if let Some(share) = before {
            self.before.add(&share, &self.by);
        }
        let Some(share) = Share::of(card, |hours| self.period.holds(hours) && self.filter.holds(card, hours)) else {
            return;
        };
        self.now.add(&share, &self.by);
        self.weeks.add(&share, &Grouping::Week);
        self.findings.add(&Entry { id, file, share: &share });
        if share.hours().began > 0 {
            self.hours = self.hours.join(share.hours());
        }
        let summary = &card.summary;
        for (all, own) in [(&mut self.estimated, &summary.estimated), (&mut self.unpriced, &summary.unpriced)] {
            all.extend(own.iter().take(NAMED_MODELS.saturating_sub(all.len())).cloned());
        }
        if share.counts.stops > 0 {
            for mark in share.marks() {
                self.outcomes.add(mark);
            }
            self.arms.add(summary);
        }
    }

    pub fn report(mut self) -> Report {
        let has_previous = self.period_before.is_some();
        let (groups, groups_left_out) = match self.by.is_of_time() {
            true => self.now.groups.in_order(),
            false => self.now.groups.by_trouble(has_previous.then_some(&self.before.groups)),
        };
        let time = |time: u64| (time > 0).then(|| rfc3339(time));
        Report {
            since: self.period.since.map(rfc3339),
            until: self.period.until.map(rfc3339),
            first: time(self.hours.began),
            last: time(self.hours.ended),
            filters: self.filter.applied,
            total: self.now.total.rounded(),
            previous: has_previous.then(|| self.before.total.rounded()),
            by: self.by.to_string(),
            groups,
            groups_left_out,
            weeks: self.weeks.in_order().0,
            waste: self.findings.waste(has_previous.then_some(self.before.waste)),
            recurring: self.findings.take_recurring(),
            costliest: self.findings.costliest,
            worst: self.findings.worst,
            dead_turns: self.findings.dead_turns.rows(),
            broken_rules: self.findings.broken_rules.rows(),
            outcomes: Outcomes { holdout: self.arms.compare(), ..self.outcomes },
            estimated_models: self.estimated.into_iter().collect(),
            unpriced_models: self.unpriced.into_iter().collect(),
        }
    }
}

impl Sums {
    fn add(&mut self, share: &Share, by: &Grouping) {
        self.total.add(share);
        self.groups.add(share, by);
        self.waste.add(share.counts.waste, 1.0);
    }
}

impl Groups {
    /// A session counts once in each group that it has a day in.
    fn add(&mut self, share: &Share, by: &Grouping) {
        let key_of = |hours| by.key_of(share.card, hours);
        if !by.is_of_time() || share.days.len() == 1 {
            return self.add_to(&key_of(share.hours()), share);
        }
        let mut parts = BTreeMap::<_, Share>::new();
        for day in &share.days {
            parts.entry(key_of(day.hours)).or_insert_with(|| Share::empty(share.card)).add(day.clone());
        }
        for (key, part) in parts {
            self.add_to(&key, &part);
        }
    }

    fn add_to(&mut self, key: &str, share: &Share) {
        match self.0.get_mut(key) {
            Some(totals) => totals.add(share),
            None => self.0.entry(key.into()).or_default().add(share),
        }
    }

    /// The latest, and how many are left out. What has no date comes first.
    fn in_order(self) -> (Vec<Group>, usize) {
        let mut groups = self.rows(None);
        groups.sort_by_key(|group| group.key != UNKNOWN);
        let left_out = groups.len().saturating_sub(GROUPS);
        (groups.split_off(left_out), left_out)
    }

    fn by_trouble(self, before: Option<&Self>) -> (Vec<Group>, usize) {
        let mut groups = self.rows(before);
        let rank = |Group { totals, .. }: &Group| (totals.trouble_dollars, totals.stops, totals.dollars, totals.calls);
        groups.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        let left_out = groups.len().saturating_sub(GROUPS);
        groups.truncate(GROUPS);
        (groups, left_out)
    }

    fn rows(self, before: Option<&Self>) -> Vec<Group> {
        let row = |(key, totals): (String, Totals)| {
            let previous = before.map(|before| before.0.get(&key).copied().unwrap_or_default().rounded());
            Group { key, totals: totals.rounded(), previous }
        };
        self.0.into_iter().map(row).collect()
    }
}

impl Totals {
    fn add(&mut self, share: &Share) {
        let (summary, counts) = (&share.card.summary, &share.counts);
        let incidents = summary.account.incidents.iter().zip(&counts.incidents);
        let dead_turns = incidents.filter(|((incident, _), _)| incident.is_dead_turn());
        self.sessions += 1;
        self.stopped_sessions += u64::from(counts.stops > 0);
        self.bad_sessions += u64::from(counts.stops > 0 && share.went_badly());
        self.calls += counts.calls;
        self.stops += counts.stops;
        self.dead_turns += dead_turns.map(|(_, count)| u64::from(*count)).sum::<u64>();
        self.tokens = self.tokens.saturating_add(counts.tokens);
        self.dollars += counts.dollars;
        self.estimated_sessions += u64::from(!summary.estimated.is_empty());
        self.unpriced_sessions += u64::from(summary.lacks_cost());
        self.trouble_dollars += counts.trouble.dollars;
        self.trouble_seconds += counts.trouble.seconds;
    }

    fn rounded(self) -> Self {
        let (dollars, trouble_dollars) = (money(self.dollars), money(self.trouble_dollars));
        Self { dollars, trouble_dollars, trouble_seconds: self.trouble_seconds.round().max(0.0), ..self }
    }
}

impl Outcomes {
    fn add(&mut self, mark: &Mark) {
        for fate in Fate::all_of(mark) {
            self.all.add(fate, mark.count());
            self.by_signal.entry(mark.signal.clone()).or_default().add(fate, mark.count());
        }
    }
}

impl OutcomeCounts {
    fn add(&mut self, fate: Fate, count: u64) {
        *match fate {
            Fate::Heeded => &mut self.heeded,
            Fate::Ignored => &mut self.ignored,
            Fate::Unjudged => &mut self.unjudged,
            Fate::Withheld => &mut self.withheld,
            Fate::Undelivered => &mut self.undelivered,
            Fate::Wrong => &mut self.wrong,
        } += count;
    }
}
