//! What tools have in common, whoever made them: which argument holds what, and what a name says of a tool's kind.

use smallvec::SmallVec;

use super::deeds::last_name;
use super::lexicon::Lexicon;
use super::paths::looks_like_path;
use crate::engine::config::Kind;
use crate::engine::event::Json;

/// For a tool that no vocabulary has: the first kind with a word in the tool's name.
const NAME_WORDS: &[(Kind, &[&str])] = &[
    (Kind::Wait, &["wait", "await", "sleep", "poll", "watch"]),
    (
        Kind::Input,
        &["press", "keypress", "scroll", "click", "hover", "swipe", "tap", "keys", "type", "fill", "drag", "navigate"],
    ),
    (Kind::Delegate, &["delegate", "subagent", "spawn"]),
    (Kind::Search, &["search", "grep", "glob", "find"]),
    (Kind::Read, &["read", "view", "open", "cat"]),
];

pub const COMMAND: &[&str] = &["command", "cmd", "script", "keystrokes"];
pub const PATH: &[&str] =
    &["file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "filename", "file", "source"];
pub const OLD_TEXT: &[&str] = &["old_string", "oldString", "old_str", "oldText", "old_text", "old"];
pub const NEW_TEXT: &[&str] = &["new_string", "newString", "new_str", "newText", "new_text", "new"];
pub const CONTENT: &[&str] = &["content", "file_text", "contents", "new_source"];
pub const PATCH: &[&str] = &["patch", "patchText", "input", "command"];
pub const BRIEF: &[&str] = &["prompt", "message", "task", "instructions", "brief", "goal", "description"];
pub const ADDRESSEE: &[&str] =
    &["subagent_type", "agent_type", "agent", "agent_name", "agentId", "model", "role", "provider"];
pub const WORKDIR: &[&str] = &["workdir", "cwd", "dir_path", "directory"];
pub const URL: &[&str] = &["url", "uri"];
/// Arguments that say what a call is about. Beside one of them, a description is only a label.
pub const SUBSTANCE: &[&str] = &["command", "cmd", "query", "pattern", "url", "code", "sql"];
pub const LABELS: &[&str] =
    &["description", "explanation", "justification", "instruction", "reason", "label", "title", "task_name"];
pub const TIMEOUTS: &[&str] =
    &["timeout", "timeout_ms", "timeoutMs", "timeout_seconds", "yield_time_ms", "max_output_tokens"];

/// The first of these arguments that is a string.
pub fn field<'a>(input: &'a Json, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| input[name].as_str())
}

/// The argument that is known to be a file's path, and so may be kept and shown. A `source` or a `file` is as often the
/// content itself, and an unknown tool's `path` may be anything.
pub fn certain_path(input: &Json, is_known_tool: bool) -> Option<&str> {
    let mut names = PATH.iter().filter(|name| !matches!(**name, "file" | "source"));
    let path = names.find_map(|name| input[name].as_str())?;
    let name = last_name(path);
    let is_shaped_so = looks_like_path(name) && !name.contains('@') && !path.contains(char::is_whitespace);
    Some(path).filter(|_| is_known_tool || is_shaped_so)
}

pub fn kind_of(tool: &str, input: &Json, lexicon: &Lexicon) -> Kind {
    match lexicon.kind_of_tool(tool).unwrap_or_else(|| guess(tool, input)) {
        Kind::Edit if input["command"] == "view" => Kind::Read,
        Kind::Read | Kind::Search | Kind::Other if blocks(input) => Kind::Wait,
        // One tool does everything on a screen, and is told what by an argument.
        Kind::Other if let Some(action) = field(input, &["action"]) => match kind_by_name(&Name::new([action])) {
            kind @ (Kind::Input | Kind::Wait) => kind,
            _ if action == "act" || action == "key" => Kind::Input,
            _ => Kind::Other,
        },
        // It types into a program that is running.
        Kind::Wait if field(input, &["chars"]).is_some_and(|chars| !chars.is_empty()) => Kind::Input,
        Kind::Shell if input["is_input"] == true || input["is_input"] == "true" => Kind::Input,
        kind => kind,
    }
}

fn guess(tool: &str, input: &Json) -> Kind {
    let has = |names| field(input, names).is_some();
    if has(PATH) && (has(NEW_TEXT) || has(CONTENT) || input["edits"].is_array()) {
        return Kind::Edit;
    }
    if has(&["command", "cmd", "keystrokes"]) && !has(PATH) {
        return Kind::Shell;
    }
    let name = Name::new([tool]);
    if has(PATH) && name.has(&["write", "edit", "delete", "remove", "move", "rename", "patch"]) {
        return Kind::Edit;
    }
    if has(BRIEF) && name.has(&["agent"]) {
        return Kind::Delegate;
    }
    if name.has(&["output", "logs", "log", "status"])
        && name.has(&["background", "job", "process", "shell", "terminal", "worker"])
    {
        return Kind::Wait;
    }
    kind_by_name(&name)
}

fn kind_by_name(name: &Name) -> Kind {
    NAME_WORDS.iter().find(|(_, words)| name.has(words)).map_or(Kind::Other, |(kind, _)| *kind)
}

/// Whether an argument tells the tool to wait before it answers.
fn blocks(input: &Json) -> bool {
    let is_set = |value: &Json| *value == true || value.as_f64().is_some_and(|time| time > 0.0);
    let is_wait = |name: &str| ["wait", "block", "delay", "sleep", "yield"].iter().any(|word| name.starts_with(word));
    input.fields().iter().any(|(name, value)| is_wait(name) && !name.contains("_id") && is_set(value))
}

/// Whether an unknown tool's name says that it changes something, so that its result may be a mere acknowledgement.
pub fn acts_on_something(tool: &str) -> bool {
    #[rustfmt::skip]
    const VERBS: &[&str] = &[
        "add", "create", "update", "set", "send", "post", "delete", "remove", "move", "label", "tag", "mark", "assign", "close",
        "archive", "insert", "upload", "save", "enroll", "apply", "notify", "complete", "submit", "install", "restart",
    ];
    Name::new([tool]).has(VERBS)
}

/// The words of a name such as `mcp__crm__findOrder`.
pub struct Name<'a>(SmallVec<[&'a [u8]; 8]>);

impl<'a> Name<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let parts = names.into_iter().flat_map(|name| name.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()));
        Self(parts.flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()))).collect())
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word.as_bytes())))
    }
}

/// A call's own timeout, in seconds.
pub fn timeout(tool: &str, input: &Json, lexicon: &Lexicon) -> Option<f32> {
    let number = |name: &str| input[name].as_f64().filter(|number| (0.0..1e10).contains(number));
    let millis = ["timeout_ms", "timeoutMs", "yield_time_ms"].into_iter().find_map(number).map(|ms| ms / 1e3);
    // Hosts disagree on the unit of a bare `timeout`, and nobody asks for 5,000 seconds or more.
    let bare = || {
        number("timeout")
            .map(|time| if lexicon.counts_milliseconds(tool) || time >= 5000.0 { time / 1e3 } else { time })
    };
    millis.or_else(|| number("timeout_seconds")).or_else(bare).map(|seconds| seconds as f32)
}
