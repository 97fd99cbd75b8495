//! Each agent's prompt cache, and when its loss is worth a person's attention.

use super::cache::{Cache, CacheUse};
use crate::engine::alert_kind::AlertKind;
use crate::engine::history::{Agent, Step};
use crate::engine::limits::{self, WASTE_DOLLARS, WASTE_TOKENS, push_capped};
use crate::engine::signals::{Consequences, Family, Happening, Occasion, Response};

#[apply(stored)]
pub struct SpendWatch {
    caches: Vec<Cache>,
    /// The session's latest steps that missed a cache which used to work, each with the misses in a row up to it.
    misses: Vec<(u32, u32)>,
}

impl SpendWatch {
    pub fn cache_misses(&self, step: &Step) -> u32 {
        self.misses.iter().rfind(|(serial, _)| *serial == step.serial()).map_or(0, |(_, misses)| *misses)
    }

    fn cache_of(&mut self, agent: &Agent) -> &mut Cache {
        let tag = agent.tag();
        let place = self.caches.iter().position(|cache| cache.agent == tag).unwrap_or_else(|| {
            if self.caches.len() >= limits::AGENTS {
                self.caches.remove(usize::from(self.caches[0].agent.is_none()));
            }
            self.caches.reserve_exact(1);
            self.caches.push(Cache::of(tag));
            self.caches.len() - 1
        });
        &mut self.caches[place]
    }

    fn note_response(&mut self, agent: &Agent, response: &Response, consequences: &mut Consequences) {
        let cache = self.cache_of(agent);
        cache.note_response_model(response.model);
        let Some(usage) = response.usage else { return };
        let (misses, tokens) = match cache.note_usage(usage, agent.may_find_cache_cold(response.step)) {
            CacheUse::Lost { misses, tokens } => (misses, tokens),
            CacheUse::Hit => return cache.is_reported = false,
            CacheUse::Unknown => return,
        };
        let dollars = tokens as f64 * response.dollars / usage.spend().max(1) as f64;
        if (dollars > WASTE_DOLLARS || tokens > WASTE_TOKENS) && !std::mem::replace(&mut cache.is_reported, true) {
            let text = format!(
                "has lost its prompt cache, and has paid again for {:.1} million tokens that used to be cached. Check \
                 the provider, and whether something keeps changing the start of the prompt.",
                tokens as f64 / 1e6
            );
            consequences.alerts.push((AlertKind::SpendWasted, text));
        }
        push_capped(&mut self.misses, (response.step.serial(), misses), limits::AGENTS);
    }
}

impl Family for SpendWatch {
    type Taken = ();

    fn follow(&mut self, Occasion { agent, happening, .. }: &Occasion, (): &(), consequences: &mut Consequences) {
        match happening {
            Happening::Model(model) => self.cache_of(agent).note_session_model(Some(model)),
            Happening::Response(response) => self.note_response(agent, response, consequences),
            _ => {}
        }
    }
}
