//! The `de-monitor` program.

/// An event is many small allocations, which this makes much cheaper than the system's allocator does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    de_monitor::run_cli()
}
