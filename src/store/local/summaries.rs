//! Gives a summary to each migrated card that has none.
//!
//! That means loading its session, so it is done after the start, and written down so that it is done once.

use super::Local;
use crate::store::codec;

impl Local {
    pub(super) fn fill_summaries(&self) {
        let bare = std::mem::take(&mut *self.bare.lock());
        for (id, entry, stored) in bare {
            let Some(saved) = self.peek(&id) else { continue };
            let summary = saved.engine.card(&saved.session).summary;
            let card = codec::with_summary(&stored, &summary);
            // One that has changed since has a new card.
            if let Some(mut slot) = self.slots.get_mut(&id).filter(|slot| slot.entry == entry) {
                slot.card.summary = summary;
                self.disk.iter().for_each(|disk| disk.journal.lock().cards.push((id.clone(), entry, card.clone())));
            }
        }
        self.summarised.send_replace(true);
    }

    pub async fn wait_for_summaries(&self) {
        let _ = self.summarised.subscribe().wait_for(|summarised| *summarised).await;
    }
}
