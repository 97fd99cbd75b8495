//! What an agent says, reduced to its length and what it resembles.

use std::borrow::Cow;

use super::fingerprint::{Fingerprint, Key, Sketch, SketchBuilder, Tag, chain, hash};
use super::words::{anchors_in, for_each_word, is_spaceless, lines, lower};

/// A shorter text is not looked at for chanting. The line of a chant may be a single word.
const CHANT_WORDS: usize = 20;
/// Gateways put several hundred bytes of their own before a message.
const GIST_BYTES: usize = 4096;

#[apply(stored)]
#[derive(Copy)]
pub struct Prose {
    pub fingerprint: Fingerprint,
    pub words: u32,
    /// Of the sentences alone: tables and code resemble each other whatever they report.
    sketch: Sketch,
    /// The names and numbers in it. A template filled with a new name is a new report.
    anchors: Tag,
    /// Its length, by which a text that a host sends again is known without being read.
    pub bytes: u32,
    /// If most of it is one sentence, how many times that stands in it.
    pub chant: u16,
}

impl Prose {
    /// `None` for a text without a word.
    pub fn new(text: &str, key: Key) -> Option<Self> {
        let ascii = text.is_ascii();
        // Words ignore ASCII case by themselves. Names keep theirs, which is what marks `getOrder`.
        let (written, text) = (text, if ascii { Cow::from(text) } else { lower(text).into() });
        let (mut whole, mut count) = (0, 0usize);
        let mut tally = |word| (whole, count) = (chain(whole, word), count + 1);
        let (mut sketch, mut anchors, mut in_code) = (SketchBuilder::new(), 0, false);
        for (line, written) in lines(&text).map(str::trim).zip(lines(written)) {
            in_code ^= line.starts_with("```");
            let unsketched = if in_code || line.starts_with('|') {
                anchors = chain(anchors, hash(line.as_bytes()));
                line
            } else {
                anchors = anchors_in(written).fold(anchors, |so_far, word| chain(so_far, hash(word.as_bytes())));
                sketch.add_and_watch(line, &mut tally)
            };
            for_each_word(unsketched, &mut tally);
        }
        if count == 0 {
            return None;
        }
        // In scripts without spaces, a word is about two characters.
        let spaceless = if ascii { 0 } else { text.chars().filter(|c| is_spaceless(*c)).count() };
        Some(Self {
            fingerprint: key.seal(whole),
            words: u32::try_from(count - spaceless / 2).unwrap_or(u32::MAX),
            sketch: sketch.finish(key),
            anchors: key.seal_short(anchors),
            bytes: u32::try_from(written.len()).unwrap_or(u32::MAX),
            chant: if count >= CHANT_WORDS { chant(written) } else { 0 },
        })
    }

    /// A question, whose likeness to others leaves out its stamps: gateways put a time or a message's id before each.
    pub fn of_question(text: &str, key: Key) -> Option<Self> {
        let mut sketch = SketchBuilder::new();
        sketch.add(&Vec::from_iter(lower(text).split_whitespace().filter(|word| !is_stamp(word))).join(" "));
        Some(Self { sketch: sketch.finish(key), ..Self::new(text, key)? })
    }

    /// The same text, or nearly the same about the same things.
    pub fn echoes(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint || (self.anchors == other.anchors && self.resembles(other))
    }

    /// Nearly the same words, whatever they name.
    pub fn resembles(&self, other: &Self) -> bool {
        self.sketch.similarity(&other.sketch) >= 0.75
    }
}

/// What a prompt has in common with its repeats: its words without their stamps.
pub fn gist(text: &str, key: Key) -> Tag {
    let text = lower(&text[..text.floor_char_boundary(GIST_BYTES)]);
    let words = text.split_whitespace().filter(|word| !is_stamp(word));
    key.seal_short(words.fold(0, |so_far, word| chain(so_far, hash(word.as_bytes()))))
}

/// For a word in lower case.
fn is_stamp(word: &str) -> bool {
    #[rustfmt::skip]
    const CALENDAR: &[&str] = &[
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "january", "february", "march", "april", "may", "june", "july",
        "august", "september", "october", "november", "december", "am", "pm",
    ];
    let name = word.trim_matches(|c: char| !c.is_alphanumeric());
    // A script without spaces has a whole sentence in one such word.
    let is_number = name.bytes().any(|byte| byte.is_ascii_digit()) && !name.contains(is_spaceless);
    is_number || CALENDAR.iter().any(|full| *full == name || full.get(..3) == Some(name))
}

/// A chant may go round a few sentences, so the commonest need only be a quarter of them all. Code and tables repeat
/// by nature.
fn chant(text: &str) -> u16 {
    let prose = text.split("```").step_by(2).flat_map(lines).filter(|line| !line.trim_start().starts_with('|'));
    let sentences = prose.flat_map(|line| line.split(['.', '!', '?', '。'])).map(str::trim);
    let mut hashes: Vec<_> = sentences
        .filter(|sentence| sentence.contains(char::is_alphabetic))
        .map(|sentence| hash(sentence.as_bytes()))
        .collect();
    hashes.sort_unstable();
    let groups = || hashes.chunk_by(PartialEq::eq).map(<[_]>::len);
    let most = groups().max().unwrap_or(0);
    // A list with one remark under each item has as many different sentences as repeats.
    if 4 * most >= hashes.len() && 2 * groups().count() <= most { most.try_into().unwrap_or(u16::MAX) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prose(text: &str) -> Prose {
        Prose::new(text, Key(3)).unwrap()
    }

    #[test]
    fn a_template_with_a_new_name_is_no_echo() {
        let about = |name| {
            prose(&format!(
                "Now I will read the next handler and check it for missing permission checks and slow queries: {name}"
            ))
        };
        assert!(about("order.ts").echoes(&about("order.ts, quickly")));
        assert!(!about("order.ts").echoes(&about("invoice.ts")));
        assert!(!about("— getOrder").echoes(&about("— getInvoice")));
    }

    #[test]
    fn length_is_measured_without_spaces_too() {
        assert_eq!(prose("Всё ещё падает, увы.").words, 4);
        assert_eq!(prose("我已经修复了这个错误").words, 5);
    }
}
