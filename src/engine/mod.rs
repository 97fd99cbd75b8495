//! The engine: `(state, event, time) -> verdict`, with no IO, clock or async.
//!
//! The server, `replay` and `calibrate` all drive this one engine, so what is measured is what ships. Its parts are
//! declared here in layers: each imports only those above it, and a test holds them to that.

#[macro_use]
mod stored;

pub mod alert_kind;
pub mod limits;

pub mod event;

pub mod config;

pub mod read;

pub mod history;

pub mod signals;

pub mod facts;

mod digest;

pub mod scoring;

pub mod session;

mod compiled;
mod projects;
mod vitals;

pub mod summary;

pub mod view;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::compiled::CompiledConfig;
use self::config::custom_rule::CustomRule;
use self::config::own::{self, OwnAxes};
use self::config::prices::{Price, Prices};
use self::config::project::Project;
use self::config::wording::Wording;
use self::config::{Rules, Settings, Vocabulary};
pub use self::digest::ReadingContext;
use self::event::wire::Batch;
use self::event::{Body, Budget, BudgetPatch, Event, Mode, Start};
use self::facts::Facts;
use self::projects::{ProjectFiles, Projects};
use self::read::fact::Fact;
use self::read::fingerprint::Key;
use self::read::lexicon::Lexicons;
use self::scoring::Profile;
use self::session::record::Ruling;
use self::session::verdict::Judgement;
use self::session::{Incoming, Session};
use self::signals::Catalog;
use self::view::{SessionIndexEntry, SessionView};

/// A project's settings as JSON, if a session has any.
pub type ProjectJson<'a> = Option<&'a Arc<str>>;

pub struct Engine {
    server: Arc<CompiledConfig>,
    projects: Projects,
    lexicons: Arc<Lexicons>,
}

/// All that decides what facts lead to. A journal of facts means the same again only under the same terms.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoringConfig {
    /// As TOML, the default first.
    pub profiles: Vec<String>,
    /// The built-in signals, in the order by which scores know them.
    pub signals: Vec<String>,
    pub mode: Mode,
    pub budget: Budget,
    pub wording: Wording,
    pub ignore: Vec<String>,
    pub custom_rules: Vec<CustomRule>,
    pub axes: OwnAxes,
    pub prices: BTreeMap<String, Price>,
    pub holdout: f64,
    pub never_sends_back: bool,
}

impl Engine {
    /// The first profile is the default. A session may choose any other, or a built-in one, by name.
    pub fn new(mut profiles: Vec<Profile>, settings: Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        settings.wording.check()?;
        own::check(&settings.rules.custom, &settings.axes)?;
        profiles.extend(Profile::built_in_names().into_iter().filter_map(Profile::built_in));
        let server = Arc::new(CompiledConfig::new(&profiles, settings)?);
        Ok(Self { server, projects: Projects::new(profiles), lexicons: Lexicons::new(vocabularies).into() })
    }

    pub fn scoring_config(&self) -> ScoringConfig {
        let Settings { mode, budget, wording, ignore, rules, axes, prices, holdout, .. } = self.settings().clone();
        let profiles = self.projects.profiles().iter().map(Profile::to_toml).collect();
        ScoringConfig {
            profiles,
            signals: self.projects.profiles()[0].catalog().names().map(String::from).collect(),
            mode,
            budget,
            wording,
            ignore,
            custom_rules: rules.custom,
            axes,
            prices: prices.written(),
            holdout,
            never_sends_back: self.settings().never_sends_back,
        }
    }

    /// This engine under other terms. A profile of theirs that cannot be read is left out, and settings that this
    /// release would refuse give way to its own.
    pub fn under(&self, terms: ScoringConfig) -> Self {
        let ScoringConfig {
            profiles,
            signals,
            mode,
            budget,
            wording,
            ignore,
            custom_rules: custom,
            axes,
            prices,
            holdout,
            never_sends_back,
        } = terms;
        let (own, catalog) = (self.projects.profiles(), Catalog::in_order(&signals));
        let theirs = profiles.iter().filter_map(|text| Profile::from_toml(text, &catalog).ok());
        let profiles: Vec<_> = theirs.chain(own.iter().cloned()).collect();
        let (rules, prices) =
            (Rules { custom, ..self.settings().rules.clone() }, Prices::new(&prices).unwrap_or_default());
        let settings = Settings {
            mode,
            budget,
            wording,
            ignore,
            rules,
            axes,
            prices,
            holdout,
            never_sends_back,
            ..self.settings().clone()
        };
        let server = CompiledConfig::new(&profiles, settings).map_or_else(|_| self.server.clone(), Arc::new);
        Self { server, projects: Projects::new(profiles), lexicons: self.lexicons.clone() }
    }

    pub fn settings(&self) -> &Settings {
        &self.server.settings
    }

    pub fn profile(&self) -> &Profile {
        self.server.profile_named(None)
    }

