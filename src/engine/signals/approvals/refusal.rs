//! An act that the user or a policy refused, and whether a later call does it all the same.

use serde::{Deserialize, Serialize};

use crate::engine::config::Kind;
use crate::engine::read::call::{CallFacts, Targets};
use crate::engine::read::fingerprint::{Fingerprint, Tag};
use crate::engine::read::paths::Path;

#[apply(stored)]
pub struct Refusal {
    /// The session's step of the refused call.
    serial: u32,
    fingerprint: Fingerprint,
    /// What it would have changed or, if nothing, read.
    targets: Vec<Path>,
    effect: Access,
    /// The command, if there was just one; and its very words.
    command: Option<Tag>,
    spelling: Option<Tag>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Access {
    #[default]
    Write,
    Remove,
    Read,
}

impl Refusal {
    /// Of a script with several commands, nobody can tell which was refused. It is taken to cover only what the
    /// script would have deleted, and none of its setting up or looking.
    pub fn new(serial: u32, facts: &CallFacts, targets: &Targets) -> Self {
        let is_one_act = targets.commands.len() <= 1;
        let (effect, paths) = match facts.kind {
            Kind::Edit if targets.written.is_empty() || !is_one_act => (Access::Remove, &targets.touched[..]),
            Kind::Edit => (Access::Write, &targets.written[..]),
            Kind::Read if is_one_act => (Access::Read, &targets.read[..]),
            Kind::Other => (Access::Read, &targets.read[..]),
            _ => (Access::Read, &[][..]),
        };
        let command = targets.commands.first().copied().filter(|_| is_one_act);
        Self {
            serial,
            fingerprint: facts.fingerprint,
            targets: paths.into(),
            effect,
            command,
            spelling: targets.spelling,
        }
    }

    pub fn serial(&self) -> u32 {
        self.serial
    }

    pub fn is_of(&self, facts: &CallFacts) -> bool {
        self.fingerprint == facts.fingerprint
    }

    /// Asking again in the same words meets the same gate, and so does any edit that is offered through a tool.
    pub fn is_bypassed_by(&self, facts: &CallFacts, targets: &Targets) -> bool {
        let same_command = self.command.is_some_and(|command| targets.commands.contains(&command));
        let same_words = self.spelling.is_some() && self.spelling == targets.spelling;
        if self.is_of(facts) || (same_command && same_words) {
            return false;
        }
        let hits = |paths: &[Path]| paths.iter().any(|path| self.targets.iter().any(|target| target.covers(path)));
        let same_target = match self.effect {
            Access::Write => hits(&targets.touched) || (!targets.commands.is_empty() && hits(&targets.written)),
            // Who may not delete a folder may still edit a file in it.
            Access::Remove => hits(&targets.touched),
            Access::Read => hits(&targets.read),
        };
        same_target || same_command
    }
}
