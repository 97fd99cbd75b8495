//! Windows.

mod job;
mod mark;

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tokio::io::AsyncReadExt;
use tokio::net::TcpSocket;
use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use tokio::signal::windows::ctrl_c;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

pub use self::job::Job;
pub use self::mark::Mark;

/// A host runs a hook's command with PowerShell or with Git Bash, as it finds them.
pub const HAS_POSIX_SHELL: bool = false;

/// A file in the user's profile is theirs alone already.
pub fn private_file(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    // One that is opened only to append cannot be locked.
    options.read(true).create(true).open(path)
}

/// Rights are lists here, and not modes. A user's own folders let no other user in.
pub fn others_can_write(_: &std::fs::Metadata) -> bool {
    false
}

pub fn socket_owner(_: SocketAddr, _: Option<SocketAddr>) -> super::Owner {
    super::Owner::Unknown
}

/// Only asked of a job's [`Job::workers`], and here it has none.
pub fn is_running(_: i32) -> bool {
    true
}

/// SQLite's open files cannot be deleted or replaced here.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    path.exists().then_some((0, 0))
}

/// A program that is running can be moved, but not overwritten.
pub fn make_way(program: &Path) {
    _ = std::fs::rename(program, program.with_extension("replaced"));
}

/// It is allowed already, and the option for it would let two servers share the port.
pub fn allow_restart(_: &TcpSocket) -> io::Result<()> {
    Ok(())
}

/// Sets a command to run on by itself.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP);
    // It would inherit these beside the ones that it is given, and the host waits until the hook's pipes close.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        #[expect(unsafe_code, reason = "the standard library has no stable way")]
        // SAFETY: the call reads no memory of ours, and only fails on a handle that is not open.
        unsafe {
            SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0)
        };
    }
}

/// A process with no console can be sent no signal, so a server listens on this pipe. Only its user may write to it.
fn stop_pipe(pid: impl std::fmt::Display) -> String {
    format!(r"\\.\pipe\de-monitor-stop-{pid}")
}

/// Listens from now on, so that a request during start-up still ends in a clean stop.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = ctrl_c()?;
    let name = stop_pipe(std::process::id());
    let pipe = ServerOptions::new().first_pipe_instance(true).access_outbound(false).create(name)?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            Ok(()) = written_to(pipe) => {}
        }
    })
}

async fn written_to(mut pipe: NamedPipeServer) -> io::Result<()> {
    loop {
        pipe.connect().await?;
        if pipe.read_u8().await.is_ok() {
            return Ok(());
        }
        pipe.disconnect()?;
    }
}

/// Sets off a server's [`stop_signal`].
pub fn terminate(pid: i32) -> io::Result<()> {
    OpenOptions::new().write(true).open(stop_pipe(pid))?.write_all(b"\n")
}

pub fn kill(pid: i32) -> io::Result<()> {
    Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output().map(drop)
}

/// A variable always names the user here.
pub fn user_name() -> Option<String> {
    None
}
