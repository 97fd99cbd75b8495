//! One budget for the sessions of a run, on the server's side.

use serde_json::{Value, json};

use crate::support::redis::Redis;
use crate::support::{Home, Server, event, eventually, injected, ran, with};

fn order(server: &Server, order: Value) -> Value {
    let (status, run) = server.request("PUT", "/runs/r", order.to_string());
    assert_eq!(status, 200, "{run}");
    run
}

fn limit(steps: u64) -> Value {
    json!({"budget": {"steps": steps}})
}

/// A prompt that carries the run's label, and then some steps that do not.
pub fn task(run: &str, session: &str, steps: usize) -> Vec<Value> {
    let prompt = event(session, "user_message", json!({"text": "Go on.", "labels": {"run": run}}));
    let step = |number| ran(session, &format!("cat {number}.txt"), &format!("{number}"));
    std::iter::once(prompt).chain((0..steps).map(step)).collect()
}

#[test]
fn two_hundred_short_sessions_have_one_budget_with_no_poll_between_them() {
    let server = Home::new().serve("memory");
    order(&server, limit(150));
    let verdicts = server.post_all(&Vec::from_iter((0..200).flat_map(|number| task("r", &format!("s{number}"), 1))));
    // The 149th session is told at its step, and each later one at its prompt.
    assert_eq!(injected(&verdicts, "WRAP UP."), Vec::from_iter([298].into_iter().chain((299..400).step_by(2))));
    assert_eq!(injected(&verdicts, "WRAP UP. This run's budget has 0 of 150 steps left.").len(), 50);
    assert_eq!(json!([verdicts[0]["budget"]["fits"], verdicts[300]["budget"]["fits"]]), json!([true, false]));
    let run = order(&server, limit(150));
    assert_eq!(json!([run["sessions"], run["used"]["steps"], run["spent"]]), json!([200, 200, ["steps"]]));
    order(&server, limit(150));
    assert_eq!(server.metric("alerts_total{kind=\"budget_spent\"}"), 1.0);
    assert_eq!(server.post_all(&task("another", "outside", 1))[1]["budget"], Value::Null);
    assert_eq!(server.request("DELETE", "/runs/r", "").0, 204);
    assert_eq!(server.post_all(&task("r", "s0", 1))[1]["budget"], Value::Null);
}

#[test]
fn parallel_sessions_are_each_counted_once_and_so_is_a_retry() {
    let server = Home::new().serve("memory");
    order(&server, limit(1000));
    std::thread::scope(|scope| {
        for session in ["a", "b", "c", "d"] {
            let events =
                (0..).zip(task("r", session, 25)).map(|(id, event)| with(event, json!({"id": format!("{id}")})));
            scope.spawn(|| events.for_each(|event| assert_eq!(server.post(&event), server.post(&event))));
        }
    });
    assert_eq!(order(&server, limit(1000))["used"]["steps"], 100);
}

#[test]
fn a_resumed_session_pays_from_when_it_joins_and_is_told_in_each_turn() {
    let server = Home::new().serve("memory");
    server.post_all(&task("yesterday", "s", 9));
    order(&server, limit(4));
    assert_eq!(injected(&server.post_all(&task("r", "s", 4)), "WRAP UP."), [4]);
    assert_eq!(injected(&server.post_all(&task("r", "s", 2)), "WRAP UP."), [1]);
}

#[test]
fn the_tighter_of_two_budgets_shows_and_a_project_cannot_silence_the_runs() {
    let server = Home::new().serve("memory");
    order(&server, json!({"budget": {"steps": 3, "tool_calls": 50}}));
    let own = json!({"budget": {"steps": 9, "tool_calls": 7}, "settings": {"mode": "observe"}});
    server.post(&event("s", "session_start", own));
    let verdicts = server.post_all(&task("r", "s", 2));
    let remaining = &verdicts[2]["budget"]["remaining"];
    assert_eq!(
        json!([remaining["steps"], remaining["tool_calls"], injected(&verdicts, "WRAP UP.")]),
        json!([1, 5, [3]])
    );
}

#[test]
fn a_run_that_is_ending_tells_each_agent_once() {
    let server = Home::new().serve("memory");
    order(&server, json!({"ending": true}));
    assert_eq!(injected(&server.post_all(&task("r", "s", 3)), "WRAP UP. This run is about to be ended."), [1]);
}

#[test]
fn a_restarted_server_puts_the_run_together_again_and_its_journal_gives_the_same_texts() {
    let home = Home::new();
    let server = home.serve("sessions.db");
    order(&server, limit(6));
    server.post_all(&task("r", "a", 4));
    server.stop();
    let server = home.serve("sessions.db");
    assert_eq!(order(&server, limit(6))["used"]["steps"], 4);
    assert_eq!(injected(&server.post_all(&task("r", "b", 1)), "WRAP UP."), [2]);
    let timeline = server.get("/sessions/b/timeline");
    // A kill may lose the last moments, so a copy of the files is tried until it has them.
    eventually("the journal", || {
        server.process.signal("STOP");
        let copy = Home::new();
        for name in ["sessions.db", "sessions.db-wal"] {
            copy.write(name, std::fs::read(home.path(name)).unwrap_or_default());
        }
        server.process.signal("CONT");
        (copy.serve("sessions.db").request("GET", "/sessions/b/timeline", "").1 == timeline).then_some(())
    });
    assert!(timeline["texts"][0]["text"].as_str().unwrap().contains("1 of 6 steps left"));
}

#[test]
fn a_bad_order_is_refused_with_its_cause() {
    let server = Home::new().serve("memory");
    for (body, cause) in [
        (r#"{"budget":{"dollars":-1}}"#, "`budget.dollars`"),
        (r#"{"budgets":{}}"#, "only `budget` and `ending`"),
        (r#"{"ending":1}"#, "`ending`"),
        ("[]", "a JSON object"),
    ] {
        let (status, reply) = server.request("PUT", "/runs/r", body);
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(cause), "{reply}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_learn_what_each_other_has_counted() {
    let (redis, home) = (Redis::new(), Home::new());
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    for (replica, session) in replicas.iter().zip(["a", "b"]) {
        order(replica, limit(6));
        replica.post_all(&task("r", session, 3));
    }
    for (replica, session) in replicas.iter().zip(["c", "d"]) {
        eventually("the other's steps", || (order(replica, limit(6))["used"]["steps"] == 6).then_some(()));
        assert_eq!(injected(&replica.post_all(&task("r", session, 0)), "WRAP UP."), [1]);
    }
}
