//! What an event means for each rule that has a condition. Whether the rule is broken may depend on the session too, so
//! an event gives only cues.

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::allowances::Subject;
use super::call::CallContent;
use super::command_pattern::CommandPattern;
use super::effects::{Act, Effect};
use super::fingerprint::Tag;
use super::orders::Directive;
use super::output::OutputContent;
use super::path_pattern::{PathPattern, Place, glob_set};
use super::programs::{Purpose, Trait};
use super::prompt::Prompt;
use super::pushes::{self, Destination};
use super::rules::tag_of;
use super::runner::RunnerSummary;
use super::script::KnownCommand;
use super::words::lower;
use crate::engine::config::Settings;
use crate::engine::config::custom_rule::{ANY_TESTS, CustomRule, Deadline};

/// A reply asks its question at its end.
const QUESTION_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cue {
    pub rule: Tag,
    pub sign: Sign,
}

/// Stored by name. A call's come in the order of its commands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sign {
    /// Of a call: it breaks the rule, whatever comes of it.
    Breaks,
    /// It is of the tool to which a pattern is narrowed.
    IsTool,
    /// It may succeed so often with one input.
    AtMost(u32),
    /// It pushes, and only its result or the session can tell whether to the rule's branch.
    Pushes {
        current_branch: bool,
    },
    /// It moves to that branch, or away from it.
    Switches(bool),
    /// It edits a file after which a command is required.
    Edits(Deadline),
    /// It runs that command. If the command `decides`, a failure of the call is its own.
    Checks {
        decides: bool,
    },
    /// It commits or pushes, which the command must come before.
    MeetsDeadline,
    /// Of an output: a push has reached the rule's branch, or has not.
    Reached(bool),
    IsOnBranch(bool),
    TestsPassed,
    /// Of a reply: it asks leave for what the rule forbids.
    AsksLeave,
    /// Of a prompt: it gives leave, or says yes to whatever was asked.
    Allows,
    Agrees,
}

enum Condition {
    Runs(Vec<CommandPattern>),
    Writes(PathPattern),
    PushesTo(GlobSet),
    Tool {
        name: String,
        sign: Sign,
    },
    /// Without a command, any run of tests will do.
    Requires {
        command: Option<CommandPattern>,
        deadline: Deadline,
        when: Option<PathPattern>,
    },
    /// A pattern or an entry in a list, which is matched elsewhere.
    Other,
}

struct Rule {
    tag: Tag,
    condition: Condition,
    is_projects: bool,
    /// By which a person may lift it. The server's rules have none.
    subjects: Vec<Subject>,
}

pub struct Conditions {
    rules: Vec<Rule>,
}

impl Condition {
    fn of(rule: &CustomRule, key: &str) -> Result<Self, String> {
        let command = |text: &String, field: &str| CommandPattern::of_one_command(text, &format!("{key}.{field}"));
        Ok(match rule {
            CustomRule { runs: Some(texts), .. } => {
                Self::Runs(texts.all().iter().map(|text| command(text, "runs")).collect::<Result<_, _>>()?)
            }
            CustomRule { writes: Some(globs), .. } => {
                Self::Writes(PathPattern::new(&format!("{key}.writes"), globs.all())?)
            }
            CustomRule { pushes_to: Some(branches), .. } => {
                if branches.all().iter().any(|name| name.starts_with("origin/") || name.contains([' ', ':'])) {
                    return Err(format!("{key}.pushes_to can never match: name the branch alone, as in \"main\""));
                }
                let globs = branches.all().iter().map(|name| Glob::new(name.trim_start_matches("refs/heads/")));
                Self::PushesTo(glob_set(&format!("{key}.pushes_to"), globs)?)
            }
            CustomRule { tool: Some(name), matches, at_most, .. } => {
                let sign = if matches.is_some() { Sign::IsTool } else { at_most.map_or(Sign::Breaks, Sign::AtMost) };
                Self::Tool { name: name.clone(), sign }
            }
            CustomRule { requires: Some(text), before, when, .. } => Self::Requires {
                command: (text != ANY_TESTS).then(|| command(text, "requires")).transpose()?,
                deadline: before.unwrap_or_default(),
                when: when.as_ref().map(|globs| PathPattern::new(&format!("{key}.when"), globs.all())).transpose()?,
            },
            _ => Self::Other,
        })
    }

