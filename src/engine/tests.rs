//! What the engine must be able to grow into, and to survive.

use std::sync::Arc;

use serde_json::json;

use super::event::wire::parse_batch;
use super::signals::{Axis, AxisPolicy, CallContext, Catalog, Hit, Signal};
use super::*;

fn engine(catalog: Catalog, more_weights: &str, signals: &str) -> Engine {
    let base = Profile::built_in("calibrated").unwrap().to_toml();
    let text = base.replace("[weights]", &format!("[weights]\n{more_weights}")) + signals;
    Engine::new(vec![Profile::from_toml(&text, Arc::new(catalog)).unwrap()], Settings::default(), &[]).unwrap()
}

fn run(engine: &Engine, session: &mut Session, command: &str) -> Judgement {
    let body = json!({"session": "s", "type": "tool_call", "tool": "Bash", "input": {"command": command}}).to_string();
    let (_, facts) = engine.digest(parse_batch(body.as_bytes()).unwrap().events.remove(0), Key(1), None);
    engine.observe(session, &facts, None)
}

#[test]
fn an_eighth_axis_and_a_hundred_more_signals_are_scored_and_stored() {
    let (mut catalog, mut roles) = (Catalog::new(), String::new());
    let axis = catalog.add_axis(AxisPolicy { name: "eighth".into(), ..AxisPolicy::built_in(Axis::ScopeCreep) });
    for number in 0..100 {
        let read = move |context: &CallContext| Hit::when(context.call.facts().size == number, number);
        catalog.add_signal(Signal::on_call(&format!("size_{number}"), axis, read).says("{n} bytes.", "Halt."));
        roles += &format!("size_{number} = 'trip'\n");
    }
    let (grown, mut session) = (engine(catalog, "eighth = 0.5", &roles), Session::new("s".into()));
    let verdict = run(&grown, &mut session, &"x".repeat(99)).verdict;
    assert_eq!((verdict.health, verdict.inject.unwrap().as_str()), (0.5, "STOP. 99 bytes. Halt. (de-monitor)"));

    let stored = rmp_serde::to_vec_named(session.lasting()).unwrap();
    let mut session =
        Session::from_parts("s".into(), rmp_serde::from_slice(&stored).unwrap(), session.scoring().clone());
    assert_eq!(run(&engine(Catalog::new(), "", ""), &mut session, "ls").verdict.health, 1.0);
    assert_eq!((session.record().meter().calls(), session.record().timeline().level("eighth", 0)), (2, 1.0));
}

#[test]
fn a_panic_costs_its_event_alone() {
    let mut catalog = Catalog::new();
    let read = |context: &CallContext| Hit::when(context.call.number() == 3 && panic!("a bug"), 1);
    catalog.add_signal(Signal::on_call("faulty", Axis::LoopRisk, read));
    let (engine, mut session) = (engine(catalog, "", "faulty = 1"), Session::new("s".into()));
    let judgements = ["make"; 8].map(|command| run(&engine, &mut session, command));
    assert!(judgements.iter().zip(1..).all(|(judgement, number)| judgement.lost == (number == 3)));
    // The calls before it still count.
    let stop =
        judgements.iter().zip(1..).find_map(|(judgement, number)| Some((judgement.verdict.inject.as_ref()?, number)));
    let (text, number) = stop.unwrap();
    assert!(text.contains(&format!("called {number} times")), "{text}");
}
