//! `POST /v1/traces`. `tests/otel` has the real exporters.

mod protocol;
mod scoring;
mod spans;
