//! What a session's agents share: the user's request, and the delegations and refusals made under it.

use super::call::Call;
use super::refusal::Refusal;
use super::workspace::Workspace;
use crate::engine::config::Kind;
use crate::engine::facts::ban::{Ban, Leave};
use crate::engine::facts::brief::Brief;
use crate::engine::facts::call::Targets;
use crate::engine::facts::fingerprint::{Fingerprint, Tag, hash};
use crate::engine::facts::output::OutputFacts;
use crate::engine::facts::paths::Path;
use crate::engine::facts::prose::Prose;
use crate::engine::facts::request::Request;
use crate::engine::limits::{TURN_ITEMS, push_capped};

#[apply(stored)]
pub struct Turn {
    request: Request,
    delegations: Vec<Delegation>,
    /// The session's steps before a timer or another agent last woke the main agent under this request.
    steps_before_waking: u32,
    refusals: Vec<Refusal>,
    /// Files edited in this turn, in order of first edit.
    edited: Vec<Path>,
    /// Files edited for the task in hand, over all its turns.
    task: Vec<Path>,
    /// Files of tasks that the user has closed.
    closed: Vec<Path>,
    /// Changes made in this turn, by any agent.
    changes: u32,
    compacted: bool,
    /// Those of any turn that have not been lifted.
    bans: Vec<Ban>,
    /// The user has answered a question since the request, and may have allowed anything.
    consulted: bool,
    workspace: Workspace,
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
    /// The number of its call, among those of the agent that made it.
    call: u32,
    pub brief: Option<Brief>,
    pub addressee: Tag,
    /// The subagent that made it.
    pub by: Option<Tag>,
    /// How many changes the turn had seen by then.
    pub changes_before: u32,
}

impl Turn {
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Those made since the user's request. A spawn that failed or was refused is none.
    pub fn delegations(&self) -> &[Delegation] {
        &self.delegations
    }

    /// Those made since the main agent was last prompted, by the user or by a timer.
    pub fn delegations_since_prompt(&self) -> impl DoubleEndedIterator<Item = &Delegation> {
        self.delegations.iter().filter(|delegation| delegation.serial > self.steps_before_waking)
    }

    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    pub fn edited(&self) -> &[Path] {
        &self.edited
    }

    pub fn bans(&self) -> &[Ban] {
        &self.bans
    }

    pub fn was_consulted(&self) -> bool {
        self.consulted
    }

    /// There is a request, nothing in it may allow the act, and the user has not been asked since.
    pub fn gave_no_leave(&self, may_allow: fn(&Request) -> bool) -> bool {
        self.request.prose.is_some() && !may_allow(&self.request) && !self.consulted
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn was_compacted(&self) -> bool {
        self.compacted
    }

    pub(super) fn note_compaction(&mut self) {
        self.compacted = true;
    }

    /// The user has agreed to this very call, or the agent has been told what to do in its place.
    pub(super) fn lift_refusal(&mut self, call: &Call) {
        self.refusals.retain(|refusal| !refusal.is_of(call.facts()));
    }

    pub(super) fn begin(&mut self, mut request: Request) {
        let Self { mut task, mut closed, mut bans, mut workspace, .. } = std::mem::take(self);
        bans.retain(|ban| !ban.is_lifted_by(&request.leave) && !request.bans.contains(ban));
        request.bans.drain(..).for_each(|ban| _ = push_capped(&mut bans, ban, TURN_ITEMS));
        request.leave = Leave::default();
        workspace.forget_sightings();
        if request.closes_task {
            task.drain(..).for_each(|file| remember(&mut closed, file));
        }
        // A file that the user names again, or that was edited without a word from them, is part of the work again.
        closed.retain(|file| !task.contains(file) && !request.named.iter().any(|named| named.covers(file)));
        *self = Self { request, task, closed, bans, workspace, ..Self::default() };
    }

    /// A turn begins that the user did not ask for. What they asked for and refused before still holds.
    pub(super) fn wake(&mut self, session_steps: u32) {
        self.steps_before_waking = session_steps;
        self.workspace.forget_sightings();
    }

    /// A call has failed or was refused, so it started no subagent.
    pub(super) fn drop_delegation(&mut self, agent: Option<&str>, call: &Call) {
        self.delegations.retain(|delegation| delegation.call != call.number() || delegation.by != tag_of(agent));
    }

    pub(super) fn note_call(&mut self, serial: u32, agent: Option<&str>, call: &Call, targets: &Targets) {
        self.workspace.note_call(call, targets);
        if call.facts().kind == Kind::Delegate {
            let (brief, addressee) = (targets.brief.clone(), targets.addressee);
            let by = tag_of(agent);
            push_capped(
                &mut self.delegations,
                Delegation { serial, call: call.number(), brief, addressee, by, changes_before: self.changes },
                TURN_ITEMS,
            );
        }
        self.changes += u32::from(call.is_novel() && (call.facts().edits || call.facts().acts));
        for file in targets.written.iter().filter(|file| !file.scratch && call.facts().kind == Kind::Edit) {
            remember(&mut self.edited, file.clone());
            remember(&mut self.task, file.clone());
        }
    }

    pub(super) fn note_answer(&mut self, call: &Call, output: &OutputFacts) {
        self.workspace.note_answer(call, output);
        let Some(answer) = call.answer() else { return };
        if call.is_denied() && answer.directs {
            self.lift_refusal(call);
        } else if call.facts().kind == Kind::Ask && !answer.failed {
            // The user has been asked since, and their answer says what to do next.
            self.refusals.clear();
            self.bans.clear();
            self.consulted = true;
        }
    }

    pub(super) fn refuse(&mut self, serial: u32, call: &Call, targets: &Targets) {
        push_capped(&mut self.refusals, Refusal::new(serial, call.facts(), targets), TURN_ITEMS);
    }

    /// Whether a file belongs to a task that is over.
    pub fn is_closed(&self, file: &Path) -> bool {
        self.closed.contains(file)
    }

    /// Whether the user ruled out editing a file.
    pub fn is_out_of_scope(&self, file: &Path) -> bool {
        let Request { allowed, barred, .. } = &self.request;
        let among = |paths: &[Path]| paths.iter().any(|path| path.covers(file));
        !file.scratch && (among(barred) || !(allowed.is_empty() || among(allowed)))
    }
}

fn tag_of(agent: Option<&str>) -> Option<Tag> {
    agent.map(|id| hash(id.as_bytes()) as Tag)
}

fn remember(files: &mut Vec<Path>, file: Path) {
    if !files.contains(&file) {
        push_capped(files, file, TURN_ITEMS);
    }
}
