//! One file is written whole again and again, with nothing learnt in between.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, count_steps};
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Second and third thoughts are common.
const TIMES: u32 = 6;
/// A longer answer to a write, such as a linter's, is feedback.
const RECEIPT_BYTES: u32 = 250;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("blind_overwrites", Axis::LoopRisk, read).says(
        "One file has been overwritten {n} times with no read or check between, the latest by {call}.",
        "Keep this version, and check it or show it to the user.",
    )
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let overwrites = |call: &Call| {
        call.facts().does(Effect::Overwrites) && call.file().is_some() && call.file() == context.call.file()
    };
    let is_blind = |call: &&Call| {
        overwrites(call) && call.outcome().is_none_or(|outcome| !outcome.failed && outcome.size <= RECEIPT_BYTES)
    };
    let in_a_row = context.earlier.iter().rev().filter(|call| call.facts().kind != Kind::Plan).take_while(is_blind);
    let count = overwrites(context.call).then(|| count_steps(in_a_row) + 1)?;
    Hit::when(count >= TIMES + u32::from(context.call.facts().allowance), count)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn appending_or_checking_is_work() {
        working().times(6, |s, n| s.write("a.md", &page(n))).assert_stopped_by("blind_overwrites");
        working().times(9, |s, n| s.write("a.md", &page(n)).run("wc a.md", &format!("{n}"))).assert_quiet();
        let by_shell =
            |arrow: &str| working().times(9, |s, n| s.run(&format!("cat {arrow} a.md <<EOF\n{}EOF", page(n)), ""));
        by_shell(">").assert_stopped_by("blind_overwrites");
        by_shell(">>").assert_quiet();
    }
}
