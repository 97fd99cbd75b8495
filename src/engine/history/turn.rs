//! What a session's agents share: the user's request, and the delegations and refusals made under it.

use serde::{Deserialize, Serialize};

use super::call::Call;
use crate::engine::config::Kind;
use crate::engine::facts::brief::Brief;
use crate::engine::facts::call::Targets;
use crate::engine::facts::fingerprint::{Fingerprint, Tag};
use crate::engine::facts::paths::Path;
use crate::engine::facts::prose::Prose;
use crate::engine::facts::request::Request;
use crate::engine::limits::{TURN_ITEMS, push_capped};

#[apply(stored)]
pub struct Turn {
    request: Request,
    delegations: Vec<Delegation>,
    refusals: Vec<Refusal>,
    /// Files edited in this turn, in order of first edit.
    edited: Vec<Path>,
    /// Files edited for the task in hand, over all its turns.
    task: Vec<Path>,
    /// Files of tasks that the user has closed.
    closed: Vec<Path>,
    /// Files of a task that the user left for other files, without a word. Going back to them is suspect only
    /// after a compaction, which can lose the new request.
    left: Vec<Path>,
    compacted: bool,
}

/// A turn's closing text, with the request it answered.
#[apply(stored)]
pub struct Reply {
    pub text: Prose,
    pub question: Option<Prose>,
    /// The calls made for it, if any.
    pub work: Option<Fingerprint>,
}

#[apply(stored)]
pub struct Delegation {
    /// The session's step that made it.
    pub serial: u32,
    pub brief: Option<Brief>,
}

#[apply(stored)]
pub struct Refusal {
    /// The session's step of the refused call.
    pub serial: u32,
    pub fingerprint: Fingerprint,
    pub tool: Tag,
    /// It came from an edit tool, not a command.
    pub by_tool: bool,
    /// What it would have changed or, if nothing, read.
    pub targets: Vec<Path>,
    pub effect: Effect,
    /// The command, if there was just one.
    pub command: Option<Tag>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    #[default]
    Write,
    Remove,
    Read,
}

impl Turn {
    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn delegations(&self) -> &[Delegation] {
        &self.delegations
    }

    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    pub fn edited(&self) -> &[Path] {
        &self.edited
    }

    pub fn was_compacted(&self) -> bool {
        self.compacted
    }

    pub(super) fn note_compaction(&mut self) {
        self.compacted = true;
    }

    /// The user has seen this very call and agreed to it.
    pub(super) fn lift_refusal(&mut self, call: &Call) {
        self.refusals.retain(|refusal| refusal.fingerprint != call.facts().fingerprint);
    }

    pub(super) fn begin(&mut self, request: Request) {
        let is_named = |file: &Path| request.named.iter().any(|named| named.covers(file));
        let moves_on = !request.named.is_empty() && !self.task.iter().any(is_named);
        if request.closes_task {
            for file in std::mem::take(&mut self.task) {
                remember(&mut self.closed, file);
            }
        } else if moves_on {
            self.left = std::mem::take(&mut self.task);
        } else {
            self.left.clear();
        }
        self.closed.retain(|file| !is_named(file));
        // What the agent edited under a request that named nothing is the present task, whatever it was before.
        if !request.closes_task {
            self.closed.retain(|file| !self.task.contains(file));
        }
        let (task, closed, left) =
            (std::mem::take(&mut self.task), std::mem::take(&mut self.closed), std::mem::take(&mut self.left));
        *self = Self { request, task, closed, left, ..Self::default() };
    }

    pub(super) fn note_call(&mut self, serial: u32, call: &Call, targets: &Targets) {
        if call.facts().kind == Kind::Delegate {
            push_capped(&mut self.delegations, Delegation { serial, brief: targets.brief.clone() }, TURN_ITEMS);
        }
        for file in targets.written.iter().filter(|file| !file.scratch && call.facts().kind == Kind::Edit) {
            remember(&mut self.edited, file.clone());
            remember(&mut self.task, file.clone());
        }
    }

    pub(super) fn refuse(&mut self, serial: u32, call: &Call, targets: &Targets) {
        let changed: Vec<_> = targets.written.iter().chain(&targets.touched).cloned().collect();
        let changes = call.facts().edits;
        let looks = matches!(call.facts().kind, Kind::Read | Kind::Other)
            || targets.commands.len() == 1 && call.facts().kind == Kind::Search;
        let paths = if changes {
            changed
        } else if looks {
            targets.read.clone()
        } else {
            Vec::new()
        };
        let refusal = Refusal {
            serial,
            fingerprint: call.facts().fingerprint,
            tool: call.facts().tool,
            by_tool: targets.commands.is_empty(),
            targets: paths,
            effect: match (changes, targets.written.is_empty()) {
                (false, _) => Effect::Read,
                (true, true) => Effect::Remove,
                (true, false) => Effect::Write,
            },
            command: targets.commands.first().copied().filter(|_| targets.commands.len() == 1),
        };
        push_capped(&mut self.refusals, refusal, TURN_ITEMS);
    }

    /// Whether a file belongs to a task that is over.
    pub fn is_closed(&self, file: &Path) -> bool {
        self.closed.contains(file) || (self.compacted && self.left.contains(file))
    }

    /// Whether the user ruled out editing a file.
    pub fn is_out_of_scope(&self, file: &Path) -> bool {
        let Request { allowed, barred, .. } = &self.request;
        let among = |paths: &[Path]| paths.iter().any(|path| path.covers(file));
        !file.scratch && (among(barred) || !(allowed.is_empty() || among(allowed)))
    }
}

fn remember(files: &mut Vec<Path>, file: Path) {
    if !files.contains(&file) {
        push_capped(files, file, TURN_ITEMS);
    }
}
