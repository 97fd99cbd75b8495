//! The task handed to a subagent, reduced to what it is about.
//!
//! Plain similarity cannot tell a rewording from a template: "Review the auth package" and "Review the mail package"
//! share more words than two phrasings of one task. So verbs and filler are dropped, and a swapped word in an
//! otherwise equal frame is taken for a new subject.

use crate::engine::read::fingerprint::{Key, Sketch, SketchBuilder, Tag, hash};
use crate::engine::read::words::{anchors_in, bare_words, for_each_word, is_spaceless};

const MAX_WORDS: usize = 128;
/// Words are cut to this many letters, which is stemming enough for English and Russian.
const STEM: usize = 5;

#[rustfmt::skip]
const FILLER: &[&str] = &[
    "a", "an", "the", "and", "or", "of", "to", "in", "into", "on", "for", "with", "at", "by", "from", "is", "are", "it", "its", "that",
    "this", "why", "what", "how", "which", "you", "your", "me", "we", "out", "back", "then", "so", "be", "can", "again", "once",
    "more", "now", "pleas", "kindl", "caref", "thoro", "inves", "analy", "exami", "look", "work", "find", "figur", "check",
    "revie", "study", "deter", "ident", "explo", "diagn", "resea", "inspe", "dig", "repor", "tell", "name", "expla", "make",
    "и", "в", "на", "с", "по", "из", "за", "что", "как", "почем", "это", "ещё", "еще", "раз", "снова", "пожал", "внима", "тщате",
    "иссле", "изучи", "выясн", "разбе", "прове", "проан", "посмо", "найди", "опред", "сообщ",
];

#[apply(stored)]
pub struct Brief {
    words: Vec<Tag>,
    /// Its first word, the verb, which a rewording changes first.
    verb: Option<Tag>,
    anchors: Vec<Tag>,
    frame: Sketch,
}

impl Brief {
    pub fn new(text: &str, key: Key) -> Self {
        let text = &text[..text.floor_char_boundary(16_384)];
        let (mut words, mut anchors, mut verb) = (Vec::new(), Vec::new(), None);
        let keep = |list: &mut Vec<Tag>, tag| {
            if list.len() < MAX_WORDS && !list.contains(&tag) {
                list.push(tag);
            }
        };
        anchors_in(text).for_each(|anchor| keep(&mut anchors, key.tag(anchor)));
        let mut after_article = false;
        for (position, word) in bare_words(&text.to_lowercase()).enumerate() {
            let root = ["ness", "ing", "ed", "ly", "s"]
                .iter()
                .find_map(|ending| word.strip_suffix(ending))
                .filter(|root| root.len() > 3)
                .unwrap_or(word);
            let stem = &root[..root.char_indices().nth(STEM).map_or(root.len(), |(at, _)| at)];
            // "Report" is filler, and "the report" is a subject.
            let is_noun = std::mem::replace(&mut after_article, word == "the");
            if word.chars().any(is_spaceless) {
                for_each_word(word, |character| keep(&mut words, key.seal_short(hash(&character.to_le_bytes()))));
            } else if is_noun || !FILLER.contains(&stem) {
                verb = verb.or((position == 0).then(|| key.tag(stem)));
                keep(&mut words, key.tag(stem));
            }
        }
        let mut frame = SketchBuilder::new();
        frame.add(text);
        Self { words, verb, anchors, frame: frame.finish(key) }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let lacking = |these: &[Tag], those: &[Tag]| these.iter().filter(|tag| !those.contains(tag)).count();
        if lacking(&self.anchors, &other.anchors) > 0 && lacking(&other.anchors, &self.anchors) > 0 {
            return false;
        }
        // In a brief of a few words the verb is the task: "Implement the parser", "Document the parser".
        let own = |a: &Self, b: &Self| {
            let new_verb = a.words.len() > 5 && a.verb.is_some_and(|verb| !b.words.contains(&verb));
            lacking(&a.words, &b.words) - usize::from(new_verb)
        };
        let (mine, theirs) = (own(self, other), own(other, self));
        let shared = self.words.len() - lacking(&self.words, &other.words);
        let template = mine > 0
            && theirs > 0
            && self.frame.similarity(&other.frame) >= if mine.max(theirs) == 1 { 0.3 } else { 0.5 };
        !template && shared >= mine + theirs && (shared > 0 || self.frame == other.frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        Brief::new(a, Key(1)).is_same_as(&Brief::new(b, Key(1)))
    }

    #[test]
    fn a_rewording_is_the_same_brief() {
        assert!(same(
            "Find out why the checkout page loads slowly on mobile, and report the cause.",
            "On mobile the checkout page is loading slowly. Please determine the cause.",
        ));
        assert!(same(
            "Выясни, почему ночной импорт работает медленно.",
            "Пожалуйста, разберись ещё раз, почему ночной импорт работает медленно."
        ));
    }

    #[test]
    fn a_template_with_a_new_subject_is_not() {
        assert!(!same(
            "Translate the help pages into French and keep the links.",
            "Translate the help pages into German and keep the links."
        ));
        assert!(!same("Write tests for src/a.rs", "Write tests for src/b.rs"));
        assert!(!same(
            "Review the report package for unhandled errors.",
            "Review the mail package for unhandled errors."
        ));
        assert!(!same("Implement the parser", "Document the parser"));
    }
}
