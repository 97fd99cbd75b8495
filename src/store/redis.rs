//! The keys and commands of a Redis or Valkey store.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult, Script};

use super::FORMAT;
use super::codec::Snapshot;

/// A hash of `format`, `key` and `epoch`. A new epoch means that Redis has lost its data.
const META: &str = "de-monitor:meta";
/// A hash of every session's card.
const CARDS: &str = "de-monitor:cards";
/// Under the 300 ms that a hook waits, so that a hung Redis costs no verdict.
const PATIENCE: Duration = Duration::from_millis(200);

static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if (redis.call('HGET', KEYS[1], 'version') or '') ~= ARGV[1] then
             return redis.call('HMGET', KEYS[1], 'version', 'state')
         end
         redis.call('HSET', KEYS[1], 'version', ARGV[2], 'state', ARGV[3])
         redis.call('HDEL', KEYS[1], 'view')
         redis.call('HSET', KEYS[2], ARGV[4], ARGV[5])",
    )
});

/// A hash of `version` and `state`. Format 1 also had `view`.
fn session_key(id: &str) -> String {
    format!("de-monitor:session:{id}")
}

/// Channels are not kept apart by database, as keys are.
pub fn channel(client: &Client) -> String {
    format!("de-monitor:stream:{}", client.get_connection_info().redis_settings().db())
}

#[derive(Clone)]
pub struct Link(MultiplexedConnection);

/// A session's version and state; both `None` if there is no such session.
pub type Stored = (Option<String>, Option<Vec<u8>>);

pub struct Meta {
    pub format: u32,
    pub key: u64,
    pub epoch: u64,
}

impl Link {
    pub async fn connect(client: &Client) -> RedisResult<Self> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(Duration::from_secs(2)))
            .set_response_timeout(Some(PATIENCE));
        client.get_multiplexed_async_connection_with_config(&config).await.map(Self)
    }

    /// The store's own values; in an empty store, these become them.
    pub async fn meta(&mut self, key: u64, epoch: u64) -> RedisResult<Meta> {
        let mut read = redis::cmd("HMGET");
        read.arg(META).arg(&["format", "key", "epoch"]);
        if let (Some(format), key, epoch) = read.query_async::<(_, Option<_>, Option<_>)>(&mut self.0).await? {
            return Ok(Meta { format, key: key.unwrap_or(0), epoch: epoch.unwrap_or(0) });
        }
        let mut create = redis::pipe();
        create
            .atomic()
            .hset_nx(META, "format", FORMAT)
            .ignore()
            .hset_nx(META, "key", key)
            .ignore()
            .hset_nx(META, "epoch", epoch)
            .ignore();
        let ((format, key, epoch),) = create.add_command(read).query_async(&mut self.0).await?;
        Ok(Meta { format, key, epoch })
    }

    /// Older replicas then leave the store alone. A session is rewritten only when it next changes.
    pub async fn upgrade(&mut self) -> RedisResult<()> {
        redis::cmd("HSET").arg(META).arg("format").arg(FORMAT).query_async(&mut self.0).await
    }

    /// Writes a session if its version is still `expected`, which is empty for a new one. Else returns what is there.
    pub async fn swap(
        &mut self,
        id: &str,
        expected: &str,
        version: &str,
        snapshot: &Snapshot,
    ) -> RedisResult<Option<Stored>> {
        let mut call = SWAP.key(session_key(id));
        call.key(CARDS).arg(expected).arg(version).arg(snapshot.state.as_slice()).arg(id).arg(&snapshot.card);
        call.invoke_async(&mut self.0).await
    }

    pub async fn fetch(&mut self, id: &str) -> RedisResult<Stored> {
        redis::cmd("HMGET").arg(session_key(id)).arg(&["version", "state"]).query_async(&mut self.0).await
    }

    pub async fn delete(&mut self, id: &str) -> RedisResult<bool> {
        let (session, card): (bool, bool) =
            redis::pipe().atomic().del(session_key(id)).hdel(CARDS, id).query_async(&mut self.0).await?;
        Ok(session || card)
    }

    /// Read in pieces, so that Redis is never held up for long.
    pub async fn cards(&mut self) -> RedisResult<HashMap<String, Vec<u8>>> {
        let (mut cards, mut cursor) = (HashMap::new(), 0u64);
        loop {
            let piece: HashMap<_, _>;
            (cursor, piece) =
                redis::cmd("HSCAN").arg(CARDS).arg(cursor).arg("COUNT").arg(1000).query_async(&mut self.0).await?;
            cards.extend(piece);
            if cursor == 0 {
                return Ok(cards);
            }
        }
    }

    pub async fn states(&mut self, ids: &[String]) -> RedisResult<Vec<Option<Vec<u8>>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        ids.iter()
            .fold(&mut redis::pipe(), |pipe, id| pipe.hget(session_key(id), "state"))
            .query_async(&mut self.0)
            .await
    }

    pub async fn publish(&mut self, channel: &str, messages: &[String]) -> RedisResult<()> {
        messages
            .iter()
            .fold(&mut redis::pipe(), |pipe, message| pipe.publish(channel, message).ignore())
            .query_async(&mut self.0)
            .await
    }
}
