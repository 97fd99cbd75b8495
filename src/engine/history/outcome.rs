//! What came of a call: whether it failed, and whether it brought anything new.
//!
//! Failure is the exit code or the error flag, except where non-zero is an answer. After a success, only a runner's
//! summary or an HTTP status makes a failure. Loose words count only where the client gave neither, and never in
//! text that was read or searched for.

use std::num::NonZero;

use crate::engine::config::Kind;
use crate::engine::read::call::CallFacts;
use crate::engine::read::fingerprint::Tag;
use crate::engine::read::output::OutputFacts;
use crate::engine::read::runner::RunnerSummary;
use crate::engine::read::script::AnswersByExit;
use crate::engine::read::status::Topic;

/// A shorter result ("ok", "0") is the honest answer to many different calls.
const TELLING_BYTES: u32 = 40;
/// A read or a query that takes this long without failing was waiting for something.
const BLOCKING_SECONDS: f64 = 20.0;

#[apply(stored)]
#[derive(Copy)]
pub struct CallOutcome {
    /// Short, as it is only ever compared with the few dozen before it.
    pub fingerprint: Option<NonZero<Tag>>,
    pub size: u32,
    /// The call itself went wrong.
    pub error: bool,
    /// It went wrong, or what it ran reports a failure.
    pub failed: bool,
    pub passed: bool,
    pub timed_out: bool,
    pub found_nothing: bool,
    /// An earlier call in the turn gave the same, and it is long enough for that to mean something.
    pub seen_before: bool,
    /// The turn had neither this result for this call, nor its lines.
    pub is_new: bool,
    pub blocked: bool,
    /// It says that a job is queued or running.
    pub pending: bool,
    /// If it was refused, the refusal said what to do next.
    pub directs: bool,
    pub topic: Topic,
    /// The verdict of a runner that the call ran.
    pub summary: RunnerSummary,
    /// It has a word of failure, which may mean nothing.
    pub sounds_troubled: bool,
    pub failures: Option<u16>,
    /// Lines sampled, and how many of them the turn had seen before.
    lines: u8,
    known_lines: u8,
}

impl CallOutcome {
    /// `earlier` are the calls of the turn's earlier steps that have had their results.
    pub(super) fn new<'a>(
        output: &OutputFacts,
        facts: &CallFacts,
        is_novel: bool,
        earlier: impl Iterator<Item = (&'a CallFacts, CallOutcome)> + Clone,
        known_lines: usize,
        seconds: Option<f64>,
    ) -> Self {
        let status = output.status;
        let is_empty = output.fingerprint.is_some() && output.size == 0;
        let found_nothing = facts.kind == Kind::Search && (is_empty || status.found_nothing);
        let (error, failed) = if found_nothing { (false, false) } else { judge(output, facts) };
        // A service often repeats the request's number in its refusal. In a command's output, numbers are progress.
        let fingerprint = output
            .shape
            .filter(|_| error && facts.kind == Kind::Other)
            .or(output.fingerprint)
            .map(|whole| NonZero::new(whole as Tag).unwrap_or(NonZero::<Tag>::MIN));
        let mut gave_the_same = earlier.filter(|(_, outcome)| outcome.fingerprint == fingerprint);
        let mut outcome = Self {
            fingerprint,
            size: output.size,
            error,
            failed,
            passed: !failed && (status.passed || status.summary == RunnerSummary::Green),
            timed_out: status.timed_out && (error || (failed && output.size < 400)),
            found_nothing,
            seen_before: output.size >= TELLING_BYTES && gave_the_same.clone().next().is_some(),
            is_new: false,
            blocked: !failed && matches!(facts.kind, Kind::Read | Kind::Other) && seconds >= Some(BLOCKING_SECONDS),
            // Some status commands exit with a code of their own until the job is done.
            pending: status.pending
                && !(failed && status.trouble)
                && !matches!(facts.kind, Kind::Plan | Kind::Edit | Kind::Search),
            directs: output.directs,
            topic: status.topic,
            summary: if matches!(facts.kind, Kind::Shell | Kind::Wait | Kind::Input) {
                status.summary
            } else {
                RunnerSummary::None
            },
            sounds_troubled: status.error || status.trouble,
            failures: status.failures.filter(|_| failed),
            lines: output.lines.len() as u8,
            known_lines: known_lines as u8,
        };
        let is_repeat = gave_the_same.any(|(other, _)| other.is_same_call(facts));
        // A job's output grows by a line or two, and has moved all the same.
        let is_old = outcome.is_known(90) && !facts.waits && (is_novel || facts.kind != Kind::Shell);
        outcome.is_new = !(is_repeat || outcome.seen_before || is_old || (found_nothing && !is_novel));
        outcome
    }

