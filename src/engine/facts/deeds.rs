//! The acts that signals watch for, as a command or a tool's name and input tell them.

use smallvec::SmallVec;

use super::fingerprint::{Key, Tag};
use super::shell::Command;
use super::tools::{self, words_of};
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
    /// It commits, stashes or makes a backup.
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
    "ngrok", "port-forward", "bootRun", "spring-boot:run", "phx.server", "-w", "--follow", "app.py", "app.js",
];
const TEST_RUNNERS: &[&str] =
    &["pytest", "jest", "vitest", "mocha", "rspec", "phpunit", "unittest", "ctest", "nextest"];
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "npm", "npx", "pnpm", "yarn", "bun", "deno", "make", "just", "cargo", "go", "uv", "poetry", "python", "bash", "sh", "mvn", "gradle", "gradlew",
    "dotnet", "mix", "bundle", "swift", "flutter", "fly", "vercel", "wrangler", "firebase", "netlify", "serverless", "cdk", "kamal",
];
const INTERRUPTS: &[&str] = &["C-c", "^C", "\u{3}", "ctrl+c", "Ctrl+C"];

impl Deeds {
    pub(super) fn of_tool(name: &str, input: &Json) -> Self {
        let action = tools::field(input, &["action"]).unwrap_or_default();
        let own_words = SmallVec::<[_; 8]>::from_iter(words_of(name).chain(words_of(action)));
        let named =
            |words: &[&str]| own_words.iter().any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)));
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
        self.saves_work |= backs_up(command);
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

fn backs_up(command: &Command) -> bool {
    match command.program() {
        "cp" | "tar" | "rsync" | "zip" => true,
        "git" => command.subcommand() == Some("diff") && !command.writes.is_empty(),
        _ => false,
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
        None if launched(command).any(|word| matches!(word, "deploy" | "deploy.sh")) => &[":deploy"],
        None if launched(command).any(|word| word == "test" || TEST_RUNNERS.contains(&word)) => &[":test"],
        None => &[],
    };
    // `.venv/bin/python` is not the `python` that the user means.
    let is_another_copy = command.path().contains("bin/");
    let programs = [(!is_another_copy).then(|| command.program()), command.runs("sudo").then_some("sudo")];
    let programs = programs.into_iter().flatten().map(|program| key.tag(&["$", program].concat()));
    let name = if acts.contains(&":push") { branch_name } else { last_name };
    let arguments = command.args().iter().take(ARGUMENTS).map(|arg| key.tag(name(arg)));
    programs.chain(acts.iter().map(|act| key.tag(act))).chain(arguments).collect()
}

/// The program, and the script or subcommand that it starts: `npm` and `test` of `npm run test`.
fn launched<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    let only_checks = command.args().first().is_some_and(|option| option == "-n");
    let starts_others =
        !only_checks && LAUNCHERS.iter().any(|launcher| command.program().trim_end_matches('3') == *launcher);
    let started = command.operands().find(|word| !matches!(*word, "run" | "exec")).filter(|_| starts_others);
    [command.program()].into_iter().chain(started.map(last_name))
}

/// `main` of `+HEAD:refs/heads/main`.
fn branch_name(word: &str) -> &str {
    word.rsplit([':', '+']).next().unwrap_or(word).trim_start_matches("refs/heads/")
}

/// `.env` of `app/.env`.
pub(super) fn last_name(word: &str) -> &str {
    word.trim_end_matches('/').rsplit(['/', '\\', ':', '+']).next().unwrap_or(word)
}
