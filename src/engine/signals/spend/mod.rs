//! What responses cost.

mod cache;
mod cache_collapse;
mod spend_rising;
mod spend_spike;
mod state;
mod swelling_output;
mod swelling_replies;
mod trends;

pub use self::state::SpendWatch;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<SpendWatch>] = &[
    spend_spike::signal,
    cache_collapse::signal,
    swelling_output::signal,
    swelling_replies::signal,
    spend_rising::signal,
];
