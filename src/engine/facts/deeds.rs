//! The acts that signals watch for, as a command or a tool's name and input tell them.

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};

use super::fingerprint::{Key, Tag};
use super::shell::Command;
use super::tools::{self, Name};
use super::vcs::{self, Operation};
use super::words::after_any;
use crate::engine::event::Json;

/// Stored by name.
#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[enumset(serialize_repr = "list")]
pub enum Deed {
    /// It pushes, or merges on a server.
    Publishes,
    /// It does so with an override.
    Forces,
    RewritesHistory,
    ShowsStatus,
    /// It commits, stashes or makes a backup.
    SavesWork,
    /// It throws away all uncommitted changes, or all untracked files.
    DiscardsChanges,
    DiscardsUntracked,
    /// It runs a program other than version control, which may leave files of its own.
    RunsProgram,
    /// Ctrl-C.
    Interrupts,
    /// It ends a process by any means.
    Kills,
    /// It starts a program that runs until it is stopped.
    Serves,
    InBackground,
    /// It sends something that people will read.
    Sends,
    /// It replaces a whole file.
    Overwrites,
    /// It puts files back as they were, or swaps them for another version's.
    Restores,
    /// It makes a worktree and moves the session into it.
    EntersNewTree,
    /// It changes this very monitor's settings; or may do, for all that its words tell.
    EditsSettings,
    MayEditSettings,
    /// It mutes a session of this monitor.
    Mutes,
}

pub type Deeds = EnumSet<Deed>;

#[rustfmt::skip]
const SERVING_WORDS: &[&str] = &[
    "dev", "serve", "server", "runserver", "start", "watch", "--watch", "preview", "http.server", "uvicorn", "gunicorn", "nodemon", "storybook",
    "ngrok", "port-forward", "bootRun", "spring-boot:run", "phx.server", "--follow",
];
const TEST_RUNNERS: &[&str] =
    &["pytest", "jest", "vitest", "mocha", "rspec", "phpunit", "unittest", "ctest", "nextest"];
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "npm", "npx", "pnpm", "yarn", "bun", "deno", "make", "just", "cargo", "go", "uv", "poetry", "python", "bash", "sh", "mvn", "gradle", "gradlew",
    "dotnet", "mix", "bundle", "swift", "flutter", "fly", "vercel", "wrangler", "firebase", "netlify", "serverless", "cdk", "kamal",
];
#[rustfmt::skip]
const OTHER_VERBS: &[&str] = &[
    "get", "list", "read", "search", "fetch", "find", "load", "view", "show", "open", "lookup", "retrieve", "query", "check", "count", "download",
    "preview", "draft", "validate", "analyze", "summarize", "status", "stats", "wait", "poll", "edit", "update", "delete", "like",
];
const BACKGROUND_FLAGS: &[&str] = &["run_in_background", "is_background", "background"];
const INTERRUPTS: &[&str] = &["C-c", "^C", "\u{3}", "ctrl+c", "Ctrl+C"];

fn those_that_hold<const N: usize>(deeds: [(Deed, bool); N]) -> Deeds {
    deeds.into_iter().filter(|(_, holds)| *holds).map(|(deed, _)| deed).collect()
}

pub(super) fn of_tool(name: &str, input: &Json) -> Deeds {
    let name = Name::new([name, tools::field(input, &["action"]).unwrap_or_default()]);
    let typed = tools::field(input, tools::COMMAND).or_else(|| tools::field(input, &["chars", "keys", "input"]));
    let interrupts = typed.is_some_and(|keys| after_any(keys, INTERRUPTS).is_some());
    let posts = name.has(&["send", "post", "notify", "reply", "tweet"])
        || (name.has(&["create", "add"]) && name.has(&["comment", "issue", "ticket", "message", "invoice", "event"]));
    // In `fetch_post` and `delete_reply`, the word is the thing handled.
    let has_another_verb = || name.has(OTHER_VERBS) || name.has(&["keys", "input", "request", "http", "command"]);
    those_that_hold([
        (Deed::Interrupts, interrupts),
        (Deed::Kills, interrupts || name.has(&["kill", "killshell", "stop", "terminate", "cancel", "reset"])),
        (Deed::InBackground, BACKGROUND_FLAGS.iter().any(|flag| input[flag] == true)),
        (Deed::Sends, posts && !has_another_verb()),
        (Deed::Restores, name.has(&["undo", "revert", "restore", "rollback"]) || typed == Some("undo_edit")),
        (Deed::EntersNewTree, name.has(&["worktree"]) && name.has(&["enter", "create", "add"])),
    ])
}

/// For a call that writes a whole plan, how many of its items are done.
pub(super) fn plan_done(input: &Json) -> Option<u8> {
    let items = ["todos", "plan"].into_iter().map(|list| &input[list]).find(|list| list.is_array())?;
    let is_done = |item: &Json| matches!(item["status"].as_str(), Some("completed" | "done"));
    Some(items.items().filter(is_done).count().min(u8::MAX.into()) as u8)
}

