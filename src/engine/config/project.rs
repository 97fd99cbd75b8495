//! A project's settings, and how far they reach. They come from a cloned repository, so they add to the server's rules
//! and budgets, and can take nothing away.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::own::{self, OwnAxes};
use super::{Rules, Settings, ToolSettings};
use crate::engine::event::{Budget, Mode, Resource};

pub const FILE_NAME: &str = ".de-monitor.toml";

#[apply(stored)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub mode: Option<Mode>,
    pub ignore: Vec<String>,
    pub lessons: Option<bool>,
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
        let is_rule = |name: &&String| {
            name.starts_with("forbidden_")
                || server.has_own(name)
                || self.axes.contains_key(*name)
                || self.rules.custom.iter().any(|rule| rule.name == **name)
        };
        let ignored =
            self.ignore.iter().filter(is_rule).map(|name| format!("{name} is a rule, which `ignore` does not lift."));
        let mode = (self.mode == Some(Mode::Inject) && server.mode == Mode::Observe).then(|| "mode".into());
        let held = budgets
            .chain(mode)
            .chain(names.cloned())
            .chain(tools)
            .map(|key| format!("the server's {key} holds, and not the project's."));
        held.chain(ignored).collect()
    }

    /// Where both name a rule, an axis or a tool, the server's holds.
    pub fn under(self, server: &Settings) -> Result<Settings, String> {
        own::check(&self.rules.custom, &self.axes)?;
        let Self { mode, ignore, lessons, budget, rules, tools, axes } = self;
        let mut settings = Settings { server: Some(Arc::new(server.clone())), ..server.clone() };
        settings.mode = mode.filter(|mode| *mode == Mode::Observe).unwrap_or(server.mode);
        settings.lessons = lessons.unwrap_or(server.lessons);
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
