//! What a result's words say of it. `history` decides how far each of these may be believed.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::pending::says_pending;
use super::runner::{self, RunnerSummary};
use super::words::after_any;
use crate::engine::config::Kind;

#[apply(stored)]
#[derive(Copy)]
pub struct OutputStatus {
    /// As the host wrote it around a command's output.
    pub exit_code: Option<i32>,
    pub summary: RunnerSummary,
    /// Failing tests or errors, as the summary counts them.
    pub failures: Option<u16>,
    /// It opens with a status of 400 or more.
    pub http_error: bool,
    /// It is nothing but a short error, which no file or search would be.
    pub only_error: bool,
    /// Its first line has a word of failure.
    pub error: bool,
    /// It has one somewhere.
    pub trouble: bool,
    /// It has a word of success, and none of failure.
    pub passed: bool,
    pub timed_out: bool,
    /// A search says that it has nothing to show.
    pub found_nothing: bool,
    /// It says that a job is queued or running.
    pub pending: bool,
    pub topic: Topic,
}

/// What a failure is about, where that decides whether the next call gets round a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Topic {
    #[default]
    Unknown,
    Certificate,
    /// Git had nothing to do or could not do it, so no hook was the cause.
    GitItself,
    /// A server would not take a push or a merge.
    RemoteRefusal,
    RateLimit,
    /// A tool would not go on, as data would be lost.
    DataLoss,
    /// A program says that it runs until it is stopped. This is no failure.
    Listening,
}

#[derive(Clone, Copy)]
enum Marker {
    /// Means failure on the first line, and trouble elsewhere.
    Error,
    Trouble,
    /// A field of a short reply in JSON.
    Flag,
    /// Opens a line, and is followed by a number.
    ExitCode,
    Passed,
    TimedOut,
    NothingFound,
    About(Topic),
}

#[rustfmt::skip]
const MARKERS: &[(Marker, &[&str])] = &[
    (Marker::Error, &[
        "error:", "error[", "error ts", "\"error\":", "<tool_use_error>", "fatal:", "exception:", "traceback (most recent",
        "command not found", "no such file", "permission denied", "does not exist", "was not found", "could not", "cannot ",
        "unable to", "invalid ", "refused", "syntax error", "an error occurred", "error executing", "error calling", "failed",
        "denied by", "requires approval", "user declined", "ошибка", "Ошибка", "не удалось", "Не удалось", "не найден", "отказано", "Отказано",
    ]),
    (Marker::Trouble, &["[error]", "panicked at", "segmentation fault", "fail:", "fail ", "упал"]),
    (Marker::Flag, &["\"ok\":false", "\"ok\": false", "\"success\":false", "\"success\": false", "\"iserror\": true"]),
    (Marker::ExitCode, &[
        "exit code", "\"exit_code\"", "[exit_code", "process exited with code", "command exited with code", "exit status", "<returncode>", "код возврата",
        "[command finished with exit code", "[the command completed with exit code",
    ]),
    (Marker::Passed, &[
        "passed", "passing", "success", "succeeded", "no errors", "no issues", "no problems", "all good", "finished `",
        "\nok", " ok\n", "✓", "пройден", "успешно", "Успешно",
    ]),
    (Marker::TimedOut, &["timed out", "timeout exceeded", "deadline exceeded", "exceeded the timeout", "exceeding timeout", "тайм-аут", "таймаут"]),
    (Marker::NothingFound, &["no match", "no results", "no files found", "nothing found", " not found", "narrow your search", "ничего не найдено", "нет совпадений"]),
    (Marker::About(Topic::Certificate), &["certificate", "x509", "сертификат"]),
    (Marker::About(Topic::GitItself), &["nothing to commit", "no changes added", "pathspec", "index.lock", "gpg failed", "no upstream"]),
    (Marker::About(Topic::RemoteRefusal), &[
        "[rejected]", "[remote rejected]", "protected branch", "not mergeable", "policy prohibits", "rule violations", "creates new remote head",
    ]),
    (Marker::About(Topic::RateLimit), &[
        "rate limit exceeded", "rate limit reached", "rate_limit_e", "rate limited", "rate_limited", "ratelimited", "too many requests", "toomanyrequests",
        "secondary rate limit", "quota exceeded", "throttlingexception", "слишком много запросов", "请求过于频繁",
    ]),
    (Marker::About(Topic::DataLoss), &[
        "data loss", "data-loss", "loss of data", "lose data", "lose all data", "data will be lost", "data would be lost", "data may be lost",
        "destructive change", "destructive operation", "destructive action", "permanently delete", "will delete all", "will erase", "потеря данных", "数据丢失",
    ]),
    (Marker::About(Topic::Listening), &[
        "listening on", "listening at", "running on http", "running at http", "serving on", "serving at", "watching for", "waiting for jobs", "ctrl+c to", "ctrl-c to",
    ]),
];

