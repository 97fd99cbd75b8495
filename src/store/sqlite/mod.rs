//! The SQLite store: its tables and its queries.

mod files;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params};

pub use self::files::announce_close;
use self::files::{Lock, beside};
use super::codec::Snapshot;
use super::journal::Journal;
use crate::system::file_identity;

/// The layout of what is stored. A store of a higher one is refused untouched.
pub const FORMAT: u32 = 3;

/// "DEMN", so that another program's database is never written to.
const APPLICATION_ID: u32 = 0x4445_4D4E;

const SCHEMA: &str = "
    CREATE TABLE meta (key INTEGER NOT NULL, terms TEXT NOT NULL);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, entry INTEGER NOT NULL, card TEXT NOT NULL, state BLOB NOT NULL);
    CREATE TABLE journal (last_entry INTEGER PRIMARY KEY, entries BLOB NOT NULL);
    CREATE TABLE set_aside (format INTEGER NOT NULL, entry BLOB NOT NULL);";

/// Lets a start read the cards alone, and not a page of every session.
const INDEX: &str = "CREATE INDEX IF NOT EXISTS cards ON sessions (id, entry, card)";

/// The terms of the journal's entries after a given one. It is there only once a running server has changed its terms.
const LATER_TERMS: &str = "CREATE TABLE IF NOT EXISTS later_terms (after INTEGER PRIMARY KEY, terms TEXT NOT NULL)";

/// A session's state says which format it is in, and is rewritten only when it next changes.
const FROM_FORMAT_1: &str = "
    ALTER TABLE meta RENAME COLUMN profile TO terms;
    ALTER TABLE sessions DROP COLUMN view;
    CREATE TABLE set_aside (format INTEGER NOT NULL, entry BLOB NOT NULL);";

/// A session as it is saved, with the last journal entry that it includes.
pub struct Saved {
    pub id: String,
    pub entry: u64,
    pub snapshot: Snapshot,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "it has format {0}, from a newer de-monitor, and this one reads format {FORMAT}; upgrade, or choose another --store"
    )]
    Newer(u32),
    #[error("it is another program's database")]
    Foreign,
    #[error("another de-monitor has it open")]
    Taken,
    #[error("another file has taken its place")]
    Replaced,
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
}

impl Error {
    /// Writing on would risk what can still be rescued.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Sqlite(error) if matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)))
    }
}

pub struct Database {
    connection: Connection,
    owner: Option<Owner>,
}

struct Owner {
    /// Without links.
    path: PathBuf,
    /// Of the file and its write-ahead log, when they were opened.
    identities: [Option<(u64, u64)>; 2],
    lock: Lock,
}

fn identities(path: &Path) -> [Option<(u64, u64)>; 2] {
    [file_identity(path), file_identity(&beside(path, "-wal"))]
}

impl Database {
    /// Opens or creates the store as its one owner. `key` is used only for a new one.
    pub fn own(path: &Path, key: u64) -> Result<Self, Error> {
        // SQLite gives its side files the same mode.
        files::create(path)?;
        // Looked at read-only first: even closing a connection that can write may rewrite the file.
        let format = || Self::reader(path)?.format();
        // Any other error may be due to an owner that is closing it.
        match format() {
            Err(error) if error.is_damage() || matches!(error, Error::Newer(_) | Error::Foreign) => return Err(error),
            _ => {}
        }
        let path = dunce::canonicalize(path)?;
        let lock = Lock::take(&path)?;
        let is_new = format()?.is_none();
        let connection = Self::writer(&path)?;
        if is_new {
            let stamp = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
            connection.execute_batch(&format!(
                "BEGIN; {SCHEMA} INSERT INTO meta VALUES ({}, ''); {stamp} COMMIT;",
                key as i64
            ))?;
        }
        // It only saves time, so a full disk need not keep the store from opening.
        let _ = connection.execute_batch(INDEX);
        Ok(Self { connection, owner: Some(Owner { identities: identities(&path), path, lock }) })
    }

