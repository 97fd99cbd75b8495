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

#[macro_use(apply)]
extern crate macro_rules_attribute;

#[macro_use]
mod table;

mod calibrate;
mod cli;
mod config;
mod engine;
#[cfg(fuzzing)]
pub mod fuzzing;
mod hosts;
mod logs;
mod monitor;
mod otlp;
mod replay;
mod report;
mod server;
mod store;
mod system;
mod tls;

pub use cli::run_cli;
pub use config::ConfigError;
pub use engine::budget::BudgetStatus;
pub use engine::event::Budget;
pub use engine::signals::Axis;
pub use engine::verdict::{Axes, Finding, Status, Verdict};
pub use monitor::{EventError, Monitor};
