//! The engine: `(state, event, time) -> verdict`, with no IO, clock or async.
//!
//! The server, `replay` and `calibrate` all drive this one engine, so what is measured is what ships. Its parts are
//! declared here in layers: each imports only those above it, and a test holds them to that.

#[macro_use]
mod stored;

pub mod limits;

pub mod event;

pub mod config;

pub mod facts;

pub mod history;

pub mod signals;

pub mod scoring;

pub mod budget;

pub mod record;

pub mod verdict;

mod judge;
mod retries;
mod voice;

pub mod spans;

pub mod session;

mod projects;
mod scope;
mod stall;
mod vitals;

pub mod summary;

pub mod view;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::config::own::{self, CustomRule, OwnAxes};
use self::config::prices::{Price, Prices};
use self::config::project::Project;
use self::config::wording::Wording;
use self::config::{Rules, Settings, Vocabulary};
use self::event::wire::Batch;
use self::event::{Body, Budget, BudgetPatch, Event, Mode, Start};
use self::facts::fingerprint::Key;
use self::facts::{Fact, Facts};
use self::projects::{ProjectFiles, Projects};
use self::scope::Scope;
use self::scoring::Profile;
use self::session::Session;
use self::verdict::Judgement;
use self::view::{Card, SessionView};

/// A project's settings as JSON, if a session has any.
pub type ProjectJson<'a> = Option<&'a Arc<str>>;

pub struct Engine {
    server: Arc<Scope>,
    projects: Projects,
}

/// All that decides what facts lead to. A journal of facts means the same again only under the same terms.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// As TOML, the default first.
    pub profiles: Vec<String>,
    pub mode: Mode,
    pub budget: Budget,
    pub wording: Wording,
    pub ignore: Vec<String>,
    pub custom_rules: Vec<CustomRule>,
    pub axes: OwnAxes,
    pub prices: BTreeMap<String, Price>,
    pub holdout: f64,
}

impl Engine {
    /// The first profile is the default. A session may choose any other, or a built-in one, by name.
    pub fn new(mut profiles: Vec<Profile>, settings: Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        settings.wording.check()?;
        own::check(&settings.rules.custom, &settings.axes)?;
        profiles.extend(Profile::built_in_names().into_iter().filter_map(Profile::built_in));
        let server = Arc::new(Scope::new(&profiles, settings, vocabularies)?);
        Ok(Self { server, projects: Projects::new(profiles, vocabularies.to_vec()) })
    }

    pub fn terms(&self) -> Terms {
        let Settings { mode, budget, wording, ignore, rules, axes, prices, holdout, .. } = self.settings().clone();
        let profiles = self.projects.profiles().iter().map(Profile::to_toml).collect();
        Terms {
            profiles,
            mode,
            budget,
            wording,
            ignore,
            custom_rules: rules.custom,
            axes,
            prices: prices.written(),
            holdout,
        }
    }

    /// This engine under other terms. A profile of theirs that cannot be read is left out, and settings that this
    /// release would refuse give way to its own.
    pub fn under(&self, terms: Terms) -> Self {
        let Terms { profiles, mode, budget, wording, ignore, custom_rules: custom, axes, prices, holdout } = terms;
        let (own, vocabularies) = (self.projects.profiles(), self.projects.vocabularies());
        let theirs = profiles.iter().filter_map(|text| Profile::from_toml(text, own[0].catalog().clone()).ok());
        let profiles: Vec<_> = theirs.chain(own.iter().cloned()).collect();
        let (rules, prices) =
            (Rules { custom, ..self.settings().rules.clone() }, Prices::new(&prices).unwrap_or_default());
        let settings =
            Settings { mode, budget, wording, ignore, rules, axes, prices, holdout, ..self.settings().clone() };
        let server = Scope::new(&profiles, settings, vocabularies).map_or_else(|_| self.server.clone(), Arc::new);
        Self { server, projects: Projects::new(profiles, vocabularies.to_vec()) }
    }

    pub fn settings(&self) -> &Settings {
        &self.server.settings
    }

    pub fn profile(&self) -> &Profile {
        self.server.profile_named(None)
    }

