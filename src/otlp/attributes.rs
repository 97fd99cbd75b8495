//! Attributes by name. Each lookup takes the names that a value goes by, the best first.

use serde::{Serialize, Serializer};

use super::messages::{AnyValue, KeyValue, Value};
use crate::engine::event::{Json, text};

#[derive(Clone, Copy)]
pub struct Attributes<'a>(pub &'a [KeyValue]);

impl<'a> Attributes<'a> {
    fn find<T>(self, names: &[&str], read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        let named = |name: &&str| self.0.iter().find(|attribute| attribute.key == *name);
        names.iter().filter_map(named).find_map(|attribute| read(attribute.value.as_ref()?.value.as_ref()?))
    }

    pub fn has(self, names: &[&str]) -> bool {
        self.find(names, Some).is_some()
    }

    /// The highest `N` among the names that go `{list}.N.…`, which is how some libraries flatten a list.
    pub fn last_index(self, list: &str) -> Option<usize> {
        let index = |name: &str| name.strip_prefix(list)?.strip_prefix('.')?.split('.').next()?.parse().ok();
        self.0.iter().filter_map(|attribute| index(&attribute.key)).max()
    }

    /// The texts of those whose names begin and end so, in order.
    pub fn texts_between(self, start: &str, end: &str) -> Vec<String> {
        let fitting = self.0.chunks(1).filter(|one| one[0].key.starts_with(start) && one[0].key.ends_with(end));
        fitting.filter_map(|one| Attributes(one).text(&[&one[0].key])).collect()
    }

    /// An empty one is as none, and an id may be a number.
    pub fn text(self, names: &[&str]) -> Option<String> {
        self.find(names, |value| match value {
            Value::Text(text) if !text.is_empty() => Some(text.clone()),
            Value::Integer(number) => Some(number.to_string()),
            _ => None,
        })
    }

    pub fn count(self, names: &[&str]) -> Option<u64> {
        self.find(names, |value| match value {
            Value::Integer(number) => u32::try_from(*number).ok(),
            Value::Double(number) => (0.0..=u32::MAX.into()).contains(number).then_some(*number as u32),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        })
        .map(u64::from)
    }

    /// A structure, which most SDKs can only send as a string of JSON. Any other string stays one.
    pub fn json(self, names: &[&str]) -> Option<Json> {
        self.find(names, |value| match value {
            Value::Text(json) => Some(text::parse(json).unwrap_or_else(|_| json.as_str().into())),
            other => Some(Json::of(&Plain(Some(other)))),
        })
    }
}

/// A value as JSON, without OTLP's wrapping.
struct Plain<'a>(Option<&'a Value>);

impl<'a> Plain<'a> {
    fn of(value: Option<&'a AnyValue>) -> Self {
        Self(value.and_then(|any| any.value.as_ref()))
    }
}

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(Value::Text(text)) => text.serialize(serializer),
            Some(Value::Flag(flag)) => flag.serialize(serializer),
            Some(Value::Integer(number)) => number.serialize(serializer),
            Some(Value::Double(number)) => number.serialize(serializer),
            Some(Value::Bytes(bytes)) => bytes.serialize(serializer),
            Some(Value::Array(list)) => serializer.collect_seq(list.values.iter().map(|any| Self::of(Some(any)))),
            Some(Value::Map(list)) => {
                serializer.collect_map(list.values.iter().map(|pair| (&pair.key, Self::of(pair.value.as_ref()))))
            }
            None => serializer.serialize_none(),
        }
    }
}
