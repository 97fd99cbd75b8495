//! What a host or a harness calls things. Each declares its own, so that the engine names none of them.

use enum_map::Enum;
use serde::{Deserialize, Serialize};

use crate::engine::event::Json;

/// What a call does, whichever tool makes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Enum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Search,
    Edit,
    Shell,
    Delegate,
    Wait,
    /// Keys, clicks and scrolling, whose result is only an acknowledgement.
    Input,
    /// A question that waits on the user.
    Ask,
    /// To-do lists and notes to self.
    Plan,
    #[default]
    Other,
}

type Names = &'static [&'static str];

/// From a tool's name and input to those of the tool that it really calls.
pub type Unwrap = fn(&str, &Json) -> Option<(&'static str, Json)>;

#[derive(Clone, Copy, Default)]
pub struct Vocabulary {
    /// The sessions that it applies to, by their `host`.
    pub hosts: Names,
    /// In lower case and without separators, so that `read_file` and `ReadFile` are one entry.
    pub tools: &'static [(Kind, Names)],
    /// Commands of its own that arrive as shell: a program, or a program and its subcommand.
    pub commands: &'static [(Kind, Names)],
    /// Those of them that are followed by a file's new text, not by more commands.
    pub commands_with_text: Names,
    /// Tools whose `timeout` is in milliseconds, by their exact names.
    pub millisecond_tools: Names,
    /// The starts of lines that it wraps around a tool's own output.
    pub wrapping: Names,
    pub unwrap: Option<Unwrap>,
    /// How the prompts of its timers begin.
    pub scheduled_prompts: Names,
    /// The names of the process that runs its agents, if an agent's command can end that process.
    pub own_process: Names,
}

impl Vocabulary {
    pub const NONE: Self = Self {
        hosts: &[],
        tools: &[],
        commands: &[],
        commands_with_text: &[],
        millisecond_tools: &[],
        wrapping: &[],
        unwrap: None,
        scheduled_prompts: &[],
        own_process: &[],
    };
}
