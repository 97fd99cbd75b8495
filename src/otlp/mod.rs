//! OpenTelemetry traces: from a request of OTLP to the spans that a session takes.
//!
//! `wire` decodes a body, `reader` reads each span in its `dialects` and lets its content go, and `assembly` finds each span's session and
//! run, and puts them in order. Like the engine, this has no IO and no clock.

pub mod assembly;
mod attributes;
mod dialects;
mod messages;
pub mod reader;
pub mod trace;
mod weight;
pub mod wire;
