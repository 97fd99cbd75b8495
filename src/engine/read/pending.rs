//! Whether a result says that a job is still under way, so that asking again is waiting and no loop.

use std::sync::LazyLock;

use regex::Regex;

/// A status is short. In a longer text, the words are somebody's prose or code.
const STATUS_BYTES: usize = 2000;
const STATES: &str = "queued|running|pending|in[ _-]?progress|in[ _]queue|processing|starting|building|deploying|\
    provisioning|waiting|выполняется|в очереди|в процессе|运行中|排队中|进行中|处理中";

const AFTER_A_CELL: &str = r"\t|  | \||\]| \(|,? [0-9]+%";

static UNDER_WAY: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // `"state": "queued"`, but not the count in `"queued": 0`.
        format!(r#"(status|state|phase|stage|статус|состояние|状态)\\?"?[ \t]*(:|=|：| is)[ \t]*\\?["']?({STATES})"#),
        format!(r"((?-u:\b)(is|are|still|currently)|ещё|еще) ({STATES})"),
        // A cell of a table, or the end of a line such as `job 7: running (40%)`.
        format!(r#"(\t|  |: |\| |\[|(job|task|build|run) [!-~]+ )"?({STATES})"?(\.*\r?$|{AFTER_A_CELL})"#),
        // A line of its own counts only as the last word: others may be a list of states.
        format!(r#"^"?({STATES})"?(\.*\s*\z|{AFTER_A_CELL})"#),
    ];
    Regex::new(&format!("(?im){}", forms.join("|"))).expect("a test compiles the pattern")
});

pub(super) fn says_pending(output: &str) -> bool {
    output.len() <= STATUS_BYTES && UNDER_WAY.is_match(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_counts_and_a_mere_word_does_not() {
        for output in [
            "\"job\": j7\n\"state\": running\n",
            r#"{"conclusion":"","status":"in_progress"}"#,
            "QUEUED",
            "The export is still running.",
            "Job 41 queued (position 3)",
            "lint\tpending\t0\thttps://example.com",
            "Статус: выполняется",
        ] {
            assert!(says_pending(output), "{output}");
        }
        for output in [
            r#"{"queued": 0, "running": 0}"#,
            "The server is not running.",
            "running 4 tests",
            "No pending migrations.",
            "in-progress\ntodo\ndone",
        ] {
            assert!(!says_pending(output), "{output}");
        }
    }
}
