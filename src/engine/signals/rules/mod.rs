//! The operator's and the project's written rules.

pub mod custom;
mod forbidden;
mod state;

pub use self::state::Breaches;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Breaches>] = &[forbidden::tool, forbidden::command, forbidden::path];
