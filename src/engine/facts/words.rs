//! Takes a text apart into lines and words.

use super::paths::looks_like_path;

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// In lower case and with plain apostrophes.
pub fn lower(text: &str) -> String {
    let lower = text.to_lowercase();
    if lower.contains('’') { lower.replace('’', "'") } else { lower }
}

/// Calls `each` with a hash of every word. In scripts written without spaces, each character is a word.
pub fn for_each_word(text: &str, mut each: impl FnMut(u64)) {
    // FNV-1a, which can take a word a letter at a time.
    const EMPTY: u64 = 0xCBF2_9CE4_8422_2325;
    let mut word = EMPTY;
    for c in text.chars() {
        if c.is_ascii_alphanumeric() || (!c.is_ascii() && c.is_alphanumeric() && !is_spaceless(c)) {
            word = (word ^ u64::from(c.to_ascii_lowercase())).wrapping_mul(0x0100_0000_01B3);
            continue;
        }
        if word != EMPTY {
            each(std::mem::replace(&mut word, EMPTY));
        }
        if is_spaceless(c) {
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
    let is_plain = |word: &&str| {
        word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) && word.as_bytes()[0].is_ascii_alphabetic()
    };
    text.split_ascii_whitespace()
        .filter(move |word| !is_plain(word))
        .flat_map(bare_words)
        .filter(|word| is_anchor(word))
}

fn is_anchor(word: &str) -> bool {
    let camel_case = || word.as_bytes().array_windows().any(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    word.bytes().any(|b| b.is_ascii_digit() || b == b'_') || camel_case() || looks_like_path(word)
}
