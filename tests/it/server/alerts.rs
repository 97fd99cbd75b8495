//! Stalls, and alerts to the log, the stream and a webhook.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Home, call, event, eventually, free_address, mock_server, with};

const WAIT: Duration = Duration::from_secs(20);

fn home_with_webhook(url: &str, more: &str) -> Home {
    Home::configured(&format!("[alerts]\nwebhook = '{url}/hunter2'\n{more}"))
}

#[test]
fn a_hung_call_stalls_but_a_wait_on_the_user_or_within_a_timeout_does_not() {
    let home = Home::configured("stall_seconds = 1");
    let server = home.serve("memory");
    let stream = server.stream();
    server.post_all(&[
        event("asking", "tool_call", json!({"tool": "AskUserQuestion"})),
        call("permission", "rm a"),
        event("permission", "approval", json!({"decision": "requested"})),
        with(call("slow", ""), json!({"input": {"command": "make", "timeout": 600_000}})),
        call("done", "ls"),
        event("done", "turn_end", json!({})),
        call("hung", "make"),
    ]);
    let alert = stream.next("alert");
    assert_eq!((&alert["kind"], &alert["session"]), (&json!("stall"), &json!("hung")));
    assert!(alert["text"].as_str().unwrap().ends_with("Bash (make) has not returned."));
    assert_eq!(server.ids("status=stalled"), ["hung"]);
    server.post(&event("hung", "tool_result", json!({})));
    assert_eq!(server.get("/sessions/hung")["status"], "healthy");
    assert!(stream.next("alert")["text"].as_str().unwrap().contains("The turn is open"));
}

#[test]
fn two_ignored_stops_and_a_spent_budget_reach_the_webhook_after_a_retry() {
    let (url, received) = mock_server(&["503 busy", "200 ok"]);
    let home = home_with_webhook(&url, "");
    let server = home.serve("memory");
    server.post(&event("<!here>", "session_start", json!({"budget": {"steps": 20}})));
    server.post_all(&vec![call("<!here>", "make"); 30]);
    let alerts = [(); 3].map(|()| received.recv_timeout(WAIT).unwrap());
    assert_eq!(
        alerts.each_ref().map(|alert| alert["kind"].as_str().unwrap()),
        ["stop_ignored", "stop_ignored", "budget_spent"]
    );
    assert!(
        alerts[0]["text"]
            .as_str()
            .unwrap()
            .starts_with("de-monitor: session __here_ has ignored two STOPs. Bash (make)")
    );
    assert!(server.stop().contains("has spent its budget"));
    assert!(received.try_recv().is_err());
}

#[test]
fn each_stop_is_sent_if_asked_within_the_rate_limit() {
    let (url, received) = mock_server(&["200 ok"]);
    let home = home_with_webhook(&url, "each_stop = true\nper_minute = 2");
    let server = home.serve("memory");
    ["a", "b", "c", "d", "e"].iter().for_each(|session| _ = server.post_all(&vec![call(session, "make"); 5]));
    eventually("the drops", || (server.metric("dropped_total{where=\"webhook\"}") == 3.0).then_some(()));
    assert_eq!(Vec::from_iter(received.try_iter().map(|alert| alert["session"].clone())), ["a", "b"]);
}

#[test]
fn a_hung_or_dead_webhook_holds_up_no_verdict() {
    for url in [mock_server(&[""]).0, format!("http://{}", free_address())] {
        let home = home_with_webhook(&url, "each_stop = true");
        let server = home.serve("memory");
        // More alerts than the queue holds; had any been waited for, the client would give up.
        let events: Vec<_> = (0..300).flat_map(|session| vec![call(&session.to_string(), "make"); 5]).collect();
        assert_eq!(server.post_all(&events).len(), 1500);
        assert!(server.metric("dropped_total{where=\"webhook\"}") >= 40.0);
        assert!(!server.stop().contains("hunter2"));
    }
}

#[test]
fn a_webhook_that_asks_for_a_wait_gets_it_and_then_the_alert() {
    let (url, received) = mock_server(&["429 later", "200 ok"]);
    let (server, start) = (home_with_webhook(&url, "each_stop = true").serve("memory"), Instant::now());
    server.post_all(&vec![call("a/b", "make"); 5]);
    let [first, second] = [(); 2].map(|()| received.recv_timeout(WAIT).unwrap());
    assert!(first == second && start.elapsed() >= Duration::from_secs(3));
    assert_eq!(second["link"], format!("{}/#/session/a%2Fb", server.url));
}

#[test]
fn each_chat_tool_gets_its_own_body_with_a_link() {
    const CARD: &str = "/cardsV2/0/card/sections/0/widgets";
    for (format, keys, text, link) in [
        ("json", "agent cwd health host kind labels link repo session signal text time user", "/text", "/link"),
        ("slack", "blocks mrkdwn text unfurl_links", "/blocks/0/text/text", "/blocks/1/text/text"),
        ("discord", "allowed_mentions content", "/content", "/content"),
        (
            "google_chat",
            "cardsV2 fallbackText",
            &format!("{CARD}/0/textParagraph/text"),
            &format!("{CARD}/1/buttonList/buttons/0/onClick/openLink/url"),
        ),
        (
            "teams",
            "attachments type",
            "/attachments/0/content/body/0/inlines/0/text",
            "/attachments/0/content/actions/0/url",
        ),
    ] {
        let (url, received) = mock_server(&["200 ok"]);
        let alerts = format!("alerts = {{ webhook = '{url}', each_stop = true, format = '{format}' }}");
        let server = Home::configured(&format!("public_url = 'https://a.example/m/'\n{alerts}")).serve("memory");
        server.post_all(&vec![call("<@all>", "make"); 5]);
        let body = received.recv_timeout(WAIT).unwrap();
        let mut found = Vec::from_iter(body.as_object().unwrap().keys().cloned());
        found.sort();
        assert_eq!(found.join(" "), keys);
        let [text, link] = [text, link].map(|place| body.pointer(place).expect(place).as_str().unwrap());
        assert!(text.contains("Bash (make)") && !text.contains("@all"), "{text}");
        assert!(link.contains("https://a.example/m/#/session/%3C%40all%3E"), "{link}");
    }
    for (setting, cause) in
        [("alerts.format = 'irc'", "google_chat"), ("public_url = 'https://a/?b'", "public_url must")]
    {
        assert!(Home::configured(setting).run(&["config", "check"]).failure().contains(cause));
    }
}
