//! What is stored outlives a change of settings or of release, and what cannot be read harms nothing else.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::STORE;
use crate::support::{Home, Server, call, event, fixture, injected, profile_with, project, ran, with};

fn outcomes(server: &Server, session: &str) -> Vec<Value> {
    let timeline = server.get(&format!("/sessions/{session}/timeline"));
    timeline["stops"].as_array().unwrap().iter().map(|stop| stop["outcome"].clone()).collect()
}

#[test]
fn what_is_known_is_not_counted_again_under_another_profile() {
    let home = Home::new();
    let events = [
        with(call("s", "cat a.txt"), json!({"step": "m1", "call_id": "t1"})),
        json!({"session": "s", "type": "assistant_message", "step": "m1", "usage": {"input_tokens": 1000}}),
        with(call("s", "ls"), json!({"id": "e1"})),
    ];
    let server = home.serve(STORE);
    server.post_all(&events);
    server.stop();
    let home = home.set("DE_MONITOR_PROFILE", "classic");
    let server = home.serve(STORE);
    server.post_all(&events);
    let view = server.get("/sessions/s");
    assert_eq!(json!([view["steps"], view["calls"], view["tokens"]]), json!([2, 2, 1000]));
}

#[test]
fn a_journal_is_replayed_under_the_settings_of_its_time() {
    let (home, reads) = (Home::configured("mode = 'observe'"), |name| {
        Vec::from_iter((0..9).map(|n| call("b", &format!("cat {name}{n}.txt"))))
    });
    let server = home.serve(STORE);
    server.post_all(&[vec![call("s", "make"); 5], reads("a")].concat());
    server.kill_when_written();
    home.write(".config/de-monitor/config.toml", "budget.steps = 10");
    let server = home.serve(STORE);
    assert_eq!(outcomes(&server, "s"), ["withheld"]);
    assert_eq!(injected(&server.post_all(&reads("b")), "WRAP UP."), [1]);
}

#[test]
fn the_list_agrees_with_each_session_after_a_change_of_settings() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post_all(&vec![call("s", "make"); 6]);
    server.stop();
    home.write(".config/de-monitor/config.toml", "profile = 'classic'\nmode = 'observe'\nbudget.steps = 9");
    let server = home.serve(STORE);
    assert_eq!(server.get("/sessions")["sessions"][0], server.get("/sessions/s"));
    assert_eq!((server.ids("status=degraded").len(), server.ids("status=healthy").len()), (0, 1));
}

#[test]
fn an_unreadable_entry_is_counted_and_kept_and_hides_nothing() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post_all(&["bad-card", "bad-state", "fine"].map(|id| call(id, "ls")));
    server.stop();
    let server = home.serve(STORE);
    server.post(&call("journalled", "ls"));
    server.kill_when_written();
    let database = Connection::open(home.path(STORE)).unwrap();
    let damage = "UPDATE sessions SET card = '[' WHERE id LIKE 'bad-%';
                  UPDATE sessions SET state = x'00' WHERE id = 'bad-state';
                  INSERT INTO journal VALUES (0, x'010000000000000001000000c1ffff');";
    database.execute_batch(damage).unwrap();
    let server = home.serve(STORE);
    assert_eq!(server.ids(""), ["bad-card", "fine", "journalled"]);
    assert_eq!(server.metric("dropped_total{where=\"unreadable\"}"), 3.0);
    server.post(&call("bad-state", "ls"));
    server.stop();
    let text = |query| database.query_row(query, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(text("SELECT hex(state) FROM sessions WHERE id = 'bad-state'"), "00");
    assert_eq!(text("SELECT group_concat(hex(entry)) FROM set_aside"), "C1,FFFF");
}

