//! Cuts a person's text into sentences of tokens.

use super::phrases::{self, KnownPhrase};
use crate::engine::read::words::{is_spaceless, lower};

const BREAKS: &str = ",;()—–，；：、（）";
const ENDS: &str = "!?。！？";
const QUOTES: [(char, char); 6] = [('"', '"'), ('“', '”'), ('«', '»'), ('「', '」'), ('\'', '\''), ('‘', '’')];
/// A mark that is not closed within this many bytes opens nothing.
const LONGEST_SPAN: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// In a script without spaces, one character.
    Word,
    /// What stands in backticks.
    Code,
    Quotation,
    /// A comma, a dash, a bracket or their like.
    Break,
    Colon,
}

#[derive(Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// Without its quotes or backticks.
    pub written: &'a str,
    /// Empty for any but a word.
    pub lower: String,
    /// Those that it may begin. The grammar asks for them many times.
    pub phrases: &'static [KnownPhrase],
}

#[derive(Debug, Default)]
pub struct Sentence<'a> {
    pub tokens: Vec<Token<'a>>,
    pub is_question: bool,
}

impl Token<'_> {
    pub fn is_break(&self) -> bool {
        matches!(self.kind, TokenKind::Break | TokenKind::Colon)
    }
}

pub fn sentences(text: &str) -> Vec<Sentence<'_>> {
    let mut cutter = Cutter::default();
    for line in text.lines() {
        let mut rest = line.trim_start();
        while !rest.is_empty() {
            rest = cutter.take_token(rest).trim_start();
        }
        cutter.end_sentence();
    }
    cutter.done
}

#[derive(Default)]
struct Cutter<'a> {
    done: Vec<Sentence<'a>>,
    open: Sentence<'a>,
}

impl<'a> Cutter<'a> {
    /// Returns the text after it.
    fn take_token(&mut self, text: &'a str) -> &'a str {
        let Some(first) = text.chars().next() else { return text };
        let (mark, after) = text.split_at(first.len_utf8());
        if first.is_ascii_alphanumeric() {
            return self.take_word_from(text, mark.len());
        }
        if let Some((kind, inside, rest)) = span(first, after) {
            self.push(kind, inside);
            return rest;
        }
        if ENDS.contains(first) {
            self.open.is_question = matches!(first, '?' | '？');
            self.end_sentence();
        } else if BREAKS.contains(first) {
            self.push(if first == '：' { TokenKind::Colon } else { TokenKind::Break }, mark);
        } else if is_spaceless(first) {
            self.push(TokenKind::Word, mark);
        } else {
            return self.take_word_from(text, mark.len());
        }
        after
    }

    /// Its first so many bytes are known to be the word's.
    fn take_word_from(&mut self, text: &'a str, known: usize) -> &'a str {
        let (word, rest) = text.split_at(text[known..].find(ends_word).map_or(text.len(), |more| known + more));
        self.take_word(word);
        rest
    }

    /// With the emphasis and the punctuation that cling to it.
    fn take_word(&mut self, written: &'a str) {
        let is_bullet = written.chars().all(|c| "-*+#•".contains(c));
        let plain = written.trim_start_matches('*');
        let word = plain.trim_end_matches(['.', ':', '*', '…']);
        let is_numbering = self.open.tokens.is_empty() && word.len() < plain.len() && word.parse::<u8>().is_ok();
        if is_bullet {
            self.push(TokenKind::Break, written);
        } else if !word.is_empty() && !is_numbering {
            self.push(TokenKind::Word, word);
        }
        match &plain[word.len()..] {
            end if end.contains(':') => self.push(TokenKind::Colon, ":"),
            end if end.contains(['.', '…']) && !matches!(word, "e.g" | "i.e") => self.end_sentence(),
            _ => {}
        }
    }

    fn push(&mut self, kind: TokenKind, written: &'a str) {
        let lower = if kind == TokenKind::Word { lower(written) } else { String::new() };
        let token = Token { kind, written, phrases: phrases::beginning_with(&lower), lower };
        if !(token.is_break() && self.open.tokens.is_empty()) {
            self.open.tokens.push(token);
        }
    }

    fn end_sentence(&mut self) {
        let sentence = std::mem::take(&mut self.open);
        if !sentence.tokens.is_empty() {
            self.done.push(sentence);
        }
    }
}

fn ends_word(c: char) -> bool {
    if c.is_ascii_alphanumeric() {
        return false;
    }
    c.is_whitespace() || c == '`' || c == '"' || BREAKS.contains(c) || ENDS.contains(c) || is_spaceless(c)
}

/// The code or the quotation that `opener` begins, and the text after it.
fn span(opener: char, text: &str) -> Option<(TokenKind, &str, &str)> {
    let (kind, closer) = match opener {
        '`' => (TokenKind::Code, '`'),
        _ => (TokenKind::Quotation, QUOTES.iter().find(|(open, _)| *open == opener)?.1),
    };
    // The apostrophe in "don't" closes nothing.
    let is_apostrophe =
        |at: usize| "'’".contains(closer) && text[at + closer.len_utf8()..].starts_with(char::is_alphabetic);
    let mut closers = text[..text.floor_char_boundary(LONGEST_SPAN)].match_indices(closer);
    let (end, _) = closers.find(|(at, _)| !is_apostrophe(*at))?;
    Some((kind, &text[..end], &text[end + closer.len_utf8()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotations_and_code_are_one_token_each() {
        let cut = sentences("- It says 'don't. Ever', see `a, b`. **Fix** src/a.rs: 好吗？");
        let written =
            Vec::from_iter(cut.iter().map(|sentence| Vec::from_iter(sentence.tokens.iter().map(|t| t.written))));
        assert_eq!(
            written,
            [&["It", "says", "don't. Ever", ",", "see", "a, b"][..], &["Fix", "src/a.rs", ":", "好", "吗"]]
        );
        assert!(!cut[0].is_question && cut[1].is_question);
    }
}
