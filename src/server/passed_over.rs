//! Logs why input was accepted and then not used, once for each cause. An agent would repeat it with every call.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

const CAUSES: usize = 1000;

#[derive(Default)]
pub struct PassedOver(Mutex<FxHashSet<String>>);

impl PassedOver {
    pub fn note(&self, what: &str, cause: &str) {
        let message = format!("passed over {what}: {cause}");
        // A place in a payload is no other cause.
        let (key, mut logged) = (message.replace(|letter: char| letter.is_ascii_digit(), ""), self.0.lock());
        if logged.len() < CAUSES && logged.insert(key) {
            tracing::warn!("{message} (logged only once)");
        }
    }
}
