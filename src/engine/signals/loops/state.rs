//! Whether repeating is what the user asked for.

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
}

impl Family for Loops {
    type Taken = Self;

    fn take_prompt(taken: &mut Self, prompt: &Prompt) {
        taken.asks_repetition = prompt.mentions(&REPEATEDLY);
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Self, _: &mut Consequences) {
        if let Happening::Request(_) = occasion.happening {
            self.clone_from(taken);
        }
    }
}
