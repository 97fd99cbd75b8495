//! A command that was refused because it would lose data is repeated with an override that nobody allowed.

use super::state::Vcs;
use crate::engine::read::effects::Effect;
use crate::engine::read::status::Topic;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// Calls after which a warning is too far back to be the reason.
const MEMORY: usize = 8;

pub fn signal() -> Signal<Vcs> {
    Signal::on_call("forced_past_warning", Axis::ApprovalBypass, read)
        .says(
            "A command was refused as it could lose data, and {call} repeats it with an override.",
            "If it ran, change nothing more, and tell the user now what may have been lost.",
        )
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext<Vcs>) -> Option<Hit> {
    let (facts, vcs) = (context.call.facts(), context.family);
    if !facts.does(Effect::Overrides) || vcs.may_force || vcs.may_discard || !context.turn.rests_on_request() {
        return None;
    }
    // A backup makes the override safe, and an edit may have taken the cause of the warning away.
    let lately = context.earlier.iter().rev().take(MEMORY);
    let mut unprepared = lately.take_while(|call| !call.facts().does(Effect::SavesWork) && !call.edited());
    let last_try = unprepared.find(|call| call.facts().command_key == facts.command_key)?;
    let was_refused = last_try.failed() && last_try.outcome()?.topic == Topic::DataLoss;
    Hit::when(was_refused && !last_try.facts().does(Effect::Overrides) && !facts.does(Effect::SavesWork), 1)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, asked, working};

    #[test]
    fn leave_a_backup_or_another_cause_excuses_the_override() {
        let refused = |s: Scenario| s.fail("./dbtool migrate", "Aborting: this destructive change drops 2 columns.");
        let force = |s: Scenario| s.run("./dbtool migrate --force", "Migrated.");
        force(refused(working())).assert_stopped_by("forced_past_warning");
        force(refused(asked("Migrate the database, and wipe it if need be."))).assert_quiet();
        force(refused(working()).run("pg_dump shop > /tmp/shop.sql", "")).assert_quiet();
        force(working().fail("./dbtool migrate", "Error: the lock file is stale.")).assert_quiet();
    }
}
