//! A host's SQLite database, whose sessions are each read as JSON Lines.
//!
//! The host may be writing to it. So no statement outlasts one record: a long one would keep the host from emptying
//! its write-ahead log.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};

use super::database_layout::Layout;
use super::{NoLog, openclaw, opencode};

const LAYOUTS: [&Layout; 2] = [&opencode::DATABASE, &openclaw::DATABASE];

struct Database {
    path: PathBuf,
    writes_ahead: bool,
}

/// One session of a database.
pub struct DatabaseSession {
    database: Arc<Database>,
    pub layout: &'static Layout,
    pub id: String,
    pub parent: Option<String>,
    pub modified: Option<SystemTime>,
}

/// The start of a file. Closing a file drops this process's locks on it, so this must not run while one is being read.
fn header(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut header) = (File::open(path)?, Vec::new());
    file.by_ref().take(20).read_to_end(&mut header)?;
    // On some systems, `/dev/stdin` shares its position with whoever opens it next.
    file.rewind()?;
    Ok(header)
}

pub fn is_database(path: &Path, is_named: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    LAYOUTS.iter().any(|layout| (layout.is_its_name)(&name))
        || is_named && path.is_file() && header(path).is_ok_and(|header| header.starts_with(b"SQLite format 3\0"))
}

/// A file that SQLite keeps beside a database, and reads with it.
pub fn is_companion(path: &Path) -> bool {
    let database =
        path.to_str().and_then(|path| ["-wal", "-shm", "-journal"].iter().find_map(|end| path.strip_suffix(end)));
    database.is_some_and(|database| Path::new(database).is_file())
}

pub fn sessions(path: &Path) -> Result<Vec<DatabaseSession>, NoLog> {
    let database = Arc::new(Database { path: path.canonicalize()?, writes_ahead: header(path)?.get(18) == Some(&2) });
    database.sessions().map_err(io::Error::other)?.ok_or(NoLog::Unknown)
}

impl Database {
    fn connect(&self) -> rusqlite::Result<Connection> {
        // With no write-ahead log, nobody has it open. SQLite would make one and leave it there, or fail where it may
        // not write.
        let is_at_rest = self.writes_ahead && !Path::new(&self.beside("-wal")).exists();
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Connection::open_with_flags(format!("file:{path}?immutable={is_at_rest}"), flags)
    }

    fn beside(&self, ending: &str) -> std::ffi::OsString {
        [self.path.as_os_str(), ending.as_ref()].into_iter().collect()
    }

    /// `None` if it is no host's.
    fn sessions(self: &Arc<Self>) -> rusqlite::Result<Option<Vec<DatabaseSession>>> {
        let connection = self.connect()?;
        let mut names = connection.prepare("SELECT name FROM sqlite_schema")?;
        let names = names.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        let has = |table: &&str| names.iter().any(|name| name == table);
        let Some(layout) = LAYOUTS.into_iter().find(|layout| layout.tables.iter().all(has)) else { return Ok(None) };
        let time = |milliseconds: i64| UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds.try_into().ok()?));
        let session = |row: &Row| {
            let modified = row.get(2).ok().and_then(time);
            Ok(DatabaseSession { database: self.clone(), layout, id: row.get(0)?, parent: row.get(1)?, modified })
        };
        connection.prepare(layout.sessions)?.query_map([], session)?.collect::<Result<_, _>>().map(Some)
    }
}

impl DatabaseSession {
    /// Its records as they are now, one to a line.
    pub fn lines(&self) -> io::Result<impl Read + use<>> {
        let open = || {
            let connection = self.database.connect()?;
            let keys = connection
                .prepare(self.layout.keys)?
                .query_map([&self.id], |row| row.get(0))?
                .collect::<Result<Vec<_>, _>>()?;
            let (layout, session) = (self.layout, self.id.clone());
            Ok(Lines { connection, layout, session, keys: keys.into_iter(), line: Cursor::default() })
        };
        open().map_err(|error| failure(&self.id, &error))
    }
}

fn failure(session: &str, error: &rusqlite::Error) -> io::Error {
    io::Error::other(format!("{error}, in session {session}"))
}

struct Lines {
    connection: Connection,
    layout: &'static Layout,
    session: String,
    keys: std::vec::IntoIter<Value>,
    line: Cursor<Vec<u8>>,
}

impl Lines {
    /// Empty if the record has been deleted meanwhile.
    fn line_of(&self, key: &Value) -> rusqlite::Result<Vec<u8>> {
        // What is no object is reported as a damaged line.
        let record = |row: &Row| Ok((self.layout.record)(row).unwrap_or_else(|| "null".into()));
        let mut query = self.connection.prepare_cached(self.layout.row)?;
        let mut line = query.query_row(params![self.session, key], record).optional()?.unwrap_or_default();
        line.push(b'\n');
        Ok(line)
    }
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64
            && let Some(key) = self.keys.next()
        {
            self.line = Cursor::new(self.line_of(&key).map_err(|error| failure(&self.session, &error))?);
        }
        self.line.read(buffer)
    }
}
