//! A profile: each axis's weight, and each signal's part in its axis. Profiles differ only as data.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::OnceLock;

use enum_map::EnumMap;
use serde::Deserialize;

use crate::engine::config::custom_rule::Action;
use crate::engine::config::{self, Settings};
use crate::engine::read::call::is_label_of;
use crate::engine::read::fingerprint::hash;
use crate::engine::signals::{Authority, Axis, Catalog, Families, Signal, SignalId, Stage};

/// Raise this when the meaning of anything in [`super::Scoring`] changes.
const STATE_LAYOUT: u32 = 2;
const CALIBRATED: &str = include_str!("../../../calibration/calibrated.toml");
const CLASSIC: &str = include_str!("../../../calibration/classic.toml");
const BUILT_IN: [(&str, &str); 2] = [("calibrated", CALIBRATED), ("classic", CLASSIC)];

/// What a signal's readings do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Off,
    /// They are shown to the operator, and cost no health.
    Note,
    /// Its strength times this goes into its axis's sample.
    Gain(f32),
    Trip,
}

impl Role {
    pub fn gain(self) -> f32 {
        match self {
            Self::Off | Self::Note => 0.0,
            Self::Gain(gain) => gain,
            Self::Trip => 1.0,
        }
    }

    fn from_toml(value: &toml::Value) -> Option<Self> {
        let gain = match value {
            toml::Value::String(word) if word == "trip" => return Some(Self::Trip),
            toml::Value::String(word) if word == "note" => return Some(Self::Note),
            toml::Value::Integer(gain) => *gain as f32,
            other => other.as_float()? as f32,
        };
        (0.0..=10.0).contains(&gain).then_some(if gain > 0.0 { Self::Gain(gain) } else { Self::Off })
    }
}

#[derive(Clone)]
pub struct Profile {
    name: String,
    catalog: Catalog,
    weights: EnumMap<Axis, f32>,
    /// By [`SignalId`].
    roles: Vec<Role>,
    active: EnumMap<Stage, Vec<SignalId>>,
    /// The signals that its file names and this release does not have.
    unknown: Vec<String>,
    /// They keep their roles, so that ignoring one restarts nobody's scoring.
    ignored: Vec<SignalId>,
    /// Those that are ignored only for one tool or program.
    narrowed: Vec<(SignalId, String)>,
    stamp: OnceLock<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    weights: BTreeMap<String, f32>,
    signals: BTreeMap<String, toml::Value>,
}

