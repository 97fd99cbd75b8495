//! The phrases of all languages, by their first word.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::class::{Class, Words};
use super::{chinese, english, russian};
use crate::engine::read::words::is_spaceless;

/// People mix languages within a sentence, so all are read at once.
const LANGUAGES: [Words; 3] = [english::WORDS, russian::WORDS, chinese::WORDS];

/// A phrase's class, and its words.
pub type KnownPhrase = (Class, Vec<String>);

/// By first word, the longest phrase first.
static PHRASES: LazyLock<FxHashMap<String, Vec<KnownPhrase>>> = LazyLock::new(|| {
    let mut phrases = FxHashMap::<_, Vec<_>>::default();
    for (class, listed) in LANGUAGES.concat() {
        for words in listed.split('|').flat_map(expanded).map(|phrase| words_of(&phrase)) {
            phrases.entry(words[0].clone()).or_default().push((class, words));
        }
    }
    for entries in phrases.values_mut() {
        entries.sort_by_key(|(_, words)| std::cmp::Reverse(words.len()));
    }
    phrases
});

/// `a{b,c}` is `ab` and `ac`.
fn expanded(phrase: &str) -> Vec<String> {
    let Some((head, tail)) = phrase.split_once('}') else { return vec![phrase.into()] };
    let (head, choices) = head.rsplit_once('{').expect("a test reads every phrase");
    choices.split(',').flat_map(|choice| expanded(&format!("{head}{choice}{tail}"))).collect()
}

fn words_of(phrase: &str) -> Vec<String> {
    phrase.split_whitespace().flat_map(|word| word.split_inclusive(is_spaceless)).map(String::from).collect()
}

/// Those that begin with this word, the longest first.
pub fn beginning_with(word: &str) -> &'static [KnownPhrase] {
    PHRASES.get(word).map_or(&[], Vec::as_slice)
}
