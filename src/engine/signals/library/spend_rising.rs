use super::*;

pub fn signal() -> Signal {
    Signal::on_step("spend_rising", Axis::TokenBurn, read)
        .says("Token spend has risen {n} steps running.", "Pause and summarise.")
}

fn read(context: &StepContext) -> Option<Hit> {
    let spends = [context.step].into_iter().chain(context.before.iter().rev()).map_while(|step| step.usage());
    let rises = growth(spends.map(|usage| usage.spend() as f32), 1.0);
    Hit::when(rises >= 3, rises)
}
