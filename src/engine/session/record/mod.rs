//! The lasting account of a session. Each part keeps one thing, and this file only hands each what concerns it.

mod account;
mod alerts;
mod dead_turn;
mod identity;
mod last_check;
mod ledger;
mod logbook;
mod notes;
mod own_levels;
mod presence;
mod ruling;
mod sight;
mod spending;
mod status_changes;
mod stops;
mod texts;
mod timeline;
mod waste;

pub use self::account::{Account, FirstStop, Incident, Trial};
pub use self::alerts::PastAlert;
use self::dead_turn::DeadTurn;
pub use self::identity::Identity;
use self::identity::Sender;
pub use self::last_check::CheckColour;
use self::last_check::LastCheck;
pub use self::ledger::{Counts, DAY_MS, Day, Hours, Ledger};
use self::logbook::Logbook;
pub use self::logbook::When;
pub use self::notes::Note;
pub use self::own_levels::OwnLevels;
pub use self::presence::{Phase, Presence};
pub use self::ruling::{LogbookEntry, Ruling};
pub use self::sight::BlindSpot;
use self::sight::Sight;
pub use self::spending::{Contribution, Spending};
use self::status_changes::StatusChangeKind;
pub use self::status_changes::{StatusChange, rfc3339};
pub use self::stops::{Mark, Stop};
pub use self::texts::{Text, TextKind};
use self::timeline::Point;
use self::waste::{Charge, Spend, WasteMeter};
pub use self::waste::{Waste, WasteKind};
use super::budget::Meter;
use super::streak::Setback;
use crate::engine::config::Settings;
use crate::engine::event::Mode;
use crate::engine::facts::{Facts, Lesson};
use crate::engine::history::{Agent, Update};
use crate::engine::read::fact::Fact;
use crate::engine::read::rules::tag_of;
use crate::engine::signals::Axis;

/// Stands for the model where neither a response nor its session names one.
const UNNAMED_MODEL: &str = "unknown";

#[apply(stored)]
pub struct Record {
    pub identity: Identity,
    pub sender: Sender,
    pub presence: Presence,
    pub spending: Spending,
    pub logbook: Logbook,
    pub account: Account,
    pub ledger: Ledger,
    pub waste: WasteMeter,
    pub sight: Sight,
    pub own_levels: OwnLevels,
    /// `None` until it has been given its project's lessons; then those that it has still to be told.
    pub lessons: Option<Vec<String>>,
    /// Other things that the main agent is still to be told in a NOTE.
    pub reminders: Vec<String>,
    pub dead_turn: DeadTurn,
    pub last_check: LastCheck,
    muted: bool,
    pub errors: u64,
    /// Labels, agents and open calls let go at a cap.
    dropped: u64,
}

impl Record {
    pub fn meter(&self) -> &Meter {
        &self.spending.meter
    }

    pub fn dropped(&self) -> u64 {
        self.dropped + self.logbook.dropped()
    }

    pub fn contribution(&self) -> Option<Contribution> {
        let contribution = self.spending.contribution(&self.presence, &self.logbook.stops)?;
        let setback = self.dead_turn.error().map(Setback::of_error).or_else(|| self.last_check.setback());
        Some(Contribution { setback, member: self.identity.member().cloned(), ..contribution })
    }

    /// Whether this member may add to it: it is new, or theirs.
    pub fn admits(&self, member: &str) -> bool {
        self.presence.events() == 0 || self.identity.user.as_deref() == Some(member)
    }

    /// When it last worked, if it is known from a log that tells.
    pub fn log_time(&self) -> Option<u64> {
        Some(self.account.ended).filter(|time| self.presence.is_replayed() && *time > 0)
    }

    pub fn is_muted(&self) -> bool {
        self.muted
    }

    pub fn mode(&self, settings: &Settings) -> Mode {
        self.identity.mode.unwrap_or(settings.mode)
    }

    /// Whether texts reach the agent.
    pub fn speaks(&self, settings: &Settings) -> bool {
        !self.muted && self.mode(settings) == Mode::Inject
    }

    /// Takes in an event, with what history has made of it. `now` is the server's clock in milliseconds; a replay has
    /// none. Returns the response's model, if a budget in dollars has just had to guess its price.
    pub(super) fn take_in(
        &mut self,
        facts: &Facts,
        update: &Update,
        agent: &Agent,
        now: Option<u64>,
        settings: &Settings,
    ) -> Option<String> {
        self.note_time(facts, now);
        self.presence.hear(facts, now.unwrap_or(0));
        self.identify(facts);
        let has_new_project = self.sender.hear(facts);
        self.spending.hear(facts, has_new_project, now, settings);
        if !facts.hints.only_counts {
            self.presence.follow(facts, update, agent, self.meter().steps() > 0);
            if !self.presence.is_in_turn() {
                self.spending.meter.pause();
            }
        }
        self.reminders.extend(facts.run.as_ref().and_then(|run| self.spending.take_run_note(run)));
        self.keep_account(facts, update, agent);
        self.sight.follow(&facts.fact, update, agent);
        self.own_levels.read(facts, update, &settings.axes);
        self.errors += u64::from(update.new_error);
        self.dropped += update.dropped;
        let model = model_of(facts, &self.identity);
        let is_guessed = self.spending.charge(facts, update, model, settings);
        self.spending.meter.count(update);
        is_guessed.then(|| model.into())
    }

    fn identify(&mut self, facts: &Facts) {
        self.dropped += self.identity.add_labels(&facts.labels);
        if let Some(member) = &facts.member {
            self.identity.belong_to(member);
        }
        match &facts.fact {
            Fact::Start { start, .. } => self.identity.start(start, facts.hints.hosted),
            Fact::Message { model: model @ Some(_), .. } if facts.agent.is_none() => {
                self.identity.model.clone_from(model)
            }
            _ => {}
        }
    }

