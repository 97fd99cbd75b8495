//! The other commands.

mod calibrate;
mod commands;
mod explain;
mod lessons;
pub mod report;
mod rules;
#[cfg(unix)]
mod run_command;
mod spend;
mod statusline;
