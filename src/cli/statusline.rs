//! `statusline`: one line for a host's status line. Like a hook, it exits 0 within 300 ms whatever goes wrong.

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use super::client::escape;
use super::cost::Cost;
use super::options::{EngineOptions, ServerOptions};
use super::terminal::{counted, plain, score};
use crate::engine::event::{Json, text};
use crate::engine::scoring::average::THRESHOLD;
use crate::engine::view::SessionView;
use crate::hosts;

const DEADLINE: Duration = Duration::from_millis(270);
const UNWATCHED: &str = "de-monitor: not watching";

pub fn run() -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(session().map(|view| line(&view))));
    let line = receiver.recv_timeout(DEADLINE).ok().flatten();
    _ = writeln!(std::io::stdout(), "{}", line.as_deref().unwrap_or(UNWATCHED));
    ExitCode::SUCCESS
}

/// It starts no server: the session's first hook does that.
fn session() -> Option<SessionView> {
    let (mut stdin, mut input) = (Some(std::io::stdin()).filter(|stdin| !stdin.is_terminal())?, Vec::new());
    stdin.read_to_end(&mut input).ok()?;
    let payload: Json = text::parse(&text::decode(&input)).ok()?;
    let client = ServerOptions::default().client_within(&EngineOptions::default().load_for_client(), None);
    client.get(&format!("/sessions/-?session={}", escape(hosts::session_of(&payload)?))).ok()
}

fn line(view: &SessionView) -> String {
    let cost = Cost::of_session(view);
    let parts = [
        Some(format!("health {}{}", score(view.health), if view.health < THRESHOLD { " (degraded)" } else { "" })),
        Some(if cost.is_unknown() { "cost unknown".into() } else { cost.to_string() }),
        view.context_tokens.map(|tokens| format!("{}k context", tokens.saturating_add(500) / 1000)),
        (view.stops > 0).then(|| counted(view.stops, "STOP")),
        view.muted.then(|| "muted".into()),
        view.open_alerts.last().map(|alert| format!("alert: {}", alert.kind.name())),
    ];
    plain(&Vec::from_iter(parts.into_iter().flatten()).join(" · "))
}
