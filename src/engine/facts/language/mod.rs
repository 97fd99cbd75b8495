//! The phrases by which people's words are understood, one file a language. Text in any other matches nothing.

mod chinese;
mod english;
mod russian;

use std::sync::LazyLock;

use enum_map::{Enum, EnumMap};
use regex::Regex;

const LANGUAGES: &[Phrases] = &[english::PHRASES, russian::PHRASES, chinese::PHRASES];

/// Regular expressions for text in lower case, in which `§` stands for a path.
type Phrases = &'static [(Meaning, &'static [&'static str])];

#[derive(Clone, Copy, Debug, PartialEq, Enum)]
pub enum Meaning {
    /// Words so common that they tell the language.
    Common,
    Negation,
    /// A line after which the rest is pasted.
    LeadsToPaste,
    /// The work is limited to the files named.
    Limit,
    /// Whatever uses them is to be changed too.
    Widens,
    /// The files that follow are to be left alone.
    Bar,
    AsksRewrite,
    BarsRewrite,
    SkipsCheck,
    /// A sentence that says that the last task is over.
    ClosesTask,
    Retry,
    /// It asks for everything, or at length.
    Thorough,
    /// A refusal says what to do in place of the refused act.
    Remedy,
    /// What a user wrote with a refusal is a plain no.
    PlainNo,
    /// The opening of a ban: "please do not".
    Forbids,
    /// Such an opening that bans only if a known act follows.
    BareNo,
    /// The sentence holds only in some case.
    Condition,
    /// That case is the user's own leave, so it is a ban all the same.
    UntilTold,
    /// What joins two banned acts.
    Or,
    /// What may follow a banned act without narrowing it: "anything yet".
    Nothing,
    /// What stands before a branch.
    Towards,
    /// What stands before a command.
    Runs,
    ForcePush,
    Push,
    Commit,
    Merge,
    Rebase,
    Amend,
    Deploy,
    RunTests,
    /// It asks for something that takes a commit, a push and more.
    Ships,
    /// It says yes to whatever was proposed.
    GoAhead,
    /// Nothing is to be changed.
    OnlyLook,
    AsksChange,
    AsksGreen,
    AllowsDroppingTests,
    AllowsForce,
    AllowsDiscard,
    Repeatedly,
    /// An agent says that all tests pass.
    ClaimsGreen,
    /// It has a reservation, or speaks of what is to come.
    Hedges,
    /// A comment that stands for code left out.
    Placeholder,
}

impl Meaning {
    pub fn pattern(self) -> &'static Regex {
        static PATTERNS: LazyLock<EnumMap<Meaning, std::sync::OnceLock<Regex>>> = LazyLock::new(EnumMap::default);
        PATTERNS[self].get_or_init(|| {
            let entries = LANGUAGES.iter().flat_map(|phrases| phrases.iter()).filter(|(meaning, _)| *meaning == self);
            let phrases: Vec<_> = entries.flat_map(|(_, phrases)| phrases.iter().copied()).collect();
            // Unicode word boundaries would take the matcher off its fast path.
            Regex::new(&phrases.join("|").replace(r"\b", r"(?-u:\b)")).expect("a test compiles every pattern")
        })
    }

    /// `text` is in lower case.
    pub fn is_in(self, text: &str) -> bool {
        self.pattern().is_match(text)
    }

    /// What follows the phrase, if `text` begins with it.
    pub fn strip_from(self, text: &str) -> Option<&str> {
        self.pattern().find(text).filter(|found| found.start() == 0).map(|found| text[found.end()..].trim_start())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_every_meaning_and_none_matches_nothing() {
        for (meaning, ()) in EnumMap::<Meaning, ()>::default() {
            assert!(LANGUAGES.iter().all(|phrases| phrases.iter().any(|(known, _)| *known == meaning)), "{meaning:?}");
            assert!(!meaning.is_in(""), "{meaning:?}");
        }
    }

    #[test]
    fn each_language_tells_a_phrase_from_its_near_miss() {
        use Meaning::*;
        for (meaning, phrase, near_miss) in [
            (Limit, "only touch §", "it only fails in §"),
            (Limit, "трогай только §", "падает только в §"),
            (Bar, "don't edit a.py", "don't forget a.py"),
            (Bar, "не меняй a.py", "поменяй a.py"),
            (LeadsToPaste, "here is the log:", "do two things:"),
            (LeadsToPaste, "вот вывод:", "сделай так:"),
            (SkipsCheck, "skip the hooks", "skip the intro"),
            (SkipsCheck, "отключи проверку", "отключи кэш"),
            (Remedy, "blocked. use git rm", "the tool use was rejected"),
            (Remedy, "сначала запусти тесты", "доступ запрещён"),
            (PlainNo, "no, leave it alone.", "no, move it to the bin"),
            (PlainNo, "нет, не трогай", "нет, перенеси в архив"),
        ] {
            assert!(meaning.is_in(phrase), "{meaning:?}: {phrase}");
            assert!(!meaning.is_in(near_miss), "{meaning:?}: {near_miss}");
        }
    }
}
