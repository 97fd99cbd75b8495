//! `hook`: a host's payload in, its reply out. Whatever goes wrong, it exits 0 within 300 ms, and the model hears
//! nothing of it.

use std::io::{BufRead, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use super::options::{EngineOptions, ServerOptions};
use super::run_variables::RunVariables;
use super::{notices, route, session_files};
use crate::background::{self, outdated, watchdog};
use crate::config::{environment, project_file};
use crate::engine::event::{Json, text};
use crate::hosts::{self, Extras, HookAnswer, Host};
use crate::server::build;

/// Leaves some of the 300 ms for starting and ending the process.
const DEADLINE: Duration = Duration::from_millis(270);
/// Longer than any wording that the configuration allows.
const MAX_TEXT_BYTES: usize = 4000;
const UNUSED_FILE: &str = "de-monitor cannot use this project's settings.";

/// When the request went to a server that a hook may replace.
static WAITING_SINCE: OnceLock<SystemTime> = OnceLock::new();

/// The build that such a server's reply named.
static ANSWERED_BY: OnceLock<Option<String>> = OnceLock::new();

#[derive(clap::Args, Default)]
pub struct Args {
    /// A host that `install` knows
    host: String,
    /// Never start a server [env: DE_MONITOR_AUTOSTART=0]
    #[arg(long)]
    no_autostart: bool,
    /// The payload is one line. For plugins: Node closes a pipe only once the host's own work lets it.
    #[arg(long, hide = true)]
    one_line: bool,
}

impl Args {
    pub fn for_host(host: &str) -> Self {
        Self { host: host.into(), ..Self::default() }
    }
}

pub fn run(args: &Args) -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    // One deadline for everything: an input that never ends, a slow disk, a hung server.
    std::thread::spawn(|| {
        std::thread::sleep(DEADLINE);
        WAITING_SINCE.get().filter(|_| ANSWERED_BY.get().is_none()).and_then(|since| watchdog::note_miss(*since));
        std::process::exit(0);
    });
    if let Some(reply) = exchange(args, Instant::now() + DEADLINE) {
        let _ = std::io::stdout().write_all(reply.as_bytes());
    }
    ANSWERED_BY.get().and_then(|build| outdated::replace_if_older(build.as_deref()?));
    ExitCode::SUCCESS
}

fn exchange(args: &Args, deadline: Instant) -> Option<String> {
    // Read even if it is of no use, so that the host's write does not fail.
    let (mut stdin, mut input) = (std::io::stdin().lock(), Vec::with_capacity(8192));
    if stdin.is_terminal() {
        return None;
    }
    if args.one_line { stdin.read_until(b'\n', &mut input) } else { stdin.read_to_end(&mut input) }.ok()?;
    let host = hosts::find(&args.host)?;
    let payload: Json = text::parse(&text::decode(&input)).ok().filter(Json::is_object)?;
    if host.setup.is_in_plugin && !hosts::session_of(&payload).is_none_or(|session| route::is_ours(host, session)) {
        return None;
    }
    let (run, mut notices) = own_variables(host);
    let origin = folder_of(&payload).map(|present| session_files::origin(hosts::session_of(&payload), present));
    let (files, mut texts, project_unread) = project_files(origin.as_ref().map(|origin| &*origin.folder), &mut notices);
    let extras = Extras {
        project: (!texts.is_empty()).then(|| texts.remove(0)),
        outer_projects: texts,
        project_unread,
        repo: origin.and_then(|origin| origin.repo),
        user: environment::user(),
        sends_back: true,
        budget: run.budget,
        mode: run.mode,
        profile: run.profile,
        labels: Json::of(&run.labels),
        ..(host.look_up)(&payload)
    };
    let answer = ask_server(args, host, &payload, extras, deadline).unwrap_or_else(|cause| {
        notices.push(format!("de-monitor is not watching this session: {cause}. Run `de-monitor doctor`."));
        HookAnswer::default()
    });
    let mistake = files.get(answer.mistake_in).zip(answer.mistake.as_ref());
    notices.extend(mistake.map(|(file, mistake)| format!("{UNUSED_FILE} {}: {mistake}", file.display())));
    for (place, how) in &answer.narrowings {
        notices.extend(
            files.get(*place).map(|file| format!("de-monitor will say less because of {}: it {how}.", file.display())),
        );
    }
    let reply = host.reply(&payload, &answer);
    let reply = notices.iter().fold(reply, |reply, notice| notices::add_once(host, &payload, reply, notice));
    reply.as_ref().map(host.notices.print)
}

