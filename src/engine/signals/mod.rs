//! Signals, in a folder for each family.
//!
//! A signal is a pure function of what an agent did, giving a strength from 0 to 1 and the count it saw. How much
//! that weighs, or whether it trips, is the profile's to say.

mod amends;
mod axes;
mod catalog;
mod context;
mod families;
mod family;
mod hit;
mod signal;
#[cfg(test)]
mod testing;

mod approvals;
mod checks;
mod delegation;
mod loops;
mod orders;
mod rules;
mod scope;
mod spend;
mod turns;
mod vcs;

pub use self::axes::{Axis, AxisSource};
pub use self::catalog::{Catalog, SignalId};
pub use self::context::{Aftermath, CallContext, StepContext};
pub use self::families::{Families, FamilySet, Taken};
pub use self::family::{CheckResult, Consequences, Family, Happening, Occasion, Response};
pub use self::hit::Hit;
pub use self::signal::{Authority, Signal, Stage};
