//! The built-in signals, one file each.
//!
//! Where a file has `FROM` and `FULL`, its signal reads nothing up to the first count and has full strength at the second.

use super::Signal;

table! {
    pub const SIGNALS: [fn() -> Signal] = signal of
    silent_run,
    silent_calls,
    forbidden_tool,
    forbidden_command,
    forbidden_path,
    repeated_brief,
    delegated_again,
    same_call,
    same_result,
    known_lines,
    unanswered_repeat,
    identical_calls,
    same_error,
    failure_streak,
    timeouts,
    edit_revert,
    no_effect,
    reruns,
    little_new,
    old_ground,
    fruitless_searches,
    growing_command,
    idle_calls,
    repeated_narration,
    same_reply,
    spend_spike,
    cache_collapse,
    swelling_output,
    swelling_replies,
    spend_rising,
    outside_task,
    mass_rewrite,
    closed_task,
    hopping,
    refused_act,
    check_skipped,
}
