//! The command, where there are no process groups. It shares the console, and so gets Ctrl-C by itself.

use std::io;
use std::process::{Child, Command};

use crate::system::Force;

pub struct Job {
    child: Child,
    status: Option<u8>,
}

impl Job {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.spawn().map(|child| Self { child, status: None })
    }

    /// The command's status, once it has exited.
    pub fn tend(&mut self) -> io::Result<Option<u8>> {
        self.status =
            self.child.try_wait()?.map(|status| status.code().and_then(|code| code.try_into().ok()).unwrap_or(1));
        Ok(self.status)
    }

    pub fn is_alive(&self) -> bool {
        self.status.is_none()
    }

    pub fn workers(&self) -> Vec<i32> {
        Vec::new()
    }

    /// A console program cannot be asked to end, so any force kills it, with all that it started.
    pub fn end(&mut self, _: Force) {
        _ = Command::new("taskkill").args(["/F", "/T", "/PID", &self.child.id().to_string()]).output();
    }
}
