//! Reads what format 1 stored, by rewriting it as format 2.
//!
//! It had a session's record by name, and its history, its scores and the journal by position.

use rmpv::Value;

use super::format_1_layout::{AXES, CHANGE, DETECTORS, PATH, RESOURCES, SIGNALS, resources};
use super::format_2;
use super::shape::{decode, items, map, pick};
use crate::engine::Engine;
use crate::engine::scoring::{Profile, Scoring};
use crate::engine::session::Session;
use crate::engine::signals::{Catalog, SignalId};
use crate::store::change::Change;
use crate::store::journal::Entry;

/// `scored_as_now` says that the engine has the profile that the scores were made under, so that they can go on.
pub fn session(id: &str, mut bytes: &[u8], engine: &Engine, scored_as_now: bool) -> Option<Session> {
    let record = rmpv::decode::read_value(&mut bytes).ok().filter(Value::is_map)?;
    let detectors = DETECTORS.name(rmpv::decode::read_value(&mut bytes).ok()?);
    let lasting = |detectors: &Value| {
        let retries = pick(detectors, "answered", []);
        decode(&format_2::lasting(&map([
            ("record", convert_record(&record)),
            ("history", history(&record, detectors)),
            ("retries", retries),
        ])))
    };
    // Format 1 itself went on without detectors that it could not read.
    let session =
        Session::from_parts(id.into(), lasting(&detectors).or_else(|| lasting(&Value::Nil))?, Scoring::default());
    let scoring = scored_as_now.then(|| decode(&scoring(&detectors, engine.profile_of(&session)))).flatten();
    Some(Session::from_parts(id.into(), session.lasting().clone(), scoring.unwrap_or_default()))
}

pub fn entry(mut bytes: &[u8]) -> Option<Entry> {
    let entry = rmpv::decode::read_value(&mut bytes).ok()?;
    let change: Option<Change> = decode(&format_2::with_takings(CHANGE.name(entry[2].clone())))?;
    Some(Entry { id: entry[0].as_str()?.into(), now: entry[1].as_u64()?, change })
}

fn convert_record(record: &Value) -> Value {
    let resource = |index: &Value| RESOURCES.split(' ').nth(index.as_u64()? as usize);
    let wrapped_up = items(&record["wrapped_up"])
        .filter_map(|told| Some(map([("agent", told[0].clone()), ("resource", resource(&told[1])?.into())])));
    let allowance = [("wrapped_up", wrapped_up.collect()), ("spent", resources(&record["spent"]))];
    let (raised, kept) = (record["stops_raised"].as_u64().unwrap_or(0), items(&record["stop_log"]).count() as u64);
    // The STOPs that were let go are now counted by their log.
    let dropped = record["dropped"].as_u64().unwrap_or(0).saturating_sub(raised.saturating_sub(kept));
    let stops = [("stops", record["stop_log"].clone()), ("raised", raised.into()), ("given", record["stops"].clone())];
    let parts = [
        ("identity", pick(record, "cwd host model labels profile mode", [])),
        ("presence", pick(record, "phase outcome events first_seen last_seen", [])),
        ("dropped", dropped.into()),
        ("meter", meter(record)),
        ("allowance", pick(record, "budget started_with", allowance)),
        ("timeline", timeline(record)),
        ("stops", map(stops)),
    ];
    pick(record, "muted errors", parts)
}

fn meter(record: &Value) -> Value {
    let (meter, clock) = (&record["meter"], &record["meter"]["clock"]);
    let clock = if clock.is_nil() {
        Value::Nil
    } else {
        map([("seconds", clock[0].clone()), ("is_clients", clock[1].clone())])
    };
    let moved = [
        ("steps", record["steps"].clone()),
        ("calls", record["calls"].clone()),
        ("tokens", record["tokens"].clone()),
        ("clock", clock),
        ("seconds_before_step", meter["step_start"][0].clone()),
        ("files_before_step", meter["step_start"][1].clone()),
    ];
    pick(meter, "seconds files worst_calls worst_tokens worst_seconds worst_call_seconds worst_files", moved)
}

