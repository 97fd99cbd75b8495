//! Takes a text apart into lines and words.

use smallvec::SmallVec;

use super::paths::looks_like_path;

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The last line first.
pub fn lines_from_end(text: &str) -> impl Iterator<Item = &str> {
    let mut end = text.len() + 1;
    let starts = memchr::memrchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1).chain([0]);
    starts.map(move |start| &text[start..std::mem::replace(&mut end, start) - 1])
}

/// What follows the first of these that `text` begins with. It is asked of line after line, and nearly all differ in
/// their first byte.
pub fn after_any<'a>(text: &'a str, openings: &[&str]) -> Option<&'a str> {
    let first = text.as_bytes().first();
    openings.iter().filter(|opening| opening.as_bytes().first() == first).find_map(|opening| text.strip_prefix(opening))
}

/// In lower case and with plain apostrophes.
pub fn lower(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = text.to_lowercase();
    if lower.contains('’') { lower.replace('’', "'") } else { lower }
}

/// Calls `each` with a hash of every word. In scripts written without spaces, each character is a word.
pub fn for_each_word(text: &str, mut each: impl FnMut(u64)) {
    // FNV-1a, which can take a word a letter at a time.
    const EMPTY: u64 = 0xCBF2_9CE4_8422_2325;
    let (mut word, mut rest) = (EMPTY, text);
    let extended = |word: u64, letter: u32| (word ^ u64::from(letter)).wrapping_mul(0x0100_0000_01B3);
    loop {
        let letters = rest.bytes().take_while(u8::is_ascii_alphanumeric);
        let mut length = 0;
        // The bit that makes a letter small is set in every digit already.
        letters.for_each(|letter| (word, length) = (extended(word, (letter | 0x20).into()), length + 1));
        let mut chars = rest[length..].chars();
        let Some(c) = chars.next() else { break };
        rest = chars.as_str();
        if !c.is_ascii() && c.is_alphanumeric() && !is_spaceless(c) {
            word = extended(word, c.into());
            continue;
        }
        if word != EMPTY {
            each(std::mem::replace(&mut word, EMPTY));
        }
        if !c.is_ascii() && is_spaceless(c) {
            each(c.into());
        }
    }
    if word != EMPTY {
        each(word);
    }
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
pub fn is_spaceless(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// The words of a text without the punctuation around them.
pub fn bare_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || matches!(c, '`' | '"' | '(' | ')' | ',' | ';' | '«' | '»'));
    let bare = words
        .map(|word| word.trim_start_matches(['\'', '*', '[', '@']).trim_end_matches(['.', ':', '!', '?', '\'', ']']));
    bare.filter(|word| !word.is_empty())
}

/// Paths, identifiers and numbers.
pub fn anchors_in(text: &str) -> impl Iterator<Item = &str> {
    let may_hold_one = |word: &&str| {
        let (first, rest) = word.as_bytes().split_at(1);
        let inner = rest.strip_suffix(b".").unwrap_or(rest);
        !first[0].is_ascii_alphabetic()
            || !inner.iter().all(|byte| matches!(byte, b'a'..=b'z' | b',' | b'\'' | b'-' | b':'))
    };
    text.split_ascii_whitespace().filter(may_hold_one).flat_map(bare_words).filter(|word| is_anchor(word))
}

fn is_anchor(word: &str) -> bool {
    let camel_case = || word.as_bytes().array_windows().any(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    word.bytes().any(|b| b.is_ascii_digit() || b == b'_') || camel_case() || looks_like_path(word)
}

/// Lines, cut at each full stop, semicolon or question mark.
pub fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let sentences = text.split(['\n', '。', '；']).flat_map(|line| line.split(". ")).flat_map(|part| part.split("; "));
    let sentences = sentences.flat_map(|part| part.split_inclusive("? ")).flat_map(|part| part.split_inclusive('？'));
    sentences.map(|clause| clause.trim().trim_end_matches('.')).filter(|clause| !clause.is_empty())
}

/// The words of a name such as `mcp__crm__findOrder`.
pub struct Name<'a>(SmallVec<[&'a [u8]; 8]>);

impl<'a> Name<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let parts = names.into_iter().flat_map(|name| name.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()));
        Self(parts.flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()))).collect())
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word.as_bytes())))
    }
}

/// The sentences of a text, each with its closing mark.
pub fn sentences(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let parts = text.split_inclusive(['\n', '。', '！', '？']).flat_map(|part| Vec::from_iter(split_after_marks(part)));
    parts.map(str::trim).filter(|sentence| sentence.contains(char::is_alphanumeric))
}

fn split_after_marks(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.split_inclusive(". ").flat_map(|part| part.split_inclusive("! "));
    parts.flat_map(|part| part.split_inclusive("? "))
}

/// The parts of a reply that lie outside code blocks and code spans.
pub fn outside_code(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2))
}
