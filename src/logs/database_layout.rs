//! Where a host's database has its records.

use std::path::Path;

use rusqlite::Row;

/// In a query, `?1` is a session's id.
pub struct Layout {
    /// In a folder, no file by another name is opened: even a reader's lock may disturb some other program.
    pub is_its_name: fn(&str) -> bool,
    /// It is told by these.
    pub tables: &'static [&'static str],
    /// Gives each session's id, its parent's if it is a subagent's, and when it was last written, in milliseconds.
    pub sessions: &'static str,
    /// Gives the keys of a session's records, in order.
    pub keys: &'static str,
    /// Gives the row with the key `?2`.
    pub row: &'static str,
    /// A row's JSON, unless it is damaged.
    pub record: fn(&Row) -> Option<Vec<u8>>,
    /// The session that a file may be a copy of, given whether the user named that file.
    pub copied_in: fn(&Path, bool) -> Option<String>,
}
