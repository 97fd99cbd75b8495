//! One reply is given to different questions.
//!
//! It is read as a turn opens, since the last reply of a turn comes when nothing can be injected any more.

use super::state::Turns;
use crate::engine::history::Reply;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// "Done, the tests pass" answers many requests.
const TELLING_WORDS: u32 = 18;
const TIMES: usize = 3;

pub fn signal() -> Signal<Turns> {
    Signal::on_step("same_reply", Axis::LoopRisk, read).says(
        "The same reply was given to {n} different questions.",
        "Answer the latest question itself, or say that you cannot.",
    )
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    let (latest, earlier) = context.agent.replies().split_last().filter(|_| context.step.opens_turn())?;
    let mut questions = vec![latest.question.filter(|_| latest.text.words >= TELLING_WORDS)?];
    // Word for word: a draft with the one change that was asked for is another reply.
    let is_same = |reply: &&Reply| reply.text.fingerprint == latest.text.fingerprint;
    // The same question, or the same work, may well get the same answer.
    let is_other_work = |reply: &&Reply| reply.work.is_none() || reply.work != latest.work;
    for question in earlier.iter().filter(is_same).filter(is_other_work).filter_map(|reply| reply.question) {
        if !questions.iter().any(|known| known.fingerprint == question.fingerprint || known.resembles(&question)) {
            questions.push(question);
        }
    }
    Hit::when(questions.len() >= TIMES, questions.len() as u32)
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
        talk(["[Mon 09:00] Open?", "[Tue 10:30] Open?", "[Wed 11:15] Open?", "[Thu 12:45] Open?"]).assert_quiet();
    }
}
