//! A budget as clients and the configuration give it: an amount of each resource.

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// An amount of each resource. One that is absent has no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// Model responses.
    pub steps: Option<u64>,
    /// Tool calls.
    pub tool_calls: Option<u64>,
    /// Time within turns. A span such as `"30m"` is taken too.
    #[serde(deserialize_with = "seconds")]
    pub seconds: Option<u64>,
    /// Uncached input plus output.
    pub tokens: Option<u64>,
    /// Distinct files edited.
    pub files: Option<u64>,
    /// Usage at list prices.
    #[serde(deserialize_with = "dollars", skip_serializing_if = "Option::is_none")]
    pub dollars: Option<f64>,
}

/// Stored by name, so one may be added anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Enum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Steps,
    ToolCalls,
    Seconds,
    Tokens,
    Files,
    Dollars,
}

impl Resource {
    pub fn all() -> impl Iterator<Item = Self> {
        EnumMap::<Self, ()>::default().into_iter().map(|(resource, ())| resource)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Steps => "steps",
            Self::ToolCalls => "tool_calls",
            Self::Seconds => "seconds",
            Self::Tokens => "tokens",
            Self::Files => "files",
            Self::Dollars => "dollars",
        }
    }

    /// An amount as people give it: a number, or text such as `200`, `30m` and `$5`.
    fn read(self, amount: &Value) -> Result<f64, String> {
        let written = |text: &str| match self {
            Self::Seconds => text.parse().ok().or_else(|| span_seconds(text)),
            Self::Dollars => text.trim_start_matches('$').parse().ok(),
            _ => text.parse().ok(),
        };
        let number = amount.as_f64().or_else(|| written(amount.as_str()?.trim()));
        let span = if self == Self::Seconds { ", or a span such as 30m" } else { "" };
        let wanted = || format!("`budget.{}` must be a number from 0 to 10^15{span}", self.name());
        number.filter(|number| (0.0..=1e15).contains(number)).ok_or_else(wanted)
    }

    fn deserialize_amount<'de, D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<f64>, D::Error> {
        let amount = Option::<Value>::deserialize(deserializer)?;
        amount.map(|amount| self.read(&amount)).transpose().map_err(serde::de::Error::custom)
    }
}

/// `90s`, `30m`, `1h30m`, `2 days`.
pub fn span_seconds(text: &str) -> Option<f64> {
    text.parse::<jiff::Span>().ok()?.total((jiff::Unit::Second, jiff::SpanRelativeTo::days_are_24_hours())).ok()
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    Ok(Resource::Seconds.deserialize_amount(deserializer)?.map(|seconds| seconds as u64))
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Resource::Dollars.deserialize_amount(deserializer)
}

impl Budget {
    pub(crate) fn get(mut self, resource: Resource) -> Option<f64> {
        self.count_mut(resource).map(|count| count.map(|count| count as f64)).unwrap_or(self.dollars)
    }

    pub(crate) fn set(&mut self, resource: Resource, amount: Option<f64>) {
        match self.count_mut(resource) {
            Some(count) => *count = amount.map(|amount| amount as u64),
            None => self.dollars = amount.map(|dollars| (dollars * 1e6).round() / 1e6),
        }
    }

    /// `None` for dollars, which come in fractions.
    fn count_mut(&mut self, resource: Resource) -> Option<&mut Option<u64>> {
        match resource {
            Resource::Steps => Some(&mut self.steps),
            Resource::ToolCalls => Some(&mut self.tool_calls),
            Resource::Seconds => Some(&mut self.seconds),
            Resource::Tokens => Some(&mut self.tokens),
            Resource::Files => Some(&mut self.files),
            Resource::Dollars => None,
        }
    }

    /// The lower of each limit.
    pub(crate) fn within(mut self, other: Self) -> Self {
        for resource in Resource::all() {
            self.set(resource, self.get(resource).into_iter().chain(other.get(resource)).reduce(f64::min));
        }
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// This budget, with `other`'s limits where it has none.
    pub(crate) fn or(mut self, other: Self) -> Self {
        Resource::all().for_each(|resource| self.set(resource, self.get(resource).or(other.get(resource))));
        self
    }

    pub(crate) fn from_json(value: &Value) -> Result<Option<Self>, String> {
        let fields = match value {
            Value::Null => return Ok(None),
            Value::Object(fields) => fields,
            _ => return Err("`budget` must be an object".into()),
        };
        let mut budget = Self::default();
        for (name, amount) in fields.iter().filter(|(_, amount)| !amount.is_null()) {
            budget.set_by_name(name, amount)?;
        }
        Ok(Some(budget))
    }

    pub(crate) fn set_by_name(&mut self, name: &str, amount: &Value) -> Result<(), String> {
        // A misspelt limit must not pass for no limit.
        let resource = Resource::all().find(|resource| resource.name() == name).ok_or_else(|| {
            let names: Vec<_> = Resource::all().map(Resource::name).collect();
            format!("`budget` has an unknown key; the keys are {}", names.join(", "))
        })?;
        self.set(resource, Some(resource.read(amount)?));
        Ok(())
    }

    pub(crate) fn to_pairs(self) -> String {
        let pair = |resource: Resource| Some(format!("{}={}", resource.name(), self.get(resource)?));
        Resource::all().filter_map(pair).collect::<Vec<_>>().join(",")
    }

    /// The limits that can be read in `steps=200,seconds=1800`, and what is wrong with each of the others.
    pub(crate) fn from_pairs(text: &str) -> (Self, Vec<String>) {
        let mut budget = Self::default();
        let read = |pair: &str| {
            let outcome = match pair.split_once('=') {
                Some((name, amount)) => budget.set_by_name(name.trim(), &amount.into()),
                None => Err("expected pairs such as steps=200,seconds=1800".into()),
            };
            outcome.err().map(|cause| format!("cannot read {pair:?}: {cause}"))
        };
        let mistakes = text.split(',').map(str::trim).filter(|pair| !pair.is_empty()).filter_map(read).collect();
        (budget, mistakes)
    }
}

/// A change to a budget, as JSON Merge Patch has it: a number sets a limit, `null` lifts it, and the rest stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BudgetPatch {
    limits: Budget,
    named: Vec<Resource>,
}

impl BudgetPatch {
    pub fn from_json(value: &Value) -> Result<Self, String> {
        let named = Resource::all().filter(|resource| value.is_null() || value.get(resource.name()).is_some());
        Ok(Self { limits: Budget::from_json(value)?.unwrap_or_default(), named: named.collect() })
    }

    pub fn apply(&self, mut budget: Budget) -> Budget {
        self.named.iter().for_each(|resource| budget.set(*resource, self.limits.get(*resource)));
        budget
    }
}
