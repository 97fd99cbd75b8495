//! The built-in prices of `prices.csv`, and which of them a model's name stands for.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::engine::event::Tier;

const TABLE: &str = include_str!("prices.csv");
/// A cloud's prefixes for a model that is served within one region.
const REGIONS: &[&str] = &["us.", "us-gov.", "eu.", "apac.", "au.", "jp."];

/// A model's rates for a request with more input than `above`, in dollars for a million tokens.
#[derive(Deserialize)]
pub(super) struct Row {
    model: String,
    above: u64,
    pub input: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: f64,
    /// These four multiply the others.
    flex: Option<f64>,
    priority: Option<f64>,
    ultrafast: Option<f64>,
    pub regional: Option<f64>,
}

impl Row {
    pub fn factor_of(&self, tier: Tier) -> Option<f64> {
        match tier {
            Tier::Standard => Some(1.0),
            Tier::Flex => self.flex,
            Tier::Priority => self.priority,
            Tier::Ultrafast => self.ultrafast,
        }
    }
}

struct List {
    models: FxHashMap<String, Vec<Row>>,
    /// By a family's words: the version and the name of its newest member.
    newest: FxHashMap<String, (Vec<u32>, String)>,
}

static LIST: LazyLock<List> = LazyLock::new(|| {
    let mut list = List { models: FxHashMap::default(), newest: FxHashMap::default() };
    for row in csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(TABLE.as_bytes()).deserialize() {
        let row: Row = row.expect("a test reads the table");
        if !names_a_size(&row.model) {
            let (family, version) = family_and_version(&row.model);
            let newest = list.newest.entry(family).or_insert_with(|| (version.clone(), row.model.clone()));
            if version > newest.0 {
                *newest = (version, row.model.clone());
            }
        }
        list.models.entry(row.model.clone()).or_default().push(row);
    }
    list
});

/// The row for a request with so much input, and whether it is only a relative's.
pub(super) fn find(model: &str, input_tokens: u64) -> Option<(&'static Row, bool)> {
    let (rows, is_estimate) = match LIST.models.get(model) {
        Some(rows) => (rows, false),
        None => find_by_plain_name(&plain_name(model))?,
    };
    Some((rows.iter().rfind(|row| row.above == 0 || input_tokens > row.above)?, is_estimate))
}

pub(super) fn names_a_region(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model);
    REGIONS.iter().any(|region| name.starts_with(region))
}

/// Gateways and clouds dress a model's name: `us.anthropic.claude-opus-4-5-20251101-v1:0`, `anthropic/claude-opus-4.5`.
fn plain_name(model: &str) -> String {
    let name = model.rsplit('/').next().unwrap_or(model).to_ascii_lowercase();
    let mut name = name.split(['[', '@']).next().unwrap_or_default();
    while let Some((_, rest)) =
        name.split_once('.').filter(|(prefix, _)| !prefix.contains(|c: char| c.is_ascii_digit()))
    {
        name = rest;
    }
    let name = ["-v1:0", "-v2:0", "-1:0", "-v1", "-v2"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    if name.starts_with("claude") { name.replace('.', "-") } else { name.into() }
}

fn find_by_plain_name(name: &str) -> Option<(&'static Vec<Row>, bool)> {
    if let Some(rows) = LIST.models.get(name).or_else(|| LIST.models.get(undated(name))) {
        return Some((rows, false));
    }
    // Open weights of a given size mostly run on the user's own machine, and cost nothing like their maker's service.
    if names_a_size(name) {
        return None;
    }
    // `glm-5-fp8` and `kimi-k2.5:cloud` are a listed model with a word added.
    let mut name = undated(name);
    loop {
        let sibling = || LIST.models.get(&LIST.newest.get(&family_and_version(name).0)?.1);
        if let Some(rows) = LIST.models.get(name).or_else(sibling) {
            return Some((rows, true));
        }
        name = name.rsplit_once(['-', ':']).map(|(start, _)| start).filter(|start| start.contains(char::is_numeric))?;
    }
}

fn undated(name: &str) -> &str {
    let is_date = |end: &str| end.starts_with("-20") && end.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
    let without =
        |date: &str| name.split_at_checked(name.len().checked_sub(date.len())?).filter(|(_, end)| is_date(end));
    without("-20250101").or_else(|| without("-2025-01-01")).map_or(name, |(start, _)| start)
}

/// As in `qwen3:8b` and `gpt-oss-120b`.
fn names_a_size(name: &str) -> bool {
    let mut parts = name.split(['-', ':', '_']);
    parts.any(|part| part.strip_suffix('b').is_some_and(|size| size.ends_with(|c: char| c.is_ascii_digit())))
}

/// `claude opus` and 5.6 of `claude-opus-5-6`; `qwen plus` and 3.5 of `qwen3.5-plus`.
fn family_and_version(name: &str) -> (String, Vec<u32>) {
    let name = undated(name);
    let words =
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !matches!(*word, "" | "preview" | "latest"));
    // A longer number is a date or a size of context.
    let numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|number| number.len() <= 2);
    (Vec::from_iter(words).join(" "), numbers.filter_map(|number| number.parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_member_of_a_known_family_is_priced_as_its_newest_sibling() {
        let newest = |family: &str| LIST.newest[family].1.as_str();
        for (model, priced_as) in [
            ("claude-opus-99-1", newest("claude opus")),
            ("us.anthropic.claude-sonnet-99-20990101-v1:0", newest("claude sonnet")),
            ("gpt-99.1-codex", newest("gpt codex")),
            ("gemini-99-pro", newest("gemini pro")),
            ("qwen99.5-plus", newest("qwen plus")),
            ("zai-org/GLM-4.7-FP8", "glm-4.7"),
            ("kimi-k2.5:cloud", "kimi-k2.5"),
            ("claude-opus-4-5-thinking", "claude-opus-4-5"),
        ] {
            assert_eq!(
                find(model, 1).map(|(row, is_estimate)| (&*row.model, is_estimate)),
                Some((priced_as, true)),
                "{model}"
            );
        }
        assert!(family_and_version(newest("claude opus")).1 >= vec![5, 5]);
        for model in ["llama", "unknown", "qwen3:8b", "gpt-oss-120b", "house-model-2", "", "."] {
            assert!(find(model, 1).is_none(), "{model}");
        }
    }
}
