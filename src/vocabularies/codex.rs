//! Codex, whose code mode calls tools from a script.

use crate::engine::config::{Kind, Vocabulary};
use crate::engine::event::Json;
use crate::engine::limits;

pub const VOCABULARY: Vocabulary = Vocabulary {
    hosts: &["codex"],
    tools: &[
        (Kind::Shell, &["execcommand", "localshell"]),
        (Kind::Delegate, &["spawnagent", "collaborationspawnagent"]),
        (Kind::Wait, &["writestdin", "waitagent", "collaborationwaitagent"]),
        (Kind::Ask, &["requestuserinput"]),
        (Kind::Plan, &["updateplan"]),
    ],
    wrapping: &["Chunk ID:", "Wall time", "Original token count:", "Process exited with code", "Script completed"],
    unwrap: Some(called_by_script),
    ..Vocabulary::NONE
};

/// The tool that a script in code mode calls.
fn called_by_script(tool: &str, input: &Json) -> Option<(&'static str, Json)> {
    let code = (tool == "exec").then(|| input.as_str().or_else(|| input["input"].as_str()))??;
    let literal = |at: usize| serde_json::Deserializer::from_str(&code[at..]).into_iter::<String>().next()?.ok();
    if let Some(at) = code.find("*** Begin Patch") {
        let patch = code[..at].strip_suffix('"').and_then(|before| literal(before.len()));
        return Some(("apply_patch", Json::of(&patch.unwrap_or_else(|| code[at..].replace("\\n", "\n")))));
    }
    if code.contains("tools.write_stdin") {
        return Some(("wait", code.into()));
    }
    let command =
        |(at, _): (usize, &str)| literal(code.len() - code[at + 3..].trim_start_matches('"').strip_prefix(':')?.len());
    let commands: Vec<_> = code.match_indices("cmd").take(limits::PATHS).filter_map(command).collect();
    (!commands.is_empty()).then(|| ("shell", Json::of(&commands.join("\n"))))
}
