//! The `de-monitor` program.

/// An event is many small allocations, which took a tenth of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    de_monitor::run_cli()
}
