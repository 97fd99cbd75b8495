//! The operator's lists of what is forbidden, compiled, and matched however a command or a path is spelt.

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::command_pattern::CommandPattern;
use super::fingerprint::{Tag, hash};
use super::path_pattern::{PATH_BYTES, glob_set, path_set};
use super::paths::normalised;
use super::shell::Command;
use crate::engine::config::wording::safe_name;
use crate::engine::config::{Rules, Settings};

/// Which of the operator's rules a call breaks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Forbidden {
    Tool,
    Command,
    Path,
}

/// Tells one rule or ban from the others that feed the same signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleId {
    pub tag: Tag,
    /// It is a project's, and must never speak in place of the server's rule or the person's ban.
    pub is_projects: bool,
}

/// Of a custom rule's name, or of an entry in a list.
pub fn tag_of(rule: &str) -> Tag {
    hash(rule.as_bytes()) as Tag
}

/// A custom rule's name, or a list's entry. That may be a stranger's, so it is given in the safe alphabet.
pub fn name_of(tag: Tag, rules: &Rules) -> Option<String> {
    written_names(rules).find(|name| tag_of(name) == tag).map(|name| shown(name))
}

/// Each as [`name_of`] gives it.
pub fn names(rules: &Rules) -> impl Iterator<Item = String> {
    written_names(rules).map(|name| shown(name))
}

fn written_names(rules: &Rules) -> impl Iterator<Item = &String> {
    let listed = [&rules.forbidden_tools, &rules.forbidden_commands, &rules.forbidden_paths].into_iter().flatten();
    rules.custom.iter().map(|rule| &rule.name).chain(listed)
}

fn shown(name: &str) -> String {
    Vec::from_iter(name.split_whitespace().take(5).map(|word| safe_name(word, 40))).join(" ")
}

/// A rule that a call breaks.
pub type Breach = (Forbidden, RuleId);

/// Of two rules that one call breaks, the one to tell of: the later, unless only the earlier is the server's.
pub fn graver(earlier: Option<Breach>, later: Option<Breach>) -> Option<Breach> {
    let is_servers = |breach: Option<Breach>| breach.is_some_and(|(_, rule)| !rule.is_projects);
    if is_servers(earlier) && !is_servers(later) { earlier } else { later.or(earlier) }
}

#[derive(Default)]
pub struct RuleSet {
    tools: GlobSet,
    paths: GlobSet,
    /// The same paths, for a file system that ignores case.
    windows_paths: GlobSet,
    commands: Vec<CommandPattern>,
    /// In the order of each list, in which the server's rules come first.
    tool_ids: Vec<RuleId>,
    path_ids: Vec<RuleId>,
    command_ids: Vec<RuleId>,
}

impl RuleSet {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let (rules, servers) = (&settings.rules, &settings.server.as_deref().unwrap_or(settings).rules);
        let ids = |list: fn(&Rules) -> &Vec<String>| {
            let id = |rule: &String| RuleId { tag: tag_of(rule), is_projects: !list(servers).contains(rule) };
            list(rules).iter().map(id).collect()
        };
        Ok(Self {
            tools: glob_set("rules.forbidden_tools", rules.forbidden_tools.iter().map(|name| Glob::new(name)))?,
            paths: path_set("rules.forbidden_paths", &rules.forbidden_paths, false)?,
            windows_paths: path_set("rules.forbidden_paths", &rules.forbidden_paths, true)?,
            commands: rules
                .forbidden_commands
                .iter()
                .map(|rule| CommandPattern::new(rule, "rules.forbidden_commands"))
                .collect::<Result<_, _>>()?,
            tool_ids: ids(|rules| &rules.forbidden_tools),
            path_ids: ids(|rules| &rules.forbidden_paths),
            command_ids: ids(|rules| &rules.forbidden_commands),
        })
    }

    pub fn against_tool(&self, name: &str) -> Option<Breach> {
        let place = (!self.tools.is_empty()).then(|| self.tools.matches(name))?.into_iter().min()?;
        Some((Forbidden::Tool, self.tool_ids[place]))
    }

    pub fn has_path_rules(&self) -> bool {
        !self.paths.is_empty()
    }

    pub fn against_path(&self, path: &str) -> Option<Breach> {
        if !self.has_path_rules() || path.len() > PATH_BYTES {
            return None;
        }
        let is_windows = path.contains('\\') || path.as_bytes().get(1) == Some(&b':');
        let globs = if is_windows { &self.windows_paths } else { &self.paths };
        // Each rule is two globs.
        Some((Forbidden::Path, self.path_ids[globs.matches(normalised(path)).into_iter().min()? / 2]))
    }

    pub fn against_command(&self, command: &Command) -> Option<Breach> {
        Some((
            Forbidden::Command,
            self.command_ids[self.commands.iter().position(|rule| rule.is_among_words_of(command))?],
        ))
    }
}
