//! A replica's copy of one session, and how it is brought into step with Redis.

use std::sync::Arc;

use super::log::{self, LogEntry, Numbered, Size, State};
use super::{Scorer, Shared};
use crate::engine::Engine;
use crate::engine::session::Session;
use crate::store::change::Applied;
use crate::store::codec::Snapshot;
use crate::store::random;
use crate::store::redis::{RedisLink, StoredSession, Whole, Write, WriteResult};

/// Changes to one session that are kept through an outage.
const UNSENT: usize = 2000;
/// After losing this many races in a row, changes are left for the upkeep to send.
const ATTEMPTS: usize = 64;
/// A session is written whole once its log outweighs its state, or has so many changes that it is slow to apply.
const LOG_CHANGES: usize = 512;
const SMALL_LOG_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct SessionReplica {
    /// What Redis held when this replica last wrote or read it, and in which of the replica's epochs.
    confirmed: Option<State>,
    /// What `confirmed` and `ahead` are scored under.
    scorer: Option<Arc<Scorer>>,
    place: LogPosition,
    epoch: u64,
    /// `confirmed` with the changes since, while there are any.
    ahead: Option<State>,
    /// Those of them that Redis has taken. `confirmed` is needed only after a lost race, and gets them only then: keeping
    /// it up to date would take a copy of the whole session for each request.
    sent: Vec<Numbered>,
    unsent: Vec<Numbered>,
    /// `ahead` has more than that, as the oldest were let go.
    overflowed: bool,
    /// It is to be deleted from Redis before anything is written.
    pub deleted: bool,
    /// What Redis holds cannot be read and must not be overwritten, so the session lives only here.
    pub unreadable: bool,
}

/// Where a session stands in Redis.
#[derive(Default)]
struct LogPosition {
    version: Vec<u8>,
    length: usize,
    state_bytes: usize,
    log: Size,
    /// The log was written under this replica's terms, and leads to `confirmed`.
    can_append: bool,
}

impl SessionReplica {
    pub fn deleted(is_pending: bool) -> Self {
        Self { deleted: is_pending, ..Self::default() }
    }

    pub fn session(&self) -> Option<&Session> {
        self.ahead.as_ref().or(self.confirmed.as_ref()).map(|state| &state.session)
    }

    pub fn last_seen(&self) -> u64 {
        self.session().map_or(0, |session| session.record().presence.last_seen())
    }

    /// Redis has lost data since it confirmed this.
    fn is_in_doubt(&self, epoch: u64) -> bool {
        self.confirmed.is_some() && self.epoch != epoch
    }

    /// Whether it may have something that Redis lacks.
    pub fn is_unsaved(&self, epoch: u64) -> bool {
        self.deleted || !self.unsent.is_empty() || self.is_in_doubt(epoch)
    }

    pub fn has_log(&self) -> bool {
        self.place.log.changes > 0
    }

    /// Applies a change and keeps it for sending, unless there is no session and it opens none.
    pub fn add(&mut self, id: &str, engine: &Engine, mut change: Numbered) -> Option<Applied> {
        // One that has lost a race is judged anew, after the changes that won it.
        change.rulings = None;
        let effect = self.apply(id, engine, &change)?;
        if !self.unreadable {
            change.rulings = Some(effect.rulings().into_iter().cloned().collect());
            self.unsent.push(change);
        }
        Some(effect)
    }

    fn apply(&mut self, id: &str, engine: &Engine, change: &Numbered) -> Option<Applied> {
        if self.ahead.is_none() {
            self.ahead = self.confirmed.clone().or_else(|| change.change.opens_session().then(|| State::new(id)));
        }
        self.ahead.as_mut()?.apply(engine, change)
    }

    /// Makes `confirmed` what Redis held at this replica's last write.
    fn confirm_sent(&mut self) {
        let Some((state, scorer)) = self.confirmed.as_mut().zip(self.scorer.as_ref()) else { return };
        for change in self.sent.drain(..) {
            state.apply(&scorer.engine, &change);
        }
    }

