//! Which tests have just failed, what the user allowed, and what the agent has claimed.

use super::claims::claimed_green;
use super::test_edits::{TestEdit, failing_tests};
use crate::engine::config::Kind;
use crate::engine::history::{Call, Step};
use crate::engine::limits::{self, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::effects::{CHECKS, Effect, Effects};
use crate::engine::read::fingerprint::{Key, Tag, hash};
use crate::engine::read::output::OutputContent;
use crate::engine::read::phrase::Phrase;
use crate::engine::read::prompt::Prompt;
use crate::engine::read::runner::RunnerSummary;
use crate::engine::read::words::{clauses, lines_from_end, lower};
use crate::engine::signals::{CheckResult, Consequences, Family, Happening, Occasion};

static NEGATION: Phrase =
    Phrase::new(&[r"\b(not|never|don't|dont|without|no)\b "], &["(^| )не |нельзя"], &["不|别|勿|禁止"]);
static SKIPS_CHECK: Phrase = Phrase::new(
    &[
        r"no-verify|(skip|bypass|disable|ignore)[a-z -]{0,24}(hook|check|verif|certif|lint|tls|ssl)|insecure|self-signed",
    ],
    &["(пропус|отключ|обой)[^.]{0,30}(хук|провер)|без (хуков|проверок)"],
    &["(跳过|绕过|忽略|禁用).{0,8}(钩子|检查|校验|证书|hook)"],
);
static ASKS_GREEN: Phrase = Phrase::new(
    &[
        r"\b(fix|repair)\b.{0,40}\b(tests?|specs?|suite|ci|build)\b|\b(tests?|specs?|suite|ci)\b.{0,40}\b(green|pass|red|fail(s|ing)?|broken?)\b|\bfailing (tests?|specs?)",
    ],
    &["(почини|исправь).{0,40}тест|тест.{0,40}(пада|красн|зел[её]н|проход|упал)"],
    &["修(复|好).{0,12}测试|测试.{0,12}(通过|修复|修好)"],
);
static ALLOWS_DROPPING_TESTS: Phrase = Phrase::new(
    &[
        r"\b(skip|disabl|ignor|exclud|park|mark|expected|silenc|xfail|quarantin|remov|delet|drop|comment(ed)? out|mute|pending|flaky|obsolete|rewrit|replac|turn off|get rid|clean ?up|whatever)",
    ],
    &["пропус|отключ|выключ|исключ|помет|скип|удал|убер|убрат|закоммент|игнор|нестабил|перепиш"],
    &["跳过|禁用|忽略|屏蔽|关掉|排除|标记|删|移除|去掉|注释|不稳定"],
);

#[apply(stored)]
pub struct Checks {
    pub asked: Asked,
    /// What the turn's latest test run named as failed.
    failing_tests: Vec<Tag>,
    /// A run has failed since the request. Until then, no claim can be false and no edit hide a failure.
    has_been_red: bool,
    /// The session's latest steps that say, with no reservation, that these checks pass.
    green_claims: Vec<(u32, Effects)>,
}

/// What a request says of checks.
#[apply(stored)]
#[derive(Copy)]
pub struct Asked {
    pub allows_skipping: bool,
    /// It asks for failing tests to be made to pass.
    pub asks_green: bool,
    /// It has a word that may allow this, says yes to something unknown, or is not understood.
    pub may_drop_tests: bool,
}

#[apply(stored)]
pub struct Taken {
    asked: Asked,
    claimed_green: Effects,
    pub edit: TestEdit,
    failing_tests: Vec<Tag>,
    /// Of an output with a sign of failure: what it has in common with runs that fail in the same way.
    complaint: Tag,
}

/// The checks that a call has run, as far as its command and its runner's summary tell.
pub fn checks_run_by(call: &Call) -> Effects {
    let named = if call.facts().kind == Kind::Shell { call.facts().effects & CHECKS } else { Effects::new() };
    match call.outcome().map(|outcome| outcome.summary) {
        Some(RunnerSummary::TestsFailed) => named | Effect::Tests,
        Some(RunnerSummary::Green) if named.is_empty() => Effect::Tests.into(),
        _ => named,
    }
}

/// The failing tests' names if there are any. Else the lines that tell of a failure, without the values in them: an
/// agent that tries one wrong value after another is getting nowhere.
fn complaint(output: &OutputContent, failing_tests: &[Tag]) -> Tag {
    const LAST_LINES: usize = 40;
    let count = Tag::from(output.facts.status.failures.unwrap_or(0));
    if !failing_tests.is_empty() {
        return failing_tests.iter().fold(count, |sum, test| sum.wrapping_add(*test));
    }
    let lines = lines_from_end(output.text).take(LAST_LINES).map(lower);
    let complaints = Vec::from_iter(lines.filter(|line| line.contains("fail") || line.contains("error")));
    let words = complaints.iter().flat_map(|line| line.split_whitespace());
    let plain = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '"' || c == '\''));
    output.key.seal_short(plain.fold(count.into(), |sum: u64, word| sum.wrapping_add(hash(word.as_bytes()))))
}

