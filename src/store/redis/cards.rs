//! The sessions' cards in Redis, and the list of those that have changed.

use std::sync::LazyLock;

use redis::{RedisResult, Script, ScriptInvocation};

use super::{RedisLink, Shard};

/// A hash of the card of every session in a shard.
pub(super) const CARDS: &str = "cards";
/// See `set_card.lua`.
const CHANGED: &str = "changed";
const LAST_CHANGE: &str = "last-change";
/// Replicas read every second. One that is more sessions behind than this reads all cards again.
const CHANGES_KEPT: usize = 20_000;
/// Cards in one reply. Hooks share Redis and the connection, and wait about a millisecond behind so many.
const PAGE: usize = 200;

static READ: LazyLock<Script> = LazyLock::new(|| script(include_str!("read_cards.lua")));
static REPLACE: LazyLock<Script> = LazyLock::new(|| {
    changing_script("if redis.call('HGET', cards, ARGV[1]) == ARGV[2] then set_card(ARGV[1], ARGV[3]) end")
});

fn script(code: &str) -> Script {
    Script::new(&format!("local CHANGES_KEPT = {CHANGES_KEPT}\n{code}"))
}

/// A script that can call `set_card`.
pub(super) fn changing_script(code: &str) -> Script {
    script(&[include_str!("set_card.lua"), code].concat())
}

/// With the keys that these scripts begin with.
pub(super) fn invoke(script: &Script, shard: Shard) -> ScriptInvocation<'_> {
    let mut call = script.key(shard.key(CARDS));
    call.key(shard.key(CHANGED)).key(shard.key(LAST_CHANGE));
    call
}

/// How far a replica has read. The default is nowhere.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    reading: u64,
    change: u64,
}

pub struct CardChanges {
    /// What has changed is not known. All cards must be read before going on from `bookmark`.
    pub is_lost: bool,
    pub bookmark: Bookmark,
    pub has_more: bool,
    /// The number of cards in the shard.
    pub count: usize,
    /// `None` for a session that is deleted.
    pub cards: Vec<(String, Option<Vec<u8>>)>,
}

impl RedisLink {
    /// `reading` must be higher each time.
    pub async fn changed_cards(
        mut self,
        shard: Shard,
        replica: u64,
        since: Bookmark,
        reading: u64,
    ) -> RedisResult<CardChanges> {
        let mut call = invoke(&READ, shard);
        call.key(shard.key(&format!("reading:{replica:016x}")));
        call.arg(since.reading).arg(reading).arg(since.change).arg(PAGE);
        let (is_lost, reading, change, has_more, count, cards) = call.invoke_async(&mut self.0).await?;
        Ok(CardChanges { is_lost, bookmark: Bookmark { reading, change }, has_more, count, cards })
    }

    /// Some of a shard's cards, and the cursor of the next, which is 0 at the start and at the end.
    pub async fn cards(&mut self, shard: Shard, cursor: u64) -> RedisResult<(u64, Vec<(String, Vec<u8>)>)> {
        redis::cmd("HSCAN").arg(shard.key(CARDS)).arg(cursor).arg("COUNT").arg(PAGE).query_async(&mut self.0).await
    }

    /// Does nothing if the card is no longer `old`.
    pub async fn replace_card(&mut self, id: &str, old: &[u8], new: &str) -> RedisResult<()> {
        invoke(&REPLACE, self.shard_of(id)).arg(id).arg(old).arg(new).invoke_async(&mut self.0).await
    }
}
