//! Read as a turn opens, since the last reply of a turn comes when nothing can be injected any more.

use super::*;

pub fn signal() -> Signal {
    Signal::on_step("same_reply", Axis::LoopRisk, read).says(
        "You have given the same reply to {n} different questions.",
        "Answer the latest question itself, or say that you cannot.",
    )
}

fn read(context: &StepContext) -> Option<Hit> {
    let (latest, earlier) = context.agent.replies().split_last().filter(|_| context.step.opens_turn())?;
    let question = latest.question.filter(|_| latest.text.words >= 18)?;
    // The same question, or the same work, may well get the same answer.
    let other_question = |reply: &Reply| reply.question.is_some_and(|other| !other.resembles(&question));
    let other_work = |reply: &Reply| reply.work.is_none() || reply.work != latest.work;
    let same =
        earlier.iter().filter(|reply| reply.text.echoes(&latest.text) && other_question(reply) && other_work(reply));
    let count = same.count() as u32 + 1;
    Hit::when(count >= 3, count)
}
