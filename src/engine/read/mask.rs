//! Hashes a line of output without what changes from run to run: times, durations, pids and chunk ids.
//!
//! Masking all digits would be simpler, but `500/8000` and `1000/8000` are progress.

use super::fingerprint::{chain, hash};

/// A value after one of these words is volatile.
const LABELS: &[&str] = &[
    "pid",
    "pgid",
    "process",
    "attempt",
    "retry",
    "try",
    "chunk id",
    "chunk_id",
    "token count",
    "token_count",
    "request id",
    "request_id",
    "requestid",
    "request-id",
    "trace_id",
    "trace id",
    "traceid",
    "correlation id",
    "correlation_id",
    "seconds",
    "time",
    "timestamp",
    "duration",
    "duration_ms",
    "elapsed",
    "elapsed_ms",
    "took",
    "sh: line",
    "bash: line",
    "попытка",
];
const UNITS: &[&str] = &[
    "s",
    "ms",
    "us",
    "ns",
    "µs",
    "sec",
    "secs",
    "second",
    "seconds",
    "milliseconds",
    "min",
    "minutes",
    "с",
    "мс",
    "сек",
];

/// Each digit of `1.1.1.1...` starts a number, so without a bound such a line would take quadratic time.
const LONGEST_NUMBER: usize = 24;

pub fn masked_hash(line: &str) -> u64 {
    let bytes = line.as_bytes();
    let (mut so_far, mut kept_from, mut at) = (0, 0, 0);
    while let Some(digit) = first_digit(&bytes[at..]).map(|offset| at + offset) {
        // An id may begin with letters.
        let start = digit - bytes[at..digit].iter().rev().take_while(|b| b.is_ascii_alphanumeric()).count();
        let end = digit + bytes[digit..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
        let volatile = if start == digit { time_at(line, digit) } else { None };
        at = match volatile.or_else(|| labelled(bytes, start)) {
            Some(end) => {
                so_far = chain(so_far, hash(&bytes[kept_from..start]));
                kept_from = end;
                end
            }
            None => end,
        };
    }
    chain(so_far, hash(&bytes[kept_from..]))
}

/// Sixteen bytes at a time, which the compiler does in a few instructions. Every byte of every output comes here.
fn first_digit(bytes: &[u8]) -> Option<usize> {
    let has_none = |chunk: &&[u8; 16]| chunk.iter().fold(true, |none, byte| none & !byte.is_ascii_digit());
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(has_none).count();
    bytes[skipped..].iter().position(u8::is_ascii_digit).map(|offset| skipped + offset)
}

/// The end of a timestamp, a time of day, a duration or an address that begins here.
fn time_at(line: &str, at: usize) -> Option<usize> {
    let rest = &line.as_bytes()[at..];
    let fits = |shape: &[u8]| {
        let matches = |(want, got): (&u8, &u8)| match want {
            b'0' => got.is_ascii_digit(),
            b'T' => matches!(got, b'T' | b' '),
            _ => want == got,
        };
        (rest.len() >= shape.len() && shape.iter().zip(rest).all(matches)).then_some(shape.len())
    };
    let run = |from: usize, more: fn(&u8) -> bool| {
        from + rest[from..].iter().take(LONGEST_NUMBER).take_while(|b| more(b)).count()
    };
    let time = match rest.iter().take(5).find(|byte| !byte.is_ascii_digit()) {
        Some(b'-') => fits(b"0000-00-00T00:00:00"),
        Some(b':') => fits(b"00:00:00").or_else(|| fits(b"0:00:00")),
        _ => None,
    };
    if let Some(length) = time {
        return Some(at + run(length, |b| b.is_ascii_digit() || b".,".contains(b)));
    }
    if rest.starts_with(b"0x") {
        return Some(run(2, u8::is_ascii_hexdigit)).filter(|length| *length >= 14).map(|length| at + length);
    }
    let mut number = run(0, |b| b.is_ascii_digit() || *b == b'.');
    if rest.get(number) == Some(&b'm') && rest.get(number + 1).is_some_and(u8::is_ascii_digit) {
        number = run(number + 1, |b| b.is_ascii_digit() || *b == b'.');
    }
    let unit_at = at + number + usize::from(rest.get(number) == Some(&b' '));
    // Every unit is spelt in small letters, so most numbers are done with here.
    line.as_bytes().get(unit_at).filter(|first| first.is_ascii_lowercase() || !first.is_ascii())?;
    let unit = &line[unit_at..line.floor_char_boundary(unit_at + LONGEST_NUMBER)];
    let unit = &unit[..unit.find(|c: char| !c.is_alphanumeric()).unwrap_or(unit.len())];
    UNITS.contains(&unit).then_some(unit_at + unit.len())
}

/// The end of the value at `start`, if a volatile label stands before it.
fn labelled(bytes: &[u8], start: usize) -> Option<usize> {
    let gap = bytes[..start]
        .iter()
        .rev()
        .take(5)
        .take_while(|b| matches!(b, b' ' | b':' | b'=' | b'"' | b'#' | b'\\'))
        .count();
    let before = &bytes[..start - gap];
    let last = before.last().filter(|last| gap > 0 && (last.is_ascii_alphabetic() || !last.is_ascii()))?;
    let ends_with = |label: &&str| {
        let label = label.as_bytes();
        let Some(from) = before.len().checked_sub(label.len()) else { return false };
        label[label.len() - 1] == last.to_ascii_lowercase()
            && before[from..].eq_ignore_ascii_case(label)
            && !before[..from].last().is_some_and(u8::is_ascii_alphabetic)
    };
    let length = || bytes[start..].iter().take_while(|b| b.is_ascii_alphanumeric() || b".-:".contains(b)).count();
    LABELS.iter().any(ends_with).then(|| start + length())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_what_is_volatile() {
        for (a, b) in [
            ("2026-03-02T09:00:41Z pid=41 attempt 2: no", "2026-03-03T10:01:02Z pid=4137 attempt 13: no"),
            ("[09:00:41.123] failed in 0.31s", "[19:10:01.9] failed in 12 ms"),
            ("trace id 3f2a-77c1: no", "trace id ab19-0de2: no"),
            ("real 0m1.20s", "real 1m31.07s"),
            ("Process Group PGID: 52", "Process Group PGID: 139"),
            (
                "{\"chunk_id\":\"ab17f2\",\"wall_time_seconds\":0.04}",
                "{\"chunk_id\":\"4d5696\",\"wall_time_seconds\":0}",
            ),
            ("<Job object at 0x7f3a2c1d9e50>", "<Job object at 0x7f0000aa0010>"),
        ] {
            assert_eq!(masked_hash(a), masked_hash(b), "{a}");
        }
    }

    #[test]
    fn keeps_digits_that_are_progress() {
        for (a, b) in [
            ("indexed 500/8000 (6%)", "indexed 1000/8000 (12%)"),
            ("7 failed, 3 skipped", "7 failed, 4 skipped"),
            ("entry 4", "entry 5"),
            ("due 2026-03-02", "due 2026-03-03"),
        ] {
            assert_ne!(masked_hash(a), masked_hash(b), "{a}");
        }
    }
}
