//! Who is at work and who waits for the user, which decides what is a stall and what time a budget counts.

use serde_json::{Value, json};

use crate::support::{Home, Server, call, event, eventually, ran, score, with};

fn of(agent: &str, event: Value) -> Value {
    with(event, json!({ "agent": agent }))
}

fn bare(kind: &str) -> Value {
    event("s", kind, json!({}))
}

/// Those of the sessions that stall. A last one surely does, and so shows that the others have had their time.
fn stalled(server: &Server) -> Vec<String> {
    server.post(&call("control", "make"));
    eventually("a stall", || (server.get("/sessions/control")["status"] == "stalled").then_some(()));
    let mut ids = server.ids("status=stalled");
    ids.retain(|id| id != "control");
    ids.sort();
    ids
}

#[test]
fn a_question_to_the_user_stands_until_its_own_agent_goes_on() {
    let about = |id: &str, event: Value| with(event, json!({ "call_id": id }));
    let decided = |decision: &str| about("1", event("s", "approval", json!({ "decision": decision })));
    let calls = [about("1", call("s", "make deploy")), about("2", call("s", "ls"))];
    let asked = [&[bare("user_message"), bare("assistant_message")][..], &calls, &[decided("requested")]].concat();
    let server = Home::configured("stall_seconds = 1").serve("memory");
    for (session, then) in [
        ("subagent-ends", vec![of("bg", ran("s", "ls", "a")), of("bg", bare("turn_end"))]),
        ("subagent-works", vec![of("bg", call("s", "ls"))]),
        ("sibling-returns", vec![about("2", bare("tool_result"))]),
        ("granted", vec![decided("granted")]),
        ("returned", vec![about("1", bare("tool_result"))]),
        ("went-on", vec![bare("assistant_message")]),
    ] {
        let events = asked.iter().cloned().chain(then).map(|event| with(event, json!({ "session": session })));
        server.post_all(&Vec::from_iter(events));
    }
    assert_eq!(stalled(&server), ["granted", "returned", "went-on"]);
}

#[test]
fn a_turn_is_open_while_any_agent_works_and_ends_however_the_host_ends_it() {
    let hook = |name: &str, fields: Value| with(json!({ "hook_event_name": name }), fields);
    let tool = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "1"});
    let (main, sub) = (hook("PreToolUse", tool.clone()), hook("PreToolUse", with(tool, json!({"agent_id": "a"}))));
    let stop = hook("Stop", json!({"background_tasks": [{"type": "subagent", "status": "running"}]}));
    let server = Home::configured("stall_seconds = 1").serve("memory");
    for (session, then) in [
        ("left-running", vec![sub.clone(), stop.clone()]),
        ("heard-later", vec![hook("Stop", json!({})), sub.clone()]),
        ("finished", vec![stop, sub.clone(), hook("SubagentStop", json!({"agent_id": "a", "agent_type": "x"}))]),
        ("broken-off", vec![sub, hook("Interrupt", json!({}))]),
        ("api-error", vec![hook("StopFailure", json!({}))]),
    ] {
        for payload in std::iter::once(main.clone()).chain(then) {
            server.request("POST", "/hooks/claude-code", with(payload, json!({ "session_id": session })).to_string());
        }
    }
    assert_eq!(stalled(&server), ["heard-later", "left-running"]);
}

#[test]
fn a_subagent_that_outlasts_the_turn_spends_seconds_until_it_ends() {
    let events = [
        (0, call("s", "make")),
        (10, bare("turn_end")),
        (20, of("bg", call("s", "make test"))),
        (50, of("bg", bare("turn_end"))),
        (900, bare("user_message")),
    ];
    let verdicts = score("budget.seconds = 100", &events.map(|(ts, event)| with(event, json!({ "ts": ts }))));
    assert_eq!(verdicts[4]["budget"]["remaining"]["seconds"], 60);
}

#[test]
fn a_subagents_ignored_stop_is_alerted_when_the_session_ends() {
    let server = Home::configured("profile = 'classic'").serve("memory");
    server.post_all(&Vec::from_iter((0..7).map(|number| of("a", call("s", &format!("cat {number}.txt"))))));
    let alerts = || server.metric("alerts_total{kind=\"stop_ignored\"}");
    assert_eq!(alerts(), 0.0);
    server.post(&bare("session_end"));
    assert_eq!(alerts(), 1.0);
}
