//! The payloads of our plugins for pi and for OpenClaw, which is built on pi's agent and has its messages.

use super::event_name;
use super::notice::{Notices, as_json, system_message};
use super::translation::{Translation, name};
use crate::engine::event::{Body, Decision, Json};
use crate::engine::read::fingerprint::hash;
use crate::logs::{pi, scripts};

pub const NOTICES: Notices = Notices {
    event: event_name,
    each_turn: "prompt",
    others: &["next_request", "open_result"],
    add: system_message,
    print: as_json,
};

/// What the two hosts do differently.
pub struct Ways {
    /// The words of a prompt that a person typed.
    pub typed: fn(&str) -> &str,
    /// Whether a failed call was refused, given its payload and its output.
    pub is_refusal: fn(&Json, &str) -> bool,
}

pub fn translate(payload: &Json, report: &mut Translation, ways: &Ways) -> Result<(), &'static str> {
    report.open(&payload["session_id"], &payload["agent_id"], &payload["cwd"], &payload["model"])?;
    let event = event_name(payload);
    match event {
        "prompt" | "interjection" => {
            let text = (ways.typed)(&payload["prompt"].message_text()).into();
            report.push(Body::UserMessage { text, synthetic: payload["synthetic"] == true }).hints.scheduled =
                payload["scheduled"] == true;
        }
        "response" => response(&payload["message"], report),
        "call" => call(&payload["call"], &payload["made_at"], report),
        "result" | "open_result" => result(payload, report, ways),
        "question" => _ = report.push(Body::approval_requested()),
        // A refusal comes as the call's result.
        "answer" => _ = report.push(Body::Approval { call_id: None, decision: Decision::Granted, feedback: None }),
        "compaction" => _ = report.push(Body::Compaction),
        "turn_end" => {
            let ending = pi::cut_short(&payload["last_response"]).unwrap_or_default();
            report.push(Body::TurnEnd(ending)).hints.subagents_go_on = payload["subagents_go_on"] == true;
            if payload["can_continue"] == true {
                report.offer_to_continue();
            }
        }
        "session_end" => _ = report.push(Body::SessionEnd { outcome: None }),
        "" => return Err("it names no hook event"),
        _ => {}
    }
    if matches!(event, "prompt" | "next_request" | "open_result") {
        report.deliver();
    }
    Ok(())
}

/// Some providers number each response's calls from 0, and others give ids of hundreds of bytes.
fn call_id(made_at: &Json, id: &Json) -> Option<String> {
    Some(format!("{:016x}", hash(format!("{} {}", made_at.raw(), id.raw()).as_bytes())))
}

fn response(message: &Json, report: &mut Translation) {
    let usage = pi::usage_in(&message["usage"]);
    // The calls of a response that broke off are never run.
    let is_whole = !matches!(message["stopReason"].as_str(), Some("error" | "aborted"));
    if !is_whole && usage.is_none() {
        return;
    }
    report.common.step = message["timestamp"].number().map(|time| time.to_string());
    let text = message["content"].message_text();
    report.push(Body::AssistantMessage { text, usage, model: name(&message["model"]) });
    for block in message["content"].items().filter(|block| is_whole && block["type"] == "toolCall") {
        call(&block, &message["timestamp"], report);
    }
}

/// `made_at` is the time of the response that made it, or that made its script.
fn call(block: &Json, made_at: &Json, report: &mut Translation) {
    let (tool, input) = scripts::as_called(block);
    report.common.step = made_at.number().map(|time| time.to_string());
    report.push(Body::ToolCall {
        call_id: call_id(made_at, &block["id"]),
        tool: name(&tool).unwrap_or_else(|| "tool".into()),
        input,
    });
}

fn result(payload: &Json, report: &mut Translation, ways: &Ways) {
    let (message, details) = (&payload["message"], &payload["message"]["details"]);
    let call_id = call_id(&payload["made_at"], &message["toolCallId"]);
    // A result brings its call, if no response has told of that.
    if payload["call"].is_object() {
        call(&payload["call"], &payload["made_at"], report);
    }
    let text_of = if scripts::is_script(&payload["call"]) { scripts::output } else { Json::result_text };
    let output = (!message["content"].is_null()).then(|| text_of(&message["content"]));
    let exit_code = details["exitCode"].number().map(|code| code as i32);
    let failed = pi::has_failed(message);
    let is_refused = failed && (ways.is_refusal)(payload, output.as_deref().unwrap_or_default());
    let (tool, input, error) = (None, Json::default(), Some(failed));
    // Should the response have been missed, its result must not answer another call.
    report.common.step = payload["made_at"].number().map(|time| time.to_string());
    report
        .push(Body::ToolResult { call_id: call_id.clone(), tool, input, output, error, exit_code })
        .hints
        .supplement = true;
    if is_refused {
        report.push(Body::denied(call_id.clone(), None)).hints.supplement = true;
    }
    // A tool may have asked a model itself.
    if let Some(usage) = pi::usage_in(&message["usage"]) {
        let response =
            Body::AssistantMessage { text: String::new(), usage: Some(usage), model: name(&message["model"]) };
        report.add_consultation(response, call_id);
    }
}
