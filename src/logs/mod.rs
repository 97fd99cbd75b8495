//! Logs that people already have, read into events. One file a format.

mod database;
mod database_layout;
mod family;
mod log;
mod records;
pub mod scripts;
pub mod tail;
mod transcript;
pub mod walk;

use std::path::{Path, PathBuf};

pub use self::family::Family;
pub use self::log::{Log, NoLog};
pub use self::transcript::ADVISOR;
use self::transcript::Transcript;
use crate::engine::event::Json;

// The first format that recognises a record wins, so the loosest comes last.
table! {
    pub const FORMATS: [Format] = FORMAT of
    qwen_code,
    claude_code,
    cline,
    codex,
    copilot_cli,
    gemini_cli,
    opencode,
    atif,
    swe_agent,
    mini_swe_agent,
    pi,
    openclaw,
    openai,
}

pub struct Format {
    name: &'static str,
    recognises: fn(&Json) -> bool,
    reader: fn() -> Box<dyn Reader>,
    /// A line with none of these is of no use, which spares a hook from parsing it.
    markers: &'static [&'static str],
    /// For a subagent's file: what the name of its parent's file ends with.
    parent: fn(&Path) -> Option<String>,
    /// Where a session's subagents may have their files.
    subagents: fn(&Path) -> Option<PathBuf>,
}

/// Is shown a log's records one at a time, so that no log is held whole.
trait Reader {
    fn read(&mut self, record: &Json, log: &mut Transcript);

    fn finish(&mut self, _log: &mut Transcript) {}
}

impl<F: FnMut(&Json, &mut Transcript)> Reader for F {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        self(record, log);
    }
}

fn first_record(path: &Path) -> Option<Json> {
    Some(records::Records::new(std::fs::File::open(path).ok()?).next()?.ok()?.value)
}
