//! The command, where there are no process groups. It shares the console, and so gets Ctrl-C by itself.

use std::io;
use std::process::{Child, Command};

use super::ending::Force;

pub struct Job(Child);

impl Job {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    /// The command's status, once it has exited.
    pub fn tend(&mut self) -> io::Result<Option<u8>> {
        Ok(self.0.try_wait()?.map(|status| status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)))
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }

    /// A console program cannot be asked to end, so any force kills it, with all that it started.
    pub fn end(&mut self, _: Force) {
        _ = Command::new("taskkill").args(["/F", "/T", "/PID", &self.0.id().to_string()]).output();
    }
}
