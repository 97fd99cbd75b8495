//! The lasting account of a session. Each part keeps one thing, and this file only hands each what concerns it.

mod account;
mod dead_turn;
mod identity;
mod last_check;
mod logbook;
mod notes;
mod own_levels;
mod presence;
mod ruling;
mod spending;
mod status_changes;
mod stops;
mod texts;
mod timeline;

pub use self::account::{Account, FirstStop, Trial};
use self::dead_turn::DeadTurn;
pub use self::identity::Identity;
use self::identity::Sender;
pub use self::last_check::CheckColour;
use self::last_check::LastCheck;
use self::logbook::Logbook;
pub use self::notes::Note;
pub use self::own_levels::OwnLevels;
pub use self::presence::{Phase, Presence};
pub use self::ruling::{LogbookEntry, Ruling};
pub use self::spending::{Contribution, Spending};
use self::status_changes::StatusChangeKind;
pub use self::status_changes::{StatusChange, rfc3339};
pub use self::stops::Stop;
pub use self::texts::{Text, TextKind};
use self::timeline::Point;
use super::budget::Meter;
use super::streak::Setback;
use crate::engine::config::Settings;
use crate::engine::event::Mode;
use crate::engine::facts::{Facts, Lesson};
use crate::engine::history::{Agent, Update};
use crate::engine::read::fact::Fact;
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
        Some(Contribution { setback, ..contribution })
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
        self.keep_account(facts, update, agent, now);
        self.own_levels.read(facts, update, &settings.axes);
        self.errors += u64::from(update.new_error);
        self.dropped += update.dropped;
        let named = if let Fact::Message { model, .. } = &facts.fact { model.as_deref() } else { None };
        let model = named.or(self.identity.model.as_deref()).unwrap_or(UNNAMED_MODEL);
        let is_guessed = self.spending.charge(facts, update, model, settings);
        self.spending.meter.count(update);
        is_guessed.then(|| model.into())
    }

    fn identify(&mut self, facts: &Facts) {
        self.dropped += self.identity.add_labels(&facts.labels);
        match &facts.fact {
            Fact::Start { start, .. } => self.identity.start(start, facts.hints.hosted),
            Fact::Message { model: model @ Some(_), .. } if facts.agent.is_none() => {
                self.identity.model.clone_from(model)
            }
            _ => {}
        }
    }

    fn keep_account(&mut self, facts: &Facts, update: &Update, agent: &Agent, now: Option<u64>) {
        // An import's closing events have no time of their own, and are not of today.
        let now = now.filter(|_| !facts.replayed || self.account.began == 0);
        self.account.note_time(facts.ts.map(|ts| (ts * 1e3) as u64).or(now).unwrap_or(0));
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

    /// `time` is in Unix milliseconds.
    pub(super) fn write(&mut self, ruling: &Ruling, agent: &Agent, time: u64) {
        for entry in &ruling.entries {
            self.logbook.write(entry);
        }
        self.account.trouble += ruling.trouble;
        if let Some(first) = &ruling.first_stop {
            self.account.keep_first_stop(first.clone());
        }
        let point = Point { step: agent.current().serial(), agent: agent.id(), time, health: 1.0 - ruling.fall };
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
