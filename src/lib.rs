//! Catches an AI agent degrading while it runs, and gives a STOP text for its context.
//!
//! Most users want the `de-monitor` program. This library is the same engine for a loop written in Rust:
//!
//! ```
//! use de_monitor::{Axis, Monitor};
//!
//! let mut monitor = Monitor::new();
//! let call = r#"{"session": "s1", "type": "tool_call", "tool": "Bash", "input": {"command": "make deploy"}}"#;
//! let verdicts = monitor.observe([call; 6].join("\n"))?;
//!
//! let stopped = verdicts.iter().find(|verdict| verdict.inject.is_some()).expect("a repeated call is stopped");
//! assert!(stopped.health < 0.65 && stopped.axes[Axis::LoopRisk] > 0.0);
//! # Ok::<(), de_monitor::EventError>(())
//! ```
//!
//! Events go in as JSON, as they do over HTTP, so that they can gain fields without breaking anyone's code.
//! With `default-features = false`, the server, the stores and the commands are not built.

// Much of the engine serves the program alone.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[macro_use(apply)]
extern crate macro_rules_attribute;

mod config;
mod engine;
mod monitor;
mod vocabularies;

#[cfg(feature = "cli")]
#[macro_use]
mod table;

#[cfg(feature = "cli")]
mod background;
#[cfg(feature = "cli")]
mod calibrate;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod hosts;
#[cfg(feature = "cli")]
mod logs;
#[cfg(feature = "cli")]
mod otlp;
#[cfg(feature = "cli")]
mod replay;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod server;
#[cfg(feature = "cli")]
mod store;
#[cfg(feature = "cli")]
mod system;
#[cfg(feature = "cli")]
mod tls;

#[cfg(fuzzing)]
pub mod fuzzing;

#[cfg(feature = "cli")]
pub use cli::run_cli;
pub use config::ConfigError;
pub use engine::event::Budget;
pub use engine::session::budget::BudgetStatus;
pub use engine::session::verdict::{Axes, Finding, Status, Verdict};
pub use engine::signals::Axis;
pub use monitor::{EventError, Monitor};
