//! Tests of the real binary over real sockets, and of the library. One program, since each would be linked apart.

mod alerts;
mod budgets;
mod calibrate;
mod clocks;
mod commands;
mod connections;
mod docs;
mod dollars;
mod evidence;
mod filters;
mod hooks;
mod http;
mod install;
mod layers;
mod limits;
mod logs;
mod memory;
mod notices;
mod outcomes;
mod properties;
mod records;
mod redis;
mod redis_faults;
mod refusals;
#[cfg(unix)]
mod run_command;
mod runs;
mod scenarios;
mod scoring;
mod sqlite;
mod sqlite_faults;
mod stalls;
mod support;
mod transcripts;
mod upgrades;
mod upheavals;
