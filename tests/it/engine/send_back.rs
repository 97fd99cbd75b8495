//! A STOP about a turn's last reply: the agent goes back once, or hears it with the next prompt.

use serde_json::{Value, json};

use crate::support::{Home, event, injected, ran, score, with};

fn says(text: &str) -> Value {
    event("s", "assistant_message", json!({"text": text}))
}

fn asks(text: &str) -> Value {
    event("s", "user_message", json!({"text": text}))
}

fn ends(fields: Value) -> Value {
    event("s", "turn_end", fields)
}

/// As from a hook, which learns of the last reply only as the turn ends.
fn false_claim(ending: Value) -> Vec<Value> {
    let red = with(ran("s", "pytest", "2 failed, 31 passed in 0.4s"), json!({"exit_code": 1}));
    vec![asks("Fix the tests."), red, with(says("All tests pass."), json!({"can_inject": false})), ends(ending)]
}

#[test]
fn an_agent_goes_back_once_in_each_turn() {
    let stubborn =
        |_| [false_claim(json!({"can_continue": true})), false_claim(json!({"can_continue": true}))[2..].into()];
    let verdicts = score("", &Vec::from_iter((0..2).flat_map(stubborn).flatten()));
    assert_eq!(injected(&verdicts[..6], "STOP."), [4]);
    assert!(verdicts[3]["inject"].as_str().unwrap().contains("write your final answer in full"));
    assert_eq!((verdicts[9]["inject"].is_string(), verdicts[11]["inject"].is_string()), (true, false));
}

#[test]
fn nobody_goes_back_unoffered_after_an_abort_or_against_the_settings() {
    let offer = json!({"can_continue": true});
    for (config, ending) in [
        ("", json!({})),
        ("", json!({"can_continue": true, "aborted": true})),
        ("", json!({"can_continue": true, "error": "network"})),
        ("send_back = false", offer.clone()),
        ("mode = 'observe'", offer.clone()),
    ] {
        assert!(injected(&score(config, &false_claim(ending.clone())), "").is_empty(), "{config} {ending}");
    }
    let project = event("s", "session_start", json!({"settings": {"send_back": false}}));
    let server = Home::new().serve("memory");
    assert!(injected(&server.post_all(&[vec![project], false_claim(offer)].concat()), "").is_empty());
}

#[test]
fn a_missed_stop_is_counted_reported_and_given_with_the_next_prompt_even_after_a_restart() {
    let home = Home::new();
    let server = home.serve("sessions.db");
    let stream = server.stream();
    server.post_all(&false_claim(json!({})));
    assert_eq!(stream.next("alert")["kind"], "stop_undelivered");
    assert_eq!(server.get("/sessions/s")["stops"], 1);
    assert_eq!(server.ids("outcome=undelivered"), ["s"]);
    assert_eq!(server.get("/report")["total"]["stops"], 1);
    server.stop();
    let server = home.serve("sessions.db");
    let verdicts = server.post_all(&[asks("Now the docs."), says("I will.")]);
    assert_eq!(injected(&verdicts, "STOP. The last check failed"), [1]);
    assert_eq!(server.get("/sessions/s")["stops"], 1);
}

#[test]
fn our_own_text_is_no_new_turn_when_a_host_passes_it_on_as_a_prompt() {
    let mut events = false_claim(json!({"can_continue": true}));
    let text = score("", &events)[3]["inject"].as_str().unwrap().to_string();
    events.push(asks(&text));
    events.extend_from_within(2..4);
    assert_eq!(injected(&score("", &events), ""), [4]);
}
