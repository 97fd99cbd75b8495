//! `install` and `uninstall`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use semver::Version;

use super::{host_version, stop};
use crate::hosts::{self, HOSTS, Host};

#[derive(clap::Args)]
pub struct Args {
    /// The agent host
    #[arg(value_parser = PossibleValuesParser::new(HOSTS.iter().map(|host| host.name)).try_map(|name| hosts::find(&name).ok_or("no such host")))]
    host: &'static Host,
    /// Change this folder's settings, not the user's
    #[arg(long)]
    project: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    target: Args,
    /// Write the hooks that this version of the host knows [default: what the host's program says]
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| host_version::parse(text).ok_or("expected a version such as 2.1.200"))]
    host_version: Option<Version>,
}

pub fn settings_file(host: &Host, project: bool) -> Result<PathBuf> {
    if project {
        return Ok(std::env::current_dir()?.join(host.setup.project_file));
    }
    Ok((host.setup.user_file)(std::env::home_dir().context("there is no home folder; set HOME, or use --project")?))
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

pub fn install(InstallArgs { target: args, host_version }: &InstallArgs) -> Result<()> {
    // Without the POSIX shell's `|| true`, a missing program would block the agent's calls.
    ensure!(
        cfg!(unix),
        "install writes commands for a POSIX shell, and this system has none; see the docs on hosts for HTTP hooks"
    );
    let (host, path) = (args.host, settings_file(args.host, args.project)?);
    let before = read(&path)?;
    let version = version_to_wire(host, host_version.as_ref()).map_err(|cause| untouched(&path, cause))?;
    let after = host.install(before.as_deref(), &program()?, &version).map_err(|cause| untouched(&path, cause))?;
    let mut out = std::io::stdout().lock();
    if before.as_ref() == Some(&after) {
        writeln!(out, "{} is already wired, in {}.", host.title, path.display())?;
    } else if args.dry_run {
        return show_change(&path, before.as_deref(), Some(&after));
    } else {
        replace(&path, &after).with_context(|| format!("cannot write {}", path.display()))?;
        writeln!(out, "{} is wired, in {}.", host.title, path.display())?;
    }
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

pub fn uninstall(args: &Args) -> Result<()> {
    let (host, path) = (args.host, settings_file(args.host, args.project)?);
    let before = read(&path)?;
    let after = before
        .as_deref()
        .map(|text| host.uninstall(text))
        .transpose()
        .map_err(|cause| untouched(&path, cause))?
        .flatten();
    if before == after {
        return Ok(writeln!(std::io::stdout(), "{} is not wired in {}.", host.title, path.display())?);
    }
    if args.dry_run {
        return show_change(&path, before.as_deref(), after.as_deref());
    }
    after
        .map_or_else(|| std::fs::remove_file(&path), |text| replace(&path, &text))
        .with_context(|| format!("cannot write {}", path.display()))?;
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

/// For the user or in this folder. A file that cannot be read may hold hooks if it names this program.
fn may_be_wired(host: &Host) -> bool {
    let mut texts = [false, true].into_iter().filter_map(|project| read(&settings_file(host, project).ok()?).ok()?);
    texts.any(|text| host.wired(&text).map_or_else(|_| text.contains("de-monitor"), |wired| wired.is_some()))
}

/// This program's path. A link to it on the PATH is preferred: package managers keep those across upgrades.
fn program() -> Result<String> {
    let real = std::env::current_exe().and_then(std::fs::canonicalize).context("cannot tell where this program is")?;
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut links =
        std::env::split_paths(&folders).filter(|folder| folder.is_absolute()).map(|folder| folder.join("de-monitor"));
    let path = links.find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real);
    path.into_os_string().into_string().map_err(|_| anyhow!("this program's path is not UTF-8"))
}

/// Only the changed lines are shown: settings often hold keys.
fn show_change(path: &Path, before: Option<&str>, after: Option<&str>) -> Result<()> {
    let diff = similar::TextDiff::from_lines(before.unwrap_or_default(), after.unwrap_or_default());
    Ok(write!(std::io::stdout(), "Would change {}:\n{}", path.display(), diff.unified_diff().context_radius(0))?)
}

/// Writes a file all at once, keeping its permissions, and keeping a link to it a link.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let dangling = || Some(path.parent()?.join(path.read_link().ok()?));
    let path = path.canonicalize().ok().or_else(dangling).unwrap_or_else(|| path.into());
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
