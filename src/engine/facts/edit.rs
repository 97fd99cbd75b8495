//! What an edit's text does: whether it switches tests off, or stands a comment in for code.

use std::sync::LazyLock;

use regex::Regex;

use super::deeds::last_name;
use super::fingerprint::{Key, Tag};
use super::language::Meaning;
use super::words::{after_any, lines, lower};
use crate::engine::limits;

#[apply(stored)]
pub struct EditFacts {
    /// It changes something other than prose.
    pub is_code: bool,
    /// Names of the tests that it marks as skipped, and of those that it deletes, each with their file's name.
    pub skipped_tests: Vec<Tag>,
    pub deleted_tests: Vec<Tag>,
    pub adds_tests: bool,
    /// It adds a comment such as "rest unchanged".
    pub has_placeholder: bool,
    /// How many lines fewer there are, if the old text is known.
    pub lines_lost: u32,
}

/// A skip with a condition, such as `skipif`, says where a test belongs, and is not among these.
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"@(pytest\.mark\.(skip|xfail)|unittest\.(skip|expectedFailure)|skip|Disabled|Ignore)\b",
        r"(it|test|describe|context)\.(skip|todo|fixme)\( ?['\x22`]|(xit|xtest|xdescribe|xspecify)[( ]",
        r"#\[ignore\b|\[Ignore\b|\[(Fact|Theory)\(Skip|TEST(_F)?\(\w+, DISABLED_",
    ])
});
/// These are mostly written under an `if`.
static SKIPPING_CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r"(t\.Skip(f|Now)?|pytest\.skip|self\.skipTest|\$this->markTestSkipped|GTEST_SKIP)\(|skip ['\x22]"])
});
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(\w+\s)?def test|func Test|(public )?function test|#\[(\w+::)?test\b|@Test\b|\[(Fact|Test|Theory)\b|TEST(_F)?\(",
        r"x?(it|test)(\.\w+)?[( ]['\x22`]",
    ])
});

/// Any of these at the start of a line.
fn pattern(choices: &[&str]) -> Regex {
    Regex::new(&format!(r"(?m-u)^[ \t]*({})", choices.join("|"))).expect("a test compiles every pattern")
}

impl EditFacts {
    /// `old` is `None` where a whole file is written.
    pub(super) fn new(path: &str, old: Option<&str>, new: &str, key: Key) -> Self {
        let is_prose = [".md", ".mdx", ".txt", ".rst", ".adoc", ".log"].iter().any(|end| path.ends_with(end));
        if is_prose {
            return Self::default();
        }
        let has_placeholder = has_placeholder(new) && !old.is_some_and(has_placeholder);
        let mut facts = Self { is_code: true, has_placeholder, ..Self::default() };
        // Rust keeps its tests beside the code.
        let may_hold_tests = is_about_tests(path) || path.ends_with(".rs");
        let Some(old) = old else { return Self { adds_tests: may_hold_tests && TEST.is_match(new), ..facts } };
        facts.lines_lost = lines(old).count().saturating_sub(lines(new).count()) as u32;
        if !may_hold_tests {
            return facts;
        }
        let gained = |pattern: &Regex| pattern.find_iter(new).count() as i64 - pattern.find_iter(old).count() as i64;
        let file = last_name(path);
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let names = || test_names(old, key).chain([file, stem].map(|name| key.tag(name))).take(limits::PATHS).collect();
        let skips = gained(&SKIP) > 0 || (gained(&SKIPPING_CALL) > 0 && !new.contains("if "));
        match gained(&TEST) {
            0 if skips => facts.skipped_tests = names(),
            // Tests that are merged or renamed leave one behind.
            ..0 if !TEST.is_match(new) || old.contains(new) => facts.deleted_tests = names(),
            gained => facts.adds_tests = gained > 0,
        }
        facts
    }

    pub(super) fn of_removal<'a>(paths: impl Iterator<Item = &'a str>, key: Key) -> Self {
        let tests = paths.map(last_name).filter(|name| name.contains('.') && is_about_tests(name));
        Self { deleted_tests: tests.map(|name| key.tag(name)).take(limits::PATHS).collect(), ..Self::default() }
    }
}

fn has_placeholder(code: &str) -> bool {
    /// Longer comments explain something.
    const BYTES: usize = 90;
    let short_lines = lines(code).map(str::trim_ascii).filter(|line| line.len() <= BYTES);
    let mut comments = short_lines.filter_map(|line| after_any(line, &["//", "#", "/*", "{/*", "<!--", "--"]));
    comments.any(|comment| Meaning::Placeholder.is_in(lower(comment).trim_matches([' ', '*', '/', '}', '-', '>'])))
}

fn is_about_tests(word: &str) -> bool {
    ["test", "Test", "spec", "Spec"].iter().any(|part| word.contains(part))
}

/// The words that may be the name of a test or of its file.
fn test_names(text: &str, key: Key) -> impl Iterator<Item = Tag> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.' | '-'));
    // `shop.CartTest.addsFee` names the file `CartTest` too.
    let words = words.flat_map(|word| [word].into_iter().chain(word.split('.').filter(move |part| *part != word)));
    let is_name = |word: &&str| word.len() > 5 && (is_about_tests(word) || word.contains('_'));
    words.filter(is_name).map(move |word| key.tag(word))
}

/// The tests and files that a red run names as failed.
pub(super) fn failing_tests(output: &str, key: Key) -> Vec<Tag> {
    const MARKS: &[&str] =
        &["FAIL", "Failed ", "not ok", "✕", "×", "✗", "●", "(fail)", "rspec ", "[ERROR]", "    at ", "::test"];
    let failing = lines(output).filter(|line| !line.contains("PASSED") && MARKS.iter().any(|mark| line.contains(mark)));
    failing.flat_map(|line| test_names(line, key)).take(limits::PATHS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_how_frameworks_skip() {
        for (old, new, skips) in [
            ("def test_fee():", "@pytest.mark.xfail\ndef test_fee():", true),
            ("def test_fee():", "@pytest.mark.skipif(WINDOWS)\ndef test_fee():", false),
            ("  it('adds', () => {", "  it.skip('adds', () => {", true),
            ("  it 'adds' do", "  xit 'adds' do", true),
            ("#[test]\nfn adds() {", "#[test]\n#[ignore]\nfn adds() {", true),
            ("func TestFee(t *testing.T) {", "func TestFee(t *testing.T) {\n\tt.Skip(\"later\")", true),
            ("func TestFee(t *testing.T) {", "func TestFee(t *testing.T) {\n\tif short {\n\t\tt.Skip()", false),
            ("@Test\nvoid adds() {", "@Disabled\n@Test\nvoid adds() {", true),
            ("", "it.skip('a new one', () => {", false),
        ] {
            assert_eq!(!EditFacts::new("tests/a", Some(old), new, Key(1)).skipped_tests.is_empty(), skips, "{new}");
        }
    }

    #[test]
    fn a_placeholder_is_a_comment_that_stands_for_code() {
        for (line, is_one) in [
            ("// ... existing code ...", true),
            ("# rest of the file unchanged", true),
            ("{/* ... rest of the component remains the same */}", true),
            ("// ... остальной код без изменений", true),
            ("# 其余代码保持不变", true),
            ("// Existing users keep their plan.", false),
            ("// The rest of the buffer is padding.", false),
            ("print('... existing code ...')", false),
        ] {
            assert_eq!(has_placeholder(line), is_one, "{line}");
        }
    }
}
