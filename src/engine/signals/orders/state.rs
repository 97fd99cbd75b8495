//! The person's orders that stand.

use super::bans::{Ban, Permission, subjects_of, terms_of_command};
use crate::engine::config::Kind;
use crate::engine::limits::{self, TURN_ITEMS, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::edit::Edit;
use crate::engine::read::fingerprint::{Key, Tag};
use crate::engine::read::orders::{self, Directive};
use crate::engine::read::prompt::Prompt;
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

/// A reply asks its question at its end.
const QUESTION_BYTES: usize = 1000;
/// Of a question or a plan that is put to the user through a tool.
const ASKED_BYTES: usize = 16_384;

#[apply(stored)]
pub struct StandingOrders {
    /// Those of any turn that have not been lifted.
    pub bans: Vec<Ban>,
    /// The request says to change nothing, and asks for no change.
    pub only_look: bool,
    /// The subjects that the agent's latest words ask about. `None` if none of its words are known in this turn.
    asked_about: Option<Vec<Tag>>,
}

#[apply(stored)]
pub struct Taken {
    bans: Vec<Ban>,
    #[serde(rename = "leave")]
    permission: Permission,
    only_look: bool,
    asked_about: Vec<Tag>,
    /// A script's first commands, each as the terms that a ban may name.
    pub terms: Vec<Box<[Tag]>>,
    /// A call changes something other than prose.
    pub is_code: bool,
}

impl StandingOrders {
    fn begin(&mut self, taken: &Taken) {
        let asked_about = self.asked_about.take();
        // A yes to words that we never saw may be a yes to anything.
        let is_agreed = |ban: &Ban| {
            taken.permission.says_yes && asked_about.as_ref().is_none_or(|subjects| subjects.contains(&ban.subject))
        };
        self.bans.retain(|ban| !ban.is_lifted_by(&taken.permission) && !is_agreed(ban) && !taken.bans.contains(ban));
        for ban in &taken.bans {
            push_capped(&mut self.bans, ban.clone(), TURN_ITEMS);
        }
        self.only_look = taken.only_look;
    }
}

impl Family for StandingOrders {
    type Taken = Taken;

    fn take_prompt(taken: &mut Taken, prompt: &Prompt) {
        taken.bans = Ban::all_in(prompt);
        // Pasted material may be what is to be done, once the agent has looked.
        let asks_change =
            || prompt.has(&Directive::Change) || orders::read(prompt.text).directives.contains(&Directive::Change);
        taken.only_look = prompt.has(&Directive::LookOnly) && !asks_change();
    }

    fn take_follow_up(taken: &mut Taken, prompt: &Prompt) {
        taken.permission = Permission::of(prompt);
    }

    fn take_reply(taken: &mut Taken, text: &str, key: Key) {
        let end = &text[text.floor_char_boundary(text.len().saturating_sub(QUESTION_BYTES))..];
        taken.asked_about = subjects_of(&orders::asked_about(end), key);
    }

    fn take_call(taken: &mut Taken, call: &CallContent) {
        let commands = call.commands.iter().filter(|known| known.is_weighty()).take(limits::BANNABLE_COMMANDS);
        taken.terms.extend(commands.map(|known| terms_of_command(known, call.key)));
        taken.is_code |= call.edit.is_some_and(Edit::changes_code);
        if call.facts.kind == Kind::Ask {
            let raw = call.input.raw();
            let words = raw[..raw.floor_char_boundary(ASKED_BYTES)]
                .replace("\\n", "\n")
                .replace(['"', '[', ']', '{', '}'], "\n");
            taken.asked_about = subjects_of(&orders::named_in(&words), call.key);
        }
    }

    fn wants_content(&self) -> bool {
        !self.bans.is_empty() || self.only_look
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Taken, _: &mut Consequences) {
        match &occasion.happening {
            Happening::Request(_) => self.begin(taken),
            _ if self.bans.is_empty() => {}
            Happening::Response(response) if response.has_new_text && occasion.agent.id().is_none() => {
                self.asked_about = Some(taken.asked_about.clone());
            }
            Happening::Call(call, _) if call.facts().kind == Kind::Ask => {
                self.asked_about = Some(taken.asked_about.clone())
            }
            // Each tool gives the answer in a form of its own, so any answer is taken for a yes.
            Happening::Result(call) if call.consulted_user() => {
                let asked_about = self.asked_about.replace(Vec::new()).unwrap_or_default();
                self.bans.retain(|ban| !asked_about.contains(&ban.subject));
            }
            _ => {}
        }
    }
}
