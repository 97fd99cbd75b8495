//! A file's JSON records, whether one to a line, pretty-printed, in one array, or cut off while being written.
//!
//! Only the record being read is held, with a little of what follows it.

use std::io::{self, Read};

use serde::de::DeserializeOwned;

use crate::engine::event::text;

/// After this many damaged records, each line is read by itself. An unclosed one is otherwise parsed to the end of the
/// file, and a file of them would take quadratic time.
const DAMAGE_TO_DISTRUST: usize = 20;
const CHUNK_BYTES: usize = 128 << 10;

pub struct LogRecord<T> {
    /// The number of its first line.
    pub line: usize,
    pub value: T,
}

/// A record that could not be used.
#[derive(Debug, PartialEq)]
pub struct Damage {
    pub line: usize,
    pub cause: String,
}

pub struct Records<'a> {
    /// `None` at its end.
    source: Option<Box<dyn Read + 'a>>,
    failure: Option<io::Error>,
    decoder: encoding_rs::Decoder,
    buffer: String,
    /// What is in view of the buffer. It ends after a comma or a line, so that no word or escape is cut in two.
    at: usize,
    end: usize,
    is_mended: bool,
    line: usize,
    /// The spaces between the start of the line and the record.
    indent: usize,
    in_array: bool,
    /// The array is the last field of a document.
    is_in_document: bool,
    damaged: usize,
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

impl<'a> Records<'a> {
    pub fn new(source: impl Read + 'a) -> Self {
        Self {
            source: Some(Box::new(source)),
            failure: None,
            decoder: encoding_rs::UTF_8.new_decoder(),
            buffer: String::new(),
            at: 0,
            end: 0,
            is_mended: false,
            line: 1,
            indent: 0,
            in_array: false,
            is_in_document: false,
            damaged: 0,
        }
    }

    pub fn take_failure(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn is_at_end(&mut self) -> bool {
        self.skip_separators();
        self.rest().is_empty()
    }

    /// Goes into a document that ends in a list, whose items are then the records. `head` knows such a document by
    /// its start, and gives a record of that and where the items begin.
    pub fn enter<T>(&mut self, head: fn(&str) -> Option<(T, usize)>) -> Option<LogRecord<T>> {
        self.skip_separators();
        let (line, (value, length)) = (self.line, head(self.rest()).filter(|_| !self.in_array)?);
        self.advance(length);
        (self.in_array, self.is_in_document) = (true, true);
        Some(LogRecord { line, value })
    }

    fn rest(&self) -> &str {
        &self.buffer[self.at..self.end]
    }

    /// At least doubles what is held, so that a long record is not parsed over and over. False at the file's end.
    fn read_more(&mut self) -> bool {
        let Some(source) = &mut self.source else { return false };
        self.buffer.drain(..std::mem::take(&mut self.at));
        let (wanted, mut bytes) = (2 * self.buffer.len(), Vec::with_capacity(CHUNK_BYTES));
        let mut is_last = false;
        while !is_last && self.buffer.len() <= wanted {
            bytes.clear();
            self.failure = source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut bytes).err();
            is_last = bytes.len() < CHUNK_BYTES;
            self.buffer.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
            _ = self.decoder.decode_to_string(&bytes, &mut self.buffer, is_last);
        }
        self.source.take_if(|_| is_last);
        self.end = if is_last { self.buffer.len() } else { self.buffer.rfind([',', '\n']).map_or(0, |last| last + 1) };
        self.is_mended = false;
        true
    }

    /// Mending costs a pass over the text, so it waits until something has gone wrong. False if it changes nothing.
    fn mend(&mut self) -> bool {
        let mended = (!std::mem::replace(&mut self.is_mended, true)).then(|| text::mend(self.rest())).flatten();
        let Some(mended) = mended else { return false };
        self.buffer.replace_range(self.at..self.end, &mended);
        self.end = self.at + mended.len();
        true
    }

    fn advance(&mut self, length: usize) {
        let passed = &self.buffer[self.at..self.at + length];
        self.line += memchr::memchr_iter(b'\n', passed.as_bytes()).count();
        if let Some(newline) = memchr::memrchr(b'\n', passed.as_bytes()) {
            self.indent = indent_of(&passed[newline + 1..]);
        }
        self.at += length;
    }

