//! The `de-monitor` program.

fn main() -> std::process::ExitCode {
    de_monitor::run_cli()
}
