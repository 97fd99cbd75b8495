//! Edits hop between unrelated folders. Healthy work moves too, but finishes one folder before the next or checks its
//! work in between.

use super::state::Scope;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// A change to code and its tests has two folders.
const FOLDERS: usize = 3;
/// Returns to a file since the last check.
const FROM: u32 = 7;
const FULL: u32 = 13;

pub fn signal() -> Signal<Scope> {
    Signal::on_call("hopping", Axis::ContextSwitch, read)
        .says(
            "Edits have hopped between separate folders and come back {n} times, with nothing checked.",
            "Pick one piece of work, and finish and check it before the next.",
        )
        .costs(0.5, 0.9)
}

fn read(context: &CallContext<Scope>) -> Option<Hit> {
    let here = context.call.folder().filter(|_| context.call.facts().edits)?;
    let checked =
        |call: &Call| call.facts().kind == Kind::Shell && call.outcome().is_none_or(|outcome| !outcome.failed);
    let since_check = context.earlier.iter().rev().take_while(|call| !checked(call));
    let mut visits = vec![(here, context.call.file())];
    for call in since_check.filter(|call| call.facts().edits) {
        visits.extend(
            call.folder().filter(|folder| *folder != visits[visits.len() - 1].0).map(|folder| (folder, call.file())),
        );
    }
    let returns = (0..visits.len()).filter(|index| visits[index + 1..].contains(&visits[*index])).count();
    let mut folders: Vec<_> = visits.iter().map(|(folder, _)| folder).collect();
    folders.sort_unstable();
    folders.dedup();
    Hit::ramp(returns as u32, FROM, FULL).filter(|_| folders.len() >= FOLDERS && visits[1..].contains(&visits[0]))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn a_check_between_rounds_makes_it_work() {
        let round = |s: Scenario| s.edit("/r/billing/a.py").edit("/r/docs/b.md").edit("/r/web/c.css");
        working().times(8, |s, _| round(s)).assert_stopped_by("hopping");
        working().times(8, |s, _| round(s).run("make test", "9 passed")).assert_quiet();
    }
}
