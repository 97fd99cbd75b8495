//! A report on one screen.

use super::holdout;
use crate::cli::cost::{self, Cost};
use crate::cli::terminal::{Paint, counted, dollars, plain, short_id, table};
use crate::report::{Costly, Group, Incidents, Report, Totals, UNKNOWN, Wasted, Worst};

const COSTLIEST: usize = 3;
const WORST: usize = 2;
const GROUPS: usize = 4;
const DATES: usize = 14;
const RECURRING: usize = 3;
const INCIDENTS: usize = 2;
const KEY_WIDTH: usize = 40;

/// `opener` is a command that opens a session.
pub fn of(report: &Report, opener: &str, paint: Paint) -> String {
    let parts = [
        Some(totals(report, paint)),
        waste(report, paint),
        costliest(report, paint),
        Some(groups(report, paint)),
        recurring(report, paint),
        Some(trouble(report, paint)),
        report.outcomes.holdout.as_ref().map(|comparison| holdout::comparison(comparison, paint)),
        Some(format!(
            "To see inside a session: {opener}\n--json and --html list more, and say how each figure is counted."
        )),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

/// The period and the filters, in words that follow "sessions".
pub fn scope(report: &Report) -> String {
    let (from, to) = (report.since.as_ref().or(report.first.as_ref()), report.last.as_ref());
    let period = match (from.map(|time| date(time)), report.until.as_deref().map(date), to.map(|time| date(time))) {
        (Some(from), Some(until), _) => format!(" from {from} until {until}"),
        (None, Some(until), _) => format!(" until {until}"),
        (Some(from), None, _) if report.since.is_some() => format!(" since {from}"),
        (Some(from), None, Some(to)) if from != to => format!(" from {from} to {to}"),
        (Some(day), None, _) => format!(" on {day}"),
        (None, None, _) => String::new(),
    };
    if report.filters.is_empty() { period } else { format!("{period} with {}", plain(&report.filters.join(" and "))) }
}

fn date(time: &str) -> String {
    plain(time.split('T').next().unwrap_or_default())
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

fn totals(report: &Report, paint: Paint) -> String {
    let total = report.total;
    let (sessions, calls) = (counted(total.sessions, "session"), counted(total.calls, "call"));
    let cost = Cost::of_totals(&total);
    let cost = if cost.is_unknown() { "cost unknown".into() } else { format!("{cost} at list prices") };
    let mut lines = vec![paint.bold(&format!("{sessions}{}: {cost}, {calls}.", scope(report)))];
    lines.extend(report.previous.map(|before| match before.sessions {
        0 => "The period before has no sessions.".into(),
        sessions => format!(
            "The period before: {}{}, {}, {} with a STOP, {}.",
            Cost::of_totals(&before),
            change(total.dollars, before.dollars).map(|change| format!(" (now {change})")).unwrap_or_default(),
            counted(sessions, "session"),
            before.stopped_sessions,
            counted(before.dead_turns, "dead turn")
        ),
    }));
    lines.extend(cost::legend(&report.estimated_models, &report.unpriced_models));
    if total.unpriced_sessions > 0 && report.unpriced_models.is_empty() {
        lines.push(format!("+ leaves out {} with no usage in the log.", counted(total.unpriced_sessions, "session")));
    }
    lines.join("\n")
}

fn change(now: f64, before: f64) -> Option<String> {
    (before > 0.0).then(|| format!("{:+.0}%", 100.0 * (now / before - 1.0)))
}

fn waste(report: &Report, paint: Paint) -> Option<String> {
    let entry = |row: &Wasted| {
        let share = 100.0 * row.dollars / report.total.dollars;
        let share = if share < 0.5 { "<1%".into() } else { format!("{share:.0}%") };
        let worst = Vec::from_iter(row.sessions.iter().take(2).map(|costly| id(&costly.session))).join(", ");
        format!(
            "  {:>9} {share:>4}  {} (worst: {worst})\n{:18}{}",
            dollars(row.dollars),
            plain(&row.what),
            "",
            plain(&row.advice)
        )
    };
    let rows = report.waste.iter().map(entry).reduce(|all, row| all + "\n" + &row)?;
    let title = paint.bold("Where the money went");
    Some(format!("{title} (what was spent, not what could be saved; the kinds overlap)\n{rows}"))
}

fn costliest(report: &Report, paint: Paint) -> Option<String> {
    let row = |costly: &Costly| {
        let cost = Cost { dollars: costly.dollars, is_estimate: costly.estimated, is_partial: false };
        let (day, model) = (costly.date.as_deref().map(date), costly.model.as_deref().map(short));
        let calls = counted(costly.calls, "call");
        [
            cost.to_string(),
            id(&costly.session),
            day.unwrap_or_default(),
            calls,
            model.unwrap_or_default(),
            place(&costly.repo),
        ]
    };
    let rows = table(report.costliest.iter().take(COSTLIEST).map(row), &[0, 3]);
    (!report.costliest.is_empty()).then(|| format!("{}\n{rows}", paint.bold("Costliest sessions")))
}

fn id(session: &str) -> String {
    plain(short_id(session))
}

fn place(repo: &str) -> String {
    if repo == UNKNOWN { String::new() } else { short(repo) }
}

/// The end of a path says more than its start.
fn short(key: &str) -> String {
    let (key, too_many) = (plain(key), key.chars().count().saturating_sub(KEY_WIDTH));
    if too_many == 0 { key } else { ['…'].into_iter().chain(key.chars().skip(too_many + 1)).collect() }
}

fn groups(report: &Report, paint: Paint) -> String {
    let mut shown = Vec::from_iter(&report.groups);
    if matches!(&*report.by, "day" | "week") {
        shown.drain(..shown.len().saturating_sub(DATES));
    } else {
        shown.sort_by(|a, b| b.totals.dollars.total_cmp(&a.totals.dollars));
        shown.truncate(GROUPS);
    }
    let row = |Group { key, totals, previous }: &&Group| {
        let before = previous
            .map(|before: Totals| if before.sessions > 0 { Cost::of_totals(&before).to_string() } else { "-".into() });
        let counts = [totals.sessions, totals.stops, totals.dead_turns].map(|count| count.to_string());
        let [sessions, stops, dead_turns] = counts;
        [short(key), sessions, stops, dead_turns, Cost::of_totals(totals).to_string(), before.unwrap_or_default()]
    };
    let title = match report.groups.len() + report.groups_left_out {
        all if all > shown.len() => format!("By {}, {} of {all}", plain(&report.by), shown.len()),
        _ => format!("By {}", plain(&report.by)),
    };
    let before = if shown.iter().any(|group| group.previous.is_some()) { "before" } else { "" };
    let header = [&title, "sessions", "STOPs", "dead turns", "dollars", before].map(String::from);
    let text = table([header].into_iter().chain(shown.iter().map(row)), &[1, 2, 3, 4, 5]);
    // The title stands out to the left, as the others do.
    text.replacen(&format!("  {title}"), &format!("{}  ", paint.bold(&title)), 1)
}

fn recurring(report: &Report, paint: Paint) -> Option<String> {
    let mut rows = Vec::from_iter(&report.recurring);
    rows.sort_by(|a, b| b.dollars.total_cmp(&a.dollars));
    let rows = rows.into_iter().take(RECURRING).map(|row| {
        let cost = if row.dollars > 0.0 { dollars(row.dollars) } else { String::new() };
        [cost, counted(row.count, "time"), plain(&format!("{}: \"{}\"", row.what, row.advice))]
    });
    let title = paint.bold("Failures that keep coming back");
    (!report.recurring.is_empty()).then(|| format!("{title}, each with a line for AGENTS.md\n{}", table(rows, &[0, 1])))
}

fn trouble(report: &Report, paint: Paint) -> String {
    let total = report.total;
    let mut lines = vec![match total.stopped_sessions {
        0 => format!("{} That is usual: most sessions never do.", paint.bold("None had cause for a STOP.")),
        stopped => {
            let cost = in_trouble(total.trouble_seconds, total.trouble_dollars, total.estimated_sessions > 0);
            let cost = cost.map(|cost| format!(", with {cost} in trouble")).unwrap_or_default();
            let title = paint.bold(&format!("{} had cause for a STOP", counted(stopped, "session")));
            format!("{title} ({} in all){cost}", total.stops)
        }
    }];
    lines.extend(report.worst.iter().take(WORST).map(stopped_session));
    for (title, rows) in [("Turns that died", &report.dead_turns), ("Rules that were broken", &report.broken_rules)] {
        let row = |row: &Incidents| {
            let (times, sessions) = (counted(row.count, "time"), counted(row.sessions, "session"));
            format!("  {}: {times} in {sessions}; most in {}", plain(&row.name), id(&row.session))
        };
        let more =
            if rows.len() > INCIDENTS + 1 { format!(", {INCIDENTS} of {} kinds", rows.len()) } else { String::new() };
        lines.extend((!rows.is_empty()).then(|| paint.bold(title) + &more));
        lines.extend(rows.iter().take(if more.is_empty() { rows.len() } else { INCIDENTS }).map(row));
    }
    lines.join("\n")
}

fn stopped_session(worst: &Worst) -> String {
    let cause =
        worst.call.zip(worst.detail.as_deref()).map(|(call, detail)| format!(", at call {call}: {}", plain(detail)));
    format!("  {}{}", id(&worst.session), cause.unwrap_or_default())
}
