//! One of `[[rules.custom]]`, as it is written.

use serde::{Deserialize, Serialize};

/// The word by which `requires` means any command that runs tests.
pub const ANY_TESTS: &str = "tests";

/// The part of a session that a pattern is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watched {
    UserMessage,
    AssistantMessage,
    /// Its input.
    ToolCall,
    ToolResult,
}

/// It has one condition: `matches`, `runs`, `writes`, `pushes_to`, `tool` or `requires`.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomRule {
    pub name: String,
    pub on: Option<Watched>,
    pub matches: Option<String>,
    pub runs: Option<Texts>,
    pub writes: Option<Texts>,
    pub pushes_to: Option<Texts>,
    pub tool: Option<String>,
    pub at_most: Option<u32>,
    pub requires: Option<String>,
    pub before: Option<Deadline>,
    pub when: Option<Texts>,
    pub action: Option<Action>,
    pub say: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub enum Texts {
    One(String),
    Several(Vec<String>),
}

/// By when a required command must have passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deadline {
    #[default]
    TurnEnd,
    Commit,
    Push,
}

/// Who is told of a breach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Stop,
    Alert,
    Note,
}

impl Texts {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Several(texts) => texts,
        }
    }
}

impl From<Vec<String>> for Texts {
    fn from(mut texts: Vec<String>) -> Self {
        if texts.len() == 1 { Self::One(texts.remove(0)) } else { Self::Several(texts) }
    }
}

impl CustomRule {
    /// What its pattern reads. Beside `tool`, that is the call unless it says otherwise.
    pub fn watched(&self) -> Option<Watched> {
        self.on.or(self.tool.as_ref().and(self.matches.as_ref()).map(|_| Watched::ToolCall))
    }

    /// `None` unless it requires a command.
    pub fn deadline(&self) -> Option<Deadline> {
        self.requires.as_ref().map(|_| self.before.unwrap_or_default())
    }

    /// Its lists of commands, paths or branches, each with its key.
    pub fn lists(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let lists =
            [("runs", &self.runs), ("writes", &self.writes), ("pushes_to", &self.pushes_to), ("when", &self.when)];
        lists.into_iter().filter_map(|(key, texts)| Some((key, texts.as_ref()?.all())))
    }

    /// Whether the same acts break both.
    pub fn has_condition_of(&self, other: &Self) -> bool {
        let bare = |rule: &Self| Self {
            name: String::new(),
            action: None,
            say: None,
            before: rule.deadline(),
            ..rule.clone()
        };
        bare(self) == bare(other)
    }

    /// Refuses a rule that could never match, or whose keys do not go together. An error begins with its key.
    pub(super) fn check(&self) -> Result<(), String> {
        let conditions = [
            ("matches", self.matches.is_some()),
            ("runs", self.runs.is_some()),
            ("writes", self.writes.is_some()),
            ("pushes_to", self.pushes_to.is_some()),
            ("requires", self.requires.is_some()),
            ("tool", self.tool.is_some() && self.matches.is_none()),
        ];
        match Vec::from_iter(conditions.into_iter().filter(|(_, is_given)| *is_given))[..] {
            [] => return Err("name: the rule needs one of runs, writes, pushes_to, tool, requires or matches".into()),
            [(first, _), (second, _), ..] => return Err(format!("{second} cannot go with `{first}`; write two rules")),
            [_] => {}
        }
        let is_blank = |text: &String| text.trim().is_empty();
        if let Some((key, _)) = self.lists().find(|(_, list)| list.is_empty() || list.iter().any(is_blank)) {
            return Err(format!("{key} is empty, so the rule can never match"));
        }
        let reads_a_message = matches!(self.on, Some(Watched::UserMessage | Watched::AssistantMessage));
        let mistakes = [
            (self.matches.is_some() && self.watched().is_none(), "matches needs `on`, to say what it reads"),
            (self.on.is_some() && self.matches.is_none(), "on goes only with `matches`"),
            (self.tool.is_some() && reads_a_message, "tool can never match, as a message has no tool"),
            (
                self.tool.as_ref().is_some_and(|tool| is_blank(tool) || tool.contains(['*', ' '])),
                "tool must be one tool's name",
            ),
            (
                self.at_most.is_some() && (self.tool.is_none() || self.matches.is_some()),
                "at_most goes only with `tool` alone",
            ),
            (self.before.is_some() && self.requires.is_none(), "before goes only with `requires`"),
            (self.when.is_some() && self.requires.is_none(), "when goes only with `requires`"),
        ];
        mistakes.into_iter().find(|(is_made, _)| *is_made).map_or(Ok(()), |(_, cause)| Err(cause.into()))
    }
}
