//! Usage at list prices, from every log format and host, and a budget in dollars.

use serde_json::{Value, json};

use crate::support::{Home, event, fixture, injected, json_lines, json_lines_of, project, score, with};

/// In millionths of a dollar, so that a total shows the count of each kind of token.
const PRICES: &str = "prices.m = { input = 1, cached = 10, cache_write = 100, output = 1000 }";

fn replay(config: &str, log: &str) -> Value {
    let home = Home::configured(config);
    home.write("run.log", log);
    let row = json_lines(&home.run(&["replay", "--json", "run.log"]).ok()).remove(0);
    json!([row["dollars"], row["unpriced_models"]])
}

#[test]
fn every_format_gives_the_responses_model_and_each_kind_of_token() {
    // 1 plain, 2 cached, 3 written and 4 out.
    let chat = json!({"prompt_tokens": 6, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 2}});
    let direct = with(chat.clone(), json!({"prompt_tokens_details": {"cached_tokens": 2, "cache_write_tokens": 3}}));
    let reply = json!({"model": "m", "usage": with(chat, json!({"cache_creation_input_tokens": 3}))});
    let anthropic =
        json!({"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 3, "output_tokens": 4});
    let codex = json!({"input_tokens": 6, "cached_input_tokens": 2, "cache_write_input_tokens": 3, "output_tokens": 4});
    let metrics = json!({"prompt_tokens": 6, "cached_tokens": 2, "completion_tokens": 4, "extra": {"cache_creation_input_tokens": 3}});
    let openclaw = json!({"input": 1, "cacheRead": 2, "cacheWrite": 3, "output": 4});
    let said = |fields| with(json!({"role": "assistant", "content": "Done.", "model": "m"}), fields);
    for records in [
        vec![json!({"model": "other", "messages": [said(json!({"usage": direct}))]})],
        vec![
            json!({"trajectory_format": "mini-swe-agent-1", "messages": [said(json!({"model": null, "extra": {"response": reply}}))]}),
        ],
        vec![json!({"type": "assistant", "message": said(json!({"usage": anthropic}))})],
        vec![json!({"type": "message", "message": said(json!({"usage": openclaw}))})],
        vec![
            json!({"agent": {"model_name": "other"}, "steps": [{"step_id": 1, "source": "agent", "model_name": "m", "metrics": metrics}]}),
        ],
        vec![
            json!({"type": "session_meta", "payload": {"id": "s"}}),
            json!({"type": "turn_context", "payload": {"model": "m"}}),
            json!({"type": "response_item", "payload": {"type": "message", "role": "assistant", "content": "Done."}}),
            json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": 1, "last_token_usage": codex}}}),
        ],
    ] {
        assert_eq!(replay(PRICES, &json_lines_of(&records)), json!([0.004321, []]), "{records:?}");
    }
}

#[test]
fn captured_transcripts_are_priced_by_their_models() {
    // 17 responses, with 5100 tokens of uncached input and 843 of output. Only Claude's writes 288 of each 300 to the cache.
    let (cached, output) = (17.0 * 9700.0 + 500.0 * 163.0, 843.0);
    for (host, model, uncached) in [
        ("claude-code", "claude-sonnet-5-6", 17.0 * (12.0 + 288.0 * 100.0)),
        ("codex", "gpt-5.5", 5100.0),
        ("gemini-cli", "gemini-2.5-pro", 5100.0),
    ] {
        let log = std::fs::read_to_string(project(&format!("tests/captures/{host}/transcript.jsonl"))).unwrap();
        let prices = PRICES.replace("prices.m", &format!("prices.{model:?}"));
        assert_eq!(replay(&prices, &log), json!([(uncached + cached * 10.0 + output * 1000.0) / 1e6, []]), "{host}");
        assert_eq!(replay("", &log.replace(model, "llama")), json!([0.0, ["llama"]]), "{host}");
    }
}

#[test]
fn opencodes_capture_costs_what_opencode_itself_says() {
    let (server, payloads) = (Home::new().serve("memory"), fixture("captures/opencode/hooks.jsonl"));
    payloads.iter().for_each(|payload| _ = server.request("POST", "/hooks/opencode", payload.to_string()));
    let own: f64 = payloads.iter().filter_map(|payload| payload["input"]["properties"]["part"]["cost"].as_f64()).sum();
    let list = server.get("/sessions");
    let dollars: f64 = list["sessions"].as_array().unwrap().iter().filter_map(|view| view["dollars"].as_f64()).sum();
    assert!(own > 0.1 && (dollars - own).abs() < 1e-5, "{dollars} and {own}");
}

#[test]
fn a_codex_subagent_is_priced_by_its_own_model_which_is_not_the_sessions() {
    let server = Home::configured(PRICES).serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    let said = json!({"type": "response_item", "payload": {"type": "message", "role": "assistant", "id": "1"}});
    let used = json!({"type": "token_usage_record", "payload": {"usage": {"output_tokens": 5}}});
    let path = home.write("sub.jsonl", json_lines_of(&[said, used]));
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "model": "gpt-5.5"});
    server.request("POST", "/hooks/codex", prompt.to_string());
    let fields =
        json!({"hook_event_name": "SubagentStop", "agent_id": "a", "model": "m", "agent_transcript_path": path});
    let payload = with(prompt, fields).to_string();
    let view = crate::support::eventually("the hook", || {
        home.feed(&["hook", "codex"], payload.as_bytes()).ok();
        Some(server.get("/sessions/s")).filter(|view| view["steps"] != 0)
    });
    assert_eq!(json!([view["dollars"], view["model"]]), json!([0.005, "gpt-5.5"]));
}