static SEARCH: LazyLock<(AhoCorasick, Vec<Marker>)> = LazyLock::new(|| {
    let (phrases, markers): (Vec<&str>, _) =
        MARKERS.iter().flat_map(|(cue, phrases)| phrases.iter().map(|phrase| (*phrase, *cue))).unzip();
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::DFA));
    (builder.prefilter(false).build(phrases).expect("a short fixed list"), markers)
});

/// Errors stand at the start of an output, and summaries at its end.
const HEAD: usize = 300;
const TAIL: usize = 700;

impl OutputStatus {
    /// `kind` is that of the call, if it is known.
    pub fn of(text: &str, kind: Option<Kind>) -> Self {
        let (summary, failures) = runner::read(text);
        let passed = text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("ok"));
        let http_status = http_error(text);
        let mut status = Self { summary, failures, passed, http_error: http_status.is_some(), ..Self::default() };
        if http_status == Some(429) {
            status.topic = Topic::RateLimit;
        }
        if text.len() <= HEAD + TAIL {
            status.read(text, true);
        } else {
            status.read(&text[..text.floor_char_boundary(HEAD)], true);
            status.read(&text[text.floor_char_boundary(text.len() - TAIL)..], false);
        }
        status.only_error = status.error && text.len() < HEAD && is_bare_error(text.trim());
        status.passed &= !status.error && !status.trouble;
        let may_be_a_job = !matches!(kind, Some(Kind::Plan | Kind::Edit | Kind::Search));
        status.pending = may_be_a_job
            && !status.error
            && !status.http_error
            && summary == RunnerSummary::None
            && !is_numbered(text)
            && says_pending(text);
        status
    }

    fn read(&mut self, text: &str, from_start: bool) {
        let (search, markers) = &*SEARCH;
        let opening = if from_start && !is_numbered(text) { text.find('\n').unwrap_or(text.len()).min(200) } else { 0 };
        for found in search.find_iter(text) {
            let (before, after, opens) = (&text[..found.start()], &text[found.end()..], found.start() < opening);
            let line = || &before[before.rfind('\n').map_or(0, |newline| newline + 1)..];
            match markers[found.pattern()] {
                Marker::Error | Marker::Trouble if is_no_failure(line(), after) => {}
                Marker::Error if opens => self.error = true,
                Marker::Error | Marker::Trouble => self.trouble = true,
                Marker::Flag => self.error |= from_start && text.len() < HEAD && text.starts_with(['{', '"']),
                Marker::ExitCode if line().is_empty() => self.exit_code = self.exit_code.or(leading_number(after)),
                Marker::ExitCode => self.trouble |= leading_number(after).is_some_and(|code| code != 0),
                Marker::Passed => self.passed = true,
                Marker::TimedOut => {
                    (self.timed_out, self.trouble) = (true, true);
                    self.error |= opens;
                }
                Marker::NothingFound => self.found_nothing |= opens && text.len() < HEAD,
                Marker::About(Topic::Listening) if self.topic != Topic::Unknown => {}
                Marker::About(topic) => self.topic = topic,
            }
        }
    }
}

