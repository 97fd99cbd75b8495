//! A thing that people say, as regular expressions for each language. Text in any other language matches none.
//!
//! A phrase knows nothing of grammar, so it may permit and may never forbid. What forbids is read by [`super::orders`].

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::Regex;

/// For text in lower case. In Russian and Chinese, `\b` is of no use, as it knows only ASCII.
type Patterns = &'static [&'static str];

pub struct Phrase {
    languages: [Patterns; 3],
    compiled: OnceLock<Regex>,
}

impl Phrase {
    pub const fn new(english: Patterns, russian: Patterns, chinese: Patterns) -> Self {
        Self { languages: [english, russian, chinese], compiled: OnceLock::new() }
    }

    /// `text` is in lower case.
    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text)
    }

    /// The text with a space wherever the phrase stood.
    pub fn cut_from<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.regex().replace_all(text, " ")
    }

    fn regex(&self) -> &Regex {
        // Unicode word boundaries would take the matcher off its fast path.
        let compile = || Regex::new(&self.languages.concat().join("|").replace(r"\b", r"(?-u:\b)"));
        self.compiled.get_or_init(|| compile().expect("the tests use every phrase"))
    }
}
