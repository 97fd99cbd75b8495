//! Calls such as `true` or `echo waiting`, which spend a step to pass no time.

use super::state::Loops;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Idle calls among the last `WINDOW`.
const WINDOW: usize = 8;
const FROM: u32 = 2;
const FULL: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("idle_calls", Axis::LoopRisk, read)
        .says(
            "{n} recent calls did nothing and did not wait, the latest {call}.",
            "Wait with one call that blocks, or end your turn.",
        )
        .costs(0.6, 1.2)
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let idle = context.earlier.iter().rev().take(WINDOW).filter(|call| call.facts().idle);
    context.call.facts().idle.then(|| context.repeats(idle, FROM, FULL))?
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn a_real_sleep_is_not_idle() {
        working()
            .times(8, |s, n| s.run(&format!("echo waiting{n}"), &format!("waiting{n}")))
            .assert_stopped_by("idle_calls");
        working().times(8, |s, _| s.run("sleep 30", "")).assert_quiet();
    }
}
