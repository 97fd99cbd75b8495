//! SWE-agent's `.traj` files. Every action is a shell line, its own editor commands included.

use serde_json::json;

use super::Format;
use super::transcript::Transcript;
use crate::engine::event::Body;
use crate::engine::event::Json;
use crate::engine::event::json::NULL;

pub const FORMAT: Format = Format {
    name: "swe-agent",
    recognises: |record| record["trajectory"].first()["action"].is_string(),
    reader: || Box::new(read),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

fn read(run: &Json, log: &mut Transcript) {
    log.session(&NULL, &run["trajectory"].first()["state"]["working_dir"], &NULL);
    if let Some(task) = run["history"].items().find(|message| message["role"] == "user" && message["is_demo"] != true) {
        log.push(Body::user(task["content"].message_text()));
    }
    for step in run["trajectory"].items() {
        log.message(step["thought"].message_text(), None);
        let action = step["action"].message_text();
        // The harness closes a run that hit a limit with a step such as `exit_cost`.
        if !action.trim().is_empty() && !action.starts_with("exit_") {
            log.call(&NULL, &"bash".into(), &Json::of(&json!({ "command": action })));
            log.result(&NULL, step["observation"].output_text(), None);
        }
    }
}
