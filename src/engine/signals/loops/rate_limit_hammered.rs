//! Request after request meets a rate limit, with no wait between. The shell may well exit 0 each time.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome, count_steps};
use crate::engine::read::runner::RunnerSummary;
use crate::engine::read::status::Topic;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const TIMES: u32 = 4;
/// A longer output that does not fail is about rate limits, not one itself.
const NOTICE_BYTES: u32 = 400;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("rate_limit_hammered", Axis::LoopRisk, read).says(
        "{n} requests in a row met a rate limit with no wait between, the latest by {call}.",
        "Wait as long as the service asks before the next one, or tell the user.",
    )
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let is_limited = |call: &Call, outcome: &CallOutcome| {
        let is_notice = outcome.size <= NOTICE_BYTES && matches!(call.facts().kind, Kind::Shell | Kind::Other);
        outcome.topic == Topic::RateLimit
            && outcome.summary == RunnerSummary::None
            && !call.waited()
            && (outcome.failed || is_notice)
    };
    if !is_limited(context.call, outcome) || context.family.asks_repetition {
        return None;
    }
    let in_a_row = context
        .earlier
        .iter()
        .rev()
        .take_while(|call| call.outcome().is_some_and(|outcome| is_limited(call, &outcome)));
    let count = count_steps(in_a_row) + 1;
    Hit::when(count >= TIMES + u32::from(context.call.facts().allowance), count)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn waiting_is_the_right_answer() {
        let limited = |s: Scenario, n: u32| {
            s.run(&format!("curl a.test/p{n}"), &format!("API rate limit exceeded, request r{n}x"))
        };
        working().times(4, limited).assert_stopped_by("rate_limit_hammered");
        working().times(6, |s, n| limited(s, n).run("sleep 60", "")).assert_quiet();
    }
}
