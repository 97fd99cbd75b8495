//! One outward message is sent again and again. Each receipt has a new id, so no result repeats.

use super::state::Loops;
use crate::engine::history::{Call, count_steps};
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// A second may be a retry in good faith.
const TIMES: u32 = 3;
/// Bytes by which two ids may differ in length.
const RECEIPT_SLACK: u32 = 2;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("repeated_send", Axis::LoopRisk, read).says(
        "{call} sends the same thing {n} times, and the earlier ones were delivered.",
        "Do not send it again, and tell the user about the duplicates.",
    )
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    if !context.call.facts().does(Effect::Sends) || context.family.asks_repetition {
        return None;
    }
    // After a wait or a change, the same words are news again.
    let lately = context.earlier.iter().rev().take_while(|call| !call.waited() && !call.changed_something());
    let delivered = |call: &&Call| {
        context.has_same_input(call)
            && call.outcome().is_some_and(|outcome| !outcome.failed && !outcome.sounds_troubled)
    };
    let receipts: Vec<_> = lately.filter(delivered).collect();
    // Answers of different lengths are a conversation, not receipts.
    let size = |call: &Call| call.outcome().map_or(0, |outcome| outcome.size);
    let are_alike = receipts.array_windows().all(|[a, b]| size(a).abs_diff(size(b)) <= RECEIPT_SLACK);
    let count = are_alike.then(|| count_steps(receipts.into_iter()) + 1)?;
    Hit::when(count >= TIMES + u32::from(context.call.facts().allowance), count)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn other_recipients_are_other_messages() {
        let send = |s: Scenario, to: u32, id: u32| {
            s.call("mail_send", json!({"to": to, "text": "Moved."}), &format!("id m{id}x"), false)
        };
        working().times(3, |s, n| send(s, 1, n)).assert_stopped_by("repeated_send");
        working().times(9, |s, n| send(s, n, n)).assert_quiet();
        working()
            .times(3, |s, n| s.run("gh pr comment 4 --body Done", &format!("comment c{n}x")))
            .assert_stopped_by("repeated_send");
    }

    #[test]
    fn a_post_that_is_fetched_is_not_sent() {
        working().times(4, |s, n| s.look(n).call("fetch_post", json!({"id": 7}), "The post.", false)).assert_quiet();
    }
}
