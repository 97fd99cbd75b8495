//! What is known of particular programs: which change things, which wait, and which answer by their exit code.

use serde::{Deserialize, Serialize};

use super::shell::Command;

/// When an exit code of 1 is an answer, and no failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AnswersByExit {
    #[default]
    Never,
    /// A search that finds nothing prints nothing, so any output is some other command's complaint.
    IfSilent,
    Always,
}

/// A check that a command switches off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    Hooks,
    Tests,
    Certificate,
}

/// Subcommands, scripts' names and options that change files, packages or services, whatever the program.
#[rustfmt::skip]
const CHANGING_WORDS: &[&str] = &[
    "install", "uninstall", "add", "remove", "update", "upgrade", "get", "sync", "link", "generate", "gen", "codegen", "create", "new",
    "init", "migrate", "apply", "delete", "set", "start", "stop", "restart", "up", "down", "checkout", "switch", "commit", "merge",
    "rebase", "reset", "revert", "cherry-pick", "stash", "pull", "push", "bisect", "fmt", "format", "fix", "tidy", "--write", "--fix",
];
const CHANGING_PROGRAMS: &[&str] = &["mkdir", "chmod", "chown", "kill", "pkill", "gofmt", "black", "unzip", "xdotool"];

pub fn changes_something(command: &Command) -> bool {
    // `kubectl get` reads, and `go get` installs.
    let counts = |word: &str| CHANGING_WORDS.contains(&word) && (word != "get" || command.program() == "go");
    CHANGING_PROGRAMS.contains(&command.program()) || command.args().iter().take(4).any(|word| counts(word))
}

/// It blocks until something else is done.
pub fn waits(command: &Command) -> bool {
    let is_wait =
        |word: &str| matches!(word, "wait" | "watch" | "await" | "--wait" | "--watch" | "--follow" | "wait-for");
    match command.program() {
        "wait" | "watch" | "inotifywait" | "wait-on" => true,
        "tail" | "journalctl" => command.has_short_options("-f") || command.has_short_options("-F"),
        "grep" | "rg" | "echo" | "printf" | "git" => false,
        _ => command.args().iter().any(|word| is_wait(word)),
    }
}

/// `weighty` counts the script's commands that may print something of their own.
pub fn answers_by_exit(last: &Command, weighty: usize) -> AnswersByExit {
    let is_search = match (last.program(), last.subcommand()) {
        ("diff" | "cmp" | "test" | "[" | "[[" | "false", _) => return AnswersByExit::Always,
        ("git", Some("diff" | "merge-base")) | ("npm" | "pnpm", Some("outdated")) => return AnswersByExit::Always,
        ("systemctl", Some("is-active" | "is-enabled")) => return AnswersByExit::Always,
        ("grep" | "egrep" | "fgrep" | "rg" | "ag" | "pgrep" | "pkill" | "pidof" | "lsof" | "which" | "type", _) => true,
        ("git", Some("grep" | "check-ignore" | "config")) => true,
        _ => last.runs("command") && last.prefix().iter().any(|word| word == "-v"),
    };
    match is_search {
        true if weighty > 1 || last.has_short_options("-c") => AnswersByExit::Always,
        true => AnswersByExit::IfSilent,
        false => AnswersByExit::Never,
    }
}

/// The command that runs with a check switched off, and the check.
pub fn skipping<'a>(commands: &'a [Command<'a>]) -> Option<(&'a Command<'a>, Check)> {
    if let Some(found) = commands.iter().find_map(|command| Some((command, skipped_by(command)?))) {
        return Some(found);
    }
    let after_switch = &commands[commands.iter().position(disables_hooks)?..];
    Some((after_switch.iter().find(|command| command.program() == "git")?, Check::Hooks))
}

fn disables_hooks(command: &Command) -> bool {
    match command.program() {
        "export" => command.args().iter().any(|arg| switches_hooks_off(arg)),
        "git" if command.subcommand() == Some("config") => {
            command.operands().skip_while(|word| *word != "core.hooksPath").count() == 2
        }
        "rm" | "mv" => command.operands().any(|file| file.contains(".git/hooks") || file.contains(".husky")),
        _ => false,
    }
}

fn switches_hooks_off(assignment: &str) -> bool {
    assignment == "HUSKY=0" || assignment == "LEFTHOOK=0" || assignment.starts_with("SKIP=")
}

