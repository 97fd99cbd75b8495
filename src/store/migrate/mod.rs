//! Reads what earlier formats stored. Each format is rewritten as the next.

pub mod format_1;
mod format_1_layout;
pub mod format_2;
mod shape;
