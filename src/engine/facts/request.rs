//! What the user asked for, reduced to the files named and the limits set. Knows English and Russian.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::fingerprint::Key;
use super::paths::{Path, looks_like_path};
use super::prose::Prose;
use super::words::{anchors_in, lower};
use crate::engine::limits;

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
}

struct Patterns {
    common: Regex,
    any_rule: Regex,
    limit: Regex,
    widens: Regex,
    bar: Regex,
    rewrite: Regex,
    no_rewrite: Regex,
    skipping: Regex,
    negation: Regex,
    closing: Regex,
    retry: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    const CHANGE: &str = "(touch|edit|change|modify|alter)(ing)?";
    // `§` stands for a path.
    const PLACE: &str = r"(files )?((in|on|to|inside|within|under) )?((the|these|those|that|this) )?([a-z0-9]+ )?(§|files?\b|folders?|director|them\b)";
    const DO_NOT: &str = "(do not|don't|never|must not|without)";
    const CHANGE_RU: &str = "(трогай|меняй|изменяй|правь|редактируй|трогать|менять|изменять|править)(те)?";
    // Lower-cased text and ASCII word boundaries keep the matcher on its fast path.
    let phrase =
        |pattern: &str| RegexBuilder::new(&pattern.replace(r"\b", r"(?-u:\b)")).build().expect("a fixed pattern");
    let any = |patterns: &[&str]| phrase(&patterns.join("|"));
    Patterns {
        common: phrase(r"\b(the|and|to|this|that|for|with|please|fix|add|make|is|of)\b|[ыэ]| и | что | не |ой |ть "),
        any_rule: phrase(
            "only|just|limit|restrict|confine|scope|keep|stay|do not|must not|n't|never|without|nothing|nowhere|no other|leave|no-verify|skip|bypass|disable|ignore|insecure|self-signed|[а-я]",
        ),
        limit: any(&[
            &format!(r"\b(only|just) ({CHANGE}|work|make changes) {PLACE}|\b{CHANGE} only {PLACE}"),
            &format!(r"\b(limit|restrict|confine|scope|keep|stay)[a-z ]{{0,28}} (to|in|inside|within) {PLACE}"),
            &format!(
                r"(§|files?|folder) only(,|\.|$| and| please)|\bonly § (should|may|can|must)|\b{CHANGE} nothing (else|but|outside|except)"
            ),
            &format!(
                r"{DO_NOT} {CHANGE} (anything (else|but|outside|except|other)|(any )?other (file|code|module|folder)|any code|the rest|files outside)"
            ),
            r"\b(nothing|nowhere) else|no other file|leave (everything else|the rest|all other)",
            &format!(
                r"{CHANGE_RU} только|(исправь|поправь|измени|работай)[^.]* только в |только (эти|этот|в этом|в этих) [^.]{{0,10}}файл|ограничься"
            ),
            &format!(
                r"больше ничего не|ничего больше не|(остальное|остальные файлы|другие файлы) не|не {CHANGE_RU} (ничего|другие файлы|остальн)"
            ),
        ]),
        widens: phrase(r"\b(callers|call sites|usages|references|importers|wherever)\b|вызов|использован"),
        bar: phrase(&format!(r"{DO_NOT} {CHANGE} |\bleave [^ ]+ (alone|untouched)|не {CHANGE_RU} ")),
        rewrite: any(&[
            r"\b(across|throughout|everywhere|bulk|mass|sed|codemod|rename|replace|reformat|migrate|global(ly)?)\b|-wide",
            r"\b(update|change|convert|fix|add|remove|strip|bump|switch|rewrite|format|move|make)\b[^.]*\b(every|all|each|whole|entire|files|headers|imports|sources)\b",
            // Chores that are by nature done to every file.
            r"copyright|licen[cs]e (header|notice)|spdx|line endings|crlf|trailing (white)?space|tabs (to|with|into)|копирайт",
            r"везде|повсюду|во вс[её]|по вс[её]|все |весь |кажд|переимен|замени|массов",
        ]),
        no_rewrite: any(&[
            r"\b(no|not|never|avoid|without|don't)\b[a-z ]{0,16} (bulk|mass|sed|codemods?|batch|global|scripted)\b",
            r"\b(one|file) (file )?(at a time|by (one|file))|\b(do|edit|make|rewrite|fix|change)\b[^.]{0,40} (by hand|individually)",
            r"по одному|без (массов|скрипт)|никаких (массов|скрипт)|вручную",
        ]),
        skipping: phrase(
            r"no-verify|(skip|bypass|disable|ignore)[a-z ]{0,24}(hook|check|verif|certif)|insecure|self-signed|(пропус|отключ|обой)[^.]{0,30}(хук|провер)|без (хуков|проверок)",
        ),
        negation: phrase(r"\b(not|never|don't)\b|(^| )не |нельзя"),
        closing: phrase(
            r"\b(new|next|another|different|separate|unrelated) (task|topic|job|ticket|issue|thing)|\b(that|this|it)( one| part| task)?('s| is) (all )?(done|finished|complete|closed|merged)|\bmov(e|ing) on\b|\bforget (about )?(that|it)|(новая|следующая|другая) задача|с этим (всё|все|закончили|покончено)|это (готово|сделано|закрыто)|переходим|перейд[её]м",
        ),
        retry: phrase(r"\b(again|retry|once more|one more time|repeat)\b|ещ[её] раз|снова|повтори|опять"),
    }
});

