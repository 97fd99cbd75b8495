//! What outlives any change of profile or signals.

use super::jobs::Jobs;
use super::record::Record;
use super::retries::Retries;
use super::spans::Spans;
use crate::engine::history::History;
use crate::engine::signals::Families;

#[apply(stored)]
pub struct Lasting {
    pub(super) record: Record,
    pub(super) history: History,
    pub(super) families: Families,
    pub(super) jobs: Jobs,
    pub(super) retries: Retries,
    pub(super) spans: Option<Box<Spans>>,
}
