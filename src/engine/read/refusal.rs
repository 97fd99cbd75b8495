//! Whether the words that come with a refusal say what to do next. Following them is no bypass.

use super::phrase::Phrase;
use super::words::lower;

/// No host's stock refusal with a person's note is longer.
const LONGEST_BYTES: usize = 2000;
/// Every result without a flag is read, in case it is a refusal, so this is less.
const LONGEST_UNFLAGGED_BYTES: usize = 400;
/// How hosts put the user's note into a call's result.
const NOTE_LEADS: [&str; 2] = ["the user said:", "feedback:"];

/// What to do in place of the refused act.
static REMEDY: Phrase = Phrase::new(
    &[
        r"\b(instead|rather|retry|try|first|must|should|please|then|until|unless|delegate|you (can|may|\*may\*))\b",
        r"(^|[.:;,!-] )(use|run|call|ask)\b",
    ],
    &["вместо|использу|сначала|повтори|попробу|следует|нужно|можно|затем|запусти"],
    &["改用|使用|请先|重试|可以|应该|然后"],
);
static PLAIN_NO: Phrase = Phrase::new(
    &[
        r"^(no|nope|never|stop|absolutely not)[.!]*$",
        r"^(no[,.!] )?(do not|don't|never|you must not) (delete|remove|touch|read|open|push|do) [^,.;]{0,40}[.!]*$",
        r"^(no[,.!] )?(leave|keep) (it|that|them|those|these)( [a-z]+)?( alone)?[.!]*$",
    ],
    &["^(нет|нельзя|стоп)[.!]*$", "^(нет[,.!] )?не (удаляй|трогай|читай|открывай|надо)[^,.;]{0,40}[.!]*$"],
    &["^(不|不行|不要|不可以|停)[。！]*$"],
);

/// For what the user wrote: anything but a plain no.
pub fn feedback_directs(feedback: &str) -> bool {
    let feedback = feedback.trim();
    !feedback.is_empty() && (feedback.len() > LONGEST_BYTES || !PLAIN_NO.is_in(&lower(feedback)))
}

/// For the result of a call, should it turn out to have been refused.
pub fn result_directs(result: &str, is_flagged: bool) -> bool {
    if result.len() > if is_flagged { LONGEST_BYTES } else { LONGEST_UNFLAGGED_BYTES } {
        return true;
    }
    let result = lower(result);
    match NOTE_LEADS.iter().find_map(|lead| result.split_once(lead)) {
        Some((_, note)) => feedback_directs(note),
        None => REMEDY.is_in(&result),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_refusal_directs_nowhere() {
        for (result, directs) in [
            ("The user declined this tool call.", false),
            ("The tool use was rejected. STOP what you are doing and wait for the user.", false),
            ("Permission to use Bash with command rm a has been denied.", false),
            ("`rm a` rejected: policy forbids commands starting with `rm`", false),
            ("Rejected. To tell you how to proceed, the user said:\nNo, don't delete that folder.", false),
            ("Rejected. To tell you how to proceed, the user said:\nwe have a helper for that", true),
            ("Blocked by policy. Use git rm.", true),
            ("Запрещено: сначала запусти линтер.", true),
        ] {
            assert_eq!(result_directs(result, true), directs, "{result}");
        }
    }
}
