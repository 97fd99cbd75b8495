//! Takes a text apart into lines and words.
//!
//! Every byte that an agent writes passes through here, so ASCII has fast paths.

use std::hint::select_unpredictable;

use super::paths::looks_like_path;

/// A text's lines. Several times faster than `str::lines` on the short lines of code and logs.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// In lower case and with plain apostrophes. `str::to_lowercase` slows down for good at the first dash or emoji.
pub fn lower(text: &str) -> String {
    let (mut lower, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let (ascii, others) = rest.split_at(rest.bytes().take_while(u8::is_ascii).count());
        let mut others = others.chars();
        lower.push_str(ascii);
        lower.extend(others.next().into_iter().flat_map(|c| if c == '’' { '\'' } else { c }.to_lowercase()));
        rest = others.as_str();
    }
    lower.make_ascii_lowercase();
    lower
}

/// Calls `each` with a hash of every word. In scripts written without spaces, each character is a word.
pub fn for_each_word(text: &str, mut each: impl FnMut(u64)) {
    const EMPTY: u64 = 0xCBF2_9CE4_8422_2325;
    const BLOCK: usize = 64;
    /// Each ASCII letter or digit in lower case, and 0 for any other byte.
    const LOWER: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { 0 };
            byte += 1;
        }
        table
    };
    let extend = |word: u64, letter: u64| (word ^ letter).wrapping_mul(0x0100_0000_01B3);
    let (mut word, mut rest, mut ended) = (EMPTY, text, [0; BLOCK]);
    while !rest.is_empty() {
        let block;
        (block, rest) = rest.split_at(rest.floor_char_boundary(BLOCK));
        if block.is_ascii() {
            // No processor can guess where a word ends, so this loop has no branch on it.
            let mut count = 0;
            for letter in block.bytes().map(|byte| LOWER[usize::from(byte)]) {
                ended[count % BLOCK] = word;
                count += usize::from((letter == 0) & (word != EMPTY));
                word = select_unpredictable(letter == 0, EMPTY, extend(word, letter.into()));
            }
            ended[..count].iter().copied().for_each(&mut each);
            continue;
        }
        for c in block.chars() {
            if c.is_alphanumeric() && !is_spaceless(c) {
                word = extend(word, c.to_ascii_lowercase().into());
                continue;
            }
            if word != EMPTY {
                each(std::mem::replace(&mut word, EMPTY));
            }
            if is_spaceless(c) {
                each(c.into());
            }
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
    unusual_words(text).flat_map(bare_words).filter(|word| is_anchor(word))
}

fn is_anchor(word: &str) -> bool {
    let camel_case = || word.as_bytes().array_windows().any(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    word.bytes().any(|b| b.is_ascii_digit() || b == b'_') || camel_case() || looks_like_path(word)
}

/// What stands between spaces and may hold an anchor. Plain prose is passed over without being split.
fn unusual_words(text: &str) -> impl Iterator<Item = &str> {
    /// For each byte, the kinds of hint that it can be the first half of, and the second.
    const HALVES: [(u8, u8); 256] = {
        let (alone, hump, extension) = (1, 2, 4);
        let (mut table, mut byte) = ([(alone, 0); 256], 0u8);
        while byte < 128 {
            table[byte as usize] = match byte {
                b'0'..=b'9' | b'_' | b'/' => (alone, alone),
                b'a'..=b'z' => (alone | hump, extension),
                b'A'..=b'Z' => (alone, hump),
                b'.' => (alone | extension, 0),
                _ => (alone, 0),
            };
            byte += 1;
        }
        table
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        let (bytes, mut begun) = (rest.as_bytes(), HALVES[0].0);
        let hint = bytes
            .iter()
            .map(|byte| HALVES[usize::from(*byte)])
            .position(|(first, second)| std::mem::replace(&mut begun, first) & second != 0)?;
        let start = bytes[..hint].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
        let end = bytes[hint..].iter().position(u8::is_ascii_whitespace).map_or(bytes.len(), |space| hint + space);
        let word = &rest[start..end];
        rest = &rest[end..];
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT: &str = "[a-cA-C1_/. \n`(,'’—Яя字]{0,40}|[a-cA-C1_/. ]{50,150}[Я字]?[a-c ]{0,80}";

    fn hashes(text: &str) -> Vec<u64> {
        let mut hashes = Vec::new();
        for_each_word(text, |word| hashes.push(word));
        hashes
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_fast_paths_agree_with_the_plain_ones(text in TEXT) {
            prop_assert_eq!(lower(&text), text.to_lowercase().replace('’', "'"));
            prop_assert!(anchors_in(&text).eq(bare_words(&text).filter(|word| is_anchor(word))));
            // A dash for each space sends every block down the slow path.
            prop_assert_eq!(hashes(&text), hashes(&text.replace(' ', "—")));
        }
    }
}
