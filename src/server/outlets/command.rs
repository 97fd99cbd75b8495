//! Gives an alert to a program, on its standard input. No shell is involved, so an alert's text stays text.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::body;
use crate::config::AlertFormat;
use crate::engine::session::verdict::Alert;

/// Later alerts wait for it.
const TIMEOUT: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(10);

pub fn deliver(program: &str, arguments: &[String], alert: &Alert, link: &str) -> Result<(), String> {
    let mut command = Command::new(program);
    command.args(arguments).env_remove("DE_MONITOR_TOKEN").stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("{program} cannot be started: {error}"))?;
    let (line, mut input) = (format!("{}\n", body::of(AlertFormat::Json, alert, link)), child.stdin.take());
    // A program need not read its input, and one that does not must still meet the timeout.
    std::thread::spawn(move || input.take().map(|mut input| input.write_all(line.as_bytes())));
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline {
        match child.try_wait().map_err(|error| error.to_string())? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(format!("{program} ended with {status}")),
            None => std::thread::sleep(TICK),
        }
    }
    _ = child.kill();
    _ = child.wait();
    Err(format!("{program} was ended after {} s", TIMEOUT.as_secs()))
}
