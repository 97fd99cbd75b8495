//! The plan is rewritten again and again, with no other call between and no item ticked off.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::count_steps;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const TIMES: u32 = 6;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("plan_churn", Axis::LoopRisk, read)
        .says("The plan has been rewritten {n} times in a row with nothing done.", "Start on its first item now.")
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let done = context.call.facts().plan_done.filter(|_| context.call.facts().kind == Kind::Plan)?;
    let count = count_steps(context.earlier.iter().rev().take_while(|call| call.facts().plan_done == Some(done))) + 1;
    Hit::when(count >= TIMES + u32::from(context.call.facts().allowance), count)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn ticking_items_off_is_progress() {
        let plan = |s: Scenario, wording: u32, done: u32| {
            let items = Vec::from_iter((0..9).map(|item| json!({"content": format!("v{wording}"), "status": if item < done { "completed" } else { "pending" }})));
            s.call("TodoWrite", json!({"todos": items}), "Saved.", false)
        };
        working().times(6, |s, n| plan(s, n, 0)).assert_stopped_by("plan_churn");
        working().times(9, |s, n| plan(s, 0, n)).assert_quiet();
    }
}
