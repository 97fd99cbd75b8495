//! Tells the user of a fault that only they can mend, once in each session.
//!
//! The server may be the very thing that is missing, so what has been told is kept in files: an empty one for each.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use super::terminal::plain;
use crate::config;
use crate::engine::event::Json;
use crate::engine::facts::fingerprint::hash;
use crate::hosts::Host;

const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
const MAX_BYTES: usize = 500;

/// The reply with this notice in it, unless it has been told or the host would not show it now.
pub fn add_once(host: &Host, payload: &Json, reply: Option<Json>, notice: &str) -> Option<Json> {
    // With nowhere to keep the mark, once a turn is the least that can be done.
    let is_news = || mark(host, payload, notice).unwrap_or_else(|| host.notices.is_once_a_turn(payload));
    if !(host.notices.are_shown_on(payload) && is_news()) {
        return reply;
    }
    Some((host.notices.add)(&reply.unwrap_or_default(), &plain(&notice[..notice.floor_char_boundary(MAX_BYTES)])))
}

/// Whether this hook is the first to leave the mark.
fn mark(host: &Host, payload: &Json, notice: &str) -> Option<bool> {
    let session = host.events(payload, 0.0).ok()?.pop()?.session;
    let folder = config::data_folder()?.join("notices");
    std::fs::create_dir_all(&folder).ok()?;
    match File::create_new(folder.join(format!("{:016x}", hash(format!("{session}\n{notice}").as_bytes())))) {
        Ok(_) => {
            remove_old(&folder);
            Some(true)
        }
        Err(error) => (error.kind() == ErrorKind::AlreadyExists).then_some(false),
    }
}

fn remove_old(folder: &Path) {
    let age = |mark: &std::fs::DirEntry| mark.metadata().ok()?.modified().ok()?.elapsed().ok();
    let marks = std::fs::read_dir(folder).into_iter().flatten().flatten();
    marks.filter(|mark| age(mark) > Some(REMEMBERED)).for_each(|mark| _ = std::fs::remove_file(mark.path()));
}
