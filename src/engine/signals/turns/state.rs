//! These signals need nothing beyond history.

use crate::engine::signals::Family;

#[apply(stored)]
pub struct Turns {}

impl Family for Turns {
    type Taken = ();
}
