//! The other commands.

mod calibrate;
mod commands;
mod lessons;
pub mod report;
#[cfg(unix)]
mod run_command;
