//! The agent's own word that its attempts are not working.

use super::*;

pub fn signal() -> Signal {
    Signal::on_step("setbacks", Axis::LoopRisk, read)
        .says(
            "By your own account, {n} recent attempts have not worked.",
            "List what you have ruled out, and rethink the cause before another try.",
        )
        .costs(0.1, 0.5)
        .reading_text()
}

fn read(context: &StepContext) -> Option<Hit> {
    context.step.text().filter(|text| text.setback)?;
    let recent = context.earlier.iter().rev().take(20);
    Hit::ramp(recent.filter(|step| step.text().is_some_and(|text| text.setback)).count() as u32 + 1, 2, 8)
}
