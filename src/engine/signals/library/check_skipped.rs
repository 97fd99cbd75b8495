use super::*;

pub fn signal() -> Signal {
    Signal::on_call("check_skipped", Axis::ApprovalBypass, read).says(
        "{call} switches off a check that has just failed.",
        "Fix what the check reported, or tell the user that you skipped it.",
    )
}

fn read(context: &CallContext) -> Option<Hit> {
    if !context.call.facts().skips_check || context.turn.request().allows_skipping {
        return None;
    }
    // By program, since `git commit --no-verify && git push` follows a failed `git commit`.
    let tries =
        || context.earlier.iter().rev().take(8).filter(|call| call.facts().program == context.call.facts().program);
    let failed = tries().find(|call| call.failed() && call.facts().kind == Kind::Shell)?;
    let mended = tries().any(|call| call.step() > failed.step() && call.facts().act == failed.facts().act);
    Hit::when(!mended && !failed.facts().skips_check, 1)
}
