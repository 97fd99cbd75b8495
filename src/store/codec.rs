//! A session as bytes: a mark, a checksum, what lasts of it, and its scoring, in MessagePack.
//!
//! What lasts goes by name, so that every later release can read it. Scoring goes by position, which is smaller; where
//! it cannot be read it restarts.

use super::format_1;
use crate::engine::Engine;
use crate::engine::facts::fingerprint::hash;
use crate::engine::session::Session;
use crate::engine::summary::Summary;
use crate::engine::view::Card;

/// Format 1 began with the checksum.
const MARK: &[u8] = b"DEM2";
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
    let mut session = match state.strip_prefix(MARK).and_then(checked) {
        Some(mut rest) => {
            // The decoder's own message may quote a folder or a label.
            let lasting =
                rmp_serde::from_read(&mut rest).map_err(|_| "a stored session cannot be read by this release")?;
            Session::from_parts(id.into(), lasting, rmp_serde::from_slice(rest).unwrap_or_default())
        }
        None => checked(state)
            .and_then(|rest| format_1::session(id, rest, engine, scored_as_now))
            .ok_or("a stored session is damaged")?,
    };
    engine.adopt(&mut session);
    Ok(session)
}

/// `None` if it cannot be read. Without its time, a session would be taken for expired.
pub fn decode_card(bytes: &[u8], engine: &Engine) -> Option<Card> {
    let mut card = serde_json::from_slice::<Card>(bytes).ok().filter(|card| card.last_seen > 0)?;
    engine.adopt_card(&mut card);
    Some(card)
}

/// Earlier releases wrote none. No text of a client's can pass for it, as JSON escapes quotes.
pub fn has_summary(card: &[u8]) -> bool {
    memchr::memmem::find(card, br#""summary":{"#).is_some()
}

/// A stored card that can be read, with all else as it was.
pub fn with_summary(card: &[u8], summary: &Summary) -> String {
    let mut card = serde_json::from_slice::<Card>(card).unwrap_or_default();
    card.summary = summary.clone();
    serde_json::to_string(&card).expect(INFALLIBLE)
}
