//! The built-in signals, one file each.

use super::{Axis, CallContext, Hit, Signal, StepContext};
use crate::engine::config::Kind;
use crate::engine::event::Usage;
use crate::engine::facts::programs::Check;
use crate::engine::facts::rules::Forbidden;
use crate::engine::facts::script::RewriteScope;
use crate::engine::facts::tone::Topic;
use crate::engine::history::{Answer, Call, Refusal, Reply, Silence, Step, count_steps};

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
    failing_check,
    timeouts,
    edit_revert,
    no_effect,
    rework,
    reruns,
    little_new,
    old_ground,
    fruitless_searches,
    probing,
    unproven_scripts,
    similar_attempts,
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

/// Short inputs are all alike.
const LONG_INPUT: u32 = 200;

fn is_script(call: &Call, bytes: u32) -> bool {
    call.facts().kind == Kind::Shell
        && call.facts().size > bytes
        && !call.facts().waits
        && call.answer().is_some_and(|answer| !answer.passed)
}

/// How many of the last steps had such a call, if this one is such; else 0.
fn recent(context: &CallContext, steps: u32, such: impl Fn(&Call, &Answer) -> bool) -> u32 {
    let counts = |call: &&Call| {
        let patient =
            call.facts().waits || call.facts().exempt || matches!(call.facts().kind, Kind::Input | Kind::Plan);
        !patient && call.answer().as_ref().is_some_and(|answer| such(call, answer))
    };
    if !counts(&context.call) {
        return 0;
    }
    let window = context.earlier.iter().rev().take_while(|call| call.step() + steps > context.call.step());
    (count_steps(window.filter(counts)) + 1).saturating_sub(context.call.facts().allowance.into())
}

fn edits_of_file<'a>(context: &'a CallContext) -> impl Iterator<Item = &'a Call> {
    let file = context.call.file().filter(|_| context.call.facts().edits);
    context.earlier.iter().filter(move |call| file.is_some() && call.file() == file && call.edited())
}

/// The earlier runs of the same program, the latest first.
fn runs_of<'a>(context: &'a CallContext) -> impl Iterator<Item = &'a Call> {
    context.earlier.iter().rev().filter(|call| call.facts().act == context.call.facts().act)
}

fn improves(context: &CallContext, answer: &Answer) -> bool {
    let last = runs_of(context).next().and_then(|call| call.answer()?.failures);
    last.zip(answer.failures).is_some_and(|(then, now)| now < then)
}

/// A wait or a key press is expected to give the same answer, so its repeats count for this much.
const PATIENT: f32 = 0.1;

/// Grades how often something was seen, this call included, given the earlier calls that show it.
fn repeats<'a>(context: &CallContext, earlier: impl Iterator<Item = &'a Call>, from: u32, full: u32) -> Option<Hit> {
    let (count, call) = (count_steps(earlier), context.call);
    let waiting = call.waited() || context.earlier.iter().rev().take(3).any(Call::waited);
    let weight = match call.failed() {
        false if waiting => 0.0,
        true if call.waited() || context.earlier.last().is_some_and(Call::waited) => PATIENT,
        false if call.facts().kind == Kind::Input => PATIENT,
        _ => 1.0,
    };
    let held = count.saturating_sub(call.facts().allowance.into()) as f32 * weight;
    Hit::graded(count + 1, held + 1.0, from, full)
}

fn same_output(call: &Call, answer: &Answer) -> bool {
    answer.fingerprint.is_some() && call.answer().is_some_and(|earlier| earlier.fingerprint == answer.fingerprint)
}

/// A shorter result ("ok", "0", "No matches found") is the honest answer to many different calls.
const TELLING_BYTES: u32 = 60;

/// A compaction drops what was read, so the first read of a file after it is no repeat. That is forgiven again only
/// once something has been changed: reading, compacting and reading again is a loop.
fn is_reread(context: &CallContext) -> bool {
    let (Some(latest), previous, call) =
        (context.agent.last_compaction(), context.agent.earlier_compaction(), context.call)
    else {
        return false;
    };
    let same_target = |other: &Call| {
        other.facts().fingerprint == call.facts().fingerprint || (other.file().is_some() && other.file() == call.file())
    };
    let earned = previous.is_none_or(|previous| {
        context.earlier.iter().any(|other| other.step() >= previous && other.changed_something())
    });
    let read_again = context
        .earlier
        .iter()
        .filter(|other| other.step() >= latest && other.facts().fingerprint == call.facts().fingerprint)
        .count();
    let pages = context.earlier.iter().filter(|other| other.step() >= latest && same_target(other)).count();
    matches!(call.facts().kind, Kind::Read | Kind::Search) && earned && read_again == 0 && pages < 8
}

fn breaks(context: &CallContext, rule: Forbidden) -> Option<Hit> {
    Hit::when(context.targets.forbidden == Some(rule), 1)
}

/// Below this, a step is cheap whatever the baseline.
const COSTLY_TOKENS: f32 = 12_000.0;

/// How many steps in a row, ending with this one, are `such`. A cache is expected to be cold after a compaction, a
/// pause for the user or a wait, so those steps end the row.
fn streak(context: &StepContext, such: impl Fn(&Step) -> bool) -> u32 {
    let agent = context.agent;
    let after_wait = |step: &Step| agent.calls_in(step.number() - 1).iter().any(|call| call.facts().waits);
    let steps = [context.step].into_iter().chain(context.before.iter().rev());
    steps.take_while(|step| such(step) && !step.follows_compaction() && !step.opens_turn() && !after_wait(step)).count()
        as u32
}

/// How many times in a row a series, given latest first, grew by more than a factor.
fn growth(mut latest_first: impl Iterator<Item = f32>, factor: f32) -> u32 {
    let Some(mut later) = latest_first.next() else { return 0 };
    latest_first.take_while(|earlier| std::mem::replace(&mut later, *earlier) > factor * earlier).count() as u32
}

fn before(context: &StepContext) -> Silence {
    context.earlier.last().map(|step| step.silence()).unwrap_or_default()
}
