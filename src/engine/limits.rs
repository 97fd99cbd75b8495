//! The caps that several parts of the engine share. A signal's own are beside it.
//! `docs/limits.md` lists them for users.

/// Bytes in a session, agent, event, step or call id, and in a tool's name.
pub const ID_BYTES: usize = 256;
/// Events in one request.
pub const BATCH_EVENTS: usize = 10_000;
/// Labels on one session.
pub const LABELS: usize = 16;
/// Bytes in a label's key or value.
pub const LABEL_BYTES: usize = 256;
/// Bytes kept of `cwd`, `host` and `model`.
pub const DETAIL_BYTES: usize = 1024;
/// Agents followed in one session.
pub const AGENTS: usize = 64;
/// Steps of one agent that signals look back on. Loops in real runs come round well within it.
pub const STEPS: usize = 48;
/// Steps whose narration is compared with the latest. An agent that repeats itself does so well within it.
pub const NARRATED_STEPS: usize = 20;
/// Closing replies of one agent that are compared with its latest.
pub const REPLIES: usize = 8;
/// An event that comes this many steps late moves no axis. Anything older has all but left the averages.
pub const LATE_STEPS: u32 = 8;
/// Calls of one agent that signals look back on, open ones included.
pub const CALLS: usize = 512;
/// Calls that were let go at that cap, and are still known by their ids.
pub const FORGOTTEN_CALLS: usize = 16_384;
/// Points in a session's timeline.
pub const TIMELINE: usize = 1000;
/// STOPs kept in full for the timeline.
pub const STOPS: usize = 100;
/// Notes kept for the operator.
pub const NOTES: usize = 32;
/// The latest verdicts that are kept whole for a retry, and the earlier ones that are kept for their texts.
pub const RETRIED_VERDICTS: usize = 2;
pub const RETRIED_TEXTS: usize = 100;
/// Spans remembered, so that a batch that is exported again changes nothing.
pub const SPAN_IDS: usize = 32_768;
/// Traces by which a conversation is found, when their spans come again without its id.
pub const TRACES: usize = 16;
/// Distinct edited files counted against a budget.
pub const FILES: usize = 10_000;
/// Briefs, refusals and each set of files tracked for a turn.
pub const TURN_ITEMS: usize = 64;
/// Words taken from a command that is given as a list.
pub const ARGUMENTS: usize = 1024;
/// Commands of one script that are held against the user's bans.
pub const BANNABLE_COMMANDS: usize = 16;
/// Paths taken from one call or one request.
pub const PATHS: usize = 32;
/// Bytes in a project's settings, as a file or as JSON.
pub const SETTINGS_BYTES: usize = 32 << 10;
/// Of a project: the entries in each list of rules and in `tools`, and the wildcards in all of them together.
pub const PROJECT_GLOBS: usize = 256;
/// A folder's file, and those above it.
pub const PROJECT_FILES: usize = 8;
/// Payloads of hooks that are known if they come again. A hook repeats one at once, or never.
pub const PAYLOAD_IDS: usize = 16;
/// Custom rules, and own axes, in one file.
pub const OWN_ITEMS: usize = 32;
/// Characters in what a custom rule or an own axis says. It keeps a STOP under 400 characters.
pub const SAY_CHARACTERS: usize = 220;
/// Memory of all the compiled patterns that bear on a session.
pub const PATTERN_BYTES: usize = 8 << 20;
/// Bytes of a text that the operator's patterns read.
pub const MATCHED_BYTES: usize = 1 << 20;
/// WRAP UPs and NOTEs kept for the timeline.
pub const TEXTS: usize = 100;
/// Stalls and mutes kept for the timeline.
pub const STATUS_CHANGES: usize = 100;
/// Kinds of failure counted in a session.
pub const FAILURES: usize = 24;
/// Causes of dead turns, and broken rules, counted in a session.
pub const INCIDENTS: usize = 48;
/// Days of a session that a report tells apart. Earlier ones count on the first.
pub const DAYS: usize = 400;
/// Alerts kept for the operator.
pub const ALERTS: usize = 32;
/// Models without a price that a session names.
pub const NAMED_MODELS: usize = 8;

/// Different prompts that are remembered, so as to know one that recurs.
pub const JOBS: usize = 12;
/// Waste beyond either is worth an alert. Tokens count too, as a model may have no price.
pub const WASTE_DOLLARS: f64 = 5.0;
pub const WASTE_TOKENS: u64 = 2_000_000;

/// Appends to a capped list, dropping the oldest. Returns whether one was dropped.
pub fn push_capped<T>(list: &mut Vec<T>, item: T, cap: usize) -> bool {
    let full = list.len() >= cap;
    if full {
        list.remove(0);
    }
    if list.len() == list.capacity() {
        list.reserve_exact(growth(list).min(cap - list.len()));
    }
    list.push(item);
    full
}

/// Grows a list by a little. Doubling would leave a third of each session's memory unused.
pub fn make_room<T>(list: &mut Vec<T>) {
    if list.len() == list.capacity() {
        list.reserve_exact(growth(list));
    }
}

fn growth<T>(list: &[T]) -> usize {
    (list.len() / 8).max(2)
}
