//! A field of an event as it was written, and its reading as a plain type. Errors name the field, never its value.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Json, json, text};
use crate::engine::limits;

/// `None` for null.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn of(json: &'a Json) -> Self {
        serde_json::from_str(json.raw()).unwrap_or_default()
    }

    pub fn raw(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    pub fn json(self) -> Json {
        self.raw().and_then(|raw| text::parse(raw).ok()).unwrap_or_default()
    }

    /// See [`Json::scalar`].
    pub fn scalar(self) -> Value {
        self.raw().map_or(Value::Null, json::scalar)
    }

    /// See [`Json::shallow`].
    pub fn shallow(self) -> Value {
        self.raw().map_or(Value::Null, |_| self.json().shallow())
    }

    pub fn string(self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        let Some(raw) = self.raw() else { return Ok(None) };
        match raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(plain) if !plain.contains('\\') => Ok(Some(plain.into())),
            Some(_) => Ok(text::parse::<String>(raw).ok().map(Cow::Owned)),
            None => Err(format!("`{name}` must be a string")),
        }
    }

    /// A short string or a number. An empty one is absent.
    pub fn id(self, name: &str) -> Result<Option<String>, String> {
        let id = match self.raw() {
            Some(raw) if raw.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => Some(raw.into()),
            _ => self.string(name)?,
        };
        match id {
            Some(id) if id.len() > limits::ID_BYTES => {
                Err(format!("`{name}` is {} bytes long; the limit is {}", id.len(), limits::ID_BYTES))
            }
            id => Ok(id.filter(|id| !id.is_empty()).map(String::from)),
        }
    }

    pub fn flag(self, name: &str) -> Result<Option<bool>, String> {
        self.raw().map(str::parse).transpose().map_err(|_| format!("`{name}` must be true or false"))
    }

    /// Even if it is written as text.
    pub fn number(self) -> Option<f64> {
        self.raw()?.trim_matches(['"', ' ']).parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn word<T: DeserializeOwned>(self, name: &str, choices: &str) -> Result<Option<T>, String> {
        serde_json::from_value(self.scalar()).map_err(|_| format!("`{name}` must be {choices}"))
    }
}
