//! Each kind of waste in words: what it is, how it is counted, and one thing to do about it.

use crate::engine::session::record::WasteKind;

pub struct Words {
    pub what: &'static str,
    pub method: &'static str,
    pub advice: &'static str,
}

pub fn words_for(kind: WasteKind) -> Words {
    match kind {
        WasteKind::LargeContext => Words {
            what: "responses with a context over 200,000 tokens",
            method: "The whole cost of each such response.",
            advice: "Start a new session for each task, or compact sooner. Claude Code: \"autoCompactWindow\": 200000",
        },
        WasteKind::IdleCacheMiss => Words {
            what: "context sent again after a pause of 5 minutes or more",
            method: "The cost of the tokens sent again, where under half of the previous context came from the cache.",
            advice: "Compact before a break, or keep the cache for an hour. Claude Code: \"promptCacheTtl\": \"1h\"",
        },
        WasteKind::FailedCalls => Words {
            what: "responses with a call that failed",
            method: "The whole cost of each such response. Tests that exit with an error count too.",
            advice: "In AGENTS.md, give the exact commands to build and test, and the advice for each recurring failure.",
        },
        WasteKind::LargeOutputs => Words {
            what: "carrying outputs past their first 20,000 bytes",
            method: "That excess's share of each later response's input, at 4 bytes a token, until a compaction.",
            advice: "For AGENTS.md: \"Pipe long output through tail or grep, and read large files by line range.\"",
        },
        WasteKind::Polling => Words {
            what: "responses that only waited or polled",
            method: "The whole cost of each response whose calls all slept, waited or found a job still running.",
            advice: "For AGENTS.md: \"Wait for a job with one blocking command that has a long timeout.\"",
        },
        WasteKind::IdleTurns => Words {
            what: "scheduled turns that had nothing to do",
            method: "The whole cost of each turn that a timer began, that changed nothing and said 15 words at most.",
            advice: "Run them less often, or in a fresh session. OpenClaw: heartbeat.isolatedSession = true",
        },
    }
}
