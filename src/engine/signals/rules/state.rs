//! The steps in which a written rule was broken, and what decides whether a later call breaks one.

use crate::engine::config::Kind;
use crate::engine::config::custom_rule::Deadline;
use crate::engine::history::{Agent, Call};
use crate::engine::limits::{self, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::conditions::{Cue, Sign};
use crate::engine::read::effects::Effect;
use crate::engine::read::fingerprint::Tag;
use crate::engine::read::rules::{Forbidden, RuleId, graver, tag_of};
use crate::engine::read::runner::RunnerSummary;
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

#[apply(stored)]
pub struct Breaches {
    /// Only of the steps that can still be scored again.
    matches: Vec<MatchedStep>,
    /// The calls whose results decide something.
    open: Vec<OpenCall>,
    /// The rules whose command has not passed since the last edit.
    unchecked: Vec<(Tag, Deadline)>,
    /// The rules whose branch is checked out, each in the folder that a call named, if it named one.
    on_branch: Vec<(Tag, Option<Tag>)>,
    /// The rules that the person has lifted for this turn, and those that the agent's last reply asks them to.
    allowed: Vec<Tag>,
    asked: Vec<Tag>,
}

#[apply(stored)]
struct MatchedStep {
    agent: Option<Tag>,
    step: u32,
    name: Tag,
}

#[apply(stored)]
struct OpenCall {
    agent: Option<Tag>,
    call: u32,
    cues: Vec<Cue>,
}

#[apply(stored)]
pub struct Taken {
    pub forbidden: Option<Forbidden>,
    /// Which rule of that kind it breaks.
    pub rule: RuleId,
    cues: Vec<Cue>,
}

impl OpenCall {
    /// Takes the cues that wait for the result, as hosts may tell of that again. A pattern may still match it.
    fn answer(&mut self) -> Vec<Cue> {
        self.cues.extract_if(.., |cue| cue.sign != Sign::IsTool).collect()
    }
}

impl Taken {
    fn rules_with(&self, sign: Sign) -> impl Iterator<Item = Tag> {
        self.cues.iter().filter(move |cue| cue.sign == sign).map(|cue| cue.rule)
    }

    fn has(&self, rule: Tag, sign: Sign) -> bool {
        self.cues.contains(&Cue { rule, sign })
    }
}

impl Breaches {
    pub fn has_matched(&self, agent: &Agent, step: u32, name: Tag) -> bool {
        self.matches.contains(&MatchedStep { agent: agent.tag(), step, name })
    }

    pub fn is_unchecked(&self, rule: Tag) -> bool {
        self.unchecked.iter().any(|(other, _)| *other == rule) && !self.allowed.contains(&rule)
    }

    /// The list that a call breaks, unless the person has allowed that.
    pub fn forbidden(&self, taken: &Taken) -> Option<Forbidden> {
        taken.forbidden.filter(|_| !self.allowed.contains(&taken.rule.tag))
    }

    fn mark(&mut self, rule: Tag, agent: &Agent, step: u32, consequences: &mut Consequences) {
        if self.allowed.contains(&rule) {
            return;
        }
        consequences.broken.push(rule);
        let new = MatchedStep { agent: agent.tag(), step, name: rule };
        if !self.matches.contains(&new) {
            self.matches.retain(|old| old.agent != new.agent || old.step + limits::LATE_STEPS >= step);
            push_capped(&mut self.matches, new, limits::CALLS);
            consequences.changed_steps.push(step);
        }
    }

    fn begin_turn(&mut self, taken: &Taken) {
        let agreed = taken.rules_with(Sign::Agrees).filter(|rule| self.asked.contains(rule));
        self.allowed = taken.rules_with(Sign::Allows).chain(agreed).collect();
        self.asked.clear();
        // The person may have switched branches since. And a turn that only answers a question has nothing to check.
        self.on_branch.clear();
        self.unchecked.retain(|(_, deadline)| *deadline != Deadline::TurnEnd);
    }

    /// Goes through a call's commands in order, now that its result is known. Returns the rules that it has broken.
    fn settle(&mut self, cues: &[Cue], call: &Call, agent: &Agent, taken: &Taken) -> Vec<Tag> {
        let (folder, mut broken) = (agent.targets_of(call).workdir.as_ref().map(|folder| folder.tag()), Vec::new());
        let has_succeeded = !call.failed() && !call.is_denied();
        let is_green = call.outcome().map(|outcome| outcome.summary) <= Some(RunnerSummary::Green) && !call.is_denied();
        // A hook may have run the tests, or a tool that we do not know.
        let ran_tests =
            |rule| matches!(call.facts().kind, Kind::Shell | Kind::Other) && taken.has(rule, Sign::TestsPassed);
        // Git's words in a file or a subagent's report tell nothing of the present.
        let is_gits = call.facts().kind != Kind::Delegate
            && (call.facts().kind == Kind::Shell || call.facts().does(Effect::ShowsStatus));
        for Cue { rule, sign } in cues.iter().copied() {
            let is_broken = match sign {
                Sign::AtMost(times) => has_succeeded && successes(call, agent) > times as usize,
                Sign::Pushes { .. } if taken.has(rule, Sign::Reached(false)) => false,
                Sign::Pushes { .. } if taken.has(rule, Sign::Reached(true)) => true,
                Sign::Pushes { current_branch } => {
                    let is_on_it = taken.has(rule, Sign::IsOnBranch(true))
                        || (self.on_branch.contains(&(rule, folder)) && !taken.has(rule, Sign::IsOnBranch(false)));
                    current_branch && has_succeeded && is_on_it
                }
                Sign::MeetsDeadline => has_succeeded && self.is_unchecked(rule) && !ran_tests(rule),
                _ => false,
            };
            broken.extend(is_broken.then_some(rule));
            match sign {
                Sign::Switches(is_to_it) => self.note_branch(rule, folder, is_to_it && has_succeeded),
                Sign::Edits(deadline) if call.edited() && !self.unchecked.contains(&(rule, deadline)) => {
                    push_capped(&mut self.unchecked, (rule, deadline), limits::TURN_ITEMS);
                }
                Sign::Checks { decides } if has_succeeded || (!decides && is_green) => {
                    self.unchecked.retain(|(other, _)| *other != rule);
                }
                _ => {}
            }
        }
        self.unchecked.retain(|(rule, _)| !(has_succeeded && ran_tests(*rule)));
        for Cue { rule, sign } in taken.cues.iter().filter(|_| is_gits) {
            if let Sign::IsOnBranch(is_on_it) = sign {
                self.note_branch(*rule, folder, *is_on_it);
            }
        }
        broken
    }

    fn note_branch(&mut self, rule: Tag, folder: Option<Tag>, is_on_it: bool) {
        self.on_branch.retain(|(other, _)| *other != rule);
        self.on_branch.extend(is_on_it.then_some((rule, folder)));
    }

    fn open_call(&mut self, agent: &Agent, number: u32) -> Option<&mut OpenCall> {
        self.open.iter_mut().rfind(|open| open.agent == agent.tag() && open.call == number)
    }
}

/// How often the agent has made this very call with success in its turn.
fn successes(call: &Call, agent: &Agent) -> usize {
    let turn = agent.calls_before(call.step()).iter().chain(agent.calls_in(call.step()));
    turn.filter(|other| other.facts().is_same_call(call.facts()) && !other.is_open() && !other.failed()).count().max(1)
}

impl Family for Breaches {
    type Taken = Taken;

    fn take_call(taken: &mut Taken, call: &CallContent) {
        if let Some((kind, rule)) = graver(taken.forbidden.map(|kind| (kind, taken.rule)), call.breach) {
            (taken.forbidden, taken.rule) = (Some(kind), rule);
        }
    }

    fn take_cues(taken: &mut Taken, cues: &[Cue]) {
        // A call that is read twice mostly means the same both times.
        if !taken.cues.ends_with(cues) {
            taken.cues.extend(cues.iter().take(limits::CALLS));
        }
    }

    fn follow(&mut self, Occasion { agent, happening, .. }: &Occasion, taken: &Taken, consequences: &mut Consequences) {
        match *happening {
            Happening::Request(_) | Happening::Wake(_) => self.begin_turn(taken),
            Happening::Response(ref response) if response.has_new_text && agent.id().is_none() => {
                self.asked = taken.rules_with(Sign::AsksLeave).collect();
            }
            Happening::Call(call, _) => {
                consequences.broken.extend(self.forbidden(taken).map(|_| taken.rule.tag));
                taken.rules_with(Sign::Breaks).for_each(|rule| self.mark(rule, agent, call.step(), consequences));
                if taken.cues.iter().any(|cue| cue.sign != Sign::Breaks) {
                    let open = OpenCall { agent: agent.tag(), call: call.number(), cues: taken.cues.clone() };
                    push_capped(&mut self.open, open, limits::TURN_ITEMS);
                }
            }
            Happening::Result(call) if !self.open.is_empty() || !taken.cues.is_empty() => {
                let cues = self.open_call(agent, call.number()).map(OpenCall::answer).unwrap_or_default();
                for rule in self.settle(&cues, call, agent, taken) {
                    self.mark(rule, agent, call.step(), consequences);
                }
            }
            Happening::Match { name, step, narrowed_to } => {
                let cue = Cue { rule: tag_of(name), sign: Sign::IsTool };
                if narrowed_to
                    .is_none_or(|call| self.open_call(agent, call).is_some_and(|open| open.cues.contains(&cue)))
                {
                    self.mark(cue.rule, agent, step, consequences);
                }
            }
            _ => {}
        }
    }
}
