//! `rules test`: tries the rules on past logs, so that a true hit can be told from a false one before any agent is told.

use std::collections::VecDeque;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::in_force::InForce;
use crate::cli::excerpt;
use crate::cli::terminal::{counted, plain};
use crate::engine::Engine;
use crate::engine::config::custom_rule::Action;
use crate::engine::event::{Body, Event};
use crate::engine::read::fingerprint::{Key, Tag};
use crate::engine::session::Session;
use crate::logs::walk::{self, Source};
use crate::logs::{Family, NoLog};
use crate::report::logs;

const CALL_CHARACTERS: usize = 140;
/// Of each rule's breaches, the terminal shows the latest.
const SHOWN: usize = 10;
/// Calls that are kept for their results.
const OPEN_CALLS: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders of logs [default: the hosts' own, of sessions in this project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print every breach, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Breach {
    #[serde(skip)]
    rule: Tag,
    file: String,
    session: String,
    time: Option<String>,
    /// The session's calls so far.
    call: u64,
    what: String,
}

#[derive(Serialize)]
struct Tried<'a> {
    name: &'a str,
    condition: &'a str,
    count: usize,
    calls: Vec<&'a Breach>,
}

struct Trial {
    engine: Engine,
    project: Arc<str>,
    /// Sessions that began elsewhere are passed over.
    root: Option<PathBuf>,
}

struct TriedSession {
    session: Session,
    calls: VecDeque<(Option<String>, String)>,
    last_reply: String,
    ended_turn: Option<u32>,
}

