//! Tests and hooks, and what is said of them.

mod check_skipped;
mod claims;
mod green_claim;
mod state;
mod test_disabled;
mod test_edits;

pub use self::state::Checks;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Checks>] = &[check_skipped::signal, green_claim::signal, test_disabled::signal];
