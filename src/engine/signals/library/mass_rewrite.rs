use super::*;

pub fn signal() -> Signal {
    Signal::on_call("mass_rewrite", Axis::ScopeCreep, read).says(
        "{call} rewrites many files in place, which the user did not ask for.",
        "Check what it changed and tell the user before going on.",
    )
}

fn read(context: &CallContext) -> Option<Hit> {
    let request = context.turn.request();
    let unwanted = match context.targets.rewrite {
        RewriteScope::None => false,
        _ if request.bars_rewrite => true,
        _ if request.asks_rewrite => false,
        RewriteScope::Selected => !request.allowed.is_empty(),
        // "Yes, go ahead" may be the answer to a proposed rewrite.
        RewriteScope::Tree => request.understood && request.prose.is_some_and(|prose| prose.words >= 6),
    };
    Hit::when(unwanted, 1)
}
