//! What usage costs at list prices: the operator's own, else those of the table in `prices.csv`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::engine::event::Usage;

const TABLE: &str = include_str!("prices.csv");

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

/// A model's price for a request with more input than this.
struct Tier {
    above: u64,
    price: Price,
}

static LISTED: LazyLock<FxHashMap<String, Vec<Tier>>> = LazyLock::new(|| {
    let mut listed = FxHashMap::<_, Vec<_>>::default();
    for row in csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(TABLE.as_bytes()).deserialize() {
        let (model, above, input, cached, cache_write, output) = row.expect("a test reads the table");
        listed.entry(model).or_default().push(Tier { above, price: Price { input, cached, cache_write, output } });
    }
    listed
});

impl Price {
    fn of(self, usage: Usage) -> f64 {
        let plain = usage.input_tokens.saturating_sub(usage.cached_tokens.saturating_add(usage.cache_write_tokens));
        let parts = [
            (plain, self.input),
            (usage.cached_tokens, self.cached.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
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

    /// `None` for a model that has no price.
    pub fn dollars(&self, model: &str, usage: Usage) -> Option<f64> {
        if let Some((_, price)) = self.own.iter().find(|(pattern, _)| pattern.is_match(model)) {
            return Some(price.of(usage));
        }
        let tiers = LISTED.get(model).or_else(|| listed_as(model))?;
        tiers.iter().rfind(|tier| tier.above == 0 || usage.input_tokens > tier.above).map(|tier| tier.price.of(usage))
    }
}

/// Gateways and clouds dress a model's name: `us.anthropic.claude-opus-4-5-20251101-v1:0`, `anthropic/claude-opus-4.5`.
fn listed_as(model: &str) -> Option<&'static Vec<Tier>> {
    let name = model.to_ascii_lowercase();
    let name = name.rsplit('/').next()?.rsplit("anthropic.").next()?.split(['[', '@']).next()?;
    let name = name.trim_end_matches(":0").trim_end_matches("-v1").trim_end_matches("-v2");
    let name = if name.starts_with("claude") { name.replace('.', "-") } else { name.into() };
    let is_date = |end: &str| end.starts_with("-20") && end.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
    let undated = |length| name.split_at_checked(name.len().checked_sub(length)?).filter(|(_, end)| is_date(end));
    LISTED.get(&name).or_else(|| LISTED.get(undated("-20250101".len()).or(undated("-2025-01-01".len()))?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    const USAGE: Usage =
        Usage { input_tokens: 100_000, cached_tokens: 80_000, cache_write_tokens: 10_000, output_tokens: 1000 };

    #[test]
    fn each_kind_of_token_has_its_price_under_any_spelling_of_the_model() {
        for model in [
            "claude-opus-4-5",
            "claude-opus-4-5-20251101",
            "anthropic/claude-opus-4.5",
            "us.anthropic.claude-opus-4-5-20251101-v1:0",
            "claude-opus-4-5@20251101",
            "Claude-Opus-4-5[1m]",
        ] {
            assert_eq!(Prices::default().dollars(model, USAGE), Some(0.1775), "{model}");
        }
        assert_eq!(Prices::default().dollars("claude-opus-4-5-turbo", USAGE), None);
    }

    #[test]
    fn a_long_request_is_priced_whole_at_its_tier() {
        let input =
            |input_tokens| Prices::default().dollars("gemini-2.5-pro", Usage { input_tokens, ..Usage::default() });
        assert_eq!((input(200_000), input(400_000)), (Some(0.25), Some(1.0)));
    }

    #[test]
    fn the_operators_longest_pattern_wins() {
        let price = |input| Price { input, cached: None, cache_write: None, output: 0.0 };
        let prices = Prices::new(&[("*".into(), price(1.0)), ("claude-*".into(), price(2.0))].into()).unwrap();
        assert_eq!((prices.dollars("claude-opus-4-5", USAGE), prices.dollars("llama", USAGE)), (Some(0.2), Some(0.1)));
    }
}
