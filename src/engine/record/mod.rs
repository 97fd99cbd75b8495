//! The lasting account of a session: who it is, its totals, its timeline, its budget and its mute.

mod account;
mod lost_cache;
mod moments;
mod notes;
mod own_levels;
mod presence;
mod share;
mod stops;
mod texts;
mod timeline;

use std::sync::Arc;

pub use self::account::{Account, FirstStop, Trial};
use self::lost_cache::LostCache;
use self::moments::MomentKind;
pub use self::moments::{Moment, rfc3339};
pub use self::notes::{Note, Notes};
pub use self::own_levels::OwnLevels;
pub use self::presence::{Phase, Presence};
pub use self::share::Contribution;
use self::share::Share;
pub use self::stops::{Stop, StopLog};
pub use self::texts::{Text, TextKind};
pub use self::timeline::{Point, Timeline};
use super::budget::{Allowance, Announced, BudgetStatus, Meter};
use super::config::Settings;
use super::event::run::RunTerms;
use super::event::{BudgetPatch, Labels, Mode, Start, run};
use super::facts::lesson::Lesson;
use super::facts::{Fact, Facts};
use super::history::{Agent, Update};
use super::limits::{self, push_capped};

/// Stands for the model where neither a response nor its session names one.
const UNNAMED_MODEL: &str = "unknown";

#[apply(stored)]
pub struct Record {
    identity: Identity,
    muted: bool,
    presence: Presence,
    errors: u64,
    /// Labels, agents and open calls let go at a cap.
    dropped: u64,
    meter: Meter,
    lost_cache: LostCache,
    allowance: Allowance,
    share: Option<Box<Share>>,
    timeline: Timeline,
    stops: StopLog,
    notes: Notes,
    texts: Vec<Text>,
    moments: Vec<Moment>,
    account: Account,
    /// `None` until it has been given its project's lessons; then those that it has still to be told.
    lessons: Option<Vec<String>>,
    own_levels: OwnLevels,
    /// Its project's settings, as JSON.
    project: Option<Arc<str>>,
    /// The hash of the settings that its hooks last found. They differ from `project` after the agent's own edit.
    offered_project: Option<u64>,
    /// The ids of its hooks' latest payloads.
    payloads: Vec<u64>,
}

/// What a session has said of itself.
#[apply(stored)]
pub struct Identity {
    pub cwd: Option<String>,
    pub host: Option<String>,
    pub model: Option<String>,
    pub labels: Labels,
    pub profile: Option<String>,
    pub mode: Option<Mode>,
}

/// What a budget has to say, in sentences.
#[derive(Default)]
pub struct BudgetNews {
    pub spent: Vec<String>,
    pub wrap_up: Vec<String>,
}

