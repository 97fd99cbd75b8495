//! What one model response used, and what is known of its rates.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Json;
use crate::engine::stored::is_default;

/// The tokens of one model response.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    /// Those read from and written to the cache included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    /// Those of `cache_write_tokens` that are kept for an hour.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_1h_tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub tier: Tier,
    /// It had to be served in one region, which costs more.
    #[serde(skip_serializing_if = "is_default")]
    pub regional: bool,
    /// What the host says that it cost. Hosts say 0 when they do not know.
    #[serde(skip_serializing_if = "is_default")]
    pub dollars: f32,
}

/// A provider's level of service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    #[default]
    Standard,
    Flex,
    /// Also called fast mode.
    Priority,
    Ultrafast,
}

impl Tier {
    /// By any provider's name for it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "standard" | "default" | "auto" => Some(Self::Standard),
            "flex" => Some(Self::Flex),
            "priority" | "fast" => Some(Self::Priority),
            "ultrafast" => Some(Self::Ultrafast),
            _ => None,
        }
    }
}

impl Usage {
    /// No response costs more, and one absurd number would ruin a total for good.
    pub const MOST_DOLLARS: f64 = 1e6;

    /// Uncached input plus output: what is paid for in full.
    pub fn spend(self) -> u64 {
        self.input_tokens.saturating_sub(self.cached_tokens).saturating_add(self.output_tokens)
    }

    /// With the cost that a host gives for it, if it gives one.
    pub fn billed(self, dollars: &Json) -> Self {
        let dollars = dollars.number().filter(|dollars| (0.0..=Self::MOST_DOLLARS).contains(dollars));
        Self { dollars: dollars.unwrap_or(0.0) as f32, ..self }
    }

    /// The tokens of two requests at the same rates.
    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens + other.input_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
            cached_tokens: self.cached_tokens + other.cached_tokens,
            cache_write_tokens: self.cache_write_tokens + other.cache_write_tokens,
            cache_write_1h_tokens: self.cache_write_1h_tokens + other.cache_write_1h_tokens,
            dollars: self.dollars + other.dollars,
            ..self
        }
    }
}
