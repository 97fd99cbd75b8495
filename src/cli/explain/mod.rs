//! `explain`: the calls and results behind each STOP and alert of a session, or why there was none.
//!
//! It scores the host's own log again, and prints only to this terminal. It stores nothing and sends no content.

mod evidence;
mod quiet;
mod search;
mod text;
mod transcript;

use std::io::Write;

use anyhow::{Result, anyhow, ensure};

use self::transcript::Transcript;
use super::options::EngineOptions;
use super::server_config::engine_for_logs;
use super::terminal::{Paint, counted, plain};
use crate::logs::Family;
use crate::report::surroundings::Surroundings;

#[derive(clap::Args)]
pub struct Args {
    /// A session's id or the start of it, a log, or a folder of logs [default: this folder's latest session]
    #[arg(value_name = "SESSION|LOG")]
    target: Option<String>,
    /// The session to take from that log or folder, by its id or the start of it
    #[arg(long, value_name = "ID", requires = "target")]
    session: Option<String>,
    /// Show this call at length, with what came before and after it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    call: Option<u64>,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let engine = engine_for_logs(&args.engine)?;
    let found = search::find(args.target.as_deref(), args.session.as_deref())?;
    let surroundings = Surroundings::new(&engine, std::env::current_dir().ok().filter(|_| found.is_named));
    let in_log = |cause: &dyn std::fmt::Display| anyhow!("{}: {cause}", plain(&found.source.path.to_string_lossy()));
    let mut log = Family::open(&found.source).map_err(|cause| in_log(&cause))?;
    let mut damaged = 0;
    let events = log.by_ref().filter_map(|event| event.inspect_err(|_| damaged += 1).ok());
    let wanted = events.filter(|event| found.session.as_ref().is_none_or(|id| event.session.starts_with(id)));
    let mut transcripts = Transcript::all(&engine, surroundings.complete(wanted), args.call);
    log.take_failure().map_err(|cause| in_log(&cause))?;
    let damage = (damaged > 0).then(|| format!("skipped {} that cannot be read", counted(damaged, "line")));
    for warning in surroundings.warnings().into_iter().chain(damage) {
        writeln!(std::io::stderr(), "warning: {}", plain(&warning))?;
    }
    let ids = Vec::from_iter(transcripts.iter().map(|transcript| transcript.session().id().to_string()));
    let place = match &found.session {
        Some(prefix) => search::only_match(prefix, &ids)?,
        None => transcripts.iter().rposition(Transcript::has_raised).unwrap_or(ids.len().saturating_sub(1)),
    };
    ensure!(!ids.is_empty(), in_log(&"it holds no session"));
    let (transcript, paint) = (transcripts.swap_remove(place), Paint::for_stdout());
    let mut parts = vec![text::heading(&transcript, &found.source, paint)];
    if let Some(call) = args.call {
        parts.push(text::around(&transcript, call)?);
    }
    let raised = text::raised(&engine, &transcript, &found.source, args.call, paint);
    if !transcript.has_raised() && args.call.is_none() {
        let folder = surroundings.project_folder(transcript.session().record().identity.cwd.as_deref());
        parts.push(quiet::reasons(&transcript, folder, &args.engine, paint));
    }
    parts.extend(raised);
    if ids.len() > 1 && found.session.is_none() {
        parts.push(format!(
            "This log has {}. `de-monitor replay` lists them, and --session takes one.",
            counted(ids.len() as u64, "session")
        ));
    }
    Ok(writeln!(std::io::stdout(), "{}", parts.join("\n\n"))?)
}
