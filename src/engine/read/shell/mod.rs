//! Shell scripts as simple commands.
//!
//! Nearly every shell call needs its words, on the request path, and a full grammar takes many times as long as all
//! the rest of an event. So the lexer is ours, and the tests hold it to tree-sitter's Bash grammar.

mod command;
mod lexer;
mod naming;
#[cfg(test)]
mod tests;

pub use self::command::Command;
pub use self::command::Dialect;
use self::lexer::{Lexed, MAX_ITEMS, lex};
pub use self::naming::is_well_known;

/// Scripts within scripts, as in `sh -c`.
const MAX_NESTING: u8 = 4;

pub struct Script<'a> {
    /// Those in `$(...)`, `sh -c`, `eval` and `find -exec` included.
    pub commands: Vec<Command<'a>>,
    /// Every quote and bracket was closed.
    pub sound: bool,
}

impl Dialect {
    /// Hosts give their shell tool one name on every system, so the script itself has to tell.
    pub fn of(tool: &str, script: &str) -> Self {
        const VERBS: [&str; 8] = ["Get-", "Set-", "New-", "Remove-", "Start-", "Stop-", "Select-", "Test-"];
        let script = script.trim_start();
        let sets_variable = script.starts_with('$') && script.split_ascii_whitespace().nth(1) == Some("=");
        let opens_so =
            script.starts_with("$env:") || sets_variable || VERBS.iter().any(|verb| script.starts_with(verb));
        if opens_so || is_powershell(tool) { Self::PowerShell } else { Self::Bash }
    }
}

fn is_powershell(name: &str) -> bool {
    name.eq_ignore_ascii_case("powershell") || name.eq_ignore_ascii_case("pwsh")
}

pub fn parse(script: &str, dialect: Dialect) -> Script<'_> {
    parse_nested(script, dialect, 0)
}

fn parse_nested(text: &str, dialect: Dialect, nesting: u8) -> Script<'_> {
    let Lexed { commands, sound } = lex(text, dialect);
    let runs_others = |command: &Command| command.program() == "find" || inner_script(command).is_some();
    if nesting == MAX_NESTING || !commands.iter().any(runs_others) {
        return Script { commands, sound };
    }
    let mut script = Script { commands: Vec::with_capacity(commands.len()), sound };
    for mut command in commands {
        if let Some((text, dialect)) = inner_script(&command) {
            let inner = parse_nested(&text, dialect, nesting + 1);
            script.sound &= inner.sound;
            script.commands.extend(inner.commands.into_iter().map(Command::into_nested));
            command.drop_program();
        }
        let executed = executed_by_find(&command);
        script.commands.extend(Some(command).filter(|command| command.words.len() + command.writes.len() > 0));
        for command in executed {
            match inner_script(&command) {
                Some((text, dialect)) => {
                    let inner = parse_nested(&text, dialect, nesting + 1).commands;
                    script.commands.extend(inner.into_iter().map(Command::into_nested));
                }
                None => script.commands.push(command),
            }
        }
        if script.commands.len() >= MAX_ITEMS {
            break;
        }
    }
    script
}

/// The script that a shell is given to run.
fn inner_script(command: &Command) -> Option<(String, Dialect)> {
    let after = |flags: &[&str]| {
        let flag = command.args().iter().position(|arg| flags.iter().any(|flag| arg.eq_ignore_ascii_case(flag)))?;
        Some((command.args()[flag + 1..].join(" "), Dialect::PowerShell))
    };
    match command.program() {
        "sh" | "bash" | "zsh" | "dash" if command.has_short_options("-c") => {
            Some((command.operands().next()?.into(), Dialect::Bash))
        }
        "eval" => Some((command.args().join(" "), Dialect::Bash)),
        // Its paths and operators are nearer to PowerShell's than to Bash's.
        "cmd" => after(&["/c"]),
        program if is_powershell(program) => after(&["-c", "-command"]),
        _ => None,
    }
}

fn executed_by_find<'a>(command: &Command<'a>) -> Vec<Command<'a>> {
    let args = if command.program() == "find" { command.args() } else { &[] };
    let actions = args.split(|arg| matches!(&**arg, "-exec" | "-execdir" | "-ok")).skip(1);
    actions.filter_map(|action| action.split(|arg| arg == ";" || arg == "+").next()).map(Command::from_words).collect()
}