fn response(model: &str) -> Value {
    event("s", "assistant_message", json!({"model": model, "usage": {"output_tokens": 1000}}))
}

#[test]
fn a_budget_in_dollars_wraps_up_and_a_span_is_seconds() {
    let verdicts = score(&format!("{PRICES}\nbudget = {{ dollars = 4.5, seconds = '30m' }}"), &vec![response("m"); 4]);
    assert_eq!(injected(&verdicts, "WRAP UP. This run's budget has $1.50 of $4.50 left."), [3]);
    assert_eq!(json!([verdicts[2]["budget"]["fits"], verdicts[3]["budget"]["fits"]]), json!([true, false]));
    assert_eq!(verdicts[0]["budget"]["limit"]["seconds"], 1800);
}

#[test]
fn a_budget_holds_for_a_model_with_no_price_and_says_that_it_guesses() {
    let server = Home::configured("budget.dollars = 0.2").serve("memory");
    assert_eq!(
        injected(&server.post_all(&vec![response("llama"); 3]), "WRAP UP. This run's budget has an estimated"),
        [3]
    );
    assert_eq!(costs(&server.get("/sessions/s")), json!([0.15, ["llama"], []]));
    assert_eq!(server.metric("alerts_total{kind=\"unpriced_model\"}"), 1.0);
}

fn costs(view: &Value) -> Value {
    json!([view["dollars"], view["estimated_models"], view["unpriced_models"]])
}

#[test]
fn a_budget_that_comes_late_counts_what_had_no_price() {
    let server = Home::new().serve("memory");
    server.post_all(&vec![response("llama"); 2]);
    assert_eq!(costs(&server.get("/sessions/s")), json!([0.0, [], ["llama"]]));
    server.patch("s", json!({"budget": {"dollars": 1}}));
    assert_eq!(costs(&server.get("/sessions/s")), json!([0.1, ["llama"], []]));
}

#[test]
fn an_estimate_is_marked_and_an_unknown_cost_is_never_nothing() {
    let report = |model: &str| {
        let home = Home::new();
        home.write("a.jsonl", response(model).to_string());
        home.run(&["report", "a.jsonl"]).ok()
    };
    let (estimated, unknown) = (report("claude-opus-99"), report("llama"));
    assert!(estimated.contains(" ~$0.") && estimated.contains("estimated prices for: claude-opus-99"), "{estimated}");
    assert!(unknown.contains("cost unknown") && !unknown.contains('$'), "{unknown}");
    assert!(!report("claude-opus-4-5").contains('~'));
}

#[test]
fn small_logs_have_their_true_totals() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(project("tests/totals/expected.json")).unwrap()).unwrap();
    for (name, want) in expected.as_object().unwrap() {
        let said = Home::new().run(&["report", "--json", project("tests/totals").join(name).to_str().unwrap()]).ok();
        let total = &json_lines(&said)[0]["total"];
        for key in ["sessions", "calls", "dollars"] {
            let got = total[key].as_f64().unwrap();
            assert!(want[key].as_f64().is_none_or(|want| (got - want).abs() < 5e-4), "{name}: {got} {key}");
        }
    }
}

