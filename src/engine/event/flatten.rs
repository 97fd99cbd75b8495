//! A tool's output, which may be any JSON, as text.
//!
//! Each value gets a line, under its key, so that masks and cues see `"pid": 12` and `"error": ...`. Keys are put in
//! order. It is written as it is parsed, so no tree is built.

use std::fmt::{self, Write};
use std::ops::Range;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Keys that only wrap the text itself.
const WRAPPERS: [&str; 5] = ["text", "content", "output", "stdout", "stderr"];

/// `None` for null.
#[derive(Default)]
pub struct Output(pub Option<String>);

impl<'de> Deserialize<'de> for Output {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut text = String::new();
        let present = Lines { text: &mut text, nested: false }.deserialize(deserializer)?;
        Ok(Self(present.then_some(text)))
    }
}

/// Appends one value, and says whether it was anything but null.
struct Lines<'a> {
    text: &'a mut String,
    nested: bool,
}

impl Lines<'_> {
    fn inner(&mut self) -> Lines<'_> {
        Lines { text: self.text, nested: true }
    }

    fn line<E>(self, value: impl fmt::Display) -> Result<bool, E> {
        _ = writeln!(self.text, "{value}");
        Ok(true)
    }
}

impl<'de> DeserializeSeed<'de> for Lines<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Lines<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<bool, E> {
        self.line("null").map(|_| false)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<bool, E> {
        self.line(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<bool, E> {
        self.line(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<bool, E> {
        self.line(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<bool, E> {
        self.line(serde_json::Value::from(value))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<bool, E> {
        if self.nested {
            return self.line(if value.is_empty() { "\"\"" } else { value });
        }
        self.text.push_str(value);
        Ok(true)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<bool, A::Error> {
        while items.next_element_seed(self.inner())?.is_some() {}
        Ok(true)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<bool, A::Error> {
        let (start, mut fields) = (self.text.len(), smallvec::SmallVec::<[Field; 8]>::new());
        while let Some(name) = map.next_key::<String>()? {
            let from = self.text.len();
            let wrapper = WRAPPERS.iter().position(|wrapper| *wrapper == name).map(|place| place as u8);
            if wrapper.is_none() {
                self.text.extend(["\"", &name, "\": "]);
            }
            map.next_value_seed(self.inner())?;
            if name == "type" && self.text.ends_with("text\n") {
                self.text.truncate(from);
            } else {
                let name_length = u16::try_from(name.len()).unwrap_or(u16::MAX);
                fields.push(Field { span: from as u32..self.text.len() as u32, name_length, wrapper });
            }
        }
        let text = self.text.as_bytes();
        if !fields.is_sorted_by_key(|field| field.name(text)) {
            fields.sort_unstable_by_key(|field| field.name(text));
            let sorted: String = fields.iter().filter_map(|field| self.text.get(field.range())).collect();
            self.text.replace_range(start.., &sorted);
        }
        Ok(true)
    }
}

/// Where a field was written. It is small, since an object may have a million.
struct Field {
    span: Range<u32>,
    name_length: u16,
    wrapper: Option<u8>,
}

impl Field {
    fn range(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    fn name<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        match self.wrapper {
            Some(place) => WRAPPERS[usize::from(place)].as_bytes(),
            None => &text[self.span.start as usize + 1..][..self.name_length.into()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_a_line_for_each_value_in_the_order_of_keys() {
        let flat = |json| serde_json::from_str::<Output>(json).unwrap().0;
        assert_eq!((flat("null"), flat("\"\""), flat("\"a\"")), (None, Some("".into()), Some("a".into())));
        assert_eq!(
            flat(r#"[{"z": {"b": 1.5, "a": null}, "type": "text", "text": "é", "c": ""}]"#).unwrap(),
            "\"c\": \"\"\né\n\"z\": \"a\": null\n\"b\": 1.5\n"
        );
    }
}
