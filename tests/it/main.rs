//! Tests of the real binary over real sockets, and of the library. One program, since each would be linked apart.

mod alerts;
mod budgets;
mod calibrate;
mod commands;
mod docs;
mod hooks;
mod http;
mod install;
mod layers;
mod limits;
mod logs;
mod memory;
mod properties;
mod redis;
mod scenarios;
mod scoring;
mod sqlite;
mod support;
mod upgrades;