    /// What is amiss in the profiles, and did not keep them from loading.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.server.profiles.iter().filter(|profile| !profile.retired().is_empty()).map(|profile| {
            let (name, retired) = (profile.name(), profile.retired().join(", "));
            format!("the profile {name:?} names signals that no longer exist, which are ignored: {retired}")
        })
    }

    /// Without its project's rules.
    pub fn profile_of(&self, session: &Session) -> &Profile {
        profile_in(&self.server, session)
    }

    /// One of a project's files. An error names the line.
    pub fn read_project(&self, file: &str) -> Result<Project, String> {
        self.projects.read_file(file, self.settings())
    }

    /// The texts of a folder's file and of those above it, the nearest first, as the JSON that an event carries.
    pub fn read_project_files(&self, texts: Vec<String>) -> Arc<ProjectFiles> {
        self.projects.read_files(texts, self.settings())
    }

    /// What a session takes of its own agent's edit of its settings: nothing that loosens them.
    pub fn tightened(&self, before: Option<&str>, edited: &str) -> Option<Arc<str>> {
        self.projects.tightened(before, edited, self.settings())
    }

    /// Settings that were taken once, and that this server cannot compile, are as none.
    fn within<T>(&self, project: ProjectJson, work: impl FnOnce(&Scope) -> T) -> T {
        let scope = project.and_then(|json| self.projects.scope(json, self.settings()).ok());
        work(scope.as_deref().unwrap_or(&self.server))
    }

    /// Refuses a batch that is well formed but asks for what this engine lacks.
    pub fn check(&self, batch: &Batch) -> Result<(), String> {
        batch.events.iter().enumerate().try_for_each(|(index, event)| {
            let placed = |cause| if batch.many { format!("event {}: {cause}", index + 1) } else { cause };
            self.check_event(event).map_err(placed)
        })
    }

    fn check_event(&self, event: &Event) -> Result<(), String> {
        let Body::SessionStart(Start { profile, .. }) = &event.body else { return Ok(()) };
        let names = BTreeSet::from_iter(self.server.profiles.iter().map(Profile::name));
        if profile.as_deref().is_some_and(|name| !names.contains(name)) {
            return Err(format!("`profile` must be one of {}", Vec::from_iter(names).join(", ")));
        }
        let compiled = event.settings.as_ref().map(|json| self.projects.scope(json, self.settings()));
        compiled.transpose().map(drop).map_err(|cause| format!("`settings`: {cause}"))
    }

    /// Reduces an event to its session's id and facts without content. Needs no state but the session's project,
    /// hence no lock.
    pub fn digest(&self, event: Event, key: Key, project: ProjectJson) -> (String, Facts) {
        self.within(project, |scope| scope.digester.digest(event, key))
    }

    /// Restarts a session's scoring if it was done under another profile or other signals.
    pub fn adopt(&self, session: &mut Session) {
        let project = session.record().project().cloned();
        self.within(project.as_ref(), |scope| session.adopt(profile_in(scope, session)));
    }

    /// `now` is the server's clock in milliseconds. It never bears on a signal. A panic costs this event alone.
    pub fn observe(&self, session: &mut Session, facts: &Facts, now: Option<u64>) -> Judgement {
        let project = facts.settings.as_ref().or(session.record().project()).cloned();
        self.within(project.as_ref(), |scope| {
            let profile = match &facts.fact {
                Fact::Start { start, .. } if start.profile.is_some() => scope.profile_named(start.profile.as_deref()),
                Fact::Lost => return session.lose(facts, profile_in(scope, session)),
                _ => profile_in(scope, session),
            };
            let observed = catch_unwind(AssertUnwindSafe(|| session.observe(facts, now, profile, &scope.settings)));
            observed.unwrap_or_else(|_| session.lose(facts, profile))
        })
    }

    /// Whether sessions of this project start with its lessons.
    pub fn teaches(&self, project: ProjectJson) -> bool {
        self.within(project, |scope| scope.settings.lessons)
    }

    pub fn patch_budget(&self, session: &mut Session, patch: &BudgetPatch) {
        let project = session.record().project().cloned();
        self.within(project.as_ref(), |scope| session.record_mut().patch_budget(patch, &scope.settings));
    }

    pub fn view(&self, session: &Session) -> SessionView {
        let view = |scope: &Scope| SessionView::new(session, profile_in(scope, session), &scope.settings);
        self.within(session.record().project(), view)
    }

    pub fn card(&self, session: &Session) -> Card {
        let mut card = Card::default();
        self.update_card(&mut card, session);
        card
    }

    pub fn update_card(&self, card: &mut Card, session: &Session) {
        let stamp = self.profile_of(session).stamp();
        self.within(session.record().project(), |scope| card.update(session, profile_in(scope, session), stamp));
    }

    /// Makes a stored card say what its session will, once that is loaded and adopted.
    pub fn adopt_card(&self, card: &mut Card) {
        card.adopt(self.server.profile_named(card.profile.as_deref()));
    }
}

fn profile_in<'a>(scope: &'a Scope, session: &Session) -> &'a Profile {
    scope.profile_named(session.record().identity().profile.as_deref())
}
