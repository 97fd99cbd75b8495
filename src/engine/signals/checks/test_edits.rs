//! What an edit does to tests, and which tests a run names as failed.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::limits;
use crate::engine::read::edit::Edit;
use crate::engine::read::fingerprint::{Key, Tag};
use crate::engine::read::paths::last_name;
use crate::engine::read::words::{Name, lines};

#[apply(stored)]
pub struct TestEdit {
    /// Names of the tests that it marks as skipped, and of those that it deletes, each with their file's name.
    pub skipped_tests: Vec<Tag>,
    pub deleted_tests: Vec<Tag>,
    pub adds_tests: bool,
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

impl TestEdit {
    pub fn of(edit: &Edit, key: Key) -> Self {
        match edit {
            // Rust keeps its tests beside the code.
            Edit::Change { path, old, new }
                if edit.changes_code() && (is_about_tests(path) || path.ends_with(".rs")) =>
            {
                Self::of_change(path, old.as_deref(), new, key)
            }
            Edit::Removal(paths) => {
                let tests =
                    paths.iter().copied().map(last_name).filter(|name| name.contains('.') && is_about_tests(name));
                Self { deleted_tests: tests.map(|name| key.tag(name)).take(limits::PATHS).collect(), ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    fn of_change(path: &str, old: Option<&str>, new: &str, key: Key) -> Self {
        let mut facts = Self::default();
        let Some(old) = old else { return Self { adds_tests: TEST.is_match(new), ..facts } };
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
}

/// By whole words: `latest.rs` and `inspect.py` are not.
fn is_about_tests(name: &str) -> bool {
    Name::new([name]).has(&["test", "tests", "testing", "spec", "specs"])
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
pub fn failing_tests(output: &str, key: Key) -> Vec<Tag> {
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
            assert_eq!(
                !TestEdit::of_change("tests/a", Some(old), new, Key(1)).skipped_tests.is_empty(),
                skips,
                "{new}"
            );
        }
    }
}
