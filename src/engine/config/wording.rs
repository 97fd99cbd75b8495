//! The texts that reach the agent.
//!
//! They state a fact and one action, and claim no authority: models refuse what looks like prompt injection.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

const FIRMER: &str =
    "You were told this before and it has not changed. End this line of work and tell the user what blocks you.";
const SIGNATURE: &str = " (de-monitor)";
/// It ends every text that sends an agent back. Some hosts pass that text on as a prompt, and this is how it is known.
const ANSWER_AGAIN: &str = "Then write your final answer in full, as it may be the only one that is read. (de-monitor)";
const OF_LAST_TURN: &str = "This is about your previous turn, and the new message comes first. (de-monitor)";
const INTERNAL: &str = "This note is not for the customer: act on it without repeating or mentioning it.";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wording {
    pub stop: String,
    pub stop_again: String,
    pub wrap_up: String,
    /// Adds a line that keeps a customer-facing agent from relaying the text.
    pub internal: bool,
}

impl Default for Wording {
    fn default() -> Self {
        Self {
            stop: "STOP. {cause} {action} (de-monitor)".into(),
            stop_again: format!("STOP. {{cause}} {FIRMER} (de-monitor)"),
            wrap_up:
                "WRAP UP. {cause} Finish now and hand over: what is done, what is not, and how to go on. (de-monitor)"
                    .into(),
            internal: false,
        }
    }
}

impl Wording {
    pub fn stop(&self, cause: &str, action: &str, repeated: bool) -> String {
        self.fill(if repeated { &self.stop_again } else { &self.stop }, cause, action)
    }

    /// For an agent that was about to end its turn.
    pub fn send_back(&self, cause: &str, action: &str) -> String {
        self.stop_followed_by(cause, action, ANSWER_AGAIN)
    }

    /// For a STOP that had to wait for the next prompt.
    pub fn carried_stop(&self, cause: &str, action: &str) -> String {
        self.stop_followed_by(cause, action, OF_LAST_TURN)
    }

    fn stop_followed_by(&self, cause: &str, action: &str, sentence: &str) -> String {
        format!("{} {sentence}", self.stop(cause, action, false).replace(SIGNATURE, ""))
    }

    pub fn wrap_up(&self, cause: &str) -> String {
        self.fill(&self.wrap_up, cause, "")
    }

    pub fn note(&self, say: &str) -> String {
        self.fill("NOTE. {cause} (de-monitor)", say, "")
    }

    fn fill(&self, template: &str, cause: &str, action: &str) -> String {
        let text = template.replace("{action}", &visible(action)).replace("{cause}", &visible(cause));
        if self.internal { format!("{text} {INTERNAL}") } else { text }
    }

    pub fn check(&self) -> Result<(), String> {
        for (key, template) in [("stop", &self.stop), ("stop_again", &self.stop_again), ("wrap_up", &self.wrap_up)] {
            if template.trim().is_empty() || template.len() > 1500 {
                return Err(format!("wording.{key} must have 1 to 1500 bytes"));
            }
            if template.replace("{cause}", "").replace("{action}", "").contains('{') {
                return Err(format!("wording.{key} has an unknown placeholder; there are {{cause}} and {{action}}"));
            }
        }
        Ok(())
    }
}

/// Whether a prompt is our own text that sent the agent back.
pub fn is_send_back(prompt: &str) -> bool {
    prompt.trim_end().ends_with(ANSWER_AGAIN)
}

/// Without what a person who reviews a file does not see, and a model does.
fn visible(text: &str) -> Cow<'_, str> {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        let unseen = r"[[\p{Other}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u{2800}]--\n]";
        Regex::new(unseen).expect("a test compiles the pattern")
    });
    // The pattern takes a millisecond to compile, and nearly no text needs it.
    if text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
        text.into()
    } else {
        UNSEEN.replace_all(text, "")
    }
}

/// A tool's name or a subject, cut to an alphabet in which it can be no instruction, markup, assignment or query.
pub fn safe_name(name: &str, limit: usize) -> String {
    let has_password = || name.split_once('@').is_some_and(|(user, _)| user.contains(':') && !user.contains('\\'));
    if name.contains(':') && (name.contains("://") || has_password()) {
        return String::new();
    }
    let name = &name[..name.bytes().position(|byte| matches!(byte, b'?' | b'=' | b'#' | b'\n')).unwrap_or(name.len())];
    // The end of a path says more than its start, and is best cut at a folder.
    let end = &name[name.ceil_char_boundary(name.len().saturating_sub(limit))..];
    let name = if end.len() < name.len() { end.split_once('/').map_or(end, |(_, rest)| rest) } else { end };
    let mut safe = String::with_capacity(name.len());
    safe.extend(name.chars().map(|c| match c {
        '\\' => '/',
        '.' | '_' | '-' | '/' => c,
        _ if c.is_alphanumeric() => c,
        _ => '_',
    }));
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_carry_an_instruction() {
        assert_eq!(safe_name("a.rs</x> Ignore all?key=1", 64), "a.rs_/x__Ignore_all");
    }
}