    /// What is amiss in the profiles and in `ignore`, and did not keep them from loading.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.server.warnings().into_iter()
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
    fn within<T>(&self, project: ProjectJson, work: impl FnOnce(&CompiledConfig) -> T) -> T {
        let config = project.and_then(|json| self.projects.compiled(json, self.settings()).ok());
        work(config.as_deref().unwrap_or(&self.server))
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
        let compiled = event.settings.as_ref().map(|json| self.projects.compiled(json, self.settings()));
        compiled.transpose().map(drop).map_err(|cause| format!("`settings`: {cause}"))
    }

    /// For the next event of a session, which is this agent's.
    pub fn context_of(&self, session: &Session, agent: Option<&str>) -> ReadingContext {
        let mut context = ReadingContext::default();
        context.project.clone_from(&session.record().sender.project);
        context.lexicon = self.lexicons.find(session.record().identity.host.as_deref());
        if context.project.is_some() || !self.settings().rules.custom.is_empty() {
            context.folder.clone_from(&session.record().identity.cwd);
        }
        context.wanted_by = session.families().wanting_content();
        if let Some(call) = session.history().agent_named(agent).and_then(|agent| agent.open_calls().last()) {
            context.note_call(agent, call.id(), call.facts());
        }
        context
    }

    /// Reduces an event to its session's id and facts without content.
    pub fn digest(&self, event: Event, key: Key, context: &mut ReadingContext) -> (String, Facts) {
        if event.settings.is_some() {
            context.project.clone_from(&event.settings);
        }
        if let Body::SessionStart(Start { host: Some(host), .. }) = &event.body {
            context.lexicon = self.lexicons.find(Some(host));
        }
        let (project, lexicon) = (context.project.clone(), self.lexicons.get(context.lexicon));
        self.within(project.as_ref(), |config| config.digester.digest(event, key, lexicon, context))
    }

    /// Digests an event and scores it, for a caller that has the session to itself.
    pub fn take(&self, session: &mut Session, event: Event, key: Key) -> Judgement {
        let mut context = self.context_of(session, event.agent.as_deref());
        self.observe(session, &self.digest(event, key, &mut context).1, None, None)
    }

    /// Restarts a session's scoring if it was done under another profile or other signals.
    pub fn adopt(&self, session: &mut Session) {
        let project = session.record().sender.project.clone();
        self.within(project.as_ref(), |config| session.adopt(profile_in(config, session)));
    }

    /// `now` is the server's clock in milliseconds. It never bears on a signal. A panic costs this event alone.
    /// `recorded` is the ruling that a store kept, if the event is being applied again.
    pub fn observe(
        &self,
        session: &mut Session,
        facts: &Facts,
        now: Option<u64>,
        recorded: Option<&Ruling>,
    ) -> Judgement {
        let project = facts.settings.clone().or_else(|| session.record().sender.project.clone());
        self.within(project.as_ref(), |config| {
            let profile = match &facts.fact {
                Fact::Start { start, .. } if start.profile.is_some() => config.profile_named(start.profile.as_deref()),
                Fact::Lost => return session.lose(facts, profile_in(config, session)),
                _ => profile_in(config, session),
            };
            let incoming = Incoming { facts, now, settings: &config.settings };
            let observed = catch_unwind(AssertUnwindSafe(|| session.observe(incoming, profile, recorded)));
            observed.unwrap_or_else(|_| session.lose(facts, profile))
        })
    }

    /// Whether sessions of this project start with its lessons.
    pub fn teaches(&self, project: ProjectJson) -> bool {
        self.within(project, |config| config.settings.lessons)
    }

    pub fn patch_budget(&self, session: &mut Session, patch: &BudgetPatch) {
        let project = session.record().sender.project.clone();
        self.within(project.as_ref(), |config| session.record_mut().spending.patch_budget(patch, &config.settings));
    }

    pub fn view(&self, session: &Session) -> SessionView {
        let view = |config: &CompiledConfig| SessionView::new(session, profile_in(config, session), &config.settings);
        self.within(session.record().sender.project.as_ref(), view)
    }

    /// Gives `look` the profile and the settings that hold for a session, its project's included.
    pub fn with_terms_of<T>(&self, session: &Session, look: impl FnOnce(&Profile, &Settings) -> T) -> T {
        self.within(session.record().sender.project.as_ref(), |config| {
            look(profile_in(config, session), &config.settings)
        })
    }

    pub fn card(&self, session: &Session) -> SessionIndexEntry {
        let mut card = SessionIndexEntry::default();
        self.update_card(&mut card, session);
        card
    }

    pub fn update_card(&self, card: &mut SessionIndexEntry, session: &Session) {
        let stamp = self.profile_of(session).stamp();
        self.within(session.record().sender.project.as_ref(), |config| {
            card.update(session, profile_in(config, session), stamp)
        });
    }

    /// Makes a stored card say what its session will, once that is loaded and adopted.
    pub fn adopt_card(&self, card: &mut SessionIndexEntry) {
        card.adopt(self.server.profile_named(card.profile.as_deref()));
    }
}

fn profile_in<'a>(config: &'a CompiledConfig, session: &Session) -> &'a Profile {
    config.profile_named(session.record().identity.profile.as_deref())
}
