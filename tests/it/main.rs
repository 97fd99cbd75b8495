//! Tests of the real binary over real sockets, and of the library. One program, since each would be linked apart.

mod cli;
mod engine;
mod hosts;
mod logs;
mod project;
mod server;
mod store;
mod support;