#[test]
fn a_subagent_in_its_parents_progress_lines_is_paid_for_once_and_keeps_its_own_calls() {
    let said = |id: &str, content: Value| {
        let id = format!("msg_0123456789012345678_{id}");
        json!({"role": "assistant", "id": id, "model": "m", "content": content, "usage": {"output_tokens": 1}})
    };
    let own = said("sub", json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}}]));
    let copy =
        json!({"type": "progress", "data": {"type": "agent_progress", "agentId": "a", "message": {"message": own}}});
    let parent =
        [json!({"type": "assistant", "sessionId": "s", "message": said("main", json!("Go."))}), copy.clone(), copy];
    let subagent = json!({"type": "assistant", "sessionId": "s", "isSidechain": true, "agentId": "a", "message": own});
    for (file, calls) in [(None, 0), (Some("logs/s/subagents/agent-a.jsonl"), 1), (Some("logs/t.jsonl"), 1)] {
        let home = Home::configured(PRICES);
        home.write("logs/s.jsonl", json_lines_of(&parent));
        if let Some(file) = file {
            home.write(file, subagent.to_string());
        }
        let total = &json_lines(&home.run(&["report", "--json", "logs"]).ok())[0]["total"];
        assert_eq!(json!([total["dollars"], total["calls"]]), json!([0.002, calls]), "{file:?}");
    }
}

/// The session's dollars once `hook` has been given a payload twice, with this transcript.
fn live_dollars(host: &str, payload: Value, transcript: &[Value]) -> Value {
    let server = Home::configured(PRICES).serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    let path = home.write("log.jsonl", json_lines_of(transcript));
    let payload = with(payload, json!({"session_id": "s", "model": "m", "transcript_path": path})).to_string();
    let feed = || home.feed(&["hook", host], payload.as_bytes()).ok();
    crate::support::eventually("the hook", || (feed(), server.ids("").pop()).1);
    feed();
    server.get("/sessions/s")["dollars"].clone()
}

#[test]
fn a_hook_finds_usage_behind_huge_results_and_counts_an_advisor() {
    let advice = json!([{"type": "advisor_message", "model": "m", "output_tokens": 10}]);
    let step = |id: &str| {
        let call = json!([{"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": id}}]);
        let usage = json!({"output_tokens": 1, "iterations": advice});
        let result = json!([{"type": "tool_result", "tool_use_id": id, "content": "x".repeat(700_000)}]);
        [
            json!({"type": "assistant", "message": {"role": "assistant", "id": id, "model": "m", "content": call, "usage": usage}}),
            json!({"type": "user", "message": {"role": "user", "content": result}}),
        ]
    };
    let payload = json!({"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_use_id": "c", "tool_input": {}});
    assert_eq!(live_dollars("claude-code", payload, &[step("a"), step("b")].concat()), 0.022);
}

#[test]
fn codexs_tier_is_found_at_the_start_of_a_long_turn() {
    let settings = json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}});
    let records = [
        json!({"type": "session_meta", "payload": {"id": "s"}}),
        json!({"type": "turn_context", "payload": {"model": "m"}}),
        json!({"type": "event_msg", "payload": settings}),
        json!({"type": "event_msg", "payload": {"type": "agent_reasoning", "text": "x".repeat(100_000)}}),
        json!({"type": "response_item", "payload": {"type": "function_call", "name": "ls", "call_id": "1"}}),
        json!({"type": "token_usage_record", "payload": {"usage": {"output_tokens": 5}}}),
    ];
    assert_eq!(replay(PRICES, &json_lines_of(&records)), json!([0.01, []]));
    let payload = json!({"hook_event_name": "PreToolUse", "tool_name": "ls", "tool_use_id": "1"});
    assert_eq!(live_dollars("codex", payload, &records), 0.01);
}

#[test]
fn a_lost_cache_alerts_once_an_episode_when_it_has_cost_enough() {
    let raised = |pattern: &str| {
        let step = |(number, kind): (usize, char)| {
            let input = 300_000 + 1000 * number;
            let usage = json!({"input_tokens": input, "cached_tokens": if kind == 'H' { input - 1000 } else { 0 }});
            event("s", "assistant_message", json!({"usage": usage}))
        };
        let home = Home::new();
        home.write("a.jsonl", json_lines_of(&Vec::from_iter(pattern.chars().enumerate().map(step))));
        json_lines(&home.run(&["replay", "--json", "a.jsonl"]).ok())[0]["raised"].clone()
    };
    let alert = json!({"kind": "alert", "name": "spend_wasted", "call": 0, "turn": 1});
    assert_eq!(raised("mHHHHmmmmmmHH"), json!([]));
    assert_eq!(raised(&format!("mHHHH{}", "m".repeat(30))), json!([alert]));
    assert_eq!(raised(&format!("mHHHH{}HHHH{}", "m".repeat(8), "m".repeat(30))), json!([alert, alert]));
}

#[test]
fn retired_models_that_are_still_in_logs_have_prices() {
    let models = [
        "claude-sonnet-4-20250514",
        "claude-opus-4-1",
        "claude-3-5-haiku-20241022",
        "gemini-3-pro-preview",
        "gemini-2.0-flash",
    ];
    for model in models {
        assert!(replay("", &response(model).to_string())[0].as_f64() > Some(0.0), "{model}");
    }
}
