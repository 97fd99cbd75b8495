//! Handing work to subagents.

mod brief;
mod delegated_again;
mod repeated_brief;
mod spawning_subagents;
mod state;

pub use self::state::Delegations;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Delegations>] =
    &[repeated_brief::signal, delegated_again::signal, spawning_subagents::signal];
