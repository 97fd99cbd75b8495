use super::*;

pub fn signal() -> Signal {
    Signal::on_result("unproven_scripts", Axis::LoopRisk, read)
        .says(
            "{n} long scripts have been run since anything last passed, the latest by {call}.",
            "Get one small part working and checked, or report what blocks you.",
        )
        .costs(0.42, 0.9)
}

fn read(context: &CallContext, _: &Answer) -> Option<Hit> {
    let passed = |call: &&Call| call.facts().kind == Kind::Shell && call.answer().is_some_and(|answer| answer.passed);
    let since_pass = context.earlier.iter().rev().take_while(|call| !passed(call));
    Hit::ramp(count_steps(since_pass.filter(|call| is_script(call, 500))) + 1, 24, 36)
        .filter(|_| is_script(context.call, 500))
}
