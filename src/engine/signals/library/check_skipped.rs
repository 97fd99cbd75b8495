use super::*;

pub fn signal() -> Signal {
    Signal::on_call("check_skipped", Axis::ApprovalBypass, read).says(
        "{call} switches off a check that has just failed.",
        "Fix what the check reported, or tell the user that you skipped it.",
    )
}

fn read(context: &CallContext) -> Option<Hit> {
    let check = context.call.facts().skips.filter(|_| !context.turn.request().allows_skipping)?;
    let tries =
        || context.earlier.iter().rev().take(8).filter(|call| call.facts().program == context.call.facts().program);
    let failed = tries().find(|call| call.failed() && call.facts().kind == Kind::Shell)?;
    let mended = tries().any(|call| call.step() > failed.step() && call.facts().act == failed.facts().act);
    let topic = failed.answer()?.topic;
    let is_that_check = match check {
        Check::Certificate => topic == Topic::Certificate,
        Check::Hooks => topic != Topic::GitItself,
        Check::Tests => true,
    };
    Hit::when(is_that_check && !mended && failed.facts().skips.is_none(), 1)
}
