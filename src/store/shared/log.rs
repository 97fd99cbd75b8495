//! A session in Redis as a state and a log of the changes since.
//!
//! Each change has its replica's number, and a state says how far it includes each replica's. So no change is applied
//! twice, whatever became of the write that carried it, and two copies can tell which has what the other lacks.

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::engine::session::Session;
use crate::engine::session::record::Ruling;
use crate::store::change::{Applied, Change};
use crate::store::codec;
use crate::store::migrate::format_2;
use crate::store::redis::StoredSession;

/// Every start of a server is a new replica, so those that wrote longest ago are forgotten.
const REPLICAS: usize = 64;
const UNREADABLE: &str = "a stored session's latest changes cannot be read";

/// Part of the stored format. An entry of the log is a list of these, under `changes`.
#[derive(Serialize, Deserialize)]
pub struct Numbered {
    pub replica: u64,
    pub number: u64,
    pub now: u64,
    pub change: Change,
    /// What its events led to when it was made. Format 3 kept none.
    #[serde(default)]
    pub rulings: Option<Vec<Ruling>>,
}

#[derive(Serialize, Deserialize)]
pub struct LogEntry<T> {
    pub changes: T,
}

/// Format 3's was a bare list.
fn decode(entry: &[u8]) -> Option<Vec<Numbered>> {
    const MAP_OF_ONE: u8 = 0x81;
    if entry.first() != Some(&MAP_OF_ONE) {
        return format_2::read_changes(entry);
    }
    rmp_serde::from_slice(entry).ok().map(|LogEntry { changes }| changes)
}

/// The number of each replica's last change to a session, the latest writer last.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Marks(Vec<(u64, u64)>);

impl Marks {
    fn reach(&self, replica: u64, number: u64) -> bool {
        self.0.iter().any(|mark| mark.0 == replica && mark.1 >= number)
    }

    pub fn include(&self, change: &Numbered) -> bool {
        self.reach(change.replica, change.number)
    }

    pub fn cover(&self, other: &Self) -> bool {
        other.0.iter().all(|(replica, number)| self.reach(*replica, *number))
    }

    fn add(&mut self, change: &Numbered) {
        self.0.retain(|(replica, _)| *replica != change.replica);
        self.0.drain(..self.0.len().saturating_sub(REPLICAS - 1));
        self.0.push((change.replica, change.number));
    }
}

#[derive(Clone)]
pub struct State {
    pub session: Session,
    pub marks: Marks,
}

impl State {
    pub fn new(id: &str) -> Self {
        Self { session: Session::new(id.into()), marks: Marks::default() }
    }

    /// `None` if it includes the change already.
    pub fn apply(&mut self, engine: &Engine, change: &Numbered) -> Option<Applied> {
        (!self.marks.include(change)).then(|| {
            self.marks.add(change);
            change.change.apply(engine, &mut self.session, change.now, change.rulings.as_deref())
        })
    }

    pub fn events(&self) -> u64 {
        self.session.record().presence.events()
    }
}

/// How much of a log has to be applied to its state.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub changes: usize,
    pub bytes: usize,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("plain data always serialises to memory")
}

/// Applies the log after its first `known` entries.
pub fn replay(
    stored: &StoredSession,
    known: usize,
    engine: &Engine,
    state: &mut State,
    size: &mut Size,
) -> Result<(), String> {
    for entry in stored.entries(known) {
        let entry = entry.ok_or(UNREADABLE)?;
        let changes = decode(entry).ok_or(UNREADABLE)?;
        let applied = changes.iter().filter_map(|change| state.apply(engine, change)).count();
        size.changes += applied;
        size.bytes += if applied > 0 { entry.len() } else { 0 };
    }
    Ok(())
}

/// `then` has the terms that the log was written under.
pub fn load(id: &str, stored: &StoredSession, then: &Engine, now: &Engine) -> Result<(State, Size), String> {
    let session = codec::decode(id, stored.field("state").unwrap_or_default(), then)?;
    let marks = stored.field("marks").map(rmp_serde::from_slice).transpose().map_err(|_| UNREADABLE)?;
    let (mut state, mut size) = (State { session, marks: marks.unwrap_or_default() }, Size::default());
    replay(stored, 0, then, &mut state, &mut size)?;
    now.adopt(&mut state.session);
    Ok((state, size))
}
