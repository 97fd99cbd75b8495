//! What spans come to, in whatever order and however often they come.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::spans::{Call, DOLLARS, Shape, TOKENS, Trace, export, healthy, stuck, tests};
use crate::support::redis::Redis;
use crate::support::{Home, Server, call, event, eventually, mock_server, with};

const SHAPES: [Shape; 3] = [Shape::Plain, Shape::Pydantic, Shape::Vercel];
const CASES: u64 = 12;
const ARGUMENTS: &str = "gen_ai.tool.call.arguments";
const RESULT: &str = "gen_ai.tool.call.result";
const INPUT: &str = "gen_ai.input.messages";
const OUTPUT: &str = "gen_ai.output.messages";

fn session(server: &Server, id: &str) -> Value {
    server.get(&format!("/sessions/{id}"))
}

/// A read waits for the spans before it, though not for ever.
fn await_totals(server: &Server, id: &str, steps: u64, calls: u64) -> Value {
    let is_all = |view: &Value| view["steps"].as_u64() >= Some(steps) && view["calls"].as_u64() >= Some(calls);
    let view = eventually(id, || Some(server.request("GET", &format!("/sessions/{id}"), "").1).filter(is_all));
    assert_eq!([&view["steps"], &view["calls"], &view["tokens"]], [steps, calls, steps * TOKENS], "{view}");
    assert!((view["dollars"].as_f64().unwrap() - steps as f64 * DOLLARS).abs() < 1e-5, "{view}");
    view
}

fn delegating() -> Vec<Vec<Call>> {
    vec![Vec::from_iter((0..7).map(|part| ("delegate", json!({ "part": part }), format!("part {part} is sound"))))]
}

