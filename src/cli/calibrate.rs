//! `calibrate`: fits a profile and writes its report.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{EngineOptions, load_engine};
use super::output_file;
use super::terminal::counted;
use crate::calibrate::{self, data};

#[derive(clap::Args)]
pub struct Args {
    /// Logs, folders of logs, or a folder whose index.jsonl gives each run's outcome, or whose stops.jsonl labels STOPs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Where to write the profile and the report
    #[arg(long, value_name = "DIR", default_value = "de-monitor-calibration")]
    out: PathBuf,
    /// The most good runs that may be stopped, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = 1.0)]
    false_stops: f64,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: Args) -> Result<()> {
    ensure!((0.01..=50.0).contains(&args.false_stops), "--false-stops must be a percentage from 0.01 to 50");
    for (name, opening) in calibrate::FILES {
        output_file::ensure_replaceable(&args.out.join(name), opening)?;
    }
    let engine = load_engine(&args.engine.load()?.0)?;
    let progress = ProgressBar::new(0)
        .with_style(ProgressStyle::with_template("{msg:8} {wide_bar} {pos}/{len}")?)
        .with_message("reading");
    let data = data::load(&args.paths, &engine, &progress)?;
    // Made before the long part, so that a folder that cannot be written costs no waiting.
    std::fs::create_dir_all(&args.out).with_context(|| format!("cannot create {}", args.out.display()))?;
    progress.set_message("fitting");
    let runs = data.runs.len() as u64;
    let calibration = calibrate::calibrate(data.runs, engine.profile(), args.false_stops / 100.0, &progress);
    progress.finish_and_clear();
    let files = calibration.files();
    let names = Vec::from_iter(files.iter().map(|(name, _)| *name)).join(", ");
    for (name, content) in files {
        let path = args.out.join(name);
        std::fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut out = std::io::stdout().lock();
    let (files, lines) = (data.passed_over as u64, data.skipped_lines as u64);
    writeln!(
        out,
        "Read {}; passed over {} and {}.",
        counted(runs, "run"),
        counted(files, "other file"),
        counted(lines, "damaged line")
    )?;
    if data.unused_labels > 0 {
        let labels = counted(data.unused_labels as u64, "label");
        writeln!(out, "Left out {labels} in stops.jsonl whose file was not read as a session of its own.")?;
    }
    calibration.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
    write!(out, "{}", calibration.summary())?;
    writeln!(out, "Wrote in {}: {names}", args.out.display())?;
    let (report, profile) = (args.out.join("report.md"), args.out.join("calibrated.toml"));
    Ok(writeln!(out, "Report: {}\nUse it: de-monitor serve --profile {}", report.display(), profile.display())?)
}
