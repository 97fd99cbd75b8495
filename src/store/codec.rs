//! A session as bytes: a mark, a checksum, what lasts of it, and its scoring, in MessagePack.
//!
//! What lasts goes by name, so that every later release can read it. Scoring goes by position, which is smaller; where
//! it cannot be read it restarts.

use super::migrate::{format_1, format_2};
use crate::engine::Engine;
use crate::engine::read::fingerprint::hash;
use crate::engine::session::Session;
use crate::engine::summary::SessionSummary;
use crate::engine::view::SessionIndexEntry;

const MARK: &[u8] = b"DEM3";
/// Format 1 had none, and began with the checksum.
const FORMAT_2_MARK: &[u8] = b"DEM2";
const INFALLIBLE: &str = "plain data always serialises to memory";

/// A session with its card, so that sorting and filtering never decode one.
pub struct Snapshot {
    pub state: Vec<u8>,
    pub card: String,
}

impl Snapshot {
    pub fn of(session: &Session, engine: &Engine) -> Self {
        let mut state = Vec::with_capacity(16 << 10);
        state.extend(MARK.iter().chain(&[0; 8]));
        let start = state.len();
        rmp_serde::encode::write_named(&mut state, session.lasting()).expect(INFALLIBLE);
        rmp_serde::encode::write(&mut state, session.scoring()).expect(INFALLIBLE);
        let checksum = hash(&state[start..]).to_le_bytes();
        state[MARK.len()..start].copy_from_slice(&checksum);
        Self { state, card: serde_json::to_string(&engine.card(session)).expect(INFALLIBLE) }
    }
}

fn checked(bytes: &[u8]) -> Option<&[u8]> {
    bytes
        .split_first_chunk()
        .filter(|(checksum, rest)| u64::from_le_bytes(**checksum) == hash(rest))
        .map(|(_, rest)| rest)
}

pub fn decode(id: &str, state: &[u8], engine: &Engine) -> Result<Session, String> {
    decode_as(id, state, engine, false)
}

/// `scored_as_now` is as in [`format_1::session`].
pub fn decode_as(id: &str, state: &[u8], engine: &Engine, scored_as_now: bool) -> Result<Session, String> {
    let marked = |mark| state.strip_prefix(mark).and_then(checked);
    let mut session = if let Some(mut rest) = marked(MARK).or_else(|| marked(FORMAT_2_MARK)) {
        let lasting = if state.starts_with(MARK) {
            rmp_serde::from_read(&mut rest).ok()
        } else {
            format_2::read_lasting(&mut rest)
        };
        // The decoder's own message may quote a folder or a label.
        let lasting = lasting.ok_or("a stored session cannot be read by this release")?;
        Session::from_parts(id.into(), lasting, rmp_serde::from_slice(rest).unwrap_or_default())
    } else {
        let session = checked(state).and_then(|rest| format_1::session(id, rest, engine, scored_as_now));
        session.ok_or("a stored session is damaged")?
    };
    engine.adopt(&mut session);
    Ok(session)
}

/// `None` if it cannot be read. Without its time, a session would be taken for expired.
pub fn decode_card(bytes: &[u8], engine: &Engine) -> Option<SessionIndexEntry> {
    let mut card = serde_json::from_slice::<SessionIndexEntry>(bytes).ok().filter(|card| card.last_seen > 0)?;
    engine.adopt_card(&mut card);
    Some(card)
}

/// A migrated card has none. No text of a client's can pass for it, as JSON escapes quotes.
pub fn has_summary(card: &[u8]) -> bool {
    memchr::memmem::find(card, br#""summary":{"#).is_some()
}

/// A stored card that can be read, with all else as it was.
pub fn with_summary(card: &[u8], summary: &SessionSummary) -> String {
    let mut card = serde_json::from_slice::<SessionIndexEntry>(card).unwrap_or_default();
    card.summary = summary.clone();
    serde_json::to_string(&card).expect(INFALLIBLE)
}
