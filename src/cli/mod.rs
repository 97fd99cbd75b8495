//! The command line. One file a command.

mod calibrate;
mod changes;
mod client;
mod config;
mod cost;
mod demo;
mod doctor;
mod excerpt;
mod explain;
mod hook;
mod host_version;
mod ignore;
mod import;
mod install;
mod join;
mod lessons;
mod notices;
mod offer;
mod options;
mod origins;
mod output_file;
mod program;
mod replay;
mod report;
mod restart;
mod route;
mod rules;
mod run;
mod run_variables;
mod serve;
mod server_config;
mod session_files;
mod sessions;
mod settings_file;
mod statusline;
mod stop;
mod terminal;
mod whole_file;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// Catches an AI agent degrading while it runs, and tells it to stop
#[derive(Parser)]
#[command(
    name = "de-monitor",
    version,
    max_term_width = 100,
    after_help = "New here? Try `de-monitor report`, then `de-monitor install`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show where the money went and where agents went wrong, from their logs
    Report(report::Args),
    /// Show the calls and results behind a session's STOPs and alerts, or why it had none
    Explain(explain::Args),
    /// Show a STOP and a filled dashboard, with no agent needed
    Demo(demo::Args),
    /// Wire de-monitor into an agent host
    Install(install::InstallArgs),
    /// Take de-monitor out of an agent host
    Uninstall(install::Args),
    /// Use your team's server, with the token that you were given
    Join(join::Args),
    /// Check the server and the hosts, and say what to do next
    Doctor(doctor::Args),
    /// Run the server and its dashboard
    Serve(serve::Args),
    /// Stop the background server, once it has saved
    Stop,
    /// Restart the background server
    Restart(restart::Args),
    /// Run a command whose agents share one budget, and end it if asked to
    Run(run::Args),
    /// List sessions, or show one
    Sessions(sessions::ListArgs),
    /// Stop sending texts to a session's agent
    Mute(sessions::MuteArgs),
    /// Undo `mute`
    Unmute(sessions::MuteArgs),
    /// List, import or test this project's rules
    Rules(rules::Args),
    /// Switch a signal off for this project, after a STOP that was wrong
    Ignore(ignore::Args),
    /// List or forget what the next session in this folder will be told of earlier ones
    Lessons(lessons::Args),
    /// Score logs of past runs, with no server needed
    Replay(replay::Args),
    /// Fit a profile to your own runs, and write a report
    Calibrate(calibrate::Args),
    /// Show or check the configuration
    Config(config::Args),
    /// What hosts run: a payload on stdin, the host's reply on stdout. Always exits 0
    Hook(hook::Args),
    /// Print a host's status line, given the host's JSON on stdin
    Statusline,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the `de-monitor` program on this process's arguments. It exits 0 on success, 1 on failure and 2 on a usage error.
pub fn run_cli() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    // An agent waits on each hook, so the usual one skips even building the parser.
    if let [command, host] = &args[..]
        && command == "hook"
        && !host.as_encoded_bytes().starts_with(b"-")
    {
        return hook::run(&hook::Args::for_host(&host.to_string_lossy()));
    }
    if args == ["statusline"] {
        return statusline::run();
    }
    // A panic's message may quote a prompt or an output.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        _ = writeln!(std::io::stderr(), "de-monitor: a fault at {place}; please report it");
    }));
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // Hosts read a usage error's exit code, 2, as "block the call".
        Err(error)
            if error.use_stderr()
                && args
                    .iter()
                    .find(|arg| Cli::command().find_subcommand(arg).is_some())
                    .is_some_and(|name| name == "hook") =>
        {
            return hook::run(&hook::Args::for_host(""));
        }
        Err(error) => error.exit(),
    };
    run(cli.command).unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(std::io::stderr(), "de-monitor: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Hook(args) => return Ok(hook::run(&args)),
        Command::Replay(args) => return replay::run(args),
        Command::Report(args) => return report::run(args),
        Command::Lessons(args) => return lessons::run(args),
        Command::Rules(args) => return rules::run(args),
        Command::Run(args) => return run::run(args),
        Command::Doctor(args) => return doctor::run(args),
        Command::Statusline => return Ok(statusline::run()),
        Command::Explain(args) => explain::run(&args)?,
        Command::Demo(args) => demo::run(args)?,
        Command::Install(args) => offer::install_or_offer(&args)?,
        Command::Uninstall(args) => install::uninstall(&args)?,
        Command::Join(args) => join::run(&args)?,
        Command::Serve(args) => serve::run(args)?,
        Command::Stop => stop::run()?,
        Command::Restart(args) => restart::run(&args)?,
        Command::Sessions(args) => sessions::list(args)?,
        Command::Mute(args) => sessions::mute(args, true)?,
        Command::Unmute(args) => sessions::mute(args, false)?,
        Command::Ignore(args) => ignore::run(args)?,
        Command::Calibrate(args) => calibrate::run(args)?,
        Command::Config(args) => config::run(args)?,
        Command::Completions { shell } => {
            // The generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "de-monitor", &mut script);
            std::io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
