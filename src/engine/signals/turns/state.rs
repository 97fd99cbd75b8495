//! How the main agent's latest reply is worded, and what the last few prompts have had in common.

use super::wording;
use crate::engine::history::Step;
use crate::engine::read::fingerprint::Key;
use crate::engine::read::prompt::Prompt;
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

/// A complaint that lies more messages back is about something else.
const COMPLAINT_MEMORY: u8 = 3;

#[apply(stored)]
pub struct Turns {
    /// The session's step in which the main agent last spoke, and how.
    last_words: (u32, Words),
    pub asked: Asked,
    complaint: Option<Complaint>,
    /// The step that answers a second complaint.
    third_attempt: Option<u32>,
    /// Turns in a row in which an acknowledgement was answered with another, and with no call.
    pub acknowledgements: u32,
    was_acknowledged: bool,
}

#[apply(stored)]
#[derive(Copy)]
pub struct Words {
    pub writes_a_call: bool,
    pub announces_a_step: bool,
    only_acknowledges: bool,
}

#[apply(stored)]
#[derive(Copy)]
pub struct Asked {
    pub about_markup: bool,
    pub for_a_plan: bool,
}

/// The user has said that something still fails.
#[apply(stored)]
struct Complaint {
    messages_since: u8,
    /// The agent has changed something since.
    was_attempted: bool,
}

#[apply(stored)]
pub struct Taken {
    words: Words,
    asked: Asked,
    still_fails: bool,
}

impl Turns {
    /// How a step is worded, if the agent meant to end its turn with it.
    pub fn last_words(&self, step: &Step) -> Option<Words> {
        let (serial, words) = self.last_words;
        (step.is_last_word() && step.serial() == serial).then_some(words)
    }

    pub fn is_third_attempt(&self, step: &Step) -> bool {
        self.third_attempt == Some(step.number())
    }

    fn note_request(&mut self, taken: &Taken, step: &Step) {
        self.asked = taken.asked;
        self.acknowledgements = 0;
        self.was_acknowledged = false;
        let earlier = self.complaint.take().filter(|complaint| complaint.messages_since < COMPLAINT_MEMORY);
        match earlier {
            Some(Complaint { was_attempted: true, .. }) if taken.still_fails => {
                self.third_attempt = Some(step.number())
            }
            _ if taken.still_fails => self.complaint = Some(Complaint::default()),
            Some(complaint) => {
                self.complaint = Some(Complaint { messages_since: complaint.messages_since + 1, ..complaint })
            }
            None => {}
        }
    }
}

impl Family for Turns {
    type Taken = Taken;

    fn take_prompt(taken: &mut Taken, prompt: &Prompt) {
        taken.asked = Asked {
            about_markup: prompt.mentions(&wording::ASKS_ABOUT_MARKUP),
            for_a_plan: prompt.mentions(&wording::ASKS_FOR_A_PLAN),
        };
        taken.still_fails = wording::says_it_still_fails(&prompt.own_words);
    }

    fn take_nudge(taken: &mut Taken, text: &str) {
        taken.words.only_acknowledges = wording::only_acknowledges(text);
    }

    fn take_reply(taken: &mut Taken, text: &str, _: Key) {
        taken.words = Words {
            writes_a_call: wording::writes_a_call(text),
            announces_a_step: wording::announces_a_step(text),
            only_acknowledges: wording::only_acknowledges(text),
        };
    }

    fn follow(&mut self, Occasion { agent, happening, .. }: &Occasion, taken: &Taken, _: &mut Consequences) {
        if let (Happening::Result(call), Some(complaint)) = (happening, &mut self.complaint) {
            complaint.was_attempted |= call.edited() || call.facts().has_side_effects;
        }
        match happening {
            _ if agent.id().is_some() => {}
            Happening::Request(_) => self.note_request(taken, agent.current()),
            Happening::Wake(_) => {
                let goes_round = self.was_acknowledged && self.last_words.1.only_acknowledges;
                self.was_acknowledged = taken.words.only_acknowledges;
                self.acknowledgements = if goes_round && self.was_acknowledged { self.acknowledgements + 1 } else { 0 };
            }
            Happening::Response(response) if response.has_new_text && response.step.serial() >= self.last_words.0 => {
                self.last_words = (response.step.serial(), taken.words);
            }
            Happening::Call(..) => self.was_acknowledged = false,
            _ => {}
        }
    }
}
