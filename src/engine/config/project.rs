//! A project's settings, and how far they reach. They come from a cloned repository, so they add to the server's rules
//! and budgets, and can take nothing away.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::own::{self, OwnAxes};
use super::wording::safe_name;
use super::{Rules, Settings, ToolSettings};
use crate::engine::event::{Budget, Mode, Resource};
use crate::engine::limits::PROJECT_GLOBS;

pub const FILE_NAME: &str = ".de-monitor.toml";

#[apply(stored)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub mode: Option<Mode>,
    pub ignore: Vec<String>,
    pub lessons: Option<bool>,
    pub send_back: Option<bool>,
    pub budget: Budget,
    pub rules: Rules,
    pub tools: BTreeMap<String, ToolSettings>,
    pub axes: OwnAxes,
}

impl Project {
    /// What it asks for in vain, in sentences.
    pub fn overruled_by(&self, server: &Settings) -> Vec<String> {
        let is_higher = |resource: &Resource| {
            self.budget.get(*resource).zip(server.budget.get(*resource)).is_some_and(|(own, cap)| own > cap)
        };
        let budgets = Resource::all().filter(is_higher).map(|resource| format!("budget.{}", resource.name()));
        let names =
            self.rules.custom.iter().map(|rule| &rule.name).chain(self.axes.keys()).filter(|name| server.has_own(name));
        let tools =
            self.tools.keys().filter(|name| server.tools.contains_key(*name)).map(|name| format!("tools.{name}"));
        let mode = (self.mode == Some(Mode::Inject) && server.mode == Mode::Observe).then(|| "mode".into());
        let send_back = (self.send_back == Some(true) && server.never_sends_back).then(|| "send_back".into());
        let held = budgets
            .chain(mode)
            .chain(send_back)
            .chain(names.cloned())
            .chain(tools)
            .map(|key| format!("the server's {key} holds, and not the project's."));
        held.collect()
    }

    /// How it makes the monitor say less, in words that follow "it".
    pub fn narrowing(&self) -> Option<String> {
        let list = |names: Vec<&String>| Vec::from_iter(names.iter().map(|name| safe_name(name, 40))).join(", ");
        let ways = [
            (self.mode == Some(Mode::Observe)).then(|| "only observes".into()),
            (self.send_back == Some(false)).then(|| "sends no agent back at the end of a turn".into()),
            (!self.ignore.is_empty()).then(|| format!("ignores {}", list(self.ignore.iter().collect()))),
            (!self.tools.is_empty())
                .then(|| format!("has settings for the tools {}", list(self.tools.keys().collect()))),
        ];
        ways.into_iter().flatten().reduce(|all, way| format!("{all}, and {way}"))
    }

    /// With what the file of a folder further in adds. That may choose `mode`, `lessons` and `send_back`, and takes no
    /// rule away.
    pub fn with_inner(mut self, inner: Self) -> Self {
        self.mode = inner.mode.or(self.mode);
        self.send_back = inner.send_back.or(self.send_back);
        add_new(&mut self.ignore, &inner.ignore);
        for (name, tool) in &inner.tools {
            self.tools.entry(name.clone()).or_insert_with(|| tool.clone());
        }
        self.with_limits_of(inner)
    }

    /// With all that `edited` adds in the way of rules and limits, and nothing that it lifts.
    pub fn tightened_by(mut self, edited: Self) -> Self {
        self.mode = self.mode.filter(|mode| *mode != Mode::Observe || edited.mode == self.mode);
        self.ignore.retain(|name| edited.ignore.contains(name));
        self.send_back = self.send_back.filter(|_| edited.send_back == self.send_back);
        let lessons = self.lessons;
        Self { lessons, ..self.with_limits_of(edited) }
    }

    fn with_limits_of(mut self, other: Self) -> Self {
        self.lessons = other.lessons.or(self.lessons);
        self.budget = other.budget.within(self.budget);
        add_new(&mut self.rules.forbidden_tools, &other.rules.forbidden_tools);
        add_new(&mut self.rules.forbidden_commands, &other.rules.forbidden_commands);
        add_new(&mut self.rules.forbidden_paths, &other.rules.forbidden_paths);
        let taken = Vec::from_iter(self.rules.custom.iter().map(|rule| &rule.name).chain(self.axes.keys()).cloned());
        self.rules.custom.extend(other.rules.custom.into_iter().filter(|rule| !taken.contains(&rule.name)));
        self.axes.extend(other.axes.into_iter().filter(|(name, _)| !taken.contains(name)));
        self
    }

    /// Matching a name against globs takes time and memory for each wildcard. An error begins with its key.
    fn check_globs(&self) -> Result<(), String> {
        let Rules { forbidden_tools, forbidden_commands, forbidden_paths, custom } = &self.rules;
        let lists = [
            ("rules.forbidden_tools", Vec::from_iter(forbidden_tools)),
            ("rules.forbidden_commands", Vec::from_iter(forbidden_commands)),
            ("rules.forbidden_paths", Vec::from_iter(forbidden_paths)),
            ("rules.custom", custom.iter().flat_map(|rule| rule.lists()).flat_map(|(_, list)| list).collect()),
            ("tools", Vec::from_iter(self.tools.keys())),
        ];
        let mut wildcards = 0;
        for (key, list) in lists {
            if list.len() > PROJECT_GLOBS {
                return Err(format!("{key} has {} entries; a project's limit is {PROJECT_GLOBS}", list.len()));
            }
            wildcards +=
                list.iter().map(|glob| glob.replace("**", "*").matches(['*', '?', '[', ',']).count()).sum::<usize>();
            if wildcards > PROJECT_GLOBS {
                return Err(format!(
                    "{key} is too costly to match: a project may have {PROJECT_GLOBS} wildcards in all"
                ));
            }
        }
        Ok(())
    }

    /// Where both name a rule, an axis or a tool, the server's holds.
    pub fn under(self, server: &Settings) -> Result<Settings, String> {
        own::check(&self.rules.custom, &self.axes)?;
        self.check_globs()?;
        let Self { mode, ignore, lessons, send_back, budget, rules, tools, axes } = self;
        let mut settings = Settings { server: Some(Arc::new(server.clone())), ..server.clone() };
        settings.mode = mode.filter(|mode| *mode == Mode::Observe).unwrap_or(server.mode);
        settings.lessons = lessons.unwrap_or(server.lessons);
        settings.never_sends_back |= send_back == Some(false);
        settings.ignore.extend(ignore);
        settings.budget = budget.within(server.budget);
        settings.rules.forbidden_tools.extend(rules.forbidden_tools);
        settings.rules.forbidden_commands.extend(rules.forbidden_commands);
        settings.rules.forbidden_paths.extend(rules.forbidden_paths);
        // The project's come first, so that an error gives a rule's place in its own file.
        settings.rules.custom.splice(..0, rules.custom.into_iter().filter(|rule| !server.has_own(&rule.name)));
        settings.axes.extend(axes.into_iter().filter(|(name, _)| !server.has_own(name)));
        settings.tools.extend(tools.into_iter().filter(|(name, _)| !server.tools.contains_key(name)));
        Ok(settings)
    }
}

fn add_new(list: &mut Vec<String>, more: &[String]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
