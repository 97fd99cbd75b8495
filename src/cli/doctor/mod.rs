//! `doctor`: is the server up, which hosts are wired, when was each last heard, and what to do next.

mod wiring;

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::client::{Client, mine};
use super::options::{EngineOptions, ServerOptions};
use super::run_variables::RunVariables;
use super::sessions;
use super::terminal::plain;
use crate::background;
use crate::config::{Config, Role};
use crate::engine::event::Mode;
use crate::hosts::HOSTS;
use crate::server::build::Build;
use crate::server::health::{Health, Holder, Process};
use crate::server::listing::SessionList;

const MEND_CONFIG: &str =
    "Mend the configuration: no server starts with it. One that runs takes it up once it is right.";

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
    /// What the wired hosts give no way to do.
    limits: Vec<String>,
    broken: bool,
    only_reads: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut checkup = Checkup::default();
    let config = checkup.config(&args.engine);
    let client = args.server.client_for(&config);
    // A viewer is shown everyone's sessions, and has none.
    let up = checkup.server(&client, &config) && !checkup.only_reads;
    let wired = HOSTS.iter().filter(|host| checkup.host(host, up.then_some(&client))).count();
    if up {
        checkup.blind_spots(&client);
    }
    if wired == 0 {
        checkup.advice.push("Wire an agent: `de-monitor install` offers those that it finds.".into());
    }
    checkup.lines.extend(super::rules::hint().map(|hint| ("rules", hint)));
    let mut out = std::io::stdout().lock();
    checkup.lines.iter().try_for_each(|(name, state)| writeln!(out, "{name:12} {state}"))?;
    if !checkup.limits.is_empty() {
        writeln!(out, "\nKeep in mind:\n- {}", checkup.limits.join("\n- "))?;
    }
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
        let advice = advice.into();
        if !self.advice.contains(&advice) {
            self.advice.push(advice);
        }
        self.broken = true;
    }

    fn config(&mut self, options: &EngineOptions) -> Config {
        for mistake in RunVariables::read().mistakes {
            self.problem("variables", plain(&mistake), "Mend the variable: hooks leave out what they cannot read.");
        }
        match options.load().and_then(|(config, file)| Ok((config.engine().map(|_| config)?, file))) {
            Ok((config, file)) => {
                self.lines.push(("config", file.map_or("the defaults".into(), |file| file.display().to_string())));
                background::settled(config, false)
            }
            Err(error) if self.lines.iter().any(|(_, known)| error.to_string().contains(known)) => {
                options.load_for_client()
            }
            Err(error) => {
                self.problem("config", format!("{error:#}"), MEND_CONFIG);
                options.load_for_client()
            }
        }
    }

    /// Returns whether sessions can be asked for.
    fn server(&mut self, client: &Client, config: &Config) -> bool {
        let url = client.url();
        if let Err(error) = client.request("GET", "/healthz", &[]) {
            if let Some(cause) = client.lasting_fault(&error) {
                self.problem("server", cause, "Mend that: until then, no hook reaches the server.");
                return false;
            }
            let state = format!("not running at {url}");
            match background::address(config, client.url()).and(background::log_file()) {
                Some(_) if self.broken => self.lines.push(("server", state)),
                Some(log) => {
                    self.lines.push(("server", state));
                    self.advice.push(format!(
                        "The next hook starts the server, with its log in {}. To start it now: `de-monitor restart`.",
                        log.display()
                    ));
                }
                None if config.url.is_some() => {
                    let advice =
                        "Ask whoever runs the shared server. To use one of your own: `de-monitor join --leave`.";
                    self.problem("server", state, advice)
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
                self.problem("server", format!("{error:#}"), "Check the server's address and your token: DE_MONITOR_URL and DE_MONITOR_TOKEN, or `url` and `url_token` in the configuration.");
                return false;
            }
            Ok(Health { version, store, store_error, process, config_error, needs_restart, holder, .. }) => {
                self.lines.push(("server", format!("up at {url} (version {version}, {store} store)")));
                if version != env!("CARGO_PKG_VERSION") {
                    let cause = format!("it is version {version}, and this program is {}", env!("CARGO_PKG_VERSION"));
                    self.advise_restart(&cause, client);
                } else if client.is_local()
                    && process.as_ref().is_some_and(|process| Build::own().is_newer_than(&process.build))
                {
                    self.advise_restart("it is an older build than this program", client);
                }
                process.iter().for_each(|process| self.process(process));
                if let Some(holder) = holder {
                    self.holder(&holder);
                }
                if let Some(error) = config_error {
                    self.problem("", format!("keeps its earlier settings: {}", plain(&error)), MEND_CONFIG);
                }
                for key in needs_restart {
                    self.advise_restart(
                        &format!("`{}` has changed, which it cannot take up while it runs", plain(&key)),
                        client,
                    );
                }
                store_error
                    .into_iter()
                    .for_each(|fault| self.problem("store", fault, "Mend the store: sessions are not being saved."));
            }
        }
        true
    }

    /// For each host, what its latest live session lacks.
    fn blind_spots(&mut self, client: &Client) {
        let latest = client
            .get::<SessionList>(&format!("/sessions?sort=last_seen&{}", mine()))
            .map(|list| list.sessions)
            .unwrap_or_default();
        let mut hosts = BTreeSet::new();
        for view in latest.iter().filter(|view| !view.replayed && view.steps > 0 && hosts.insert(&view.host)) {
            let Some((what, advice)) = sessions::unseen(view).zip(view.blind_advice.as_ref()) else { continue };
            let host = view.host.as_deref().unwrap_or("your own agent");
            self.lines.push(("blind", plain(&format!("{host}, in session {}: {what}", view.session))));
            self.advice.push(plain(&format!("{host}: {advice}")));
        }
    }

    fn holder(&mut self, Holder { name, role }: &Holder) {
        self.only_reads = *role == Role::Viewer;
        self.lines.push(("you", format!("{}, a {}", plain(name), if self.only_reads { "viewer" } else { "member" })));
        if self.only_reads {
            self.advice.push("Your token only reads. To have your own agents watched, ask for a member's.".into());
        }
    }

    fn process(&mut self, process: &Process) {
        let mode = match process.mode {
            Mode::Inject => "injects STOPs",
            Mode::Observe => "only observes",
        };
        self.lines.push(("", format!("pid {}, profile {}, {mode}", process.pid, plain(&process.profile))));
    }

    fn advise_restart(&mut self, cause: &str, client: &Client) {
        let how = if client.is_local() { " If a hook started it, run `de-monitor restart`." } else { "" };
        self.advice.push(format!("Restart the server: {cause}.{how}"));
    }
}
