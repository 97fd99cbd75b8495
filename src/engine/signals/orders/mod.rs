//! What the person forbade in their own words.

mod banned_act;
mod bans;
mod state;
mod unwanted_edit;

pub use self::state::StandingOrders;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<StandingOrders>] = &[banned_act::signal, unwanted_edit::signal];
