//! Reads what SQLite's format 2 stored, and Redis's formats 2 and 3.
//!
//! They kept in one place what each family of signals now keeps for itself, mostly under the same names. A family passes
//! over the fields that are not its own, so each is given them all.

use rmpv::Value;
use serde::de::DeserializeOwned;

use super::shape::{decode, map, pick};

/// Its signals, in the order by which its scores know them.
const SIGNALS: &str = "silent_run silent_calls forbidden_tool forbidden_command forbidden_path repeated_brief \
    delegated_again same_call same_result known_lines unanswered_repeat identical_calls same_error \
    failure_streak timeouts edit_revert no_effect reruns little_new old_ground fruitless_searches \
    growing_command idle_calls repeated_narration same_reply spend_spike cache_collapse \
    swelling_output swelling_replies spend_rising outside_task mass_rewrite closed_task hopping \
    refused_act check_skipped banned_act spawning_subagents green_claim test_disabled \
    forced_past_gate work_discarded unwanted_edit placeholder_written repeated_send blind_overwrites \
    plan_churn background_pile_up chanting stop_hook_loop rate_limit_hammered \
    restart_after_interrupt";
const FAMILIES: [&str; 7] = ["rules", "delegation", "loops", "scope", "orders", "checks", "vcs"];

pub fn signals() -> Vec<String> {
    SIGNALS.split_whitespace().map(String::from).collect()
}

/// Takes what lasts of a session off the front of `bytes`.
pub fn read_lasting<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    decode(&lasting(&rmpv::decode::read_value(bytes).ok().filter(Value::is_map)?))
}

/// An entry of SQLite's journal or of Redis's log.
pub fn read_changes<T: DeserializeOwned>(mut bytes: &[u8]) -> Option<T> {
    decode(&with_takings(rmpv::decode::read_value(&mut bytes).ok()?))
}

pub fn lasting(old: &Value) -> Value {
    let (record, turn) = (&old["record"], &old["history"]["turn"]);
    let parts = [
        ("sender", pick(record, "project", [])),
        ("spending", pick(record, "meter allowance share", [])),
        ("logbook", pick(record, "timeline stops notes texts moments", [])),
    ];
    let record = pick(record, "identity presence account own_levels lessons muted errors dropped", parts);
    let known = merged([&turn["request"], &turn["workspace"], turn]);
    // A turn had nothing that the written rules remember, and its fields would be taken for theirs of the same names.
    let families = FAMILIES.into_iter().filter(|family| *family != "rules").chain(["approvals"]);
    let families = map(families.map(|family| (family, known.clone())));
    pick(old, "history retries spans", [("record", record), ("families", families)])
}

/// Gives every event's facts, wherever they lie in a change, what the families would have taken from that event.
pub fn with_takings(value: Value) -> Value {
    let fact = value["fact"].as_map().and_then(|variant| variant.first()).map(|(_, fact)| fact.clone());
    match (value, fact) {
        (Value::Map(mut fields), Some(fact)) => {
            let targets = &fact["call"]["targets"];
            let known = merged([&targets["edit"], targets, &fact["output"], &fact["text"], &fact]);
            fields.push(("taken".into(), map(FAMILIES.map(|family| (family, known.clone())))));
            Value::Map(fields)
        }
        (Value::Map(fields), None) => {
            Value::Map(fields.into_iter().map(|(name, value)| (name, with_takings(value))).collect())
        }
        (Value::Array(items), _) => items.into_iter().map(with_takings).collect(),
        (plain, _) => plain,
    }
}

/// The fields of several maps, of which the last with a name wins. Some families keep theirs in a part of their own.
fn merged<const N: usize>(maps: [&Value; N]) -> Value {
    let fields = maps.into_iter().filter_map(Value::as_map).flatten();
    let fields =
        std::collections::BTreeMap::from_iter(fields.filter_map(|(name, value)| Some((name.as_str()?, value.clone()))));
    let flat = map(fields.clone());
    map(fields
        .into_iter()
        .filter(|(name, _)| *name != "edit")
        .chain(["limits", "asked", "edit"].map(|part| (part, flat.clone()))))
}
