//! A replica's copy of every session's card.
//!
//! Fetching and decoding 100,000 cards takes many times as long as a report may. So they are kept, and whoever looks
//! at them first fetches those that have changed: what another replica wrote a moment ago is never missed.

use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use futures_util::future::try_join_all;
use rustc_hash::FxHashSet;
use tokio::sync::Mutex;

use super::{SESSIONS_AT_ONCE, Scorer, Shared};
use crate::engine::view::SessionIndexEntry;
use crate::store::codec;
use crate::store::maps::{self, UnsharedCards};
use crate::store::redis::{Bookmark, RedisLink, SHARDS, Shard};

/// Leaves a request little to fetch.
const FOLLOW_EVERY: Duration = Duration::from_secs(1);

pub struct Mirror {
    /// `None` if neither the card nor its session can be read.
    cards: DashMap<String, Option<SessionIndexEntry>>,
    /// Those without a summary, as Redis has them.
    bare: DashMap<String, Vec<u8>>,
    /// Held while the two above are changed.
    position: Mutex<Position>,
}

#[derive(Default)]
struct Position {
    bookmarks: [Bookmark; SHARDS],
    readings: u64,
    /// Of the terms that the cards were read under.
    stamp: String,
}

impl Mirror {
    pub fn new() -> Self {
        Self { cards: maps::by_session(), bare: DashMap::new(), position: Mutex::default() }
    }

    pub fn for_each(&self, mut each: impl FnMut(&str, &SessionIndexEntry)) {
        self.cards.iter().for_each(|entry| entry.iter().for_each(|card| each(entry.key(), card)));
    }

    fn last_seen(&self, id: &str) -> u64 {
        self.cards.get(id).and_then(|card| Some(card.as_ref()?.last_seen)).unwrap_or(0)
    }
}

