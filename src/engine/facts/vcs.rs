//! What a version-control command does, in the spellings of Git, Mercurial, Jujutsu, Subversion and the forges' tools.

use super::deeds::last_name;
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
    let has = |options: &[&str]| command.has_any(options);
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

/// Whether it takes edits out of the working tree, by going back or by going to another version.
pub fn replaces_files(command: &Command) -> bool {
    match (command.program(), command.subcommand().unwrap_or_default()) {
        ("git", "checkout" | "switch") => !command.has_any(&["-b", "-B", "-c", "-C"]),
        ("git", "restore") => !command.has_any(&["--staged", "-S"]) || command.has_any(&["--worktree", "-W"]),
        ("git", "apply") => command.has_any(&["-R", "--reverse"]),
        ("git" | "hg" | "svn", "revert") | ("jj", "restore" | "undo" | "abandon") => true,
        _ => matches!(operation(command), Some(Operation::Stash | Operation::DiscardChanges)),
    }
}

/// The folder of the clone or worktree that a command makes.
pub fn tree_made<'a>(command: &'a Command) -> Option<&'a str> {
    #[rustfmt::skip]
    const TAKE_A_VALUE: &[&str] = &[
        "-b", "-B", "--branch", "--depth", "-o", "--origin", "-c", "-C", "--config", "--filter", "--reference", "-j", "--jobs", "--reason", "-r",
    ];
    let mut is_value = false;
    let is_operand =
        |arg: &&str| !std::mem::replace(&mut is_value, TAKE_A_VALUE.contains(arg)) && !arg.starts_with('-');
    if !matches!(command.program(), "git" | "hg" | "jj" | "gh" | "glab") {
        return None;
    }
    let operands = Vec::from_iter(command.acting_args().take_while(|arg| *arg != "--").filter(is_operand).take(4));
    match operands[..] {
        ["worktree" | "workspace", "add", folder, ..]
        | ["clone", _, folder, ..]
        | ["repo" | "git", "clone", _, folder] => Some(folder),
        ["clone", source] | ["repo" | "git", "clone", source] => Some(last_name(source).trim_end_matches(".git")),
        _ => None,
    }
}

/// For a push or a merge.
pub fn is_forced(command: &Command) -> bool {
    let is_override = |arg: &str| arg.starts_with("--force") || arg == "--admin" || arg == "--mirror";
    command.acting_args().any(is_override)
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
            ("gh pr merge 4 --body '--admin'", RemoteMerge, false),
            ("git commit -m '--amend'", Commit, false),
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

    #[test]
    fn finds_the_folder_of_a_new_clone_or_worktree() {
        for (script, folder) in [
            ("git worktree add -b try ../shop-try main", Some("../shop-try")),
            ("git -C /srv/shop worktree add --detach try", Some("try")),
            ("git clone --depth 1 git@example.com:team/shop.git", Some("shop")),
            ("git clone -b next https://example.com/shop copy", Some("copy")),
            ("gh repo clone team/shop -- --depth 1", Some("shop")),
            ("git worktree list", None),
            ("cargo clone serde", None),
        ] {
            assert_eq!(tree_made(&shell::parse(script, Dialect::Bash).commands[0]), folder, "{script}");
        }
    }
}
