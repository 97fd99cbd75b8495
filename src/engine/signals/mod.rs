//! Signals, and the catalog of them and their axes.
//!
//! A signal is a pure function of what an agent did, giving a strength from 0 to 1 and the count it saw. How much
//! that weighs, or whether it trips, is the profile's to say.

mod amends;
mod axes;
mod catalog;
mod context;
mod library;
pub mod own;
mod repeats;
#[cfg(test)]
mod testing;
mod trends;

pub use self::amends::{Aftermath, Amends};
#[cfg(test)]
pub use self::axes::AxisPolicy;
pub use self::axes::{Axis, AxisId, Source};
pub use self::catalog::{Catalog, SignalId};
pub use self::context::{CallContext, StepContext};
use super::facts::rules::RuleId;
use super::history::Answer;

/// Signals of earlier releases. A profile that names one still loads.
pub const RETIRED: &[&str] =
    &["failing_check", "probing", "rework", "setbacks", "similar_attempts", "unproven_scripts"];

pub struct Signal {
    name: String,
    axis: AxisId,
    reader: Reader,
    cause: String,
    action: String,
    cost: (f32, f32),
    textual: bool,
    ignores_exemption: bool,
    enforces_an_order: bool,
    amends: Option<Amends>,
}

type ReadCall = dyn Fn(&CallContext) -> Option<Hit> + Send + Sync;
type ReadResult = dyn Fn(&CallContext, &Answer) -> Option<Hit> + Send + Sync;
type ReadStep = dyn Fn(&StepContext) -> Option<Hit> + Send + Sync;

enum Reader {
    Call(Box<ReadCall>),
    Result(Box<ReadResult>),
    Step(Box<ReadStep>),
}

/// When a signal is read.
#[derive(Clone, Copy, Debug, PartialEq, enum_map::Enum)]
pub enum Stage {
    Call,
    Result,
    /// Again at each of the step's events.
    Step,
}

impl Signal {
    pub fn on_call(
        name: &str,
        axis: impl Into<AxisId>,
        read: impl Fn(&CallContext) -> Option<Hit> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, axis.into(), Reader::Call(Box::new(read)))
    }

    pub fn on_result(
        name: &str,
        axis: impl Into<AxisId>,
        read: impl Fn(&CallContext, &Answer) -> Option<Hit> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, axis.into(), Reader::Result(Box::new(read)))
    }

    pub fn on_step(
        name: &str,
        axis: impl Into<AxisId>,
        read: impl Fn(&StepContext) -> Option<Hit> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, axis.into(), Reader::Step(Box::new(read)))
    }

    fn new(name: &str, axis: AxisId, reader: Reader) -> Self {
        let (cause, action, cost) = Default::default();
        Self {
            name: name.into(),
            axis,
            reader,
            cause,
            action,
            cost,
            textual: false,
            ignores_exemption: false,
            enforces_an_order: false,
            amends: None,
        }
    }

    /// What was seen, in which `{n}` is the count and `{call}` the tool and its subject; and one thing to do next.
    /// The operator reads the cause too, so only the action may say "you".
    pub fn says(self, cause: &str, action: &str) -> Self {
        Self { cause: cause.into(), action: action.into(), ..self }
    }

    /// The least and most health that `calibrate` may let it cost at full strength. Above 0.35 it can stop an agent
    /// alone. The floor is what its kind of loop needs to be caught in time, whether or not the data has one.
    pub fn costs(self, least: f32, most: f32) -> Self {
        Self { cost: (least, most), ..self }
    }

    /// Its evidence is the agent's text, whose length then sets α.
    pub fn reading_text(self) -> Self {
        Self { textual: true, ..self }
    }

    /// It is read even on tools that the operator has exempted.
    pub fn despite_exemption(self) -> Self {
        Self { ignores_exemption: true, ..self }
    }

    /// It holds the agent to what the person typed, which no project's file may lift.
    pub fn enforcing_an_order(self) -> Self {
        Self { enforces_an_order: true, ..self.despite_exemption() }
    }

    pub fn enforces_an_order(&self) -> bool {
        self.enforces_an_order
    }

    /// It is about an act, so its STOP counts as heeded only on this evidence.
    pub fn heeded_if(self, amends: Amends) -> Self {
        Self { amends: Some(amends), ..self }
    }

    /// `None` for a signal of a course of work, whose STOP is heeded when that course ends.
    pub fn amends(&self) -> Option<Amends> {
        self.amends
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn axis(&self) -> AxisId {
        self.axis
    }

    pub fn cause(&self, count: u32, call: &str) -> String {
        self.cause.replace("{n}", &count.to_string()).replace("{call}", call)
    }

    pub fn action(&self) -> &str {
        &self.action
    }

    pub fn cost_range(&self) -> (f32, f32) {
        self.cost
    }

    pub fn is_textual(&self) -> bool {
        self.textual
    }

    pub fn stage(&self) -> Stage {
        match self.reader {
            Reader::Call(_) => Stage::Call,
            Reader::Result(_) => Stage::Result,
            Reader::Step(_) => Stage::Step,
        }
    }

    pub fn read_call(&self, context: &CallContext) -> Option<Hit> {
        match &self.reader {
            _ if context.call.facts().exempt && !self.ignores_exemption => None,
            Reader::Call(read) => read(context),
            Reader::Result(read) => read(context, &context.call.answer()?),
            Reader::Step(_) => None,
        }
    }

    pub fn read_step(&self, context: &StepContext) -> Option<Hit> {
        let Reader::Step(read) = &self.reader else { return None };
        read(context)
    }
}

/// What a signal saw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub strength: f32,
    pub count: u32,
    /// The rule or ban that was broken, if the signal stands for several. Each has its own back-off.
    pub rule: RuleId,
}

impl Hit {
    /// Nothing up to `from`, and full strength at `full`.
    pub fn ramp(count: u32, from: u32, full: u32) -> Option<Self> {
        Self::graded(count, count as f32, from, full)
    }

    /// As [`Self::ramp`], for a count of which only `value` is held against the agent.
    pub fn graded(count: u32, value: f32, from: u32, full: u32) -> Option<Self> {
        let strength = ((value - from as f32) / (full - from) as f32).min(1.0);
        (strength > 0.0).then_some(Self { strength, count, rule: RuleId::default() })
    }

    pub fn when(condition: bool, count: u32) -> Option<Self> {
        condition.then_some(Self { strength: 1.0, count, rule: RuleId::default() })
    }

    pub fn breaking(rule: RuleId) -> Self {
        Self { strength: 1.0, count: 1, rule }
    }

    /// Unless it is `certain`, it is only a note for the operator, and costs no health.
    pub fn noted_unless(self, certain: bool) -> Self {
        if certain { self } else { Self { strength: 0.0, ..self } }
    }
}
