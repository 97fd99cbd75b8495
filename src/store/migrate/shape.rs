//! Gives names to MessagePack that was written by position.

use rmpv::Value;
use serde::de::DeserializeOwned;

pub enum Shape {
    /// The fields' names in order, with spaces between; and the shapes of those that are not plain.
    Struct(&'static str, &'static [(&'static str, &'static Shape)]),
    List(&'static Shape),
    /// The shapes of those variants that are not plain.
    Enum(&'static [(&'static str, &'static Shape)]),
    Custom(fn(Value) -> Value),
}

impl Shape {
    /// What does not have this shape is left as it is: nil is an absent option, and anything else fails to decode.
    pub fn name(&self, value: Value) -> Value {
        let part = |shapes: &[(&str, &Self)], name: &str, value| match shapes.iter().find(|(known, _)| *known == name) {
            Some((_, shape)) => shape.name(value),
            None => value,
        };
        match (self, value) {
            (Self::Struct(names, shapes), Value::Array(values)) => {
                map(names.split_whitespace().zip(values).map(|(name, value)| (name, part(shapes, name, value))))
            }
            (Self::List(shape), Value::Array(items)) => items.into_iter().map(|item| shape.name(item)).collect(),
            (Self::Enum(shapes), Value::Map(mut variant)) => {
                for (name, value) in &mut variant {
                    *value = part(shapes, name.as_str().unwrap_or_default(), std::mem::replace(value, Value::Nil));
                }
                Value::Map(variant)
            }
            (Self::Custom(convert), value) if !value.is_nil() => convert(value),
            (_, value) => value,
        }
    }
}

/// Without the fields that are nil, which so get their defaults.
pub fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Map(
        fields.into_iter().filter(|(_, value)| !value.is_nil()).map(|(name, value)| (name.into(), value)).collect(),
    )
}

/// A map of some of a map's fields, and of others.
pub fn pick<const N: usize>(from: &Value, names: &str, others: [(&str, Value); N]) -> Value {
    map(names.split_whitespace().map(|name| (name, from[name].clone())).chain(others))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn decode<T: DeserializeOwned>(value: &Value) -> Option<T> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).ok()?;
    rmp_serde::from_slice(&bytes).ok()
}