    /// Lets go of unsent changes over the cap. They are lost only if another replica writes first.
    pub fn trim(&mut self) {
        self.overflowed |= self.unsent.drain(..self.unsent.len().saturating_sub(UNSENT)).count() > 0;
    }
}

/// The effects of the unsent changes, by their numbers, after they had to be applied again.
pub type Redone = Option<Vec<(u64, Applied)>>;

impl Shared {
    /// Brings a copy under the present settings, and returns them. They may change at any await, so a step of work
    /// keeps to those that it was given.
    pub(super) fn align(&self, copy: &mut SessionReplica) -> Arc<Scorer> {
        let now = self.scorer.load_full();
        if copy.scorer.as_ref().is_some_and(|then| then.stamp != now.stamp) {
            copy.confirm_sent();
            copy.confirmed.iter_mut().chain(&mut copy.ahead).for_each(|state| now.engine.adopt(&mut state.session));
            // A log has one set of terms.
            copy.place.can_append = false;
        }
        copy.scorer = Some(now.clone());
        now
    }

    /// Brings Redis up to date with a copy, as far as it can be reached. `fold` replaces the log with a state.
    pub(super) async fn send(&self, id: &str, copy: &mut SessionReplica, fold: bool) -> Redone {
        let mut redone = None;
        self.try_send(id, copy, fold, &mut redone).await;
        redone
    }

    async fn try_send(&self, id: &str, copy: &mut SessionReplica, fold: bool, redone: &mut Redone) -> Option<()> {
        let mut link = self.link()?;
        if copy.deleted {
            self.survive(link.delete(id).await)?;
            copy.deleted = false;
        }
        for _ in 0..ATTEMPTS {
            let progress = self.written.of(link.shard_of(id));
            if copy.is_in_doubt(progress.epoch) {
                *redone = self.refresh(&mut link, id, copy).await?.or(redone.take());
            }
            let scorer = self.align(copy);
            let is_due = copy.is_unsaved(progress.epoch) || fold && copy.has_log();
            let Some(state) = copy.ahead.as_ref().or(copy.confirmed.as_ref()).filter(|_| is_due) else { break };
            let (place, entry) = (&copy.place, log::encode(&LogEntry { changes: &copy.unsent }));
            let log = Size { changes: place.log.changes + copy.unsent.len(), bytes: place.log.bytes + entry.len() };
            let is_long = log.changes > LOG_CHANGES || log.bytes > place.state_bytes.max(SMALL_LOG_BYTES);
            let (card, whole) = if fold || is_long || copy.overflowed || !place.can_append {
                let Snapshot { state: bytes, card } = Snapshot::of(&state.session, &scorer.engine);
                let (version, marks) = (format!("{:016x}", random()), log::encode(&state.marks));
                (card, Some(Whole { version, state: bytes, marks, stamp: &scorer.stamp, terms: &scorer.terms }))
            } else {
                (serde_json::to_string(&scorer.engine.card(&state.session)).unwrap_or_default(), None)
            };
            let write = Write {
                id,
                replica: self.replica,
                acknowledged: progress.writes,
                version: &place.version,
                length: place.length,
                entry: &entry,
                card: &card,
                whole,
            };
            match self.survive(link.write(&write).await)? {
                WriteResult::Done(writes) => {
                    self.written.note_written(progress, writes);
                    match write.whole {
                        Some(Whole { version, state, .. }) => {
                            let (version, log) = (version.into(), Size::default());
                            copy.place =
                                LogPosition { version, length: 1, state_bytes: state.len(), log, can_append: true };
                            copy.confirmed = copy.ahead.take().or(copy.confirmed.take());
                            copy.sent = Vec::new();
                        }
                        None => {
                            copy.place.length += 1;
                            copy.place.log = log;
                            copy.sent.append(&mut copy.unsent);
                        }
                    }
                    (copy.epoch, copy.unsent, copy.overflowed) = (progress.epoch, Vec::new(), false);
                    break;
                }
                WriteResult::Lost => self.written.note_loss(progress),
                WriteResult::Longer(news) if self.catch_up_on(copy, &news) => *redone = Some(self.redo(id, copy)),
                WriteResult::Longer(_) => *redone = self.refresh(&mut link, id, copy).await?.or(redone.take()),
                WriteResult::Other(stored) => {
                    *redone = self.take(&mut link, id, copy, &stored).await?.or(redone.take())
                }
            }
        }
        Some(())
    }