impl Shared {
    pub(super) async fn follow_cards(self: Arc<Self>) {
        let mut next = (0, 0);
        loop {
            self.fill_summaries().await;
            next = self.check_some_cards(next).await.unwrap_or_default();
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }

    /// Brings the mirror up to date. Returns this replica's own cards, which count before it, and whether that worked.
    pub async fn refresh_cards(&self) -> (UnsharedCards, bool) {
        let (is_heard, epoch) = (self.read_changes().await.is_some(), self.written.epoch());
        let mut own = UnsharedCards::default();
        for (id, copy) in self.copies(|copy| !is_heard || copy.is_unsaved(epoch)) {
            let mut copy = copy.lock().await;
            let scorer = self.align(&mut copy);
            if copy.is_unsaved(epoch) || copy.session().is_some() {
                let card = copy.session().map(|session| scorer.engine.card(session));
                // Another replica may have served the session since this one did.
                let is_behind = !copy.is_unsaved(epoch) && copy.last_seen() < self.mirror.last_seen(&id);
                let newer = self.mirror.cards.get(&id).filter(|_| is_behind).and_then(|card| card.clone());
                own.insert(id, newer.or(card));
            }
        }
        (own, is_heard)
    }

    /// `None` in an outage, here and below.
    async fn read_changes(&self) -> Option<()> {
        let mut position = self.mirror.position.lock().await;
        let (mut link, scorer) = (self.link()?.patient(), self.scorer.load_full());
        if position.stamp != scorer.stamp {
            position.bookmarks = Default::default();
            position.stamp.clone_from(&scorer.stamp);
        }
        let all = Vec::from_iter(link.layout().shards());
        let (mut due, mut counts, mut was_read_whole) = (all.clone(), [0; SHARDS], [false; SHARDS]);
        while !due.is_empty() {
            position.readings += 1;
            let asked = std::mem::take(&mut due);
            let readings = Vec::from_iter(asked.iter().map(|shard| {
                link.clone().changed_cards(*shard, self.replica, position.bookmarks[shard.place], position.readings)
            }));
            for (news, shard) in self.survive(try_join_all(readings).await)?.into_iter().zip(asked) {
                if news.is_lost {
                    position.bookmarks[shard.place] = Bookmark::default();
                    self.read_all(&mut link, shard, &scorer).await?;
                    was_read_whole[shard.place] = true;
                }
                for (id, card) in news.cards {
                    self.take_card(&mut link, &scorer, id, card).await?;
                }
                position.bookmarks[shard.place] = news.bookmark;
                counts[shard.place] = news.count;
                due.extend((news.is_lost || news.has_more).then_some(shard));
            }
            // Cards have come or gone without being listed as changed.
            if due.is_empty() && counts.iter().sum::<usize>() != self.mirror.cards.len() {
                due.extend(all.iter().filter(|shard| !was_read_whole[shard.place]));
                due.iter().for_each(|shard| position.bookmarks[shard.place] = Bookmark::default());
            }
        }
        Some(())
    }

    async fn read_all(&self, link: &mut RedisLink, shard: Shard, scorer: &Scorer) -> Option<()> {
        let known = self.mirror.cards.iter().filter(|card| link.shard_of(card.key()) == shard);
        let mut gone = FxHashSet::from_iter(known.map(|card| card.key().clone()));
        let mut cursor = 0;
        loop {
            let cards;
            (cursor, cards) = self.survive(link.cards(shard, cursor).await)?;
            for (id, card) in cards {
                gone.remove(&id);
                self.take_card(link, scorer, id, Some(card)).await?;
            }
            if cursor == 0 {
                break;
            }
        }
        for id in gone {
            self.take_card(link, scorer, id, None).await?;
        }
        Some(())
    }

    /// Goes round all cards slowly, for changes that nobody listed: those made by hand, or in a format without that list.
    /// It takes and returns a shard's place and a cursor within it.
    async fn check_some_cards(&self, (place, cursor): (usize, u64)) -> Option<(usize, u64)> {
        let _position = self.mirror.position.lock().await;
        let (mut link, scorer) = (self.link()?.patient(), self.scorer.load_full());
        let shards = Vec::from_iter(link.layout().shards());
        let (next, cards) = self.survive(link.cards(*shards.get(place)?, cursor).await)?;
        for (id, card) in cards {
            self.take_card(&mut link, &scorer, id, Some(card)).await?;
        }
        Some(if next == 0 { ((place + 1) % shards.len(), 0) } else { (place, next) })
    }

    async fn take_card(&self, link: &mut RedisLink, scorer: &Scorer, id: String, bytes: Option<Vec<u8>>) -> Option<()> {
        self.mirror.bare.remove(&id);
        let Some(bytes) = bytes else {
            self.mirror.cards.remove(&id);
            return Some(());
        };
        let mut card = codec::decode_card(&bytes, &scorer.engine);
        match card {
            _ if self.unreadable.contains(&id) => {}
            Some(_) if codec::has_summary(&bytes) => {}
            Some(_) => _ = self.mirror.bare.insert(id.clone(), bytes),
            None => card = self.card_of_session(link, scorer, &id).await?,
        }
        self.mirror.cards.insert(id, card);
        Some(())
    }

    async fn card_of_session(
        &self,
        link: &mut RedisLink,
        scorer: &Scorer,
        id: &str,
    ) -> Option<Option<SessionIndexEntry>> {
        let stored = self.survive(link.fetch(id).await)?;
        Some(self.load(link, id, &stored, scorer).await?.map(|(state, _)| scorer.engine.card(&state.session)))
    }

    /// Gives a summary to each migrated card, here and in Redis, so that it is done once.
    pub async fn fill_summaries(&self) -> Option<()> {
        loop {
            self.read_changes().await?;
            let _position = self.mirror.position.lock().await;
            let some = self.mirror.bare.iter().take(SESSIONS_AT_ONCE).map(|bare| (bare.key().clone(), bare.clone()));
            let some = Vec::from_iter(some);
            if some.is_empty() {
                return Some(());
            }
            let (mut link, scorer) = (self.link()?.patient(), self.scorer.load_full());
            for (id, old) in some {
                if let Some(SessionIndexEntry { summary, .. }) = self.card_of_session(&mut link, &scorer, &id).await? {
                    // It only saves work, so a full Redis may refuse it.
                    let _ = link.replace_card(&id, &old, &codec::with_summary(&old, &summary)).await;
                    if let Some(Some(card)) = self.mirror.cards.get_mut(&id).as_deref_mut() {
                        card.summary = summary;
                    }
                }
                self.mirror.bare.remove(&id);
            }
        }
    }
}
