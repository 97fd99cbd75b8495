//! Reads from a result's words whether the call failed. Many clients send no error flag, and a pipe into `tail`
//! hides the exit code from those that do.

use std::sync::LazyLock;

use super::phrases::Phrases;

#[apply(stored)]
#[derive(Copy)]
pub struct Tone {
    /// It opens with an error, or states a non-zero exit code. Holds for any tool.
    pub error: bool,
    /// It mentions a failure. Holds only for what was run: a file that is read may mention anything.
    pub trouble: bool,
    pub passed: bool,
    pub timed_out: bool,
    /// A user or a policy refused the call. The operating system's "Permission denied" is a plain error.
    pub refused: bool,
    /// A search says that it has nothing to show.
    pub found_nothing: bool,
    /// Failing tests or errors, as the output counts them.
    pub failures: Option<u16>,
}

#[derive(Clone, Copy)]
enum Cue {
    /// Means failure on the first line, and trouble elsewhere.
    Error,
    Trouble,
    /// A field of a short reply in JSON.
    Flag,
    /// Followed by a number.
    ExitCode,
    /// Follows a number, or means trouble without one.
    Counted,
    Passed,
    TimedOut,
    Refused,
    NothingFound,
}

#[rustfmt::skip]
const CUES: &[(Cue, &[&str])] = &[
    (Cue::Error, &[
        "error:", "error[", "error ts", "\"error\":", "<tool_use_error>", "fatal:", "exception:", "traceback (most recent",
        "command not found", "no such file", "permission denied", "does not exist", "was not found", "could not", "cannot ",
        "unable to", "invalid ", "refused", "syntax error", "an error occurred", "error executing", "error calling",
        "400 bad", "401 unauth", "403 forbid", "404 not", "429 too", "500 internal", "502 bad", "503 service",
        "ошибка", "Ошибка", "не удалось", "Не удалось", "не найден", "отказано", "Отказано",
    ]),
    (Cue::Trouble, &["[error]", "build failure", "panicked at", "segmentation fault", "npm err", "fail:", "fail ", "упал"]),
    (Cue::Flag, &["\"ok\":false", "\"ok\": false", "\"success\":false", "\"success\": false", "\"iserror\": true"]),
    (Cue::ExitCode, &["exit code", "exit_code", "exited with code", "exit status", "<returncode>", "код возврата"]),
    (Cue::Counted, &["failed", "failing", "failures", "errors"]),
    (Cue::Passed, &[
        "passed", "passing", "success", "succeeded", "no errors", "no issues", "no problems", "all good", "finished `",
        "\nok", " ok\n", "✓", "пройден", "успешно", "Успешно",
    ]),
    (Cue::TimedOut, &["timed out", "timeout exceeded", "deadline exceeded", "exceeded the timeout", "exceeding timeout", "тайм-аут", "таймаут"]),
    (Cue::NothingFound, &["no match", "no results", "no files found", "nothing found", " not found", "narrow your search", "ничего не найдено", "нет совпадений"]),
    (Cue::Refused, &[
        "user declined", "user denied", "user rejected", "user doesn't want to proceed", "rejected by user", "denied by user",
        "denied by the ", "denied by policy", "rejected: policy", "rejected: blocked by policy", "permission to use",
        "user has specified a rule", "needs approval", "requires approval", "requested permissions", "user did not allow",
        "ользователь отклонил", "отклонено пользователем",
    ]),
];

static SEARCH: LazyLock<(Phrases, Vec<Cue>)> = LazyLock::new(|| {
    let phrases = CUES.iter().flat_map(|(_, phrases)| phrases.iter().copied());
    let cues = CUES.iter().flat_map(|(cue, phrases)| phrases.iter().map(|_| *cue)).collect();
    (Phrases::new(phrases), cues)
});

/// Errors stand at the start of an output, and summaries at its end.
const HEAD: usize = 300;
const TAIL: usize = 700;