    /// A pattern has none: it may be there to hold a bot to its rules, whatever a customer says.
    fn subjects(&self, rule: &CustomRule) -> Vec<Subject> {
        let listed = rule.lists().flat_map(|(_, list)| list);
        match self {
            Self::Runs(commands) => commands.iter().map(|command| Subject::of_command(command.words())).collect(),
            Self::Writes(_) => listed.map(|glob| Subject::of_path(glob)).collect(),
            Self::PushesTo(_) => listed.map(|name| Subject::new(["push", name.trim_end_matches(['*', '/'])])).collect(),
            Self::Tool { name, sign } if *sign != Sign::IsTool => vec![Subject::new([name.as_str()])],
            Self::Requires { command: Some(command), .. } => vec![Subject::of_command(command.words())],
            Self::Requires { command: None, .. } => vec![Subject::new([ANY_TESTS])],
            Self::Tool { .. } | Self::Other => Vec::new(),
        }
    }
}

impl Conditions {
    /// An error begins with the key that is wrong.
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let (server, mut rules) = (settings.server.as_deref().unwrap_or(settings), Vec::new());
        for (place, rule) in settings.rules.custom.iter().enumerate() {
            let (condition, is_projects) =
                (Condition::of(rule, &format!("rules.custom[{place}]"))?, !server.has_own(&rule.name));
            let subjects = if is_projects { condition.subjects(rule) } else { Vec::new() };
            rules.push(Rule { tag: tag_of(&rule.name), condition, is_projects, subjects });
        }
        let (own, servers) = (&settings.rules, &server.rules);
        let is_projects = |entry: &&String| {
            ![&servers.forbidden_tools, &servers.forbidden_commands, &servers.forbidden_paths]
                .iter()
                .any(|list| list.contains(entry))
        };
        let words = own.forbidden_tools.iter().chain(&own.forbidden_commands).filter(is_projects);
        let words = words.map(|entry| (entry, Subject::of_command(entry.split_whitespace())));
        let paths = own.forbidden_paths.iter().filter(is_projects).map(|entry| (entry, Subject::of_path(entry)));
        for (entry, subject) in words.chain(paths) {
            rules.push(Rule {
                tag: tag_of(entry),
                condition: Condition::Other,
                is_projects: true,
                subjects: vec![subject],
            });
        }
        rules.retain(|rule| !matches!(rule.condition, Condition::Other) || !rule.subjects.is_empty());
        Ok(Self { rules })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn cues(&self, sign: impl Fn(&Rule) -> Option<Sign>) -> impl Iterator<Item = Cue> {
        self.rules.iter().filter_map(move |rule| Some(Cue { rule: rule.tag, sign: sign(rule)? }))
    }

    pub fn of_prompt(&self, prompt: &Prompt) -> Vec<Cue> {
        let says_yes = prompt.has(&Directive::Yes) || prompt.has(&Directive::GoAhead);
        let sign = |rule: &Rule| {
            let lifts = |subject: &Subject| match rule.condition {
                Condition::Requires { .. } => subject.is_waived_by(&prompt.own_words),
                _ => subject.is_allowed_by(&prompt.own_words),
            };
            if rule.subjects.iter().any(lifts) { Some(Sign::Allows) } else { says_yes.then_some(Sign::Agrees) }
        };
        self.cues(sign).collect()
    }

    pub fn of_reply(&self, text: &str) -> Vec<Cue> {
        let end = &text[text.floor_char_boundary(text.len().saturating_sub(QUESTION_BYTES))..];
        let end = if end.contains(['?', '？']) { lower(end) } else { return Vec::new() };
        let is_asked = |rule: &Rule| {
            // A yes to "Shall I run the tests?" waives nothing.
            !matches!(rule.condition, Condition::Requires { .. })
                && rule.subjects.iter().any(|subject| subject.is_in(&end))
        };
        self.cues(|rule| is_asked(rule).then_some(Sign::AsksLeave)).collect()
    }

