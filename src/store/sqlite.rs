//! The SQLite file: who may open it, its tables, and its queries.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params};

use super::codec::Snapshot;
use super::journal::Journal;
use super::{FORMAT, private_file};

/// "DEMN", so that another program's database is never written to.
const APPLICATION_ID: u32 = 0x4445_4D4E;

const SCHEMA: &str = "
    CREATE TABLE meta (key INTEGER NOT NULL, terms TEXT NOT NULL);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, entry INTEGER NOT NULL, card TEXT NOT NULL, state BLOB NOT NULL);
    CREATE TABLE journal (last_entry INTEGER PRIMARY KEY, entries BLOB NOT NULL);
    CREATE TABLE set_aside (format INTEGER NOT NULL, entry BLOB NOT NULL);";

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
    /// Held for as long as this is the owner's connection.
    _lock: Option<File>,
}

impl Database {
    /// Opens or creates the store as its one owner. `key` is used only for a new one.
    pub fn own(path: &Path, key: u64) -> Result<Self, Error> {
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        // SQLite gives its side files the same mode.
        private_file(OpenOptions::new().write(true), path)?;
        // Looked at read-only first: even closing a connection that can write may rewrite the file.
        let is_new = Self::reader(path)?.format()?.is_none();
        let mut lock_path = path.canonicalize()?.into_os_string();
        lock_path.push(".lock");
        let lock = private_file(OpenOptions::new().write(true), Path::new(&lock_path))?;
        lock.try_lock().map_err(|_| Error::Taken)?;
        let database = Self { _lock: Some(lock), ..Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)? };
        // In WAL mode, NORMAL survives any kill, and a power cut loses only the last commits.
        database.connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;",
        )?;
        if is_new {
            let stamp = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
            database.connection.execute_batch(&format!(
                "BEGIN; {SCHEMA} INSERT INTO meta VALUES ({}, ''); {stamp} COMMIT;",
                key as i64
            ))?;
        }
        Ok(database)
    }

    /// A second connection, so that loading a session never waits for a write.
    pub fn reader(path: &Path) -> Result<Self, Error> {
        Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self, Error> {
        let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(Duration::from_millis(100))?;
        connection.execute_batch("PRAGMA cache_size = -512")?;
        Ok(Self { connection, _lock: None })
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

    /// Those under which the journal was written, as JSON. Format 1 had only the default profile, as TOML.
    pub fn terms(&self) -> Result<String, Error> {
        Ok(self.connection.query_row("SELECT * FROM meta", [], |row| row.get(1))?)
    }

    /// Shows `each` every session's id, the last journal entry that it includes, and its card.
    pub fn cards(&self, mut each: impl FnMut(String, u64, &[u8])) -> Result<(), Error> {
        let mut query = self.connection.prepare("SELECT id, entry, card FROM sessions WHERE typeof(id) = 'text'")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let [id, card] = [row.get_ref(0)?, row.get_ref(2)?].map(|field| field.as_bytes().unwrap_or_default());
            each(String::from_utf8_lossy(id).into(), row.get::<_, i64>(1).unwrap_or(0) as u64, card);
        }
        Ok(())
    }

    pub fn journal(&self, mut each: impl FnMut(Vec<u8>)) -> Result<(), Error> {
        let mut query = self.connection.prepare("SELECT CAST(entries AS BLOB) FROM journal ORDER BY last_entry")?;
        Ok(query.query_map([], |row| row.get(0))?.try_for_each(|entries| entries.map(&mut each))?)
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
        if let Some(covered) = covered {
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
        for entry in unread {
            transaction.execute("INSERT INTO set_aside VALUES (?, ?)", params![format, entry])?;
        }
        transaction.execute("DELETE FROM journal", [])?;
        transaction.execute("UPDATE meta SET terms = ?", [terms])?;
        Ok(transaction.commit()?)
    }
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
