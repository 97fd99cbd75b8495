//! What `doctor` says of a host: are its hooks there, right for its version, switched on, and heard.

use std::path::Path;

use anyhow::{Result, anyhow};
use semver::Version;

use super::Checkup;
use crate::cli::client::{Client, mine};
use crate::cli::terminal::ago;
use crate::cli::{changes, host_version, install};
use crate::hosts::Host;
use crate::hosts::setup::Wired;
use crate::hosts::setup::{Concern, Site};
use crate::server::listing::SessionList;

/// What is wrong, and what to do.
type Fault = (String, String);

impl Checkup {
    /// Returns whether it is wired.
    pub(super) fn host(&mut self, host: &Host, server: Option<&Client>) -> bool {
        let (name, lines_before) = (host.name, self.lines.len());
        let heard = server.and_then(|server| last_heard(server, name).ok());
        let files = [false, true]
            .into_iter()
            .filter_map(|project| Some((install::settings_file(host, project).ok()?, project)));
        let (mut files, mut places) = (Vec::from_iter(files), Vec::new());
        files.dedup_by(|a, b| a.0 == b.0);
        for (path, project) in files {
            let target = format!("{name}{}", if project { " --project" } else { "" });
            match self.file(host, &path, &target, matches!(heard, Some(Some(_)))) {
                Ok(is_sound) => places.extend(is_sound.then(|| path.display().to_string())),
                Err(error) => self.problem(
                    name,
                    format!("{error:#}"),
                    format!("Mend that file, and run `de-monitor install {target}`."),
                ),
            }
        }
        if places.len() > 1 {
            self.advice.push(format!("{} is wired twice: run `de-monitor uninstall {name} --project`.", host.title));
        }
        let is_by_plugin = host.setup.is_in_plugin && matches!(heard, Some(Some(_))) && places.is_empty();
        let heard = match heard {
            Some(Some(time)) => format!("; last heard {}", ago(&time)),
            Some(None) if !places.is_empty() => {
                self.advice.push(format!("{}: {}", host.title, host.setup.next_step));
                "; never heard".into()
            }
            _ => String::new(),
        };
        let troubled = self.lines.len() > lines_before;
        if !places.is_empty() {
            self.lines.push((name, format!("wired in {}{heard}", places.join(" and "))));
        } else if !troubled {
            self.lines
                .push((name, format!("not wired{}{heard}", if is_by_plugin { ", unless by the plugin" } else { "" })));
        }
        troubled || is_by_plugin || !places.is_empty()
    }

    /// Returns whether the file has hooks that will run. `target` is how `install` is told of it.
    fn file(&mut self, host: &Host, path: &Path, target: &str, is_heard: bool) -> Result<bool> {
        let in_file = |cause| anyhow!("{}: {cause}", path.display());
        let Some(text) = changes::read(path)? else { return Ok(false) };
        let Some(wired) = host.wired(&text).map_err(in_file)? else { return Ok(false) };
        let version = host_version::find(host)
            .inspect_err(|cause| {
                self.limit(host, &format!("{cause:#}, so the hooks are not checked against its version."))
            })
            .ok();
        let is_gone = wired.program.contains(std::path::is_separator) && !Path::new(&wired.program).exists();
        let is_right_for = |version| host.install(Some(&text), &wired.program, version).map(|fresh| fresh == text);
        // The user may have named an older version on purpose, so the hooks of any that the host knows will do.
        let mut is_current = is_right_for(&host.setup.oldest).map_err(in_file)?;
        is_current |= host.setup.additions().iter().any(|addition| is_right_for(&addition.since) == Ok(true));
        for companion in host.setup.companions() {
            let file = (companion.file)(install::home()?);
            let text = changes::read(&file)?;
            let fresh = (companion.install)(text.as_deref()).map_err(|cause| anyhow!("{}: {cause}", file.display()))?;
            is_current &= text == Some(fresh);
        }
        let mut faults = Vec::new();
        if let Some(fault) = version.as_ref().and_then(|version| too_new(host, &wired, version, target)) {
            faults.push(fault);
        } else if is_gone {
            faults.push((format!("they run {}, which is gone", wired.program), install_again(target)));
        } else if !is_current {
            faults.push(("not all that `install` now writes".into(), install_again(target)));
        } else if let Some(version) = version.as_ref().filter(|version| is_right_for(version) == Ok(false)) {
            self.advice.push(format!("{} {version} has hooks that tell more. {}", host.title, install_again(target)));
        }
        let user_file = install::settings_file(host, false).ok();
        let project_file = install::settings_file(host, true).unwrap_or_default();
        for concern in (host.setup.inspect)(&Site { file: path, wired: &wired, user_file, project_file }) {
            match concern {
                Concern::Limit(limit) => self.limit(host, limit),
                Concern::Held { cause, advice } if is_heard => self.limit(host, &format!("{cause}. {advice}")),
                Concern::Off { cause, advice } | Concern::Held { cause, advice } => faults.push((cause, advice)),
            }
        }
        let is_sound = faults.is_empty();
        for (cause, advice) in faults {
            self.problem(host.name, format!("has hooks in {}, but {cause}", path.display()), advice);
        }
        Ok(is_sound)
    }

    fn limit(&mut self, host: &Host, limit: &str) {
        let limit = format!("{}: {limit}", host.title);
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
    }
}

fn install_again(target: &str) -> String {
    format!("Run `de-monitor install {target}` again.")
}

/// Hooks that the host does not know can cost the user the rest of their settings.
fn too_new(host: &Host, wired: &Wired, version: &Version, target: &str) -> Option<Fault> {
    let (title, oldest) = (host.title, &host.setup.oldest);
    if version < oldest {
        let advice = format!("Update {title}, or run `de-monitor uninstall {target}`.");
        return Some((format!("they need {oldest} or later, and {title} is {version}"), advice));
    }
    let later =
        host.setup.additions().iter().filter(|addition| addition.since > *version).map(|addition| addition.event);
    let unknown: Vec<_> = later.filter(|event| wired.handlers.iter().any(|handler| handler.event == *event)).collect();
    let cause = format!("{title} {version} does not know {}, and may ignore the whole file", unknown.join(" or "));
    (!unknown.is_empty()).then(|| (cause, install_again(target)))
}

/// When this person's agent on this host was last heard. A replayed log says nothing of the hooks.
fn last_heard(server: &Client, host: &str) -> Result<Option<String>> {
    let mut cursor = String::new();
    loop {
        let page: SessionList =
            server.get(&format!("/sessions?host={host}&sort=last_seen&cursor={cursor}&{}", mine()))?;
        match (page.sessions.into_iter().find(|session| !session.replayed), page.next) {
            (None, Some(next)) => cursor = next,
            (live, _) => return Ok(live.map(|session| session.last_seen)),
        }
    }
}
