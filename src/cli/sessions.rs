//! `sessions`, `mute` and `unmute`: `/sessions` for a terminal.

use std::io::Write;

use anyhow::{Context, Result, bail};
use comfy_table::Table;
use serde_json::{Value, json};

use super::client::{Client, escape};
use super::options::ServerOptions;
use super::terminal::{Paint, ago, counted, describe_stop, plain, score, sparkline};
use crate::engine::record::Stop;
use crate::engine::signals::Axis;
use crate::engine::view::SessionView;
use crate::server::listing::SessionList;

#[derive(clap::Args)]
pub struct ListArgs {
    /// A session's id, or the start of it; without one, all are listed
    id: Option<String>,
    /// Print the server's JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerOptions,
}

#[derive(clap::Args)]
pub struct MuteArgs {
    /// A session's id, or the start of it [default: this folder's latest session]
    id: Option<String>,
    #[command(flatten)]
    server: ServerOptions,
}

pub fn list(args: ListArgs) -> Result<()> {
    let client = args.server.client();
    let path =
        args.id.as_deref().map(|id| resolve(&client, id)).transpose()?.map(|id| format!("/sessions/{}", escape(&id)));
    let text = match (&path, args.json) {
        (Some(path), true) => client.get::<Value>(path)?.to_string(),
        (Some(path), false) => detail(
            &client.get(path)?,
            serde_json::from_value(client.get::<Value>(&format!("{path}/timeline"))?["stops"].take())?,
        ),
        (None, true) => serde_json::to_string(&all_pages(&client, "")?)?,
        (None, false) => table(&client.get("/sessions")?),
    };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn mute(args: MuteArgs, muted: bool) -> Result<()> {
    let client = args.server.client();
    let id = args.id.map_or_else(|| latest_here(&client), |id| resolve(&client, &id))?;
    client.send("PATCH", &format!("/sessions/{}", escape(&id)), json!({ "muted": muted }).to_string().as_bytes())?;
    let state = if muted { "muted: it is still scored, and nothing is injected" } else { "no longer muted" };
    Ok(writeln!(std::io::stdout(), "Session {} is {state}.", plain(&id))?)
}

fn all_pages(client: &Client, filter: &str) -> Result<SessionList> {
    let page = |cursor: &str| client.get::<SessionList>(&format!("/sessions?limit=1000&cursor={cursor}&{filter}"));
    let mut list = page("")?;
    while let Some(cursor) = list.next.take() {
        let more = page(&cursor)?;
        list.sessions.extend(more.sessions);
        list.next = more.next;
    }
    Ok(list)
}

fn resolve(client: &Client, prefix: &str) -> Result<String> {
    let found = all_pages(client, &format!("q={}", escape(prefix)))?.sessions.into_iter().map(|view| view.session);
    let mut ids: Vec<_> = found.filter(|id| id.starts_with(prefix)).collect();
    ids.sort();
    match &ids[..] {
        [] => bail!("no session's id begins with {prefix:?}; `de-monitor sessions` lists them"),
        [only] => Ok(only.clone()),
        [exact, ..] if exact == prefix => Ok(exact.clone()),
        [first, second, ..] => {
            bail!("{} sessions begin with {prefix:?}, such as {first:?} and {second:?}; give more of the id", ids.len())
        }
    }
}

/// The latest session in this folder, else in the nearest folder above it that has one.
fn latest_here(client: &Client) -> Result<String> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    for folder in here.ancestors() {
        let list: SessionList =
            client.get(&format!("/sessions?sort=last_seen&limit=1&cwd={}", escape(&folder.to_string_lossy())))?;
        if let Some(view) = list.sessions.into_iter().next() {
            return Ok(view.session);
        }
    }
    bail!("no session has run in {}; give an id from `de-monitor sessions`", here.display())
}

fn cause(view: &SessionView) -> &str {
    view.stall.as_deref().or(view.findings.first().map(|finding| finding.detail.as_str())).unwrap_or_default()
}

fn status(view: &SessionView) -> String {
    format!("{}{}", view.status.name(), if view.muted { ", muted" } else { "" })
}

fn table(list: &SessionList) -> String {
    if list.sessions.is_empty() {
        return "No sessions yet. `de-monitor doctor` tells whether an agent is wired.".into();
    }
    let mut table = Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(["SESSION", "STATUS", "HEALTH", "CALLS", "STOPS", "SEEN", "FOLDER", "CAUSE"]);
    for view in &list.sessions {
        let folder = view
            .cwd
            .as_deref()
            .unwrap_or_default()
            .rsplit(['/', '\\'])
            .find(|name| !name.is_empty())
            .unwrap_or_default();
        let numbers = [score(view.health), view.calls.to_string(), view.stops.to_string(), ago(&view.last_seen)];
        table.add_row(
            [plain(&view.session), status(view)].into_iter().chain(numbers).chain([plain(folder), plain(cause(view))]),
        );
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 1)));
    let rest = list.counts.values().sum::<u64>().saturating_sub(list.sessions.len() as u64);
    table.trim_fmt() + &if rest > 0 { format!("\nand {rest} more; --json lists them all") } else { String::new() }
}

fn detail(view: &SessionView, stops: Vec<Stop>) -> String {
    let paint = Paint::for_stdout();
    let place = [&view.host, &view.cwd]
        .into_iter()
        .flatten()
        .cloned()
        .chain(view.labels.iter().map(|(key, value)| format!("{key}={value}")));
    let mut lines = vec![
        format!("{}  {}, last seen {}", paint.bold(&plain(&view.session)), status(view), ago(&view.last_seen)),
        plain(&place.collect::<Vec<_>>().join("  ")),
        format!("health {}, lowest {}  {}", score(view.health), score(view.min_health), sparkline(&view.trend, paint)),
        [(view.steps, "step"), (view.calls, "call"), (view.errors, "error"), (view.tokens, "uncached token")]
            .map(|(count, noun)| counted(count, noun))
            .join(", "),
        view.budget.map(|budget| format!("budget left: {}", budget.remaining.to_pairs())).unwrap_or_default(),
        view.stall.as_deref().map(plain).unwrap_or_default(),
    ];
    lines.retain(|line| !line.is_empty());
    for axis in Axis::all() {
        let finding = view.findings.iter().find(|finding| finding.axis == axis).map(|finding| plain(&finding.detail));
        lines.push(format!("  {axis:16} {:.2}  {}", view.axes[axis], finding.unwrap_or_default()).trim_end().into());
    }
    lines.extend(stops.iter().map(|stop| describe_stop(stop, paint)));
    lines.extend(
        view.notes.iter().map(|note| format!("Note at call {}, {}: {}", note.call, note.axis, plain(&note.detail))),
    );
    lines.join("\n")
}
