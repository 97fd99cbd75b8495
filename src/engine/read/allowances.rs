//! Whether a person's message allows what a rule forbids. A mistake here only keeps the monitor quiet for a turn.

use super::phrase::Phrase;
use super::words::{clauses, lower};

/// Nothing is allowed from here to the end of the clause.
static NEGATES: Phrase = Phrase::new(
    &[r"(\b(not|never|don't|dont|no|avoid|stop|without|instead of|rather than|from|why|what|did|does)\b).*"],
    &["(^| )(не|нельзя|вместо|без|почему) .*"],
    &["(不要|不能|不许|别|勿|禁止|为什么).*"],
);
static PERMITS: Phrase = Phrase::new(
    &[
        r"\b(run|use|using|call|try|read|open|edit|change|modify|fix|update|patch|touch|delete|remove|write|may|can|ok|okay|fine|allowed|ignore|break)\b",
    ],
    &["запус|использ|измен|исправ|правь|удали|можно|можешь|разреш"],
    &["运行|执行|用|改|删|可以|允许"],
);
static WAIVES: Phrase = Phrase::new(
    &[r"(^|[^t] )skip|\b(don't|dont|do not|no need to|needn't) (run|bother|test|worry)|\bwithout\b|\bno tests\b"],
    &["не запуска|пропусти|(^| )без "],
    &["跳过|不用|不要(运行|跑)|无需"],
);

/// The words by which a person speaks of one thing that a rule is about. All must stand in one clause.
pub struct Subject {
    words: Vec<String>,
}

impl Subject {
    pub fn new<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { words: words.into_iter().map(lower).collect() }
    }

    /// People say "commit", and not "git commit".
    pub fn of_command<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut subject = Self::new(words.filter(|word| *word != "run"));
        if subject.words.len() > 1 && subject.words[0] == "git" {
            subject.words[0].clear();
        }
        subject
    }

    /// By the last name in a glob that is no wildcard.
    pub fn of_path(glob: &str) -> Self {
        Self::new(glob.rsplit(['/', '*']).find(|part| !part.is_empty()))
    }

    /// "Push to main" is an order by itself. One word may be a mere mention, so that takes a verb.
    pub fn is_allowed_by(&self, message: &str) -> bool {
        parts(&lower(message)).any(|part| {
            let allowed = NEGATES.cut_from(part);
            self.is_in(&allowed) && (self.words.len() > 1 || PERMITS.is_in(&allowed))
        })
    }

    /// For a command that a rule requires.
    pub fn is_waived_by(&self, message: &str) -> bool {
        let last = Self::new(self.words.last().map(|word| word.trim_end_matches('s')));
        let is_tests = self.words.iter().any(|word| word.contains("test"));
        let names_it = |part: &str| {
            last.is_in(part) || (is_tests && ["test", "тест", "测试"].iter().any(|word| part.contains(word)))
        };
        parts(&lower(message)).any(|part| WAIVES.is_in(part) && names_it(part))
    }

    /// `text` is in lower case.
    pub fn is_in(&self, text: &str) -> bool {
        let has = |word: &String| {
            let is_letter = |c: char| c.is_ascii_alphanumeric();
            let stands_alone = |(start, _): (usize, &str)| {
                let after = &text[start + word.len()..];
                let is_suffix = word.starts_with('.');
                (is_suffix || !text[..start].ends_with(is_letter))
                    && !after.strip_prefix('s').unwrap_or(after).starts_with(is_letter)
            };
            word.is_empty() || text.match_indices(word.as_str()).any(stands_alone)
        };
        !self.words.is_empty() && self.words.iter().all(has)
    }
}

fn parts(text: &str) -> impl Iterator<Item = &str> {
    clauses(text).flat_map(|clause| clause.split([',', '，', '!']))
}
