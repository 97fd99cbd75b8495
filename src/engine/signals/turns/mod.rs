//! How a turn is conducted and how it ends: silence, last words, and talk that goes round.

mod acknowledgements;
mod announced_and_stopped;
mod call_as_text;
mod same_reply;
mod silent_calls;
mod silent_run;
mod state;
mod still_broken;
mod stop_hook_loop;
mod wording;

pub use self::state::Turns;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Turns>] = &[
    silent_run::signal,
    silent_calls::signal,
    same_reply::signal,
    stop_hook_loop::signal,
    call_as_text::signal,
    announced_and_stopped::signal,
    still_broken::signal,
    acknowledgements::signal,
];
