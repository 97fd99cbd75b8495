//! What usage costs: by the operator's own prices, else as the host says, else by the built-in list.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use super::price_list;
use crate::engine::event::{Tier, Usage};

/// What the dearest models in common use cost. A budget counts an unknown model so, and errs on the safe side.
const FLAGSHIP: Price = Price { input: 10.0, cached: Some(1.0), cache_write: Some(12.5), output: 50.0 };
/// A write to the one-hour cache costs this many times plain input.
const HOUR_WRITE_FACTOR: f64 = 2.0;

/// Dollars for a million tokens. A cache price that is not given is that of input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Prices {
    /// The longest pattern first.
    own: Vec<(GlobMatcher, Price)>,
}

/// What a response cost, in dollars, and how well that is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    Known(f64),
    /// By a relative's price.
    Estimated(f64),
    /// Nothing is known of the model. This is what a flagship would have cost.
    Unknown(f64),
}

impl Cost {
    pub fn dollars(self) -> f64 {
        let (Self::Known(dollars) | Self::Estimated(dollars) | Self::Unknown(dollars)) = self;
        dollars
    }
}

impl Price {
    fn listed(row: &price_list::Row) -> Self {
        Self { input: row.input, cached: row.cached, cache_write: row.cache_write, output: row.output }
    }

    pub fn of(self, usage: Usage) -> f64 {
        let written = usage.cache_write_tokens.max(usage.cache_write_1h_tokens);
        let write_price = self.cache_write.unwrap_or(self.input);
        let parts = [
            (usage.input_tokens.saturating_sub(usage.cached_tokens.saturating_add(written)), self.input),
            (usage.cached_tokens, self.cached.unwrap_or(self.input)),
            (written - usage.cache_write_1h_tokens, write_price),
            (usage.cache_write_1h_tokens, write_price.max(HOUR_WRITE_FACTOR * self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// What a tier costs with most models.
fn usual_factor(tier: Tier) -> f64 {
    match tier {
        Tier::Standard => 1.0,
        Tier::Flex => 0.5,
        Tier::Priority => 2.0,
        Tier::Ultrafast => 3.0,
    }
}

impl Prices {
    pub fn new(written: &BTreeMap<String, Price>) -> Result<Self, String> {
        let mut own = Vec::new();
        for (pattern, price) in written {
            let mut amounts =
                [Some(price.input), price.cached, price.cache_write, Some(price.output)].into_iter().flatten();
            if amounts.any(|amount| !(0.0..=1e6).contains(&amount)) {
                return Err(format!("prices.{pattern}: each price must be from 0 to a million dollars"));
            }
            let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
            own.push((glob.map_err(|error| format!("prices.{pattern}: {error}"))?.compile_matcher(), *price));
        }
        own.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.glob().glob().len()));
        Ok(Self { own })
    }

    pub fn written(&self) -> BTreeMap<String, Price> {
        self.own.iter().map(|(pattern, price)| (pattern.glob().glob().into(), *price)).collect()
    }

    /// The rates for a response, before its tier and its region.
    pub fn price_of(&self, model: &str, usage: Usage) -> Price {
        let listed = || price_list::find(model, usage.input_tokens).map(|(row, _)| Price::listed(row));
        self.own_price(model).or_else(listed).unwrap_or(FLAGSHIP)
    }

    fn own_price(&self, model: &str) -> Option<Price> {
        self.own.iter().find(|(pattern, _)| pattern.is_match(model)).map(|(_, price)| *price)
    }

    pub fn cost(&self, model: &str, usage: Usage) -> Cost {
        let listed = price_list::find(model, usage.input_tokens);
        let listed_factor = listed.and_then(|(row, _)| row.factor_of(usage.tier));
        let factor = listed_factor.unwrap_or(usual_factor(usage.tier));
        if let Some(price) = self.own_price(model) {
            return Cost::Known(price.of(usage) * factor);
        }
        // Gateways mark what they serve for nothing.
        if usage.dollars > 0.0 || model.ends_with(":free") || model.ends_with("-free") {
            return Cost::Known(usage.dollars.into());
        }
        let Some((row, is_relative)) = listed else { return Cost::Unknown(FLAGSHIP.of(usage) * factor) };
        let uplift = row.regional.filter(|_| usage.regional || price_list::names_a_region(model));
        let dollars = Price::listed(row).of(usage) * factor * uplift.unwrap_or(1.0);
        if is_relative || listed_factor.is_none() { Cost::Estimated(dollars) } else { Cost::Known(dollars) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage() -> Usage {
        Usage {
            input_tokens: 100_000,
            cached_tokens: 80_000,
            cache_write_tokens: 10_000,
            output_tokens: 1000,
            ..Usage::default()
        }
    }

    /// In millionths of a dollar. `None` unless it is known.
    fn known(prices: &Prices, model: &str, usage: Usage) -> Option<u64> {
        let Cost::Known(dollars) = prices.cost(model, usage) else { return None };
        Some((dollars * 1e6).round() as u64)
    }

    fn listed(model: &str, usage: Usage) -> Option<u64> {
        known(&Prices::default(), model, usage)
    }

    #[test]
    fn each_kind_of_token_has_its_price_under_any_spelling_of_the_model() {
        for model in [
            "claude-opus-4-5",
            "claude-opus-4-5-20251101",
            "anthropic/claude-opus-4.5",
            "global.anthropic.claude-opus-4-5-20251101-v1:0",
            "claude-opus-4-5@20251101",
            "Claude-Opus-4-5[1m]",
        ] {
            assert_eq!(listed(model, usage()), Some(177_500), "{model}");
        }
        assert_eq!(listed("claude-opus-4-5", Usage { cache_write_1h_tokens: 4000, ..usage() }), Some(192_500));
    }

    #[test]
    fn a_tier_and_a_region_multiply_the_price() {
        let output = Usage { output_tokens: 1000, ..Usage::default() };
        for (model, usage, millionths) in [
            ("claude-opus-5-5", Usage { tier: Tier::Priority, ..output }, 40_000),
            ("claude-opus-5-5", Usage { tier: Tier::Priority, regional: true, ..output }, 44_000),
            ("gpt-6.2-sol", Usage { tier: Tier::Priority, ..output }, 20_000),
            ("gpt-5", Usage { tier: Tier::Flex, ..output }, 5000),
            ("us.anthropic.claude-opus-4-5-20251101-v1:0", output, 27_500),
            ("us.anthropic.claude-opus-4-1-20250805-v1:0", output, 75_000),
            ("us.openai.gpt-6-sol", output, 11_000),
        ] {
            assert_eq!(listed(model, usage), Some(millionths), "{model}");
        }
    }

    #[test]
    fn a_long_request_is_priced_whole_at_its_higher_rate() {
        let input = |input_tokens| listed("gemini-2.5-pro", Usage { input_tokens, ..Usage::default() });
        assert_eq!((input(200_000), input(400_000)), (Some(250_000), Some(1_000_000)));
    }

    #[test]
    fn the_operators_longest_pattern_wins_and_then_the_hosts_own_figure() {
        let price = |input| Price { input, cached: None, cache_write: None, output: 0.0 };
        let prices = Prices::new(&[("*".into(), price(1.0)), ("claude-*".into(), price(2.0))].into()).unwrap();
        let billed = Usage { dollars: 0.5, ..usage() };
        assert_eq!(known(&prices, "claude-opus-4-5", billed), Some(200_000));
        assert_eq!(known(&prices, "llama", billed), Some(100_000));
        assert_eq!((listed("claude-opus-4-5", billed), listed("llama", billed)), (Some(500_000), Some(500_000)));
    }
}
