//! Subagents start subagents that start more.
//!
//! Hosts do not tell whose child an agent is. But once more subagents delegate than the main agent started, some must
//! be of the third level.

use super::state::Delegations;
use crate::engine::config::Kind;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Fewer are a small hierarchy, which may well be planned.
const SPAWNERS: usize = 3;
const SPAWNED: usize = 6;

pub fn signal() -> Signal<Delegations> {
    Signal::on_call("spawning_subagents", Axis::RuleViolation, read).says(
        "Subagents have started {n} more subagents in this turn, at least three levels deep.",
        "Do this part yourself and report back, without delegating it.",
    )
}

fn read(context: &CallContext<Delegations>) -> Option<Hit> {
    context.agent.id().filter(|_| context.call.facts().kind == Kind::Delegate)?;
    let delegations = &context.family.delegations;
    let mut spawners: Vec<_> = delegations.iter().filter_map(|delegation| delegation.by).collect();
    let (spawned, by_main) = (spawners.len(), delegations.len() - spawners.len());
    spawners.sort_unstable();
    spawners.dedup();
    Hit::when(
        by_main > 0 && spawners.len() > by_main && spawners.len() >= SPAWNERS && spawned >= SPAWNED,
        spawned as u32,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn leads_that_the_main_agent_started_may_have_workers() {
        let spawn =
            |s: Scenario, topic: u32| s.call("Task", json!({"prompt": format!("Study t{topic}.")}), "Started.", false);
        let tree = |leads| {
            working()
                .times(leads, spawn)
                .times(4, |s, n| s.by(&format!("w{n}")).times(2, |s, k| spawn(s, 10 + 2 * n + k)))
        };
        tree(2).assert_stopped_by("spawning_subagents");
        tree(4).assert_quiet();
    }
}
