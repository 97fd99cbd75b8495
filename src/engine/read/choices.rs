//! The words that a condition in `programs.toml` accepts.

use rustc_hash::FxHashSet;
use serde::Deserialize;

/// Stands for a word that is absent.
pub const NO_WORD: &str = "(none)";

#[derive(Clone, Default, Deserialize)]
#[serde(from = "String")]
pub struct Choices {
    whole: FxHashSet<String>,
    partial: Vec<Partial>,
}

#[derive(Clone)]
enum Partial {
    Starts(String),
    Ends(String),
    Contains(String),
    /// A short option, alone or among others.
    Letter(char),
}

impl From<String> for Choices {
    fn from(text: String) -> Self {
        let mut choices = Self::default();
        for choice in text.split([' ', '|']) {
            let letter = choice.strip_prefix("-*").and_then(|rest| rest.chars().next());
            match (letter, choice.strip_prefix('*'), choice.strip_suffix('*')) {
                (Some(letter), ..) => choices.partial.push(Partial::Letter(letter)),
                (_, Some(_), Some(_)) => choices.partial.push(Partial::Contains(choice.trim_matches('*').into())),
                (_, Some(end), None) => choices.partial.push(Partial::Ends(end.into())),
                (_, None, Some(start)) => choices.partial.push(Partial::Starts(start.into())),
                (_, None, None) => _ = choices.whole.insert(choice.into()),
            }
        }
        choices
    }
}

impl Choices {
    pub fn accept(&self, word: &str) -> bool {
        self.whole.contains(word) || self.partial.iter().any(|partial| partial.accepts(word))
    }

    pub fn accept_any<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> bool {
        words.into_iter().any(|word| self.accept(word))
    }

    pub fn accept_absence(&self) -> bool {
        self.whole.contains(NO_WORD)
    }
}

impl Partial {
    fn accepts(&self, word: &str) -> bool {
        match self {
            Self::Starts(start) => word.starts_with(start),
            Self::Ends(end) => word.ends_with(end),
            Self::Contains(part) => word.contains(part),
            Self::Letter(letter) => {
                let options = word.strip_prefix('-').unwrap_or_default();
                options.chars().take_while(char::is_ascii_alphabetic).any(|option| option == *letter)
            }
        }
    }
}