/// A point was its step, agent, time, health and levels.
fn timeline(record: &Value) -> Value {
    let points = || items(&record["timeline"]);
    let column = |place: usize| points().map(|point| point[place].clone()).collect();
    let falls = points().map(|point| 10_000u64.saturating_sub(point[3].as_u64().unwrap_or(0))).collect();
    let axes = AXES.split(' ').enumerate().map(|(place, name)| {
        map([("name", name.into()), ("levels", points().map(|point| point[4][place].clone()).collect())])
    });
    let columns =
        [("steps", column(0)), ("agents", column(1)), ("times", column(2)), ("falls", falls), ("axes", axes.collect())];
    pick(record, "agent_names deepest_fall", columns)
}

fn history(record: &Value, detectors: &Value) -> Value {
    const KEPT: &str = "id steps calls details known_lines replies question turn_start turn_over sends_messages \
                        sends_results spend_baseline calls_made";
    let agents = items(&detectors["agents"]).map(|agent| {
        let last_serial = items(&agent["steps"]).filter_map(|step| step["serial"].as_u64()).max().unwrap_or(0);
        let [last, earlier] = [0, 1].map(|place| agent["compactions"][place].clone());
        pick(
            agent,
            KEPT,
            [("last_compaction", last), ("earlier_compaction", earlier), ("last_serial", last_serial.into())],
        )
    });
    let steps = record["steps"].as_u64().unwrap_or(0).min(u32::MAX.into());
    pick(
        detectors,
        "turn",
        [("agents", agents.collect()), ("folder", PATH.name(record["folder"].clone())), ("steps", steps.into())],
    )
}

/// The scores and the STOPs in hand, which a journal goes on from. Signals that are gone are left out.
fn scoring(detectors: &Value, profile: &Profile) -> Value {
    let catalog = profile.catalog();
    let cards = items(&detectors["agents"]).map(|agent| {
        let steps = items(&agent["steps"]).map(|step| step_score(step, &agent["calls"], catalog));
        map([("agent", agent["id"].clone()), ("steps", steps.collect()), ("alarm", alarm(&agent["alarm"], catalog))])
    });
    map([("stamp", profile.stamp().into()), ("cards", cards.collect())])
}

fn step_score(step: &Value, calls: &Value, catalog: &Catalog) -> Value {
    let mut of_calls = Vec::new();
    for call in items(calls).filter(|call| call["step"] == step["number"]) {
        for reading in readings(&call["readings"], catalog) {
            let label = call["facts"]["label"].clone();
            of_calls.push(map([("call", call["number"].clone()), ("label", label), ("reading", reading)]));
        }
    }
    let levels = map([("values", step["levels"].clone()), ("tripped", signal_set(&step["tripped"], catalog))]);
    let readings = readings(&step["readings"], catalog).collect();
    pick(step, "number", [("of_calls", of_calls.into()), ("readings", readings), ("levels", levels)])
}

/// A reading was its signal, strength and count.
fn readings(list: &Value, catalog: &Catalog) -> impl Iterator<Item = Value> {
    items(list).filter_map(|reading| {
        let signal = signal(reading[0].as_u64()?, catalog)?;
        let ids = [("signal", signal.index().into()), ("axis", catalog.signal(signal).axis().name().into())];
        Some(map(ids.into_iter().chain([("strength", reading[1].clone()), ("count", reading[2].clone())])))
    })
}

fn alarm(alarm: &Value, catalog: &Catalog) -> Value {
    // A pending STOP and a watched one both have their signal second of three.
    let renumbered = |stop: &Value| {
        let signal = signal(stop[1].as_u64()?, catalog)?.index();
        Some(Value::Array(vec![stop[0].clone(), signal.into(), stop[2].clone()]))
    };
    let stops = [
        ("pending", renumbered(&alarm["pending"]).unwrap_or(Value::Nil)),
        ("watches", items(&alarm["watches"]).filter_map(renumbered).collect()),
        ("tripped", signal_set(&alarm["tripped"], catalog)),
    ];
    pick(alarm, "told degraded ignored", stops)
}

fn signal(place: u64, catalog: &Catalog) -> Option<SignalId> {
    catalog.find(SIGNALS.split_whitespace().nth(place as usize)?)
}

/// A set was a bit for each signal.
fn signal_set(bits: &Value, catalog: &Catalog) -> Value {
    let places = (0..64).filter(|place| bits.as_u64().unwrap_or(0) >> place & 1 == 1);
    places.filter_map(|place| signal(place, catalog)).map(SignalId::index).collect()
}
