//! Speed and memory, each beside its yardstick in the same run. `docs/speed.md` has the commands and the figures.

mod hook;
mod logs;
mod report;
mod server;
mod shell;
mod workload;

use std::hint::black_box;
use std::time::Instant;

use de_monitor::Monitor;

const BENCHMARKS: &[(&str, fn())] = &[
    ("throughput", server::throughput),
    ("latency", server::latency),
    ("crowd", server::crowd),
    ("report", report::report),
    ("long-session", long_session),
    ("sizes", sizes),
    ("shell", shell::shell),
    ("hook", hook::hook),
    ("logs", logs::report_on_logs),
];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if let [mode, address] = &args[..]
        && mode == server::BARE
    {
        return server::serve_bare(address);
    }
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| args.is_empty() || args.iter().any(|arg| arg == name)) {
        println!("{name}:");
        run();
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

/// The same hundred steps, scored by a session 100 steps old and by one 100,000 steps old.
fn long_session() {
    let (steps, mut monitor) = (workload::generated(1, 1000), Monitor::new());
    let mut play = |session: &str, range: std::ops::Range<usize>| {
        let bodies: Vec<_> =
            range.flat_map(|step| &steps[step % steps.len()]).map(|event| workload::body(event, session)).collect();
        seconds(|| bodies.iter().for_each(|body| drop(black_box(monitor.observe(body))))) * 1e6 / bodies.len() as f64
    };
    (0..100).for_each(|round| _ = play("old", round * 1000..(round + 1) * 1000));
    let (mut young, mut old) = (Vec::new(), Vec::new());
    for round in 0..51 {
        for (session, times) in [(format!("young-{round}"), &mut young), ("old".into(), &mut old)] {
            play(&session, 0..100);
            times.push(play(&session, 100..200));
        }
    }
    let (young, old) = (median(young), median(old));
    println!("  {young:.1} µs an event at step 100, {old:.1} µs at step 100,000: ratio {:.2}", old / young);
}

/// Ten times the input should take ten times as long, whatever it holds.
fn sizes() {
    let shapes = [
        ("output", "output", "12:00:01 pid=7 took 3 ms: line of a log\n"),
        ("output of digits", "output", "1."),
        ("script", "command", "cat <<A | sed -i s/a/b/ $(ls \"x\") > f.py; "),
        ("inline program", "command", "python -c 'open(\"a.b\", \"w\")' "),
        ("patch", "patch", "*** Update File: a/b.c\n-x\n+y\n"),
        ("narration", "text", "Still failing in src/a.rs, так что 再试一次. "),
    ];
    for (name, field, unit) in shapes {
        let time = |bytes: usize| {
            let text = unit.repeat(bytes / unit.len());
            let event = match field {
                "text" => serde_json::json!({"session": "s", "type": "assistant_message", "text": text}),
                "output" => serde_json::json!({"session": "s", "type": "tool_result", "tool": "Bash", "output": text}),
                _ => {
                    serde_json::json!({"session": "s", "type": "tool_call", "tool": if field == "patch" { "apply_patch" } else { "Bash" }, "input": {field: text}})
                }
            };
            let (body, mut monitor) = (event.to_string(), Monitor::new());
            median((0..5).map(|_| seconds(|| monitor.observe(&body).expect("valid"))).collect())
        };
        let (usual, large) = (time(500_000), time(5_000_000));
        println!(
            "  {name}: {:.1} ms for 0.5 MB, {:.1} ms for 5 MB: ratio {:.1}",
            usual * 1e3,
            large * 1e3,
            large / usual
        );
    }
}
