//! Linux and macOS.

mod descendants;
mod job;
mod mark;
mod owners;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};

pub use self::descendants::is_running;
pub use self::job::Job;
pub use self::mark::Mark;
pub use self::owners::{others_can_write, socket_owner};

/// Hosts run a hook's command with a POSIX shell, and with no other.
pub const HAS_POSIX_SHELL: bool = true;

/// Opens a file, making it so that only its owner can read it.
pub fn private_file(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.mode(0o600).create(true).open(path)
}

/// Which file a path leads to, if any.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Lets another file be moved over a program that may be running. Here that needs nothing.
pub fn make_way(_: &Path) {}

/// For where no variable names the user, as in a container.
pub fn user_name() -> Option<String> {
    Some(nix::unistd::User::from_uid(nix::unistd::geteuid()).ok()??.name)
}

/// Lets a server listen where the last one's connections are still closing.
pub fn allow_restart(socket: &TcpSocket) -> io::Result<()> {
    socket.set_reuseaddr(true)
}

/// Sets a command to run on by itself.
pub fn detach(command: &mut Command) {
    // In a group of its own, it outlives the host's Ctrl-C and its clean-up of hooks.
    command.process_group(0);
    // Nor may it keep what the host left open, such as the lock of the cron job that runs the agent.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
}

/// Listens from now on, so that a signal during start-up still ends in a clean stop.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Sets off a server's [`stop_signal`].
pub fn terminate(pid: i32) -> io::Result<()> {
    send(pid, Signal::TERM)
}

pub fn kill(pid: i32) -> io::Result<()> {
    send(pid, Signal::KILL)
}

fn send(pid: i32, signal: Signal) -> io::Result<()> {
    Ok(kill_process(Pid::from_raw(pid).ok_or(io::ErrorKind::NotFound)?, signal)?)
}

fn has_open(pid: i32, descriptor: u8, file: &Path) -> bool {
    let open = PathBuf::from(format!("/proc/{pid}/fd/{descriptor}")).read_link();
    open.is_ok_and(|open| file.canonicalize().is_ok_and(|file| file == open))
}
