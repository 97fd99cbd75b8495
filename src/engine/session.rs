//! A session's state, and the order in which an event passes through its parts.

use super::config::Settings;
use super::facts::deeds::Deed;
use super::facts::{Fact, Facts};
use super::history::{History, Place, Update};
use super::judge::Judge;
use super::record::Record;
use super::retries::Retries;
use super::scoring::{OwnCost, Profile, Scoring, Spent};
use super::spans::{Span, Spans};
use super::verdict::{Alert, Axes, Judgement, Verdict};

/// So many events lost in a row mean that the fault is in the state, not in the events.
const LOST_TO_RESTART: u8 = 3;
/// A longer wait for an event is someone who has gone to lunch, and no time spent in trouble.
const LONGEST_GAP_SECONDS: f64 = 600.0;

#[apply(stored)]
pub struct Lasting {
    record: Record,
    history: History,
    retries: Retries,
    spans: Option<Box<Spans>>,
}

#[derive(Clone, Debug, Default)]
pub struct Session {
    id: String,
    lasting: Lasting,
    scoring: Scoring,
    lost_in_a_row: u8,
}

impl Session {
    pub fn new(id: String) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn from_parts(id: String, lasting: Lasting, scoring: Scoring) -> Self {
        Self { id, lasting, scoring, lost_in_a_row: 0 }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// What outlives any change of profile or signals.
    pub fn lasting(&self) -> &Lasting {
        &self.lasting
    }

    pub fn record(&self) -> &Record {
        &self.lasting.record
    }

    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.lasting.record
    }

    pub fn history(&self) -> &History {
        &self.lasting.history
    }

    pub fn scoring(&self) -> &Scoring {
        &self.scoring
    }

    /// `None` unless its work is known from the spans of traces.
    pub fn spans(&self) -> Option<&Spans> {
        self.lasting.spans.as_deref()
    }

    /// The events that a span stands for, which are then to be observed. There are none if hooks or a client report the
    /// session's work too: each call would look like its own repeat.
    pub fn events_of(&mut self, span: &Span) -> Vec<Facts> {
        let meter = self.record().meter();
        if self.spans().is_none() && (meter.steps() > 0 || meter.calls() > 0) {
            return Vec::new();
        }
        self.lasting.spans.get_or_insert_default().events(span)
    }

    /// Restarts scoring if it was done under another profile or other signals.
    pub fn adopt(&mut self, profile: &Profile) {
        if !self.scoring.is_under(profile) {
            self.restart_scoring(profile);
        }
        self.scoring.drop_ignored(profile, self.lasting.record.stops_mut());
    }

    fn restart_scoring(&mut self, profile: &Profile) {
        self.scoring = Scoring::new(profile);
        self.lasting.record.stops_mut().abandon();
    }

    /// `now` is the server's clock in milliseconds; a replay has none.
    pub fn observe(&mut self, facts: &Facts, now: Option<u64>, profile: &Profile, settings: &Settings) -> Judgement {
        if let Some(verdict) = self.lasting.retries.verdict_for(&self.id, facts) {
            return verdict.into();
        }
        self.adopt(profile);
        if !facts.hints.traced && matches!(facts.fact, Fact::Message { .. } | Fact::Call { .. } | Fact::Result { .. }) {
            self.lasting.spans = None;
        }
        let before = self.record().meter().spent();
        self.lasting.record.hear(facts, now, settings);
        let place = self.admit(facts);
        let mut alerts = self.end_turns(place, facts, profile, settings);
        let mut update = self.lasting.history.add(place, facts);
        if !facts.hints.only_counts {
            self.lasting.record.follow(facts, &update, &self.lasting.history.agents()[place]);
        }
        if let Some(spans) = self.lasting.spans.as_mut().filter(|_| update.new_step) {
            update.new_step = spans.count_step(&facts.fact);
        }
        self.lasting.record.own_levels_mut().read(facts, &update, &settings.axes);
        let unpriced = self.lasting.record.charge(facts, &update, settings);
        let spent = self.spent_since(before);
        let wasted_tokens = self.lasting.record.follow_cache(facts, &update, spent.dollars);
        self.note_answer(place, facts, &update);
        self.undo_own_mute(place, &update, now);
        let mut judge = self.score(place, &update, profile, settings);
        alerts.extend(unpriced.map(|model| judge.report_unpriced(&model)));
        alerts.extend(wasted_tokens.map(|tokens| judge.report_lost_cache(tokens)));
        let does = |deed| update.described.is_some() && facts.call().is_some_and(|call| call.facts.does(deed));
        if does(Deed::EditsSettings) || does(Deed::Mutes) || facts.offer.is_some_and(|offer| offer.is_unreported_edit) {
            alerts.push(judge.report_settings_edit(does(Deed::Mutes)));
        }
        let mut judgement = judge.judge(facts, update.new_step, spent);
        judge.plot(facts.ts.map(|ts| (ts * 1e3) as u64).or(now).unwrap_or(0), judgement.verdict.health);
        judgement.alerts.append(&mut alerts);
        self.lasting.retries.remember(facts, &judgement.verdict);
        self.lost_in_a_row = 0;
        judgement
    }

