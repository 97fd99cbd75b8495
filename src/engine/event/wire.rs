//! Events as they arrive, checked once into plain types.
//!
//! Every field is first taken as any JSON, so that an error can name the field and never quotes its value.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::flatten::Output;
use super::{Body, Budget, Decision, Event, Hints, Json, Labels, Mode, Outcome, Start, Usage, json, text, timestamp};
use crate::engine::limits;

const TYPES: &str = "session_start, user_message, assistant_message, tool_call, tool_result, approval, compaction, \
                     turn_end or session_end";

/// One lifecycle event. Unknown fields are ignored, and `null` stands for absent.
#[derive(Deserialize, ToSchema)]
#[schema(as = Event)]
pub struct Wire {
    #[schema(value_type = String, required, min_length = 1, max_length = 256)]
    #[serde(default, deserialize_with = "scalar")]
    session: Value,
    #[schema(value_type = String, required, pattern = "^(session_start|user_message|assistant_message|tool_call|tool_result|approval|compaction|turn_end|session_end)$")]
    #[serde(default, rename = "type", deserialize_with = "scalar")]
    kind: Value,
    /// A subagent's id.
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    agent: Value,
    /// RFC 3339, or Unix seconds or milliseconds.
    #[serde(default, deserialize_with = "scalar")]
    ts: Value,
    /// A repeat of a recent id changes nothing and gets the same verdict.
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    id: Value,
    /// Names the model response.
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    step: Value,
    /// False when the reply cannot reach the model.
    #[schema(value_type = Option<bool>)]
    #[serde(default, deserialize_with = "scalar")]
    can_inject: Value,
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    #[serde(default)]
    labels: Json,
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    cwd: Value,
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    host: Value,
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    model: Value,
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    profile: Value,
    #[schema(value_type = Option<Mode>)]
    #[serde(default, deserialize_with = "scalar")]
    mode: Value,
    #[schema(value_type = Option<Budget>)]
    #[serde(default)]
    budget: Json,
    #[schema(value_type = Option<String>)]
    #[serde(default)]
    text: Json,
    #[schema(value_type = Option<bool>)]
    #[serde(default, deserialize_with = "scalar")]
    synthetic: Value,
    #[schema(value_type = Option<Usage>)]
    #[serde(default)]
    usage: Json,
    /// Required on a `tool_call`.
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    tool: Value,
    #[schema(value_type = Value)]
    #[serde(default)]
    input: Json,
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    call_id: Value,
    #[schema(value_type = Value)]
    #[serde(default)]
    output: Output,
    /// Absent means unknown.
    #[schema(value_type = Option<bool>)]
    #[serde(default, deserialize_with = "scalar")]
    error: Value,
    /// A command's. Any but 0 is a failure, except from programs that answer by it, such as `grep`.
    #[schema(value_type = Option<i32>)]
    #[serde(default, deserialize_with = "scalar")]
    exit_code: Value,
    /// What the user wrote with a decision.
    #[schema(value_type = Option<String>)]
    #[serde(default, deserialize_with = "scalar")]
    feedback: Value,
    /// True for an event from a log: nothing is injected, and a STOP is never judged.
    #[schema(value_type = Option<bool>)]
    #[serde(default, deserialize_with = "scalar")]
    replayed: Value,
    #[schema(value_type = Option<Decision>)]
    #[serde(default, deserialize_with = "scalar")]
    decision: Value,
    #[schema(value_type = Option<Outcome>)]
    #[serde(default, deserialize_with = "scalar")]
    outcome: Value,
}

/// A list or an object is wrong here whatever it holds, so it is not built.
fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    <&RawValue>::deserialize(deserializer).map(|raw| json::scalar(raw.get()))
}

/// A request's events. `many` says whether the reply is an array.
pub struct Batch {
    pub events: Vec<Event>,
    pub many: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    #[error("{0}")]
    Invalid(String),
    #[error("a batch may hold {} events; send the rest in another request", limits::BATCH_EVENTS)]
    TooMany,
}

/// One event, an array of them, or JSON Lines.
pub fn parse_batch(body: &[u8]) -> Result<Batch, BatchError> {
    let body = text::decode(body);
    read_batch(&body).or_else(|error| text::mend(&body).map_or(Err(error), |body| read_batch(&body)))
}

