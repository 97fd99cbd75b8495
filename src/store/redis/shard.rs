//! Which keys hold a session.
//!
//! A script may only touch keys of one slot of a cluster. So there, sessions are divided into shards, and each shard
//! has all the keys that one Redis has, under a hash tag of its own.

use crate::engine::read::fingerprint::hash;

/// Part of the stored format. Their slots are evenly spaced, so that each primary gets its share.
const TAGS: [&str; SHARDS] =
    ["18", "3", "65", "140", "19", "2", "64", "141", "106", "23", "70", "49", "107", "0", "66", "48"];
pub const SHARDS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Single,
    Sharded,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shard {
    /// Less than [`SHARDS`].
    pub place: usize,
    layout: Layout,
}

impl Layout {
    fn count(self) -> usize {
        if self == Self::Single { 1 } else { SHARDS }
    }

    pub fn shards(self) -> impl Iterator<Item = Shard> {
        (0..self.count()).map(move |place| Shard { place, layout: self })
    }

    pub fn shard_of(self, session: &str) -> Shard {
        Shard { place: (hash(session.as_bytes()) % self.count() as u64) as usize, layout: self }
    }

    pub fn other(self) -> Self {
        if self == Self::Single { Self::Sharded } else { Self::Single }
    }
}

impl Shard {
    pub fn key(self, name: &str) -> String {
        match self.layout {
            Layout::Single => format!("de-monitor:{name}"),
            Layout::Sharded => format!("de-monitor:{{{}}}:{name}", TAGS[self.place]),
        }
    }

    /// A hash: see [`super::StoredSession`].
    pub fn session_key(self, id: &str) -> String {
        self.key(&format!("session:{id}"))
    }
}
