//! Keeps the spans that wait to be scored in a file beside the store, so that a kill loses none that was acknowledged.
//!
//! The next server takes them in again. A session knows the spans that it has had, so none counts twice.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::otlp::reader::{Arrival, TraceId};
use crate::system;

/// By then, the store has written what was scored.
const TIME_TO_STORE: Duration = Duration::from_secs(2);
/// A smaller file is not worth rewriting while it still holds something.
const LEAST_BYTES: u64 = 1 << 20;

pub struct Spool {
    path: PathBuf,
    bytes: u64,
    /// What was left of it when it was last rewritten.
    bytes_kept: u64,
    /// The traces in the file, since the last look: those that were still waiting then, and those that came after.
    in_use: HashSet<TraceId>,
    looked: Instant,
}

impl Spool {
    /// Also returns the requests that an earlier server left.
    pub fn beside(store: &Path) -> (Self, Vec<Vec<Arrival>>) {
        let mut spool = Self {
            path: store.with_added_extension("spans"),
            bytes: 0,
            bytes_kept: 0,
            in_use: HashSet::new(),
            looked: Instant::now(),
        };
        let left = spool.read();
        // A kill may have cut the last one short, and nothing after that could be read.
        spool.rewrite(&left);
        spool.in_use.extend(left.iter().flatten().map(Arrival::key));
        (spool, left)
    }

    fn read(&self) -> Vec<Vec<Arrival>> {
        let bytes = std::fs::read(&self.path).unwrap_or_default();
        let mut rest = &bytes[..];
        std::iter::from_fn(|| rmp_serde::from_read(&mut rest).ok()).collect()
    }

    /// One write, which outlives this process. A failure costs only the protection.
    pub fn add(&mut self, arrivals: &[Arrival]) {
        self.in_use.extend(arrivals.iter().map(Arrival::key));
        match append(&self.path, arrivals) {
            Ok(bytes) => self.bytes += bytes,
            Err(error) => tracing::debug!("cannot write {}: {error}", self.path.display()),
        }
    }

    /// When [`Self::tidy`] next has something to do.
    pub fn next_look(&self) -> Option<Duration> {
        (self.bytes > 0).then(|| TIME_TO_STORE.saturating_sub(self.looked.elapsed()))
    }

    /// Drops the traces that had nothing waiting at the last look, and have got nothing since.
    pub fn tidy(&mut self, waiting: impl FnOnce() -> HashSet<TraceId>) {
        if self.next_look() != Some(Duration::ZERO) {
            return;
        }
        let needed = std::mem::replace(&mut self.in_use, waiting());
        self.looked = Instant::now();
        if needed.is_empty() || self.bytes > LEAST_BYTES.max(2 * self.bytes_kept) {
            let mut requests = if needed.is_empty() { Vec::new() } else { self.read() };
            requests.iter_mut().for_each(|arrivals| arrivals.retain(|arrival| needed.contains(&arrival.key())));
            self.rewrite(&requests);
        }
    }

    /// With nothing to keep, the file goes.
    pub fn rewrite(&mut self, requests: &[Vec<Arrival>]) {
        let new = self.path.with_added_extension("new");
        _ = std::fs::remove_file(&new);
        let written = requests.iter().filter(|arrivals| !arrivals.is_empty()).map(|arrivals| append(&new, arrivals));
        let Ok(bytes) = written.sum::<io::Result<u64>>() else { return };
        _ = if bytes > 0 { std::fs::rename(new, &self.path) } else { std::fs::remove_file(&self.path) };
        self.bytes = bytes;
        self.bytes_kept = bytes;
    }
}

fn append(path: &Path, arrivals: &[Arrival]) -> io::Result<u64> {
    let record = rmp_serde::to_vec_named(arrivals).map_err(io::Error::other)?;
    system::private_file(File::options().append(true), path)?.write_all(&record)?;
    Ok(record.len() as u64)
}