fn read_batch(body: &str) -> Result<Batch, BatchError> {
    let broken = |error: serde_json::Error| {
        let (line, column) = (error.line(), error.column());
        BatchError::Invalid(format!("invalid JSON at line {line}, column {column}: {}", text::cause(&error)))
    };
    let (is_array, mut checked) = (body.trim_start().starts_with('['), Vec::new());
    if is_array {
        let items = serde_json::from_str::<Json>(body).map_err(broken)?.items();
        checked.extend(items.take(limits::BATCH_EVENTS + 1).map(|item| Wire::event(&item)));
    } else {
        for wire in serde_json::Deserializer::from_str(body).into_iter::<Wire>().take(limits::BATCH_EVENTS + 1) {
            checked.push(wire.map_err(broken)?.check());
        }
    }
    if checked.len() > limits::BATCH_EVENTS {
        return Err(BatchError::TooMany);
    }
    if checked.is_empty() && !is_array {
        return Err(BatchError::Invalid("the body is empty; expected an event as a JSON object".into()));
    }
    let many = is_array || checked.len() > 1;
    let placed = |(index, event): (usize, Result<Event, String>)| {
        event.map_err(|cause| BatchError::Invalid(if many { format!("event {}: {cause}", index + 1) } else { cause }))
    };
    Ok(Batch { events: checked.into_iter().enumerate().map(placed).collect::<Result<_, _>>()?, many })
}

impl Wire {
    pub fn event(json: &Json) -> Result<Event, String> {
        if !json.is_object() {
            return Err("expected a JSON object".into());
        }
        text::parse::<Self>(json.raw()).map_err(|error| text::cause(&error))?.check()
    }

    /// Takes the values out, as a `Wire` is too large to be moved for free.
    pub fn check(&mut self) -> Result<Event, String> {
        let session = id("session", self.session.take())?.ok_or("`session` is missing or empty")?;
        let body = match string("type", self.kind.take())?.as_deref() {
            Some("session_start") => Body::SessionStart(Start {
                cwd: string("cwd", self.cwd.take())?,
                host: string("host", self.host.take())?,
                model: string("model", self.model.take())?,
                profile: id("profile", self.profile.take())?,
                mode: word("mode", self.mode.take(), "inject or observe")?,
                budget: Budget::from_json(&self.budget.shallow())?,
            }),
            Some("user_message") => Body::UserMessage {
                text: message(&self.text)?,
                synthetic: flag("synthetic", &self.synthetic)?.unwrap_or(false),
            },
            Some("assistant_message") => {
                Body::AssistantMessage { text: message(&self.text)?, usage: usage(&self.usage)? }
            }
            Some("tool_call") => Body::ToolCall {
                call_id: id("call_id", self.call_id.take())?,
                tool: id("tool", self.tool.take())?.ok_or("`tool` is missing or empty; a tool_call needs it")?,
                input: input(&mut self.input)?,
            },
            Some("tool_result") => Body::ToolResult {
                call_id: id("call_id", self.call_id.take())?,
                tool: id("tool", self.tool.take())?,
                input: input(&mut self.input)?,
                output: self.output.0.take(),
                error: flag("error", &self.error)?,
                exit_code: exit_code(&self.exit_code),
            },
            Some("approval") => Body::Approval {
                call_id: id("call_id", self.call_id.take())?,
                decision: word("decision", self.decision.take(), "granted, denied or requested")?
                    .unwrap_or(Decision::Requested),
                feedback: self.feedback.as_str().map(String::from),
            },
            Some("compaction") => Body::Compaction,
            Some("turn_end") => Body::TurnEnd,
            Some("session_end") => {
                Body::SessionEnd { outcome: word("outcome", self.outcome.take(), "success or failure")? }
            }
            Some(_) => return Err(format!("`type` must be {TYPES}")),
            None => return Err(format!("`type` is missing; it must be {TYPES}")),
        };
        let ts = match &self.ts {
            Value::Null => None,
            ts => Some(timestamp(ts).ok_or("`ts` must be RFC 3339, or Unix seconds or milliseconds")?),
        };
        Ok(Event {
            session,
            agent: id("agent", self.agent.take())?,
            ts,
            id: id("id", self.id.take())?,
            step: id("step", self.step.take())?,
            can_inject: flag("can_inject", &self.can_inject)?.unwrap_or(true),
            replayed: self.replayed == true,
            labels: labels(self.labels.shallow())?,
            body,
            hints: Hints::default(),
        })
    }
}

fn string(field: &str, value: Value) -> Result<Option<String>, String> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        _ => Err(format!("`{field}` must be a string")),
    }
}

fn message(value: &Json) -> Result<String, String> {
    let is_text = value.is_null() || value.is_string() || value.is_array();
    is_text.then(|| value.message_text()).ok_or_else(|| "`text` must be a string".into())
}

fn input(value: &mut Json) -> Result<Json, String> {
    let may_be_deep = memchr::memchr2_iter(b'[', b'{', value.raw().as_bytes()).nth(120).is_some();
    if may_be_deep {
        text::parse::<Output>(value.raw()).map_err(|error| format!("`input` is {}", text::cause(&error)))?;
    }
    Ok(std::mem::take(value))
}

