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
fn a_model_with_no_price_is_named_and_alerts_once_under_a_budget() {
    let server = Home::configured("budget.dollars = 5").serve("memory");
    server.post_all(&vec![response("llama"); 3]);
    assert_eq!(server.get("/sessions/s")["unpriced_models"], json!(["llama"]));
    assert_eq!(server.metric("alerts_total{kind=\"unpriced_model\"}"), 1.0);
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
