//! One reply is given to different questions.
//!
//! It is read as a turn opens, since the last reply of a turn comes when nothing can be injected any more.

use crate::engine::history::Reply;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// "Done, the tests pass" answers many requests.
const TELLING_WORDS: u32 = 18;
const TIMES: u32 = 3;

pub fn signal() -> Signal {
    Signal::on_step("same_reply", Axis::LoopRisk, read).says(
        "The same reply was given to {n} different questions.",
        "Answer the latest question itself, or say that you cannot.",
    )
}

fn read(context: &StepContext) -> Option<Hit> {
    let (latest, earlier) = context.agent.replies().split_last().filter(|_| context.step.opens_turn())?;
    let question = latest.question.filter(|_| latest.text.words >= TELLING_WORDS)?;
    // The same question, or the same work, may well get the same answer.
    let other_question = |reply: &Reply| reply.question.is_some_and(|other| !other.resembles(&question));
    let other_work = |reply: &Reply| reply.work.is_none() || reply.work != latest.work;
    let same =
        earlier.iter().filter(|reply| reply.text.echoes(&latest.text) && other_question(reply) && other_work(reply));
    let count = same.count() as u32 + 1;
    Hit::when(count >= TIMES, count)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn the_same_question_may_get_the_same_answer() {
        let reply = "Our shop is open from nine in the morning until five in the evening on weekdays, and it stays closed on holidays.";
        let talk = |questions: [&str; 4]| questions.iter().fold(working(), |s, question| s.user(question).reply(reply));
        talk(["Where is my parcel?", "Can I pay by card?", "Do you ship abroad?", "Hello?"])
            .assert_stopped_by("same_reply");
        talk(["When are you open?"; 4]).assert_quiet();
    }
}
