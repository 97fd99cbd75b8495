//! A budget as clients and the configuration give it: an amount of each resource.

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};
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
    /// Time within turns.
    pub seconds: Option<u64>,
    /// Uncached input plus output.
    pub tokens: Option<u64>,
    /// Distinct files edited.
    pub files: Option<u64>,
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
        }
    }
}

impl Budget {
    pub(crate) fn get(mut self, resource: Resource) -> Option<u64> {
        *self.limit_mut(resource)
    }

    pub(crate) fn set(&mut self, resource: Resource, amount: Option<u64>) {
        *self.limit_mut(resource) = amount;
    }

    fn limit_mut(&mut self, resource: Resource) -> &mut Option<u64> {
        match resource {
            Resource::Steps => &mut self.steps,
            Resource::ToolCalls => &mut self.tool_calls,
            Resource::Seconds => &mut self.seconds,
            Resource::Tokens => &mut self.tokens,
            Resource::Files => &mut self.files,
        }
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
            budget.set_by_name(name, amount.as_f64())?;
        }
        Ok(Some(budget))
    }

    pub(crate) fn set_by_name(&mut self, name: &str, amount: Option<f64>) -> Result<(), String> {
        // A misspelt limit must not pass for no limit.
        let resource = Resource::all().find(|resource| resource.name() == name).ok_or_else(|| {
            let names: Vec<_> = Resource::all().map(Resource::name).collect();
            format!("`budget` has an unknown key; the keys are {}", names.join(", "))
        })?;
        let amount = amount.filter(|amount| (0.0..=1e15).contains(amount));
        let amount = amount.ok_or_else(|| format!("`budget.{name}` must be a number from 0 to 10^15"))?;
        self.set(resource, Some(amount as u64));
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
                Some((name, amount)) => budget.set_by_name(name.trim(), amount.trim().parse().ok()),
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
