//! Puts our status line into a host's settings, or takes it out. A host has only one, so the user's own always stays.

use std::path::PathBuf;

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp};

use super::command::Shell;
use super::json_file::{self, Syntax};

const KEY: &str = "statusLine";
const SUBCOMMAND: &str = "statusline";

/// Where a host takes a command for its status line.
pub struct StatusLine {
    /// Given the user's home folder.
    pub file: fn(PathBuf) -> PathBuf,
    /// The object that holds the key, if that is not the file's own.
    pub section: Option<&'static str>,
}

impl StatusLine {
    /// `None` if the user has a status line of their own.
    pub fn install(&self, text: Option<&str>, program: &str) -> Result<Option<String>, String> {
        let (command, mut is_taken) = (Shell::HERE.line(program, SUBCOMMAND)?, false);
        let edited = json_file::edit(text.unwrap_or_default(), Syntax::WithComments, |root| {
            let section = self.section.map_or(Some(root.clone()), |name| root.object_value_or_create(name));
            let section = section.ok_or("the place for its status line is not an object")?;
            match section.get(KEY).map(|setting| our_command(&setting)) {
                Some(Some(ours)) => ours.set_value(command.into()),
                Some(None) => is_taken = true,
                None => {
                    let setting = vec![("type".into(), "command".into()), ("command".into(), command.into())];
                    section.append(KEY, CstInputValue::Object(setting));
                }
            }
            Ok(())
        })?;
        Ok((!is_taken).then_some(edited))
    }

    pub fn uninstall(&self, text: &str) -> Result<String, String> {
        // A file without it need not even be one that we can read.
        if !text.contains(&ending()) {
            return Ok(text.into());
        }
        json_file::edit(text, Syntax::WithComments, |root| {
            if let Some(setting) = self.setting(root).filter(|setting| our_command(setting).is_some()) {
                json_file::remove(setting.into());
            }
            Ok(())
        })
    }

    fn setting(&self, root: &CstObject) -> Option<CstObjectProp> {
        self.section.map_or(Some(root.clone()), |name| root.object_value(name))?.get(KEY)
    }
}

fn ending() -> String {
    format!(" {SUBCOMMAND} {}", Shell::HERE.guard())
}

/// A script of the user's that runs our command among others is theirs, and so is another tool's `statusline`.
fn our_command(setting: &CstObjectProp) -> Option<CstObjectProp> {
    let command = setting.object_value()?.get("command")?;
    let line = command.value()?.as_string_lit()?.decoded_value().ok()?;
    let words = shlex::split(line.strip_suffix(&ending())?)?;
    matches!(&words[..], [program] if program.contains("de-monitor")).then_some(command)
}
