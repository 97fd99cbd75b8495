//! `doctor`: is the server up, which hosts are wired, when was each last heard, and what to do next.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use super::client::Client;
use super::options::{EngineOptions, ServerOptions};
use super::terminal::{ago, plain};
use super::{autostart, install, run_variables};
use crate::config::Config;
use crate::engine::event::Mode;
use crate::hosts::{self, HOSTS, Host};
use crate::server::listing::SessionList;
use crate::server::metrics::{Health, Process};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Default)]
struct Checkup {
    lines: Vec<(&'static str, String)>,
    advice: Vec<String>,
    broken: bool,
    /// Seconds since the configuration file was written.
    config_age: Option<f64>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut checkup = Checkup::default();
    let config = checkup.config(&args.engine);
    let client = args.server.client_for(&config);
    let up = checkup.server(&client, &config);
    let wired = HOSTS.iter().filter(|host| checkup.host(host, up.then_some(&client))).count();
    if wired == 0 {
        checkup.advice.push(format!("Wire an agent: `de-monitor install HOST`, with one of {}.", hosts::names()));
    }
    let mut out = std::io::stdout().lock();
    checkup.lines.iter().try_for_each(|(name, state)| writeln!(out, "{name:12} {state}"))?;
    if checkup.advice.is_empty() {
        writeln!(out, "\nAll is well.")?;
    } else {
        writeln!(out, "\nNext:\n- {}", checkup.advice.join("\n- "))?;
    }
    Ok(if checkup.broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Checkup {
    fn problem(&mut self, name: &'static str, state: String, advice: impl Into<String>) {
        self.lines.push((name, state));
        self.advice.push(advice.into());
        self.broken = true;
    }

    fn config(&mut self, options: &EngineOptions) -> Config {
        if let Err(error) = run_variables::labels() {
            self.problem("labels", error.to_string(), "Mend DE_MONITOR_LABELS: hooks leave it out.");
        }
        match options.load().and_then(|(config, file)| Ok((config.engine().map(|_| config)?, file))) {
            Ok((config, file)) => {
                let age = |file: &Path| Some(file.metadata().ok()?.modified().ok()?.elapsed().ok()?.as_secs_f64());
                self.config_age = file.as_deref().and_then(age);
                self.lines.push(("config", file.map_or("the defaults".into(), |file| file.display().to_string())));
                config
            }
            Err(error) => {
                self.problem("config", format!("{error:#}"), "Mend the configuration: `de-monitor serve` refuses it.");
                options.load_for_client()
            }
        }
    }

    /// Returns whether sessions can be asked for.
    fn server(&mut self, client: &Client, config: &Config) -> bool {
        let url = client.url();
        if client.request("GET", "/healthz", &[]).is_err() {
            let state = format!("not running at {url}");
            match autostart::address(config, client).and(autostart::log_file()) {
                Some(_) if self.broken => self.lines.push(("server", state)),
                Some(log) => {
                    self.lines.push(("server", state));
                    self.advice.push(format!(
                        "The next hook starts the server, with its log in {}. To start it now: `de-monitor serve`.",
                        log.display()
                    ));
                }
                None => {
                    self.problem("server", state, "Start the server, as hooks will not do it here: `de-monitor serve`.")
                }
            }
            return false;
        }
        match client
            .get::<Health>("/healthz")
            .and_then(|health| client.get::<SessionList>("/sessions?limit=1").map(|_| health))
        {
            Err(error) => {
                self.problem("server", format!("{error:#}"), "Check DE_MONITOR_URL and DE_MONITOR_TOKEN.");
                return false;
            }
            Ok(Health { version, store, store_error, process, .. }) => {
                self.lines.push(("server", format!("up at {url} (version {version}, {store} store)")));
                if version != env!("CARGO_PKG_VERSION") {
                    let cause = format!("it is version {version}, and this program is {}", env!("CARGO_PKG_VERSION"));
                    self.advise_restart(&cause, process.as_ref().filter(|_| client.is_local()));
                }
                process.iter().for_each(|process| self.process(process, client));
                store_error
                    .into_iter()
                    .for_each(|fault| self.problem("store", fault, "Mend the store: sessions are not being saved."));
            }
        }
        true
    }

    fn process(&mut self, process: &Process, client: &Client) {
        let mode = match process.mode {
            Mode::Inject => "injects STOPs",
            Mode::Observe => "only observes",
        };
        self.lines.push(("", format!("pid {}, profile {}, {mode}", process.pid, plain(&process.profile))));
        if client.is_local() && self.config_age.is_some_and(|age| age < process.uptime_seconds) {
            self.advise_restart("the configuration has changed since it started", Some(process));
        }
    }

    fn advise_restart(&mut self, cause: &str, local: Option<&Process>) {
        let how = local.map(|process| format!(" If a hook started it, `kill {}` is enough.", process.pid));
        self.advice.push(format!("Restart the server: {cause}.{}", how.unwrap_or_default()));
    }

    /// Returns whether it is wired.
    fn host(&mut self, host: &Host, server: Option<&Client>) -> bool {
        let (name, mut places) = (host.name, Vec::new());
        for (project, flag) in [(false, ""), (true, " --project")] {
            let Ok(path) = install::settings_file(host, project) else { continue };
            let again = format!("Run `de-monitor install {name}{flag}` again.");
            let wired = install::read(&path).and_then(|text| {
                text.map_or(Ok(None), |text| host.wired(&text).map_err(|cause| anyhow!("{}: {cause}", path.display())))
            });
            match wired {
                Ok(None) => continue,
                Err(error) => self.problem(name, format!("{error:#}"), format!("Mend {}.", path.display())),
                Ok(Some(wired)) if wired.program.contains('/') && !Path::new(&wired.program).exists() => {
                    self.problem(name, format!("wired to {}, which is gone", wired.program), again)
                }
                Ok(Some(wired)) if !wired.current => {
                    self.problem(name, format!("wired only in part, in {}", path.display()), again)
                }
                Ok(Some(wired)) if wired.disabled => self.problem(
                    name,
                    format!("wired, but {} has disableAllHooks", path.display()),
                    "Remove disableAllHooks.",
                ),
                Ok(Some(_)) => places.push(path.display().to_string()),
            }
        }
        places.dedup();
        if places.len() > 1 {
            self.advice.push(format!("{} is wired twice: run `de-monitor uninstall {name} --project`.", host.title));
        }
        let latest = server.and_then(|server| {
            server.get::<SessionList>(&format!("/sessions?host={name}&sort=last_seen&limit=1")).ok()
        });
        let heard = match latest.as_ref().map(|list| list.sessions.first()) {
            Some(Some(session)) => format!("; last heard {}", ago(&session.last_seen)),
            Some(None) if !places.is_empty() => {
                self.advice.push(format!("{}: {}", host.title, host.setup.next_step));
                "; never heard".into()
            }
            _ => String::new(),
        };
        let troubled = self.lines.iter().any(|(known, _)| *known == name);
        if !places.is_empty() {
            self.lines.push((name, format!("wired in {}{heard}", places.join(" and "))));
        } else if !troubled {
            self.lines.push((name, format!("not wired{heard}")));
        }
        troubled || !places.is_empty()
    }
}
