//! All that differs between Unix and Windows. Each side offers the same items, and no other module asks which it is on.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Is set for a server that runs in the background, which belongs to its user and to no [`Job`].
pub const BACKGROUND: &str = "DE_MONITOR_BACKGROUND";

/// How hard a [`Job`] is ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Force {
    Interrupt,
    Terminate,
    Kill,
}

/// Whose a socket is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(windows, expect(dead_code, reason = "only Linux tells"))]
pub enum Owner {
    /// The user that this process runs as.
    This,
    Root,
    Another,
    /// There is no such socket.
    Nobody,
    /// This system does not tell.
    Unknown,
}

/// The one of three paths that is for this system.
pub const fn on_linux_macos_windows(linux: &'static str, macos: &'static str, windows: &'static str) -> &'static str {
    match (cfg!(target_os = "macos"), cfg!(windows)) {
        (true, _) => macos,
        (_, true) => windows,
        _ => linux,
    }
}