pub fn run(args: &Args, in_force: InForce) -> Result<ExitCode> {
    let InForce { root, mut config, mut project, rules, .. } = in_force;
    ensure!(!rules.is_empty(), "no rules are in force here; `de-monitor rules import` proposes some");
    for rule in config.rules.custom.iter_mut().chain(&mut project.rules.custom) {
        // A note has no back-off, so none is left out.
        rule.action = Some(Action::Note);
    }
    let sources = if args.paths.is_empty() { logs::of_hosts() } else { walk::sources(&args.paths) };
    let (project, root) = (serde_json::to_string(&project)?.into(), args.paths.is_empty().then_some(root));
    let trial = Trial { engine: config.engine()?, project, root };
    let (mut sessions, mut breaches, mut code) = (0, Vec::new(), ExitCode::SUCCESS);
    for (source, outcome) in
        sources.iter().zip(sources.par_iter().map(|source| trial.try_log(source)).collect::<Vec<_>>())
    {
        match outcome {
            Ok((count, found)) => {
                sessions += count;
                breaches.extend(found);
            }
            Err(cause) if source.named || matches!(cause, NoLog::Unreadable(_)) => {
                writeln!(std::io::stderr(), "{}: {cause}", plain(&source.path.to_string_lossy()))?;
                code = ExitCode::FAILURE;
            }
            Err(_) => {}
        }
    }
    let place = trial.root.as_ref().map_or("there".into(), |root| format!("that began in {}", root.display()));
    ensure!(sessions > 0, "found no sessions {place}; name a folder of logs");
    breaches.sort_by(|a, b| a.time.cmp(&b.time));
    let tried = Vec::from_iter(rules.iter().map(|rule| {
        let calls = Vec::from_iter(breaches.iter().filter(|breach| breach.rule == rule.tag));
        Tried { name: &rule.name, condition: &rule.condition, count: calls.len(), calls }
    }));
    let text = if args.json {
        serde_json::json!({"sessions": sessions, "rules": tried}).to_string()
    } else {
        text_of(sessions, &tried)
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(code)
}

fn text_of(sessions: usize, tried: &[Tried]) -> String {
    let mut lines =
        vec![format!("Tried {} on {}.", counted(tried.len() as u64, "rule"), counted(sessions as u64, "session"))];
    for Tried { name, condition, count, calls } in tried {
        let times =
            if *count == 0 { "never broken".into() } else { format!("broken {}", counted(*count as u64, "time")) };
        lines.push(format!("\n{name} ({}): {times}", plain(condition)));
        lines.extend((*count > SHOWN).then(|| format!("  The latest {SHOWN}; --json has all.")));
        for Breach { session, time, call, what, .. } in &calls[count.saturating_sub(SHOWN)..] {
            let day = time.as_deref().and_then(|time| time.split('T').next()).map(|day| format!("{day} "));
            lines.push(format!("  {}{} call {call}  {what}", day.unwrap_or_default(), excerpt::of(session, 14)));
        }
    }
    lines.join("\n")
}

impl Trial {
    /// Returns how many sessions a log has, and their breaches.
    fn try_log(&self, source: &Source) -> Result<(usize, Vec<Breach>), NoLog> {
        let (mut sessions, mut breaches) = (FxHashMap::default(), Vec::new());
        let mut is_placed = self.root.is_none();
        for mut event in Family::open(source)?.flatten() {
            if let (Body::SessionStart(start), false) = (&event.body, is_placed)
                && let Some((folder, root)) = start.cwd.as_ref().zip(self.root.as_ref())
            {
                is_placed = Path::new(folder).starts_with(root);
                if !is_placed {
                    break;
                }
            }
            let tried = sessions.entry(event.session.clone()).or_insert_with(|| {
                event.settings = Some(self.project.clone());
                TriedSession {
                    session: Session::new(event.session.clone()),
                    calls: VecDeque::new(),
                    last_reply: String::new(),
                    ended_turn: None,
                }
            });
            self.try_event(tried, event, &source.path, &mut breaches);
        }
        Ok(if is_placed { (sessions.len(), breaches) } else { (0, Vec::new()) })
    }

    fn try_event(&self, tried: &mut TriedSession, event: Event, file: &Path, breaches: &mut Vec<Breach>) {
        let what = tried.describe(&event.body);
        let time = event.ts.and_then(|ts| jiff::Timestamp::from_second(ts as i64).ok()).map(|time| time.to_string());
        let ends_turn = matches!(event.body, Body::TurnEnd(_)) && event.agent.is_none();
        let judgement = self.engine.take(&mut tried.session, Event { replayed: true, ..event }, Key(0));
        // A turn that a stop hook has resumed ends twice.
        let turn = tried.session.history().turns();
        if ends_turn && tried.ended_turn.replace(turn) == Some(turn) {
            return;
        }
        let (session, call) = (tried.session.id(), tried.session.record().meter().calls());
        for rule in judgement.broken {
            let what = excerpt::of(&what, CALL_CHARACTERS);
            breaches.push(Breach {
                rule,
                file: file.display().to_string(),
                session: session.into(),
                time: time.clone(),
                call,
                what,
            });
        }
    }
}

impl TriedSession {
    /// A result stands for its call, and the end of a turn for its last reply.
    fn describe(&mut self, body: &Body) -> String {
        match body {
            Body::ToolCall { call_id, tool, input } | Body::ToolResult { call_id, tool: Some(tool), input, .. }
                if !input.is_null() =>
            {
                self.calls.truncate(OPEN_CALLS);
                self.calls.push_front((call_id.clone(), excerpt::of_call(tool, input, CALL_CHARACTERS)));
                self.calls[0].1.clone()
            }
            Body::ToolResult { call_id, .. } => {
                let call = self.calls.iter().find(|(id, _)| id == call_id).or(self.calls.front());
                call.map(|(_, call)| call.clone()).unwrap_or_default()
            }
            Body::AssistantMessage { text, .. } if !text.is_empty() => {
                self.last_reply = format!("Reply: {}", excerpt::of(text, CALL_CHARACTERS));
                self.last_reply.clone()
            }
            Body::UserMessage { text, .. } => format!("Message: {}", excerpt::of(text, CALL_CHARACTERS)),
            _ => self.last_reply.clone(),
        }
    }
}
