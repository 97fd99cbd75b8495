//! `statusline`, and `install --statusline`.

use serde_json::{Value, json};

use crate::support::{Home, event, free_address, ran};

#[test]
fn it_shows_health_dollars_context_and_an_alert_until_the_next_prompt() {
    let server = Home::configured("budget.steps = 1").serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.address);
    let line = |input: &str| home.feed(&["statusline"], input.as_bytes()).ok();
    let usage = json!({"input_tokens": 84_000, "output_tokens": 0});
    server.post(&event("s", "assistant_message", json!({"model": "claude-opus-4-5", "usage": usage})));
    server.post(&ran("s", "ls", "a.c"));
    assert_eq!(line(r#"{"session_id": "s"}"#), "health 1.00 · $0.42 · 84k context · alert: budget_spent\n");
    server.post(&event("s", "user_message", json!({"text": "Go on."})));
    assert_eq!(line(r#"{"session_id": "s"}"#), "health 1.00 · $0.42 · 84k context\n");
    for input in [r#"{"session_id": "other"}"#, "", "no JSON"] {
        assert_eq!(line(input), "de-monitor: not watching\n");
    }
}

#[test]
fn a_dead_or_a_silent_server_is_no_error() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for address in [free_address(), silent.local_addr().unwrap().to_string()] {
        let said = Home::new().set("DE_MONITOR_URL", &address).feed(&["statusline"], br#"{"session_id": "s"}"#).ok();
        assert_eq!(said, "de-monitor: not watching\n");
    }
}

#[test]
fn install_adds_it_only_where_the_user_has_none_and_uninstall_takes_only_ours() {
    let (home, file) = (Home::new(), ".claude/settings.json");
    let setting = || serde_json::from_str::<Value>(&home.read(file)).unwrap()["statusLine"]["command"].clone();
    home.run(&["install", "claude-code", "--statusline"]).ok();
    assert!(setting().as_str().unwrap().contains("de-monitor statusline"));
    home.run(&["uninstall", "claude-code"]).ok();
    assert!(!home.path(file).exists());

    let own = format!(
        "{:#}",
        json!({"statusLine": {"type": "command", "command": "ccusage statusline 2>/dev/null || true"}})
    );
    home.write(file, &own);
    assert!(home.run(&["install", "claude-code", "--statusline"]).ok().contains("which stays"));
    assert!(setting().as_str().unwrap().starts_with("ccusage"));
    home.run(&["uninstall"]).ok();
    assert_eq!(home.read(file), own);
    assert!(home.run(&["install", "codex", "--statusline"]).ok().contains("takes no command"));
}
