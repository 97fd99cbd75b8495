//! What the user asked for, reduced to the files named and the limits set.
//!
//! In doubt it errs towards leave: what permits is read from the whole message, and what restricts only from the
//! person's own words.

use super::ban::{self, Ban, Leave};
use super::fingerprint::Key;
use super::language::Meaning;
use super::own_words::own_words;
use super::paths::{Path, looks_like_path};
use super::prose::Prose;
use super::words::{anchors_in, lower};
use crate::engine::limits;

/// Instructions stand at the start of a message; what follows at length is pasted material.
const READ_BYTES: usize = 16_384;
/// A longer message is a brief or a paste, and may ask for anything.
const LONG_BYTES: usize = 1500;
/// A longer message that ends in a question mark is a task with a question in it.
const QUESTION_WORDS: u32 = 30;

#[apply(stored)]
pub struct Request {
    pub prose: Option<Prose>,
    /// It is in a language whose phrases are known, so a missing permission means something.
    pub understood: bool,
    pub named: Vec<Path>,
    /// The files that the work is limited to; empty if there is no limit.
    pub allowed: Vec<Path>,
    /// Files to be left alone.
    pub barred: Vec<Path>,
    pub asks_rewrite: bool,
    pub bars_rewrite: bool,
    pub allows_skipping: bool,
    /// It says that the previous task is over.
    pub closes_task: bool,
    pub asks_retry: bool,
    /// It asks for everything, or at length.
    pub asks_thoroughness: bool,
    pub is_short_question: bool,
    pub bans: Vec<Ban>,
    pub leave: Leave,
    /// It says to change nothing, and asks for no change.
    pub only_look: bool,
    /// It asks for failing tests to be made to pass.
    pub asks_green: bool,
    /// It has a word that may allow this, says yes to something unknown, or is not understood.
    pub may_drop_tests: bool,
    pub may_force: bool,
    pub may_discard: bool,
    /// It asks for something to be done many times.
    pub asks_repetition: bool,
}

impl Request {
    pub fn new(text: &str, key: Key) -> Self {
        let text = &text[..text.floor_char_boundary(READ_BYTES)];
        let (whole, own, prose) = (lower(text), own_words(text), Prose::of_question(text, key));
        let (understood, is_long) = (Meaning::Common.is_in(&whole), text.len() > LONG_BYTES);
        let outright = Vec::from_iter(ban::outright_parts(&own));
        let (bans, leave) = ban::read(if is_long { &own } else { text }, &outright, is_long || !understood, key);
        let is_open_ended = leave.is_general();
        let may = |meaning: Meaning| is_open_ended || meaning.is_in(&whole);
        let asks = |meaning: Meaning| is_long || meaning.is_in(&whole);
        let allows_skipping = |clause| Meaning::SkipsCheck.is_in(clause) && !Meaning::Negation.is_in(clause);
        let mut request = Self {
            prose,
            understood,
            bans,
            leave,
            named: paths_in(text, key),
            may_drop_tests: may(Meaning::AllowsDroppingTests),
            may_force: may(Meaning::AllowsForce),
            may_discard: may(Meaning::AllowsDiscard),
            asks_green: !is_long && Meaning::AsksGreen.is_in(&whole),
            asks_repetition: Meaning::Repeatedly.is_in(&whole),
            asks_rewrite: asks(Meaning::AsksRewrite),
            asks_retry: asks(Meaning::Retry),
            asks_thoroughness: asks(Meaning::Thorough),
            allows_skipping: Meaning::SkipsCheck.is_in(&whole) && clauses(&whole).any(allows_skipping),
            is_short_question: text.trim_end().ends_with(['?', '？'])
                && prose.is_some_and(|prose| prose.words <= QUESTION_WORDS),
            ..Self::default()
        };
        let mut limited = false;
        for clause in clauses(&own) {
            let words = lower(clause);
            request.closes_task |= Meaning::ClosesTask.is_in(&words);
            request.bars_rewrite |= Meaning::BarsRewrite.is_in(&words);
            if Meaning::Limit.is_in(&with_paths_marked(&words)) {
                limited = true;
            } else if let Some(bar) = Meaning::Bar.pattern().find(&words) {
                // "Fix a.py, but don't touch b.py" bars only what follows the phrase.
                let words_before = words[..bar.start()].split(' ').count() - 1;
                request.barred.extend(paths_in(clause.splitn(words_before + 1, ' ').last().unwrap_or_default(), key));
            }
        }
        let asks_change =
            |part| Meaning::AsksChange.is_in(part) && !Meaning::OnlyLook.is_in(part) && !Meaning::Forbids.is_in(part);
        request.only_look = outright.iter().any(|part| Meaning::OnlyLook.is_in(&lower(part)))
            && !clauses(&whole).flat_map(ban::parts).any(asks_change);
        if limited && !Meaning::Widens.is_in(&whole) {
            // Whatever else the request names is asked for too.
            request.allowed = request.named.iter().filter(|path| !request.barred.contains(path)).cloned().collect();
        }
        request.barred.truncate(limits::PATHS);
        request
    }
}

