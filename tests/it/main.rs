//! Tests of the real binary over real sockets, and of the library. One program, since each would be linked apart.

mod alerts;
mod budgets;
mod calibrate;
mod commands;
mod docs;
mod evidence;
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
mod refusals;
mod scenarios;
mod scoring;
mod sqlite;
mod stalls;
mod support;
mod transcripts;
mod upgrades;
