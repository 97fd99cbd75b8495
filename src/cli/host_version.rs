//! Asks a host's program for its version.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use semver::Version;

use crate::hosts::Host;

/// A program that runs on Node takes seconds to start on a busy machine.
const PATIENCE: Duration = Duration::from_secs(20);

/// The version of the one that the user's shell would start.
pub fn find(host: &Host) -> Result<Version> {
    let program = host.setup.program;
    // A pipe would stay open for as long as anything that the program leaves running.
    let mut output = tempfile::tempfile().context("cannot make a temporary file")?;
    // On Windows, npm's programs are batch files, which `Command` does not look for.
    let path = which::which(program).map_err(|_| anyhow!("`{program}` is not on the PATH"))?;
    let mut command = Command::new(path);
    command.arg("--version").stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    let mut child = command.spawn().with_context(|| format!("`{program}` cannot be run"))?;
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    _ = child.kill();
    ensure!(child.wait()?.success(), "`{program} --version` failed");
    let mut text = Vec::new();
    output.rewind().and_then(|()| output.take(4096).read_to_end(&mut text))?;
    parse(&String::from_utf8_lossy(&text)).with_context(|| format!("`{program} --version` gave no version"))
}

/// The first version in a text. A preview counts as the release that it leads to.
pub fn parse(text: &str) -> Option<Version> {
    let version = text
        .split_whitespace()
        .find_map(|word| Version::parse(word.trim_start_matches('v').trim_end_matches('.')).ok())?;
    Some(Version::new(version.major, version.minor, version.patch))
}
