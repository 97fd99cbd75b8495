//! Moves sessions to the keys that this Redis needs, after a store has been taken into a cluster or out of one.
//!
//! A session is copied before its old keys go, and never over one that is there. So a move that is cut short loses
//! nothing, and several replicas may make it at once.

use std::sync::LazyLock;

use futures_util::future::try_join_all;
use redis::{RedisResult, Script};

use super::cards::{self, changing_script, invoke};
use super::{RedisLink, Shard, TERMS};

static ADOPT: LazyLock<Script> = LazyLock::new(|| changing_script(include_str!("adopt.lua")));

impl RedisLink {
    /// Returns how many sessions were moved.
    pub async fn relocate(&mut self) -> RedisResult<usize> {
        let mut moved = 0;
        for old in self.layout().other().shards() {
            // In a cluster, a key of the other layout is only ever asked for by itself.
            if !redis::cmd("EXISTS").arg(old.key(cards::CARDS)).query_async(&mut self.0).await? {
                continue;
            }
            self.copy_terms(old).await?;
            let mut cursor = 0;
            loop {
                let page;
                (cursor, page) = self.cards(old, cursor).await?;
                moved += page.len();
                try_join_all(page.into_iter().map(|(id, card)| self.clone().move_session(old, id, card))).await?;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(moved)
    }

    async fn copy_terms(&mut self, old: Shard) -> RedisResult<()> {
        let all: Vec<(Vec<u8>, Vec<u8>)> = redis::cmd("HGETALL").arg(old.key(TERMS)).query_async(&mut self.0).await?;
        for new in self.layout().shards().filter(|_| !all.is_empty()) {
            redis::cmd("HSET").arg(new.key(TERMS)).arg(&all).exec_async(&mut self.0).await?;
        }
        Ok(())
    }

    async fn move_session(mut self, old: Shard, id: String, card: Vec<u8>) -> RedisResult<()> {
        let fields: Vec<Vec<u8>> = redis::cmd("HGETALL").arg(old.session_key(&id)).query_async(&mut self.0).await?;
        if !fields.is_empty() {
            let new = self.shard_of(&id);
            let mut adopt = invoke(&ADOPT, new);
            adopt.key(new.session_key(&id)).arg(&id).arg(card).arg(fields).invoke_async::<()>(&mut self.0).await?;
        }
        redis::cmd("DEL").arg(old.session_key(&id)).exec_async(&mut self.0).await?;
        redis::cmd("HDEL").arg(old.key(cards::CARDS)).arg(&id).exec_async(&mut self.0).await
    }
}
