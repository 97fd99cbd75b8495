//! Goes through every session's card, away from the threads that answer hooks.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::engine::view::SessionIndexEntry;
use crate::store::Store;

/// Each kind of survey runs one at a time. So they never take the threads that load sessions, and a report never
/// keeps a new session from its lessons.
#[derive(Default)]
pub struct Surveys {
    pub reporting: Lane,
    pub teaching: Lane,
}

pub struct Lane(Arc<Semaphore>);

impl Default for Lane {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(1)))
    }
}

impl Lane {
    /// Returns the sum, and whether the cards were [current](crate::store::SessionIndex::is_current).
    pub(super) async fn survey<T: Send + 'static>(
        &self,
        store: &Store,
        mut sum: T,
        add: impl Fn(&mut T, &str, &SessionIndexEntry) + Send + 'static,
    ) -> (T, bool) {
        let turn = self.0.clone().acquire_owned().await;
        let cards = store.cards().await;
        let add_all = move || {
            cards.for_each(|id, card| add(&mut sum, id, card));
            // Held until now, as this goes on even if the request is given up.
            drop(turn);
            (sum, cards.is_current)
        };
        match tokio::task::spawn_blocking(add_all).await.map_err(|error| error.try_into_panic()) {
            Ok(surveyed) => surveyed,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The server is stopping, and drops this task next.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
