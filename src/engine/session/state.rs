//! A session's state, and the way of an event through it: it is taken in, scored, judged, and written down.

use super::draft::Draft;
use super::intake::Incoming;
use super::judge::Judge;
use super::lasting::Lasting;
use super::record::{BlindSpot, Incident, PastAlert, Phase, Record, Ruling, When};
use super::spans::{Span, Spans};
use super::verdict::{Alert, Axes, Judgement, Verdict};
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::custom_rule::Deadline;
use crate::engine::event::{Body, Event, run};
use crate::engine::facts::Facts;
use crate::engine::history::{Agent, AgentIndex, History, Update};
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::{Key, Tag};
use crate::engine::read::rules::{name_of, tag_of};
use crate::engine::scoring::{OwnCost, Profile, Scoring, Subject};
use crate::engine::signals::Families;

/// So many events lost in a row mean that the fault is in the state, not in the events.
const LOST_TO_RESTART: u8 = 3;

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

    pub fn families(&self) -> &Families {
        &self.lasting.families
    }

    pub fn subject<'a>(&'a self, agent: &'a Agent) -> Subject<'a> {
        Subject { agent, turn: self.history().turn(), families: self.families() }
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
        self.scoring.drop_ignored(profile, &mut self.lasting.record.logbook.stops);
    }

    fn restart_scoring(&mut self, profile: &Profile) {
        self.scoring = Scoring::new(profile);
        self.lasting.record.logbook.stops.abandon();
    }

    /// Whether a host's event would tell it nothing new. `false` is always safe.
    pub fn knows(&self, event: &Event, key: Key) -> bool {
        let record = self.record();
        match &event.body {
            // The label of a run is also how a server that has restarted finds its sessions.
            Body::SessionStart(_) if event.settings.is_some() || event.labels.contains_key(run::LABEL) => false,
            Body::SessionStart(start) => {
                record.identity.has_all_of(start, &event.labels)
                    && record.presence.phase() != Phase::Ended
                    && (start.budget.is_none() || start.budget == record.spending.started_with())
            }
            _ if event.hints.unmarked || event.can_inject => false,
            _ => self.history().agent_named(event.agent.as_deref()).is_some_and(|agent| agent.knows(event, key)),
        }
    }

    /// `recorded` is the ruling that the event got when it happened, if it is being applied again. The scores are then
    /// worked out as ever, so that they can go on, and the record gets that ruling.
    pub fn observe(&mut self, incoming: Incoming, profile: &Profile, recorded: Option<&Ruling>) -> Judgement {
        let facts = incoming.facts;
        if let Some(verdict) = self.lasting.retries.verdict_for(&self.id, facts) {
            return verdict.into();
        }
        self.adopt(profile);
        if !facts.hints.traced && matches!(facts.fact, Fact::Message { .. } | Fact::Call { .. } | Fact::Result { .. }) {
            self.lasting.spans = None;
        }
        let mut draft = Draft::default();
        let place = self.admit(facts, &mut draft);
        let in_effect = self.reinterpret(place, incoming, profile, recorded, &mut draft);
        let incoming = Incoming { facts: in_effect.as_ref().unwrap_or(facts), ..incoming };
        let ends_turn = incoming.facts.fact == Fact::TurnEnd && !self.history().agents()[place].is_turn_over();
        self.end_turns(place, incoming, profile, &mut draft);
        let taken_in = self.lasting.take_in(place, incoming, ends_turn, recorded.map(|ruling| ruling.dollars));
        let verdict = self.score(place, &taken_in.update, incoming, profile).judge(incoming, &taken_in, &mut draft);
        let lone_tick = taken_in.lone_tick.map(|tick| Box::new((tick, self.record().identity.clone())));
        let mut broken = taken_in.consequences.broken;
        broken.append(&mut draft.broken);
        broken.dedup();
        let has_diverged = recorded.is_some_and(|ruling| ruling.entries != draft.ruling.entries);
        let ruling = recorded.cloned().unwrap_or(draft.ruling);
        let judgement = self.write(
            place,
            incoming,
            Judgement { alerts: draft.alerts, ruling, lone_tick, broken, ..verdict.into() },
        );
        // These scores would follow STOPs that were never given.
        if has_diverged {
            self.restart_scoring(profile);
        }
        self.lost_in_a_row = 0;
        judgement
    }

    fn admit(&mut self, facts: &Facts, draft: &mut Draft) -> AgentIndex {
        let (place, evicted) = self.lasting.history.admit(facts.occurrence());
        if let Some(agent) = evicted {
            self.scoring.forget(&agent, &mut draft.ruling);
            self.lasting.record.count_dropped_agent();
        }
        place
    }

    /// What an event comes to, if that is not what it says. The end of a turn is none if the agent is sent back, and a
    /// prompt is not the user's if a stop hook is known to send it.
    fn reinterpret(
        &mut self,
        place: AgentIndex,
        incoming: Incoming,
        profile: &Profile,
        recorded: Option<&Ruling>,
        draft: &mut Draft,
    ) -> Option<Facts> {
        let (facts, agent) = (incoming.facts, &self.history().agents()[place]);
        match &facts.fact {
            Fact::Request(request) if self.lasting.jobs.is_stop_hook_message(facts) => {
                let fact = Fact::Nudge { text: request.prose.map(|prose| prose.fingerprint) };
                Some(Facts { fact, ..facts.clone() })
            }
            Fact::TurnEnd if facts.ending.is_normal() && agent.id().is_none() && !agent.is_turn_over() => {
                let update = self.lasting.history.mark_last_word(place);
                self.score(place, &update, incoming, profile).judge_last_word(incoming, draft);
                draft.broken = self.rules_broken_by_ending(place, incoming, profile);
                recorded.unwrap_or(&draft.ruling).text_for_agent()?;
                let update = self.lasting.history.send_back(place);
                self.score(place, &update, incoming, profile);
                Some(Facts { fact: Fact::Poll, can_inject: false, ..facts.clone() })
            }
            _ => None,
        }
    }

    /// An agent that was sent back has been counted already.
    fn rules_broken_by_ending(&self, place: AgentIndex, incoming: Incoming, profile: &Profile) -> Vec<Tag> {
        let agent = &self.history().agents()[place];
        let card = self.scoring.card(agent).filter(|_| !agent.was_sent_back());
        let readings = card.map_or(&[][..], |card| card.readings_in(agent.current().number()));
        let was_read =
            |name: &str| readings.iter().any(|reading| profile.catalog().signal(reading.signal).name() == name);
        let rules = incoming.settings.rules.custom.iter().filter(|rule| rule.deadline() == Some(Deadline::TurnEnd));
        rules.filter(|rule| was_read(&rule.name)).map(|rule| tag_of(&rule.name)).collect()
    }

    /// An event may end its own agent's turn, and its subagents'.
    fn end_turns(&mut self, place: AgentIndex, incoming: Incoming, profile: &Profile, draft: &mut Draft) {
        let event = incoming.facts.occurrence();
        let is_prompt = self.history().agents()[place].is_prompted_by(event);
        for ended in self.lasting.history.turns_ended_by(place, event) {
            let update = self.lasting.history.end_turn(ended);
            let mut judge = self.score(ended, &update, incoming, profile);
            judge.close_turn(incoming, draft);
            let Judge { subject, card, record, .. } = judge;
            if subject.agent.id().is_none() || matches!(event.fact, Fact::End(_)) {
                record.account.end_trial();
            }
            if ended == place && is_prompt {
                card.begin_turn(&mut draft.ruling);
            }
        }
    }

    fn score<'a>(
        &'a mut self,
        place: AgentIndex,
        update: &Update,
        incoming: Incoming,
        profile: &'a Profile,
    ) -> Judge<'a> {
        let Lasting { record, history, families, .. } = &mut self.lasting;
        let subject = Subject { agent: &history.agents()[place], turn: history.turn(), families };
        let card = self.scoring.card_mut(subject.agent);
        card.update(update, subject, incoming.taken(), profile);
        card.set_own_costs(record.own_levels.values().filter_map(|(name, level)| {
            let weight = Some(incoming.settings.axes.get(name)?.weight as f32).filter(|weight| *weight > 0.0)?;
            Some(OwnCost { signal: profile.catalog().find(name)?, level, cost: weight * level })
        }));
        Judge { session: &self.id, subject, card, record, profile }
    }

    /// Puts the ruling into the record, and completes the judgement from both.
    fn write(
        &mut self,
        place: AgentIndex,
        Incoming { facts, now, settings }: Incoming,
        mut judgement: Judgement,
    ) -> Judgement {
        let time = facts.ts.map(|ts| (ts * 1e3) as u64).or(now).unwrap_or(0);
        // The STOPs have a log of their own.
        for alert in judgement.alerts.iter().filter(|alert| alert.kind != AlertKind::Stop) {
            self.log_alert(alert, time);
        }
        let Lasting { record, history, retries, .. } = &mut self.lasting;
        record.write(&judgement.ruling, &history.agents()[place], When { time, turn: history.turns() });
        for name in judgement.broken.iter().filter_map(|tag| name_of(*tag, &settings.rules)) {
            record.account.count(Incident::RuleBroken(name));
        }
        judgement.verdict.inject = judgement.ruling.text_for_agent().map(String::from);
        let counted = judgement.ruling.counted_stops();
        judgement.stops = counted.filter_map(|number| record.logbook.stops.numbered(number)).cloned().collect();
        judgement.contribution = facts.run.as_ref().and_then(|_| record.contribution()).map(Box::new);
        retries.remember(facts, &judgement.verdict);
        judgement
    }

    pub(super) fn log_alert(&mut self, alert: &Alert, time: u64) {
        let (turn, record) = (self.history().turns(), self.record_mut());
        record.logbook.add_alert(PastAlert {
            kind: alert.kind,
            agent: alert.agent.clone(),
            detail: alert.detail.clone(),
            call: record.meter().calls(),
            turn,
            event: record.presence.events(),
            ts: When { time, turn }.ts(),
        });
    }

    /// The alerts since the latest prompt, but for a silence that has ended.
    pub fn open_alerts(&self) -> impl Iterator<Item = &PastAlert> {
        let record = self.record();
        record.logbook.alerts.iter().filter(move |alert| match alert.kind {
            AlertKind::Stall => alert.event == record.presence.events(),
            AlertKind::TurnFailed if record.dead_turn.describe().is_none() => false,
            _ => alert.turn == self.history().turns(),
        })
    }

    pub fn blind_spots(&self) -> Vec<BlindSpot> {
        let in_latest_step = |agent: &Agent| {
            agent.calls_in(agent.current().number()).iter().filter(|call| call.is_open()).count() as u64
        };
        let (record, running) = (self.record(), self.history().agents().iter().map(in_latest_step).sum());
        record.sight.blind_spots(record.meter(), record.presence.is_in_turn(), running)
    }

    /// The answer to an event that could not be scored.
    pub fn lose(&mut self, facts: &Facts, profile: &Profile) -> Judgement {
        self.lost_in_a_row += u8::from(facts.fact != Fact::Lost);
        if self.lost_in_a_row >= LOST_TO_RESTART {
            self.lasting.history.forget_agents();
            self.restart_scoring(profile);
            self.lost_in_a_row = 0;
        }
        let agent = self.history().agent_named(facts.agent.as_deref());
        let levels = agent.and_then(|agent| self.scoring.card(agent)?.levels());
        let health = levels.map_or(1.0, |levels| levels.health(profile));
        Judgement { lost: true, ..Verdict::plain(&self.id, facts.agent.as_deref(), health, Axes::of(levels)).into() }
    }
}