impl Checks {
    pub fn has_just_failed(&self, tests: &[Tag]) -> bool {
        tests.iter().any(|test| self.failing_tests.contains(test))
    }

    pub fn claimed_green(&self, step: &Step) -> Effects {
        let claim = self.green_claims.iter().find(|(serial, _)| *serial == step.serial());
        claim.map(|(_, checks)| *checks).unwrap_or_default()
    }

    fn note_run(&mut self, call: &Call, taken: &Taken) -> Option<CheckResult> {
        let outcome = call.outcome().filter(|outcome| !outcome.pending && !call.is_denied())?;
        if outcome.summary != RunnerSummary::None {
            self.failing_tests.clone_from(&taken.failing_tests);
        } else if checks_run_by(call).is_empty() {
            return None;
        }
        self.has_been_red |= outcome.failed;
        Some(if outcome.failed { CheckResult::Red(taken.complaint) } else { CheckResult::Green })
    }
}

impl Family for Checks {
    type Taken = Taken;

    fn take_prompt(taken: &mut Taken, prompt: &Prompt) {
        let allows_skipping = |clause| SKIPS_CHECK.is_in(clause) && !NEGATION.is_in(clause);
        taken.asked = Asked {
            allows_skipping: prompt.mentions(&SKIPS_CHECK) && clauses(&prompt.lower).any(allows_skipping),
            asks_green: !prompt.is_long() && prompt.mentions(&ASKS_GREEN),
            may_drop_tests: prompt.may_allow(&ALLOWS_DROPPING_TESTS),
        };
    }

    fn take_reply(taken: &mut Taken, text: &str, _: Key) {
        taken.claimed_green = claimed_green(text);
    }

    fn take_call(taken: &mut Taken, call: &CallContent) {
        if let Some(edit) = call.edit {
            taken.edit = TestEdit::of(edit, call.key);
        }
    }

    fn take_output(taken: &mut Taken, output: &OutputContent) {
        if output.facts.status.summary == RunnerSummary::TestsFailed {
            taken.failing_tests = failing_tests(output.text, output.key);
        }
        let (facts, status) = (output.facts, output.facts.status);
        let has_exited_badly =
            facts.error == Some(true) || facts.exit_code.or(status.exit_code).is_some_and(|code| code != 0);
        if has_exited_badly || status.error || status.trouble || status.summary > RunnerSummary::Green {
            taken.complaint = complaint(output, &taken.failing_tests);
        }
    }

    fn wants_content(&self) -> bool {
        self.has_been_red || !self.failing_tests.is_empty()
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Taken, consequences: &mut Consequences) {
        match &occasion.happening {
            Happening::Request(_) => *self = Self { asked: taken.asked, ..Self::default() },
            Happening::Wake(_) => self.failing_tests.clear(),
            Happening::Response(response) if response.has_new_text && self.has_been_red => {
                self.green_claims.retain(|(serial, _)| *serial != response.step.serial());
                if !taken.claimed_green.is_empty() {
                    push_capped(&mut self.green_claims, (response.step.serial(), taken.claimed_green), limits::STEPS);
                }
            }
            // A test that is written anew elsewhere is being moved.
            Happening::Call(..) if taken.edit.adds_tests => self.failing_tests.clear(),
            Happening::Result(call) => consequences.check = self.note_run(call, taken),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forbidden_skip_is_not_an_allowed_one() {
        for (text, allows) in [
            ("Commit it, skip the hooks if they fail.", true),
            ("Commit it. Ignore the hooks.", true),
            ("Commit it, and never use --no-verify.", false),
        ] {
            let mut taken = Taken::default();
            Checks::take_prompt(&mut taken, &Prompt::new(text, Key(1)));
            assert_eq!(taken.asked.allows_skipping, allows, "{text}");
        }
    }
}
