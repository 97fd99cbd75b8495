//! Read as a turn opens, since the last reply of a turn comes when nothing can be injected any more.

use super::*;

pub fn signal() -> Signal {
    Signal::on_step("swelling_replies", Axis::TokenBurn, read).says(
        "Each of your last {n} replies was longer than the one before.",
        "Answer only the latest question, briefly.",
    )
}

fn read(context: &StepContext) -> Option<Hit> {
    let replies = context.agent.replies().iter().rev().map(|reply| reply.text.words as f32);
    let (latest, grown) =
        (replies.clone().next().filter(|_| context.step.opens_turn())?, growth(replies.clone(), 1.05));
    let first = replies.clone().nth(grown as usize)?;
    let idle = context
        .agent
        .replies()
        .iter()
        .rev()
        .take(grown as usize)
        .all(|reply| reply.work.is_none() && reply.question.is_some());
    Hit::when(grown >= 5 && latest >= 150.0 && latest >= 2.0 * first, grown)
        .map(|hit| hit.noted_unless(idle && grown >= 6 && latest >= 250.0))
}
