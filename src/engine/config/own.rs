//! The operator's own axes as they are written, and the checks that they share with own rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::custom_rule::{CustomRule, Watched};
use crate::engine::limits;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OwnAxis {
    pub space: Option<String>,
    /// Without it, the axis takes only the events' `scores`.
    pub on: Option<Watched>,
    pub up: Vec<String>,
    pub down: Vec<String>,
    pub start: f64,
    pub above: Option<f64>,
    pub below: Option<f64>,
    pub weight: f64,
    pub say: Option<String>,
}

pub type OwnAxes = BTreeMap<String, OwnAxis>;

/// Each error begins with the key that is wrong.
pub fn check(rules: &[CustomRule], axes: &OwnAxes) -> Result<(), String> {
    for (key, count) in [("rules.custom", rules.len()), ("axes", axes.len())] {
        if count > limits::OWN_ITEMS {
            return Err(format!("{key} has {count} entries; the limit is {}", limits::OWN_ITEMS));
        }
    }
    for (place, rule) in rules.iter().enumerate() {
        check_name(&format!("rules.custom[{place}].name"), &rule.name)?;
        check_say(&format!("rules.custom[{place}].say"), rule.say.as_deref())?;
        rule.check().map_err(|cause| format!("rules.custom[{place}].{cause}"))?;
        if axes.contains_key(&rule.name) || rules[..place].iter().any(|earlier| earlier.name == rule.name) {
            return Err(format!("rules.custom[{place}].name is that of another rule or an axis"));
        }
    }
    for (name, axis) in axes {
        check_name("axes", name)?;
        axis.check(&format!("axes.{name}"))?;
    }
    Ok(())
}

impl OwnAxis {
    fn check(&self, key: &str) -> Result<(), String> {
        let numbers =
            [("start", Some(self.start)), ("above", self.above), ("below", self.below), ("weight", Some(self.weight))];
        if let Some((name, _)) = numbers.iter().find(|(_, number)| number.is_some_and(|n| !(0.0..=1.0).contains(&n))) {
            return Err(format!("{key}.{name} must be a number from 0 to 1"));
        }
        self.space.iter().try_for_each(|space| check_name(&format!("{key}.space"), space))?;
        check_say(&format!("{key}.say"), self.say.as_deref())?;
        match self {
            Self { on: None, up, down, .. } if up.len() + down.len() > 0 => {
                Err(format!("{key} has patterns, and no `on` to say what they read"))
            }
            Self { above: Some(above), below: Some(below), .. } if below >= above => {
                Err(format!("{key}.below must be less than `above`"))
            }
            Self { say: None, above, below, .. } if above.or(*below).is_some() => {
                Err(format!("{key} has `above` or `below`, and nothing to `say`"))
            }
            _ => Ok(()),
        }
    }
}

/// A name goes into STOP texts, commands and pages as it is.
fn check_name(key: &str, name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    let fits = is_plain && (1..=40).contains(&name.chars().count());
    fits.then_some(()).ok_or_else(|| format!("{key}: a name must be 1 to 40 letters, digits, `_` or `-`"))
}

fn check_say(key: &str, say: Option<&str>) -> Result<(), String> {
    let is_line = |say: &str| !say.trim().is_empty() && !say.trim().contains(char::is_control);
    let fits = say.is_none_or(|say| is_line(say) && say.chars().count() <= limits::SAY_CHARACTERS);
    fits.then_some(()).ok_or_else(|| format!("{key} must be one line of 1 to {} characters", limits::SAY_CHARACTERS))
}
