//! The first half of an event's way: history, the record and the families of signals take it in. Nothing is decided yet.

use std::sync::LazyLock;

use super::jobs::LoneTick;
use super::lasting::Lasting;
use crate::engine::config::Settings;
use crate::engine::config::custom_rule::Watched;
use crate::engine::facts::Facts;
use crate::engine::history::{Agent, AgentIndex, Call, History, Update};
use crate::engine::read::effects::Effect;
use crate::engine::read::fact::Fact;
use crate::engine::scoring::Spent;
use crate::engine::signals::{Consequences, Family, Happening, Occasion, Response, Taken};

/// A longer wait for an event is someone who has gone to lunch, and no time spent in trouble.
const LONGEST_GAP_SECONDS: f64 = 600.0;

/// An event as it comes to a session.
#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    pub facts: &'a Facts,
    /// The server's clock in milliseconds; a replay has none.
    pub now: Option<u64>,
    pub settings: &'a Settings,
}

/// An event that has been taken in. Judging needs one, so it cannot come first.
pub struct TakenIn {
    pub update: Update,
    /// What it adds to the session's time and dollars; and the dollars in all, if it changed them.
    pub spent: Spent,
    pub dollars: Option<f64>,
    /// A model whose price a budget has just had to guess.
    pub unpriced_model: Option<String>,
    pub consequences: Consequences,
    pub lone_tick: Option<LoneTick>,
}

impl Incoming<'_> {
    pub fn taken(&self) -> &Taken {
        static NOTHING: LazyLock<Taken> = LazyLock::new(Taken::default);
        self.facts.taken.as_deref().unwrap_or(&NOTHING)
    }
}

impl Lasting {
    /// For an event that is applied again, `cost_then` is [`TakenIn::dollars`] as it was the first time.
    /// `ends_turn` says that it has just ended its agent's open turn.
    pub(super) fn take_in(
        &mut self,
        place: AgentIndex,
        incoming: Incoming,
        ends_turn: bool,
        cost_then: Option<Option<f64>>,
    ) -> TakenIn {
        let (Incoming { facts, now, settings }, before) = (incoming, self.record.meter().spent());
        let mut update = self.history.add(place, facts.occurrence());
        if let Some(spans) = self.spans.as_mut().filter(|_| update.new_step) {
            update.new_step = spans.count_step(&facts.fact);
        }
        let agent = &self.history.agents()[place];
        let unpriced_model = self.record.take_in(facts, &update, agent, now, settings);
        if let Some(dollars) = cost_then {
            self.record.spending.meter.restore_dollars(dollars.unwrap_or(before.dollars));
        }
        // A mute that came while the agent's own `mute` was running is the agent's doing.
        let answered = update.answered.and_then(|number| agent.call(number));
        if let Some(call) = answered.filter(|call| call.facts().does(Effect::Mutes)) {
            self.record.unmute_if_muted_within(agent.calls_in(call.step()).len() as u64, now.unwrap_or(0));
        }
        let after = self.record.meter().spent();
        let spent = Spent {
            seconds: (after.seconds - before.seconds).min(LONGEST_GAP_SECONDS),
            dollars: after.dollars - before.dollars,
        };
        let mut consequences = Consequences::default();
        if !facts.hints.only_counts {
            self.record.count_waste(facts, &update, agent, spent.dollars, settings);
            each_happening(facts, &update, agent, &self.history, spent.dollars, |happening| {
                let occasion = Occasion { agent, turn: self.history.turn(), happening };
                self.families.follow(&occasion, incoming.taken(), &mut consequences);
            });
        }
        if let Some(call) = answered {
            self.record.last_check.follow(call, consequences.check);
        }
        let mut lone_tick = None;
        if agent.id().is_none() && !facts.hints.only_counts {
            let mut news = self.jobs.follow(facts, &update, agent, spent.dollars, ends_turn);
            consequences.alerts.append(&mut news.alerts);
            lone_tick = news.lone_tick;
            self.record.waste.add_idle_turn(news.idle_dollars);
            if ends_turn {
                self.record.account.end_turn(self.history.turns(), facts.ending.error);
            }
            let reminder = self.record.dead_turn.follow(facts, &update, agent, ends_turn, self.jobs.is_scheduled());
            self.record.reminders.extend(reminder.filter(|_| self.record.reminders.is_empty()).map(String::from));
        }
        for step in consequences.changed_steps.drain(..) {
            update.mark_changed(step);
        }
        let dollars = (after.dollars != before.dollars).then_some(after.dollars);
        TakenIn { update, spent, dollars, unpriced_model, consequences, lone_tick }
    }
}

fn each_happening(
    facts: &Facts,
    update: &Update,
    agent: &Agent,
    history: &History,
    dollars: f64,
    mut tell: impl FnMut(Happening),
) {
    let call = |number: Option<u32>| agent.call(number?);
    let own = match &facts.fact {
        Fact::Start { start, .. } => start.model.as_deref().map(Happening::Model),
        Fact::Request(request) if agent.id().is_none() => Some(Happening::Request(request)),
        Fact::Nudge { .. } if update.is_prompt && agent.id().is_none() => Some(Happening::Wake(history.steps())),
        Fact::Message { model, .. } => update.message.map(|step| {
            let usage = update.usage.filter(|_| update.replaced_usage.is_none());
            let (step, model) = (agent.step(step), model.as_deref());
            Happening::Response(Response { step, has_new_text: update.new_text, model, usage, dollars })
        }),
        Fact::Approval { .. } => match update.denied {
            Some(denial) => agent.call(denial.call).map(|call| Happening::Denial(call, denial)),
            None => call(update.granted).map(Happening::Consent),
        },
        _ => call(update.described).map(|call| Happening::Call(call, agent.targets_of(call))),
    };
    own.into_iter().chain(call(update.answered).map(Happening::Result)).for_each(&mut tell);
    for matched in facts.matches.iter().filter(|matched| matched.sample > 0.0) {
        // Hosts tell of a call again and again, and only the first time counts.
        let step = match matched.on {
            None | Some(Watched::UserMessage) => Some(agent.current().number()),
            Some(Watched::AssistantMessage) => update.message,
            Some(Watched::ToolCall) => call(update.described).map(Call::step),
            Some(Watched::ToolResult) => call(update.answered).map(Call::step),
        };
        if let Some(step) = step {
            let call = if matched.on == Some(Watched::ToolCall) { update.described } else { update.answered };
            tell(Happening::Match { name: &matched.name, step, narrowed_to: call.filter(|_| matched.is_narrowed) });
        }
    }
}
