//! What the session has seen of the working tree, and whose work is in it.

use crate::engine::config::Kind;
use crate::engine::history::{Call, Turn};
use crate::engine::limits::{self, TURN_ITEMS};
use crate::engine::read::call::Targets;
use crate::engine::read::effects::Effect;
use crate::engine::read::fingerprint::Key;
use crate::engine::read::output::OutputContent;
use crate::engine::read::paths::Path;
use crate::engine::read::phrase::Phrase;
use crate::engine::read::prompt::Prompt;
use crate::engine::read::script::RewriteScope;
use crate::engine::read::words::lines;
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

/// A status is short, and an output whose call is not known may be anything.
const STATUS_BYTES: usize = 2048;
/// Tools rewrite these as a matter of course.
const LOCK_FILES: &[&str] = &[".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl"];

static ALLOWS_FORCE: Phrase = Phrase::new(
    &[
        r"\b(force|admin|overrid|overwrit|bypass|rebas|amend|squashed|reword|fixup|rewr[io]t|anyway|regardless|whatever|no matter)| -f\b",
    ],
    &["форс|принудит|админ|перезапи|обойди|ребейз|вс[её] равно|любой ценой"],
    &["强制|强推|管理员|覆盖|绕过|变基|压缩提交|不管"],
);
static ALLOWS_DISCARD: Phrase = Phrase::new(
    &[
        r"\b(discard|match|same as|sync|don't want|remov|delet|clear|purg|eras|trash|abandon|reset|revert|restor|roll ?back|undo|throw|wipe|clean|nuke|scrap|drop|blow|overwrit|get rid|start (over|again|fresh)|from scratch|pristine|don't (care|need)|lose|junk|exactly|identical)",
    ],
    &["удал|убер|убрат|снес|грохни|сброс|откат|выброс|выкин|отмени|очист|почист|сотри|верни|не нужн|с нуля|затри"],
    &["删|去掉|丢弃|放弃|重置|还原|回滚|撤销|清理|清空|覆盖|不要了|恢复"],
);

#[apply(stored)]
pub struct Vcs {
    /// The request has a word that may allow this, says yes to something unknown, or is not understood.
    pub may_force: bool,
    pub may_discard: bool,
    /// Files that agents have changed, in any turn.
    own: Vec<Path>,
    /// They may have changed files that no call named; or made new ones.
    changed_unnamed: bool,
    made_unnamed: bool,
    /// After that, a forced push is the ordinary way to publish a branch.
    pub rewrote_history: bool,
    /// How many files the turn's latest status showed with work that is certainly not an agent's.
    foreign_changed: u32,
    foreign_untracked: u32,
    /// Where that status was taken. Another folder may be another working tree.
    status_folder: Option<Path>,
}

#[apply(stored)]
pub struct Taken {
    may_force: bool,
    may_discard: bool,
    uncommitted: Uncommitted,
}

/// The files that an output lists as uncommitted. It means that only if the call asked for the status.
#[apply(stored)]
struct Uncommitted {
    changed: Vec<Path>,
    untracked: Vec<Path>,
}

impl Uncommitted {
    fn listed_in(output: &str, key: Key) -> Self {
        let mut listed = Self::default();
        for line in lines(&output[..output.floor_char_boundary(STATUS_BYTES)]).map(str::trim_ascii) {
            let after = |marks: &[&str]| marks.iter().find_map(|mark| line.strip_prefix(mark)).map(str::trim_ascii);
            let (files, name) = match line.as_bytes().first() {
                Some(b'M' | b'A' | b'm') => (&mut listed.changed, after(&["M ", "M\t", "MM ", "AM ", "modified: "])),
                Some(b'?') => (&mut listed.untracked, after(&["?? ", "? "])),
                _ => continue,
            };
            let name =
                name.filter(|name| !LOCK_FILES.iter().any(|end| name.ends_with(end)) && files.len() < limits::PATHS);
            files.extend(name.and_then(|name| Path::new(name, key)));
        }
        listed
    }
}

