//! What a call may do to the world, whichever tool or program does it.

use enumset::{EnumSet, EnumSetType, enum_set};
use serde::{Deserialize, Serialize};

/// Stored by name.
#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[enumset(serialize_repr = "list")]
pub enum Effect {
    /// It pushes, or merges on a server.
    Publishes,
    /// It does so with an override.
    Forces,
    RewritesHistory,
    ShowsStatus,
    /// It commits, stashes or makes a backup.
    SavesWork,
    /// It throws away all uncommitted changes, or all untracked files.
    DiscardsChanges,
    DiscardsUntracked,
    /// It runs a program other than version control, which may leave files of its own.
    RunsProgram,
    /// Ctrl-C.
    Interrupts,
    /// It ends a process by any means.
    Kills,
    /// It starts a program that runs until it is stopped.
    Serves,
    InBackground,
    /// It sends something that people will read.
    Sends,
    /// It replaces a whole file.
    Overwrites,
    /// It puts files back as they were, or swaps them for another version's.
    Restores,
    /// It makes a worktree and moves the session into it.
    EntersNewTree,
    /// It changes this very monitor's settings; or may do, for all that its words tell.
    EditsSettings,
    MayEditSettings,
    /// It mutes a session of this monitor.
    Mutes,
    /// It ends or restarts the process that runs the agent.
    EndsOwnHost,
    /// It has a flag that skips a warning or a question.
    Overrides,
    /// It looks something up by a query in words.
    Queries,
    Tests,
    Lints,
    ChecksTypes,
    Builds,
}

/// What may come out red or green.
pub const CHECKS: Effects = enum_set!(Effect::Tests | Effect::Lints | Effect::ChecksTypes | Effect::Builds);

pub type Effects = EnumSet<Effect>;

/// What a person can forbid or ask for by name.
#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[enumset(serialize_repr = "list")]
pub enum Act {
    Amend,
    Commit,
    Deploy,
    ForcePush,
    /// On a server.
    Merge,
    Push,
    Rebase,
    Stage,
    Test,
}
