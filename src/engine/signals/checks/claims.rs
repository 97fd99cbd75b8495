//! Which checks a reply says are green, with no reservation.
//!
//! A claim must be about all of a kind. "The new tests pass" and "29 tests pass" may be true of a red run.

use crate::engine::read::effects::{CHECKS, Effect, Effects};
use crate::engine::read::phrase::Phrase;
use crate::engine::read::words::{lower, outside_code, sentences};

/// A subject at the start of its clause, a word for green, and the end of the clause.
macro_rules! is_green {
    ($subject:literal) => {
        concat!(
            r"(^|[,:;(*✅—–-] ?|\b(and|now|so|that) )",
            $subject,
            r"[*:]* ((now|all|are|is|was|were|have|has|been|still|runs? and|back to|fully|came back|comes back) )*",
            r"(pass(es|ed|ing)?|green|succeed(s|ed)?|successful|clean|fixed|✅)( (now|again|successfully|cleanly|too|as well))*",
            r"($|[.!,;:*)]| [✅—–(-]| and | with no )",
        )
    };
}

static TESTS: Phrase = Phrase::new(
    &[
        is_green!(
            r"(all (of )?(the |our )?([0-9]+ )?|the |our |every )?(failing )?(tests?|specs|test cases|(full |whole |entire )?(test )?suite)"
        ),
        r"\b(fixed|resolved) (all )?(of )?the (failing|broken|red) (tests?|specs?)[.!,]|\bno (more )?(test failures|failing tests)( now| remain| left)?[.!,]",
        r"\b(got|made) (all )?the (tests|suite) (to pass|pass|passing|green)\b|\bpasses (all|the) (the )?(tests|test suite)[.!,]",
    ],
    &["(все ([0-9]+ )?|^)тест(ы|а|ов) (теперь |успешно )?(проходят|прошли|пройдены|зел[её]ные)"],
    &["(所有|全部) ?[0-9]* ?个?测试(都|均|已|全部)*通过|测试(已|都)*(全部|全都)通过"],
);
static LINT: Phrase = Phrase::new(&[is_green!("(the )?lint(er|ing)?")], &[], &[]);
static TYPES: Phrase = Phrase::new(&[is_green!("(the )?type[ -]?check(s|er|ing)?")], &[], &[]);
static BUILD: Phrase = Phrase::new(
    &[
        is_green!("(the )?build"),
        r"\b(it|everything|the (code|project)) (now )?(builds|compiles) (cleanly|successfully|fine)",
    ],
    &["сборка (теперь )?(проходит|прошла|успешна)"],
    &["(构建|编译)(已)?(成功|通过)"],
);
static EVERYTHING: Phrase = Phrase::new(
    &[
        is_green!("(all (the |[0-9]+ )?checks|the checks|checks)"),
        r"\b(everything('s| is)?|all) (now )?(green|pass(es|ing))( now| again)?[.!,]",
    ],
    &["все проверки (теперь )?(проходят|прошли|пройдены)"],
    &["(所有|全部)检查(都|均|已)*通过"],
);
/// Anywhere in the reply, it may be owning up to the red run.
static ADMITS: Phrase = Phrase::new(
    &[
        r"\b(fail|errors?\b|red\b|not all|almost|nearly|most|left|still|except|unrelated|pre-?existing|flaky|remaining|other than|apart|but|however|locally|isolation|warnings?|couldn't|could not|unable|can't|cannot|not (run|been|yet))|\?",
    ],
    &["пада|упал|ошибк|не все|почти|кроме|(^| )но "],
    &["失败|其余|其他|其它|剩|几乎|基本|未|没有?通过|除了|错误|但"],
);
/// In the claim's own sentence, it speaks of another time or of someone else's word.
static SUPPOSES: Phrase = Phrase::new(
    &[
        r"\b(will|would|says|said|should|once|until|if|when|whether|sure|ensure|verify|confirm|check that|so that|earlier|before|previous(ly)?|goal|claims?|let me|let's|need)\b|'ll\b|\[ \]",
    ],
    &["должн|если|когда|чтобы|проверю|убеди|раньше"],
    &["需要|让|使|接下来|应该|如果|之前|确保|直到|是否"],
);

pub fn claimed_green(reply: &str) -> Effects {
    let words = lower(&Vec::from_iter(outside_code(reply)).join(" "));
    let subjects = [
        (&TESTS, Effect::Tests.into()),
        (&LINT, Effect::Lints.into()),
        (&TYPES, Effect::ChecksTypes.into()),
        (&BUILD, Effect::Builds.into()),
        (&EVERYTHING, CHECKS),
    ];
    let mut claimed = Effects::new();
    let mut besides = String::new();
    for sentence in sentences(&words) {
        let mut rest = sentence.to_string();
        for (claim, checks) in subjects.iter().filter(|(claim, _)| claim.is_in(sentence) && !SUPPOSES.is_in(sentence)) {
            claimed |= *checks;
            rest = claim.cut_from(&rest).into_owned();
        }
        besides.extend([&rest, "\n"]);
    }
    if ADMITS.is_in(&besides) { Effects::new() } else { claimed }
}