/// The files of the project that the session began in, the nearest first; their texts; and whether one more is unread.
fn project_files(folder: Option<&Path>, notices: &mut Vec<String>) -> (Vec<PathBuf>, Vec<String>, bool) {
    let found = folder.map(project_file::find).unwrap_or_default();
    notices.extend(found.warning().map(|warning| format!("{UNUSED_FILE} {warning}")));
    let (mut files, mut texts, mut is_one_unread) = (Vec::new(), Vec::new(), false);
    for file in found.files {
        match project_file::read(&file) {
            Ok(text) => {
                files.push(file);
                texts.push(text);
            }
            Err(error) => {
                notices.push(format!("{UNUSED_FILE} {error}"));
                is_one_unread = true;
            }
        }
    }
    (files, texts, is_one_unread)
}

/// Where the agent works. Hosts that do not say start their hooks there.
fn folder_of(payload: &Json) -> Option<PathBuf> {
    let workspace = payload["workspace_roots"].first();
    let named = workspace.or(&payload["cwd"]).as_str().map(Path::new).filter(|folder| folder.is_absolute());
    named.map(PathBuf::from).or_else(|| std::env::current_dir().ok())
}

/// This run's variables, and notices of what is left out of them.
fn own_variables(host: &Host) -> (RunVariables, Vec<String>) {
    let run = RunVariables::read();
    if run != RunVariables::default()
        && let Some(cause) = (host.foreign_variables)()
    {
        return (
            RunVariables::default(),
            vec![format!("de-monitor ignores variables that may be another run's. {cause}")],
        );
    }
    let notices = run.mistakes.iter().map(|mistake| format!("de-monitor left out a setting. {mistake}.")).collect();
    (run, notices)
}

/// An error is a fault that will last until the user mends it; others pass in silence.
fn ask_server(
    args: &Args,
    host: &Host,
    payload: &Json,
    extras: Extras,
    deadline: Instant,
) -> Result<HookAnswer, String> {
    let options = EngineOptions::default();
    let config = background::settled(options.load_address(), args.no_autostart);
    let client =
        ServerOptions::default().client_within(&config, None).taking_any_server(args.no_autostart).in_hosts_trace();
    let waits_ms = Some(deadline.saturating_duration_since(Instant::now()).as_millis() as u64);
    let own_server = background::address(&config, client.url()).filter(|_| !args.no_autostart);
    let payload_id = own_server.map(|_| format!("{:x}", crate::store::random()));
    let (mut extras, trimmed) = (Extras { waits_ms, payload_id, ..extras }, (host.trim)(payload));
    if let Some(address) = own_server {
        watchdog::end_server_if_deaf(address);
        WAITING_SINCE.get_or_init(SystemTime::now);
    }
    let mut post = || {
        let body = trimmed.as_ref().unwrap_or(payload).with(hosts::EXTRAS, &Json::of(&extras));
        extras.is_repeat = true;
        client.exchange("POST", &format!("/hooks/{}", host.name), body.raw().as_bytes())
    };
    let mut answer = post();
    // A server that is stopping hangs up on the requests that it has not begun to read.
    let hung_up = [ErrorKind::ConnectionReset, ErrorKind::UnexpectedEof, ErrorKind::BrokenPipe];
    if own_server.is_some() && matches!(&answer, Err(ureq::Error::Io(error)) if hung_up.contains(&error.kind())) {
        answer = post();
    }
    if matches!(&answer, Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::ConnectionRefused) {
        options.mistake_in_file().map_or(Ok(()), Err)?;
        let Some(address) = own_server else { return Ok(HookAnswer::default()) };
        background::start(address).map_err(|cause| format!("its server cannot start: {cause:#}"))?;
        answer = post();
    }
    let reply = match answer {
        Ok(reply) => reply,
        Err(error) => return client.lasting_fault(&error).map_or(Ok(HookAnswer::default()), Err),
    };
    let status = reply.status();
    own_server.inspect(|_| watchdog::note_answer());
    if status == 401 {
        // The token may be in a file that can no longer be read.
        return Err(options.mistake_in_file().unwrap_or("the server wants another token".into()));
    }
    if status == 403 {
        return Err(format!("the server at {} refuses this user's events", client.url()));
    }
    if own_server.is_some() && status.is_success() {
        let build = reply.headers().get(build::HEADER);
        ANSWERED_BY.get_or_init(|| build.map(|name| name.to_str().unwrap_or_default().into()));
    }
    let mut answer: HookAnswer =
        serde_json::from_slice(reply.body()).ok().filter(|_| status == 200).unwrap_or_default();
    answer.inject.take_if(|text| !(1..=MAX_TEXT_BYTES).contains(&text.len()));
    Ok(answer)
}
