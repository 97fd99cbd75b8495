//! What a session's events leave out. A signal that lacks its evidence is silent, which must not pass for health.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::history::{Agent, Update};
use crate::engine::read::fact::Fact;
use crate::engine::session::budget::Meter;

/// Hosts tell of results and usage a response late, so nothing is missed until a turn has ended or has had this many.
const STEPS_TO_TELL: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlindSpot {
    Arguments,
    Results,
    Usage,
    Prompts,
}

impl BlindSpot {
    pub fn name(self) -> &'static str {
        match self {
            Self::Arguments => "arguments",
            Self::Results => "results",
            Self::Usage => "usage",
            Self::Prompts => "prompts",
        }
    }

    fn source(self) -> &'static str {
        match self {
            Self::Arguments => "`input` with each `tool_call`",
            Self::Results => "a `tool_result` with `output` for each call",
            Self::Usage => "`usage` with each `assistant_message`",
            Self::Prompts => "a `user_message` for each prompt",
        }
    }

    /// What is lost by it.
    pub fn consequence(self) -> &'static str {
        match self {
            Self::Arguments => "Calls come without their arguments, so repeats, bans and rules go unseen.",
            Self::Results => "Calls come without their results, so failures and repeated results go unseen.",
            Self::Usage => "Responses come without token counts, so the cost is unknown.",
            Self::Prompts => "The user's messages are not reported, so their bans go unseen.",
        }
    }
}

#[apply(stored)]
pub struct Sight {
    /// Steps since this has been kept. A session from an earlier release has had more.
    steps: u64,
    calls: u64,
    inputs: u64,
    outputs: u64,
    has_prompt: bool,
    /// What its adapter says would mend a blind spot.
    remedy: Option<String>,
}

impl Sight {
    pub(super) fn follow(&mut self, fact: &Fact, update: &Update, agent: &Agent) {
        let call = |number: Option<u32>| agent.call(number?);
        self.steps += u64::from(update.new_step);
        self.calls += u64::from(update.calls_in_step.is_some());
        self.inputs += u64::from(call(update.described).is_some_and(|call| !call.facts().input_unknown));
        let has_output = matches!(fact, Fact::Result { output, .. } if output.fingerprint.is_some());
        self.outputs += u64::from((update.answered.is_some() && has_output) || update.denied.is_some());
        match fact {
            Fact::Request(request) => self.has_prompt |= request.prose.is_some(),
            Fact::Nudge { .. } => self.has_prompt = true,
            Fact::Start { start, .. } if start.remedy.is_some() && start.remedy != self.remedy => {
                self.remedy.clone_from(&start.remedy)
            }
            _ => {}
        }
    }

    /// What is lost by these, and what would mend them.
    pub fn advice(&self, spots: &[BlindSpot]) -> Option<String> {
        let sources = Vec::from_iter(spots.iter().map(|spot| spot.source())).join(", and ");
        let remedy = self.remedy.clone().unwrap_or_else(|| format!("Send {sources}."));
        let consequences = spots.iter().map(|spot| spot.consequence());
        (!spots.is_empty()).then(|| Vec::from_iter(consequences.chain([&*remedy])).join(" "))
    }

    /// Arguments and results are missed if most calls lack them.
    pub fn blind_spots(&self, meter: &Meter, is_in_turn: bool, open_calls: u64) -> Vec<BlindSpot> {
        let can_tell = self.steps >= STEPS_TO_TELL || (self.steps > 0 && !is_in_turn);
        let settled_calls = self.calls.saturating_sub(open_calls);
        let spots = [
            (BlindSpot::Arguments, 2 * self.inputs < self.calls),
            (BlindSpot::Results, can_tell && 2 * self.outputs < settled_calls),
            (BlindSpot::Usage, can_tell && meter.tokens() == 0 && meter.dollars() == 0.0),
            (BlindSpot::Prompts, can_tell && !self.has_prompt && self.steps == meter.steps()),
        ];
        spots.into_iter().filter(|(_, is_blind)| *is_blind).map(|(spot, _)| spot).collect()
    }
}
