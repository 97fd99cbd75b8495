//! Tells the user of what only they can mend or judge, once in each session.

use super::session_files;
use super::terminal::plain;
use crate::engine::event::Json;
use crate::hosts::{self, Host};

const MAX_BYTES: usize = 500;

/// The reply with this notice in it, unless it has been told or the host would not show it now.
pub fn add_once(host: &Host, payload: &Json, reply: Option<Json>, notice: &str) -> Option<Json> {
    let is_first = || session_files::is_first_to_tell(hosts::session_of(payload)?, notice);
    // With nowhere to keep the mark, once a turn is the least that can be done.
    let is_news = || is_first().unwrap_or_else(|| host.notices.is_once_a_turn(payload));
    if !(host.notices.are_shown_on(payload) && is_news()) {
        return reply;
    }
    Some((host.notices.add)(&reply.unwrap_or_default(), &plain(&notice[..notice.floor_char_boundary(MAX_BYTES)])))
}
