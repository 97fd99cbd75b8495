//! The server, over real sockets.

mod alerts;
mod blind;
mod certificates;
mod clocks;
pub mod connections;
mod filters;
mod http;
mod limits;
mod memory;
mod metrics;
mod reload;
pub mod runs;
mod stalls;
mod team;
mod traces;
mod turn_alerts;
mod users;
