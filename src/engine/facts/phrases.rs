//! Finds fixed phrases in a text, in any ASCII case.
//!
//! Aho-Corasick has no fast scan for many phrases that ignore case, and waits on a table lookup at every byte. So a
//! table of the phrases' first four bytes rules out nearly every place, and the automaton is asked about the rest.

use aho_corasick::{AhoCorasick, AhoCorasickKind, Anchored, Input, Match, MatchKind, StartKind};

const SLOTS: usize = 1 << 14;

pub struct Phrases {
    automaton: AhoCorasick,
    openings: Box<[bool; SLOTS]>,
}

impl Phrases {
    /// Each phrase must have three bytes or more.
    pub fn new<'a>(phrases: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut openings = Box::new([false; SLOTS]);
        let mut mark = |opening| openings[slot(opening)] = true;
        for phrase in phrases.clone() {
            match *phrase.as_bytes() {
                [a, b, c, d, ..] => mark([a, b, c, d]),
                [a, b, c] => (0..=u8::MAX).for_each(|any| mark([a, b, c, any])),
                _ => panic!("the phrase {phrase:?} is too short"),
            }
        }
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .start_kind(StartKind::Anchored)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .prefilter(false)
            .build(phrases);
        Self { automaton: automaton.expect("a short fixed list"), openings }
    }

    /// The longest phrase at each place, without overlaps.
    pub fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Match> + 'a {
        let mut at = 0;
        std::iter::from_fn(move || {
            loop {
                at += self.next_opening(&text.as_bytes()[at..])?;
                let found = self.automaton.find(Input::new(text).range(at..).anchored(Anchored::Yes));
                at = found.map_or(at + 1, |found| found.end());
                if found.is_some() {
                    return found;
                }
            }
        })
    }

    fn next_opening(&self, bytes: &[u8]) -> Option<usize> {
        let is_marked = |opening: &[u8; 4]| self.openings[slot(*opening)];
        // The last three bytes may be a phrase too.
        bytes.array_windows().position(is_marked).or(bytes.len().checked_sub(3))
    }
}

/// Setting the bit that tells ASCII cases apart also merges other bytes, which only lets more places through.
fn slot(opening: [u8; 4]) -> usize {
    ((u32::from_le_bytes(opening) | 0x2020_2020).wrapping_mul(0x9E37_79B1) >> (32 - SLOTS.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn finds_what_the_automaton_alone_finds(text in "(fail|ed|FAIL|\n|ok|OK|✓|уп|ал| |o){0,12}") {
            let phrases = ["failed", "fail ", "\nok", " ok\n", "✓", "упал"];
            let plain = AhoCorasick::builder().ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).build(phrases);
            let want: Vec<_> = plain.unwrap().find_iter(&text).collect();
            prop_assert_eq!(Phrases::new(phrases.into_iter()).find_in(&text).collect::<Vec<_>>(), want);
        }
    }
}
