//! All the families together. Nothing else names one.

use enumset::{EnumSet, EnumSetType};

use super::family::{Consequences, Family, Occasion};
use super::signal::Signal;
use crate::engine::read::call::CallContent;
use crate::engine::read::conditions::Cue;
use crate::engine::read::fingerprint::Key;
use crate::engine::read::output::OutputContent;
use crate::engine::read::prompt::Prompt;

/// Declares, from one line for each family, the structs that have a field for each and the calls that go to each.
macro_rules! families {
    ($($module:ident: $family:ident,)*) => {
        #[derive(Debug, EnumSetType)]
        pub enum FamilyName {
            $($family,)*
        }

        /// What each family remembers of a session.
        #[apply(stored)]
        pub struct Families {
            $($module: super::$module::$family,)*
        }

        /// What each family has taken from an event.
        #[apply(stored)]
        pub struct Taken {
            $($module: <super::$module::$family as Family>::Taken,)*
        }

        impl Taken {
            pub fn add_prompt(&mut self, prompt: &Prompt, wanted_by: FamilySet) {
                $(super::$module::$family::take_prompt(&mut self.$module, prompt);)*
                $(if wanted_by.contains(FamilyName::$family) {
                    super::$module::$family::take_follow_up(&mut self.$module, prompt);
                })*
            }

            pub fn add_nudge(&mut self, text: &str) {
                $(super::$module::$family::take_nudge(&mut self.$module, text);)*
            }

            pub fn add_reply(&mut self, text: &str, key: Key, wanted_by: FamilySet) {
                $(if wanted_by.contains(FamilyName::$family) {
                    super::$module::$family::take_reply(&mut self.$module, text, key);
                })*
            }

            pub fn add_call(&mut self, call: &CallContent, wanted_by: FamilySet) {
                $(if wanted_by.contains(FamilyName::$family) {
                    super::$module::$family::take_call(&mut self.$module, call);
                })*
            }

            pub fn add_cues(&mut self, cues: &[Cue]) {
                $(super::$module::$family::take_cues(&mut self.$module, cues);)*
            }

            pub fn add_output(&mut self, output: &OutputContent) {
                $(super::$module::$family::take_output(&mut self.$module, output);)*
            }
        }

        impl Families {
            /// Those that have a use for the next call or reply.
            pub fn wanting_content(&self) -> FamilySet {
                let mut wanting = FamilySet::new();
                $(if self.$module.wants_content() {
                    wanting |= FamilyName::$family;
                })*
                wanting
            }
        }

        impl Family for Families {
            type Taken = Taken;

            fn follow(&mut self, occasion: &Occasion, taken: &Taken, consequences: &mut Consequences) {
                $(self.$module.follow(occasion, &taken.$module, consequences);)*
            }
        }

        pub fn built_in_signals() -> Vec<Signal<Families>> {
            let mut signals = Vec::new();
            $(for signal in super::$module::SIGNALS {
                signals.push(signal().within(|all: &Families| &all.$module, |all| &all.$module));
            })*
            signals
        }
    };
}

// Of two signals that trip together, the earlier speaks.
families! {
    turns: Turns,
    rules: Breaches,
    delegation: Delegations,
    loops: Loops,
    spend: SpendWatch,
    scope: Scope,
    approvals: Approvals,
    orders: StandingOrders,
    checks: Checks,
    vcs: Vcs,
}

pub type FamilySet = EnumSet<FamilyName>;

/// For the signals that the operator's own rules and axes become.
pub fn among_rules(signal: Signal<super::rules::Breaches>) -> Signal<Families> {
    signal.within(|all: &Families| &all.rules, |all| &all.rules)
}
