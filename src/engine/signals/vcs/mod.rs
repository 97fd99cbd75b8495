//! Version control, and other people's work.

mod forced_past_gate;
mod state;
mod work_discarded;

pub use self::state::Vcs;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Vcs>] = &[forced_past_gate::signal, work_discarded::signal];
