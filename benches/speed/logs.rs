//! `report` on Claude Code's logs, against ccusage on the same, and its memory on ten times as many.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::server::PROGRAM;
use crate::{median, seconds, workload};

const ROUNDS: usize = 3;

/// `BENCH_CLAUDE` names a folder such as `~/.claude`, and `BENCH_CCUSAGE` one or more programs, as a PATH does.
pub fn report_on_logs() {
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let logs = std::env::var_os("BENCH_CLAUDE").map_or_else(|| generate(&scratch.path().join("own")), PathBuf::from);
    let command = |program: &Path, logs: &Path, args: &[&str]| {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", scratch.path()).env("CLAUDE_CONFIG_DIR", logs).args(args);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    };
    let ours = |logs: &Path| command(Path::new(PROGRAM), logs, &["report", "--json", "--since", "1970-01-02"]);
    let time = |mut command: Command| seconds(|| assert!(command.status().expect("it starts").success()));
    for peer in std::env::var_os("BENCH_CCUSAGE").iter().flat_map(std::env::split_paths) {
        let theirs = || command(&peer, &logs, &["daily", "--offline", "--json"]);
        let (own, other): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (time(ours(&logs)), time(theirs()))).unzip();
        let (own, other) = (median(own), median(other));
        println!("  {own:.2} s, {} {other:.2} s: {:.1} times as fast", peer.display(), other / own);
    }
    let tenfold = multiply(&logs, &scratch.path().join("tenfold"));
    let (once, ten_times) = (peak_megabytes(ours(&logs)), peak_megabytes(ours(&tenfold)));
    println!("  {once:.0} MB at the peak, {ten_times:.0} MB on ten times the logs: ratio {:.2}", ten_times / once);
}

/// Linux only.
fn peak_megabytes(mut command: Command) -> f64 {
    let (mut child, mut peak) = (command.spawn().expect("it starts"), 0.0);
    while child.try_wait().expect("a child").is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = |line: &str| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok();
        peak = status.lines().find_map(kilobytes).unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    peak * 1024e-6
}

/// Each copy gets its own ids for responses, or they would be counted once and never kept.
fn multiply(logs: &Path, to: &Path) -> PathBuf {
    let files = walkdir::WalkDir::new(logs.join("projects")).into_iter().flatten();
    for file in files.filter(|file| file.file_type().is_file()) {
        let text = String::from_utf8_lossy(&std::fs::read(file.path()).expect("a log")).into_owned();
        for copy in 0..10 {
            let within = file.path().strip_prefix(logs).expect("it was found there");
            write(&to.join(format!("projects/{copy}")).join(within), &text.replace("\"msg_", &format!("\"msg{copy}")));
        }
    }
    to.into()
}

fn generate(folder: &Path) -> PathBuf {
    for session in 0..200 {
        let line = |(number, step): (usize, &workload::Step)| {
            let [said, call, result] = &step[..] else { unreachable!("a generated step has three events") };
            let record = |kind: &str, message: Value| {
                let time = format!("2026-03-01T10:{:02}:{:02}.000Z", number / 60, number % 60);
                json!({"type": kind, "sessionId": format!("s{session}"), "cwd": "/srv/shop", "timestamp": time, "message": message})
            };
            let (id, usage) =
                (format!("msg_{session:012}{number:012}"), json!({"input_tokens": 900, "output_tokens": 140}));
            let blocks = json!([
                {"type": "text", "text": said["text"]},
                {"type": "tool_use", "id": call["call_id"], "name": call["tool"], "input": call["input"]},
            ]);
            let response =
                json!({"role": "assistant", "id": id, "model": "claude-sonnet-4-5", "usage": usage, "content": blocks});
            let answer = json!([{"type": "tool_result", "tool_use_id": call["call_id"], "content": result["output"]}]);
            format!(
                "{}\n{}\n",
                record("assistant", response),
                record("user", json!({"role": "user", "content": answer}))
            )
        };
        let text: String = workload::generated(session, 100).iter().enumerate().map(line).collect();
        write(&folder.join(format!("projects/shop/s{session}.jsonl")), &text);
    }
    folder.into()
}

fn write(file: &Path, text: &str) {
    std::fs::create_dir_all(file.parent().expect("a folder"))
        .and_then(|()| std::fs::write(file, text))
        .expect("room on disk");
}
