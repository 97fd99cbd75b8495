//! A long run of steps with no report and nothing to show.
//!
//! Some models never narrate, subagents report only at the end, and an audit is meant to read everything. Those get a
//! note. It is certain only for a main agent that does narrate, once the run is out of all proportion to the request.

use super::state::Turns;
use crate::engine::history::Silence;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// Silent steps, after a short question.
const FROM: u32 = 34;
const FULL: u32 = 48;
/// Silent steps that are too many for a task of any size.
const ANY_TASK: u32 = 50;
/// Remarks on the way that show an agent to be one that reports as it goes.
const HABIT: u32 = 3;

pub fn signal() -> Signal<Turns> {
    Signal::on_step("silent_run", Axis::ToolSpam, read)
        .says(
            "{n} steps have passed with no report and no change made.",
            "Tell the user what you have found so far and what you still need.",
        )
        .costs(0.5, 0.8)
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    let (Silence { steps, runs, .. }, agent, request) = (context.step.silence(), context.agent, context.turn.request());
    let grew = steps > context.earlier.last().map_or(0, |step| step.silence().steps);
    // A client that never sends the agent's text has not shown it to be silent.
    if !grew || !agent.sends_messages() {
        return None;
    }
    // Running something is nearer to a result than looking around is, so it counts half.
    let hit = Hit::graded(steps, steps as f32 - runs as f32 / 2.0, FROM, FULL)?;
    let outgrew_question =
        request.understood && request.is_short_question && !request.asks_thoroughness && agent.narrations() > 0;
    let fell_silent = agent.narrations() >= HABIT && steps >= ANY_TASK;
    Some(hit.noted_unless(agent.id().is_none() && (outgrew_question || fell_silent)))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::asked;

    #[test]
    fn a_requested_audit_is_only_noted() {
        let silent =
            |request| asked(request).say("Let me have a look at the code.").times(56, |s, n| s.look(n).say(""));
        silent("Which module sets the currency?").assert_stopped_by("silent_run");
        silent("Read every module, and list the uses of local time.").assert_noted("silent_run");
    }
}
