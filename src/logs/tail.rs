//! The end of a transcript that a host is still writing, for `hook`.
//!
//! Reading backwards needs no cursor, so hooks that run at once have no file to fight over, and costs the same however
//! long the transcript is. The price is that a response is reported more than once, which changes nothing.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;

use super::Format;
use super::transcript::Transcript;
use crate::engine::event::text;
use crate::engine::event::{Body, Event, Json};

/// The response being run, and two before it in case a hook was missed.
const RESPONSES: usize = 3;
/// Tried in turn. Nearly always the first will do. The last are for results such as screenshots and PDFs, each of which
/// may be a line of many megabytes.
const WINDOWS: [u64; 7] = [20 << 10, 80 << 10, 320 << 10, 1280 << 10, 5 << 20, 20 << 20, 80 << 20];

/// The events of the turn's last responses, and its end if that was an error. Empty if the file cannot be read.
pub fn last_responses(path: &Path, format: &Format) -> Vec<Event> {
    let mut events = Vec::new();
    for window in WINDOWS {
        let Ok((bytes, whole)) = read_end(path, window) else { break };
        let enough;
        (events, enough) = responses_in(&bytes, whole, format);
        if enough || whole {
            break;
        }
    }
    events
}

/// The last record that has one of these texts.
pub fn last_record_with(path: &Path, markers: &[&str]) -> Option<Json> {
    for window in WINDOWS {
        let (bytes, whole) = read_end(path, window).ok()?;
        let Some(place) = markers.iter().filter_map(|marker| memmem::rfind(&bytes, marker.as_bytes())).max() else {
            if whole {
                break;
            }
            continue;
        };
        if let Some(start) = memchr::memrchr(b'\n', &bytes[..place]).or(whole.then_some(0)) {
            let end = memchr::memchr(b'\n', &bytes[place..]).map_or(bytes.len(), |length| place + length);
            return text::parse(&text::decode(&bytes[start..end])).ok();
        }
    }
    None
}

fn read_end(path: &Path, window: u64) -> std::io::Result<(Vec<u8>, bool)> {
    // Opening a pipe would wait for ever.
    let length =
        Some(path.metadata()?).filter(std::fs::Metadata::is_file).ok_or(std::io::ErrorKind::InvalidInput)?.len();
    let mut file = File::open(path)?;
    let start = file.seek(SeekFrom::Start(length.saturating_sub(window)))?;
    let mut bytes = Vec::with_capacity((length - start) as usize);
    file.take(window).read_to_end(&mut bytes)?;
    Ok((bytes, start == 0))
}

/// Also says whether looking further back would add nothing that is needed.
pub fn responses_in(bytes: &[u8], from_start: bool, format: &Format) -> (Vec<Event>, bool) {
    let markers: Vec<_> = format.markers.iter().map(memmem::Finder::new).collect();
    let mut start = 0;
    let lines = memchr::memchr_iter(b'\n', bytes)
        .chain([bytes.len()])
        .map(|end| &bytes[std::mem::replace(&mut start, end + 1)..end]);
    let useful = lines.filter(|line| markers.iter().any(|marker| marker.find(line).is_some()));
    let mut log = Transcript::new("tail", format.name);
    log.is_live = true;
    let mut reader = (format.reader)();
    useful.filter_map(|line| text::parse(&text::decode(line)).ok()).for_each(|record| reader.read(&record, &mut log));
    reader.finish(&mut log);
    let prompt = log.events.iter().rposition(|event| matches!(event.body, Body::UserMessage { synthetic: false, .. }));
    let mut events = Vec::from(log.events.split_off(prompt.unwrap_or(0)));
    let mut steps: Vec<_> = events
        .iter()
        .filter(|event| matches!(event.body, Body::AssistantMessage { .. }))
        .filter_map(|event| event.step.clone())
        .collect();
    steps.dedup();
    // The window may have cut into its first response.
    let whole = &steps[usize::from(prompt.is_none() && !from_start).min(steps.len())..];
    let kept = &whole[whole.len().saturating_sub(RESPONSES)..];
    let failure = events.pop_if(|last| matches!(&last.body, Body::TurnEnd(ending) if ending.error.is_some()));
    events.retain(|event| event.step.as_ref().is_some_and(|step| kept.contains(step)));
    events.extend(failure);
    (events, prompt.is_some() || kept.len() >= 2)
}
