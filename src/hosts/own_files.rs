//! The files that are wholly ours: a plugin, or hooks for a host that reads a folder of such files.

use serde_json::{Value, json};

use super::Host;
use super::command::Shell;
use super::json_file::BYTE_ORDER_MARK;

const PLUGIN_MARK: &str = "// Written by `de-monitor install";
const PLUGIN_PROGRAM: &str = "const PROGRAM = ";
const PLUMBING: &str = include_str!("plugin.js");
const PLUMBING_IMPORT: &str = " from \"./plugin.js\";";
const TIMEOUT_SECONDS: u32 = 3;
pub const NOT_OURS: &str = "it was not written by de-monitor";

/// A plugin as one file, with no export but its own: opencode takes each for a plugin.
pub fn plugin(source: &str, program: &str) -> String {
    let named = format!("{PLUGIN_PROGRAM}{};", Value::from(program));
    let plumbing = PLUMBING.lines().skip(1).map(|line| match line {
        _ if line.starts_with(PLUGIN_PROGRAM) => named.as_str(),
        _ => line.trim_start_matches("export "),
    });
    let plumbing = Vec::from_iter(plumbing).join("\n");
    source.lines().flat_map(|line| [if line.ends_with(PLUMBING_IMPORT) { &plumbing } else { line }, "\n"]).collect()
}

/// A file that differs only by its line ends, as Git on Windows leaves it, stays as it is.
pub fn renewed(known: Option<&str>, fresh: String) -> String {
    known.filter(|known| known.lines().eq(fresh.lines())).map_or(fresh, String::from)
}

pub fn is_our_plugin(text: &str) -> bool {
    text.trim_start_matches(BYTE_ORDER_MARK).starts_with(PLUGIN_MARK)
}

pub fn program_of_plugin(text: &str) -> Option<String> {
    serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(PLUGIN_PROGRAM)?.strip_suffix(';'))?).ok()
}

/// Copilot CLI's form, which has a command for each shell.
pub fn hooks(host: &Host, events: &[&str], program: &str) -> Result<String, String> {
    let (bash, powershell) = (Shell::Posix.command(program, host.name)?, Shell::Windows.command(program, host.name)?);
    let handlers = json!([{"type": "command", "bash": bash, "powershell": powershell, "timeoutSec": TIMEOUT_SECONDS}]);
    let hooks = serde_json::Map::from_iter(events.iter().map(|event| (event.to_string(), handlers.clone())));
    Ok(format!("{:#}\n", json!({"version": 1, "hooks": hooks})))
}

/// `None` unless all its hooks are ours.
pub fn program_of_hooks(host: &Host, text: &str) -> Option<String> {
    let file: Value = serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK)).ok()?;
    let handlers = file["hooks"].as_object()?.values().filter_map(Value::as_array).flatten();
    let commands = handlers.map(|handler| handler["bash"].as_str().filter(|command| host.is_our_command(command)));
    shlex::Shlex::new(commands.collect::<Option<Vec<_>>>()?.first()?).next()
}
