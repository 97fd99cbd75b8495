//! What each host and harness calls things. The library needs them without the hooks and the logs, so they stand apart.

mod codex;

use crate::engine::config::{Kind, Vocabulary};

pub const ALL: &[Vocabulary] = &[
    CLAUDE_CODE,
    CLINE,
    codex::VOCABULARY,
    COPILOT_CLI,
    CURSOR,
    GEMINI_CLI,
    QWEN_CODE,
    PI,
    OPENCLAW,
    OPENHANDS,
    SWE_AGENT,
];

/// Qwen Code has taken tools from it, and from Gemini CLI.
const CLAUDE_CODE: Vocabulary = Vocabulary {
    hosts: &["claude-code", "qwen-code"],
    tools: &[
        (Kind::Read, &["notebookread"]),
        (Kind::Edit, &["multiedit", "notebookedit"]),
        (Kind::Wait, &["bashoutput", "taskoutput", "monitor"]),
        (Kind::Ask, &["askuserquestion", "exitplanmode"]),
        (Kind::Plan, &["taskcreate", "taskupdate"]),
    ],
    millisecond_tools: &["Bash"],
    wrapping: &["(Bash completed with no output)"],
    ..Vocabulary::NONE
};

const CLINE: Vocabulary = Vocabulary {
    hosts: &["cline"],
    tools: &[
        (Kind::Shell, &["runcommands"]),
        (Kind::Read, &["readfiles"]),
        (Kind::Edit, &["editor"]),
        (Kind::Search, &["searchcodebase"]),
        (Kind::Delegate, &["spawnagent"]),
        (Kind::Ask, &["askquestion"]),
    ],
    wrapping: &["[Command exited with code", "[stderr]"],
    ..Vocabulary::NONE
};

const CURSOR: Vocabulary = Vocabulary {
    hosts: &["cursor"],
    tools: &[(Kind::Edit, &["strreplace", "delete"]), (Kind::Search, &["semanticsearch"]), (Kind::Wait, &["await"])],
    millisecond_tools: &["Shell"],
    ..Vocabulary::NONE
};

const COPILOT_CLI: Vocabulary = Vocabulary {
    hosts: &["copilot-cli"],
    tools: &[
        (Kind::Edit, &["create"]),
        (Kind::Search, &["rg"]),
        (Kind::Wait, &["readbash", "readpowershell", "readagent", "listbash", "listagents"]),
        (Kind::Plan, &["updatetodo", "reportintent"]),
    ],
    wrapping: &["<shellId: ", "<exited with exit code "],
    ..Vocabulary::NONE
};

const GEMINI_CLI: Vocabulary = Vocabulary {
    hosts: &["gemini-cli", "qwen-code"],
    tools: &[
        (Kind::Shell, &["runshellcommand"]),
        (Kind::Read, &["readmanyfiles"]),
        (Kind::Search, &["searchfilecontent", "grepsearch"]),
        (Kind::Delegate, &["invokeagent"]),
        (Kind::Wait, &["readbackgroundoutput", "listbackgroundprocesses"]),
        (Kind::Plan, &["writetodos", "updatetopic"]),
    ],
    wrapping: &[
        "Process Group PGID:",
        "Background PIDs:",
        "Exit Code:",
        "(empty)",
        "Stdout: (empty)",
        "Stderr: (empty)",
        "Error: (none)",
        "Signal: (none)",
        "Signal: 0",
        "<untrusted_context>",
        "</untrusted_context>",
    ],
    ..Vocabulary::NONE
};

const QWEN_CODE: Vocabulary = Vocabulary {
    hosts: &["qwen-code"],
    tools: &[(Kind::Search, &["toolsearch"])],
    millisecond_tools: &["run_shell_command"],
    ..Vocabulary::NONE
};

/// OpenClaw is built on it.
const PI: Vocabulary = Vocabulary {
    hosts: &["pi", "openclaw"],
    tools: &[(Kind::Search, &["find"])],
    wrapping: &["Command exited with code", "(Command exited with code", "(no output)"],
    ..Vocabulary::NONE
};

const OPENCLAW: Vocabulary = Vocabulary {
    hosts: &["openclaw"],
    tools: &[(Kind::Delegate, &["sessionsspawn"]), (Kind::Wait, &["process"])],
    scheduled_prompts: &["[cron:", "[OpenClaw heartbeat", "Read HEARTBEAT.md", "A scheduled reminder"],
    own_process: &["openclaw", "clawdbot", "moltbot"],
    ..Vocabulary::NONE
};

/// Its logs are in OpenAI's format, which names no harness.
const OPENHANDS: Vocabulary = Vocabulary {
    hosts: &["openhands"],
    tools: &[(Kind::Shell, &["executebash"]), (Kind::Edit, &["strreplaceeditor"])],
    wrapping: &[
        "[The command completed with",
        "[Command finished with",
        "[Current working directory:",
        "[Python interpreter:",
    ],
    ..Vocabulary::NONE
};

const SWE_AGENT: Vocabulary = Vocabulary {
    hosts: &["swe-agent"],
    commands: &[
        (Kind::Read, &["str_replace_editor view", "open", "goto", "scroll_up", "scroll_down"]),
        (Kind::Edit, &["edit", "create", "insert", "str_replace_editor"]),
        (Kind::Search, &["search_file", "search_dir", "find_file"]),
    ],
    commands_with_text: &["edit", "insert"],
    ..Vocabulary::NONE
};