    /// Before the event is counted, as it may be the first of another day.
    fn note_time(&mut self, facts: &Facts, now: Option<u64>) {
        // An import's closing events have no time of their own, and are not of today.
        let now = now.filter(|_| !facts.replayed || self.account.began == 0);
        let Some(time) = facts.ts.map(|ts| (ts * 1e3) as u64).or(now).filter(|time| *time > 0) else { return };
        if self.ledger.today.began == 0 && self.meter().steps() > 0 {
            self.ledger.today = Hours::of_account(&self.account, self.presence.last_seen());
        }
        if self.ledger.is_another_day(time) {
            self.ledger.close_day(self.counts());
        }
        self.ledger.today = self.ledger.today.join(Hours { began: time, ended: time });
        self.account.note_time(time);
    }

    fn counts(&self) -> Counts {
        let meter = self.meter();
        Counts {
            calls: meter.calls(),
            steps: meter.steps(),
            tokens: meter.tokens(),
            dollars: meter.dollars(),
            stops: self.logbook.stops.given(),
            waste: self.waste.total(),
            ..Counts::of_account(&self.account)
        }
    }

    /// `dollars` is what the event has added.
    pub(super) fn count_waste(
        &mut self,
        facts: &Facts,
        update: &Update,
        agent: &Agent,
        dollars: f64,
        settings: &Settings,
    ) {
        if facts.fact == Fact::Compaction {
            return self.waste.note_compaction(agent);
        }
        let charge = update.usage.map(|usage| {
            let model = model_of(facts, &self.identity);
            Charge { usage, model: tag_of(model), price: settings.prices.price_of(model, usage), dollars }
        });
        let failure = match (&facts.fact, update.answered.and_then(|number| agent.call(number))) {
            (Fact::Result { output, .. }, Some(call)) => self.account.place_of(call, output.failure.as_ref()),
            _ => None,
        };
        let time = Some(self.ledger.today.ended as f64 / 1e3).filter(|time| *time > 0.0);
        let spend = Spend { agent, update, time: facts.ts.or(time), charge, failure };
        self.waste.follow(spend, |place, dollars| self.account.charge_failure(place, dollars));
    }

    fn keep_account(&mut self, facts: &Facts, update: &Update, agent: &Agent) {
        if let Some(lessons) = facts.lessons.as_deref().filter(|_| self.lessons.is_none()) {
            self.learn(lessons);
        }
        if let Fact::Result { output, .. } = &facts.fact
            && let Some(call) = update.answered.and_then(|number| agent.call(number))
        {
            self.account.note_answer(call, output.failure.as_ref(), agent);
        }
    }

    fn learn(&mut self, lessons: &[Lesson]) {
        for subject in lessons.iter().filter_map(|lesson| lesson.subject.as_deref()) {
            self.account.watch(subject);
        }
        self.lessons = Some(lessons.iter().map(|lesson| lesson.text.clone()).collect());
    }

    pub(super) fn write(&mut self, ruling: &Ruling, agent: &Agent, when: When) {
        for entry in &ruling.entries {
            self.logbook.write(entry, when);
        }
        self.account.trouble += ruling.trouble;
        if let Some(first) = &ruling.first_stop {
            self.account.keep_first_stop(first.clone());
        }
        let point =
            Point { step: agent.current().serial(), agent: agent.id(), time: when.time, health: 1.0 - ruling.fall };
        let levels = Axis::all().map(Axis::name).zip(ruling.levels).map(|(name, level)| (name as &str, level));
        self.logbook.timeline.plot(point, levels.chain(self.own_levels.values()));
    }

    pub(super) fn count_dropped_agent(&mut self) {
        self.dropped += 1;
    }

    pub fn set_muted(&mut self, muted: bool, now: u64) {
        if std::mem::replace(&mut self.muted, muted) != muted {
            self.add_status_change(if muted { StatusChangeKind::Muted } else { StatusChangeKind::Unmuted }, now, None);
        }
    }

    /// Lifts a mute that came no earlier than so many calls ago.
    pub(super) fn unmute_if_muted_within(&mut self, calls: u64, now: u64) {
        let muted = self.logbook.status_changes.iter().rfind(|change| change.kind == StatusChangeKind::Muted);
        if muted.is_some_and(|muted| muted.call + calls >= self.meter().calls()) {
            self.set_muted(false, now);
        }
    }

    pub(super) fn mark_stalled(&mut self, cause: String, now: u64) {
        self.presence.stall();
        self.add_status_change(StatusChangeKind::Stall, now, Some(cause));
    }

    /// Returns its cause, if the operator is now to hear of a dead turn.
    pub(super) fn mark_dead(&mut self, now: u64) -> Option<String> {
        let cause = self.dead_turn.report()?;
        if self.dead_turn.error().is_none() {
            self.account.count(Incident::EndedOwnHost);
        }
        self.presence.die();
        self.spending.meter.pause();
        self.add_status_change(StatusChangeKind::TurnFailed, now, Some(cause.clone()));
        Some(cause)
    }

    fn add_status_change(&mut self, kind: StatusChangeKind, now: u64, detail: Option<String>) {
        let (call, event) = (self.meter().calls(), self.presence.events());
        self.logbook.add_status_change(StatusChange { kind, call, event, ts: rfc3339(now), detail });
    }
}

fn model_of<'a>(facts: &'a Facts, identity: &'a Identity) -> &'a str {
    let named = if let Fact::Message { model, .. } = &facts.fact { model.as_deref() } else { None };
    named.or(identity.model.as_deref()).unwrap_or(UNNAMED_MODEL)
}
