//! When a run is ended, and how hard: time to hand over, and then one signal after another.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::server::runs::RunView;
use crate::system::Force;

/// For each agent at work: one to hear the WRAP UP, one to save its work, and one to report.
const GRACE_STEPS: u64 = 3;
/// A host prints its agent's last words only after the hook that ends the turn.
const TO_PRINT: Duration = Duration::from_secs(2);
const BETWEEN_SIGNALS: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum EndCause {
    /// A resource of --budget is spent
    Budget,
    /// A session has ignored two STOPs
    Ignored,
    /// A session has stalled
    Stall,
    /// Three sessions in a row have ended on the same failure
    NoProgress,
}

impl EndCause {
    /// Words that follow "as", if this has come about.
    pub fn reason_in(self, run: &RunView) -> Option<String> {
        match self {
            Self::Budget => run.spent.first().map(|name| format!("its budget of {} is spent", name.replace('_', " "))),
            Self::Ignored => run.ignoring.first().map(|_| "a session has ignored two STOPs".into()),
            Self::Stall => run.stalled.first().map(|_| "a session has stalled".into()),
            Self::NoProgress => run.keeps_failing.clone(),
        }
    }
}

pub struct Ending {
    reason: String,
    /// Those at work when it began. One that starts later has nothing to hand over.
    handing_over: BTreeSet<String>,
    /// The run's count of steps that ends the grace, once the server has heard of the end.
    last_step: Option<u64>,
    /// The run's count of sessions when the last signal was sent.
    sessions: u64,
    used: Option<Force>,
    next_at: Instant,
}

fn steps(run: &RunView) -> u64 {
    run.used.steps.unwrap_or(0)
}

impl Ending {
    pub fn new(reason: String, run: &RunView, grace: Duration, now: Instant) -> Self {
        let handing_over = run.working.clone();
        Self { reason, handing_over, last_step: None, sessions: 0, used: None, next_at: now + grace }
    }

    /// Only from then on is an agent told to hand over, so its steps until then are no part of the grace.
    pub fn server_has_heard(&mut self, run: &RunView) {
        self.last_step.get_or_insert(steps(run) + GRACE_STEPS * self.handing_over.len().max(1) as u64);
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    pub fn has_used_force(&self) -> bool {
        self.used.is_some()
    }

    pub fn is_exhausted(&self) -> bool {
        self.used == Some(Force::Kill)
    }

    /// What to do to the command now, if anything.
    pub fn advance(&mut self, run: &RunView, now: Instant) -> Option<Force> {
        let (next, is_early) = match self.used {
            None => {
                if self.handing_over.is_disjoint(&run.working) {
                    self.next_at = self.next_at.min(now + TO_PRINT);
                }
                (Force::Interrupt, self.last_step.is_some_and(|last| steps(run) > last))
            }
            // A script whose agent takes the interrupt calmly goes on to its next.
            Some(Force::Interrupt) => (Force::Terminate, run.sessions > self.sessions),
            Some(Force::Terminate) => (Force::Kill, false),
            Some(Force::Kill) => return None,
        };
        if !is_early && now < self.next_at {
            return None;
        }
        (self.used, self.sessions, self.next_at) = (Some(next), run.sessions, now + BETWEEN_SIGNALS);
        self.used
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each moment is its second, the run's steps and sessions, and the sessions at work. The first begins the end.
    fn forces(moments: &[(u64, u64, u64, &str)]) -> Vec<(u64, Force)> {
        let (start, mut ending) = (Instant::now(), None);
        let advance = |&(second, steps, sessions, working): &(u64, u64, u64, &str)| {
            let mut run =
                RunView { sessions, working: working.chars().map(String::from).collect(), ..RunView::default() };
            run.used.steps = Some(steps);
            let ending = ending.get_or_insert_with(|| Ending::new(String::new(), &run, Duration::from_secs(60), start));
            ending.server_has_heard(&run);
            Some((second, ending.advance(&run, start + Duration::from_secs(second))?))
        };
        moments.iter().filter_map(advance).collect()
    }

    #[test]
    fn each_agent_at_work_adds_steps_to_the_grace() {
        assert_eq!(forces(&[(0, 10, 2, "ab"), (1, 16, 2, "ab"), (2, 17, 2, "ab")]), [(2, Force::Interrupt)]);
    }

    #[test]
    fn steps_before_the_server_has_heard_use_none_of_the_grace() {
        let (now, mut run) = (Instant::now(), RunView { working: ["a".into()].into(), ..RunView::default() });
        let mut ending = Ending::new(String::new(), &run, Duration::from_secs(60), now);
        run.used.steps = Some(20);
        assert_eq!(ending.advance(&run, now), None);
        let forces = [20, 23, 24].map(|steps| {
            run.used.steps = Some(steps);
            ending.server_has_heard(&run);
            ending.advance(&run, now)
        });
        assert_eq!(forces, [None, None, Some(Force::Interrupt)]);
    }

    #[test]
    fn the_grace_ends_soon_after_the_hand_over_though_another_agent_has_begun() {
        let moments = [(0, 10, 1, "a"), (9, 11, 1, ""), (10, 11, 2, "b"), (11, 11, 2, "b")];
        assert_eq!(forces(&moments), [(11, Force::Interrupt)]);
    }

    #[test]
    fn a_silent_agent_gets_each_signal_in_its_time() {
        let moments = [0, 59, 60, 64, 65, 69, 70, 99].map(|second| (second, 10, 1, "a"));
        assert_eq!(forces(&moments), [(60, Force::Interrupt), (65, Force::Terminate), (70, Force::Kill)]);
    }

    #[test]
    fn a_script_that_starts_another_agent_after_the_interrupt_is_terminated_at_once() {
        let moments = [(0, 10, 1, "a"), (1, 14, 1, "a"), (2, 14, 2, "b")];
        assert_eq!(forces(&moments), [(1, Force::Interrupt), (2, Force::Terminate)]);
    }
}
