//! What `hook` tells the user when a mistake of theirs keeps it from its work.

use serde_json::{Value, json};

use crate::support::{Home, eventually, free_address};

/// The notice in the reply to a Claude Code event, which must hold nothing for the model.
fn notice(home: &Home, session: &str, event: &str) -> Option<String> {
    let payload = json!({"session_id": session, "hook_event_name": event, "prompt": "Hello", "tool_calls": []});
    let reply = home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok();
    let reply: Value = serde_json::from_str(&reply).ok()?;
    assert_eq!(Vec::from_iter(reply.as_object().unwrap().keys()), ["systemMessage"]);
    reply["systemMessage"].as_str().map(String::from)
}

#[test]
fn a_configuration_that_keeps_the_server_from_starting_is_told_once_in_each_session() {
    // The first is found by reading the file, and the others only by starting the server.
    for (config, cause) in
        [("\nstal_seconds = 1", "line 2"), ("wording.stop = ''", "wording.stop"), ("profile = 'gone'", "gone")]
    {
        let home = Home::configured(config).set("DE_MONITOR_LISTEN", &free_address()).set("DE_MONITOR_AUTOSTART", "1");
        assert_eq!(notice(&home, "a", "SessionEnd"), None, "nobody would see it");
        let told = eventually("a notice", || notice(&home, "a", "UserPromptSubmit"));
        assert!(told.starts_with("de-monitor is not watching") && told.contains(cause), "{told}");
        assert_eq!((notice(&home, "a", "PostToolBatch"), notice(&home, "a", "UserPromptSubmit")), (None, None));
        assert_eq!(eventually("the next session's", || notice(&home, "b", "PostToolBatch")), told);
    }
}

#[test]
fn a_refused_token_is_told() {
    let server = Home::new().set("DE_MONITOR_TOKEN", "a-token").serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    assert!(eventually("a notice", || notice(&home, "s", "UserPromptSubmit")).contains("wants another token"));
}

#[test]
fn a_limit_or_label_that_cannot_be_read_is_told_and_the_others_hold() {
    let server = Home::new().serve("memory");
    let home = Home::new()
        .set("DE_MONITOR_URL", &server.url)
        .set("DE_MONITOR_BUDGET", "steps=10,secnods=30,tokens=many,files=3")
        .set("DE_MONITOR_LABELS", "nightly,team=search");
    let told = eventually("a notice", || notice(&home, "s", "UserPromptSubmit"));
    assert!(["secnods=30", "tokens=many", "DE_MONITOR_LABELS"].iter().all(|part| told.contains(part)), "{told}");
    let view = server.get("/sessions/s");
    let limit = &view["budget"]["limit"];
    assert_eq!(json!([limit["steps"], limit["files"], view["labels"]]), json!([10, 3, {"team": "search"}]));
    assert_eq!(home.run(&["doctor"]).stdout.matches("secnods=30").count(), 1);
}
