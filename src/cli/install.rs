//! `install` and `uninstall`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use semver::Version;

use super::changes::{Changes, read, untouched};
use super::program::Program;
use super::{host_version, stop};
use crate::hosts::{self, HOSTS, Host};

#[derive(clap::Args)]
pub struct Args {
    /// The agent host [default: all that are wired]
    #[arg(value_parser = host_parser())]
    host: Option<&'static Host>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args, Default)]
pub struct InstallArgs {
    /// The agent host [default: offer those that are on this machine]
    #[arg(value_parser = host_parser())]
    pub host: Option<&'static Host>,
    #[command(flatten)]
    pub target: Target,
    /// Write the hooks that this version of the host knows [default: what the host's program says]
    #[arg(long, requires = "host", value_name = "VERSION", value_parser = |text: &str| host_version::parse(text).ok_or("expected a version such as 2.1.200"))]
    pub host_version: Option<Version>,
    /// Also show health, dollars and alerts in the host's status line, unless you have one of your own
    #[arg(long, conflicts_with = "project")]
    pub statusline: bool,
}

#[derive(clap::Args, Default)]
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

pub fn wire(host: &Host, args: &InstallArgs) -> Result<()> {
    let (target, version) = (&args.target, args.host_version.as_ref());
    let (path, program) = (settings_file(host, target.project)?, Program::find()?);
    let version = version_to_wire(host, version).map_err(|cause| untouched(&path, cause))?;
    let (command, lacks_copy, mut changes) = (program.text()?, program.lacks_copy(), Changes::default());
    changes.add(&path, |text| host.install(text, command, &version).map(Some))?;
    for companion in host.setup.companions() {
        changes.add(&(companion.file)(home()?), |text| (companion.install)(text).map(Some))?;
    }
    let status_line = args.statusline.then(|| add_status_line(host, command, &mut changes)).transpose()?;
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
        return changes.show();
    } else {
        changes.make()?;
        writeln!(out, "{} is wired, in {}.", host.title, path.display())?;
        for other in changes.paths().filter(|other| *other != path) {
            writeln!(out, "Also written: {}.", other.display())?;
        }
    }
    for remark in status_line.into_iter().chain(super::rules::hint()) {
        writeln!(out, "{remark}")?;
    }
    Ok(writeln!(
        out,
        "Your step: {}\nThen `de-monitor doctor` tells whether the agent is heard.",
        host.setup.next_step
    )?)
}

/// Returns what to tell the user of it.
fn add_status_line(host: &Host, program: &str, changes: &mut Changes) -> Result<String> {
    let Some(status_line) = &host.setup.status_line else {
        return Ok(format!("{} takes no command for its status line.", host.title));
    };
    let mut remark = "Its status line shows the session's health.";
    changes.add(&(status_line.file)(home()?), |text| {
        Ok(status_line.install(text, program)?.or_else(|| {
            remark = "You have a status line already, which stays. Its script can pass its input to `de-monitor statusline`.";
            text.map(String::from)
        }))
    })?;
    Ok(remark.into())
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
    let has_settings = |host: &&Host| !target.project || host.setup.project_file.is_some();
    let hosts = host.map_or_else(|| HOSTS.iter().filter(has_settings).collect(), |host| vec![host]);
    let (mut is_changed, mut failed) = (false, Vec::new());
    for wired in hosts {
        match (unwire(wired, target), host) {
            (Ok(true), _) => is_changed = true,
            (Ok(false), Some(_)) => {
                let path = settings_file(wired, target.project)?;
                writeln!(std::io::stdout(), "{} is not wired in {}.", wired.title, path.display())?;
            }
            (Err(error), Some(_)) => return Err(error),
            // One that cannot be changed does not keep the others from it.
            (Err(error), None) if may_be_wired(wired) => {
                writeln!(std::io::stderr(), "error: {error:#}")?;
                failed.push(wired.title);
            }
            (_, None) => {}
        }
    }
    ensure!(failed.is_empty(), "could not take the hooks out of {}", failed.join(" or "));
    if !is_changed && host.is_none() {
        writeln!(std::io::stdout(), "No host is wired.")?;
    }
    if !is_changed || target.dry_run {
        return Ok(());
    }
    // Should another project still be wired, its next hook starts the server again.
    if !HOSTS.iter().any(may_be_wired)
        && let Ok(address) = stop::address()
        && let Err(error) = stop::stop(address)
    {
        writeln!(std::io::stderr(), "warning: {error:#}")?;
    }
    Ok(())
}

/// Returns whether it was wired.
fn unwire(host: &Host, target: &Target) -> Result<bool> {
    let (path, mut changes) = (settings_file(host, target.project)?, Changes::default());
    for companion in host.setup.companions().iter().rev() {
        changes.add(&(companion.file)(home()?), |text| text.map_or(Ok(None), companion.uninstall))?;
    }
    if let Some(status_line) = host.setup.status_line.as_ref().filter(|_| !target.project) {
        changes.add(&(status_line.file)(home()?), |text| text.map(|text| status_line.uninstall(text)).transpose())?;
    }
    changes.add(&path, |text| text.map_or(Ok(None), |text| host.uninstall(text)))?;
    changes.remove_emptied();
    if target.dry_run {
        changes.show()?;
    } else if !changes.is_empty() {
        changes.make()?;
        writeln!(std::io::stdout(), "{} is no longer wired in {}.", host.title, path.display())?;
    }
    Ok(!changes.is_empty())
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
