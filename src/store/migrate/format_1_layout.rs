//! What stood where in format 1, under the names that format 2 gives it. This describes a released format: never
//! change an order here.

use rmpv::Value;

use super::shape::Shape::{self, Custom, Enum, List, Struct};
use super::shape::{items, map};

pub const AXES: &str = "tool_spam rule_violation loop_risk token_burn scope_creep context_switch approval_bypass";
pub const RESOURCES: &str = "steps tool_calls seconds tokens files";
pub const SIGNALS: &str = "silent_run silent_calls forbidden_tool forbidden_command forbidden_path repeated_brief \
    delegated_again same_call same_result known_lines unanswered_repeat identical_calls \
    same_error failure_streak failing_check timeouts edit_revert no_effect rework reruns \
    little_new old_ground fruitless_searches probing unproven_scripts similar_attempts \
    growing_command idle_calls repeated_narration setbacks same_reply spend_spike \
    cache_collapse swelling_output swelling_replies spend_rising outside_task mass_rewrite \
    closed_task hopping refused_act check_skipped";

const BUDGET: &Shape = &Struct(RESOURCES, &[]);
pub const PATH: &Shape = &Struct("parts scratch", &[]);
const PATHS: &Shape = &List(PATH);
const PROSE: &Shape = &Struct("fingerprint words sketch anchors setback", &[]);
const BRIEF: &Shape = &Struct("words verb anchors frame", &[]);
const REQUEST: &Shape = &Struct(
    "prose understood named allowed barred asks_rewrite bars_rewrite allows_skipping closes_task asks_retry",
    &[("prose", PROSE), ("named", PATHS), ("allowed", PATHS), ("barred", PATHS)],
);
const CALL_FACTS: &Shape = &Struct(
    "fingerprint tool label kind sketch size act edits change waits idle skips_check exempt allowance timeout acts",
    &[],
);
const TARGETS: &Shape = &Struct(
    "written touched read commands rewrite brief forbidden",
    &[("written", PATHS), ("touched", PATHS), ("read", PATHS), ("brief", BRIEF)],
);

const INVOCATION: &Shape = &Struct("facts targets", &[("facts", CALL_FACTS), ("targets", TARGETS)]);
const START: &Shape = &Struct("cwd host model profile mode budget", &[("budget", BUDGET)]);
const USAGE: &Shape = &Struct("input_tokens output_tokens cached_tokens", &[]);
const TONE: &Shape = &Struct("error trouble passed timed_out refused found_nothing failures", &[]);
const OUTPUT: &Shape = &Struct("fingerprint size lines tone error shape", &[("tone", TONE)]);
const FACT: &Shape = &Enum(&[
    ("Start", &Struct("start folder", &[("start", START), ("folder", PATH)])),
    ("Request", REQUEST),
    ("Message", &Struct("text usage", &[("text", PROSE), ("usage", USAGE)])),
    ("Call", &Struct("id call", &[("call", INVOCATION)])),
    ("Result", &Struct("id call output", &[("call", INVOCATION), ("output", OUTPUT)])),
    ("Approval", &Struct("id decision", &[])),
]);
const HINTS: &Shape = &Struct("hosted edits_alone supplement unmarked", &[]);
const BUDGET_PATCH: &Shape =
    &Struct("limits named", &[("limits", BUDGET), ("named", &Custom(|flags| resources(&flags)))]);
pub const CHANGE: &Shape = &Enum(&[
    ("Event", &Struct("agent ts id step can_inject labels hints fact", &[("hints", HINTS), ("fact", &Custom(fact))])),
    ("Patch", &Struct("muted budget", &[("budget", BUDGET_PATCH)])),
]);

const STEP: &Shape = &Struct(
    "number serial name opens_turn follows_compaction has_message takes_calls text spend silence readings levels \
     tripped",
    &[("text", PROSE), ("spend", &Custom(spend)), ("silence", &Struct("steps runs calls", &[]))],
);
const ANSWER: &Shape =
    &Struct("fingerprint size error failed passed timed_out found_nothing seen_before failures lines known_lines", &[]);
const CALL: &Shape = &Struct(
    "step number id facts file folder announced novel denied answer readings",
    &[("facts", CALL_FACTS), ("answer", ANSWER)],
);
const AGENT: &Shape = &Struct(
    "id steps calls details known_lines replies question turn_start turn_over compactions sends_messages \
     sends_results spend_baseline calls_made stale_from alarm",
    &[
        ("steps", &List(STEP)),
        ("calls", &List(CALL)),
        ("details", &List(&Struct("call started targets", &[("targets", TARGETS)]))),
        ("known_lines", &Struct("recent older", &[("recent", &Custom(sorted))])),
        ("replies", &List(&Struct("text question work", &[("text", PROSE), ("question", PROSE)]))),
        ("question", PROSE),
        ("alarm", &Struct("pending told degraded tripped watches ignored", &[])),
    ],
);
const TURN: &Shape = &Struct(
    "request delegations refusals edited task closed left compacted",
    &[
        ("request", REQUEST),
        ("delegations", &List(&Struct("serial brief", &[("brief", BRIEF)]))),
        ("refusals", &List(&Struct("serial fingerprint tool by_tool targets effect command", &[("targets", PATHS)]))),
        ("edited", PATHS),
        ("task", PATHS),
        ("closed", PATHS),
        ("left", PATHS),
    ],
);
const LEVELS: &Shape = &Struct(AXES, &[]);
const VERDICT: &Shape = &Struct(
    "session agent health status axes findings inject budget",
    &[
        ("axes", LEVELS),
        ("findings", &List(&Struct("axis signal tripped detail", &[]))),
        ("budget", &Struct("limit remaining fits", &[("limit", BUDGET), ("remaining", BUDGET)])),
    ],
);
const ANSWERED: &Shape = &Struct("id health axes whole", &[("axes", &Custom(shown_levels)), ("whole", VERDICT)]);
pub const DETECTORS: &Shape =
    &Struct("stamp agents turn answered", &[("agents", &List(AGENT)), ("turn", TURN), ("answered", &List(ANSWERED))]);

/// From a flag for each resource to the names of those that have it set.
pub fn resources(flags: &Value) -> Value {
    RESOURCES
        .split(' ')
        .zip(items(flags))
        .filter(|(_, flag)| flag.as_bool() == Some(true))
        .map(|(name, _)| name)
        .collect()
}

/// A nudge had no fields.
fn fact(fact: Value) -> Value {
    if fact.as_str() == Some("Nudge") { map([("Nudge", map([]))]) } else { FACT.name(fact) }
}

fn spend(spend: Value) -> Value {
    let counts = ["input", "output", "cached"].into_iter().zip(items(&spend[0]).cloned());
    map(counts.chain([("tokens", spend[1].clone()), ("baseline", spend[2].clone())]))
}

fn sorted(lines: Value) -> Value {
    let mut lines: Vec<_> = items(&lines).filter_map(Value::as_u64).collect();
    lines.sort_unstable();
    lines.into_iter().collect()
}

fn shown_levels(levels: Value) -> Value {
    LEVELS.name(items(&levels).filter_map(Value::as_f64).map(|level| (level * 1e4).round() / 1e4).collect())
}
