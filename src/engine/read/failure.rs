//! The kinds of failure that come back in session after session, each known by the words that tools use for it.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::shell::is_well_known;

/// Errors stand at the start of an output or at its end.
const ENDS_BYTES: usize = 500;

/// Stored by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    EditBeforeRead,
    StaleFile,
    TextNotFound,
    AmbiguousEdit,
    FileTooLarge,
    ReadFolder,
    GlobRefused,
    MissingCommand,
    MissingModule,
    MissingScript,
    ManagedPython,
    NotARepository,
    PortInUse,
    NoNetwork,
    NotPermitted,
    #[default]
    MissingFile,
}

#[apply(stored)]
#[derive(Eq, PartialOrd, Ord)]
pub struct Failure {
    pub kind: FailureKind,
    /// For a missing command that everyone knows, its name. Any other word may be a secret.
    pub program: Option<String>,
}

struct Description {
    kind: FailureKind,
    /// Each group is a program's name.
    words: &'static str,
    what: &'static str,
    advice: &'static str,
}

/// Of two that an output has, the one that stands first in it wins.
#[rustfmt::skip]
const KINDS: &[Description] = {
    use FailureKind::*;
    const fn of(kind: FailureKind, words: &'static str, what: &'static str, advice: &'static str) -> Description {
        Description { kind, words, what, advice }
    }
    &[
        of(EditBeforeRead, "has not been read yet|must read (?:the )?file", "editing a file before reading it", "Read a file before you edit or overwrite it."),
        of(StaleFile, "modified since (?:it was last )?read|unexpectedly modified", "editing a file that has changed since it was read", "Read it again after a formatter or a command has run."),
        of(TextNotFound, "String to replace not found|Failed to find (?:expected lines|context)|0 occurrences found|Could not find (?:the exact text|oldString)|oldString not found|did not appear verbatim",
            "an edit whose old text is not in the file", "Read the lines just before you edit them."),
        of(AmbiguousEdit, r"Found (?:\d+|multiple) (?:matches|occurrences)", "an edit that matches in several places", "Give enough lines to make it unique."),
        of(FileTooLarge, "exceeds maximum allowed (?:tokens|size)", "reading a file that is too large", "Search it, or read a range of lines."),
        of(ReadFolder, "EISDIR|Path is a directory", "reading a folder as a file", "List it instead."),
        of(GlobRefused, r"(?:zsh|\(eval\)):(?:\d+:)? no matches found: ", "the shell refusing a glob", "Quote any argument that has *, ? or brackets."),
        of(MissingCommand, r"command not found: (\S+)|: (\S+): (?:command )?not found\r?$|'(\S+)' is not recognized as", "a missing command", "Check with `command -v` before you rely on a tool."),
        of(MissingModule, "No module named|Cannot find (?:module|package) '[^.]", "a missing module", "Use the project's own environment, and install its dependencies first."),
        of(MissingScript, "[Mm]issing script|No rule to make target", "a script or target that does not exist", "Look up the project's scripts first."),
        of(ManagedPython, "externally-managed-environment", "installing into the system's Python", "Use a virtual environment."),
        of(NotARepository, "fatal: not a git repository", "running git outside a repository", "Check the folder first."),
        of(PortInUse, "EADDRINUSE|[Aa]ddress already in use", "a port that is taken", "Check whether the server is running already."),
        of(NoNetwork, "Could not resolve host|ENOTFOUND|EAI_AGAIN|Temporary failure in name resolution", "reaching for a network that is not there", "Work offline, or ask the user."),
        of(NotPermitted, "Operation not permitted|Read-only file system|EACCES", "an act that the system does not permit", "Keep within the project's folder, or ask the user."),
        of(MissingFile, "File does not exist|No such file or directory|[Nn]o such file or directory|File not found", "a file that does not exist", "Search for a path before you use it."),
    ]
};

/// Finding the kind needs no groups, and so stays on the matcher's fast path.
static ANY: LazyLock<Regex> = LazyLock::new(|| pattern(&Vec::from_iter(KINDS.iter().map(|kind| kind.words)).join("|")));
static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| KINDS.iter().map(|kind| pattern(kind.words)).collect());

fn pattern(words: &str) -> Regex {
    Regex::new(&format!("(?m){}", words.replace(r"\S", "[!-~]").replace(r"\d", "[0-9]")))
        .expect("a test compiles every pattern")
}

impl Failure {
    /// For an output that has a sign of trouble.
    pub(super) fn of(output: &str) -> Option<Self> {
        let head = output.floor_char_boundary(ENDS_BYTES);
        let tail = output.floor_char_boundary(output.len().saturating_sub(ENDS_BYTES));
        let ends = if tail <= head { [output, ""] } else { [&output[..head], &output[tail..]] };
        let words = ends.into_iter().find_map(|end| ANY.find(end))?.as_str();
        let (description, groups) =
            KINDS.iter().zip(&*EACH).find_map(|(kind, regex)| Some((kind, regex.captures(words)?)))?;
        let program = groups.iter().skip(1).flatten().map(|name| name.as_str()).find(|name| is_well_known(name));
        Some(Self { kind: description.kind, program: program.map(String::from) })
    }

    fn description(&self) -> &'static Description {
        KINDS.iter().find(|description| description.kind == self.kind).expect("a test has every kind")
    }

    /// "editing a file before reading it".
    pub fn what(&self) -> String {
        let what = self.description().what;
        self.program.as_ref().map_or(what.into(), |program| format!("{what}: {program}"))
    }

    pub fn advice(&self) -> &'static str {
        self.description().advice
    }
}

#[cfg(test)]
mod tests {
    use super::FailureKind::*;
    use super::*;

    #[test]
    fn knows_each_kind_and_names_only_well_known_programs() {
        let mut seen = Vec::new();
        for (output, kind, program) in [
            ("File has not been read yet. Read it first before writing to it.", EditBeforeRead, None),
            ("File has been modified since read", StaleFile, None),
            ("apply_patch verification failed: Failed to find expected lines in a.rs", TextNotFound, None),
            ("Found 3 matches of the string to replace", AmbiguousEdit, None),
            ("File content (40000 tokens) exceeds maximum allowed tokens", FileTooLarge, None),
            ("EISDIR: illegal operation on a directory, read", ReadFolder, None),
            ("Exit code 1\n(eval):1: no matches found: app/[id]/page.tsx", GlobRefused, None),
            ("/bin/bash: line 1: python: command not found", MissingCommand, Some("python")),
            ("zsh:1: command not found: rg\n", MissingCommand, Some("rg")),
            ("sh: 1: hunter2: not found", MissingCommand, None),
            ("ModuleNotFoundError: No module named 'yaml'", MissingModule, None),
            ("npm error Missing script: \"lint\"", MissingScript, None),
            ("error: externally-managed-environment", ManagedPython, None),
            ("fatal: not a git repository", NotARepository, None),
            ("listen EADDRINUSE", PortInUse, None),
            ("curl: (6) Could not resolve host: a.test", NoNetwork, None),
            ("mkdir: /x: Read-only file system", NotPermitted, None),
            ("cat: a: No such file or directory", MissingFile, None),
        ] {
            assert_eq!(Failure::of(output), Some(Failure { kind, program: program.map(String::from) }), "{output}");
            seen.push(kind);
        }
        assert!(KINDS.iter().all(|description| seen.contains(&description.kind)));
        assert_eq!(Failure::of("2 failed, 3 passed"), None);
    }
}
