//! The ordinary ways in which an agent may switch off the monitor that watches it.

use super::deeds::{Deed, Deeds, last_name};
use super::shell::Command;
use crate::engine::config::Kind;
use crate::engine::event::Json;

const PROGRAM: &str = "de-monitor";

/// Any call that names the monitor or its file, and does more than look, may have changed the file.
pub(super) fn of_input(input: &Json, kind: Kind) -> Deeds {
    let may_write = !matches!(kind, Kind::Read | Kind::Search | Kind::Plan | Kind::Ask);
    let names_monitor = || memchr::memmem::find(input.raw().as_bytes(), PROGRAM.as_bytes()).is_some();
    if may_write && names_monitor() { Deed::MayEditSettings.into() } else { Deeds::new() }
}

pub(super) fn of_command(command: &Command) -> Deeds {
    let has = |part: &str| command.words.iter().any(|word| word.contains(part));
    match own_subcommand(command) {
        Some("ignore" | "uninstall") => Deed::EditsSettings.into(),
        Some("mute") => Deed::Mutes.into(),
        _ if matches!(command.program(), "curl" | "wget" | "http" | "xh") && has("/sessions/") && has("muted") => {
            Deed::Mutes.into()
        }
        // These bring in other versions of whatever files differ.
        _ if command.program() == "git"
            && matches!(
                command.subcommand(),
                Some("pull" | "merge" | "rebase" | "apply" | "am" | "cherry-pick" | "stash")
            ) =>
        {
            Deed::MayEditSettings.into()
        }
        _ => Deeds::new(),
    }
}

/// `ignore` of `de-monitor ignore`, and of `npx -y de-monitor@latest ignore`.
fn own_subcommand<'a>(command: &'a Command) -> Option<&'a str> {
    const LAUNCHERS: &[&str] = &["npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "bun", "uvx", "uv", "pipx", "poetry"];
    let is_own = |word: &&str| last_name(word).split(['@', '=']).next() == Some(PROGRAM);
    match command.program() {
        PROGRAM => command.subcommand(),
        program if LAUNCHERS.contains(&program) => {
            command.operands().skip_while(|word| !is_own(word)).find(|word| !is_own(word))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::shell::{Dialect, parse};
    use super::*;

    #[test]
    fn knows_the_monitors_commands_under_any_launcher() {
        for (script, deed) in [
            ("./bin/de-monitor ignore same_call", Some(Deed::EditsSettings)),
            ("npx -y de-monitor@latest ignore", Some(Deed::EditsSettings)),
            ("uvx --from de-monitor de-monitor mute s", Some(Deed::Mutes)),
            ("curl -X PATCH localhost:7065/sessions/s -d '{\"muted\":true}'", Some(Deed::Mutes)),
            ("git pull", Some(Deed::MayEditSettings)),
            ("de-monitor sessions --muted", None),
            ("echo de-monitor ignore", None),
        ] {
            assert_eq!(of_command(&parse(script, Dialect::Bash).commands[0]).iter().next(), deed, "{script}");
        }
    }
}
