//! Cline, through a plugin. Its hook scripts hear neither a headless run's prompt, nor any reply or usage.

use std::path::PathBuf;

use semver::Version;

use super::notice::{Notices, as_json, system_message};
use super::setup::{Concern, Plugin, Setup, Wiring};
use super::translation::{Translation, name};
use super::{Extras, Host, context_reply, event_name, folder};
use crate::engine::event::{Body, Json};
use crate::logs::cline;

pub const HOST: Host = Host {
    name: "cline",
    title: "Cline",
    translate,
    look_up: |_| Extras::default(),
    inject: context_reply,
    notices: Notices {
        event: event_name,
        each_turn: "prompt",
        others: &["result"],
        add: system_message,
        print: as_json,
    },
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "cline",
        oldest: Version::new(3, 0, 76),
        user_file: |home| own_folder(home).join("plugins").join("de-monitor.js"),
        project_file: Some(".cline/plugins/de-monitor.js"),
        log_folders: |home| vec![folder("CLINE_DATA_DIR", own_folder(home).join("data")).join("sessions")],
        wiring: Wiring::Plugin(Plugin { source: include_str!("cline.js"), companions: &[] }),
        is_in_plugin: false,
        status_line: None,
        next_step: "Start `cline` again.",
        inspect: |_| {
            vec![
                Concern::Limit("A wait for your approval is not told, so a long one is reported as a stall."),
                Concern::Limit("It does not show you that a STOP was given; `de-monitor sessions` does."),
            ]
        },
    },
};

fn own_folder(home: PathBuf) -> PathBuf {
    folder("CLINE_DIR", home.join(".cline"))
}

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    let message = &payload["message"];
    report.open(&payload["session_id"], &payload["agent_id"], &payload["cwd"], &message["modelInfo"]["id"])?;
    match event_name(payload) {
        event @ ("prompt" | "interjection") => {
            report.push(Body::user(cline::typed(&cline::reply_in(&message["content"]))));
            if event == "prompt" {
                report.deliver();
            }
        }
        "response" => {
            report.common.step = name(&payload["response_id"]);
            let (text, usage) = (cline::reply_in(&message["content"]), cline::usage_in(&message["metrics"]));
            report.push(Body::AssistantMessage { text, usage, model: name(&message["modelInfo"]["id"]) });
            for call in message["content"].items().filter(|block| block["type"] == "tool-call") {
                let tool = name(&call["toolName"]).unwrap_or_else(|| "tool".into());
                for part in parts_of(&call, payload) {
                    report.push(Body::ToolCall { call_id: Some(part.id), tool: tool.clone(), input: part.input });
                }
            }
        }
        "result" => result(payload, report),
        "turn_end" => {
            report.push(match payload["status"].as_str() {
                Some("aborted") => Body::aborted(),
                Some("failed") => Body::failed(&payload["error"].message_text()),
                _ => Body::turn_end(),
            });
        }
        _ => return Err("it names no event of the plugin's"),
    }
    Ok(())
}

/// Some providers number each response's calls from 0.
fn parts_of(call: &Json, payload: &Json) -> Vec<cline::Part> {
    let id = format!("{} {}", payload["response_id"].message_text(), call["toolCallId"].message_text());
    cline::parts_of(&id.as_str().into(), &call["toolName"], &call["input"])
}

fn result(payload: &Json, report: &mut Translation) {
    let (parts, result) = (parts_of(&payload["call"], payload), &payload["result"]);
    report.common.step = name(&payload["response_id"]);
    for (part, (output, error)) in
        parts.iter().zip(cline::results_of(parts.len(), &result["output"], result["isError"] == true))
    {
        // Should the response have been missed, its result must not answer another call.
        report.push(Body::result(Some(part.id.clone()), output, error)).hints.supplement = true;
    }
    // No model reads what follows the call that ends a run.
    if !parts.is_empty() {
        report.deliver();
    }
}
