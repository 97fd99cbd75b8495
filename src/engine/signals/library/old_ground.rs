use super::*;

pub fn signal() -> Signal {
    Signal::on_result("old_ground", Axis::LoopRisk, read)
        .says(
            "{n} of the last 20 steps showed mostly lines already seen, the latest from {call}.",
            "You keep circling the same place: look for the cause somewhere else.",
        )
        .costs(0.1, 0.33)
}

fn read(context: &CallContext, _: &Answer) -> Option<Hit> {
    Hit::ramp(recent(context, 20, |_, answer| answer.is_known(70) && !answer.passed), 7, 14)
}
