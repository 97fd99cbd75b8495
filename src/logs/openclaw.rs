//! OpenClaw's transcripts: pi's entries, as the rows of a database or the lines of a file.

use std::io::Read;

use rusqlite::Row;
use ruzstd::decoding::StreamingDecoder;

use super::Format;
use super::database_layout::Layout;
use super::pi::Entries;
use crate::engine::event::{Json, text};

pub const FORMAT: Format = Format {
    name: "openclaw",
    recognises: |record| match record["type"].as_str() {
        Some("session") => record["version"].number() >= Some(4.0) && record["cwd"].is_string(),
        Some("message") => record["message"]["role"].is_string(),
        _ => false,
    },
    reader: || Box::new(Entries::new(typed, |_, result, output| is_refusal(result, output))),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

/// A subagent names the conversation that spawned it, which has had one session after another.
pub(super) const DATABASE: Layout = Layout {
    is_its_name: |name| name.ends_with("openclaw-agent.sqlite"),
    tables: &["session_windows", "transcript_events"],
    sessions: "SELECT session_id,
            (SELECT session_id FROM session_windows WHERE session_key = own.spawned_by AND created_at <= own.created_at
                ORDER BY created_at DESC),
            max(updated_at, coalesce(transcript_updated_at, 0))
        FROM session_windows AS own
        WHERE EXISTS (SELECT 1 FROM transcript_events WHERE session_id = own.session_id AND seq > 0)
        ORDER BY created_at, session_id",
    keys: "SELECT seq FROM transcript_events WHERE session_id = ?1 ORDER BY seq",
    row: "SELECT * FROM transcript_events WHERE session_id = ?1 AND seq = ?2",
    record,
    copied_in: |path, _| Some(path.file_name()?.to_str()?.strip_suffix(".jsonl")?.into()),
};

/// OpenClaw compresses no entry that is larger.
const COMPRESSED_BYTES: u64 = 4 << 20;

fn record(row: &Row) -> Option<Vec<u8>> {
    let bytes = |column| row.get_ref(column).ok()?.as_bytes().ok();
    if let Some(json) = bytes("event_json") {
        return Some(json.into());
    }
    let mut json = Vec::new();
    StreamingDecoder::new(bytes("event_zstd")?).ok()?.take(COMPRESSED_BYTES).read_to_end(&mut json).ok()?;
    Some(json)
}

/// For a call that failed.
pub fn is_refusal(result: &Json, output: &str) -> bool {
    // A tool that throws has its message in an object.
    let thrown = text::parse::<Json>(output).unwrap_or_default();
    let message = thrown["error"].as_str().unwrap_or(output);
    result["details"]["status"] == "blocked"
        || ["exec denied", "Exec denied"].iter().any(|words| message.starts_with(words))
}

/// The gateway puts its own notices before a message. A scheduled prompt starts a turn like any other.
fn typed(text: &str) -> String {
    let is_notice = |line: &&str| line.starts_with("System: [");
    text.lines().filter(|line| !is_notice(line)).collect::<Vec<_>>().join("\n")
}