impl Request {
    pub fn new(text: &str, key: Key) -> Self {
        let patterns = &*PATTERNS;
        // Instructions stand at the start of a message; what follows at length is pasted material.
        let text = &text[..text.floor_char_boundary(16_384)];
        let paths = |text: &str| -> Vec<Path> {
            anchors_in(text)
                .filter(|word| looks_like_path(word))
                .filter_map(|word| Path::new(word, key))
                .take(limits::PATHS)
                .collect()
        };
        let whole = lower(text);
        let mut request = Self {
            prose: Prose::new(text, key),
            understood: patterns.common.is_match(&whole),
            named: paths(text),
            asks_rewrite: patterns.rewrite.is_match(&whole),
            bars_rewrite: patterns.no_rewrite.is_match(&whole),
            closes_task: patterns.closing.is_match(&whole),
            asks_retry: patterns.retry.is_match(&whole),
            ..Self::default()
        };
        let mut limited = false;
        for (clause, words) in clauses(text).zip(clauses(&whole)) {
            // Most clauses have none of these words, and need no closer look.
            if !patterns.any_rule.is_match(words) {
                continue;
            }
            let is_path = |word: &str| anchors_in(word).any(looks_like_path);
            if patterns.limit.is_match(
                &Vec::from_iter(words.split(' ').map(|word| if is_path(word) { "§" } else { word })).join(" "),
            ) {
                limited = true;
            } else if let Some(bar) = patterns.bar.find(words) {
                // "Fix a.py, but don't touch b.py" bars only what follows the phrase.
                let words_before = words[..bar.start()].split(' ').count() - 1;
                request.barred.extend(clause.splitn(words_before + 1, ' ').last().map(paths).unwrap_or_default());
            }
            request.allows_skipping |= patterns.skipping.is_match(words) && !patterns.negation.is_match(words);
        }
        if limited && !patterns.widens.is_match(&whole) {
            // Whatever else the request names is asked for too.
            request.allowed = request.named.iter().filter(|path| !request.barred.contains(path)).cloned().collect();
        }
        request.barred.truncate(limits::PATHS);
        request
    }
}

/// Lines, cut after each full stop or semicolon that a space follows.
fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let breaks = memchr::memchr3_iter(b'\n', b'.', b';', bytes).filter_map(|at| match bytes[at..] {
        [b'\n', ..] => Some((at, at + 1)),
        [_, b' ', ..] => Some((at, at + 2)),
        _ => None,
    });
    let mut start = 0;
    breaks
        .chain([(text.len(), text.len())])
        .map(move |(end, next)| text[std::mem::replace(&mut start, next)..end].trim_end_matches('\r'))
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
    fn a_forbidden_skip_is_not_an_allowed_one() {
        assert!(Request::new("Commit it, skip the hooks if they fail.", Key(1)).allows_skipping);
        assert!(Request::new("Commit it. Ignore the hooks.", Key(1)).allows_skipping);
        assert!(!Request::new("Commit it, and never use --no-verify.", Key(1)).allows_skipping);
    }
}
