//! What sessions are scored under: the server's settings, or a project's on top of them, made ready for use.

use super::config::{self, Settings};
use super::digest::Digester;
use super::scoring::Profile;
use super::signals::{Axis, Catalog};

pub struct CompiledConfig {
    pub settings: Settings,
    pub digester: Digester,
    /// The first is the default.
    pub profiles: Vec<Profile>,
}

impl CompiledConfig {
    /// Each error begins with the key that is wrong.
    pub fn new(profiles: &[Profile], settings: Settings) -> Result<Self, String> {
        check_names(&settings)?;
        let profiles = profiles.iter().map(|profile| profile.under(&settings)).collect();
        Ok(Self { digester: Digester::new(&settings)?, profiles, settings })
    }

    /// Names that are no signal's. They may be misspelt, or be of another release.
    pub fn warnings(&self) -> Vec<String> {
        let warn = |place: &str, name: &str| {
            format!("{place}: no signal is called {:?}, so that is passed over", &name[..name.floor_char_boundary(60)])
        };
        let is_unknown = |name: &&str| Catalog::built_in().find(name).is_none() && !self.settings.has_own(name);
        let ignored = self.settings.ignore.iter().map(|entry| config::ignored(entry).0);
        let mut warnings = Vec::from_iter(ignored.filter(is_unknown).map(|name| warn("ignore", name)));
        for profile in &self.profiles {
            let place = format!("the profile {:?}", profile.name());
            warnings.extend(profile.unknown_signals().iter().map(|name| warn(&place, name)));
        }
        warnings
    }

    pub fn profile_named(&self, name: Option<&str>) -> &Profile {
        name.and_then(|name| self.profiles.iter().find(|profile| profile.name() == name)).unwrap_or(&self.profiles[0])
    }
}

fn check_names(settings: &Settings) -> Result<(), String> {
    let is_taken = |name: &str| Catalog::built_in().find(name).is_some() || Axis::all().any(|axis| axis.name() == name);
    if let Some(place) = settings.rules.custom.iter().position(|rule| is_taken(&rule.name)) {
        return Err(format!("rules.custom[{place}].name is that of a built-in signal or axis"));
    }
    if let Some(name) = settings.axes.keys().find(|name| is_taken(name)) {
        return Err(format!("axes.{name} has the name of a built-in signal or axis"));
    }
    Ok(())
}
