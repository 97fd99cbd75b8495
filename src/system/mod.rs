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