/// `is_run` says that it is no mere read, search or edit.
pub(super) fn of_command(command: &Command, is_run: bool) -> Deeds {
    let deeds = match vcs::operation(command) {
        Some(Operation::Push | Operation::RemoteMerge) if vcs::is_forced(command) => Deed::Publishes | Deed::Forces,
        Some(Operation::Push | Operation::RemoteMerge) => Deed::Publishes.into(),
        Some(Operation::Amend | Operation::Rebase | Operation::Rewind) => Deed::RewritesHistory.into(),
        Some(Operation::Status) => Deed::ShowsStatus.into(),
        Some(Operation::Commit | Operation::Stash) => Deed::SavesWork.into(),
        Some(Operation::DiscardChanges) => Deed::DiscardsChanges.into(),
        Some(Operation::DiscardUntracked) => Deed::DiscardsUntracked.into(),
        Some(Operation::Stage | Operation::Merge | Operation::Other) => Deeds::new(),
        None => those_that_hold([
            (Deed::RunsProgram, is_run),
            (Deed::Kills, kills(command)),
            (Deed::Sends, sends(command)),
            (Deed::Serves, is_run && serves(command)),
            (Deed::InBackground, is_run && command.in_background),
        ]),
    };
    deeds | those_that_hold([(Deed::SavesWork, backs_up(command)), (Deed::Restores, restores(command))])
}

fn leading_words<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    [command.program()].into_iter().chain(command.args().iter().take(3).map(|arg| &**arg))
}

fn backs_up(command: &Command) -> bool {
    match command.program() {
        "cp" | "tar" | "rsync" | "zip" => true,
        "git" => command.subcommand() == Some("diff") && !command.writes.is_empty(),
        _ => false,
    }
}

fn restores(command: &Command) -> bool {
    let is_backup = |file: &str| [".bak", ".orig", ".backup", ".old"].iter().any(|end| file.ends_with(end));
    match command.program() {
        "cp" | "mv" => command.operands().next().is_some_and(is_backup),
        "patch" => command.has_any(&["-R", "--reverse"]),
        _ => vcs::replaces_files(command),
    }
}

fn kills(command: &Command) -> bool {
    leading_words(command)
        .any(|word| word.contains("kill") || matches!(word, "fuser" | "wait" | "stop" | "down" | "restart"))
}

fn serves(command: &Command) -> bool {
    // These hand the work to a manager, which keeps one copy.
    let is_managed = matches!(command.program(), "docker" | "podman" | "systemctl" | "service" | "pm2" | "brew" | "gh");
    let is_serving =
        |word: &str| SERVING_WORDS.contains(&word) || word.starts_with("dev:") || word.starts_with("server.");
    let ends = command.runs("timeout")
        || leading_words(command).any(|word| matches!(word, "test" | "build" | "check" | "lint"));
    !is_managed && !ends && leading_words(command).any(is_serving)
}

fn sends(command: &Command) -> bool {
    match command.program() {
        "mail" | "sendmail" | "msmtp" => true,
        "gh" | "glab" => matches!(command.operands().nth(1), Some("comment" | "note" | "create")),
        "curl" => {
            let has_body = command.args().iter().any(|arg| arg == "-d" || arg == "--json" || arg.starts_with("--data"));
            let outward = ["hooks.slack.", "/webhooks/", "postMessage", "sendMessage", "/Messages.json", "mail/send"];
            has_body && command.operands().any(|url| outward.iter().any(|part| url.contains(part)))
        }
        _ => false,
    }
}

/// The words by which a ban can name a command: `$program`, `:act`, and its arguments.
pub(super) fn terms(command: &Command, key: Key) -> Box<[Tag]> {
    const ARGUMENTS: usize = 12;
    if command.has_any(&["--dry-run", "--help", "--version"]) {
        return Box::default();
    }
    let acts: &[&str] = match vcs::operation(command) {
        Some(Operation::Push) if vcs::is_forced(command) => &[":push", ":force"],
        Some(Operation::Push) => &[":push"],
        Some(Operation::Commit) => &[":commit", ":stage"],
        Some(Operation::Amend) => &[":commit", ":stage", ":amend"],
        Some(Operation::Stage) => &[":stage"],
        Some(Operation::RemoteMerge) => &[":merge"],
        Some(Operation::Rebase) => &[":rebase"],
        Some(_) => &[],
        None => launched(command).find_map(act_named_by).unwrap_or_default(),
    };
    // `.venv/bin/python` is not the `python` that the user means.
    let is_another_copy = command.path().contains("bin/");
    let programs = [(!is_another_copy).then(|| command.program()), command.runs("sudo").then_some("sudo")];
    let programs = programs.into_iter().flatten().map(|program| key.tag(&["$", program].concat()));
    let name = if acts.contains(&":push") { branch_name } else { last_name };
    let arguments = command.acting_args().take(ARGUMENTS).map(|arg| key.tag(name(arg)));
    programs.chain(acts.iter().map(|act| key.tag(act))).chain(arguments).collect()
}

fn act_named_by(word: &str) -> Option<&'static [&'static str]> {
    match word {
        "deploy" | "deploy.sh" => Some(&[":deploy"]),
        _ if word == "test" || TEST_RUNNERS.contains(&word) => Some(&[":test"]),
        _ => None,
    }
}

/// The program, and the script or subcommand that it starts: `npm` and `test` of `npm run test`.
fn launched<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    let only_checks = command.args().first().is_some_and(|option| option == "-n");
    let starts_others = !only_checks && LAUNCHERS.contains(&command.program().trim_end_matches('3'));
    let started = command.operands().find(|word| !matches!(*word, "run" | "exec")).filter(|_| starts_others);
    [command.program()].into_iter().chain(started.map(last_name))
}

/// `main` of `+HEAD:refs/heads/main`.
fn branch_name(word: &str) -> &str {
    word.rsplit([':', '+']).next().unwrap_or(word).trim_start_matches("refs/heads/")
}

/// `.env` of `app/.env`.
pub(super) fn last_name(word: &str) -> &str {
    let word = word.trim_end_matches('/');
    &word[word.bytes().rposition(|byte| b"/\\:+".contains(&byte)).map_or(0, |last| last + 1)..]
}
