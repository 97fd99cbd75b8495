//! Hooks, wiring, and the background server that they start.

mod background;
mod cursor;
mod hooks;
mod host_payloads;
mod install;
mod notices;
pub mod projects;
mod untrusted;
