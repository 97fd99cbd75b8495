//! What a person wrote to the agent.
//!
//! In doubt it errs towards permission: what permits is read from the whole message, and what restricts only from the
//! orders among the person's own words.

use super::fingerprint::Key;
use super::orders::{self, Directive, Orders};
use super::own_words::own_words;
use super::paths::{Path, looks_like_path};
use super::phrase::Phrase;
use super::prose::Prose;
use super::words::{anchors_in, clauses, lower};
use crate::engine::limits;

/// Instructions stand at the start of a message; what follows at length is pasted material.
const READ_BYTES: usize = 16_384;
/// A longer message is a brief or a paste, and may ask for anything.
const LONG_BYTES: usize = 1500;
/// A longer message that ends in a question mark is a task with a question in it.
const QUESTION_WORDS: u32 = 30;

/// Words so common that they tell the language.
static COMMON: Phrase = Phrase::new(
    &[r"\b(the|and|to|this|that|for|with|please|fix|add|make|is|of|my|it|are|you)\b"],
    &["[ыэ]| и | что | не |ой |ть "],
    &["[请这们吗说么为测试问给帮别]|一下|修复|修改"],
);
/// It may say yes to whatever was proposed.
static AGREES: Phrase = Phrase::new(
    &[
        r"^(y|yes|yep|yeah|yup|sure|ok|okay|alright|great|perfect|good|nice|lgtm|approved?|[0-9])\b",
        r"\b(go ahead|go on|go for it|do it|do that|do so|proceed|continue|looks (good|right|fine)|you (can|may)|feel free|allowed|never mind)\b",
    ],
    &["^(да|ок|ага|хорошо|отлично)( |$)|давай|продолжай|действуй|можно|можешь|разрешаю"],
    &["^(好|可以|行|是的|对|继续|没问题|同意|确认)"],
);
static RETRY: Phrase = Phrase::new(
    &[r"\b(again|retry|once more|one more time|repeat)\b"],
    &["ещ[её] раз|снова|повтори|опять"],
    &["再试|再来|重试|重复|重新"],
);
static THOROUGH: Phrase = Phrase::new(
    &[
        r"\b(every|all|each|whole|entire|full|fully|complete|thorough(ly)?|exhaustive|carefully|deep|detail(s|ed)?|depth|audit|investigate|review|research|elaborate|expand|longer|anywhere|everywhere)\b",
    ],
    &["(^| )(вс[её]|всех|весь|кажд|полн|подробн|тщательн|целиком|исследуй|изучи|аудит|везде)"],
    &["所有|全部|每个|完整|详细|仔细|彻底|全面|审查|调查|研究"],
);

/// What history keeps of a prompt.
#[apply(stored)]
pub struct Request {
    pub prose: Option<Prose>,
    /// It is in a language whose phrases are known, so a missing permission means something.
    pub understood: bool,
    pub named: Vec<Path>,
    pub asks_retry: bool,
    /// It asks for everything, or at length.
    pub asks_thoroughness: bool,
    pub is_short_question: bool,
}

/// A prompt while its content is still there.
pub struct Prompt<'a> {
    pub text: &'a str,
    pub lower: String,
    /// Without what was pasted, quoted or added by a harness.
    pub own_words: String,
    /// Those among its own words.
    pub orders: Orders,
    pub request: Request,
    pub key: Key,
    /// It says yes to something, is long, or is in a language that is not known.
    is_open_ended: bool,
}

impl<'a> Prompt<'a> {
    pub fn new(text: &'a str, key: Key) -> Self {
        let text = &text[..text.floor_char_boundary(READ_BYTES)];
        let (lower, own_words, prose) = (lower(text), own_words(text), Prose::of_question(text, key));
        let is_long = text.len() > LONG_BYTES;
        let paths = anchors_in(text).filter(|word| looks_like_path(word)).filter_map(|word| Path::new(word, key));
        let request = Request {
            prose,
            understood: COMMON.is_in(&lower),
            named: paths.take(limits::PATHS).collect(),
            asks_retry: is_long || RETRY.is_in(&lower),
            asks_thoroughness: is_long || THOROUGH.is_in(&lower),
            is_short_question: text.trim_end().ends_with(['?', '？'])
                && prose.is_some_and(|prose| prose.words <= QUESTION_WORDS),
        };
        let mut parts = clauses(&lower).flat_map(|clause| clause.split([',', '，', '!', '！']));
        let is_open_ended = is_long || !request.understood || parts.any(|part| AGREES.is_in(part.trim()));
        drop(parts);
        Self { text, orders: orders::read(&own_words), lower, own_words, request, key, is_open_ended }
    }

    pub fn is_long(&self) -> bool {
        self.text.len() > LONG_BYTES
    }

    pub fn mentions(&self, phrase: &Phrase) -> bool {
        phrase.is_in(&self.lower)
    }

    /// It has the phrase, or could mean it without saying so.
    pub fn may_allow(&self, phrase: &Phrase) -> bool {
        self.is_open_ended || self.mentions(phrase)
    }

    pub fn has(&self, directive: &Directive) -> bool {
        self.orders.directives.contains(directive)
    }
}
