//! Ways in for `.ci/fuzz`. Built only by cargo-fuzz, and no part of the library's API.

use std::sync::LazyLock;

use crate::config::Config;
use crate::engine::digest::shell::{self, Dialect};
use crate::engine::event::Event;
use crate::engine::{Engine, json, wire};
use crate::{hosts, logs, replay};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Config::default().engine().expect("the defaults are valid"));

fn score(events: Vec<Event>) {
    for (id, facts) in replay::by_session(events.into_iter().map(|event| replay::digest(&ENGINE, event))) {
        let session = replay::run(&ENGINE, id, &facts, |_| {}).session;
        assert!((0.0..=1.0).contains(&session.view(&ENGINE).health));
        assert!(session.timeline().steps.len() as u64 <= session.record.steps);
    }
}

/// A body of `POST /events`.
pub fn events(bytes: &[u8]) {
    wire::parse_batch(bytes).into_iter().for_each(|batch| score(batch.events));
}

/// Payloads, one to a line, for each host.
pub fn hooks(bytes: &[u8]) {
    let payloads: Vec<serde_json::Value> =
        json::decode(bytes).lines().filter_map(|line| json::parse(line).ok()).collect();
    for host in hosts::HOSTS {
        score(payloads.iter().flat_map(|payload| host.events(&mut payload.clone(), 0.0).unwrap_or_default()).collect());
    }
}

/// A log, read whole and as a transcript's tail.
pub fn logs(bytes: &[u8]) {
    logs::read(bytes, "log", |event| event).into_iter().for_each(|log| score(log.events));
    for format in [logs::claude_code::FORMAT, logs::codex::FORMAT, logs::gemini_cli::FORMAT] {
        logs::tail::responses_in(bytes, false, &format);
    }
}

/// A script, in each dialect.
pub fn shell(bytes: &[u8]) {
    let text = json::decode(bytes);
    for dialect in [Dialect::Bash, Dialect::PowerShell] {
        let script = shell::parse(&text, dialect);
        for name in script.commands.iter().filter_map(|command| command.shown_name(script.sound)) {
            assert!(!name.contains(['=', '$', '/']));
        }
    }
}
