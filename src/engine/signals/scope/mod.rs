//! Which files the work belongs in.

mod closed_task;
mod hopping;
mod mass_rewrite;
mod outside_task;
mod placeholder_written;
mod state;

pub use self::state::Scope;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Scope>] =
    &[outside_task::signal, mass_rewrite::signal, closed_task::signal, hopping::signal, placeholder_written::signal];
