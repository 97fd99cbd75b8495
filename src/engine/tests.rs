//! What the engine must survive.

use serde_json::json;

use super::event::wire::parse_batch;
use super::signals::{Axis, CallContext, Families, Hit, Signal};
use super::*;

fn run(engine: &Engine, session: &mut Session, command: &str) -> Judgement {
    let body = json!({"session": "s", "type": "tool_call", "tool": "Bash", "input": {"command": command}}).to_string();
    engine.take(session, parse_batch(body.as_bytes()).unwrap().events.remove(0), Key(1))
}

#[test]
fn a_panic_costs_its_event_alone() {
    let mut catalog = Catalog::built_in().clone();
    let read = |context: &CallContext<Families>| Hit::when(context.call.number() == 3 && panic!("a bug"), 1);
    catalog.add(Signal::on_call("faulty", Axis::LoopRisk, read));
    let profile = Profile::from_toml(&(Profile::built_in("calibrated").unwrap().to_toml() + "faulty = 1"), &catalog);
    let engine = Engine::new(vec![profile.unwrap()], Settings::default(), &[]).unwrap();
    let mut session = Session::new("s".into());
    let judgements = ["make"; 8].map(|command| run(&engine, &mut session, command));
    assert!(judgements.iter().zip(1..).all(|(judgement, number)| judgement.lost == (number == 3)));
    // The calls before it still count.
    let stop =
        judgements.iter().zip(1..).find_map(|(judgement, number)| Some((judgement.verdict.inject.as_ref()?, number)));
    let (text, number) = stop.unwrap();
    assert!(text.contains(&format!("called {number} times")), "{text}");
}
