//! A JSON value that is taken apart only as far as it is looked into.
//!
//! A tree of small objects takes ninety times the memory of its text, and tools return such things. This keeps the
//! text, shares it between a value and its parts, and builds nothing for a list's items.

use std::ops::Index;
use std::sync::OnceLock;

use bytestring::ByteString;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{flatten, text};

/// The fields of one object that can be looked up by name. No host's record has a tenth as many.
pub const NAMED_FIELDS: usize = 1024;

/// Looking up what is not there gives null, as with [`Value`].
#[derive(Clone, Debug, Default)]
pub struct Json {
    /// Valid JSON, or empty for null.
    text: ByteString,
    parts: OnceLock<Parts>,
}

#[derive(Clone, Debug)]
enum Parts {
    Unescaped(String),
    Fields(Vec<(ByteString, Json)>),
}

pub static NULL: Json = Json { text: ByteString::new(), parts: OnceLock::new() };

impl Json {
    fn new(text: ByteString) -> Self {
        if text == "null" { Self::default() } else { Self { text, parts: OnceLock::new() } }
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::new(serde_json::to_string(value).unwrap_or_default().into())
    }

    pub fn raw(&self) -> &str {
        if self.is_null() { "null" } else { &self.text }
    }

    pub fn is_null(&self) -> bool {
        self.text.is_empty()
    }

    pub fn is_string(&self) -> bool {
        self.text.starts_with('"')
    }

    pub fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.text.starts_with('[')
    }

    /// This value, or the other if this one is null.
    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.is_null() { other } else { self }
    }

    pub fn as_str(&self) -> Option<&str> {
        let inner = self.text.strip_prefix('"')?.strip_suffix('"')?;
        if self.parts.get().is_none() && !inner.contains('\\') {
            return Some(inner);
        }
        match self.parts.get_or_init(|| Parts::Unescaped(text::parse(&self.text).unwrap_or_default())) {
            Parts::Unescaped(text) => Some(text),
            Parts::Fields(_) => None,
        }
    }

    /// The JSON that a string holds. Any other value stays as it is.
    pub fn unquoted(&self) -> Self {
        self.as_str().and_then(|text| text::parse(text).ok()).unwrap_or_else(|| self.clone())
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.text.parse().ok()
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.text.parse().ok()
    }

    /// A number, even if a tool has saved it as text.
    pub fn number(&self) -> Option<f64> {
        self.as_f64().or_else(|| self.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
    }

    /// As a [`Value`], in which a list or an object is empty.
    pub fn scalar(&self) -> Value {
        scalar(self.raw())
    }

    /// As a [`Value`] with its fields as scalars.
    pub fn shallow(&self) -> Value {
        match self.is_object() {
            true => self.fields().iter().map(|(name, value)| (name.to_string(), value.scalar())).collect(),
            false => self.scalar(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<> {
        let (text, mut at) = (if self.is_array() { self.text.clone() } else { ByteString::new() }, 1);
        std::iter::from_fn(move || Some(Self::new(text.slice_ref(next_child(&text, &mut at)?))))
    }

    pub fn first(&self) -> Self {
        self.items().next().unwrap_or_default()
    }

    /// Every field in the order written, with nothing kept.
    pub fn each_field(&self) -> impl Iterator<Item = (ByteString, Self)> + use<> {
        let (text, mut at) = (if self.is_object() { self.text.clone() } else { ByteString::new() }, 1);
        std::iter::from_fn(move || {
            let (quoted, value) = (next_child(&text, &mut at)?, next_child(&text, &mut at)?);
            let name = match quoted.bytes().any(|byte| byte == b'\\') {
                true => text::parse::<String>(quoted).unwrap_or_default().into(),
                false => text.slice_ref(quoted.get(1..quoted.len() - 1)?),
            };
            Some((name, Self::new(text.slice_ref(value))))
        })
    }

    /// The first [`NAMED_FIELDS`] fields, in the order written.
    pub fn fields(&self) -> &[(ByteString, Self)] {
        let read = || {
            let mut fields = Vec::with_capacity((self.text.len() / 16).min(16));
            fields.extend(self.each_field().take(NAMED_FIELDS));
            Parts::Fields(fields)
        };
        match self.is_object().then(|| self.parts.get_or_init(read)) {
            Some(Parts::Fields(fields)) => fields,
            _ => &[],
        }
    }

    /// The same object with one field set.
    pub fn with(&self, name: &str, value: &Self) -> Self {
        let mut text = format!("{{{}:{}", Value::from(name), value.raw());
        for (other, value) in self.each_field().filter(|(other, _)| other != name) {
            text.extend([",", &Value::from(&*other).to_string(), ":", value.raw()]);
        }
        Self::new((text + "}").into())
    }

    /// The same list with one more item.
    pub fn followed_by(&self, item: &Self) -> Self {
        let items = self.text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or_default().trim();
        Self::new(format!("[{items}{}{}]", if items.is_empty() { "" } else { "," }, item.raw()).into())
    }

    /// The text of a message: a string, or the text parts of a list of content blocks.
    pub fn message_text(&self) -> String {
        if !self.is_array() {
            return self.as_str().or_else(|| self["text"].as_str()).unwrap_or_default().into();
        }
        let mut whole = String::new();
        for part in self.items().filter(|part| part["thought"] != true) {
            whole.extend(part.as_str().or_else(|| part["text"].as_str()).into_iter().flat_map(|text| [text, "\n"]));
        }
        whole.pop();
        whole
    }

    /// A result's content blocks as text. A block that is not text, such as an image, gets a line that stands for it.
    pub fn result_text(&self) -> String {
        let blocks = self.items().chain(self.is_object().then(|| self.clone()));
        let others = blocks.filter(|block| !block.is_string() && !block["text"].is_string());
        with_media(self.message_text(), others)
    }

    /// A tool's output as text. See [`flatten`].
    pub fn output_text(&self) -> Option<String> {
        // What is nested too deeply to flatten is still an output.
        text::parse::<flatten::Output>(self.raw()).map_or_else(|_| Some(self.raw().into()), |output| output.0)
    }
}

/// Adds a line for each image or file that came with a result. Two screenshots have the same caption, and are not the
/// same result.
pub fn with_media(mut text: String, media: impl IntoIterator<Item = Json>) -> String {
    for item in media {
        let separator = if text.is_empty() { "" } else { "\n" };
        text += &format!("{separator}[{:016x}]", xxhash_rust::xxh3::xxh3_64(item.raw().as_bytes()));
    }
    text
}

/// The next of a list's items, or of an object's names and values in turn.
fn next_child<'a>(text: &'a str, at: &mut usize) -> Option<&'a str> {
    let is_filler = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b':');
    let start = *at + text.as_bytes().get(*at..)?.iter().position(|byte| !is_filler(byte))?;
    *at = start + value_length(&text.as_bytes()[start..])?;
    text.get(start..*at)
}

