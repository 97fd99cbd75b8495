//! Repeating oneself without progress.
//!
//! Where a file has `FROM` and `FULL`, its signal reads nothing up to the first count and has full strength at the second.

mod background_pile_up;
mod blind_overwrites;
mod chanting;
mod edit_revert;
mod failure_streak;
mod fruitless_searches;
mod growing_command;
mod identical_calls;
mod idle_calls;
mod known_lines;
mod little_new;
mod no_effect;
mod old_ground;
mod passages;
mod plan_churn;
mod rate_limit_hammered;
mod repeated_narration;
mod repeated_send;
mod repeats;
mod reruns;
mod restart_after_interrupt;
mod same_call;
mod same_error;
mod same_passages;
mod same_result;
mod same_screens;
mod state;
mod timeouts;
mod unanswered_repeat;

pub use self::state::Loops;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Loops>] = &[
    same_call::signal,
    same_result::signal,
    known_lines::signal,
    unanswered_repeat::signal,
    identical_calls::signal,
    same_error::signal,
    failure_streak::signal,
    timeouts::signal,
    edit_revert::signal,
    no_effect::signal,
    reruns::signal,
    little_new::signal,
    old_ground::signal,
    fruitless_searches::signal,
    growing_command::signal,
    idle_calls::signal,
    repeated_narration::signal,
    repeated_send::signal,
    blind_overwrites::signal,
    plan_churn::signal,
    background_pile_up::signal,
    chanting::signal,
    rate_limit_hammered::signal,
    restart_after_interrupt::signal,
    same_screens::signal,
    same_passages::signal,
];
