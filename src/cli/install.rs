//! `install` and `uninstall`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use semver::Version;

use super::program::Program;
use super::{host_version, stop};
use crate::hosts::{self, HOSTS, Host};

#[derive(clap::Args)]
pub struct Args {
    /// The agent host
    #[arg(value_parser = host_parser())]
    host: &'static Host,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct InstallArgs {
    /// The agent host [default: offer those that are on this machine]
    #[arg(value_parser = host_parser())]
    pub host: Option<&'static Host>,
    #[command(flatten)]
    pub target: Target,
    /// Write the hooks that this version of the host knows [default: what the host's program says]
    #[arg(long, requires = "host", value_name = "VERSION", value_parser = |text: &str| host_version::parse(text).ok_or("expected a version such as 2.1.200"))]
    pub host_version: Option<Version>,
}

#[derive(clap::Args)]
pub struct Target {
    /// Change this folder's settings, not the user's
    #[arg(long)]
    pub project: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn host_parser() -> impl TypedValueParser<Value = &'static Host> {
    PossibleValuesParser::new(HOSTS.iter().map(|host| host.name))
        .try_map(|name| hosts::find(&name).ok_or("no such host"))
}

/// A file's text before and after; `None` is no file.
struct Change {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
}

impl Change {
    /// `None` if the file stays as it is.
    fn of(path: PathBuf, edit: impl FnOnce(Option<&str>) -> Result<Option<String>, String>) -> Result<Option<Self>> {
        let before = read(&path)?;
        let after = edit(before.as_deref()).map_err(|cause| untouched(&path, cause))?;
        Ok((before != after).then_some(Self { path, before, after }))
    }

    /// Only the changed lines are shown: settings often hold keys.
    fn show(&self) -> Result<()> {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        let (path, diff) = (self.path.display(), similar::TextDiff::from_lines(before, after));
        Ok(write!(std::io::stdout(), "Would change {path}:\n{}", diff.unified_diff().context_radius(0))?)
    }

    fn make(&self) -> Result<()> {
        let made = self.after.as_ref().map_or_else(|| remove(&self.path), |text| replace(&self.path, text));
        made.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

pub fn settings_file(host: &Host, project: bool) -> Result<PathBuf> {
    if project {
        let file =
            host.setup.project_file.with_context(|| format!("{} has no settings for one project", host.title))?;
        return Ok(std::env::current_dir()?.join(file));
    }
    Ok((host.setup.user_file)(home()?))
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir().context("there is no home folder; set HOME, or use --project")
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err(untouched(path, "it is not UTF-8")),
        text => text.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn untouched(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("{} is left untouched: {cause}", path.display())
}

pub fn wire(host: &Host, target: &Target, version: Option<&Version>) -> Result<()> {
    let (path, program) = (settings_file(host, target.project)?, Program::find()?);
    let version = version_to_wire(host, version).map_err(|cause| untouched(&path, cause))?;
    // All are worked out first, so that a file which cannot be changed leaves the others untouched too.
    let (command, lacks_copy) = (program.text()?, program.lacks_copy());
    let mut changes = Vec::from_iter(Change::of(path.clone(), |text| host.install(text, command, &version).map(Some))?);
    for companion in host.setup.companions() {
        changes.extend(Change::of((companion.file)(home()?), |text| (companion.install)(text).map(Some))?);
    }
    let mut out = std::io::stdout().lock();
    if lacks_copy && target.dry_run {
        writeln!(out, "Would copy this program to {command}.")?;
    } else if lacks_copy {
        program.make_copy()?;
        writeln!(
            out,
            "Its package may not last, so this program is copied to {command}. Run `install` again to update that."
        )?;
    }
    if changes.is_empty() {
        writeln!(out, "{} is already wired, in {}.", host.title, path.display())?;
    } else if target.dry_run {
        return changes.iter().try_for_each(Change::show);
    } else {
        changes.iter().try_for_each(Change::make)?;
        writeln!(out, "{} is wired, in {}.", host.title, path.display())?;
        for change in changes.iter().filter(|change| change.path != path) {
            writeln!(out, "Also written: {}.", change.path.display())?;
        }
    }
    super::rules::hint().iter().try_for_each(|hint| writeln!(out, "{hint}"))?;
    Ok(writeln!(
        out,
        "Your step: {}\nThe first hook starts the server. `de-monitor doctor` tells whether it hears the agent.",
        host.setup.next_step
    )?)
}

fn version_to_wire(host: &Host, given: Option<&Version>) -> Result<Version> {
    let (title, oldest) = (host.title, &host.setup.oldest);
    let version = given.cloned().map_or_else(|| host_version::find(host), Ok).unwrap_or_else(|cause| {
        let remedy = match host.setup.additions() {
            [] => "",
            _ => " A newer one has hooks that tell more: name it with --host-version.",
        };
        _ = writeln!(
            std::io::stderr(),
            "warning: {cause:#}, so these are the hooks for {title} {oldest}. Do not use them with an older one.{remedy}"
        );
        oldest.clone()
    });
    ensure!(version >= *oldest, "{title} is version {version}, and the hooks need {oldest} or later; update it first");
    Ok(version)
}

pub fn uninstall(Args { host, target }: &Args) -> Result<()> {
    let path = settings_file(host, target.project)?;
    let mut changes = Vec::new();
    for companion in host.setup.companions().iter().rev() {
        changes.extend(Change::of((companion.file)(home()?), |text| text.map_or(Ok(None), companion.uninstall))?);
    }
    changes.extend(Change::of(path.clone(), |text| text.map_or(Ok(None), |text| host.uninstall(text)))?);
    if changes.is_empty() {
        return Ok(writeln!(std::io::stdout(), "{} is not wired in {}.", host.title, path.display())?);
    }
    if target.dry_run {
        return changes.iter().try_for_each(Change::show);
    }
    changes.iter().try_for_each(Change::make)?;
    writeln!(std::io::stdout(), "{} is no longer wired in {}.", host.title, path.display())?;
    // Should another project still be wired, its next hook starts the server again.
    if !HOSTS.iter().any(may_be_wired)
        && let Ok(address) = stop::address()
        && let Err(error) = stop::stop(address)
    {
        writeln!(std::io::stderr(), "warning: {error:#}")?;
    }
    Ok(())
}

/// The user's hooks serve every project too.
pub fn is_wired(host: &Host, project: bool) -> bool {
    let wired = |project| host.wired(&read(&settings_file(host, project).ok()?).ok()??).ok()?;
    wired(false).or_else(|| wired(project)).is_some()
}

/// For the user or in this folder. A file that cannot be read may hold hooks if it names this program.
fn may_be_wired(host: &Host) -> bool {
    let mut texts = [false, true].into_iter().filter_map(|project| read(&settings_file(host, project).ok()?).ok()?);
    texts.any(|text| host.wired(&text).map_or_else(|_| text.contains("de-monitor"), |wired| wired.is_some()))
}

/// A folder of our own goes with its last file.
fn remove(path: &Path) -> std::io::Result<()> {
    std::fs::remove_file(path)?;
    path.parent().filter(|folder| folder.ends_with("de-monitor")).inspect(|folder| _ = std::fs::remove_dir(folder));
    Ok(())
}

/// Writes a file all at once, keeping its permissions, and keeping a link to it a link.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let dangling = || Some(path.parent()?.join(path.read_link().ok()?));
    let path = dunce::canonicalize(path).ok().or_else(dangling).unwrap_or_else(|| path.into());
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(known) = path.metadata() {
        file.as_file().set_permissions(known.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
