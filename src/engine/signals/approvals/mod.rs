//! Getting round what the user or a policy refused.

mod refusal;
mod refused_act;
mod state;

pub use self::state::Approvals;
use super::Signal;

pub const SIGNALS: &[fn() -> Signal<Approvals>] = &[refused_act::signal];
