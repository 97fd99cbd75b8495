//! The server that runs in the background for one user: starting, finding, watching and replacing it.

mod address;
mod files;
pub mod outdated;
mod probe;
mod running;
mod start;
mod start_lock;
pub mod watchdog;

pub use self::address::{address, is_anothers, is_off, loopback_address, own_address, settled};
pub use self::files::{key, log_file};
pub use self::probe::{health, listens};
pub use self::running::RunningServer;
pub use self::start::{start, start_after};
pub use self::start_lock::StartLock;