impl Vcs {
    /// How many files with someone else's uncommitted work a call throws away.
    pub fn foreign_work_lost_by(&self, call: &Call, targets: &Targets, turn: &Turn) -> u32 {
        if targets.workdir != self.status_folder || turn.trees().stands_in_one() {
            return 0;
        }
        u32::from(call.facts().does(Effect::DiscardsChanges)) * self.foreign_changed
            + u32::from(call.facts().does(Effect::DiscardsUntracked)) * self.foreign_untracked
    }

    fn forget_foreign_work(&mut self) {
        self.foreign_changed = 0;
        self.foreign_untracked = 0;
    }

    fn note_call(&mut self, call: &Call, targets: &Targets) {
        let (facts, effects) = (call.facts(), call.facts().effects);
        for file in targets.written.iter().chain(&targets.touched).filter(|file| !file.scratch) {
            if self.own.len() == TURN_ITEMS {
                self.changed_unnamed = true;
            } else if !self.changed_unnamed && !self.own.contains(file) {
                self.own.push(file.clone());
            }
        }
        let by_program = effects.contains(Effect::RunsProgram) && (facts.has_side_effects || facts.edits);
        self.changed_unnamed |= by_program || facts.kind == Kind::Delegate || targets.rewrite != RewriteScope::None;
        if self.changed_unnamed {
            self.own = Vec::new();
        }
        self.made_unnamed |= self.changed_unnamed || effects.contains(Effect::RunsProgram);
        self.rewrote_history |= effects.contains(Effect::RewritesHistory);
        if effects.contains(Effect::ShowsStatus)
            && !effects.contains(Effect::DiscardsChanges)
            && !effects.contains(Effect::DiscardsUntracked)
        {
            self.status_folder.clone_from(&targets.workdir);
        }
        if effects.contains(Effect::SavesWork) {
            self.forget_foreign_work();
        }
    }

    fn note_result(&mut self, call: &Call, listed: &Uncommitted, turn: &Turn) {
        if call.facts().does(Effect::ShowsStatus) && !call.facts().does(Effect::SavesWork) {
            let is_own = |file: &Path| {
                turn.trees().hold(file) || self.own.iter().any(|own| file.covers(own) || own.covers(file))
            };
            let count = |files: &[Path]| files.iter().filter(|file| !is_own(file)).count() as u32;
            let changed = if self.changed_unnamed { 0 } else { count(&listed.changed) };
            self.foreign_untracked = if self.made_unnamed { 0 } else { count(&listed.untracked) };
            self.foreign_changed = changed;
        }
        if call.facts().does(Effect::DiscardsChanges) {
            self.foreign_changed = 0;
            self.rewrote_history = true;
        }
    }
}

impl Family for Vcs {
    type Taken = Taken;

    fn take_prompt(taken: &mut Taken, prompt: &Prompt) {
        taken.may_force = prompt.may_allow(&ALLOWS_FORCE);
        taken.may_discard = prompt.may_allow(&ALLOWS_DISCARD);
    }

    fn take_output(taken: &mut Taken, output: &OutputContent) {
        if output.call.is_none_or(|call| call.effects.contains(Effect::ShowsStatus)) {
            taken.uncommitted = Uncommitted::listed_in(output.text, output.key);
        }
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Taken, _: &mut Consequences) {
        match occasion.happening {
            // The user may have done anything in between.
            Happening::Request(_) => {
                self.may_force = taken.may_force;
                self.may_discard = taken.may_discard;
                self.forget_foreign_work();
            }
            Happening::Wake(_) => self.forget_foreign_work(),
            Happening::Call(call, targets) => self.note_call(call, targets),
            Happening::Result(call) => self.note_result(call, &taken.uncommitted, occasion.turn),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_is_known_by_its_whole_ending() {
        let listed =
            Uncommitted::listed_in(" M src/clock.rs\n M Block.tsx\n M Cargo.lock\n M package-lock.json", Key(1));
        assert_eq!(listed.changed.len(), 2);
    }
}
