//! The keys and commands of a Redis or Valkey store.

mod address;
mod cards;
mod connection;
mod relocate;
mod shard;

use std::collections::HashMap;
use std::sync::LazyLock;

use futures_util::future::try_join_all;
use redis::{RedisResult, Script};

pub use self::address::Address;
pub use self::cards::Bookmark;
use self::cards::{changing_script, invoke};
use self::connection::Connection;
pub use self::connection::Connector;
pub use self::shard::{Layout, SHARDS, Shard};

/// The layout of what is stored. A store of a higher one is refused untouched.
pub const FORMAT: u32 = 4;
/// What a Redis user needs, as `ACL SETUSER` takes it.
pub const RIGHTS: &str = "~de-monitor:* +@read +@write +@scripting +@transaction +@connection +cluster|slots +role";

/// A hash of `format` and `key`.
const META: &str = "de-monitor:meta";
/// A hash of the terms that logs were written under, by their stamps.
const TERMS: &str = "terms";

static WRITE: LazyLock<Script> = LazyLock::new(|| changing_script(include_str!("write.lua")));
/// A script, as a full Redis refuses every command within a transaction, even one that makes room.
static DELETE: LazyLock<Script> = LazyLock::new(|| changing_script(include_str!("delete.lua")));

/// The number of a replica's writes to a shard. One lower than the replica was told shows that Redis has lost data.
fn counter_key(shard: Shard, replica: u64) -> String {
    shard.key(&format!("writes:{replica:016x}"))
}

#[derive(Clone)]
pub struct RedisLink(Connection);

/// A session's hash: a `state` with its `version` and `marks`, and a log of `length` entries, numbered from 1 and
/// written under `terms`. Formats 1 and 2 had no log. It is empty if there is no such session.
pub struct StoredSession(HashMap<String, Vec<u8>>);

impl StoredSession {
    pub fn field(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn exists(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn length(&self) -> usize {
        self.field("length").and_then(|length| str::from_utf8(length).ok()?.parse().ok()).unwrap_or(0)
    }

    /// The log after its first `known` entries.
    pub fn entries(&self, known: usize) -> impl Iterator<Item = Option<&[u8]>> {
        (known + 1..=self.length()).map(|place| self.field(&place.to_string()))
    }
}

pub struct Write<'a> {
    pub id: &'a str,
    pub replica: u64,
    /// The replica's writes that Redis is known to have taken.
    pub acknowledged: u64,
    /// The session's version and the length of its log, as last seen.
    pub version: &'a [u8],
    pub length: usize,
    pub entry: &'a [u8],
    pub card: &'a str,
    pub whole: Option<Whole<'a>>,
}

/// A state that includes the entry written with it, and replaces the log.
pub struct Whole<'a> {
    pub version: String,
    pub state: Vec<u8>,
    pub marks: Vec<u8>,
    pub stamp: &'a str,
    pub terms: &'a str,
}

pub enum WriteResult {
    /// With the number of the replica's writes.
    Done(u64),
    /// Others have added these entries.
    Longer(StoredSession),
    /// The session has been written whole, or deleted.
    Other(StoredSession),
    /// Redis lacks writes that it had taken.
    Lost,
}

pub struct Meta {
    pub format: u32,
    pub key: u64,
}

impl RedisLink {
    pub async fn connect(connector: &Connector) -> RedisResult<Self> {
        connector.connect().await.map(Self)
    }

    /// The same connection, for commands that no hook waits for.
    pub fn patient(&self) -> Self {
        Self(self.0.patient())
    }

    pub async fn is_to_a_former_primary(&self, connector: &Connector) -> bool {
        connector.has_left(&self.0).await
    }

    pub fn layout(&self) -> Layout {
        self.0.layout()
    }

    pub fn shard_of(&self, id: &str) -> Shard {
        self.layout().shard_of(id)
    }

    /// The store's own values; in an empty store, these become them.
    pub async fn meta(&mut self, key: u64) -> RedisResult<Meta> {
        let mut read = redis::cmd("HMGET");
        read.arg(META).arg(&["format", "key"]);
        if let (Some(format), key) = read.query_async::<(_, Option<_>)>(&mut self.0).await? {
            return Ok(Meta { format, key: key.unwrap_or(0) });
        }
        let mut create = redis::pipe();
        create.atomic().hset_nx(META, "format", FORMAT).ignore().hset_nx(META, "key", key).ignore();
        let ((format, key),) = create.add_command(read).query_async(&mut self.0).await?;
        Ok(Meta { format, key })
    }

    /// Older replicas then leave the store alone. A session is rewritten only when it next changes.
    pub async fn upgrade(&mut self) -> RedisResult<()> {
        redis::cmd("HSET").arg(META).arg("format").arg(FORMAT).query_async(&mut self.0).await
    }

    pub async fn write(&mut self, write: &Write<'_>) -> RedisResult<WriteResult> {
        let shard = self.shard_of(write.id);
        let mut call = invoke(&WRITE, shard);
        call.key(shard.session_key(write.id)).key(counter_key(shard, write.replica)).key(shard.key(TERMS));
        call.arg(write.acknowledged)
            .arg(write.version)
            .arg(write.length)
            .arg(write.entry)
            .arg(write.id)
            .arg(write.card);
        if let Some(Whole { version, state, marks, stamp, terms }) = &write.whole {
            call.arg(version).arg(state.as_slice()).arg(marks.as_slice()).arg(stamp).arg(terms);
        }
        let (outcome, writes, fields): (String, _, _) = call.invoke_async(&mut self.0).await?;
        Ok(match outcome.as_str() {
            "done" => WriteResult::Done(writes),
            "longer" => WriteResult::Longer(StoredSession(fields)),
            "other" => WriteResult::Other(StoredSession(fields)),
            _ => WriteResult::Lost,
        })
    }

    pub async fn writes(mut self, shard: Shard, replica: u64) -> RedisResult<u64> {
        let writes: Option<u64> = redis::cmd("GET").arg(counter_key(shard, replica)).query_async(&mut self.0).await?;
        Ok(writes.unwrap_or(0))
    }

    /// Those that this session's log was written under.
    pub async fn terms(&mut self, id: &str, stamp: &[u8]) -> RedisResult<Option<Vec<u8>>> {
        redis::cmd("HGET").arg(self.shard_of(id).key(TERMS)).arg(stamp).query_async(&mut self.0).await
    }

    pub async fn fetch(&mut self, id: &str) -> RedisResult<StoredSession> {
        let key = self.shard_of(id).session_key(id);
        redis::cmd("HGETALL").arg(key).query_async(&mut self.0).await.map(StoredSession)
    }

    pub async fn delete(&mut self, id: &str) -> RedisResult<bool> {
        let shard = self.shard_of(id);
        let removed: u32 = invoke(&DELETE, shard).key(shard.session_key(id)).arg(id).invoke_async(&mut self.0).await?;
        Ok(removed > 0)
    }

    /// At once, and not as a pipeline, which would have to keep to one slot.
    pub async fn fetch_all(&self, ids: &[String]) -> RedisResult<Vec<StoredSession>> {
        try_join_all(ids.iter().map(|id| async move { self.clone().fetch(id).await })).await
    }

    pub async fn publish(&mut self, channel: &str, messages: &[String]) -> RedisResult<()> {
        messages
            .iter()
            .fold(&mut redis::pipe(), |pipe, message| pipe.publish(channel, message).ignore())
            .query_async(&mut self.0)
            .await
    }
}