/// What the release that wrote them said of each session in the fixtures, without what depends on the signals.
pub fn assert_whole(server: &Server, answers: &str) {
    for said in fixture(answers) {
        let path = format!("/sessions/{}", said["view"]["session"].as_str().unwrap());
        let (view, timeline) = (server.get(&path), server.get(&format!("{path}/timeline")));
        for (field, value) in said["view"].as_object().unwrap() {
            assert_eq!(&view[field], value, "{path} {field}");
        }
        for (list, fields) in [("stops", ["number", "call", "signal"]), ("steps", ["step", "agent", "ts"])] {
            let kept = |timeline: &Value| {
                Vec::from_iter(
                    timeline[list].as_array().unwrap().iter().map(|item| fields.map(|field| item[field].clone())),
                )
            };
            assert_eq!(kept(&timeline), kept(&said["timeline"]), "{path} {list}");
        }
        if path.contains("saved") {
            let then = said["timeline"]["steps"].as_array().unwrap().iter().cloned();
            assert_eq!(
                timeline["steps"],
                Value::from_iter(then.map(|step| with(step, json!({"custom_axes": {}})))),
                "{path}"
            );
        }
        // History came along too: a retry and a response told again change nothing.
        let again = |fields| with(call(view["session"].as_str().unwrap(), "cat notes.txt"), fields);
        server.post_all(&[again(json!({"id": "e1"})), again(json!({"step": "m1", "call_id": "t1"}))]);
        assert_eq!(server.get(&path)["calls"], view["calls"], "{path}");
    }
}

/// The fixture has every kind of event three times: saved, only in the journal of a killed server, and half in each.
#[test]
fn a_killed_store_of_format_1_opens_whole() {
    let home = Home::configured("limits.expire_days = 100000");
    home.write(STORE, std::fs::read(project("tests/stores/format-1-killed.db")).unwrap());
    home.serve(STORE).kill_when_written();
    let server = home.serve(STORE);
    assert_whole(&server, "stores/format-1-killed.jsonl");
    assert_eq!(
        (&server.get("/healthz")["status"], server.metric("dropped_total{where=\"unreadable\"}")),
        (&json!("ok"), 0.0)
    );
}

/// The fixture has a session that is saved, one only in the journal of a killed server, and one half in each.
#[test]
fn a_killed_store_of_format_2_opens_whole() {
    let home = Home::configured("limits.expire_days = 100000");
    home.write(STORE, std::fs::read(project("tests/stores/format-2-killed.db")).unwrap());
    let server = home.serve(STORE);
    assert_whole(&server, "stores/format-2-killed.jsonl");
    assert_eq!(server.metric("dropped_total{where=\"unreadable\"}"), 0.0);
}

/// Of the killed one's sessions, one is saved, one only in the journal, and one half in each.
#[test]
fn released_stores_of_format_2_open_whole_after_a_stop_and_after_a_kill() {
    for name in ["format-2-released", "format-2-released-killed"] {
        let home = Home::configured("limits.expire_days = 100000");
        home.write(STORE, std::fs::read(project(&format!("tests/stores/{name}.db"))).unwrap());
        let server = home.serve(STORE);
        assert_whole(&server, &format!("stores/{name}.jsonl"));
        assert_eq!(server.metric("dropped_total{where=\"unreadable\"}"), 0.0);
        assert_bans_stand(&server);
    }
}

/// Each session of those fixtures was told not to push.
pub fn assert_bans_stand(server: &Server) {
    for session in server.ids("") {
        assert_eq!(injected(&[server.post(&call(&session, "git push"))], "STOP."), [1], "{session}");
    }
}

/// The stored terms are swapped for others, which is how another release's signals would look to this one.
#[test]
fn what_was_told_and_spent_is_not_scored_again() {
    let home = Home::configured("[prices.own]\ninput = 1000\noutput = 1000");
    let server = home.serve(STORE);
    let usage = json!({"model": "own", "usage": {"input_tokens": 2000}});
    server.post_all(&[vec![event("s", "assistant_message", usage)], vec![ran("s", "make", "built"); 6]].concat());
    let told = |server: &Server| {
        let (view, timeline) = (server.get("/sessions/s"), server.get("/sessions/s/timeline"));
        let stops = Vec::from_iter(timeline["stops"].as_array().unwrap().iter().map(|stop| stop["text"].clone()));
        (view["dollars"].clone(), stops, timeline["steps"].clone())
    };
    let before = told(&server);
    assert!(before.0 == 2.0 && before.1[0].is_string(), "{before:?}");
    server.kill_when_written();
    let terms = json!({"profiles": [profile_with("")]}).to_string();
    let database = Connection::open(home.path(STORE)).unwrap();
    assert_eq!(database.execute("UPDATE meta SET terms = ?1", [terms]).unwrap(), 1);
    home.write(".config/de-monitor/config.toml", "");
    assert_eq!(told(&home.serve(STORE)), before);
}