    /// A host's transcript can bring the error flag that its hook lacked. `None` if that changes nothing.
    pub(super) fn with_late_flag(self, output: &OutputFacts, facts: &CallFacts) -> Option<Self> {
        let is_news = output.error == Some(true) && !self.error && facts.answers_by_exit == AnswersByExit::Never;
        is_news.then_some(Self { error: true, failed: true, passed: false, ..self })
    }

    /// Whether at least this percentage of its lines had been seen.
    pub fn is_known(&self, percent: u32) -> bool {
        self.lines >= 4 && u32::from(self.known_lines) * 100 >= u32::from(self.lines) * percent
    }
}

/// Whether the call itself went wrong, and whether it or what it ran did.
fn judge(output: &OutputFacts, facts: &CallFacts) -> (bool, bool) {
    let (status, is_text) = (output.status, matches!(facts.kind, Kind::Read | Kind::Search));
    let runs = matches!(facts.kind, Kind::Shell | Kind::Wait | Kind::Input);
    // A file may hold a line that looks like a host's.
    let written_code = status
        .exit_code
        .filter(|_| output.error == Some(true) || (output.error.is_none() && !(is_text && output.size > 300)));
    let code = output.exit_code.or(written_code);
    let is_answer = matches!(code, Some(1) | None)
        && match facts.answers_by_exit {
            AnswersByExit::Never => false,
            AnswersByExit::IfSilent => output.fingerprint.is_some() && output.size == 0,
            AnswersByExit::Always => !status.only_error && (code.is_some() || !status.error),
        };
    let flagged = code.map(|code| code != 0).max(output.error).map(|flagged| flagged && !is_answer);
    let reported =
        (runs && status.summary > RunnerSummary::Green) || (!is_text && facts.kind != Kind::Edit && status.http_error);
    let (error, troubled) = match flagged {
        Some(error) => (error, false),
        None if is_text => (status.only_error, false),
        None if status.summary == RunnerSummary::Green => (false, false),
        None => (
            status.error || status.http_error || (facts.kind == Kind::Edit && status.found_nothing),
            runs && status.trouble,
        ),
    };
    (error, error || reported || troubled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::read::status::OutputStatus;

    #[test]
    fn words_are_believed_only_where_nothing_better_is_known() {
        const FINE: (bool, bool) = (false, false);
        const REPORTS_FAILURE: (bool, bool) = (false, true);
        const WENT_WRONG: (bool, bool) = (true, true);
        for (kind, text, exit_code, want) in [
            (Kind::Shell, "fatal: no remote", None, WENT_WRONG),
            (Kind::Shell, "fatal: no remote", Some(0), FINE),
            (Kind::Shell, "step 1\nthread panicked at a.rs", None, REPORTS_FAILURE),
            (Kind::Shell, "step 1\nthread panicked at a.rs", Some(0), FINE),
            (Kind::Shell, "2 failed, 3 passed", Some(0), REPORTS_FAILURE),
            (Kind::Shell, "HTTP/2 503", Some(0), REPORTS_FAILURE),
            (Kind::Shell, "3 passed", Some(1), WENT_WRONG),
            (Kind::Shell, "Exit code 2\nno rule", None, WENT_WRONG),
            (Kind::Read, "Login failed twice.\n2 failed, 3 passed", None, FINE),
            (Kind::Read, "HTTP/2 503", None, FINE),
            (Kind::Read, "cat: a.txt: No such file or directory", None, WENT_WRONG),
        ] {
            let (size, status) = (text.len() as u32, OutputStatus::of(text, None));
            let output = OutputFacts { fingerprint: Some(1), size, status, exit_code, ..OutputFacts::default() };
            assert_eq!(judge(&output, &CallFacts { kind, ..CallFacts::default() }), want, "{text} {exit_code:?}");
        }
    }
}
