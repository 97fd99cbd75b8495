//! Whether repeating is what the user asked for, and what queries have brought.

use super::passages::{Passages, passages_in};
use crate::engine::read::effects::Effect;
use crate::engine::read::fingerprint::Tag;
use crate::engine::read::output::OutputContent;
use crate::engine::read::phrase::Phrase;
use crate::engine::read::prompt::Prompt;
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

static REPEATEDLY: Phrase = Phrase::new(
    &[
        r"\b([0-9]+|two|three|four|five|six|ten|twenty|hundred|several|many|multiple) (times|copies|instances|identical|duplicate|test messages)|\b(twice|repeat|repeatedly|load test|stress|rate.?limit[a-z]*|429|throttl[a-z]*|every [0-9]+)\b",
    ],
    &["([0-9]+|два|три|пять|десять|сто|несколько) раз|повтор|дважды|лимит|кажды[ей] [0-9]"],
    &["[0-9两三四五六七八九十百千] ?(次|遍|条)|重复|每隔|压测|限流"],
);

#[apply(stored)]
pub struct Loops {
    /// The request is for something to be done many times.
    pub asks_repetition: bool,
    pub passages: Passages,
}

#[apply(stored)]
pub struct Taken {
    asks_repetition: bool,
    passages: Vec<Tag>,
}

impl Family for Loops {
    type Taken = Taken;

    fn take_prompt(taken: &mut Taken, prompt: &Prompt) {
        taken.asks_repetition = prompt.mentions(&REPEATEDLY);
    }

    fn take_output(taken: &mut Taken, output: &OutputContent) {
        if output.call.is_none_or(|call| call.effects.contains(Effect::Queries)) {
            taken.passages = passages_in(output.text, output.key);
        }
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Taken, _: &mut Consequences) {
        match occasion.happening {
            Happening::Request(_) => *self = Self { asks_repetition: taken.asks_repetition, ..Self::default() },
            Happening::Wake(_) => self.passages = Passages::default(),
            Happening::Result(call) if call.facts().does(Effect::Queries) => {
                self.passages.note_result(occasion.agent.tag(), &taken.passages);
            }
            Happening::Result(call) if call.is_new_work() => self.passages.stale_queries = 0,
            _ => {}
        }
    }
}
