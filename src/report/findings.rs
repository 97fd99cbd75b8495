//! What a report singles out: waste, the costliest and the worst sessions, recurring failures and incidents.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use enum_map::EnumMap;

use super::choice::{Grouping, Share};
use super::waste::words_for;
use super::{Costly, Incidents, Recurring, Wasted, Worst};
use crate::engine::read::failure::Failure;
use crate::engine::session::record::{Waste, WasteKind, rfc3339};

const LISTED: usize = 20;
const LISTED_FOR_A_KIND: usize = 5;
/// Projects name rules, so their number has no bound of its own.
const NAMED_RULES: usize = 1000;

/// A session's part in the period.
pub struct Entry<'a> {
    pub id: &'a str,
    pub file: Option<&'a str>,
    pub share: &'a Share<'a>,
}

#[derive(Default)]
pub struct Findings {
    pub costliest: Vec<Costly>,
    pub worst: Vec<Worst>,
    waste: Waste,
    /// How many sessions had each kind, and those that had most.
    wasters: EnumMap<WasteKind, (u64, Vec<Costly>)>,
    failures: BTreeMap<Failure, Recurring>,
    pub dead_turns: IncidentTally,
    pub broken_rules: IncidentTally,
}

/// By name, each with the count of the session that had most.
#[derive(Default)]
pub struct IncidentTally(BTreeMap<String, (Incidents, u32)>);

/// To a millionth, so that the order of adding does not show.
pub fn money(dollars: f64) -> f64 {
    (dollars * 1e6).round().max(0.0) / 1e6
}

impl Findings {
    pub fn add(&mut self, entry: &Entry) {
        let (counts, account) = (&entry.share.counts, &entry.share.card.summary.account);
        entry.rank_among(&mut self.costliest, money(counts.dollars), LISTED);
        self.waste.add(counts.waste, 1.0);
        for (kind, (count, costliest)) in &mut self.wasters {
            let dollars = money(counts.waste.get(kind));
            *count += u64::from(dollars > 0.0);
            entry.rank_among(costliest, dollars, LISTED_FOR_A_KIND);
        }
        for (failed, (count, dollars)) in
            account.failures.iter().zip(&counts.failures).filter(|(_, (count, _))| *count > 0)
        {
            let row = self.failures.entry(failed.failure.clone()).or_insert_with_key(Recurring::of);
            row.sessions += 1;
            row.count += u64::from(*count);
            row.dollars += dollars;
        }
        for ((incident, _), count) in account.incidents.iter().zip(&counts.incidents).filter(|(_, count)| **count > 0) {
            let tally = if incident.is_dead_turn() { &mut self.dead_turns } else { &mut self.broken_rules };
            tally.add(incident.name(), *count, entry);
        }
        if counts.stops > 0 && entry.share.went_badly() {
            entry.rank_among_worst(&mut self.worst);
        }
    }

    pub fn waste(&self, previous: Option<Waste>) -> Vec<Wasted> {
        let row = |kind| {
            let (words, (session_count, sessions)) = (words_for(kind), self.wasters[kind].clone());
            Wasted {
                kind,
                dollars: money(self.waste.get(kind)),
                previous_dollars: previous.map(|waste| money(waste.get(kind))),
                sessions,
                session_count,
                what: words.what.into(),
                method: words.method.into(),
                advice: words.advice.into(),
            }
        };
        let mut rows = Vec::from_iter(WasteKind::all().map(row).filter(|row| row.session_count > 0));
        rows.sort_by(|a, b| b.dollars.total_cmp(&a.dollars));
        rows
    }

    pub fn take_recurring(&mut self) -> Vec<Recurring> {
        let rows = std::mem::take(&mut self.failures).into_values().filter(|row| row.sessions >= 2);
        let mut rows = Vec::from_iter(rows.map(|row| Recurring { dollars: money(row.dollars), ..row }));
        rows.sort_by_key(|row| Reverse((row.sessions, row.count)));
        rows
    }
}

impl Recurring {
    fn of(failure: &Failure) -> Self {
        let (what, advice) = (failure.what(), failure.advice().into());
        Self { kind: failure.kind, program: failure.program.clone(), what, advice, sessions: 0, count: 0, dollars: 0.0 }
    }
}

impl IncidentTally {
    fn add(&mut self, name: &str, count: u32, entry: &Entry) {
        if self.0.len() >= NAMED_RULES && !self.0.contains_key(name) {
            return;
        }
        let new = || Incidents { name: name.into(), count: 0, sessions: 0, session: String::new(), file: None };
        let (row, most) = self.0.entry(name.into()).or_insert_with(|| (new(), 0));
        row.count += u64::from(count);
        row.sessions += 1;
        if (count, Reverse(entry.id)) > (*most, Reverse(&row.session)) {
            *most = count;
            row.session = entry.id.into();
            row.file = entry.file.map(String::from);
        }
    }

    pub fn rows(self) -> Vec<Incidents> {
        let mut rows = Vec::from_iter(self.0.into_values().map(|(row, _)| row));
        rows.sort_by_key(|row| Reverse(row.count));
        rows
    }
}

impl Entry<'_> {
    fn repo(&self) -> String {
        Grouping::Repo.key_of(self.share.card, self.share.hours()).into()
    }

    fn date(&self) -> Option<String> {
        Some(self.share.hours().began).filter(|began| *began > 0).map(rfc3339)
    }

    fn rank_among(&self, costliest: &mut Vec<Costly>, dollars: f64, most: usize) {
        let place = costliest.partition_point(|other| (other.dollars, self.id) >= (dollars, &other.session));
        if place == most || dollars == 0.0 {
            return;
        }
        let summary = &self.share.card.summary;
        let costly = Costly {
            session: self.id.into(),
            dollars,
            estimated: !summary.estimated.is_empty(),
            file: self.file.map(String::from),
            repo: self.repo(),
            model: summary.model.clone(),
            date: self.date(),
            calls: self.share.counts.calls,
        };
        costliest.insert(place, costly);
        costliest.truncate(most);
    }

    fn rank_among_worst(&self, worst: &mut Vec<Worst>) {
        let Share { card, counts, .. } = self.share;
        let (trouble_dollars, trouble_seconds) = (money(counts.trouble.dollars), counts.trouble.seconds.round());
        let place = worst.partition_point(|other| {
            (other.trouble_dollars, other.trouble_seconds, other.stops, self.id)
                >= (trouble_dollars, trouble_seconds, counts.stops, &other.session)
        });
        if place == LISTED {
            return;
        }
        let first = card.summary.account.first_stop.as_deref();
        let row = Worst {
            session: self.id.into(),
            file: self.file.map(String::from),
            project: card.cwd.clone(),
            repo: self.repo(),
            host: card.host.clone(),
            model: card.summary.model.clone(),
            date: self.date(),
            min_health: card.min_health,
            stops: counts.stops,
            call: first.map(|stop| stop.call),
            signal: first.map(|stop| stop.signal.clone()),
            detail: first.map(|stop| stop.detail.clone()),
            text: first.map(|stop| stop.text.clone()),
            dollars: money(counts.dollars),
            estimated: !card.summary.estimated.is_empty(),
            trouble_dollars,
            trouble_seconds,
        };
        worst.insert(place, row);
        worst.truncate(LISTED);
    }
}
