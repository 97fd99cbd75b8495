//! Keeps a command from writing over a file that it did not make.
//!
//! In `report --html logs/*.jsonl`, the shell makes the first log the page's name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Fails unless `path` is free, empty, a device such as `/dev/stdout`, or a file that begins with `opening`, as the
/// command's own output does.
pub fn ensure_replaceable(path: &Path, opening: &str) -> Result<()> {
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(());
    }
    // Git on Windows may have changed the line ends, which makes the opening longer.
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(2 * opening.len() as u64).read_to_end(&mut start))
        .with_context(|| format!("cannot read {}", path.display()))?;
    start.retain(|byte| *byte != b'\r');
    ensure!(
        start.starts_with(opening.as_bytes()),
        "{} exists and was not written by this command, so it is left alone; name another file, or remove that one",
        path.display()
    );
    Ok(())
}
