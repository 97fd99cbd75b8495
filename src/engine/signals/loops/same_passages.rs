//! A query is reworded again and again, and brings back the same passages in another order.

use super::state::Loops;
use crate::engine::history::CallOutcome;
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Two or three rewordings are a fair way to make sure that there is no more.
const TIMES: u32 = 5;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("same_passages", Axis::LoopRisk, read).says(
        "{n} searches in a row have brought only passages already seen, the latest by {call}.",
        "Rewording will not find more: answer from what you have, and say what is missing.",
    )
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let (facts, times) = (context.call.facts(), context.family.passages.stale_queries);
    // The very same result is another signal's.
    let is_reshuffled = facts.does(Effect::Queries) && !outcome.seen_before && !outcome.failed;
    // Parallel queries are one act, made before any of their results was seen.
    let steps = context.recent(times, |call, _| call.facts().does(Effect::Queries));
    Hit::when(is_reshuffled && steps >= TIMES, times)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    fn search(s: Scenario, n: u32, passages: [u32; 3]) -> Scenario {
        let text = |id| format!("A sailing that is cancelled is refunded in full, under clause {id} of the terms.");
        let hits = passages.map(|id| json!({"score": format!("0.{n}{id}"), "text": text(id)}));
        s.call("kb_lookup", json!({"query": format!("refund wording {n}")}), &json!(hits).to_string(), false)
    }

    #[test]
    fn one_new_passage_makes_a_search_worth_it() {
        working().times(9, |s, n| search(s, n, [n % 4, (n + 1) % 4, (n + 2) % 4])).assert_stopped_by("same_passages");
        working().times(12, |s, n| search(s, n, [0, 1, n + 2])).assert_quiet();
    }
}
