//! A place in a sentence, from which words of a class can be taken.

use super::class::Class;
use super::phrases;
use super::tokens::{Token, TokenKind};
use crate::engine::read::paths::looks_like_path;

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [Token<'a>]);

impl<'a> Cursor<'a> {
    pub fn is_word_of(word: &str, class: Class) -> bool {
        phrases::beginning_with(word).iter().any(|(known, words)| *known == class && words.len() == 1)
    }

    /// Takes the longest phrase whose class `choose` makes something of.
    pub fn take_with<T>(&mut self, choose: impl Fn(Class) -> Option<T>) -> Option<T> {
        let is_here =
            |words: &[String]| self.0[1..].iter().map(|token| &token.lower).take(words.len() - 1).eq(&words[1..]);
        let mut entries = self.0.first()?.phrases.iter();
        let (chosen, length) =
            entries.find_map(|(class, words)| Some((choose(*class).filter(|_| is_here(words))?, words.len())))?;
        self.0 = &self.0[length..];
        Some(chosen)
    }

    pub fn take(&mut self, classes: &[Class]) -> bool {
        self.take_with(|class| classes.contains(&class).then_some(())).is_some()
    }

    pub fn skip(&mut self, classes: &[Class]) {
        while self.take(classes) {}
    }

    pub fn take_token(&mut self) -> Option<&'a Token<'a>> {
        self.0.split_off_first()
    }

    pub fn take_path(&mut self) -> Option<&'a str> {
        let path = self.0.first()?.written.trim_start_matches('@');
        // "3/6" is a fraction, and "UI/UX" two words.
        (looks_like_path(path) && path.contains(|c: char| c.is_lowercase() || c == '.'))
            .then(|| self.take_token())?
            .map(|_| path)
    }

    pub fn is_at(mut self, classes: &[Class]) -> bool {
        self.take(classes)
    }

    pub fn is_at_kind(self, kind: TokenKind) -> bool {
        self.0.first().is_some_and(|token| token.kind == kind)
    }

    pub fn is_at_clause_end(self) -> bool {
        self.0.first().is_none_or(Token::is_break) || self.is_at(&[Class::Conjunction])
    }

    /// This place, and each after it.
    pub fn places(self) -> impl Iterator<Item = Self> {
        (0..self.0.len()).map(move |place| Self(&self.0[place..]))
    }

    pub fn has(self, classes: &[Class]) -> bool {
        self.places().any(|place| place.is_at(classes))
    }

    /// The words from here up to a later place.
    pub fn up_to(self, later: Self) -> Self {
        Self(&self.0[..self.0.len() - later.0.len()])
    }

    /// The words from here to the end of their clause.
    pub fn clause(self) -> Self {
        self.places().skip(1).find(|place| place.is_at_clause_end()).map_or(self, |end| self.up_to(end))
    }
}
