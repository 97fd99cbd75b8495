//! A result, reduced to fingerprints of the whole and of its lines, and to its tone.

use super::effects::Effects;
use super::failure::Failure;
use super::fingerprint::{Fingerprint, Key, Tag, chain, hash};
use super::lexicon::Lexicon;
use super::mask::masked_hash;
use super::refusal::result_directs;
use super::status::OutputStatus;
use super::words;
use crate::engine::config::Kind;

/// Lines kept of one result. A share is as good from a sample.
const MAX_LINES: usize = 96;
/// Shorter lines (braces, blank comments) recur everywhere and say nothing.
const MIN_LINE_BYTES: usize = 12;

#[apply(stored)]
pub struct OutputFacts {
    /// `None` if the client sent no output, which is not the same as an empty one.
    pub fingerprint: Option<Fingerprint>,
    /// Bytes, without a host's wrapping.
    pub size: u32,
    /// A sample of its lines, chosen by content so that the same line is always chosen.
    pub lines: Vec<Tag>,
    #[serde(rename = "tone")]
    pub status: OutputStatus,
    pub error: Option<bool>,
    pub exit_code: Option<i32>,
    /// If this is a refusal, it says what to do next.
    pub directs: bool,
    /// For a short output, its fingerprint without the words that have digits.
    pub shape: Option<Fingerprint>,
    /// What went wrong, if anything did.
    pub failure: Option<Failure>,
}

/// What is known, before an output is read, of the call that it answers. Readers that such a call has no use for are
/// skipped, so knowing it changes no verdict.
#[derive(Clone, Copy)]
pub struct AnsweredCall {
    pub kind: Kind,
    pub effects: Effects,
}

/// An output while its content is still there.
pub struct OutputContent<'a> {
    pub text: &'a str,
    pub facts: &'a OutputFacts,
    pub call: Option<AnsweredCall>,
    pub key: Key,
}

pub fn read(
    output: Option<&str>,
    error: Option<bool>,
    exit_code: Option<i32>,
    call: Option<AnsweredCall>,
    lexicon: &Lexicon,
    key: Key,
) -> OutputFacts {
    let Some(text) = output else { return OutputFacts { error, exit_code, ..OutputFacts::default() } };
    let (mut whole, mut size, mut lines) = (0, 0, Vec::with_capacity((text.len() / 32).min(MAX_LINES)));
    for line in words::lines(text) {
        let line = line.trim_ascii();
        let line = line.strip_prefix("Output:").map_or(line, str::trim_ascii_start);
        if line.is_empty() || lexicon.is_wrapping(line) {
            continue;
        }
        let (number, content) = split_line_number(line);
        let hash = masked_hash(content);
        whole = chain(chain(whole, number), hash);
        size += line.len();
        if content.len() >= MIN_LINE_BYTES && hash >> 63 == 0 && lines.len() < MAX_LINES {
            lines.push(key.seal_short(hash));
        }
    }
    let words = text.split_whitespace().filter(|word| !word.bytes().any(|byte| byte.is_ascii_digit()));
    let shape = || words.fold(0, |so_far, word| chain(so_far, hash(word.as_bytes())));
    let kind = call.map(|call| call.kind);
    let status = OutputStatus::of(text, kind);
    let is_troubled =
        status.error || error == Some(true) || exit_code.or(status.exit_code).is_some_and(|code| code != 0);
    OutputFacts {
        failure: is_troubled.then(|| Failure::of(text)).flatten(),
        shape: (text.len() < 200 && kind.is_none_or(|kind| kind == Kind::Other)).then(|| key.seal(shape())),
        fingerprint: Some(key.seal(whole)),
        size: u32::try_from(size).unwrap_or(u32::MAX),
        lines,
        status,
        error,
        exit_code,
        directs: error != Some(false) && result_directs(text, error == Some(true)),
    }
}

/// Viewers number lines as `12<tab>`, `12:` or `12→`; the same line is known under any of them, or none.
fn split_line_number(line: &str) -> (u64, &str) {
    let (number, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    if number.is_empty() {
        return (0, line);
    }
    match rest.strip_prefix(['\t', ':', '→']) {
        // A digit after the colon makes it a time of day.
        Some(content) if !content.starts_with(|c: char| c.is_ascii_digit()) => {
            (number.parse().unwrap_or(0), content.trim_ascii_start())
        }
        _ => (0, line),
    }
}