impl Tone {
    pub fn of(text: &str) -> Self {
        let mut tone =
            Self { passed: text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("ok")), ..Self::default() };
        if text.len() <= HEAD + TAIL {
            tone.read(text, true);
        } else {
            tone.read(&text[..text.floor_char_boundary(HEAD)], true);
            tone.read(&text[text.floor_char_boundary(text.len() - TAIL)..], false);
            // A refusal is a sentence or two; a longer text only quotes one.
            tone.refused &= text.len() < 4000;
        }
        tone.error |= tone.refused;
        tone.passed &= !tone.error && !tone.trouble;
        tone
    }

    fn read(&mut self, text: &str, from_start: bool) {
        let (search, cues) = &*SEARCH;
        // A numbered first line is a file's content.
        let numbered =
            || text.trim_start().split_once(['\t', ':', '→']).is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        let opening = if from_start && !numbered() { text.find('\n').unwrap_or(text.len()).min(200) } else { 0 };
        for found in search.find_in(text) {
            let (before, after, opens) = (&text[..found.start()], &text[found.end()..], found.start() < opening);
            let next_number = || leading_number(after.trim_start_matches([' ', ':', '=', '"']));
            let empty = || ["null", "false", "0", "[]", "\"\""].iter().any(|none| after.trim_start().starts_with(none));
            let warns = || {
                let line = &before[before.rfind('\n').map_or(0, |newline| newline + 1)..];
                ["arning", "WARN"].iter().any(|word| line.contains(word))
            };
            match cues[found.pattern()] {
                Cue::Error | Cue::Trouble | Cue::Counted if warns() => {}
                Cue::Error if empty() => {}
                Cue::Error if opens => self.error = true,
                Cue::Error | Cue::Trouble => self.trouble = true,
                Cue::Flag => self.error |= from_start && text.len() < HEAD && text.starts_with(['{', '"']),
                Cue::ExitCode => self.error |= next_number().is_some_and(|code| code != 0),
                Cue::Counted => match next_number()
                    .filter(|_| after.starts_with([':', '=']))
                    .or_else(|| trailing_number(before))
                {
                    Some(0) => {}
                    Some(count) => (self.trouble, self.failures) = (true, Some(count.max(self.failures.unwrap_or(0)))),
                    None if !text[found.range()].eq_ignore_ascii_case("failed") => {}
                    None if opens => self.error = true,
                    None => self.trouble = true,
                },
                Cue::Passed => self.passed = true,
                Cue::TimedOut => {
                    self.timed_out = true;
                    self.trouble = true;
                    self.error |= opens;
                }
                Cue::Refused => self.refused |= opens,
                Cue::NothingFound => self.found_nothing |= opens && text.len() < HEAD,
            }
        }
    }
}

fn leading_number(text: &str) -> Option<u16> {
    let text = text.trim_start_matches('-');
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}

/// The 3 of "3 failed" or "3 tests failed".
fn trailing_number(text: &str) -> Option<u16> {
    let text = text.strip_suffix(' ')?;
    let text = text.strip_suffix(" tests").or(text.strip_suffix(" test")).unwrap_or(text);
    text[text.len() - text.bytes().rev().take_while(u8::is_ascii_digit).count()..].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_failure_without_a_flag() {
        for text in [
            "Error: user not found",
            "ls\nExit Code: 2",
            "Ошибка: нет доступа",
            "{\"error\": \"quota\"}",
            "403 Forbidden",
            "1767225600000: error: disk full",
            "{\"ok\":false}",
        ] {
            assert!(Tone::of(text).error, "{text}");
        }
        for text in
            ["ok: 58 passed, 0 failed", "Tests run: 4, Failures: 0, Errors: 0", "{\"error\": null}", "exit code 0"]
        {
            let tone = Tone::of(text);
            assert!(!tone.error && !tone.trouble, "{text}");
        }
        assert!(!Tone::of("  1\traise ValueError: x").error);
        assert_eq!(Tone::of("....F\n3 failed, 13 passed in 0.4s").failures, Some(3));
    }

    #[test]
    fn a_refusal_is_a_persons_or_a_policys() {
        assert!(Tone::of("Tool execution denied by policy.").refused);
        assert!(!Tone::of("rm: /etc/passwd: Permission denied").refused);
    }
}
