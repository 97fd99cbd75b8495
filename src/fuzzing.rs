//! Ways in for `.ci/fuzz`. Built only by cargo-fuzz, and no part of the library's API.

use std::sync::LazyLock;

use crate::config::Config;
use crate::engine::Engine;
use crate::engine::event::{Event, Json, text, wire};
use crate::engine::read::fingerprint::Key;
use crate::engine::read::shell::{self, Dialect};
use crate::engine::session::Session;
use crate::engine::view::Timeline;
use crate::otlp::assembly::Assembly;
use crate::otlp::genai;
use crate::otlp::wire::Format;
use crate::{hosts, logs, replay};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Config::default().engine().expect("the defaults are valid"));

fn score(events: impl IntoIterator<Item = Event>) {
    for replay::ReplayedSession { session, lost, .. } in replay::score(&ENGINE, events.into_iter()) {
        assert!(lost == 0 && (0.0..=1.0).contains(&ENGINE.view(&session).health));
        assert!(Timeline::new(&session).steps.len() as u64 <= session.record().meter().steps());
    }
}

/// A body of `POST /events`.
pub fn events(bytes: &[u8]) {
    wire::parse_batch(bytes).into_iter().for_each(|batch| score(batch.events));
}

/// Payloads, one to a line, for each host.
pub fn hooks(bytes: &[u8]) {
    let payloads: Vec<Json> = text::decode(bytes).lines().filter_map(|line| text::parse(line).ok()).collect();
    for host in hosts::HOSTS {
        score(payloads.iter().flat_map(|payload| host.events(payload, 0.0).unwrap_or_default()));
    }
}

/// A log, read whole and as a transcript's tail.
pub fn logs(bytes: &[u8]) {
    logs::Log::open(bytes, "log").into_iter().for_each(|log| score(log.flatten()));
    logs::FORMATS.iter().for_each(|format| _ = logs::tail::responses_in(bytes, false, format));
}

/// A body of `POST /v1/traces`, in each format.
pub fn traces(bytes: &[u8]) {
    for request in [Format::Protobuf, Format::Json].into_iter().flat_map(|format| format.decode(bytes)) {
        let (mut assembly, mut session) = (Assembly::default(), Session::new(String::new()));
        assembly.add(reader::read(&request, None, &ENGINE, Key::default()).arrivals, 0);
        for (_, span) in assembly.take_due(u64::MAX).into_iter().flat_map(|work| work.spans) {
            let events = session.events_of(&span);
            assert!(events.iter().all(|facts| !ENGINE.observe(&mut session, facts, None, None).lost));
        }
    }
}

/// A script, in each dialect.
pub fn shell(bytes: &[u8]) {
    let text = text::decode(bytes);
    for dialect in [Dialect::Bash, Dialect::PowerShell] {
        let script = shell::parse(&text, dialect);
        for name in script.commands.iter().filter_map(|command| command.shown_name(script.sound)) {
            assert!(!name.contains(['=', '$', '/']));
        }
    }
}