impl Profile {
    pub fn built_in_names() -> [&'static str; BUILT_IN.len()] {
        BUILT_IN.map(|(name, _)| name)
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::from_toml(text, Catalog::built_in()).expect("the built-in profiles are tested"))
    }

    pub fn from_toml(text: &str, catalog: &Catalog) -> Result<Self, String> {
        let mut file: File = toml::from_str(text).map_err(|error| error.to_string())?;
        let mut weights = EnumMap::<Axis, f32>::default();
        for (axis, weight) in &mut weights {
            let written = file.weights.remove(axis.name()).filter(|weight| (0.0..=10.0).contains(weight));
            *weight = written.ok_or(format!("weights.{axis} must be a number from 0 to 10"))?;
        }
        if let Some(name) = file.weights.keys().next() {
            return Err(format!("weights.{name} is no axis"));
        }
        let (mut roles, mut unknown) = (vec![Role::Off; catalog.signals().len()], Vec::new());
        for (name, value) in file.signals {
            let role = Role::from_toml(&value);
            let role = role.ok_or(format!("signals.{name} must be \"trip\", \"note\" or a number from 0 to 10"))?;
            match catalog.find(&name) {
                Some(id) => roles[id.index()] = role,
                None => unknown.push(name),
            }
        }
        let mut active = EnumMap::<_, Vec<_>>::default();
        for (id, signal) in catalog.signals().filter(|(id, _)| roles[id.index()] != Role::Off) {
            active[signal.stage()].push(id);
        }
        Ok(Self {
            name: file.name,
            catalog: catalog.clone(),
            weights,
            roles,
            active,
            unknown,
            ignored: Vec::new(),
            narrowed: Vec::new(),
            stamp: OnceLock::new(),
        })
    }

    /// With the operator's own rules and weighted axes, and without the signals that they ignore.
    pub fn under(&self, settings: &Settings) -> Self {
        let mut rules = Vec::from_iter(&settings.rules.custom);
        // Of two that trip together the first speaks, and a project's must not drown the server's.
        let server = settings.server.as_deref().unwrap_or(settings);
        rules.sort_by_key(|rule| !server.has_own(&rule.name));
        let mut profile = Self { stamp: OnceLock::new(), ..self.clone() };
        for rule in rules {
            let id = profile.catalog.add_rule(rule, !server.has_own(&rule.name));
            profile
                .switch_on(id, if rule.action.unwrap_or_default() == Action::Stop { Role::Trip } else { Role::Note });
        }
        // An axis's cost is its own level's. Its signal only tells whether it is still being fed.
        for (name, axis) in settings.axes.iter().filter(|(_, axis)| axis.weight > 0.0) {
            let id = profile.catalog.add_axis(name, axis);
            profile.switch_on(id, Role::Gain(0.0));
        }
        for entry in &settings.ignore {
            let (name, runner) = config::ignored(entry);
            let may_be_ignored = match Authority::of(name) {
                Authority::Heuristic => true,
                Authority::Order => server.ignore.contains(entry),
                Authority::Rule => false,
            };
            match (self.catalog.find(name).filter(|_| may_be_ignored), runner) {
                (Some(signal), Some(runner)) => profile.narrowed.push((signal, runner.into())),
                (signal, _) => profile.ignored.extend(signal),
            }
        }
        profile.active.values_mut().for_each(|active| active.retain(|signal| !profile.ignored.contains(signal)));
        profile
    }

    /// For the signal that the catalog has just been given.
    fn switch_on(&mut self, id: SignalId, role: Role) {
        self.active[self.catalog.signal(id).stage()].push(id);
        self.roles.push(role);
    }

    pub fn ignored(&self) -> &[SignalId] {
        &self.ignored
    }

    pub fn narrowed(&self) -> impl Iterator<Item = SignalId> {
        self.narrowed.iter().map(|(signal, _)| *signal)
    }

    /// Whether a signal is ignored for the call with this label.
    pub fn excuses(&self, signal: SignalId, label: &str) -> bool {
        self.narrowed.iter().any(|(other, runner)| *other == signal && is_label_of(label, runner))
    }

    pub fn to_toml(&self) -> String {
        let mut text = format!("name = {}\n\n[weights]\n", toml::Value::from(self.name.as_str()));
        for (axis, weight) in self.weights {
            _ = writeln!(text, "{axis} = {weight:?}");
        }
        text.push_str("\n[signals]\n");
        for (id, signal) in self.catalog.signals() {
            _ = match self.role(id) {
                Role::Off => continue,
                Role::Gain(gain) => writeln!(text, "{} = {gain:?}", signal.name()),
                Role::Note => writeln!(text, "{} = \"note\"", signal.name()),
                Role::Trip => writeln!(text, "{} = \"trip\"", signal.name()),
            };
        }
        text
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn unknown_signals(&self) -> &[String] {
        &self.unknown
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn weight(&self, axis: Axis) -> f32 {
        self.weights[axis]
    }

    pub fn role(&self, signal: SignalId) -> Role {
        self.roles[signal.index()]
    }

    /// The signals that are on.
    pub fn signals(&self) -> impl Iterator<Item = (SignalId, &Signal<Families>)> {
        self.catalog.signals().filter(|(id, _)| self.role(*id) != Role::Off)
    }

    pub fn signals_at(&self, stage: Stage) -> impl Iterator<Item = (SignalId, &Signal<Families>)> {
        self.active[stage].iter().map(|id| (*id, self.catalog.signal(*id)))
    }

    pub fn renamed(self, name: &str) -> Self {
        Self { name: name.into(), stamp: OnceLock::new(), ..self }
    }

    pub fn set_weight(&mut self, axis: Axis, weight: f32) {
        self.weights[axis] = weight;
        self.stamp = OnceLock::new();
    }

    /// Changes only a signal that has a gain.
    pub fn set_gain(&mut self, signal: SignalId, gain: f32) {
        if let Role::Gain(known) = &mut self.roles[signal.index()] {
            (*known, self.stamp) = (gain, OnceLock::new());
        }
    }

    /// Differs whenever state scored under one profile would mean something else under the other.
    pub fn stamp(&self) -> u64 {
        *self.stamp.get_or_init(|| {
            let layout: Vec<_> = self.catalog.signals().map(|(_, signal)| signal.name()).collect();
            hash(format!("{STATE_LAYOUT}{}{}", layout.join(","), self.to_toml()).as_bytes())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classic_has_the_published_weights() {
        assert_eq!(Profile::built_in("classic").unwrap().weights.into_array(), [0.35, 0.25, 0.2, 0.1, 0.1, 0.1, 0.05]);
    }

    #[test]
    fn any_calibrated_axis_can_stop_alone() {
        let profile = Profile::built_in("calibrated").unwrap();
        assert!(profile.weights.values().all(|weight| *weight > 0.35));
        assert_eq!(Profile::from_toml(&profile.to_toml(), Catalog::built_in()).unwrap().roles, profile.roles);
    }

    #[test]
    fn a_wrong_key_or_number_is_named() {
        let error = |from, to| Profile::from_toml(&CLASSIC.replace(from, to), Catalog::built_in()).err().unwrap();
        assert!(error("= 0.35", "= nan").contains("weights.tool_spam"));
        let misspelt = Profile::from_toml(&CLASSIC.replace("silent_calls", "silent_call"), Catalog::built_in());
        assert_eq!(misspelt.unwrap().unknown_signals(), ["silent_call"]);
    }
}