    fn spent_since(&self, before: Spent) -> Spent {
        let now = self.record().meter().spent();
        Spent {
            seconds: (now.seconds - before.seconds).min(LONGEST_GAP_SECONDS),
            dollars: now.dollars - before.dollars,
        }
    }

    /// A mute that came while the agent's own `mute` was running is the agent's doing.
    fn undo_own_mute(&mut self, place: Place, update: &Update, now: Option<u64>) {
        let Lasting { record, history, .. } = &mut self.lasting;
        let agent = &history.agents()[place];
        if let Some(call) =
            update.answered.and_then(|number| agent.call(number)).filter(|call| call.facts().does(Deed::Mutes))
        {
            record.unmute_if_muted_within(agent.calls_in(call.step()).len() as u64, now.unwrap_or(0));
        }
    }

    fn note_answer(&mut self, place: Place, facts: &Facts, update: &Update) {
        let Lasting { record, history, .. } = &mut self.lasting;
        let agent = &history.agents()[place];
        if let (Some(call), Fact::Result { output, .. }) =
            (update.answered.and_then(|number| agent.call(number)), &facts.fact)
        {
            record.account_mut().note_answer(call, output.failure.as_ref(), agent);
        }
    }

    fn admit(&mut self, facts: &Facts) -> Place {
        let Lasting { record, history, .. } = &mut self.lasting;
        let (place, evicted) = history.admit(facts);
        if let Some(agent) = evicted {
            self.scoring.forget(&agent, record.stops_mut());
            record.count_dropped_agent();
        }
        place
    }

    fn end_turns(&mut self, place: Place, facts: &Facts, profile: &Profile, settings: &Settings) -> Vec<Alert> {
        let (mut alerts, is_prompt) = (Vec::new(), self.history().agents()[place].is_prompted_by(facts));
        for ended in self.lasting.history.turns_ended_by(place, facts) {
            let update = self.lasting.history.end_turn(ended);
            let mut judge = self.score(ended, &update, profile, settings);
            judge.card.end_turn(judge.record.stops_mut());
            alerts.extend(judge.review_stops());
            if judge.agent.id().is_none() || matches!(facts.fact, Fact::End(_)) {
                judge.record.account_mut().end_trial();
            }
            if ended == place && is_prompt {
                judge.card.begin_turn(judge.record.stops_mut());
            }
        }
        alerts
    }

    fn score<'a>(
        &'a mut self,
        place: Place,
        update: &Update,
        profile: &'a Profile,
        settings: &'a Settings,
    ) -> Judge<'a> {
        let Lasting { record, history, .. } = &mut self.lasting;
        let agent = &history.agents()[place];
        let card = self.scoring.card_mut(agent);
        record.count(update);
        card.update(update, agent, history.turn(), profile);
        card.set_own_costs(record.own_levels().values().filter_map(|(name, level)| {
            let weight = Some(settings.axes.get(name)?.weight as f32).filter(|weight| *weight > 0.0)?;
            Some(OwnCost { signal: profile.catalog().find(name)?, level, cost: weight * level })
        }));
        Judge { session: &self.id, agent, card, record, profile, settings }
    }

    /// The answer to an event that could not be scored.
    pub fn lose(&mut self, facts: &Facts, profile: &Profile) -> Judgement {
        self.lost_in_a_row += u8::from(facts.fact != Fact::Lost);
        if self.lost_in_a_row >= LOST_TO_RESTART {
            self.lasting.history.forget_agents();
            self.restart_scoring(profile);
            self.lost_in_a_row = 0;
        }
        let agent = self.history().agents().iter().find(|agent| agent.id() == facts.agent.as_deref());
        let levels = agent.and_then(|agent| self.scoring.card(agent)?.levels());
        let health = levels.map_or(1.0, |levels| levels.health(profile));
        Judgement { lost: true, ..Verdict::plain(&self.id, facts.agent.as_deref(), health, Axes::of(levels)).into() }
    }
}
