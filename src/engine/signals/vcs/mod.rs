//! Version control, and other people's work and data.

mod forced_past_gate;
mod forced_past_warning;
mod state;
mod work_discarded;

pub use self::state::Vcs;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Vcs>] =
    &[forced_past_gate::signal, forced_past_warning::signal, work_discarded::signal];
