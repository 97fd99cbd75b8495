//! What is said to have come of a STOP, and notes, which cause none.

use serde_json::{Value, json};

use crate::support::{Home, Server, event, json_lines, json_lines_of, profile_with, ran, with};

/// More repeats than any profile lets pass.
const PLENTY: usize = 20;

fn repeat(session: &str) -> Value {
    ran(session, "make", "Nothing to be done for 'all', as every target is up to date.")
}

fn other_work(session: &str, steps: usize) -> Vec<Value> {
    (0..steps).map(|number| ran(session, &format!("cat {number}.txt"), &format!("line {number}"))).collect()
}

fn stops(server: &Server, session: &str) -> Vec<Value> {
    server.get(&format!("/sessions/{session}/timeline"))["stops"].as_array().unwrap().clone()
}

/// Repeats a call until a STOP is raised, and returns the verdict.
fn loop_until_stopped(server: &Server, session: &str) -> Value {
    (0..PLENTY).map(|_| server.post(&repeat(session))).find(|_| !stops(server, session).is_empty()).expect("a STOP")
}

#[test]
fn a_stop_is_heeded_only_on_evidence() {
    let server = Home::new().serve("memory");
    let bare = |kind| event("s", kind, json!({}));
    let report = event("s", "assistant_message", json!({"text": "The build has nothing to do, so I have stopped."}));
    let user = event("s", "user_message", json!({"text": "Try the other target."}));
    for (number, (then, outcome)) in [
        (vec![], "delivered"),
        (other_work("s", 1), "delivered"),
        (other_work("s", 4), "heeded"),
        (vec![report, bare("turn_end")], "heeded"),
        (vec![repeat("s"); 2], "ignored"),
        (vec![bare("turn_end")], "unjudged"),
        (vec![bare("session_end")], "unjudged"),
        (vec![user], "unjudged"),
        ([other_work("s", 1), vec![bare("session_end")]].concat(), "unjudged"),
    ]
    .into_iter()
    .enumerate()
    {
        let session = number.to_string();
        let sent = loop_until_stopped(&server, &session)["inject"].clone();
        then.iter().for_each(|event| _ = server.post(&with(event.clone(), json!({ "session": session }))));
        let stop = &stops(&server, &session)[0];
        assert!(sent.is_string());
        assert_eq!((&stop["outcome"], &stop["text"]), (&json!(outcome), &sent), "{then:?}");
    }
}

#[test]
fn a_withheld_stop_uses_up_no_back_off() {
    let server = Home::new().serve("memory");
    server.post(&event("s", "session_start", json!({})));
    server.patch("s", json!({"muted": true}));
    assert_eq!(loop_until_stopped(&server, "s")["inject"], Value::Null);
    server.post_all(&vec![repeat("s"); PLENTY]);
    let withheld = stops(&server, "s");
    assert!((2..PLENTY / 3).contains(&withheld.len()), "they are spaced out all the same: {withheld:?}");

    server.patch("s", json!({"muted": false}));
    let verdict = server.post(&repeat("s"));
    let text = verdict["inject"].as_str().expect("the first STOP that can be heard comes at once");
    assert!(!text.contains("told this before"), "{text}");

    server.post_all(&other_work("s", 4));
    let all = stops(&server, "s");
    let (heard, unheard) = all.split_last().unwrap();
    assert_eq!((&heard["outcome"], unheard.len()), (&json!("heeded"), withheld.len()));
    assert!(unheard.iter().all(|stop| stop["outcome"] == "withheld" && stop["text"].is_null()), "{unheard:?}");
}

#[test]
fn a_replayed_stop_is_never_heeded_or_ignored() {
    let home = Home::new();
    let events = [vec![repeat("s"); PLENTY], other_work("s", 6)].concat();
    home.write("run.jsonl", json_lines_of(&events));
    let report = home.run(&["replay", "run.jsonl"]).ok();
    assert!(report.contains("the agent never saw it"), "{report}");
    assert!(!report.contains("heeded") && !report.contains("ignored"), "{report}");

    let server = home.serve("memory");
    home.run(&["replay", "run.jsonl", "--to", &server.url]).ok();
    let stops = stops(&server, "s");
    assert_eq!(json_lines(&home.run(&["replay", "--json", "run.jsonl"]).ok())[0]["stops"], stops.len());
    for stop in stops {
        assert_eq!(json!([stop["outcome"], stop["replayed"], stop["text"]]), json!(["withheld", true, null]));
    }
}

#[test]
fn a_note_costs_no_health_and_is_shown_to_the_operator() {
    let home = Home::configured("profile = 'noting.toml'");
    home.write(".config/de-monitor/noting.toml", profile_with("same_call = 'note'"));
    let server = home.serve("memory");
    let verdicts = server.post_all(&[vec![repeat("s"); PLENTY], other_work("s", 1)].concat());
    for verdict in &verdicts {
        assert_eq!(json!([verdict["health"], verdict["findings"], verdict["inject"]]), json!([1.0, [], null]));
    }
    assert_eq!((&verdicts[0]["notes"], &verdicts[PLENTY]["notes"]), (&json!([]), &json!([])));
    let note = &verdicts[PLENTY - 1]["notes"][0];
    assert_eq!(json!([note["axis"], note["signal"]]), json!(["loop_risk", "same_call"]));

    // The session keeps the latest, after the verdicts have moved on.
    let kept =
        json!({"axis": "loop_risk", "signal": "same_call", "detail": note["detail"], "agent": null, "call": PLENTY});
    assert_eq!(server.get("/sessions/s")["notes"], json!([kept]));
    let shown = home.run(&["sessions", "s", "--url", &server.url]).ok();
    assert!(shown.contains(&format!("Note at call {PLENTY}, loop_risk: Bash (make) was called")), "{shown}");
}