/// A short string or a number. An empty one is absent.
pub fn id(field: &str, value: Value) -> Result<Option<String>, String> {
    let id = match value {
        Value::Number(number) => Some(number.to_string()),
        other => string(field, other)?,
    };
    match id {
        Some(id) if id.len() > limits::ID_BYTES => {
            Err(format!("`{field}` is {} bytes long; the limit is {}", id.len(), limits::ID_BYTES))
        }
        id => Ok(id.filter(|id| !id.is_empty())),
    }
}

fn flag(field: &str, value: &Value) -> Result<Option<bool>, String> {
    match value {
        Value::Null => Ok(None),
        Value::Bool(flag) => Ok(Some(*flag)),
        _ => Err(format!("`{field}` must be true or false")),
    }
}

/// Earlier releases ignored this field, so a value that is no code is ignored still.
fn exit_code(value: &Value) -> Option<i32> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).map(|code| code as i32)
}

fn word<T: DeserializeOwned>(field: &str, value: Value, choices: &str) -> Result<Option<T>, String> {
    serde_json::from_value(value).map_err(|_| format!("`{field}` must be {choices}"))
}

fn usage(value: &Json) -> Result<Option<Usage>, String> {
    if !value.is_null() && !value.is_object() {
        return Err("`usage` must be an object".into());
    }
    let count = |field: &str| match &value[field] {
        count if count.is_null() => Ok(None),
        count => match count.number() {
            Some(count) if (0.0..=4e9).contains(&count) => Ok(Some(count as u64)),
            _ => Err(format!("`usage.{field}` must be a number from 0 to 4 billion")),
        },
    };
    let (input, output, cached) = (count("input_tokens")?, count("output_tokens")?, count("cached_tokens")?);
    Ok(input.or(output).map(|_| Usage {
        input_tokens: input.unwrap_or(0),
        output_tokens: output.unwrap_or(0),
        cached_tokens: cached.unwrap_or(0),
    }))
}

pub fn labels(value: Value) -> Result<Labels, String> {
    let pairs = match value {
        Value::Null => return Ok(Labels::new()),
        Value::Object(pairs) if pairs.len() <= limits::LABELS => pairs,
        Value::Object(pairs) => {
            return Err(format!("`labels` has {} pairs; the limit is {}", pairs.len(), limits::LABELS));
        }
        _ => return Err("`labels` must be an object of strings".into()),
    };
    let mut labels = Labels::new();
    for (key, value) in pairs {
        let value = match value {
            Value::Null => continue,
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err("each value in `labels` must be a string".into()),
        };
        if key.len().max(value.len()) > limits::LABEL_BYTES {
            return Err(format!("a key or value in `labels` is longer than {} bytes", limits::LABEL_BYTES));
        }
        labels.insert(key, value);
    }
    Ok(labels)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(body: &str) -> String {
        parse_batch(body.as_bytes()).err().expect("refused").to_string()
    }

    #[test]
    fn errors_name_the_field_and_position_but_never_the_value() {
        for (body, want) in [
            (r#"{"type":"turn_end"}"#, "`session` is missing"),
            (r#"{"session":"s","type":"hunter2"}"#, "`type` must be session_start"),
            (r#"{"session":"s","type":"tool_result","error":"hunter2"}"#, "`error` must be true or false"),
            (r#"{"session":"s","type":"turn_end","ts":"hunter2"}"#, "`ts` must be RFC 3339"),
            (r#"{"session":"s","type":"assistant_message","usage":{"input_tokens":-1}}"#, "`usage.input_tokens`"),
            (r#"{"session":"s","type":"session_start","budget":{"steps":"hunter2"}}"#, "`budget.steps`"),
            (r#"[{"session":"s","type":"turn_end"},{"session":"s","type":"tool_call"}]"#, "event 2: `tool`"),
            (r#"[["hunter2"]]"#, "event 1: expected a JSON object"),
            (r#""hunter2""#, "expected a JSON object"),
            ("{\"session\":\"s\",\"type\":\"turn_end\"}\n{\"a\":", "line 2"),
            ("", "empty"),
        ] {
            let error = refusal(body);
            assert!(error.contains(want) && !error.contains("hunter2"), "{body}: {error}");
        }
    }

    #[test]
    fn takes_nulls_numeric_ids_and_every_form_of_time() {
        for ts in [
            "1767225600",
            "1767225600000",
            "\"1767225600\"",
            "\"2026-01-01T03:00:00+03:00\"",
            "\"2026-01-01T00:00:00\"",
        ] {
            let body = format!(r#"{{"session":7,"type":"tool_call","tool":"t","call_id":1,"agent":null,"ts":{ts}}}"#);
            let event = parse_batch(body.as_bytes()).unwrap().events.remove(0);
            assert_eq!((event.session.as_str(), event.agent, event.ts), ("7", None, Some(1_767_225_600.0)));
        }
    }
}
