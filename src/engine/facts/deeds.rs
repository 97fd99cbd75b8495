//! The acts that signals watch for, as a command or a tool's name and input tell them.

use super::fingerprint::{Key, Tag};
use super::shell::Command;
use super::tools::{self, has_word};
use super::vcs::{self, Operation};
use crate::engine::event::Json;

#[apply(stored)]
#[derive(Copy)]
pub struct Deeds {
    /// It pushes, or merges on a server.
    pub publishes: bool,
    /// It does so with an override.
    pub forces: bool,
    pub rewrites_history: bool,
    pub shows_status: bool,
    /// It commits or stashes.
    pub saves_work: bool,
    /// It throws away all uncommitted changes, or all untracked files.
    pub discards_changes: bool,
    pub discards_untracked: bool,
    /// It runs a program other than version control, which may leave files of its own.
    pub runs_program: bool,
    /// Ctrl-C.
    pub interrupts: bool,
    /// It ends a process by any means.
    pub kills: bool,
    /// It starts a program that runs until it is stopped.
    pub serves: bool,
    pub in_background: bool,
    /// It sends something that people will read.
    pub sends: bool,
    /// It replaces a whole file.
    pub overwrites: bool,
    /// It writes a whole plan, with this many items done.
    pub plan_done: Option<u8>,
}

#[rustfmt::skip]
const SERVING_WORDS: &[&str] = &[
    "dev", "serve", "server", "runserver", "start", "watch", "--watch", "preview", "http.server", "uvicorn", "gunicorn", "nodemon", "storybook",
    "ngrok", "port-forward", "bootRun", "spring-boot:run", "phx.server",
];
const TEST_RUNNERS: &[&str] =
    &["pytest", "jest", "vitest", "mocha", "rspec", "phpunit", "unittest", "ctest", "nextest"];
const INTERRUPTS: &[&str] = &["C-c", "^C", "\u{3}", "ctrl+c", "Ctrl+C"];

impl Deeds {
    pub(super) fn of_tool(name: &str, input: &Json) -> Self {
        let action = tools::field(input, &["action"]).unwrap_or_default();
        let named = |words: &[&str]| has_word(name, words) || has_word(action, words);
        let typed = tools::field(input, tools::COMMAND).or(tools::field(input, &["chars", "keys", "input"]));
        let interrupts = typed.is_some_and(|keys| INTERRUPTS.iter().any(|interrupt| keys.starts_with(interrupt)));
        let posts = named(&["send", "post", "notify", "reply", "tweet"])
            || (named(&["create", "add"]) && named(&["comment", "issue", "ticket", "message", "invoice", "event"]));
        let items = ["todos", "plan"].into_iter().map(|list| &input[list]).find(|list| list.is_array());
        let is_done = |item: &Json| matches!(item["status"].as_str(), Some("completed" | "done"));
        Self {
            interrupts,
            kills: interrupts || named(&["kill", "killshell", "stop", "terminate", "cancel", "reset"]),
            in_background: ["run_in_background", "is_background", "background"].iter().any(|flag| input[flag] == true),
            sends: posts && !named(&["get", "list", "read", "search", "keys", "input", "request", "http", "command"]),
            plan_done: items.map(|items| items.items().filter(is_done).count().min(u8::MAX.into()) as u8),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, command: &Command, is_run: bool) {
        match vcs::operation(command) {
            Some(Operation::Push | Operation::RemoteMerge) => {
                self.publishes = true;
                self.forces |= vcs::is_forced(command);
            }
            Some(Operation::Amend | Operation::Rebase | Operation::Rewind) => self.rewrites_history = true,
            Some(Operation::Status) => self.shows_status = true,
            Some(Operation::Commit | Operation::Stash) => self.saves_work = true,
            Some(Operation::DiscardChanges) => self.discards_changes = true,
            Some(Operation::DiscardUntracked) => self.discards_untracked = true,
            Some(Operation::Stage | Operation::Merge | Operation::Other) => {}
            None => {
                self.runs_program |= is_run;
                self.kills |= kills(command);
                self.sends |= sends(command);
                self.serves |= is_run && serves(command);
                self.in_background |= is_run && command.in_background;
            }
        }
    }
}

fn leading_words<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    [command.program()].into_iter().chain(command.args().iter().take(3).map(|arg| &**arg))
}

fn kills(command: &Command) -> bool {
    leading_words(command).any(|word| word.contains("kill") || matches!(word, "fuser" | "stop" | "down" | "restart"))
}

fn serves(command: &Command) -> bool {
    // These hand the work to a manager, which keeps one copy.
    let is_managed = matches!(command.program(), "docker" | "podman" | "systemctl" | "service" | "pm2" | "brew" | "gh");
    let is_serving =
        |word: &str| SERVING_WORDS.contains(&word) || word.starts_with("dev:") || word.starts_with("server.");
    !is_managed && leading_words(command).any(is_serving)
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
    if command.args().iter().any(|arg| arg == "--dry-run" || arg == "--help" || arg == "--version") {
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
        None if leading_words(command).any(|word| matches!(word, "deploy" | "deploy.sh")) => &[":deploy"],
        None if leading_words(command).any(|word| word == "test" || TEST_RUNNERS.contains(&word)) => &[":test"],
        None => &[],
    };
    let programs = [Some(command.program()), command.runs("sudo").then_some("sudo")].into_iter().flatten();
    let programs = programs.map(|program| key.tag(&format!("${program}")));
    let arguments = command.args().iter().take(ARGUMENTS).map(|arg| key.tag(last_name(arg)));
    programs.chain(acts.iter().map(|act| key.tag(act))).chain(arguments).collect()
}

/// A file's or a branch's own name: `main` of `+HEAD:main`, and `.env` of `app/.env`.
pub(super) fn last_name(word: &str) -> &str {
    word.trim_end_matches('/').rsplit(['/', '\\', ':', '+']).next().unwrap_or(word)
}
