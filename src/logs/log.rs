//! One log as a stream of events: finds its format, and passes its records through that format's reader.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::records::{Damage, LogRecord, Records};
use super::transcript::Transcript;
use super::{FORMATS, Reader, opencode};
use crate::engine::event::wire::{self, Checked};
use crate::engine::event::{Event, Json};

/// A log may open with housekeeping records; a file with none known among this many is no log.
const RECORDS_TO_DETECT: usize = 50;

/// Why a file gives no events.
#[derive(Debug, thiserror::Error)]
pub enum NoLog {
    #[error("it is empty")]
    Empty,
    #[error("it is in no known log format: line {} is not valid: {}", .0.line, .0.cause)]
    Invalid(Damage),
    #[error("it holds no events, and is in no known log format")]
    Unknown,
    #[error("{0}")]
    Unreadable(#[from] io::Error),
}

pub struct Log<'a> {
    format: &'static str,
    records: Records<'a>,
    /// Those read to find the format.
    peeked: VecDeque<Result<LogRecord<Json>, Damage>>,
    /// `None` for a log of our own events, and after a log's end.
    reader: Option<Box<dyn Reader>>,
    transcript: Transcript,
}

fn is_event(record: &Json) -> bool {
    !record["session"].is_null() && record["type"].is_string()
}

impl<'a> Log<'a> {
    /// `name` is the session's id where the log has none.
    pub fn open(source: impl Read + 'a, name: &str) -> Result<Self, NoLog> {
        let (mut records, mut peeked) = (Records::new(source), VecDeque::new());
        let format = loop {
            let record = records.enter(opencode::head).map(Ok).or_else(|| records.next::<Json>());
            let Some(record) = record.filter(|_| peeked.len() < RECORDS_TO_DETECT) else {
                records.take_failure()?;
                return Err(match peeked.pop_front() {
                    None => NoLog::Empty,
                    Some(Err(damage)) => NoLog::Invalid(damage),
                    Some(Ok(_)) => NoLog::Unknown,
                });
            };
            match peeked.push_back_mut(record) {
                Ok(record) if is_event(&record.value) => break None,
                Ok(record) if let Some(format) = FORMATS.iter().find(|format| (format.recognises)(&record.value)) => {
                    break Some(format);
                }
                _ => {}
            }
        };
        let (reader, format) = format.map_or((None, "events"), |format| (Some((format.reader)()), format.name));
        let mut transcript = Transcript::new(name, format);
        transcript.is_one_record = peeked.len() == 1 && records.is_at_end();
        Ok(Self { format, records, peeked, reader, transcript })
    }

    pub fn format(&self) -> &'static str {
        self.format
    }

    /// Whether the events ended because the file could not be read on.
    pub fn take_failure(&mut self) -> io::Result<()> {
        self.records.take_failure()
    }

    fn next_of_our_own(&mut self) -> Option<Result<Event, Damage>> {
        let checked = match self.peeked.pop_front() {
            Some(record) => record.map(|record| (record.line, wire::event(&record.value))),
            None => self.records.next::<Checked>()?.map(|record| (record.line, record.value.0)),
        };
        Some(checked.and_then(|(line, event)| event.map_err(|cause| Damage { line, cause })))
    }
}

impl Iterator for Log<'_> {
    type Item = Result<Event, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.format == "events" {
            return self.next_of_our_own();
        }
        while self.transcript.events.is_empty() {
            let reader = self.reader.as_mut()?;
            match self.peeked.pop_front().or_else(|| self.records.next()) {
                Some(Ok(LogRecord { line, value })) => {
                    if catch_unwind(AssertUnwindSafe(|| reader.read(&value, &mut self.transcript))).is_err() {
                        return Some(Err(Damage { line, cause: "a fault in de-monitor".into() }));
                    }
                }
                Some(Err(damage)) => return Some(Err(damage)),
                None => self.reader.take()?.finish(&mut self.transcript),
            }
        }
        self.transcript.events.pop_front().map(Ok)
    }
}
