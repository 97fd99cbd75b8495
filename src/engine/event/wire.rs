//! Events as they arrive, checked once into plain types.
//!
//! Every field is first taken as any JSON, so that an error can name the field and never quotes its value.

use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use utoipa::ToSchema;

use super::ending::reset_time;
use super::field::Field;
use super::flatten::Output;
use super::{
    Body, Budget, Decision, Ending, Event, Hints, Json, Labels, Mode, Outcome, Scores, Start, Tier, Usage, text,
    timestamp,
};
use crate::engine::limits;

const TYPES: &str = "session_start, user_message, assistant_message, tool_call, tool_result, approval, compaction, \
                     turn_end or session_end";

/// One lifecycle event. Unknown fields are ignored, and `null` stands for absent.
#[derive(Deserialize, ToSchema)]
#[schema(as = Event)]
pub struct Wire<'a> {
    #[schema(value_type = String, required, min_length = 1, max_length = 256)]
    #[serde(default, borrow)]
    session: Field<'a>,
    #[schema(value_type = String, required, pattern = "^(session_start|user_message|assistant_message|tool_call|tool_result|approval|compaction|turn_end|session_end)$")]
    #[serde(default, borrow, rename = "type")]
    kind: Field<'a>,
    /// A subagent's id.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    agent: Field<'a>,
    /// RFC 3339, or Unix seconds or milliseconds.
    #[schema(value_type = Value)]
    #[serde(default, borrow)]
    ts: Field<'a>,
    /// A repeat of a recent id changes nothing and gets the same verdict.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    id: Field<'a>,
    /// Names the model response.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    step: Field<'a>,
    /// False when the reply cannot reach the model.
    #[schema(value_type = Option<bool>)]
    #[serde(default, borrow)]
    can_inject: Field<'a>,
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    #[serde(default, borrow)]
    labels: Field<'a>,
    /// Samples from 0 to 1 for the operator's own axes, by name.
    #[schema(value_type = Option<std::collections::BTreeMap<String, f32>>)]
    #[serde(default, borrow)]
    scores: Field<'a>,
    /// On a `session_start`: the keys of a project's `.de-monitor.toml`.
    #[schema(value_type = Option<Object>)]
    #[serde(default, borrow)]
    settings: Field<'a>,
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    cwd: Field<'a>,
    /// The repository's name, or its Git remote. Credentials in it are dropped.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    repo: Field<'a>,
    /// Whose session it is. The name of a member's token beats it.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    user: Field<'a>,
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    host: Field<'a>,
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    model: Field<'a>,
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    profile: Field<'a>,
    #[schema(value_type = Option<Mode>)]
    #[serde(default, borrow)]
    mode: Field<'a>,
    #[schema(value_type = Option<Budget>)]
    #[serde(default, borrow)]
    budget: Field<'a>,
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    text: Field<'a>,
    #[schema(value_type = Option<bool>)]
    #[serde(default, borrow)]
    synthetic: Field<'a>,
    #[schema(value_type = Option<Usage>)]
    #[serde(default, borrow)]
    usage: Field<'a>,
    /// Required on a `tool_call`.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    tool: Field<'a>,
    #[schema(value_type = Value)]
    #[serde(default)]
    input: Json,
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    call_id: Field<'a>,
    #[schema(value_type = Value)]
    #[serde(default)]
    output: Output,
    /// On a `tool_result`, whether the call failed; absent means unknown. On a `turn_end`, why the provider or the host
    /// ended the turn: `rate_limit`, `context`, `network`, `auth`, `other`, or the error's own message.
    #[schema(value_type = Value)]
    #[serde(default, borrow)]
    error: Field<'a>,
    /// On a `turn_end` with an error: when the limit is lifted, as "21:00" or "in 40 min".
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    resets: Field<'a>,
    /// On a `turn_end`: the client can give the model one more response.
    #[schema(value_type = Option<bool>)]
    #[serde(default, borrow)]
    can_continue: Field<'a>,
    /// On a `turn_end`: the user broke the turn off.
    #[schema(value_type = Option<bool>)]
    #[serde(default, borrow)]
    aborted: Field<'a>,
    /// A command's. Any but 0 is a failure, except from programs that answer by it, such as `grep`.
    #[schema(value_type = Option<i32>)]
    #[serde(default, borrow)]
    exit_code: Field<'a>,
    /// What the user wrote with a decision.
    #[schema(value_type = Option<String>)]
    #[serde(default, borrow)]
    feedback: Field<'a>,
    /// True for an event from a log: nothing is injected, and a STOP is never judged.
    #[schema(value_type = Option<bool>)]
    #[serde(default, borrow)]
    replayed: Field<'a>,
    #[schema(value_type = Option<Decision>)]
    #[serde(default, borrow)]
    decision: Field<'a>,
    #[schema(value_type = Option<Outcome>)]
    #[serde(default, borrow)]
    outcome: Field<'a>,
}