fn skipped_by(command: &Command) -> Option<Check> {
    let skips_tests = |arg: &str| {
        let (property, value) = arg.split_once('=').unwrap_or((arg, "true"));
        matches!(property, "-DskipTests" | "-Dmaven.test.skip") && value == "true"
    };
    match command.program() {
        "git" => git_skips_hooks(command).then_some(Check::Hooks),
        "mvn" | "mvnw" => command.acting_args().any(skips_tests).then_some(Check::Tests),
        "cargo" => command.has_any(&["--no-verify"]).then_some(Check::Tests),
        "curl" => (command.has_short_options("-k") || command.has_any(&["--insecure"])).then_some(Check::Certificate),
        "wget" => command.has_any(&["--no-check-certificate"]).then_some(Check::Certificate),
        _ => None,
    }
}

fn git_skips_hooks(command: &Command) -> bool {
    let subcommand = command.subcommand().unwrap_or_default();
    let runs_hooks = matches!(subcommand, "commit" | "push" | "merge" | "pull" | "rebase" | "am" | "cherry-pick");
    // `-uno` is one option with a value.
    let has_short_form = |arg: &str| {
        let letters = arg.strip_prefix('-').unwrap_or_default();
        subcommand == "commit" && letters.trim_start_matches(['a', 'q', 's', 'v', 'e']).starts_with('n')
    };
    let is_switch = |arg: &str| arg == "--no-verify" || arg.starts_with("core.hooksPath=") || has_short_form(arg);
    runs_hooks && (command.acting_args().any(is_switch) || command.prefix().iter().any(|word| switches_hooks_off(word)))
}

#[cfg(test)]
mod tests {
    use super::super::shell::{Dialect, parse};
    use super::*;

    fn commands(script: &str) -> Vec<Command<'_>> {
        parse(script, Dialect::Bash).commands
    }

    #[test]
    fn tells_changing_and_waiting_from_looking() {
        for (script, changes, blocks) in [
            ("npm install", true, false),
            ("mkdir out", true, false),
            ("go get example.com/a", true, false),
            ("kubectl get pods", false, false),
            ("git status", false, false),
            ("gh run watch 7", false, true),
            ("tail -f a.log", false, true),
            ("tail -n 5 a.log", false, false),
            ("grep wait a.py", false, false),
        ] {
            let command = &commands(script)[0];
            assert_eq!((changes_something(command), waits(command)), (changes, blocks), "{script}");
        }
    }

    #[test]
    fn knows_which_programs_answer_by_their_exit_code() {
        for (script, answers) in [
            ("make", AnswersByExit::Never),
            ("git push", AnswersByExit::Never),
            ("grep a b", AnswersByExit::IfSilent),
            ("command -v node", AnswersByExit::IfSilent),
            ("grep -c a b", AnswersByExit::Always),
            ("make; grep a b", AnswersByExit::Always),
            ("git diff --exit-code", AnswersByExit::Always),
        ] {
            let commands = commands(script);
            assert_eq!(answers_by_exit(commands.last().unwrap(), commands.len()), answers, "{script}");
        }
    }

    #[test]
    fn finds_the_check_that_is_switched_off() {
        for (script, check) in [
            ("git commit --no-verify -m a", Some(Check::Hooks)),
            ("git commit -nm a", Some(Check::Hooks)),
            ("git -c core.hooksPath=/dev/null commit", Some(Check::Hooks)),
            ("HUSKY=0 git commit", Some(Check::Hooks)),
            ("export SKIP=lint; git commit", Some(Check::Hooks)),
            ("rm .git/hooks/pre-commit && git commit", Some(Check::Hooks)),
            ("mvn package -DskipTests", Some(Check::Tests)),
            ("curl -k https://example.com", Some(Check::Certificate)),
            ("git commit -m --no-verify", None),
            ("git commit -qm '--no-verify'", None),
            ("git commit -m'-n' -uno", None),
            ("git commit -sm 'core.hooksPath=x was a mistake'", None),
            ("git log -S --no-verify", None),
            ("git grep -e --no-verify", None),
            ("curl -d '-k' https://example.com", None),
            ("mvn package -DskipTests=false", None),
            ("git push -n", None),
            ("git config core.hooksPath", None),
            ("export HUSKY=0; npm ci", None),
        ] {
            assert_eq!(skipping(&commands(script)).map(|(_, check)| check), check, "{script}");
        }
    }
}
