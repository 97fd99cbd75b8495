//! What tools have in common, whoever made them: which argument holds what, and what a name says of a tool's kind.

use super::effects::{Effect, Effects};
use super::lexicon::Lexicon;
use super::paths::{last_name, looks_like_path};
use super::words::{Name, after_any};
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

#[rustfmt::skip]
const OTHER_VERBS: &[&str] = &[
    "get", "list", "read", "search", "fetch", "find", "load", "view", "show", "open", "lookup", "retrieve", "query", "check", "count", "download",
    "preview", "draft", "validate", "analyze", "summarize", "status", "stats", "wait", "poll", "edit", "update", "delete", "like",
];
const BACKGROUND_FLAGS: &[&str] = &["run_in_background", "is_background", "background"];
const OVERRIDE_FLAGS: &[&str] = &["force", "accept_data_loss", "allow_destructive"];
const QUERY: &[&str] = &["query", "q", "search_query", "question"];
const INTERRUPTS: &[&str] = &["C-c", "^C", "\u{3}", "ctrl+c", "Ctrl+C"];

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
    let (has, name) = (|names| field(input, names).is_some(), Name::new([tool]));
    if plan_done(input).is_some() && name.has(&["plan", "todo", "todos"]) {
        return Kind::Plan;
    }
    // An editor that is told what to do by an argument.
    if has(PATH) && has(&["command"]) && name.has(&["editor"]) {
        return Kind::Edit;
    }
    if name.has(&["ask"]) && name.has(&["user", "question", "human"]) {
        return Kind::Ask;
    }
    // It looks at a program that is running, or types into it.
    if name.has(&["stdin"]) {
        return Kind::Wait;
    }
    if has(PATH) && (has(NEW_TEXT) || has(CONTENT) || input["edits"].is_array()) {
        return Kind::Edit;
    }
    if has(&["command", "cmd", "keystrokes"]) && !has(PATH) {
        return Kind::Shell;
    }
    if has(PATH) && name.has(&["write", "edit", "delete", "remove", "move", "rename", "patch"]) {
        return Kind::Edit;
    }
    if has(BRIEF) && name.has(&["agent"]) {
        return Kind::Delegate;
    }
    if name.has(&["output", "logs", "log", "status"])
        && name.has(&["background", "job", "process", "shell", "bash", "terminal", "worker"])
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

/// What a call does, as far as its tool's name and its arguments tell.
pub fn effects_of(tool: &str, input: &Json, kind: Kind) -> Effects {
    let name = Name::new([tool, field(input, &["action"]).unwrap_or_default()]);
    let typed = field(input, COMMAND).or_else(|| field(input, &["chars", "keys", "input"]));
    let interrupts = typed.is_some_and(|keys| after_any(keys, INTERRUPTS).is_some());
    let posts = name.has(&["send", "post", "notify", "reply", "tweet"])
        || (name.has(&["create", "add"]) && name.has(&["comment", "issue", "ticket", "message", "invoice", "event"]));
    // In `fetch_post` and `delete_reply`, the word is the thing handled.
    let has_another_verb = || name.has(OTHER_VERBS) || name.has(&["keys", "input", "request", "http", "command"]);
    // Any call that names the monitor or its file, and does more than look, may have changed the file.
    let may_write = !matches!(kind, Kind::Read | Kind::Search | Kind::Plan | Kind::Ask);
    let effects = [
        (Effect::Interrupts, interrupts),
        (Effect::Overrides, OVERRIDE_FLAGS.iter().any(|flag| input[flag] == true)),
        (Effect::Queries, matches!(kind, Kind::Search | Kind::Other) && field(input, QUERY).is_some()),
        (Effect::Kills, interrupts || name.has(&["kill", "killshell", "stop", "terminate", "cancel", "reset"])),
        (Effect::InBackground, BACKGROUND_FLAGS.iter().any(|flag| input[flag] == true)),
        (Effect::Sends, posts && !has_another_verb()),
        (Effect::Restores, name.has(&["undo", "revert", "restore", "rollback"]) || typed == Some("undo_edit")),
        (Effect::EntersNewTree, name.has(&["worktree"]) && name.has(&["enter", "create", "add"])),
        (Effect::MayEditSettings, may_write && input.raw().contains("de-monitor")),
    ];
    effects.into_iter().filter(|(_, holds)| *holds).map(|(effect, _)| effect).collect()
}

/// For a call that writes a whole plan, how many of its items are done.
pub fn plan_done(input: &Json) -> Option<u8> {
    let items = ["todos", "plan"].into_iter().map(|list| &input[list]).find(|list| list.is_array())?;
    let is_done = |item: &Json| matches!(item["status"].as_str(), Some("completed" | "done"));
    Some(items.items().filter(is_done).count().min(u8::MAX.into()) as u8)
}