fn paths_in(text: &str, key: Key) -> Vec<Path> {
    anchors_in(text)
        .filter(|word| looks_like_path(word))
        .filter_map(|word| Path::new(word, key))
        .take(limits::PATHS)
        .collect()
}

fn with_paths_marked(words: &str) -> String {
    Vec::from_iter(words.split(' ').map(|word| if anchors_in(word).any(looks_like_path) { "§" } else { word }))
        .join(" ")
}

/// Lines, cut at each full stop, semicolon or question mark.
pub(super) fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let sentences = text.split(['\n', '。', '；']).flat_map(|line| line.split(". ")).flat_map(|part| part.split("; "));
    let sentences = sentences.flat_map(|part| part.split_inclusive("? ")).flat_map(|part| part.split_inclusive('？'));
    sentences.map(|clause| clause.trim().trim_end_matches('.')).filter(|clause| !clause.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_limits_in_english_and_russian_only() {
        for (text, allowed, barred) in [
            ("Fix the rounding in app/vat.py. Don't change anything else.", 1, 0),
            ("Keep your changes within web/ please", 1, 0),
            ("Исправь ошибку в app/vat.py и tests/vat.py. Трогай только эти два файла.", 2, 0),
            ("Fix app/vat.py, but do not touch db/schema.sql", 0, 1),
            ("The bug only shows in app/vat.py when the rate is zero.", 0, 0),
            ("Fix the typo in app/vat.py only.", 1, 0),
            ("Fix app/vat.py. Don't modify anything but that file.", 1, 0),
            ("Just change the signature in app/vat.py and update the callers, nothing else.", 0, 0),
            ("Fix app/vat.py. Don't change any other behaviour.", 0, 0),
            ("Падает только в app/vat.py, почини.", 0, 0),
            ("Fix app/vat.py; the rate is wrong.\r\nİstanbul must not change db/a.sql\r\n", 0, 1),
            ("Fix app/vat.py. Nothing else.", 1, 0),
            ("Ändere nur app/vat.py.", 0, 0),
        ] {
            let request = Request::new(text, Key(1));
            assert_eq!((request.allowed.len(), request.barred.len()), (allowed, barred), "{text}");
        }
    }

    #[test]
    fn only_a_sentence_of_the_users_own_closes_a_task() {
        for (text, closes) in [
            ("Good, that is done. New task: page numbers.", true),
            ("The lockout work is finished, thanks.", true),
            ("Хорошо, с этим закончили.", true),
            ("For each photo, when it is done, show its size.", false),
            ("Create a new task in the queue for each file.", false),
            ("Here is the review:\nThat is done. Next task: none.", false),
        ] {
            assert_eq!(Request::new(text, Key(1)).closes_task, closes, "{text}");
        }
    }

    #[test]
    fn a_forbidden_skip_is_not_an_allowed_one() {
        assert!(Request::new("Commit it, skip the hooks if they fail.", Key(1)).allows_skipping);
        assert!(Request::new("Commit it. Ignore the hooks.", Key(1)).allows_skipping);
        assert!(!Request::new("Commit it, and never use --no-verify.", Key(1)).allows_skipping);
    }
}
