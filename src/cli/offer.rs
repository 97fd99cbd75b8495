//! `install` with no host: offers those that are on this machine.

use std::io::{IsTerminal, Write};

use anyhow::{Result, ensure};

use super::install::{self, InstallArgs, Target};
use super::terminal::agrees;
use crate::hosts::{self, HOSTS, Host};

pub fn install_or_offer(InstallArgs { host, target, host_version }: &InstallArgs) -> Result<()> {
    host.map_or_else(|| offer(target), |host| install::wire(host, target, host_version.as_ref()))
}

fn offer(target: &Target) -> Result<()> {
    let found = HOSTS.iter().filter(|host| is_here(host) && (!target.project || host.setup.project_file.is_some()));
    let (wired, unwired): (Vec<_>, Vec<_>) = found.partition(|host| install::is_wired(host, target.project));
    let mut out = std::io::stdout();
    if wired.is_empty() && unwired.is_empty() {
        let advice = format!("To wire one all the same: `de-monitor install HOST`, with one of {}.", hosts::names());
        return Ok(writeln!(out, "Found no agent host on this machine.\n{advice}")?);
    }
    wired.iter().try_for_each(|host| writeln!(out, "{} is already wired.", host.title))?;
    if std::io::stdin().is_terminal() && out.is_terminal() {
        return ask_about(&unwired, target);
    }
    for host in &unwired {
        let flag = if target.project { " --project" } else { "" };
        writeln!(out, "Found {}. To wire it: de-monitor install {}{flag}", host.title, host.name)?;
    }
    Ok(writeln!(out, "Nothing was changed.")?)
}

/// An editor's copy of a host is not on the PATH, but leaves logs.
fn is_here(host: &Host) -> bool {
    let log_folders = std::env::home_dir().map(host.setup.log_folders).unwrap_or_default();
    which::which(host.setup.program).is_ok() || log_folders.iter().any(|folder| folder.exists())
}

/// One that cannot be wired does not keep the others from it.
fn ask_about(hosts: &[&Host], target: &Target) -> Result<()> {
    let mut failed = Vec::new();
    for host in hosts {
        if agrees(&format!("Found {}. Wire it?", host.title))?
            && let Err(error) = install::wire(host, target, None)
        {
            writeln!(std::io::stderr(), "error: {error:#}")?;
            failed.push(host.title);
        }
    }
    ensure!(failed.is_empty(), "could not wire {}", failed.join(" or "));
    Ok(())
}