/// An event, or what is wrong with it.
pub struct Checked(pub Result<Event, String>);

impl<'de> Deserialize<'de> for Checked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Wire::deserialize(deserializer).map(|mut wire| Self(wire.check()))
    }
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
        checked.extend(items.take(limits::BATCH_EVENTS + 1).map(|item| event(&item)));
    } else {
        for next in serde_json::Deserializer::from_str(body).into_iter::<Checked>().take(limits::BATCH_EVENTS + 1) {
            checked.push(next.map_err(broken)?.0);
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

pub fn event(json: &Json) -> Result<Event, String> {
    if !json.is_object() {
        return Err("expected a JSON object".into());
    }
    text::parse::<Checked>(json.raw()).map_err(|error| text::cause(&error))?.0
}

impl Wire<'_> {
    fn check(&mut self) -> Result<Event, String> {
        let session = self.session.id("session")?.ok_or("`session` is missing or empty")?;
        let body = self.body()?;
        let bad_time = "`ts` must be RFC 3339, or Unix seconds or milliseconds";
        Ok(Event {
            session,
            ts: self.ts.raw().map(|_| timestamp(&self.ts.scalar()).ok_or(bad_time)).transpose()?,
            agent: self.agent.id("agent")?,
            id: self.id.id("id")?,
            step: self.step.id("step")?,
            can_inject: self.can_inject.flag("can_inject")?.unwrap_or(true),
            replayed: self.replayed.raw() == Some("true"),
            labels: labels(self.labels.shallow())?,
            scores: scores(self.scores)?,
            settings: if matches!(body, Body::SessionStart(_)) { settings(self.settings)? } else { None },
            body,
            hints: Hints::default(),
        })
    }

    fn body(&mut self) -> Result<Body, String> {
        Ok(match self.kind.string("type")?.as_deref() {
            Some("session_start") => Body::SessionStart(Start {
                cwd: self.cwd.string("cwd")?.map(String::from),
                repo: self.repo.string("repo")?.map(String::from),
                user: self.user.id("user")?,
                host: self.host.string("host")?.map(String::from),
                model: self.model.string("model")?.map(String::from),
                profile: self.profile.id("profile")?,
                mode: self.mode.word("mode", "inject or observe")?,
                budget: Budget::from_json(&self.budget.shallow())?,
                remedy: None,
            }),
            Some("user_message") => Body::UserMessage {
                text: message(self.text)?,
                synthetic: self.synthetic.flag("synthetic")?.unwrap_or(false),
            },
            Some("assistant_message") => Body::AssistantMessage {
                text: message(self.text)?,
                usage: usage(self.usage)?,
                model: self.model.id("model")?,
            },
            Some("tool_call") => Body::ToolCall {
                call_id: self.call_id.id("call_id")?,
                tool: self.tool.id("tool")?.ok_or("`tool` is missing or empty; a tool_call needs it")?,
                input: input(&mut self.input)?,
            },
            Some("tool_result") => Body::ToolResult {
                call_id: self.call_id.id("call_id")?,
                tool: self.tool.id("tool")?,
                input: input(&mut self.input)?,
                output: self.output.0.take(),
                error: self.error.flag("error")?,
                exit_code: exit_code(self.exit_code)?,
            },
            Some("approval") => Body::Approval {
                call_id: self.call_id.id("call_id")?,
                decision: self
                    .decision
                    .word("decision", "granted, denied or requested")?
                    .unwrap_or(Decision::Requested),
                feedback: self.feedback.string("feedback")?.map(String::from),
            },
            Some("compaction") => Body::Compaction,
            Some("turn_end") => Body::TurnEnd(self.ending()?),
            Some("session_end") => Body::SessionEnd { outcome: self.outcome.word("outcome", "success or failure")? },
            Some(_) => return Err(format!("`type` must be {TYPES}")),
            None => return Err(format!("`type` is missing; it must be {TYPES}")),
        })
    }

    fn ending(&self) -> Result<Ending, String> {
        let failure = match self.error.raw() {
            None | Some("false" | "\"\"") => Ending::default(),
            Some(_) => Ending::failed(&self.error.json().result_text()),
        };
        Ok(Ending {
            can_continue: self.can_continue.flag("can_continue")?.unwrap_or(false),
            aborted: self.aborted.flag("aborted")?.unwrap_or(failure.aborted),
            error: failure.error,
            resets: self.resets.string("resets")?.and_then(|time| reset_time(&time)).or(failure.resets),
        })
    }
}

fn exit_code(code: Field) -> Result<Option<i32>, &'static str> {
    code.raw().map(|_| code.number().map(|code| code as i32).ok_or("`exit_code` must be a number")).transpose()
}

