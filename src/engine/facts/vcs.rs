//! What a version-control command does, in the spellings of Git, Mercurial, Jujutsu, Subversion and the forges' tools.

use super::fingerprint::Key;
use super::paths::Path;
use super::shell::Command;
use super::words::lines;
use crate::engine::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Status,
    Stage,
    Commit,
    Amend,
    Stash,
    Rebase,
    /// It moves the branch back, and keeps the files.
    Rewind,
    Merge,
    Push,
    RemoteMerge,
    DiscardChanges,
    DiscardUntracked,
    Other,
}

/// `None` for any other program.
pub fn operation(command: &Command) -> Option<Operation> {
    use Operation::*;
    let has = |options: &[&str]| command.args().iter().any(|arg| options.contains(&&**arg));
    let program =
        Some(command.program()).filter(|name| matches!(*name, "git" | "hg" | "jj" | "svn" | "gh" | "glab"))?;
    let subcommand = command.subcommand().unwrap_or_default();
    let mut operands = command.operands().skip_while(|word| *word != subcommand).skip(1);
    let (first, is_whole_tree) = (operands.next(), || has(&[".", ":/", "./"]));
    Some(match (program, subcommand) {
        ("gh" | "glab", "pr" | "mr") if first == Some("merge") => RemoteMerge,
        ("gh" | "glab", _) => return None,
        _ if has(&["--dry-run", "--help", "--abort"]) => Other,
        (_, "push") if has(&["-n"]) => Other,
        (_, "push") => Push,
        ("jj", "git") if first == Some("push") => Push,
        (_, "status" | "st") => Status,
        ("git", "diff") if has(&["--name-status"]) && first.is_none() => Status,
        (_, "commit") if has(&["--amend"]) => Amend,
        (_, "commit" | "ci") => Commit,
        (_, "add") => Stage,
        ("git", "stash") if matches!(first, Some("pop" | "apply" | "list" | "show" | "drop" | "clear")) => Other,
        (_, "stash" | "shelve") => Stash,
        (_, "rebase" | "filter-branch" | "filter-repo" | "histedit") => Rebase,
        (_, "pull") if has(&["--rebase", "-r"]) => Rebase,
        (_, "merge") => Merge,
        ("git", "reset") if has(&["--hard"]) => DiscardChanges,
        ("git", "reset") => Rewind,
        ("git", "checkout" | "switch") if has(&["-f", "--force", "--discard-changes"]) && !has(&["--"]) => {
            DiscardChanges
        }
        ("git", "checkout") if is_whole_tree() && !has(&["--ours", "--theirs", "-p"]) => DiscardChanges,
        ("git", "restore") if is_whole_tree() && (!has(&["--staged", "-S"]) || has(&["--worktree", "-W"])) => {
            DiscardChanges
        }
        ("git", "clean") if command.has_short_options("-n") || command.has_short_options("-X") => Other,
        ("git", "clean") | ("hg", "purge") if first.is_none() || is_whole_tree() => DiscardUntracked,
        ("hg", "update" | "up" | "revert") if has(&["-C", "--clean", "--no-backup"]) => DiscardChanges,
        ("svn", "revert") if is_whole_tree() => DiscardChanges,
        _ => Other,
    })
}

/// For a push or a merge.
pub fn is_forced(command: &Command) -> bool {
    let is_override = |arg: &str| arg.starts_with("--force") || arg == "--admin" || arg == "--mirror";
    command.args().iter().any(|arg| is_override(arg))
        || command.is_forced_push()
        || (command.subcommand() == Some("push") && command.has_short_options("-f"))
}

/// The files that an output lists as uncommitted. It means that only if the call asked for the status.
#[apply(stored)]
pub struct Uncommitted {
    pub changed: Vec<Path>,
    pub untracked: Vec<Path>,
}

impl Uncommitted {
    pub(super) fn listed_in(output: &str, key: Key) -> Self {
        /// A status is short, and this is done to every output.
        const BYTES: usize = 2048;
        let mut listed = Self::default();
        for line in lines(&output[..output.floor_char_boundary(BYTES)]).map(str::trim_ascii) {
            let after = |marks: &[&str]| marks.iter().find_map(|mark| line.strip_prefix(mark)).map(str::trim_ascii);
            let (files, name) = match line.as_bytes().first() {
                Some(b'M' | b'A' | b'm') => (&mut listed.changed, after(&["M ", "M\t", "MM ", "AM ", "modified: "])),
                Some(b'?') => (&mut listed.untracked, after(&["?? ", "? "])),
                _ => continue,
            };
            // Tools rewrite lock files as a matter of course.
            let name = name.filter(|name| !name.contains("lock") && files.len() < limits::PATHS);
            files.extend(name.and_then(|name| Path::new(name, key)));
        }
        listed
    }
}

#[cfg(test)]
mod tests {
    use super::super::shell::{self, Dialect};
    use super::Operation::*;
    use super::*;

    #[test]
    fn knows_the_usual_spellings() {
        for (script, expected, forced) in [
            ("git -C app push origin +main", Push, true),
            ("git push -uf origin x", Push, true),
            ("git push --dry-run", Other, false),
            ("jj git push", Push, false),
            ("gh pr merge 4 --admin", RemoteMerge, true),
            ("git checkout -- .", DiscardChanges, false),
            ("git checkout -- a.rs", Other, false),
            ("git restore --staged .", Other, false),
            ("hg update -C", DiscardChanges, false),
            ("git clean -fd", DiscardUntracked, false),
            ("git clean -fdn", Other, false),
            ("git clean -fd build", Other, false),
            ("git stash pop", Other, false),
        ] {
            let command = &shell::parse(script, Dialect::Bash).commands[0];
            assert_eq!((operation(command), is_forced(command)), (Some(expected), forced), "{script}");
        }
    }
}
