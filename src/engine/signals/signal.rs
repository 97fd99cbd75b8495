//! A signal: when it is read, what it says, and how it may be weighed.

use super::axes::Axis;
use super::context::{Aftermath, CallContext, StepContext};
use super::family::Family;
use super::hit::Hit;
use crate::engine::history::CallOutcome;

pub struct Signal<F: Family> {
    about: About,
    reader: Reader<F>,
    amends: Option<Box<Amends<F>>>,
}

/// All of a signal that does not depend on its family.
struct About {
    name: String,
    axis: Axis,
    cause: String,
    action: String,
    cost: (f32, f32),
    is_textual: bool,
    authority: Authority,
}

/// Whose judgement a signal stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Authority {
    /// Ours, which `ignore` and a tool's exemption overrule.
    Heuristic,
    /// What the person typed, which no project's file may lift.
    Order,
    /// A written rule, which is changed only where it is written.
    Rule,
}

type ReadCall<F> = dyn Fn(&CallContext<F>) -> Option<Hit> + Send + Sync;
type ReadStep<F> = dyn Fn(&StepContext<F>) -> Option<Hit> + Send + Sync;
type Amends<F> = dyn Fn(&Aftermath<F>) -> bool + Send + Sync;

enum Reader<F: Family> {
    Call(Stage, Box<ReadCall<F>>),
    Step(Box<ReadStep<F>>),
}

/// When a signal is read.
#[derive(Clone, Copy, Debug, PartialEq, enum_map::Enum)]
pub enum Stage {
    Call,
    Result,
    /// Again at each of the step's events.
    Step,
}

impl<F: Family> Signal<F> {
    pub fn on_call(
        name: &str,
        axis: Axis,
        read: impl Fn(&CallContext<F>) -> Option<Hit> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, axis, Reader::Call(Stage::Call, Box::new(read)))
    }

    pub fn on_result(name: &str, axis: Axis, read: fn(&CallContext<F>, &CallOutcome) -> Option<Hit>) -> Self {
        Self::new(
            name,
            axis,
            Reader::Call(Stage::Result, Box::new(move |context| read(context, &context.call.outcome()?))),
        )
    }

    pub fn on_step(
        name: &str,
        axis: Axis,
        read: impl Fn(&StepContext<F>) -> Option<Hit> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, axis, Reader::Step(Box::new(read)))
    }

    fn new(name: &str, axis: Axis, reader: Reader<F>) -> Self {
        let about = About {
            name: name.into(),
            axis,
            cause: String::new(),
            action: String::new(),
            cost: (0.0, 0.0),
            is_textual: false,
            authority: Authority::Heuristic,
        };
        Self { about, reader, amends: None }
    }

    /// What was seen, in which `{n}` is the count and `{call}` the tool and its subject; and one thing to do next.
    /// The operator reads the cause too, so only the action may say "you".
    pub fn says(mut self, cause: &str, action: &str) -> Self {
        self.about.cause = cause.into();
        self.about.action = action.into();
        self
    }

    /// The least and most health that `calibrate` may let it cost at full strength. Above 0.35 it can stop an agent
    /// alone. The floor is what its kind of loop needs to be caught in time, whether or not the data has one.
    pub fn costs(mut self, least: f32, most: f32) -> Self {
        self.about.cost = (least, most);
        self
    }

    /// Its evidence is the agent's text, whose length then sets α.
    pub fn reading_text(mut self) -> Self {
        self.about.is_textual = true;
        self
    }

    pub fn enforcing(mut self, authority: Authority) -> Self {
        self.about.authority = authority;
        self
    }

    /// It is about an act, so its STOP counts as heeded only on this evidence.
    pub fn heeded_if(self, amends: impl Fn(&Aftermath<F>) -> bool + Send + Sync + 'static) -> Self {
        Self { amends: Some(Box::new(amends)), ..self }
    }

    /// The same signal, for a whole of which its family is a part.
    pub fn within<G: Family>(self, state: fn(&G) -> &F, taken: fn(&G::Taken) -> &F::Taken) -> Signal<G> {
        let reader = match self.reader {
            Reader::Call(stage, read) => Reader::Call(
                stage,
                Box::new(move |all: &CallContext<G>| read(&all.for_family(state(all.family), taken(all.taken)))),
            ),
            Reader::Step(read) => {
                Reader::Step(Box::new(move |all: &StepContext<G>| read(&all.for_family(state(all.family)))))
            }
        };
        let amends = self.amends.map(|amends| -> Box<Amends<G>> {
            Box::new(move |&Aftermath { act, later, later_steps, family }| {
                amends(&Aftermath { act, later, later_steps, family: state(family) })
            })
        });
        Signal { about: self.about, reader, amends }
    }

    /// `None` for a signal of a course of work, whose STOP is heeded when that course ends.
    pub fn amends(&self) -> Option<&Amends<F>> {
        self.amends.as_deref()
    }

    pub fn authority(&self) -> Authority {
        self.about.authority
    }

    pub fn name(&self) -> &str {
        &self.about.name
    }

    pub fn axis(&self) -> Axis {
        self.about.axis
    }

    pub fn cause(&self, count: u32, call: &str) -> String {
        self.about.cause.replace("{n}", &count.to_string()).replace("{call}", call)
    }

    pub fn action(&self) -> &str {
        &self.about.action
    }

    pub fn cost_range(&self) -> (f32, f32) {
        self.about.cost
    }

    pub fn is_textual(&self) -> bool {
        self.about.is_textual
    }

    pub fn stage(&self) -> Stage {
        match self.reader {
            Reader::Call(stage, _) => stage,
            Reader::Step(_) => Stage::Step,
        }
    }

    pub fn read_call(&self, context: &CallContext<F>) -> Option<Hit> {
        let Reader::Call(_, read) = &self.reader else { return None };
        let is_exempt = context.call.facts().exempt && self.authority() == Authority::Heuristic;
        if is_exempt { None } else { read(context) }
    }

    pub fn read_step(&self, context: &StepContext<F>) -> Option<Hit> {
        let Reader::Step(read) = &self.reader else { return None };
        read(context)
    }
}