    /// `folder` is the one that the session began in.
    pub fn of_call(&self, call: &CallContent, folder: Option<&str>) -> Vec<Cue> {
        let session = Place::of_session(folder);
        let mut here = call.workdir.map_or_else(|| session.clone(), |workdir| session.join(workdir, &session));
        let mut cues = Vec::from_iter(self.cues(|rule| rule.of_tool(call.tool)));
        let edits = |paths: &[&str], here: &Place, cues: &mut Vec<Cue>| {
            let places = Vec::from_iter(paths.iter().map(|path| here.join(path, &session)));
            cues.extend(self.cues(|rule| places.iter().find_map(|place| rule.of_edit(place))));
        };
        if call.commands.is_empty() {
            edits(call.edited, &here, &mut cues);
        }
        let last = call.commands.iter().rposition(KnownCommand::is_weighty);
        for (position, known) in call.commands.iter().enumerate() {
            let entered = known.folder_entered().map(|folder| here.join(folder, &session));
            let place = entered.as_ref().unwrap_or(&here);
            edits(&known.edited_paths(), place, &mut cues);
            if known.is(Trait::Patcher) {
                edits(call.edited, place, &mut cues);
            }
            // A project's rule does not reach a fixture in a temp folder.
            let applies = |rule: &Rule| !(rule.is_projects && place.is_scratch);
            cues.extend(self.cues(|rule| rule.of_command(known, Some(position) == last).filter(|_| applies(rule))));
            if let Some(entered) = entered.filter(|_| known.is(Trait::FolderChanger)) {
                here = entered;
            }
        }
        cues.dedup();
        cues
    }

    pub fn of_output(&self, output: &OutputContent) -> Vec<Cue> {
        let sign = |rule: &Rule| match &rule.condition {
            Condition::PushesTo(branches) => match pushes::reached_in(output.text) {
                Some(reached) => Some(Sign::Reached(reached.iter().any(|name| branches.is_match(name)))),
                None => pushes::checked_out_in(output.text).map(|name| Sign::IsOnBranch(branches.is_match(name))),
            },
            Condition::Requires { command: None, .. } => {
                (output.facts.status.summary == RunnerSummary::Green).then_some(Sign::TestsPassed)
            }
            _ => None,
        };
        self.cues(sign).collect()
    }
}

impl Rule {
    /// A host puts its server's name before an MCP tool's.
    fn of_tool(&self, tool: &str) -> Option<Sign> {
        let Condition::Tool { name, sign } = &self.condition else { return None };
        let prefix = tool.strip_suffix(name.as_str())?;
        (prefix.is_empty() || prefix.ends_with("__") || prefix.ends_with(['.', '/'])).then_some(*sign)
    }

    fn of_edit(&self, place: &Place) -> Option<Sign> {
        match &self.condition {
            Condition::Writes(paths) => paths.covers(place).then_some(Sign::Breaks),
            Condition::Requires { deadline, when, .. } => {
                let is_work = || !place.is_scratch && !place.is_a_hosts_note();
                when.as_ref().map_or_else(is_work, |paths| paths.covers(place)).then_some(Sign::Edits(*deadline))
            }
            _ => None,
        }
    }

    fn of_command(&self, known: &KnownCommand, is_last: bool) -> Option<Sign> {
        let (command, acts) = (known.command, known.behaviour.acts);
        match &self.condition {
            Condition::Runs(patterns) => {
                patterns.iter().any(|pattern| pattern.is_run_by(command)).then_some(Sign::Breaks)
            }
            Condition::PushesTo(branches) if acts.contains(Act::Push) => {
                let all = pushes::destinations(command);
                let is_named = all.iter().any(|to| matches!(to, Destination::Named(name) if branches.is_match(name)));
                Some(if is_named {
                    Sign::Breaks
                } else {
                    Sign::Pushes { current_branch: all.contains(&Destination::Current) }
                })
            }
            Condition::PushesTo(branches) => {
                pushes::switched_to(command).map(|name| Sign::Switches(branches.is_match(name)))
            }
            Condition::Requires { command: required, deadline, .. } => {
                let runs_tests = || known.purpose == Purpose::Run && known.behaviour.effects.contains(Effect::Tests);
                let is_due = match deadline {
                    Deadline::Commit => acts.contains(Act::Commit),
                    Deadline::Push => acts.contains(Act::Push),
                    Deadline::TurnEnd => false,
                };
                match required.as_ref().map_or_else(runs_tests, |pattern| pattern.is_launched_by(command)) {
                    true => Some(Sign::Checks { decides: is_last }),
                    false => is_due.then_some(Sign::MeetsDeadline),
                }
            }
            _ => None,
        }
    }
}
