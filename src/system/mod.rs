//! All that differs between Unix and Windows. Each side offers the same items, and no other module asks which it is on.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// How hard a [`Job`] is ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Force {
    Interrupt,
    Terminate,
    Kill,
}

/// The one of three paths that is for this system.
pub const fn on_linux_macos_windows(linux: &'static str, macos: &'static str, windows: &'static str) -> &'static str {
    match (cfg!(target_os = "macos"), cfg!(windows)) {
        (true, _) => macos,
        (_, true) => windows,
        _ => linux,
    }
}