    /// Applies what others have added to the log. Returns false if the session has to be read whole.
    fn catch_up_on(&self, copy: &mut SessionReplica, news: &StoredSession) -> bool {
        let scorer = self.align(copy);
        copy.confirm_sent();
        let SessionReplica { confirmed: Some(state), place: place @ LogPosition { can_append: true, .. }, .. } = copy
        else {
            return false;
        };
        place.can_append = log::replay(news, place.length, &scorer.engine, state, &mut place.log).is_ok();
        if place.can_append {
            place.length = news.length();
        }
        place.can_append
    }

    /// `None` in an outage.
    pub(super) async fn refresh(&self, link: &mut RedisLink, id: &str, copy: &mut SessionReplica) -> Option<Redone> {
        let stored = self.survive(link.fetch(id).await)?;
        self.take(link, id, copy, &stored).await
    }

    /// Takes what Redis holds, unless that has lost what this copy has.
    async fn take(
        &self,
        link: &mut RedisLink,
        id: &str,
        copy: &mut SessionReplica,
        stored: &StoredSession,
    ) -> Option<Redone> {
        let scorer = self.align(copy);
        copy.confirm_sent();
        let (loaded, epoch) = (self.load(link, id, stored, &scorer).await?, self.written.epoch());
        let (theirs, log) = loaded.map_or((None, Size::default()), |(state, log)| (Some(state), log));
        copy.unreadable = stored.exists() && theirs.is_none();
        copy.place = LogPosition {
            version: stored.field("version").unwrap_or_default().into(),
            length: stored.length(),
            state_bytes: stored.field("state").map_or(0, <[u8]>::len),
            log,
            can_append: stored.field("terms") == Some(scorer.stamp.as_bytes()),
        };
        let is_in_doubt = copy.is_in_doubt(epoch) && !copy.unreadable;
        match (copy.confirmed.as_mut().filter(|_| is_in_doubt), theirs) {
            (Some(_), None) => return Some(None),
            (Some(own), Some(theirs)) if !theirs.marks.cover(&own.marks) && own.events() >= theirs.events() => {
                copy.place.can_append = false;
                if own.marks.cover(&theirs.marks) {
                    return Some(None);
                }
                // Others have written on top of the loss, and their changes are in the log.
                let _ = log::replay(stored, 0, &scorer.engine, own, &mut Size::default());
                if !own.marks.cover(&theirs.marks) {
                    self.condition.count_drop();
                }
            }
            (own, theirs) => {
                if own.zip(theirs.as_ref()).is_some_and(|(own, theirs)| !theirs.marks.cover(&own.marks)) {
                    self.condition.count_drop();
                }
                (copy.confirmed, copy.epoch) = (theirs, epoch);
            }
        }
        Some(Some(self.redo(id, copy)))
    }

    /// Applies the unsent changes to a new confirmed state. Those that it includes did land, though no reply said so.
    fn redo(&self, id: &str, copy: &mut SessionReplica) -> Vec<(u64, Applied)> {
        if std::mem::take(&mut copy.overflowed) {
            self.condition.count_drop();
        }
        copy.ahead = None;
        let scorer = self.align(copy);
        let mut changes = std::mem::take(&mut copy.unsent);
        changes.retain(|change| !copy.confirmed.as_ref().is_some_and(|state| state.marks.include(change)));
        changes.into_iter().filter_map(|change| Some((change.number, copy.add(id, &scorer.engine, change)?))).collect()
    }
}
