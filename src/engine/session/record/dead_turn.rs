//! A turn that did not come to its own end: an error ended it, or the agent ended the host that runs it.
//!
//! If a person is there, they go on at once. So the operator is told only once the silence has lasted.

use serde::{Deserialize, Serialize};

use crate::engine::event::TurnError;
use crate::engine::facts::Facts;
use crate::engine::history::{Agent, Update};
use crate::engine::read::effects::Effect;
use crate::engine::read::fact::Fact;

const AFTER_RESTART: &str = "Your last turn ran a command that restarts the gateway you run in, and no reply of yours \
                             followed. Tell the user what was done, and reply before you restart it again.";

#[apply(stored)]
pub struct DeadTurn {
    cause: Option<Death>,
    /// The operator is yet to hear of it.
    is_due: bool,
    /// What they have heard of. That episode lasts until the model works again.
    reported: Option<TurnError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Death {
    Error { class: TurnError, resets: Option<String> },
    OwnHostEnded,
}

impl DeadTurn {
    /// For an event of the main agent. `ends_turn` says that it ends an open turn. Returns what the agent is to be told.
    pub fn follow(
        &mut self,
        facts: &Facts,
        update: &Update,
        agent: &Agent,
        ends_turn: bool,
        is_scheduled: bool,
    ) -> Option<&'static str> {
        let has_ended_host = self.cause == Some(Death::OwnHostEnded);
        let call = update.described.and_then(|number| agent.call(number));
        if update.is_prompt {
            self.revive();
            return has_ended_host.then_some(AFTER_RESTART);
        }
        // A transcript may tell of the words before a call only after that call.
        let is_alive = update.new_step && (update.new_text || call.is_some())
            || update.new_text && agent.calls_in(agent.current().number()).is_empty();
        if is_alive || update.denied.is_some() {
            self.revive();
        }
        if call.is_some() || (ends_turn && facts.ending.is_normal()) {
            self.reported = None;
        }
        if call.is_some_and(|call| call.facts().does(Effect::EndsOwnHost)) {
            self.cause = Some(Death::OwnHostEnded);
            self.is_due = true;
        }
        match facts.ending.error {
            // The dying host's own error says less than what killed it.
            Some(class) if ends_turn && self.cause != Some(Death::OwnHostEnded) => {
                self.cause = Some(Death::Error { class, resets: facts.ending.resets.clone() });
                // A job's next tick tries again by itself, so only a streak of them is news.
                self.is_due = !is_scheduled && self.reported != Some(class);
            }
            None if facts.fact == Fact::TurnEnd && ends_turn && facts.ending.is_normal() => self.revive(),
            _ => {}
        }
        None
    }

    fn revive(&mut self) {
        self.cause = None;
        self.is_due = false;
    }

    pub fn is_due(&self) -> bool {
        self.is_due
    }

    pub fn error(&self) -> Option<TurnError> {
        match self.cause {
            Some(Death::Error { class, .. }) => Some(class),
            _ => None,
        }
    }

    /// In sentences. A restart is no death until the silence has shown it to be one.
    pub fn describe(&self) -> Option<String> {
        Some(match self.cause.as_ref()? {
            Death::OwnHostEnded if self.is_due => return None,
            Death::OwnHostEnded => "The agent restarted its own gateway, and the turn got no reply.".into(),
            Death::Error { class, resets: None } => format!("The turn ended on {}.", class.describe()),
            Death::Error { class, resets: Some(time) } => {
                format!("The turn ended on {}. It resets {time}.", class.describe())
            }
        })
    }

    /// What the operator is now to hear, if anything.
    pub fn report(&mut self) -> Option<String> {
        std::mem::take(&mut self.is_due).then_some(())?;
        self.reported = self.error();
        self.describe()
    }
}
