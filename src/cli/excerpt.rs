//! A piece of a log's content, made fit for its owner's terminal.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::terminal::acts_on_terminal;
use crate::engine::event::Json;

const MASK: &str = "***";
/// So much more than is shown is read, so that a key which the cut would halve is still known as one.
const MARGIN_BYTES: usize = 4096;

/// Values that are named as secrets, have a known key's prefix, or stand in an address. The group is what stays.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:token|key|secret|passw(?:or)?d|pwd|credentials?)[a-z_-]{0,12}\\?["']? ?[=:] ?\\?["']?"#;
    let lead = format!(r"{name}|(?:bearer|basic|--password|--token|--api-key) |://[^/@: ]+:");
    let prefix = r"(?-u:\b)(?:sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|akia|aiza|eyj)";
    Regex::new(&format!(r#"(?i)({lead})[^ "'@&,;]{{6,}}|({prefix})[a-z0-9_.-]{{8,}}"#)).expect("a test uses it")
});
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let (begin, end) = ("-----BEGIN [A-Z ]*PRIVATE KEY-----", "-----END [A-Z ]*PRIVATE KEY-----");
    Regex::new(&format!("{begin}.*?(?:{end}|$)|[A-Za-z0-9+/= ]*{end}")).expect("a test uses it")
});
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9+]{28,}=*").expect("a test uses it"));

/// One line of at most so many characters, with control characters escaped and key-shaped values masked.
pub fn of(text: &str, characters: usize) -> String {
    let start = &text[..text.floor_char_boundary(4 * characters + MARGIN_BYTES)];
    let line = masked_line(start);
    let is_cut = line.chars().nth(characters).is_some() || start.len() < text.trim_end().len();
    escaped(line.chars().take(characters - usize::from(is_cut)).chain(is_cut.then_some('…')))
}

/// As [`of`], with the middle left out. An error, or the point of a reply, stands at one of its ends.
pub fn of_ends(text: &str, characters: usize) -> String {
    let end = masked_line(&text[text.ceil_char_boundary(text.len().saturating_sub(4 * characters + MARGIN_BYTES))..]);
    let length = end.chars().count();
    if length <= characters {
        return of(text, characters);
    }
    format!("{} {}", of(text, characters / 2), escaped(end.chars().skip(length - characters / 2)))
}

fn masked_line(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let line = PRIVATE_KEY.replace_all(&line, MASK);
    let kept = |found: &Captures| format!("{}{MASK}", found.get(1).or(found.get(2)).map_or("", |lead| lead.as_str()));
    let line = NAMED.replace_all(&line, kept);
    // A long name in code has no digits.
    let is_key = |word: &str| word.bytes().filter(u8::is_ascii_digit).count() >= 2;
    LONG_WORD.replace_all(&line, |found: &Captures| if is_key(&found[0]) { MASK } else { &found[0] }.to_string()).into()
}

fn escaped(text: impl Iterator<Item = char>) -> String {
    text.map(|letter| if acts_on_terminal(letter) { letter.escape_unicode().to_string() } else { letter.into() })
        .collect()
}

/// A call as its tool and what matters most of its input.
pub fn of_call(tool: &str, input: &Json, characters: usize) -> String {
    let main = ["command", "cmd", "file_path", "filePath", "path"].into_iter().find_map(|name| input[name].as_str());
    let text_of = |names: [&str; 3]| names.into_iter().find_map(|name| input[name].as_str());
    let change = text_of(["old_string", "oldString", "oldText"]).zip(text_of(["new_string", "newString", "newText"]));
    let change = change.map(|(old, new)| format!(": {} → {}", of(old, characters / 3), of(new, characters / 3)));
    of(&format!("{tool}: {}", main.or(input.as_str()).unwrap_or(input.raw())), characters) + &change.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_and_the_rest_is_kept() {
        for (text, shown) in [
            ("API_KEY=hunter2hunter2 make", "API_KEY=*** make"),
            ("curl -H 'Authorization: Bearer abc.def.ghi' x", "curl -H 'Authorization: Bearer ***' x"),
            (r#"{"password": "correct-horse"}"#, r#"{"password": "***"}"#),
            ("psql postgres://ann:opensesame@db/shop", "psql postgres://ann:***@db/shop"),
            ("use sk-ant-0123456789abcdef now", "use sk-*** now"),
            ("id Zq81LmN4pR7sT2vW9xY3aB6cD0eF5gH1", "id ***"),
            ("a\x1b[2J\n  b", r"a\u{1b}[2J b"),
            ("k: -----BEGIN PRIVATE KEY-----\nab/cd\n-----END PRIVATE KEY----- ok", "k: *** ok"),
            ("src/AbstractSingletonProxyFactoryBean.java", "src/AbstractSingletonProxyFactoryBean.java"),
        ] {
            assert_eq!(of(text, 80), shown);
        }
        assert_eq!(of("token=0123456789 and more", 8), "token=*…");
        let long = format!("make: {} password=hunter2hunter2 failed", "x ".repeat(9000));
        assert_eq!(of_ends(&long, 28), "make: x x x x… ord=*** failed");
    }
}
