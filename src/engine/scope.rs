//! What sessions are scored under: the server's settings, or a project's on top of them, made ready for use.

use super::config::{Settings, Vocabulary};
use super::facts::Digester;
use super::scoring::Profile;
use super::signals::{Axis, Catalog, RETIRED};

pub struct Scope {
    pub settings: Settings,
    pub digester: Digester,
    /// The first is the default.
    pub profiles: Vec<Profile>,
}

impl Scope {
    /// Each error begins with the key that is wrong.
    pub fn new(profiles: &[Profile], settings: Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        check_names(&settings)?;
        let profiles = profiles.iter().map(|profile| profile.under(&settings)).collect();
        Ok(Self { digester: Digester::new(&settings, vocabularies)?, profiles, settings })
    }

    pub fn profile_named(&self, name: Option<&str>) -> &Profile {
        name.and_then(|name| self.profiles.iter().find(|profile| profile.name() == name)).unwrap_or(&self.profiles[0])
    }
}

fn check_names(settings: &Settings) -> Result<(), String> {
    let is_signal = |name: &str| Catalog::built_in().find(name).is_some() || RETIRED.contains(&name);
    let is_taken = |name: &str| is_signal(name) || Axis::all().any(|axis| axis.to_string() == name);
    if let Some(place) = settings.rules.custom.iter().position(|rule| is_taken(&rule.name)) {
        return Err(format!("rules.custom[{place}].name is that of a built-in signal or axis"));
    }
    if let Some(name) = settings.axes.keys().find(|name| is_taken(name)) {
        return Err(format!("axes.{name} has the name of a built-in signal or axis"));
    }
    match settings.ignore.iter().find(|name| !is_signal(name) && !settings.has_own(name)) {
        Some(name) => Err(format!("ignore: no signal is called {:?}", &name[..name.floor_char_boundary(60)])),
        None => Ok(()),
    }
}