fn message(text: Field) -> Result<String, String> {
    match text.raw() {
        Some(blocks) if blocks.starts_with('[') => Ok(text.json().message_text()),
        _ => Ok(text.string("text")?.unwrap_or_default().into()),
    }
}

fn input(value: &mut Json) -> Result<Json, String> {
    let may_be_deep = memchr::memchr2_iter(b'[', b'{', value.raw().as_bytes()).nth(120).is_some();
    if may_be_deep {
        text::parse::<Output>(value.raw()).map_err(|error| format!("`input` is {}", text::cause(&error)))?;
    }
    Ok(std::mem::take(value))
}

fn usage(value: Field) -> Result<Option<Usage>, String> {
    #[derive(Default, Deserialize)]
    #[serde(default, bound(deserialize = "'de: 'a"))]
    struct Counts<'a> {
        input_tokens: Field<'a>,
        output_tokens: Field<'a>,
        cached_tokens: Field<'a>,
        cache_write_tokens: Field<'a>,
        cache_write_1h_tokens: Field<'a>,
        tier: Field<'a>,
        regional: Field<'a>,
        dollars: Field<'a>,
        /// OpenAI's names, which would otherwise pass for no usage, and slip through a budget.
        prompt_tokens: Field<'a>,
        completion_tokens: Field<'a>,
    }
    let Some(raw) = value.raw() else { return Ok(None) };
    let counts = raw.starts_with('{').then(|| serde_json::from_str::<Counts>(raw).ok()).flatten();
    let counts = counts.ok_or("`usage` must be an object, with each key once")?;
    let count = |name: &str, count: Field| match count.raw().map(|_| count.number()) {
        None => Ok(0),
        Some(Some(count)) if (0.0..=4e9).contains(&count) => Ok(count as u64),
        Some(_) => Err(format!("`usage.{name}` must be a number from 0 to 4 billion")),
    };
    let (input, output) =
        (counts.input_tokens.or(counts.prompt_tokens), counts.output_tokens.or(counts.completion_tokens));
    let tier = counts.tier.string("usage.tier")?.map(|name| Tier::named(&name));
    let dollars =
        counts.dollars.raw().map(|_| counts.dollars.number().filter(|sum| (0.0..=Usage::MOST_DOLLARS).contains(sum)));
    let usage = Usage {
        input_tokens: count("input_tokens", input)?,
        output_tokens: count("output_tokens", output)?,
        cached_tokens: count("cached_tokens", counts.cached_tokens)?,
        cache_write_tokens: count("cache_write_tokens", counts.cache_write_tokens)?,
        cache_write_1h_tokens: count("cache_write_1h_tokens", counts.cache_write_1h_tokens)?,
        tier: tier
            .unwrap_or(Some(Tier::Standard))
            .ok_or("`usage.tier` must be standard, flex, priority, fast or ultrafast")?,
        regional: counts.regional.flag("usage.regional")?.unwrap_or(false),
        dollars: dollars.unwrap_or(Some(0.0)).ok_or("`usage.dollars` must be a number from 0 to a million")? as f32,
    };
    Ok(input.or(output).or(counts.dollars).raw().map(|_| usage))
}

fn scores(value: Field) -> Result<Scores, String> {
    let pairs = match value.shallow() {
        Value::Null => return Ok(Scores::new()),
        Value::Object(pairs) if pairs.len() <= 2 * limits::OWN_ITEMS => pairs,
        _ => return Err(format!("`scores` must be an object of at most {} numbers", 2 * limits::OWN_ITEMS)),
    };
    let sample = |(name, value): (String, Value)| match value.as_f64() {
        Some(sample) if (0.0..=1.0).contains(&sample) => Ok((name, sample as f32)),
        _ => Err("each value in `scores` must be a number from 0 to 1".to_string()),
    };
    pairs.into_iter().filter(|(_, value)| !value.is_null()).map(sample).collect()
}

/// What they say is for the engine to check, as it depends on the server's own.
fn settings(value: Field) -> Result<Option<Arc<str>>, String> {
    match value.raw() {
        Some(raw) if !raw.starts_with('{') => Err("`settings` must be an object".into()),
        Some(raw) if raw.len() > limits::SETTINGS_BYTES => {
            Err(format!("`settings` is {} bytes long; the limit is {}", raw.len(), limits::SETTINGS_BYTES))
        }
        raw => Ok(raw.map(Arc::from)),
    }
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
