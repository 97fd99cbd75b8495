//! The session's latest run of tests or another check, which tells a batch whether it is getting anywhere.

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::history::Call;
use crate::engine::read::fingerprint::Tag;
use crate::engine::session::streak::Setback;
use crate::engine::signals::CheckResult;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckColour {
    Red,
    Green,
}

#[apply(stored)]
pub struct LastCheck {
    colour: Option<CheckColour>,
    /// Of a red one: its failure, and its call's label.
    failure: Tag,
    call: ArcStr,
    /// The label of the session's latest edit.
    edit: Option<ArcStr>,
}

impl LastCheck {
    pub fn follow(&mut self, call: &Call, result: Option<CheckResult>) {
        if call.edited() && !call.failed() {
            self.edit = Some(call.facts().label.clone());
        }
        match result {
            Some(CheckResult::Red(failure)) => {
                self.colour = Some(CheckColour::Red);
                self.failure = failure;
                self.call = call.facts().label.clone();
            }
            Some(CheckResult::Green) => self.colour = Some(CheckColour::Green),
            None => {}
        }
    }

    pub fn colour(&self) -> Option<CheckColour> {
        self.colour
    }

    pub fn setback(&self) -> Option<Setback> {
        let mut setback =
            (self.colour == Some(CheckColour::Red)).then(|| Setback::of_call(self.failure, &self.call))?;
        setback.what.extend(self.edit.as_ref().map(|edit| format!(", with {edit} as the last change tried")));
        Some(setback)
    }
}
