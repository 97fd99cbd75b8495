//! The logs of hosts and harnesses.

mod databases;
mod formats;
pub mod host_logs;
mod import;
mod readers;
mod transcripts;
