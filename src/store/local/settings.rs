//! Changes the settings of a store that is in use. No event waits for it.

use std::sync::Arc;

use super::Local;
use crate::config::Limits;
use crate::engine::Engine;
use crate::store::change::Change;
use crate::store::sqlite::Database;
use crate::store::{codec, journal, now, terms_of};

impl Local {
    /// Returns whether the terms are other than before.
    pub async fn reconfigure(self: &Arc<Self>, engine: Arc<Engine>, limits: Limits) -> bool {
        *self.limits.lock() = limits;
        // What a kill left has to be applied under the terms that the server started with.
        self.wait_for_recovery().await;
        let terms = terms_of(&engine);
        let has_changed = terms != terms_of(&self.engine.load());
        {
            let mut journal = self.disk.as_ref().map(|disk| disk.journal.lock());
            if let Some(journal) = journal.as_mut().filter(|_| has_changed) {
                let after = journal.last;
                journal.terms.push((after, terms));
            }
            self.engine.store(engine);
        }
        let local = self.clone();
        let adopt_all = move || {
            local.adopt_live_sessions();
            local.adopt_saved_cards();
        };
        if has_changed {
            let _ = tokio::task::spawn_blocking(adopt_all).await;
        }
        has_changed
    }

    fn adopt_live_sessions(&self) {
        let live = self.slots.iter().filter(|slot| slot.live.is_some()).map(|slot| slot.key().clone());
        for id in Vec::from_iter(live) {
            let (change, now) = (Change::Adopt, now());
            // One that has left memory meanwhile is adopted when it is loaded.
            let _ = journal::encode(&id, now, Some(&change), |entry| self.apply(&id, &change, now, entry));
        }
    }

    /// From the file, not from memory: a saved session has its scores again if its profile has come back.
    fn adopt_saved_cards(&self) {
        let (Some(disk), engine) = (&self.disk, self.engine.load_full()) else { return };
        let adopt = |id: String, entry, card: &[u8]| {
            let slot = self.slots.get_mut(&id).filter(|slot| slot.live.is_none() && slot.saved == entry);
            if let Some((mut slot, mut card)) = slot.zip(codec::decode_card(card, &engine)) {
                // The file may not have it yet.
                card.summary = std::mem::take(&mut slot.card.summary);
                slot.card = card;
            }
        };
        // A connection of its own, so that no session waits to be loaded.
        if let Err(error) = Database::reader(&disk.path).and_then(|database| database.cards(adopt)) {
            tracing::warn!("the list of sessions may show scores from earlier settings: {error}");
        }
    }
}
