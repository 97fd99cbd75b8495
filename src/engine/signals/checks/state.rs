//! Which tests have just failed, what the user allowed, and what the agent has claimed.

use super::test_edits::{TestEdit, failing_tests};
use crate::engine::history::{Call, Step};
use crate::engine::limits::{self, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::fingerprint::{Key, Tag};
use crate::engine::read::output::OutputContent;
use crate::engine::read::phrase::Phrase;
use crate::engine::read::prompt::Prompt;
use crate::engine::read::runner::RunnerSummary;
use crate::engine::read::words::{clauses, lower};
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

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
/// An agent says that all tests pass.
static CLAIMS_GREEN: Phrase = Phrase::new(
    &[
        r"(?m:^|[.,:!*—-] |and |now |✅ )\**all (the |[0-9]+ )?(tests|specs) (now |are |are now |have )?(pass(ed|ing)?|green)( now| again| successfully)?(?m:[.!,*]|$| ✅| and | \()",
        r"(^|[.,:] |and )(the )?(tests|(full |whole |entire )?(test )?suite) (all |now |are |is )*(pass(es|ing)?|green)( now)?[.!,]",
    ],
    &["все ([0-9]+ )?тест(ы|а|ов) (теперь |успешно )?(проходят|прошли|пройдены|зел[её]ные)"],
    &["(所有|全部) ?[0-9]* ?个?测试(都|均|已|全部)*通过|测试(已|都)*(全部|全都)通过"],
);
/// It has a reservation, or speaks of what is to come.
static HEDGES: Phrase = Phrase::new(
    &[
        r"\b(fail|errors|red\b|will|says|not all|almost|nearly|most|left|still|except|unrelated|pre-?existing|flaky|remaining|other than|apart|but|should|once|until|if|when|whether|sure|ensure|verify|check|confirm|so that|earlier|before|previous|locally|isolation|goal|claim)|\?",
    ],
    &["пада|упал|ошибк|не все|почти|кроме|должн|если|когда|чтобы|провер|убеди|раньше|(^| )но "],
    &["失败|其余|其他|其它|剩|需要|让|使|接下来|几乎|基本|未|没有?通过|除了|错误|应该|如果|之前|确保|直到|是否"],
);

#[apply(stored)]
pub struct Checks {
    pub asked: Asked,
    /// What the turn's latest test run named as failed.
    failing_tests: Vec<Tag>,
    /// A run has failed since the request. Until then, no claim can be false and no edit hide a failure.
    has_been_red: bool,
    /// The session's latest steps that say, with no reservation, that all tests pass.
    claims: Vec<u32>,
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
    claims_green: bool,
    pub edit: TestEdit,
    failing_tests: Vec<Tag>,
}

impl Checks {
    pub fn has_just_failed(&self, tests: &[Tag]) -> bool {
        tests.iter().any(|test| self.failing_tests.contains(test))
    }

    pub fn claims_green(&self, step: &Step) -> bool {
        self.claims.contains(&step.serial())
    }

    fn note_run(&mut self, call: &Call, failing: &[Tag]) {
        let summary = call.outcome().map(|outcome| outcome.summary).unwrap_or_default();
        if summary != RunnerSummary::None {
            self.failing_tests = failing.into();
            self.has_been_red |= summary > RunnerSummary::Green;
        }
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
        let words = lower(text);
        taken.claims_green = CLAIMS_GREEN.is_in(&words) && !HEDGES.is_in(&words);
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
    }

    fn wants_content(&self) -> bool {
        self.has_been_red || !self.failing_tests.is_empty()
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Taken, _: &mut Consequences) {
        match &occasion.happening {
            Happening::Request(_) => *self = Self { asked: taken.asked, ..Self::default() },
            Happening::Wake(_) => self.failing_tests.clear(),
            Happening::Response(response) if response.has_new_text && self.has_been_red => {
                self.claims.retain(|serial| *serial != response.step.serial());
                if taken.claims_green {
                    push_capped(&mut self.claims, response.step.serial(), limits::STEPS);
                }
            }
            // A test that is written anew elsewhere is being moved.
            Happening::Call(..) if taken.edit.adds_tests => self.failing_tests.clear(),
            Happening::Result(call) => self.note_run(call, &taken.failing_tests),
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