    /// Moves to the start of the next record.
    fn skip_separators(&mut self) {
        loop {
            let (rest, in_array) = (self.rest(), self.in_array);
            let separator = if in_array { Some(',') } else { self.is_in_document.then_some('}') };
            let next = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}' || Some(c) == separator);
            let within = next.strip_prefix('[').filter(|_| !in_array).map(str::trim_start);
            let (length, unseen) = (rest.len() - next.len(), next.is_empty() || within == Some(""));
            let is_bracket =
                within.is_some_and(|within| within.starts_with('{')) || (in_array && next.starts_with(']'));
            self.in_array ^= is_bracket;
            self.advance(length + usize::from(is_bracket));
            if !(is_bracket || unseen && self.read_more()) {
                return;
            }
        }
    }

    /// The length of the line that begins this far ahead.
    fn line_length(&mut self, offset: usize) -> usize {
        loop {
            match self.rest()[offset..].find('\n') {
                Some(newline) => return newline + 1,
                None if self.read_more() => {}
                None => return self.rest().len() - offset,
            }
        }
    }

    /// The length of a damaged record: its line and, if it is pretty-printed, the lines within it.
    fn damaged_length(&mut self) -> usize {
        // What is JSON but no record has an end of its own, even in an array on one line.
        if self.in_array
            && let Ok((_, length)) = self.parse::<serde::de::IgnoredAny>()
        {
            return length;
        }
        let mut length = self.line_length(0);
        let spans_lines = self.rest()[..length].trim_end().ends_with(['{', '[']);
        loop {
            let next = if spans_lines { self.line_length(length) } else { 0 };
            let line = &self.rest()[length..length + next];
            if indent_of(line) <= self.indent && !line.trim_start().starts_with(['}', ']']) {
                return length;
            }
            length += next;
        }
    }

    /// The next value and its length.
    fn parse<T: DeserializeOwned>(&mut self) -> Result<(T, usize), String> {
        let is_trusted = self.damaged < DAMAGE_TO_DISTRUST || self.in_array;
        loop {
            let length = if is_trusted { self.rest().len() } else { self.line_length(0) };
            let mut values = serde_json::Deserializer::from_str(&self.rest()[..length]).into_iter();
            let error = match values.next().ok_or("it is empty")? {
                Ok(value) => return Ok((value, values.byte_offset())),
                Err(error) => error,
            };
            if !(error.is_eof() && is_trusted && self.read_more() || self.mend()) {
                return Err(text::cause(&error));
            }
        }
    }

    pub fn next<T: DeserializeOwned>(&mut self) -> Option<Result<LogRecord<T>, Damage>> {
        if self.is_at_end() {
            return None;
        }
        let line = self.line;
        let cause = match self.parse() {
            Ok((value, length)) if self.rest().starts_with('{') => {
                self.advance(length);
                self.release();
                return Some(Ok(LogRecord { line, value }));
            }
            Ok(_) => "expected a JSON object".into(),
            Err(cause) => cause,
        };
        let length = self.damaged_length();
        // A whole run in one document is worth reading as far as it goes; half a line of JSON Lines is not.
        let is_whole_file = line == 1 && length == self.rest().len() && self.source.is_none();
        let partial = is_whole_file.then(|| close(self.rest())).flatten().and_then(|closed| text::parse(&closed).ok());
        self.damaged += 1;
        self.advance(length);
        Some(partial.map(|value| LogRecord { line, value }).ok_or(Damage { line, cause }))
    }

    /// A huge record has been copied out, and need not be held twice.
    fn release(&mut self) {
        if self.at > 64 * CHUNK_BYTES && self.at > self.buffer.len() / 2 {
            self.buffer = self.buffer.split_off(self.at);
            self.end -= std::mem::take(&mut self.at);
        }
    }
}

/// A cut-off document, closed after the last whole item of one of its top-level lists.
fn close(text: &str) -> Option<String> {
    let (mut open, mut in_string, mut escaped, mut end) = (Vec::new(), false, false, None);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => open.push(byte),
            b'}' | b']' if !in_string => {
                open.pop();
                end = if open == b"{[" { Some(at + 1) } else { end };
            }
            _ => {}
        }
    }
    end.filter(|_| !open.is_empty()).map(|end| format!("{}]}}", &text[..end]))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(text: &str) -> Vec<Result<(usize, Value), usize>> {
        let mut records = Records::new(text.as_bytes());
        let all = std::iter::from_fn(|| records.next());
        all.map(|record| record.map(|record| (record.line, record.value)).map_err(|damage| damage.line)).collect()
    }

    #[test]
    fn a_damaged_line_costs_only_itself() {
        let text = "{\"a\":1}\r\n\n{\"a\":\n{\"a\":\"\\ud83d\"}\nnot json\n7\n{\"a\":3}\n{\"a";
        let want = [
            Ok((1, json!({"a": 1}))),
            Err(3),
            Ok((4, json!({"a": "\u{FFFD}"}))),
            Err(5),
            Err(6),
            Ok((7, json!({"a": 3}))),
            Err(8),
        ];
        assert_eq!(read(text), want);
    }

    #[test]
    fn a_record_is_the_same_wherever_a_chunk_ends() {
        for padding in CHUNK_BYTES - 40..CHUNK_BYTES {
            let text = format!("{}{{\"a\":\"é\\ud83d\\ude00\",\"b\":NaN}}\n{{\"a\":2}}", " ".repeat(padding));
            assert_eq!(read(&text), [Ok((1, json!({"a": "é😀", "b": null}))), Ok((2, json!({"a": 2})))]);
        }
    }

    #[test]
    fn good_records_after_a_bad_one_are_kept() {
        assert_eq!(read("[{\"a\":1},7,{\"a\":2}]"), [Ok((1, json!({"a": 1}))), Err(1), Ok((1, json!({"a": 2})))]);
        assert_eq!(read("{oops\n  {\"a\":2}"), [Err(1), Ok((2, json!({"a": 2})))]);
    }

    #[test]
    fn reads_arrays_and_documents_that_are_cut_off() {
        assert_eq!(
            read("[\n {\"a\": 1},\n {\n  \"a\": NaN\n },\n {\"a"),
            [Ok((2, json!({"a": 1}))), Ok((3, json!({"a": null}))), Err(6)]
        );
        assert_eq!(
            read("[{\"a\":\"\\ud83d\"},{\"a\":2}]"),
            [Ok((1, json!({"a": "\u{FFFD}"}))), Ok((1, json!({"a": 2})))]
        );
        assert_eq!(
            read("{\n \"steps\": [\n  {\"a\": \"]}\"},\n  {\"a\": [{}"),
            [Ok((1, json!({"steps": [{"a": "]}"}]})))]
        );
    }
}
