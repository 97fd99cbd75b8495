//! A report on one screen.

use comfy_table::{CellAlignment, Table};

use crate::cli::cost::{self, Cost};
use crate::cli::terminal::{Paint, counted, plain};
use crate::report::holdout::{Comparison, Estimate, Holdout};
use crate::report::{Grouping, Report, Totals, Worst};

const WORST: usize = 3;
const GROUPS: usize = 6;
const WEEKS: usize = 12;
const RECURRING: usize = 5;
const KEY_WIDTH: usize = 44;

pub fn of(report: &Report, days: Option<u64>, paint: Paint) -> String {
    let holdout = report.outcomes.holdout.as_ref().map(|holdout| comparison(holdout, paint));
    let parts = [
        Some(totals(report, days, paint)),
        worst(report, paint),
        Some(groups(report)),
        recurring(report, paint),
        holdout,
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

fn span(seconds: f64) -> String {
    match seconds as u64 {
        seconds @ ..90 => format!("{seconds} s"),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

/// A log without times or prices shows neither, rather than zeros.
fn in_trouble(seconds: f64, dollars: f64, is_estimate: bool) -> Option<String> {
    let cost = Cost { dollars, is_estimate, is_partial: false };
    let parts = [(seconds > 0.0).then(|| span(seconds)), (dollars > 0.0).then(|| cost.to_string())];
    parts.into_iter().flatten().reduce(|time, money| format!("{time} and {money}"))
}

fn totals(report: &Report, days: Option<u64>, paint: Paint) -> String {
    let total = report.total;
    let when = days.map(|days| format!(" in the last {days} days")).unwrap_or_default();
    let (sessions, calls) = (counted(total.sessions, "session"), counted(total.calls, "call"));
    let cost = Cost::of_totals(&total);
    let cost = if cost.is_unknown() { "cost unknown".into() } else { format!("{cost} at list prices") };
    let mut lines = vec![paint.bold(&format!("{sessions}{when}: {calls}, {cost}."))];
    lines.push(match total.stopped_sessions {
        0 => "None had cause for a STOP. That is usual: most sessions never do.".into(),
        stopped => {
            let cost = in_trouble(total.trouble_seconds, total.trouble_dollars, total.estimated_sessions > 0)
                .map(|cost| format!(", with {cost} spent in trouble"));
            let usual = if stopped * 20 <= total.sessions { " So few is usual." } else { "" };
            format!("{stopped} had cause for a STOP ({} in all){}.{usual}", total.stops, cost.unwrap_or_default())
        }
    });
    lines.extend(cost::legend(&report.estimated_models, &report.unpriced_models));
    if total.unpriced_sessions > 0 && report.unpriced_models.is_empty() {
        lines.push(format!("+ leaves out {} with no usage in the log.", counted(total.unpriced_sessions, "session")));
    }
    lines.join("\n")
}

fn worst(report: &Report, paint: Paint) -> Option<String> {
    let sessions =
        report.worst.iter().take(WORST).map(|worst| session(worst, paint)).reduce(|all, one| all + "\n" + &one)?;
    Some(format!("{}\n{sessions}", paint.bold("Worst sessions")))
}

fn session(worst: &Worst, paint: Paint) -> String {
    let facts = [
        worst.date.as_deref().and_then(|date| date.split('T').next()).map(String::from),
        worst.project.as_deref().map(short),
        worst.host.as_deref().map(plain),
        in_trouble(worst.trouble_seconds, worst.trouble_dollars, worst.estimated)
            .map(|cost| format!("{cost} in trouble")),
        Some(counted(worst.stops, "STOP")),
    ];
    let mut text = format!("  {}", Vec::from_iter(facts.into_iter().flatten()).join(", "));
    if let Some((call, stop)) = worst.call.zip(worst.text.as_deref()) {
        text +=
            &format!("\n    {} {}", paint.red(&format!("call {call}:")), plain(stop.trim_end_matches(" (de-monitor)")));
    }
    let (command, what) = worst.file.as_ref().map_or(("sessions", &worst.session), |file| ("replay", file));
    let dashes = if what.starts_with('-') { "-- " } else { "" };
    let quoted = |word: &str| shlex::try_quote(&plain(word)).unwrap_or_default().into_owned();
    let is_database = worst.file.as_ref().is_some_and(|file| file.ends_with(".db") || file.ends_with(".sqlite"));
    let which = if is_database { format!("--session={} ", quoted(&worst.session)) } else { String::new() };
    text + &format!("\n    de-monitor {command} {which}{dashes}{}", quoted(what))
}

/// The end of a path says more than its start.
fn short(key: &str) -> String {
    let (key, too_many) = (plain(key), key.chars().count().saturating_sub(KEY_WIDTH));
    if too_many == 0 { key } else { ['…'].into_iter().chain(key.chars().skip(too_many + 1)).collect() }
}

fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>, numbers: std::ops::Range<usize>) -> String {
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

fn groups(report: &Report) -> String {
    let groups = &report.groups;
    let shown = match report.by {
        Grouping::Week => &groups[groups.len().saturating_sub(WEEKS)..],
        _ => &groups[..groups.len().min(GROUPS)],
    };
    let row = |key: &str, totals: Totals| {
        let trouble = in_trouble(totals.trouble_seconds, totals.trouble_dollars, totals.estimated_sessions > 0)
            .unwrap_or_default();
        [
            short(key),
            totals.sessions.to_string(),
            totals.calls.to_string(),
            Cost::of_totals(&totals).to_string(),
            totals.stops.to_string(),
            trouble,
        ]
    };
    let key = format!("{:?}", report.by).to_uppercase();
    let header = [&key, "SESSIONS", "CALLS", "DOLLARS", "STOPS", "IN TROUBLE"].map(String::from);
    let text = table([header].into_iter().chain(shown.iter().map(|group| row(&group.key, group.totals))), 1..5);
    match groups.len() + report.groups_left_out - shown.len() {
        0 => text,
        more => format!("{text}\n  and {more} more; --json and --html have them"),
    }
}

fn recurring(report: &Report, paint: Paint) -> Option<String> {
    let rows = report
        .recurring
        .iter()
        .take(RECURRING)
        .map(|row| [format!("{} times", row.count), format!("in {} sessions", row.sessions), row.what.clone()]);
    let title = paint.bold("Failures that keep coming back");
    (!report.recurring.is_empty()).then(|| format!("{title}\n{}", table(rows, 0..2)))
}

fn comparison(holdout: &Holdout, paint: Paint) -> String {
    let row = |name: &str, measure: &Comparison, show: fn(f64) -> String| {
        let cell = |estimate: Option<Estimate>| match estimate {
            Some(Estimate { count, value, low, high }) => {
                format!("{} ({} to {}) of {count}", show(value), show(low), show(high))
            }
            None => "-".into(),
        };
        [name.into(), cell(measure.delivered), cell(measure.withheld), cell(measure.difference)]
    };
    let rows = [
        ["", "DELIVERED", "WITHHELD", "DIFFERENCE"].map(String::from),
        row("cause went away", &holdout.cleared, |share| format!("{:.0}%", share * 100.0)),
        row("steps to the turn's end", &holdout.steps, |steps| format!("{steps:.1}")),
        row("dollars to the turn's end", &holdout.dollars, |dollars| format!("{dollars:.2}")),
    ];
    format!(
        "{}\n{}\n  {}",
        paint.bold("Do STOPs help? (95% intervals)"),
        table(rows.into_iter(), 0..0),
        holdout.conclusion
    )
}
