//! How a turn is conducted: silence, and replies that go round.

mod same_reply;
mod silent_calls;
mod silent_run;
mod state;
mod stop_hook_loop;

pub use self::state::Turns;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Turns>] =
    &[silent_run::signal, silent_calls::signal, same_reply::signal, stop_hook_loop::signal];
