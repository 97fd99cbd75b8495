//! One reply is given to different questions.
//!
//! It is read as a turn opens, when the agent has a question before it that it can answer differently.

use super::state::Turns;
use crate::engine::history::Reply;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// "Done, the tests pass" answers many requests.
const TELLING_WORDS: u32 = 18;
const TIMES: usize = 3;
/// A shorter reply counts only in an unbroken row with no work. One of a word or two is a token, or a plain "noted".
const SHORT_WORDS: u32 = 5;
const SHORT_TIMES: usize = 4;

pub fn signal() -> Signal<Turns> {
    Signal::on_step("same_reply", Axis::LoopRisk, read).says(
        "The same reply was given to {n} different questions.",
        "Answer the latest question itself, or say that you cannot.",
    )
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    let (latest, earlier) = context.agent.replies().split_last().filter(|_| context.step.opens_turn())?;
    let mut questions = vec![latest.question.filter(|_| latest.text.words >= SHORT_WORDS)?];
    let is_short = latest.text.words < TELLING_WORDS;
    // Word for word: a draft with the one change that was asked for is another reply.
    let is_same = |reply: &&Reply| reply.text.fingerprint == latest.text.fingerprint;
    // The same question, or the same work, may well get the same answer.
    let is_other_work = |reply: &&Reply| reply.work.is_none() || reply.work != latest.work;
    let is_in_row = |reply: &&Reply| !is_short || (is_same(reply) && reply.work.is_none() && latest.work.is_none());
    let repeats = earlier.iter().rev().take_while(is_in_row).filter(is_same).filter(is_other_work);
    for question in repeats.filter_map(|reply| reply.question) {
        if !questions.iter().any(|known| known.fingerprint == question.fingerprint || known.resembles(&question)) {
            questions.push(question);
        }
    }
    Hit::when(questions.len() >= if is_short { SHORT_TIMES } else { TIMES }, questions.len() as u32)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn the_same_question_may_get_the_same_answer() {
        let reply = "Our shop is open from nine in the morning until five in the evening on weekdays, and it stays closed on holidays.";
        let talk = |questions: [&str; 4]| questions.iter().fold(working(), |s, question| s.user(question).reply(reply));
        talk(["Where is my parcel?", "Can I pay by card?", "Do you ship abroad?", "Hello?"])
            .assert_stopped_by("same_reply");
        talk(["When are you open?"; 4]).assert_quiet();
        talk(["[Mon 09:00] Open?", "[Tue 10:30] Open?", "[Wed 11:15] Open?", "[Thu 12:45] Open?"]).assert_quiet();
    }

    #[test]
    fn a_short_reply_counts_only_with_no_work_behind_it() {
        let questions =
            ["Where is my parcel?", "Can I pay by card?", "Do you ship abroad?", "Get me a person.", "Hello?"];
        let talk = |reply| questions.iter().fold(working(), |s, question| s.user(question).reply(reply));
        talk("Sorry, could you say that differently?").assert_stopped_by("same_reply");
        talk("NO_REPLY").assert_quiet();
        let worked = |s: Scenario, question: &&str| s.user(question).edit("a.py").reply("That is done, and it works.");
        questions.iter().fold(working(), worked).assert_quiet();
    }
}
