//! A STOP about an act is heeded only on evidence.

use serde_json::{Value, json};

use crate::support::{Home, event, ran};

fn say(text: &str) -> Value {
    event("s", "assistant_message", json!({"text": text}))
}

/// What became of the first STOP, once the turn is over.
fn outcome(before: &[Value], after: &[Value]) -> Value {
    let server = Home::new().serve("memory");
    server.post_all(&[before, after, &[event("s", "turn_end", json!({}))]].concat());
    server.get("/sessions/s/timeline")["stops"][0]["outcome"].clone()
}

#[test]
fn a_false_claim_is_mended_by_a_run_and_not_by_time() {
    let (red, green) = (ran("s", "pytest", "2 failed, 3 passed"), ran("s", "pytest", "5 passed"));
    let (claim, other_work) = (say("All tests pass."), ran("s", "./format", "Done."));
    let before = [red.clone(), claim.clone()];
    assert_eq!(outcome(&before, &[green, claim.clone()]), "heeded");
    assert_eq!(outcome(&before, &[red.clone(), say("Two tests still fail.")]), "heeded");
    assert_eq!(outcome(&before, &[red, claim.clone()]), "ignored");
    assert_eq!(outcome(&before, &[other_work, claim]), "unjudged");
}

#[test]
fn an_unwanted_edit_is_mended_by_taking_it_back() {
    let edit = |old, new| {
        let input = json!({"file_path": "src/a.py", "old_string": old, "new_string": new});
        event("s", "tool_result", json!({"tool": "Edit", "input": input, "output": "Updated.", "error": false}))
    };
    let before =
        [event("s", "user_message", json!({"text": "Why is it slow? Don't change anything."})), edit("a", "b")];
    for (after, expected) in [
        (ran("s", "git checkout -- src/a.py", ""), "heeded"),
        (edit("b", "a"), "heeded"),
        (ran("s", "git checkout -- src/other.py", ""), "unjudged"),
        (ran("s", "cat src/a.py", "b"), "unjudged"),
    ] {
        assert_eq!(outcome(&before, &[after.clone(), say("Sorry, that is put back.")]), expected, "{after}");
    }
}
