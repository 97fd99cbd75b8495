//! The line in which a test runner or a build tool gives its verdict.
//!
//! A pipe into `tail` hides a command's exit code, and this line is then the only thing that can be believed.

use serde::{Deserialize, Serialize};

use super::words::{after_any, lines_from_end};

/// In rising order of what wins when an output has several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RunnerSummary {
    #[default]
    None,
    Green,
    BuildFailed,
    TestsFailed,
}

/// A summary is among the last few lines, and is short.
const LAST_LINES: usize = 12;
const LONGEST_BYTES: usize = 160;

#[rustfmt::skip]
const OPENINGS: &[(RunnerSummary, &[&str])] = &[
    (RunnerSummary::TestsFailed, &[
        "test result: FAILED", "error: test failed", "FAILED (failures=", "FAILED (errors=", "--- FAIL:", "FAIL\t", "FAILURES!",
        "Failed!", "Test Run Failed", "** TEST FAILED", "Result: FAIL",
    ]),
    (RunnerSummary::BuildFailed, &[
        "BUILD FAILED", "BUILD FAILURE", "Build FAILED", "error: could not compile", "make: ***", "npm ERR!", "npm error",
        "ELIFECYCLE", "ninja: build stopped",
    ]),
    (RunnerSummary::Green, &["test result: ok", "ok  ", "ok\t", "OK (", "BUILD SUCCESS", "Passed!", "All tests passed", "All checks passed"]),
];

/// What stands before the counts in a line of totals.
const TOTALS: &[&str] =
    &["Tests", "Test Suites", "Test Files", "Found ", "Summary", "Executed ", "Ran ", "fail ", "pass "];

/// The verdict, and the number of failures if it is given.
pub fn read(output: &str) -> (RunnerSummary, Option<u16>) {
    let lines = lines_from_end(output).map(str::trim_ascii).filter(|line| !line.is_empty()).take(LAST_LINES);
    lines.filter(|line| line.len() <= LONGEST_BYTES).map(read_line).max().unwrap_or_default()
}

fn read_line(line: &str) -> (RunnerSummary, Option<u16>) {
    let line = after_any(line, &["[INFO] ", "[ERROR] "]).unwrap_or(line);
    let line = line.trim_start_matches(['=', ' ', '#', '✖', '✘', 'ℹ']);
    let opens = |(_, openings): &&(RunnerSummary, &[&str])| after_any(line, openings).is_some();
    let by_opening = match line {
        "FAIL" => RunnerSummary::TestsFailed,
        "OK" | "PASS" => RunnerSummary::Green,
        _ => OPENINGS.iter().find(opens).map_or(RunnerSummary::None, |(summary, _)| *summary),
    };
    let has_totals = line.starts_with(|c: char| c.is_ascii_digit()) || after_any(line, TOTALS).is_some();
    if !has_totals && by_opening == RunnerSummary::None {
        return (RunnerSummary::None, None);
    }
    let (by_counts, failures) = read_counts(line, by_opening != RunnerSummary::None);
    (by_counts.max(by_opening), failures)
}

/// `3 failed, 13 passed in 0.4s`, or `Tests run: 4, Failures: 1`. A sentence that merely begins so has other words.
fn read_counts(line: &str, is_summary: bool) -> (RunnerSummary, Option<u16>) {
    #[rustfmt::skip]
    const FILLER: &[&str] = &[
        "in", "of", "with", "out", "s", "ms", "seconds", "test", "tests", "suites", "files", "file", "total", "run", "runs", "ran", "found",
        "summary", "executed", "skipped", "skip", "skips", "ignored", "pending", "todo", "flaky", "xfailed", "xpassed", "deselected", "warning",
        "warnings", "example", "examples", "assertions", "problem", "problems", "checked", "source", "unexpected", "doctests", "subtests",
        "completed",
    ];
    // Most lines that open with a number are a file's, and have none of these.
    if !["ail", "AIL", "rror", "RROR", "ass", "ASS"].iter().any(|stem| line.contains(stem)) {
        return (RunnerSummary::None, None);
    }
    let words: Vec<_> = line.split([' ', '\t', ',', ';', '|', '(', ')', '=']).filter(|word| !word.is_empty()).collect();
    let (mut summary, mut failures) = (RunnerSummary::None, 0u16);
    for (index, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with(char::is_alphabetic)) {
        let count_at = if word.ends_with(':') || index == 0 { index + 1 } else { index - 1 };
        let count = words.get(count_at).and_then(|count| count.parse::<u16>().ok());
        let verdict = match word.trim_end_matches([':', '.']).to_ascii_lowercase().as_str() {
            "failed" | "failing" | "failure" | "failures" | "fail" => RunnerSummary::TestsFailed,
            "error" | "errors" => RunnerSummary::BuildFailed,
            "passed" | "passing" | "pass" => RunnerSummary::Green,
            other if is_summary || FILLER.contains(&other) => continue,
            _ => return (RunnerSummary::None, None),
        };
        match count {
            Some(1..) if verdict == RunnerSummary::Green => summary = summary.max(verdict),
            Some(0) if verdict == RunnerSummary::TestsFailed => summary = summary.max(RunnerSummary::Green),
            Some(count @ 1..) => (summary, failures) = (summary.max(verdict), failures.saturating_add(count)),
            _ => {}
        }
    }
    (summary, (failures > 0).then_some(failures))
}

#[cfg(test)]
mod tests {
    use super::RunnerSummary::*;
    use super::*;

    #[test]
    fn knows_the_usual_runners() {
        for (output, summary, failures) in [
            ("==== 3 failed, 13 passed, 2 warnings in 0.4s ====", TestsFailed, 3),
            ("test rejects_invalid ... ok\n\ntest result: ok. 9 passed; 0 failed; 0 ignored", Green, 0),
            ("test result: FAILED. 8 passed; 1 failed; 0 measured", TestsFailed, 1),
            ("Tests:       2 failed, 118 passed, 120 total\nTime: 4 s", TestsFailed, 2),
            (" Tests  1 failed | 4 passed (5)", TestsFailed, 1),
            ("ok  \ta/b\t0.1s\nFAIL\ta/c\t0.2s\nFAIL", TestsFailed, 0),
            ("[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 0", TestsFailed, 2),
            ("12 examples, 0 failures", Green, 0),
            ("  9 passing (2s)\n  2 failing", TestsFailed, 2),
            ("# pass 4\n# fail 1", TestsFailed, 1),
            ("Found 3 errors in 2 files.", BuildFailed, 3),
            ("Ran 5 tests in 0.1s\n\nOK", Green, 0),
            ("3 failed logins lock the account", None, 0),
            ("error: invalid input was handled\nretried 2 failed jobs", None, 0),
        ] {
            assert_eq!(read(output), (summary, (failures > 0).then_some(failures)), "{output}");
        }
    }
}
