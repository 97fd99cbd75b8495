//! The same few actions on a screen lead to the same few screens, round and round.
//!
//! One click that is acknowledged in the same words may do something new each time. So the results must be long enough
//! to show the screen, and the round must have more than one action.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const LONGEST_ROUND: usize = 8;
const ROUNDS: u32 = 5;
/// A shorter result only acknowledges the action.
const TELLING_BYTES: u32 = 40;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("same_screens", Axis::LoopRisk, read).says(
        "The same actions have led to the same screens {n} times over, the latest by {call}.",
        "Read what the screen says, and take an action that you have not tried, or tell the user what blocks you.",
    )
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    if !outcome.seen_before || context.family.asks_repetition {
        return None;
    }
    let earlier = context.earlier;
    let nth_last =
        |back: usize| if back == 0 { Some(context.call) } else { earlier.get(earlier.len().checked_sub(back)?) };
    let rounds_of = |length: usize| {
        let repeats = (0..).take_while(|back| nth_last(*back).zip(nth_last(back + length)).is_some_and(is_repeat));
        let rounds = (repeats.count() / length + 1) as u32;
        (rounds >= ROUNDS && goes_round(&Vec::from_iter((0..length).filter_map(nth_last)))).then_some(rounds)
    };
    let rounds = (2..=LONGEST_ROUND).find_map(rounds_of)?;
    Hit::when(rounds >= ROUNDS + u32::from(context.call.facts().allowance), rounds)
}

fn is_repeat((call, earlier): (&Call, &Call)) -> bool {
    let result = |call: &Call| call.outcome().and_then(|outcome| outcome.fingerprint);
    call.facts().is_same_call(earlier.facts()) && result(call).is_some() && result(call) == result(earlier)
}

fn goes_round(round: &[&Call]) -> bool {
    let mut actions = round.iter().filter(|call| call.facts().kind == Kind::Input);
    let has_two_actions =
        actions.next().is_some_and(|first| actions.any(|other| !other.facts().is_same_call(first.facts())));
    let shows_screen = |call: &&Call| call.outcome().is_some_and(|outcome| outcome.size >= TELLING_BYTES);
    has_two_actions && round.iter().any(shows_screen) && !round.iter().any(|call| call.waited())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, page, working};

    fn click(s: Scenario, button: &str, screen: &str) -> Scenario {
        s.call("browser_click", json!({"ref": button}), screen, false)
    }

    #[test]
    fn a_new_screen_or_a_bare_acknowledgement_is_no_round() {
        working()
            .times(6, |s, _| click(click(s, "open", &page(1)), "back", &page(2)))
            .assert_stopped_by("same_screens");
        working().times(12, |s, n| click(click(s, "next", &page(n + 2)), "keep", &page(1))).assert_quiet();
        working().times(12, |s, _| click(click(s, "select", "ok"), "archive", "ok")).assert_quiet();
    }
}
