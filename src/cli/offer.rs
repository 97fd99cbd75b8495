//! `install` with no host: offers those that are on this machine.

use std::io::{IsTerminal, Write};

use anyhow::{Result, ensure};

use super::install::{self, InstallArgs};
use super::terminal::agrees;
use crate::hosts::{self, HOSTS, Host};

pub fn install_or_offer(args: &InstallArgs) -> Result<()> {
    args.host.map_or_else(|| offer(args), |host| install::wire(host, args))
}

fn offer(args: &InstallArgs) -> Result<()> {
    let target = &args.target;
    let found = HOSTS.iter().filter(|host| is_here(host) && (!target.project || host.setup.project_file.is_some()));
    let (wired, unwired): (Vec<_>, Vec<_>) = found.partition(|host| install::is_wired(host, target.project));
    let mut out = std::io::stdout();
    if wired.is_empty() && unwired.is_empty() {
        let advice = format!("To wire one all the same: `de-monitor install HOST`, with one of {}.", hosts::names());
        return Ok(writeln!(out, "Found no agent host on this machine.\n{advice}")?);
    }
    for host in &wired {
        match args.statusline {
            true => install::wire(host, args)?,
            false => writeln!(out, "{} is already wired.", host.title)?,
        }
    }
    if std::io::stdin().is_terminal() && out.is_terminal() {
        return ask_about(&unwired, args);
    }
    for host in &unwired {
        let flag = match (target.project, args.statusline) {
            (true, _) => " --project",
            (_, true) => " --statusline",
            _ => "",
        };
        writeln!(out, "Found {}. To wire it: de-monitor install {}{flag}", host.title, host.name)?;
    }
    if wired.is_empty() || !args.statusline {
        writeln!(out, "Nothing was changed.")?;
    }
    Ok(())
}

/// An editor's copy of a host is not on the PATH, but leaves logs.
fn is_here(host: &Host) -> bool {
    let log_folders = std::env::home_dir().map(host.setup.log_folders).unwrap_or_default();
    which::which(host.setup.program).is_ok() || log_folders.iter().any(|folder| folder.exists())
}

/// One that cannot be wired does not keep the others from it.
fn ask_about(hosts: &[&Host], args: &InstallArgs) -> Result<()> {
    let mut failed = Vec::new();
    for host in hosts {
        if agrees(&format!("Found {}. Wire it?", host.title))?
            && let Err(error) = install::wire(host, args)
        {
            writeln!(std::io::stderr(), "error: {error:#}")?;
            failed.push(host.title);
        }
    }
    ensure!(failed.is_empty(), "could not wire {}", failed.join(" or "));
    Ok(())
}