/// The length of the value that valid JSON begins with. A parser would check it all again at each level that is looked
/// into, which was half the time of reading a transcript.
fn value_length(json: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        match json.get(at)? {
            b'"' => at += string_length(&json[at..])?,
            b'{' | b'[' => (at, depth) = (at + 1, depth + 1),
            b'}' | b']' => (at, depth) = (at + 1, depth.checked_sub(1)?),
            _ if depth == 0 => return json.iter().position(|byte| b",]} \t\r\n".contains(byte)),
            _ => at += 1,
        }
        if depth == 0 {
            return Some(at);
        }
    }
}

fn string_length(json: &[u8]) -> Option<usize> {
    // Most are names, too short for a vectorised search to pay.
    let mut start = json.iter().take(24).skip(1);
    if let Some(length) = start.position(|byte| matches!(byte, b'"' | b'\\')).filter(|at| json[at + 1] == b'"') {
        return Some(length + 2);
    }
    let is_escaped = |quote: usize| json[..quote].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(b'"', &json[1..]).find(|quote| !is_escaped(quote + 1)).map(|quote| quote + 2)
}

pub(super) fn scalar(raw: &str) -> Value {
    if raw.starts_with(['[', '{']) { Value::Array(Vec::new()) } else { text::parse(raw).unwrap_or_default() }
}

impl Index<&str> for Json {
    type Output = Self;

    fn index(&self, name: &str) -> &Self {
        self.fields().iter().rfind(|(known, _)| **known == *name).map_or(&NULL, |(_, value)| value)
    }
}

impl PartialEq<&str> for Json {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<bool> for Json {
    fn eq(&self, other: &bool) -> bool {
        self.as_bool() == Some(*other)
    }
}

/// Whatever the spacing, and the order of fields.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text || self.output_text() == other.output_text()
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::of(&text)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.raw()).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|raw| Self::new(Box::<str>::from(raw).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_end_of_every_kind_of_value() {
        let items =
            [r#""a\\""#, r#""\"]\\\"""#, r#"{"}":["]",{}],"b":-1.5e3}"#, "[[],[1]]", "-0.5", "true", "\"\"", "7"];
        for separator in [",", " ,\r\n\t"] {
            let list: Json = text::parse(&format!("[{}]", items.join(separator))).unwrap();
            assert_eq!(Vec::from_iter(list.items().map(|item| item.raw().to_string())), items);
        }
    }

    #[test]
    fn reads_as_a_tree_would() {
        let json: Json = text::parse(r#" { "a" : [ 1 , {"b\n": "x\ud83d"} , null ], "t": true, "n": "7" } "#).unwrap();
        let items: Vec<_> = json["a"].items().collect();
        assert_eq!((items[0].as_f64(), items[1]["b\n"].as_str()), (Some(1.0), Some("x\u{FFFD}")));
        assert!(items[2].is_null() && json["t"] == true && json["missing"]["deeper"].is_null());
        assert_eq!((json["n"].as_f64(), json["n"].number(), items.len()), (None, Some(7.0), 3));
        assert_eq!(json.with("a", &"y".into()).raw(), r#"{"a":"y","t":true,"n":"7"}"#);
    }
}