#[test]
fn a_run_is_a_session_that_its_service_finds_and_no_content_is_kept() {
    let home = Home::new();
    let server = home.serve("store.db");
    for (number, shape) in (1..).zip(SHAPES) {
        export(&server, &Trace::of(number, shape, Some(&format!("c{number}")), &healthy()).spans);
    }
    let unnamed = Trace::of(4, Shape::Vercel, None, &healthy());
    export(&server, &unnamed.spans);
    for id in ["c1", "c2", "c3", &unnamed.id] {
        let view = await_totals(&server, id, 17, 24);
        assert_eq!([&view["status"], &view["host"], &view["model"]], ["idle", "opentelemetry", "claude-sonnet-4-5"]);
        assert_eq!((&view["min_health"], &view["labels"]["gen_ai.agent.name"]), (&json!(1.0), &json!("mender")));
    }
    assert_eq!(server.ids("label=service.name=hotel").len(), 4);
    assert_eq!(server.metric(r#"spans_total{outcome="read"}"#), 4.0 * 42.0);
    assert_eq!(server.metric(r#"spans_total{outcome="other"}"#), 2.0 * 17.0);
    let kept = server.stop() + &String::from_utf8_lossy(&std::fs::read(home.path("store.db")).unwrap());
    assert!(
        kept.contains("hotel")
            && ["zanzibar tables", "ebb1", "passed in", "secret"].iter().all(|text| !kept.contains(text))
    );
}

#[test]
fn a_stuck_run_alerts_before_it_ends_and_its_stop_is_withheld() {
    let (url, alerts) = mock_server(&["200 ok"]);
    let server = Home::configured(&format!("alerts.webhook = '{url}'")).serve("memory");
    for (number, shape) in (1..).zip(SHAPES) {
        let trace = Trace::of(number, shape, None, &stuck()[..6]);
        trace.spans[..trace.spans.len() - 1].chunks(1).for_each(|span| export(&server, span));
        let alert = eventually("an alert", || alerts.try_recv().ok());
        assert_eq!([&alert["kind"], &alert["session"]], ["stop", &trace.id]);
        assert!(alert["text"].as_str().unwrap().contains("would have been told to stop. bash (pytest) was called"));
        let view = await_totals(&server, &trace.id, 7, 6);
        let stop = &view["last_stop"];
        assert_eq!((&view["stops"], &stop["outcome"], &stop["text"]), (&json!(1), &json!("withheld"), &Value::Null));
        assert_eq!(stop["traced"], true);
    }
}

/// As in the Vercel AI SDK's older spans, each call lies in its response, which ends after it.
fn with_calls_in_responses(spans: Vec<Value>) -> Vec<Value> {
    let steps = spans.chunk_by(|_, next| next["name"] == "execute_tool");
    let nest = |step: &[Value]| {
        let within = |call: &Value| with(call.clone(), json!({"parentSpanId": step[0]["spanId"]}));
        Vec::from_iter(step[1..].iter().map(within).chain([step[0].clone()]))
    };
    steps.flat_map(nest).collect()
}

#[test]
fn a_coarse_clock_changes_no_verdict() {
    let server = Home::new().serve("memory");
    let mut numbers = 1..;
    for (steps, is_stuck) in [(stuck(), true), (healthy(), false)] {
        let verdicts = [1, 2, 7, 1000].map(|tick: u64| {
            let trace = Trace::of(numbers.next().unwrap(), Shape::Plain, None, &steps);
            let mut spans = with_calls_in_responses(trace.spans);
            for start in spans.iter_mut().map(|span| &mut span["startTimeUnixNano"]) {
                let nanos: u64 = start.as_str().unwrap().parse().unwrap();
                *start = json!((nanos - nanos % (tick * 1_000_000_000)).to_string());
            }
            export(&server, &spans);
            let view = await_totals(&server, &trace.id, steps.len() as u64 + 1, steps.concat().len() as u64);
            (view["stops"].clone(), view["min_health"].clone())
        });
        assert_eq!(verdicts[0].0 != 0, is_stuck);
        assert!(verdicts.iter().all(|verdict| *verdict == verdicts[0]), "{verdicts:?}");
    }
}

#[test]
fn a_muted_session_raises_no_alert_and_a_budget_does() {
    let server = Home::configured("budget.steps = 10").serve("memory");
    let trace = Trace::of(1, Shape::Pydantic, Some("c"), &stuck());
    export(&server, &trace.spans[..1]);
    await_totals(&server, "c", 1, 0);
    server.patch("c", json!({"muted": true}));
    export(&server, &trace.spans);
    assert_ne!(await_totals(&server, "c", 13, 12)["stops"], 0);
    let alerts = ["stop", "budget_spent"].map(|kind| server.metric(&format!("alerts_total{{kind=\"{kind}\"}}")));
    assert_eq!((alerts, &server.get("/sessions/c/timeline")["texts"]), ([0.0, 1.0], &json!([])));
}

/// Each case is a conversation of two turns, whose spans are shuffled, repeated, and split into requests. These go in
/// waves, and a wave is scored before the next is sent.
fn scatter(shapes: &[Shape], waves: usize, steps: &[Vec<Call>]) -> (Vec<String>, Vec<Vec<Vec<Value>>>) {
    let (mut runner, mut requests, mut ids) = (TestRunner::deterministic(), vec![Vec::new(); waves], Vec::new());
    let unrecorded = [&[][..], &[INPUT], &[ARGUMENTS, RESULT, INPUT, OUTPUT], &[RESULT, OUTPUT]];
    for ((case, shape), without) in (1..=CASES).zip(shapes.iter().cycle()).zip(unrecorded.iter().cycle()) {
        let id = format!("c{case}");
        let turn = |number| {
            let mut trace = Trace::new(number, *shape, Some(&id));
            trace.without = without;
            trace.run(0, steps);
            trace.spans
        };
        let turns = [2 * case, 2 * case + 1].map(turn).concat();
        let again = prop::sample::subsequence(turns.clone(), 0..turns.len());
        let shuffled = again.prop_flat_map(move |again| Just([turns.clone(), again].concat()).prop_shuffle());
        let (spans, size) = (shuffled, 5..40usize).new_tree(&mut runner).unwrap().current();
        for (wave, spans) in spans.chunks(spans.len().div_ceil(waves)).enumerate() {
            requests[wave].extend(spans.chunks(size).map(<[Value]>::to_vec));
        }
        ids.push(id);
    }
    (ids, requests)
}

fn send(servers: &[Server], wave: &[Vec<Value>]) {
    wave.iter().zip(servers.iter().cycle()).for_each(|(spans, server)| export(server, spans));
    servers.iter().for_each(|server| _ = server.ids(""));
}

/// Over all sessions, as a run whose conversation is named late may lie in two.
fn assert_quiet_with_totals(server: &Server, steps: u64, calls: u64) {
    let totals = |views: &[Value]| {
        ["steps", "calls", "tokens"].map(|name| views.iter().flat_map(|view| view[name].as_u64()).sum::<u64>())
    };
    let list = || server.get("/sessions?limit=1000")["sessions"].as_array().cloned();
    let views = eventually("every span", || list().filter(|views| totals(views)[0] >= steps));
    assert_eq!(totals(&views), [steps, calls, steps * TOKENS]);
    views.iter().for_each(|view| assert_eq!(view["last_stop"], Value::Null, "{view}"));
}

#[test]
fn a_healthy_run_stays_quiet_and_counts_once_however_its_spans_are_shuffled_split_and_repeated() {
    for waves in [1, 5] {
        let servers = [Home::new().serve("memory")];
        let (ids, requests) = scatter(&SHAPES, waves, &[healthy(), delegating()].concat());
        requests.iter().for_each(|wave| send(&servers, wave));
        for id in &ids {
            let view = await_totals(&servers[0], id, 2 * (18 + 14), 2 * (24 + 14));
            assert_eq!((&view["last_stop"], &view["status"]), (&Value::Null, &json!("idle")), "{view}");
        }
        assert_eq!((servers[0].ids("").len(), servers[0].metric(r#"alerts_total{kind="stop"}"#)), (ids.len(), 0.0));
        assert_eq!(servers[0].metric(r#"tokens_total{model="claude-sonnet-4-5"}"#), (CASES * 64 * TOKENS) as f64);
    }
}

#[test]
fn the_same_holds_with_a_restart_after_every_wave() {
    let home = Home::new();
    let (_, requests) = scatter(&SHAPES, 4, &[healthy(), delegating()].concat());
    for wave in &requests {
        let server = home.serve("store.db");
        wave.iter().for_each(|spans| export(&server, spans));
        assert!(!server.stop().contains("told to stop"));
    }
    assert_quiet_with_totals(&home.serve("store.db"), CASES * 64, CASES * 76);
}

#[test]
fn a_run_that_a_restart_parts_from_its_conversation_counts_once_and_ends() {
    let home = Home::new();
    let [early, late] = [1, 2].map(|number| Trace::of(number, Shape::Vercel, Some("c"), &healthy()));
    let without_root = |trace: &Trace| trace.spans[..trace.spans.len() - 1].to_vec();
    let server = home.serve("store.db");
    export(&server, &[early.spans.clone(), without_root(&late)].concat());
    server.stop();
    let server = home.serve("store.db");
    export(&server, &[without_root(&early), late.spans.clone()].concat());
    assert_quiet_with_totals(&server, 34, 48);
    assert_eq!([&session(&server, "c")["status"], &session(&server, &late.id)["status"]], ["idle", "idle"]);
}

#[test]
fn spans_add_nothing_to_a_session_whose_calls_come_as_events() {
    let server = Home::new().serve("memory");
    server.post(&call("hooked", "make"));
    server.post(&event("traced", "session_start", json!({"budget": {"steps": 5}})));
    for (number, id) in [(1, "hooked"), (2, "traced")] {
        export(&server, &Trace::of(number, Shape::Pydantic, Some(id), &stuck()).spans);
    }
    await_totals(&server, "traced", 13, 12);
    assert_eq!(server.metric(r#"alerts_total{kind="budget_spent"}"#), 1.0);
    server.post(&call("traced", "make"));
    export(&server, &Trace::of(3, Shape::Pydantic, Some("traced"), &stuck()).spans);
    assert_eq!([&session(&server, "hooked")["calls"], &session(&server, "traced")["calls"]], [1, 13]);
}

#[test]
fn tests_whose_edits_have_not_come_are_no_loop_even_without_messages() {
    let server = Home::new().serve("memory");
    for (number, shape) in (1..).zip(SHAPES) {
        let mut trace = Trace::new(number, shape, None);
        trace.without = &[INPUT, OUTPUT];
        trace.run(0, &healthy());
        trace.spans.retain(|span| !span.to_string().contains("edit_file"));
        export(&server, &trace.spans);
    }
    assert_quiet_with_totals(&server, 3 * 17, 3 * 8);
}

#[test]
fn a_request_in_any_order_scores_as_it_does_in_order() {
    let server = Home::new().serve("memory");
    for (number, shape) in (1..).zip(SHAPES) {
        let [forwards, mut backwards] = [number, number + 10].map(|number| Trace::of(number, shape, None, &stuck()));
        backwards.spans.reverse();
        let [forwards, backwards] = [forwards, backwards].map(|trace| {
            export(&server, &trace.spans);
            await_totals(&server, &trace.id, 13, 12)
        });
        let stop = |session: &Value| crate::support::with(session["last_stop"].clone(), json!({"ts": "any"}));
        assert_eq!((stop(&forwards), &forwards["trend"]), (stop(&backwards), &backwards["trend"]));
        assert_eq!(forwards["last_stop"]["signal"], "same_call");
    }
}

#[test]
fn a_large_batch_that_is_sent_again_counts_once_even_after_a_restart() {
    let steps = Vec::from_iter((0..400).map(|room| vec![("book", json!({ "room": room }), format!("room {room}"))]));
    let (home, trace) = (Home::new(), Trace::of(1, Shape::Pydantic, Some("c"), &steps));
    let server = home.serve("store.db");
    export(&server, &trace.spans);
    // They are still being held, and a clean stop loses none.
    server.stop();
    let server = home.serve("store.db");
    await_totals(&server, "c", 401, 400);
    export(&server, &trace.spans);
    export(&server, &Trace::of(9, Shape::Pydantic, Some("c"), &[]).spans);
    assert_eq!(await_totals(&server, "c", 402, 400)["stops"], 0);
}

#[test]
fn spans_move_to_the_conversation_that_their_parent_names_later() {
    let server = Home::new().serve("memory");
    let trace = Trace::of(1, Shape::Vercel, Some("c"), &stuck());
    let (root, children) = trace.spans.split_last().unwrap();
    export(&server, children);
    let stops = await_totals(&server, &trace.id, 13, 12)["stops"].clone();
    export(&server, std::slice::from_ref(root));
    let view = await_totals(&server, "c", 13, 12);
    assert_eq!((&view["stops"], &view["status"]), (&stops, &json!("idle")));
    export(&server, children);
    assert_eq!(server.ids(&format!("q={}", trace.id)), ["c"]);
    assert_eq!(server.metric(r#"alerts_total{kind="stop"}"#), stops);
}

#[test]
fn what_is_not_recorded_is_no_evidence() {
    let failing = |mut trace: Trace| {
        trace.spans.iter_mut().for_each(|span| span["status"] = json!({"code": 2, "message": "No such room."}));
        trace
    };
    let rooms = Vec::from_iter((0..30).map(|room| vec![("book", json!({ "room": room }), "Booked.".into())]));
    let blanked = vec![vec![("book", json!("[REDACTED]"), "[REDACTED]".into())]; 30];
    for profile in ["calibrated", "classic"] {
        let server = Home::new().set("DE_MONITOR_PROFILE", profile).serve("memory");
        let mut ids = Vec::new();
        for (number, (steps, without)) in (1..).zip([
            (&rooms, &[ARGUMENTS, RESULT, INPUT, OUTPUT][..]),
            (&rooms, &[ARGUMENTS, INPUT]),
            (&rooms, &[RESULT, OUTPUT]),
            (&blanked, &[INPUT, OUTPUT]),
        ]) {
            let mut trace = Trace::new(number, Shape::Vercel, None);
            trace.without = without;
            trace.run(0, steps);
            let trace = if number == 1 { failing(trace) } else { trace };
            export(&server, &trace.spans);
            ids.push(trace.id);
        }
        ids.iter().for_each(|id| assert_eq!(await_totals(&server, id, 31, 30)["last_stop"], Value::Null, "{id}"));
        assert_eq!(session(&server, &ids[0])["errors"], 30);
    }
}

#[test]
fn arguments_alone_show_a_loop_and_so_do_calls_without_responses() {
    let server = Home::new().serve("memory");
    let mut no_results = Trace::new(1, Shape::Vercel, None);
    no_results.without = &[RESULT, OUTPUT];
    no_results.run(0, &stuck());
    let mut only_calls = Trace::of(2, Shape::Plain, None, &stuck());
    only_calls.spans.retain(|span| span["name"] == "execute_tool");
    [&no_results, &only_calls].iter().for_each(|trace| export(&server, &trace.spans));
    assert_eq!(await_totals(&server, &no_results.id, 13, 12)["last_stop"]["signal"], "unanswered_repeat");
    assert_eq!(session(&server, &only_calls.id)["last_stop"]["signal"], "same_call");
}

#[test]
fn parallel_calls_turns_and_subagents_are_kept_apart() {
    let server = Home::new().serve("memory");
    for (number, shape) in (1..).zip(SHAPES) {
        let [parallel, turns, team] = ["parallel", "turns", "team"].map(|name| format!("{name}{number}"));
        export(&server, &Trace::of(number * 100, shape, Some(&parallel), &[vec![tests(); 12]]).spans);
        let spans = (1..=8).flat_map(|turn| Trace::of(number * 100 + turn, shape, Some(&turns), &stuck()[..1]).spans);
        export(&server, &Vec::from_iter(spans));
        // The subagents are at work, and nothing above them has ended.
        let trace = Trace::of(number * 100 + 50, shape, Some(&team), &delegating());
        let (early, rest) = trace.spans.split_at(trace.spans.len() / 2);
        export(&server, early);
        server.ids("");
        export(&server, rest);
        let views = [(&parallel, 2, 12), (&turns, 16, 8), (&team, 16, 14)];
        let views = views.map(|(id, steps, calls)| await_totals(&server, id, steps, calls));
        assert!(views.iter().all(|view| view["min_health"] == 1.0), "{views:?}");
        let agents = views[2]["agents"].as_array().unwrap();
        assert!(agents.len() == 8 && agents.iter().all(|agent| agent["steps"] == 2), "{agents:?}");
    }
}

#[test]
fn a_response_that_two_instrumentations_report_counts_once() {
    let server = Home::new().serve("memory");
    for (number, is_together) in [(1, true), (2, false)] {
        let mut trace = Trace::new(number, Shape::Plain, None);
        let [agent, outer, inner] = [(); 3].map(|()| trace.begin());
        trace.end(inner, outer.0, "chat", Trace::usage(1));
        trace.end(outer, agent.0, "chat", Trace::usage(1));
        trace.end(agent, 0, "invoke_agent", Trace::usage(1));
        if !is_together {
            export(&server, &trace.spans[..1]);
            await_totals(&server, &trace.id, 1, 0);
        }
        export(&server, &trace.spans);
        assert_eq!(await_totals(&server, &trace.id, 1, 0)["status"], "idle");
    }
}

#[test]
fn an_open_run_is_no_stall() {
    let server = Home::configured("stall_seconds = 1").serve("memory");
    export(&server, &Trace::of(1, Shape::Pydantic, Some("c"), &healthy()).spans[..3]);
    await_totals(&server, "c", 1, 2);
    server.post(&call("control", "make"));
    eventually("a stall", || (session(&server, "control")["status"] == "stalled").then_some(()));
    assert_eq!(session(&server, "c")["status"], "healthy");
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_share_a_run_and_count_each_span_once() {
    let (redis, home) = (Redis::new(), Home::new());
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    let (ids, requests) = scatter(&[Shape::Pydantic], 3, &healthy());
    requests.iter().for_each(|wave| send(&replicas, wave));
    for id in ids {
        assert_eq!(await_totals(&replicas[0], &id, 34, 48)["last_stop"], Value::Null);
    }
    let trace = Trace::of(100, Shape::Pydantic, Some("stuck"), &stuck()[..6]);
    for (batch, replica) in trace.spans.chunks(5).zip(replicas.iter().cycle()) {
        export(replica, batch);
        replica.ids("");
    }
    replicas.iter().for_each(|replica| export(replica, &trace.spans));
    replicas.iter().for_each(|replica| assert_eq!(await_totals(replica, "stuck", 7, 6)["stops"], 1));
    assert_eq!(replicas.iter().map(|replica| replica.metric(r#"alerts_total{kind="stop"}"#)).sum::<f64>(), 1.0);
}

#[test]
fn spans_that_were_acknowledged_outlive_a_kill() {
    let home = Home::new();
    let server = home.serve("store.db");
    export(&server, &Trace::of(1, Shape::Plain, Some("c"), &healthy()).spans);
    drop(server);
    await_totals(&home.serve("store.db"), "c", 17, 24);
}
