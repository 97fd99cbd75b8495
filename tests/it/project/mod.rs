//! The project's own docs and layout.

mod docs;
mod layers;
