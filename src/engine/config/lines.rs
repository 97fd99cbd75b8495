//! Reads TOML so that every error names its line, and none quotes it: a line may hold a token.

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text)
        .map_err(|error| at(text, error.span().map_or(0, |span| span.start), &without_value(error.message())))
}

/// serde quotes a value of the wrong type.
fn without_value(message: &str) -> String {
    match message.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((found, expected)) => {
            format!("invalid type: {}, expected {expected}", found.split(['"', '`']).next().unwrap_or_default().trim())
        }
        None => message.into(),
    }
}

/// Puts the line before an error that begins with a key, such as `rules.custom[2].matches`, if the text has that key.
pub fn locate(text: &str, error: String) -> String {
    let key = error.split([' ', ':']).next().unwrap_or_default();
    match offset_of(text, key) {
        Some(offset) => at(text, offset, &error),
        None => error,
    }
}

/// That of the deepest part of the key that is there.
fn offset_of(text: &str, key: &str) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&root, None);
    for part in key.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
        let Some(inner) = value.get(part).or_else(|| value.get(part.parse::<usize>().ok()?)) else { break };
        (value, offset) = (inner.get_ref(), Some(inner.span().start));
    }
    offset
}

fn at(text: &str, offset: usize, cause: &str) -> String {
    format!("line {}: {}", text[..text.floor_char_boundary(offset)].matches('\n').count() + 1, cause.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_key_however_it_is_written() {
        let text = "a.b = 1\n\n[[r]]\nx = 1\n\n[[r]]\nx = [\n  'p',\n  'q',\n]\n";
        for (error, line) in
            [("a.b is bad", "line 1: "), ("r[1].x[1]: bad", "line 9: "), ("r[1].y is missing", "line 6: ")]
        {
            assert_eq!(locate(text, error.into()), format!("{line}{error}"));
        }
        assert_eq!(locate(text, "no key".into()), "no key");
    }
}