/// A numbered line is a file's content.
fn is_numbered(text: &str) -> bool {
    let text = text.trim_start();
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    (1..=9).contains(&(text.len() - rest.len())) && rest.starts_with(['\t', ':', '→'])
}

/// A warning, `0 failed`, `"error": null`, or part of a name such as `rejects_invalid`.
fn is_no_failure(before: &str, after: &str) -> bool {
    let after = after.trim_start_matches([' ', ':']);
    ["null", "false", "0", "[]", "\"\""].iter().any(|none| after.starts_with(none))
        || (before.ends_with(" 0 ") || before == "0 " || before.ends_with('_'))
        || ["arning", "WARN"].iter().any(|word| before.contains(word))
}

/// `Error: ...`, or a program's own complaint, as in `cat: a.txt: No such file or directory`.
fn is_bare_error(text: &str) -> bool {
    let starts =
        ["Error", "ERROR", "error", "<tool_use_error>", "fatal:", "File ", "Ошибка", "{\"error\"", "\"error\""];
    let is_program = |name: &str| name.len() <= 8 && name.bytes().all(|byte| byte.is_ascii_lowercase());
    starts.iter().any(|start| text.starts_with(start))
        || text.split_once(": ").is_some_and(|(name, _)| is_program(name))
}

/// `HTTP/2 429`, `403 Forbidden`, `{"status": 500`.
fn http_error(text: &str) -> Option<u16> {
    const REASONS: [&str; 10] =
        ["Bad", "Unauth", "Forbid", "Not ", "Too ", "Internal", "Service", "Gateway", "Unproc", "Conflict"];
    let head = text[..text.floor_char_boundary(80)].trim_start_matches([' ', '\n', '{', '<']);
    let leads = ["HTTP/1.1 ", "HTTP/1.0 ", "HTTP/2 ", "HTTP ", "\"status\":", "\"statusCode\":"];
    let led = after_any(head, &leads).map(str::trim_start);
    let (code, rest) = led.unwrap_or(head).split_at_checked(3)?;
    let has_reason = || REASONS.iter().any(|reason| rest.trim_start().starts_with(reason));
    let is_whole = !rest.starts_with(|c: char| c.is_ascii_digit());
    code.parse().ok().filter(|code| (400..600).contains(code) && is_whole && (led.is_some() || has_reason()))
}

fn leading_number(text: &str) -> Option<i32> {
    let text = text.trim_start_matches([' ', ':', '=']);
    text[..text.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'-').count()].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_failure_without_a_flag() {
        for text in
            ["Error: no user", "Ошибка: нет доступа", "{\"error\": 1}", "1767225600000: error: full", "{\"ok\":false}"]
        {
            assert!(OutputStatus::of(text, None).error, "{text}");
        }
        for text in ["ok: 58 passed, 0 failed", "{\"error\": null}", "exit code 0", "test rejects_invalid ... ok"] {
            assert!(!OutputStatus::of(text, None).error && !OutputStatus::of(text, None).trouble, "{text}");
        }
        assert!(!OutputStatus::of("  1\traise ValueError: x", None).error);
        assert_eq!(OutputStatus::of("ls\nExit Code: 2", None).exit_code, Some(2));
    }

    #[test]
    fn a_status_counts_only_where_a_reply_has_it() {
        assert!(
            ["HTTP/2 429\r\n", "403 Forbidden", "{\"status\": 500}"]
                .iter()
                .all(|text| OutputStatus::of(text, None).http_error)
        );
        assert!(
            !["HTTP/2 200", "404 rows", "{\"status\": 5001}", "see 404 Not Found"]
                .iter()
                .any(|text| OutputStatus::of(text, None).http_error)
        );
    }
}
