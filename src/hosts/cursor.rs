//! Cursor, written from its published reference. The real client has not been run.
//!
//! No hook comes before a call: those decide on permission, and the reference lets a malformed reply block the call.

use semver::Version;
use serde_json::json;

use super::notice::{Notices, as_json};
use super::setup::{Concern, Hooks, Setup, Wiring};
use super::translation::{HookCall, Translation, none};
use super::{Extras, Host, event_name};
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Json};

pub const HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    translate,
    look_up: |_| Extras::default(),
    inject: |payload, text| match event_name(payload) {
        "stop" => Json::of(&json!({"followup_message": text})),
        _ => Json::of(&json!({"additional_context": text})),
    },
    // No reply of these hooks has a text for the user.
    notices: Notices {
        event: |_| "any",
        each_turn: "none",
        others: &[],
        add: |reply, _| reply.clone(),
        print: as_json,
    },
    foreign_variables: || None,
    trim: |_| None,
    remedy: "Cursor's hooks report no usage, and no setting changes that.",
    setup: Setup {
        program: "cursor",
        oldest: Version::new(2, 4, 0),
        user_file: |home| home.join(".cursor").join("hooks.json"),
        project_file: Some(".cursor/hooks.json"),
        log_folders: |_| Vec::new(),
        wiring: Wiring::Hooks(Hooks {
            events: &[
                "beforeSubmitPrompt",
                "postToolUse",
                "postToolUseFailure",
                "afterAgentResponse",
                "preCompact",
                "stop",
                "sessionEnd",
            ],
            additions: &[],
            timeout: 2,
            is_flat: true,
            allows_comments: false,
            allows_byte_order_mark: false,
            names_variables: false,
            names_shell: false,
        }),
        is_in_plugin: false,
        status_line: None,
        next_step: "Restart Cursor. It runs a project's hooks only in workspaces that you trust.",
        inspect: |_| {
            vec![
                Concern::Limit("These hooks follow its reference, and have not been tried with the real client."),
                Concern::Limit(
                    "A call is heard only when it ends, so a long one or a wait for you is reported as a stall.",
                ),
            ]
        },
    },
};

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    let (session, model) =
        (payload["conversation_id"].or(&payload["session_id"]), payload["model_id"].or(&payload["model"]));
    report.open(session, &NULL, &payload["workspace_roots"].first(), model)?;
    match event_name(payload) {
        "beforeSubmitPrompt" => _ = report.push(Body::user(payload["prompt"].message_text())),
        "postToolUse" => {
            report.calls(
                vec![HookCall { result: Some(result(&payload["tool_output"])), ..HookCall::new(payload)? }],
                None,
                none,
            );
            report.deliver();
        }
        "postToolUseFailure" => {
            let call = HookCall::new(payload)?;
            let (id, is_interrupt) = (call.id.clone(), payload["is_interrupt"] == true);
            let result = if is_interrupt { (None, None) } else { (payload["error_message"].output_text(), Some(true)) };
            report.calls(vec![HookCall { result: Some(result), ..call }], None, none);
            if payload["failure_type"] == "permission_denied" {
                report.push(Body::denied(id, None));
            }
            if !is_interrupt {
                report.deliver();
            }
        }
        "afterAgentResponse" => _ = report.push(Body::assistant(payload["text"].message_text(), None)),
        "preCompact" => _ = report.push(Body::Compaction),
        "stop" => match payload["status"].as_str() {
            Some("aborted") => _ = report.push(Body::aborted()),
            Some("error") => _ = report.push(Body::failed("")),
            _ => {
                report.push(Body::turn_end());
                report.offer_to_continue();
            }
        },
        "sessionEnd" => _ = report.push(Body::SessionEnd { outcome: None }),
        "" => return Err("it names no hook event"),
        _ => {}
    }
    Ok(())
}

/// An output is JSON within a string. A command's has its exit code beside what it printed.
fn result(output: &Json) -> (Option<String>, Option<bool>) {
    let output = &output.unquoted();
    let Some(code) = output["exitCode"].number() else { return (output.output_text(), None) };
    let printed = ["output", "stdout", "stderr"].into_iter().filter_map(|name| output[name].as_str());
    (Some(format!("Exit code {code}\n{}", Vec::from_iter(printed).join("\n"))), Some(code != 0.0))
}