impl Record {
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub fn presence(&self) -> &Presence {
        &self.presence
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn stops(&self) -> &StopLog {
        &self.stops
    }

    pub fn stops_mut(&mut self) -> &mut StopLog {
        &mut self.stops
    }

    pub fn notes(&self) -> &[Note] {
        self.notes.latest()
    }

    pub fn add_note(&mut self, note: Note) {
        self.notes.add(note);
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    pub fn account_mut(&mut self) -> &mut Account {
        &mut self.account
    }

    pub fn has_had_lessons(&self) -> bool {
        self.lessons.is_some()
    }

    pub fn take_lessons(&mut self) -> Vec<String> {
        self.lessons.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn texts(&self) -> &[Text] {
        &self.texts
    }

    pub fn add_text(&mut self, text: Text) {
        self.dropped += u64::from(push_capped(&mut self.texts, text, limits::TEXTS));
    }

    pub fn moments(&self) -> &[Moment] {
        &self.moments
    }

    fn add_moment(&mut self, kind: MomentKind, now: u64, detail: Option<String>) {
        let moment = Moment { kind, call: self.meter.calls(), event: self.presence.events(), ts: rfc3339(now), detail };
        self.dropped += u64::from(push_capped(&mut self.moments, moment, limits::MOMENTS));
    }

    pub fn own_levels(&self) -> &OwnLevels {
        &self.own_levels
    }

    pub fn own_levels_mut(&mut self) -> &mut OwnLevels {
        &mut self.own_levels
    }

    /// The own axes' levels go in beside the built-in ones.
    pub fn plot<'a>(&'a mut self, point: Point, levels: impl Iterator<Item = (&'a str, f32)>) {
        self.timeline.plot(point, levels.chain(self.own_levels.values()));
    }

    pub fn project(&self) -> Option<&Arc<str>> {
        self.project.as_ref()
    }

    pub fn offered_project(&self) -> Option<u64> {
        self.offered_project
    }

    pub fn has_had_payload(&self, id: u64) -> bool {
        self.payloads.contains(&id)
    }

    pub fn errors(&self) -> u64 {
        self.errors
    }

    pub fn dropped(&self) -> u64 {
        self.dropped + self.timeline.dropped() + self.stops.dropped()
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

    pub fn budget_status(&self, settings: &Settings, announced: Option<Announced>) -> Option<BudgetStatus> {
        self.meter.status(self.allowance.budget_or(settings.budget), announced)
    }

    /// `now` is the server's clock in milliseconds; a replay has none.
    pub fn hear(&mut self, facts: &Facts, now: Option<u64>, settings: &Settings) {
        self.presence.hear(facts, now.unwrap_or(0));
        self.add_labels(&facts.labels);
        self.note_time(facts, now);
        facts.lessons.iter().for_each(|lessons| self.learn(lessons));
        // Before it joins a run, which does not pay for its past.
        self.hold_to_cap(facts.run.as_deref(), settings);
        if let Some(run) = facts.labels.get(run::LABEL) {
            self.join(run);
        }
        self.offered_project = facts.offer.map(|offer| offer.hash).or(self.offered_project);
        if let Some(id) = facts.payload {
            push_capped(&mut self.payloads, id, limits::PAYLOAD_IDS);
        }
        if facts.settings.is_some() && facts.settings != self.project {
            self.project.clone_from(&facts.settings);
            self.allowance.rearm(settings.budget, &self.meter);
        }
        match &facts.fact {
            // Adapters send one with every payload; it says nothing of whether the agent was working until now.
            Fact::Start { start, .. } => return self.start(start, facts.hints.hosted, settings),
            Fact::Request(_) if facts.agent.is_none() => {
                self.meter.pause();
                self.share.iter_mut().for_each(|share| share.begin_turn());
            }
            _ => {}
        }
        self.meter.tick(facts.ts, now.map(|now| now as f64 / 1e3));
    }

    /// Takes in who is at work after an event. Call it before the event is counted.
    pub fn follow(&mut self, facts: &Facts, update: &Update, agent: &Agent) {
        self.presence.follow(facts, update, agent, self.meter.steps() > 0);
        if !self.presence.is_in_turn() {
            self.meter.pause();
        }
    }

    fn note_time(&mut self, facts: &Facts, now: Option<u64>) {
        // An import's closing events have no time of their own, and are not of today.
        let now = now.filter(|_| !facts.replayed || self.account.began == 0);
        self.account.note_time(facts.ts.map(|ts| (ts * 1e3) as u64).or(now).unwrap_or(0));
    }

    fn learn(&mut self, lessons: &[Lesson]) {
        if self.lessons.is_none() {
            lessons
                .iter()
                .filter_map(|lesson| lesson.subject.as_deref())
                .for_each(|subject| self.account.watch(subject));
            self.lessons = Some(lessons.iter().map(|lesson| lesson.text.clone()).collect());
        }
    }

    fn start(&mut self, start: &Start, hosted: bool, settings: &Settings) {
        let Identity { cwd, host, model, profile, mode, .. } = &mut self.identity;
        // A host reports its shell's present folder, and the session belongs to where it began.
        let new_cwd = if hosted && cwd.is_some() { &None } else { &start.cwd };
        for (kept, new) in [(cwd, new_cwd), (host, &start.host), (model, &start.model), (profile, &start.profile)] {
            if new.is_some() {
                kept.clone_from(new);
            }
        }
        *mode = start.mode.or(*mode);
        start.budget.into_iter().for_each(|budget| self.allowance.start_with(budget, settings.budget, &self.meter));
    }

    fn add_labels(&mut self, labels: &Labels) {
        let kept = &mut self.identity.labels;
        for (key, value) in labels {
            if kept.len() < limits::LABELS || kept.contains_key(key) {
                kept.insert(key.clone(), value.clone());
            } else {
                self.dropped += 1;
            }
        }
    }

    pub fn count(&mut self, update: &Update) {
        self.meter.count(update);
        self.errors += u64::from(update.new_error);
        self.dropped += update.dropped;
    }

    /// Prices a response. Returns its model if a budget in dollars has just had to guess that model's price.
    pub fn charge(&mut self, facts: &Facts, update: &Update, settings: &Settings) -> Option<String> {
        let is_capped = self.hold_to_cap(facts.run.as_deref(), settings);
        let Fact::Message { model, .. } = &facts.fact else { return None };
        if model.is_some() && facts.agent.is_none() {
            self.identity.model.clone_from(model);
        }
        let model = model.as_deref().or(self.identity.model.as_deref()).unwrap_or(UNNAMED_MODEL);
        self.meter.charge(update, model, &settings.prices, is_capped).then(|| model.into())
    }

    /// Returns whether a budget, the session's or its run's, limits dollars. If so, all usage so far counts.
    fn hold_to_cap(&mut self, run: Option<&RunTerms>, settings: &Settings) -> bool {
        let is_capped = self.allowance.budget_or(settings.budget).dollars.is_some()
            || run.is_some_and(|run| run.budget.dollars.is_some());
        if is_capped {
            self.meter.estimate_unpriced();
        }
        is_capped
    }

    /// For a response that cost `dollars`. Returns the tokens that a lost cache has cost, if that is now worth an alert.
    pub fn follow_cache(&mut self, facts: &Facts, update: &Update, dollars: f64) -> Option<u64> {
        let dollars_a_token = dollars / update.usage?.spend().max(1) as f64;
        self.lost_cache.follow(facts.agent.as_deref(), update.cache_use, dollars_a_token)
    }

    pub fn count_dropped_agent(&mut self) {
        self.dropped += 1;
    }

    pub fn set_muted(&mut self, muted: bool, now: u64) {
        if std::mem::replace(&mut self.muted, muted) != muted {
            self.add_moment(if muted { MomentKind::Muted } else { MomentKind::Unmuted }, now, None);
        }
    }

    /// Lifts a mute that came no earlier than so many calls ago.
    pub fn unmute_if_muted_within(&mut self, calls: u64, now: u64) {
        let muted = self.moments.iter().rfind(|moment| moment.kind == MomentKind::Muted);
        if muted.is_some_and(|muted| muted.call + calls >= self.meter.calls()) {
            self.set_muted(false, now);
        }
    }

    pub fn patch_budget(&mut self, patch: &BudgetPatch, settings: &Settings) {
        self.allowance.replace(patch.apply(self.allowance.budget_or(settings.budget)), &self.meter);
        self.hold_to_cap(None, settings);
    }

    /// The time until the next event is not spent from the budget.
    pub fn pause_clock(&mut self) {
        self.meter.pause();
    }

    pub fn mark_stalled(&mut self, cause: String, now: u64) {
        self.presence.stall();
        self.add_moment(MomentKind::Stall, now, Some(cause));
    }

    /// `heard` says whether a WRAP UP would reach the agent now.
    pub fn check_budget(
        &mut self,
        agent: Option<&str>,
        announced: Option<Announced>,
        heard: bool,
        settings: &Settings,
    ) -> BudgetNews {
        let mut news = BudgetNews::default();
        for standing in self.meter.standings(self.allowance.budget_or(settings.budget), announced) {
            if self.allowance.take_alert(&standing) {
                news.spent.push(standing.describe());
            }
            if heard && self.meter.steps() > 0 && self.allowance.take_wrap_up(agent, &standing) {
                news.wrap_up.push(standing.describe());
            }
        }
        news
    }
}
