//! JSON as real clients and editors write it.
//!
//! Clean input takes the parser's fast path untouched; only what fails is mended and tried again.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

/// Bytes as text: UTF-8, or what a byte order mark says. Invalid sequences become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// One JSON value, mended if need be.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|error| mend(text).map_or(Err(error), |text| serde_json::from_str(&text)))
}

/// Replaces what JavaScript and Python emit but JSON forbids: half a surrogate pair (a cut-off emoji), `NaN`,
/// `Infinity`, and the byte order mark of a file that was appended to another. `None` if there is none.
pub fn mend(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let surrogate = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok().filter(|unit| (0xD800..0xE000).contains(unit))
    };
    let (mut mended, mut copied, mut at, mut in_string) = (String::new(), 0, 0, false);
    while at < bytes.len() {
        let (length, replacement) = match bytes[at] {
            b'"' => {
                in_string = !in_string;
                (1, None)
            }
            // No string spans lines, so one damaged line does not upset the next.
            b'\n' => {
                in_string = false;
                (1, None)
            }
            b'\\' if in_string => match (surrogate(at), surrogate(at + 6)) {
                (Some(..0xDC00), Some(0xDC00..)) => (12, None),
                (Some(_), _) => (6, Some("\\ufffd")),
                _ => (2, None),
            },
            b'N' | b'I' | b'-' | 0xEF if !in_string => {
                [("NaN", "null"), ("Infinity", "null"), ("-Infinity", "null"), ("\u{FEFF}", "")]
                    .into_iter()
                    .find(|(word, _)| bytes[at..].starts_with(word.as_bytes()))
                    .map_or((1, None), |(word, replacement)| (word.len(), Some(replacement)))
            }
            _ => (1, None),
        };
        if let Some(replacement) = replacement {
            mended.push_str(&text[copied..at]);
            mended.push_str(replacement);
            copied = at + length;
        }
        at += length;
    }
    (copied > 0).then(|| mended + &text[copied..])
}

/// Why parsing failed, without the position and without quoting the input, which may be a prompt or a secret.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    match message {
        "recursion limit exceeded" => "nested more than 128 levels deep".into(),
        _ if error.is_data() && !message.starts_with("duplicate field") => "expected a JSON object".into(),
        _ => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn mends_what_javascript_and_python_emit() {
        let text =
            r#"{"cut":"a\ud83d","low":"\ude00b","whole":"\ud83d\ude00","path":"\\ud83d NaN","n":[NaN,-Infinity,-1]}"#;
        let want = json!({"cut":"a\u{FFFD}","low":"\u{FFFD}b","whole":"😀","path":"\\ud83d NaN","n":[null,null,-1]});
        assert_eq!(parse::<Value>(text).unwrap(), want);
    }
}
