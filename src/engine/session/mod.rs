//! One session: its totals, budget and timeline, and what is delivered to its agents.

mod advice;
pub mod budget;
mod draft;
mod injection;
mod intake;
pub mod jobs;
mod judge;
mod lasting;
pub mod record;
mod retries;
pub mod spans;
mod stall;
mod state;
mod stops;
pub mod streak;
pub mod verdict;

pub use self::intake::Incoming;
pub use self::state::Session;
