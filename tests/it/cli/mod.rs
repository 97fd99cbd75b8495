//! The other commands.

mod calibrate;
mod commands;
mod lessons;
pub mod report;
mod rules;
#[cfg(unix)]
mod run_command;
