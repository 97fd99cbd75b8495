//! Text for people at a terminal.

use std::io::{IsTerminal, Write};

use comfy_table::{CellAlignment, Table};

use crate::engine::scoring::StopOutcome;
use crate::engine::scoring::average::THRESHOLD;
use crate::engine::session::record::Stop;

const SPARKLINE_WIDTH: usize = 60;

/// Colour, if the output is a terminal and the user has not declined it.
#[derive(Clone, Copy)]
pub struct Paint(bool);

impl Paint {
    pub fn for_stdout() -> Self {
        Self(wants_colour(&std::io::stdout()))
    }

    fn with(self, code: u8, text: &str) -> String {
        if self.0 { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }

    pub fn bold(self, text: &str) -> String {
        self.with(1, text)
    }

    pub fn red(self, text: &str) -> String {
        self.with(31, text)
    }
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn acts_on_terminal(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// A client's text with nothing in it that a terminal would act on.
pub fn plain(text: &str) -> String {
    text.chars().map(|letter| if acts_on_terminal(letter) { char::REPLACEMENT_CHARACTER } else { letter }).collect()
}

/// As one word of a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(&plain(word)).unwrap_or_default().into_owned()
}

/// Enough of a UUID to tell it from others, even if it begins with its time. Commands take the start of an id.
pub fn short_id(id: &str) -> &str {
    let is_uuid = id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_uuid { &id[..13] } else { id }
}

/// Indented, with the columns at `numbers` set to the right.
pub fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>, numbers: &[usize]) -> String {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).add_rows(rows);
    for (place, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        if numbers.contains(&place) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A degraded session never shows the threshold, as plain rounding would have it.
pub fn score(health: f64) -> String {
    format!("{:.2}", if health < THRESHOLD { health.min(0.64) } else { health })
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A small amount is never shown as nothing.
pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${:.4}", amount.max(0.0001)) } else { format!("${amount:.2}") }
}

/// How long ago an RFC 3339 time was.
pub fn ago(time: &str) -> String {
    let then = time.parse::<jiff::Timestamp>().map_or(0, |time| time.as_millisecond().max(0) as u64);
    match crate::store::now().saturating_sub(then) / 1000 {
        seconds @ ..60 => format!("{seconds} s ago"),
        seconds @ ..3600 => format!("{} min ago", seconds / 60),
        seconds @ ..86_400 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} ago", counted(seconds / 86_400, "day")),
    }
}

/// Health over time. Where steps share a column, it shows the worst.
pub fn sparkline(health: &[f64], paint: Paint) -> String {
    let column = |steps: &[f64]| {
        let worst = steps.iter().copied().fold(1.0, f64::min);
        let bar = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][((worst * 8.0) as usize).min(7)];
        if worst < THRESHOLD { paint.red(bar) } else { bar.into() }
    };
    health.chunks(health.len().div_ceil(SPARKLINE_WIDTH).max(1)).map(column).collect()
}

pub fn describe_stop(stop: &Stop, paint: Paint) -> String {
    let outcome = match stop.outcome {
        StopOutcome::Pending => "not yet delivered",
        StopOutcome::Dropped => "never delivered",
        StopOutcome::Undelivered => "the turn ended before it could be delivered",
        StopOutcome::Withheld if stop.replayed || stop.traced => "the agent never saw it",
        StopOutcome::Unjudged => "the turn ended before it could be judged",
        StopOutcome::Withheld => "withheld",
        StopOutcome::Delivered => "too soon to judge",
        StopOutcome::Heeded => "heeded",
        StopOutcome::Ignored => "ignored",
    };
    let agent = stop.agent.as_deref().map(|agent| format!(", agent {}", plain(agent))).unwrap_or_default();
    format!(
        "{} at call {}{agent}, health {}, {}: {} ({outcome}{})",
        paint.red("STOP"),
        stop.call,
        score(stop.health),
        stop.axis,
        stop.detail,
        if stop.wrong { ", marked wrong" } else { "" }
    )
}

/// The end of the input is a no.
pub fn agrees(question: &str) -> std::io::Result<bool> {
    loop {
        let (mut out, mut answer) = (std::io::stdout(), String::new());
        write!(out, "{question} [Y/n] ").and_then(|()| out.flush())?;
        if std::io::stdin().read_line(&mut answer)? == 0 {
            return writeln!(out).map(|()| false);
        }
        match answer.trim().to_lowercase().as_str() {
            "" | "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}
