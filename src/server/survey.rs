//! Goes through every session's card, away from the threads that answer hooks.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::App;
use crate::engine::view::Card;

/// Each kind of survey runs one at a time. So they never take the threads that load sessions, and a report never
/// keeps a new session from its lessons.
pub struct Lane(Arc<Semaphore>);

impl Default for Lane {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(1)))
    }
}

impl App {
    /// Returns the sum, and whether the cards were [current](crate::store::Cards::is_current).
    pub(super) async fn survey<T: Send + 'static>(
        &self,
        lane: &Lane,
        mut sum: T,
        add: impl Fn(&mut T, &str, &Card) + Send + 'static,
    ) -> (T, bool) {
        let turn = lane.0.clone().acquire_owned().await;
        let cards = self.store.cards().await;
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
