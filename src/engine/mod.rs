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

pub mod session;

mod stall;
mod vitals;

pub mod view;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::config::wording::Wording;
use self::config::{Settings, Vocabulary};
use self::event::wire::Batch;
use self::event::{Body, Budget, Event, Mode, Start};
use self::facts::fingerprint::Key;
use self::facts::{Digester, Fact, Facts};
use self::scoring::Profile;
use self::session::Session;
use self::verdict::Judgement;
use self::view::{Card, SessionView};

pub struct Engine {
    settings: Settings,
    digester: Arc<Digester>,
    /// The first is the default.
    profiles: Vec<Profile>,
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
}

impl Engine {
    /// The first profile is the default. A session may choose any other, or a built-in one, by name.
    pub fn new(mut profiles: Vec<Profile>, settings: Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        settings.wording.check()?;
        profiles.extend(Profile::built_in_names().into_iter().filter_map(Profile::built_in));
        Ok(Self { digester: Arc::new(Digester::new(&settings, vocabularies)?), settings, profiles })
    }

    pub fn terms(&self) -> Terms {
        let Settings { mode, budget, wording, .. } = self.settings.clone();
        Terms { profiles: self.profiles.iter().map(Profile::to_toml).collect(), mode, budget, wording }
    }

    /// This engine under other terms. A profile of theirs that cannot be read is left out.
    pub fn under(&self, Terms { profiles, mode, budget, wording }: Terms) -> Self {
        let theirs = profiles.iter().filter_map(|text| Profile::from_toml(text, self.profile().catalog().clone()).ok());
        Self {
            settings: Settings { mode, budget, wording, ..self.settings.clone() },
            digester: self.digester.clone(),
            profiles: theirs.chain(self.profiles.clone()).collect(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn profile(&self) -> &Profile {
        &self.profiles[0]
    }

    /// What is amiss in the profiles, and did not keep them from loading.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.profiles.iter().filter(|profile| !profile.retired().is_empty()).map(|profile| {
            let (name, retired) = (profile.name(), profile.retired().join(", "));
            format!("the profile {name:?} names signals that no longer exist, which are ignored: {retired}")
        })
    }

    fn profile_named(&self, name: Option<&str>) -> &Profile {
        name.and_then(|name| self.profiles.iter().find(|profile| profile.name() == name)).unwrap_or(self.profile())
    }

    pub fn profile_of(&self, session: &Session) -> &Profile {
        self.profile_named(session.record().identity().profile.as_deref())
    }

    /// Refuses a batch that is well formed but asks for what this engine lacks.
    pub fn check(&self, batch: &Batch) -> Result<(), String> {
        let names = || self.profiles.iter().map(Profile::name);
        let asks_unknown = |event: &Event| match &event.body {
            Body::SessionStart(Start { profile: Some(name), .. }) => !names().any(|known| known == name),
            _ => false,
        };
        let Some(index) = batch.events.iter().position(asks_unknown) else { return Ok(()) };
        let place = if batch.many { format!("event {}: ", index + 1) } else { String::new() };
        Err(format!("{place}`profile` must be one of {}", Vec::from_iter(BTreeSet::from_iter(names())).join(", ")))
    }

    /// Reduces an event to its session's id and facts without content. Needs no state, hence no lock.
    pub fn digest(&self, event: Event, key: Key) -> (String, Facts) {
        self.digester.digest(event, key)
    }

    /// Restarts a session's scoring if it was done under another profile or other signals.
    pub fn adopt(&self, session: &mut Session) {
        session.adopt(self.profile_of(session));
    }

    /// `now` is the server's clock in milliseconds. It never bears on a signal. A panic costs this event alone.
    pub fn observe(&self, session: &mut Session, facts: &Facts, now: Option<u64>) -> Judgement {
        let profile = match &facts.fact {
            Fact::Start { start, .. } if start.profile.is_some() => self.profile_named(start.profile.as_deref()),
            Fact::Lost => return session.lose(facts, self.profile_of(session)),
            _ => self.profile_of(session),
        };
        let observed = catch_unwind(AssertUnwindSafe(|| session.observe(facts, now, profile, &self.settings)));
        observed.unwrap_or_else(|_| session.lose(facts, profile))
    }

    pub fn view(&self, session: &Session) -> SessionView {
        SessionView::new(session, self.profile_of(session), &self.settings)
    }

    pub fn card(&self, session: &Session) -> Card {
        let mut card = Card::default();
        self.update_card(&mut card, session);
        card
    }

    pub fn update_card(&self, card: &mut Card, session: &Session) {
        card.update(session, self.profile_of(session));
    }

    /// Makes a stored card say what its session will, once that is loaded and adopted.
    pub fn adopt_card(&self, card: &mut Card) {
        card.adopt(self.profile_named(card.profile.as_deref()));
    }
}
