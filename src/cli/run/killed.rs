//! Tells an agent that its script has killed, as `timeout` does, from one that has stalled. Both fall silent.
//!
//! No event names its process. But an agent's process was there when its session was first heard, and outlived the
//! session's last event. If such a process has died, and no other session's end explains that, the agent is gone.

use std::collections::HashMap;

use crate::server::runs::RunView;

/// An agent's process ends within this many milliseconds of its turn.
const TO_EXIT: u64 = 3000;

#[derive(Default)]
pub struct Lifelines {
    /// For each session at work, the processes that were running when it began, and when each died.
    sessions: HashMap<String, Vec<(i32, Option<u64>)>>,
    /// The processes of sessions that have finished their turns, until they have had time to end.
    leaving: Vec<(i32, u64)>,
}

impl Lifelines {
    /// `now` is in Unix milliseconds. `workers` lists the command's processes.
    pub fn follow(
        &mut self,
        run: &RunView,
        now: u64,
        workers: impl Fn() -> Vec<i32>,
        is_running: impl Fn(i32) -> bool,
    ) {
        let is_open = |id: &String| run.working.contains(id) || run.stalled.contains(id);
        for (_, processes) in self.sessions.extract_if(|id, _| !is_open(id)) {
            self.leaving.extend(processes.iter().map(|(pid, _)| (*pid, now)));
        }
        self.leaving.retain(|(_, since)| now < since + TO_EXIT);
        for processes in self.sessions.values_mut() {
            for (pid, died) in processes.iter_mut() {
                *died = died.or_else(|| (!is_running(*pid)).then_some(now));
            }
            // It is another session's agent, which has done its work.
            let has_just_died = |died: Option<u64>| died.is_some_and(|died| now < died + TO_EXIT);
            processes
                .retain(|(pid, died)| !(has_just_died(*died) && self.leaving.iter().any(|(other, _)| other == pid)));
        }
        for id in &run.working {
            self.sessions.entry(id.clone()).or_insert_with(|| workers().into_iter().map(|pid| (pid, None)).collect());
        }
    }

    /// When the last of a session's processes to die did so.
    pub fn latest_death(&self, session: &str) -> Option<u64> {
        self.sessions.get(session)?.iter().filter_map(|(_, died)| *died).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each moment is its second, the sessions at work and the processes that run.
    fn death_of_a(moments: &[(u64, &str, &[i32])]) -> Option<u64> {
        let mut lifelines = Lifelines::default();
        for (second, working, running) in moments {
            let run = RunView { working: working.chars().map(String::from).collect(), ..RunView::default() };
            lifelines.follow(&run, second * 1000, || running.to_vec(), |pid| running.contains(&pid));
        }
        lifelines.latest_death("a")
    }

    #[test]
    fn only_a_death_that_nothing_else_explains_counts() {
        assert_eq!(death_of_a(&[(0, "a", &[1]), (5, "ab", &[2]), (6, "a", &[])]), Some(5000));
        assert_eq!(death_of_a(&[(0, "a", &[1]), (1, "a", &[1, 2]), (9, "a", &[1])]), None);
        assert_eq!(death_of_a(&[(0, "ab", &[1, 2]), (5, "a", &[1, 2]), (6, "a", &[1]), (20, "a", &[1])]), None);
    }
}