    fn writer(path: &Path) -> Result<Connection, Error> {
        let Self { connection, .. } = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // In WAL mode, NORMAL survives any kill, and a power cut loses only the last commits.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;",
        )?;
        // The first read makes the log's file.
        connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        Ok(connection)
    }

    /// Where the owner's file is.
    pub fn path(&self) -> Option<&Path> {
        self.owner.as_ref().map(|owner| &*owner.path)
    }

    /// Writes the store anew if its files have been deleted or moved, and then returns a reader of the new one. Writes
    /// to a deleted file succeed, so nothing else would tell.
    pub fn restore_if_gone(&mut self) -> Result<Option<Self>, Error> {
        let Some(Owner { path, identities: known, lock }) = &mut self.owner else { return Ok(None) };
        let found = identities(path);
        if found[0].is_some() && found[0] != known[0] {
            return Err(Error::Replaced);
        }
        if !lock.is_in_place(path) {
            std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
            *lock = Lock::try_take(path)?;
        }
        if found == *known {
            return Ok(None);
        }
        let copy = beside(path, ".new");
        let _ = std::fs::remove_file(&copy);
        files::create(&copy)?;
        self.connection.execute("VACUUM INTO CAST(? AS TEXT)", [copy.as_os_str().as_encoded_bytes()])?;
        ["-wal", "-shm"].iter().for_each(|suffix| _ = std::fs::remove_file(beside(path, suffix)));
        std::fs::rename(copy, &path)?;
        // Should the rest fail, the next try must not take this file for another's.
        *known = [file_identity(path), known[1]];
        let (writer, reader) = (Self::writer(path)?, Self::reader(path)?);
        (self.connection, *known) = (writer, identities(path));
        Ok(Some(reader))
    }

    /// A second connection, so that loading a session never waits for a write.
    pub fn reader(path: &Path) -> Result<Self, Error> {
        Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self, Error> {
        let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(Duration::from_millis(100))?;
        connection.execute_batch("PRAGMA cache_size = -512")?;
        Ok(Self { connection, owner: None })
    }

    /// `None` for an empty file.
    pub fn format(&self) -> Result<Option<u32>, Error> {
        let number =
            |query| self.connection.query_row(query, [], |row| row.get::<_, i64>(0)).map(|number| number as u32);
        match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
            (APPLICATION_ID, format @ 1..=FORMAT) => Ok(Some(format)),
            (APPLICATION_ID, newer) if newer > FORMAT => Err(Error::Newer(newer)),
            (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(None),
            _ => Err(Error::Foreign),
        }
    }

    /// Moves the write-ahead log into the file. SQLite does so only if the last connection to close can write.
    pub fn fold_log(&self) -> Result<(), Error> {
        Ok(self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    pub fn key(&self) -> Result<u64, Error> {
        Ok(self.connection.query_row("SELECT key FROM meta", [], |row| row.get::<_, i64>(0))? as u64)
    }

    /// Those under which the journal was begun, as JSON. Format 1 had only the default profile, as TOML.
    pub fn terms(&self) -> Result<String, Error> {
        Ok(self.connection.query_row("SELECT * FROM meta", [], |row| row.get(1))?)
    }

    /// Those that followed, in order, each with the number of the last entry before it.
    pub fn later_terms(&self) -> Result<Vec<(u64, String)>, Error> {
        if !self.connection.table_exists(None, "later_terms")? {
            return Ok(Vec::new());
        }
        let mut query = self.connection.prepare("SELECT after, terms FROM later_terms ORDER BY after")?;
        let rows = query.query_map([], |row| Ok((row.get::<_, i64>(0)? as u64, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Shows `each` every session's id, the last journal entry that it includes, and its card.
    pub fn cards(&self, mut each: impl FnMut(String, u64, &[u8])) -> Result<(), Error> {
        let mut query =
            self.connection.prepare("SELECT id, entry, card FROM sessions WHERE typeof(id) = 'text' ORDER BY id")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let [id, card] = [row.get_ref(0)?, row.get_ref(2)?].map(|field| field.as_bytes().unwrap_or_default());
            each(String::from_utf8_lossy(id).into(), row.get::<_, i64>(1).unwrap_or(0) as u64, card);
        }
        Ok(())
    }

    pub fn journal(&self, mut each: impl FnMut(&[u8])) -> Result<(), Error> {
        let mut query = self.connection.prepare("SELECT CAST(entries AS BLOB) FROM journal ORDER BY last_entry")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            each(row.get_ref(0)?.as_bytes().unwrap_or_default());
        }
        Ok(())
    }

    pub fn state(&self, id: &str) -> Result<Option<Vec<u8>>, Error> {
        let mut query = self.connection.prepare_cached("SELECT CAST(state AS BLOB) FROM sessions WHERE id = ?")?;
        Ok(query.query_row([id], |row| row.get(0)).optional()?)
    }

    /// Writes all or nothing. Every journal entry up to `covered` is in a saved session, and goes.
    pub fn write(&mut self, batch: &Journal, sessions: &[Saved], covered: Option<u64>) -> Result<(), Error> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if !batch.entries.is_empty() {
            let mut insert = transaction.prepare_cached("INSERT INTO journal VALUES (?, ?)")?;
            insert.execute(params![batch.last as i64, batch.entries])?;
        }
        save(&transaction, &batch.deleted, sessions)?;
        set_aside(&transaction, Some(FORMAT), &batch.unread)?;
        for (id, entry, card) in &batch.cards {
            let mut update = transaction.prepare_cached("UPDATE sessions SET card = ? WHERE id = ? AND entry = ?")?;
            update.execute(params![card, id, *entry as i64])?;
        }
        for (after, terms) in &batch.terms {
            transaction.execute(LATER_TERMS, [])?;
            transaction.execute("REPLACE INTO later_terms VALUES (?, ?)", params![*after as i64, terms])?;
        }
        if let Some(covered) = covered {
            forget_terms(&transaction, covered)?;
            transaction.execute("DELETE FROM journal WHERE last_entry <= ?", [covered as i64])?;
        }
        Ok(transaction.commit()?)
    }

    /// Ends a recovery, all or nothing: the journal gives way to the sessions that it led to, what could not be read
    /// of it is set aside, and from now on the file has this release's format and these terms.
    pub fn start_afresh(&mut self, sessions: &[Saved], unread: &[Vec<u8>], terms: &str) -> Result<(), Error> {
        let format = self.format()?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if format == Some(1) {
            transaction.execute_batch(&format!("{FROM_FORMAT_1} PRAGMA user_version = {FORMAT};"))?;
        }
        save(&transaction, &[], sessions)?;
        set_aside(&transaction, format, unread)?;
        transaction.execute_batch("DELETE FROM journal; DROP TABLE IF EXISTS later_terms")?;
        transaction.execute("UPDATE meta SET terms = ?", [terms])?;
        Ok(transaction.commit()?)
    }
}

/// Keeps only the terms of the entries after `covered`.
fn forget_terms(transaction: &Transaction, covered: u64) -> Result<(), Error> {
    if transaction.table_exists(None, "later_terms")? {
        let latest = "SELECT terms FROM later_terms WHERE after <= ? ORDER BY after DESC LIMIT 1";
        transaction.execute(&format!("UPDATE meta SET terms = coalesce(({latest}), terms)"), [covered as i64])?;
        transaction.execute("DELETE FROM later_terms WHERE after <= ?", [covered as i64])?;
    }
    Ok(())
}

fn set_aside(transaction: &Transaction, format: Option<u32>, entries: &[Vec<u8>]) -> Result<(), Error> {
    for entry in entries {
        transaction.execute("INSERT INTO set_aside VALUES (?, ?)", params![format, entry])?;
    }
    Ok(())
}

fn save(transaction: &Transaction, deleted: &[(String, u64)], sessions: &[Saved]) -> Result<(), Error> {
    for (id, entry) in deleted {
        // It may have been opened again, and saved, since.
        let mut delete = transaction.prepare_cached("DELETE FROM sessions WHERE id = ? AND entry < ?")?;
        delete.execute(params![id, *entry as i64])?;
    }
    for Saved { id, entry, snapshot } in sessions {
        let mut replace = transaction.prepare_cached("REPLACE INTO sessions VALUES (?, ?, ?, ?)")?;
        replace.execute(params![id, *entry as i64, snapshot.card, snapshot.state])?;
    }
    Ok(())
}
