//! `sessions`, `mute` and `unmute`: `/sessions` for a terminal.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use comfy_table::Table;
use serde_json::{Value, json};

use super::client::{Client, escape, mine};
use super::cost::{self, Cost};
use super::options::ServerOptions;
use super::terminal::{Paint, ago, counted, describe_stop, plain, score, sparkline};
use crate::config::environment;
use crate::engine::session::record::Stop;
use crate::engine::signals::Axis;
use crate::engine::view::SessionView;
use crate::server::listing::SessionList;

const OWN_AXES_LISTED: usize = 2;

#[derive(clap::Args)]
pub struct ListArgs {
    /// A session's id, or the start of it; without one, all are listed
    id: Option<String>,
    /// Print the server's JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    filters: Filters,
}

/// Those of `GET /sessions`. The server checks their values.
#[derive(clap::Args)]
#[group(conflicts_with = "id", multiple = true)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Everyone's that your token may see [default: only your own]
    #[arg(long)]
    all: bool,
    /// Of this user
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Of this repository, as a report names it
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// healthy, degraded, stalled, idle or ended; several with commas
    #[arg(long)]
    status: Option<String>,
    /// With this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    label: Vec<String>,
    /// Of this host
    #[arg(long)]
    host: Option<String>,
    /// Begun in this folder
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
    /// Only those that had a STOP
    #[arg(long)]
    stopped: bool,
    /// Only those that are muted
    #[arg(long)]
    muted: bool,
    /// With this text in the id, folder, repository, user, host or a label
    #[arg(long, short = 'q', value_name = "TEXT")]
    search: Option<String>,
    /// Last seen since: RFC 3339, Unix time, or a span such as 90m or 2d
    #[arg(long, value_name = "TIME|SPAN")]
    since: Option<String>,
    /// health, trouble, min_health or last_seen [default: health]
    #[arg(long, value_name = "KEY")]
    sort: Option<String>,
    /// At most so many, up to 1000 [default: 100, and all with --json]
    #[arg(long, value_name = "COUNT")]
    limit: Option<u32>,
}

impl Filters {
    fn query(&self) -> String {
        // A path from the root may be another machine's, and is taken as it is.
        let here = |cwd: &String| {
            Some(dunce::canonicalize(cwd).ok().filter(|_| Path::new(cwd).is_relative())?.to_str()?.into())
        };
        let (cwd, limit) =
            (self.cwd.as_ref().and_then(here).or(self.cwd.clone()), self.limit.map(|limit| limit.to_string()));
        let single = [
            ("status", &self.status),
            ("user", &self.user),
            ("repo", &self.repo),
            ("host", &self.host),
            ("cwd", &cwd),
            ("stopped", &self.stopped.then(|| "true".into())),
            ("muted", &self.muted.then(|| "true".into())),
            ("q", &self.search),
            ("since", &self.since),
            ("sort", &self.sort),
            ("limit", &limit),
        ];
        let given = single.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let labels = self.label.iter().map(|label| ("label", label));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given.chain(labels)).finish()
    }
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
    let path = args
        .id
        .as_deref()
        .map(|id| resolve(&client, id, ""))
        .transpose()?
        .map(|id| format!("/sessions/{}", escape(&id)));
    let (filters, is_everyones) = (args.filters.query(), args.filters.all || args.filters.user.is_some());
    let query = if is_everyones { filters.clone() } else { format!("{}&{filters}", mine()) };
    let first_page = || client.get::<SessionList>(&format!("/sessions?{query}"));
    let text = match (&path, args.json) {
        (Some(path), true) => client.get::<Value>(path)?.to_string(),
        (Some(path), false) => detail(
            &client.get(path)?,
            serde_json::from_value(client.get::<Value>(&format!("{path}/timeline"))?["stops"].take())?,
        ),
        (None, true) if args.filters.limit.is_some() => serde_json::to_string(&first_page()?)?,
        (None, true) => serde_json::to_string(&all_pages(&client, &query)?)?,
        (None, false) => match first_page()? {
            list if !list.sessions.is_empty() => table(&list, args.filters.status.as_deref()),
            _ if !is_everyones && !client.get::<SessionList>(&format!("/sessions?{filters}"))?.sessions.is_empty() => {
                "None of your own sessions matches. With --all, other people's are listed too.".into()
            }
            _ if filters.is_empty() => "No sessions yet. `de-monitor doctor` tells whether an agent is wired.".into(),
            _ => "No session matches.".into(),
        },
    };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn mute(args: MuteArgs, muted: bool) -> Result<()> {
    let client = args.server.client();
    let id = match args.id {
        None => latest_here(&client)?,
        // Only its whole id names another person's session.
        Some(id) if client.get::<Value>(&format!("/sessions/-?session={}", escape(&id))).is_ok() => id,
        Some(prefix) => resolve(&client, &prefix, &mine())?,
    };
    client.send("PATCH", &format!("/sessions/{}", escape(&id)), json!({ "muted": muted }).to_string().as_bytes())?;
    let state = if muted { "muted: it is still scored, but its agent is sent nothing" } else { "no longer muted" };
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

fn resolve(client: &Client, prefix: &str, filter: &str) -> Result<String> {
    let found =
        all_pages(client, &format!("q={}&{filter}", escape(prefix)))?.sessions.into_iter().map(|view| view.session);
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

/// This person's latest session in this folder, else in the nearest folder above it that has one.
fn latest_here(client: &Client) -> Result<String> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    for folder in here.ancestors() {
        let list: SessionList = client.get(&format!(
            "/sessions?sort=last_seen&limit=1&cwd={}&{}",
            escape(&folder.to_string_lossy()),
            mine()
        ))?;
        if let Some(view) = list.sessions.into_iter().next() {
            return Ok(view.session);
        }
    }
    bail!("no session of yours has run in {}; give an id from `de-monitor sessions`", here.display())
}

fn cause(view: &SessionView) -> String {
    let trouble =
        view.stall.as_ref().or(view.turn_failure.as_ref()).or(view.findings.first().map(|finding| &finding.detail));
    Vec::from_iter(trouble.cloned().into_iter().chain(unseen(view))).join(" ")
}

pub fn unseen(view: &SessionView) -> Option<String> {
    let names = Vec::from_iter(view.blind.iter().map(|spot| spot.name())).join(", ");
    (!names.is_empty()).then(|| format!("Blind to {names}."))
}

fn status(view: &SessionView) -> String {
    format!("{}{}", view.status.name(), if view.muted { ", muted" } else { "" })
}

fn cost(view: &SessionView) -> String {
    Cost::of_session(view).to_string()
}

fn legend(views: &[SessionView]) -> Option<String> {
    let estimated = views.iter().flat_map(|view| &view.estimated_models);
    cost::legend(estimated, views.iter().flat_map(|view| &view.unpriced_models)).reduce(|all, line| all + "\n" + &line)
}

/// The highest few, as a project may have dozens.
fn own_axes(view: &SessionView) -> String {
    let mut axes = Vec::from_iter(&view.custom_axes);
    axes.sort_by(|a, b| b.1.total_cmp(a.1));
    Vec::from_iter(axes.iter().take(OWN_AXES_LISTED).map(|(name, level)| format!("{} {level:.2}", plain(name))))
        .join(", ")
}

/// `statuses` are those that were asked for, if not all.
fn table(list: &SessionList, statuses: Option<&str>) -> String {
    let has_own_axes = list.sessions.iter().any(|view| !view.custom_axes.is_empty());
    let has_users = list.sessions.iter().any(|view| view.user.is_some() && view.user != environment::user());
    let header = ["SESSION", "STATUS", "HEALTH", "CALLS", "STOPS", "DOLLARS", "ACTIVE", "FOLDER"];
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(
        header
            .into_iter()
            .chain(has_users.then_some("USER"))
            .chain(has_own_axes.then_some("OWN AXES"))
            .chain(["CAUSE"]),
    );
    for view in &list.sessions {
        let folder = view
            .cwd
            .as_deref()
            .unwrap_or_default()
            .rsplit(['/', '\\'])
            .find(|name| !name.is_empty())
            .unwrap_or_default();
        let numbers =
            [score(view.health), view.calls.to_string(), view.stops.to_string(), cost(view), ago(&view.last_active)];
        let cells = [plain(&view.session), status(view)].into_iter().chain(numbers).chain([plain(folder)]);
        let cells = cells.chain(has_users.then(|| plain(view.user.as_deref().unwrap_or_default())));
        table.add_row(cells.chain(has_own_axes.then(|| own_axes(view))).chain([plain(&cause(view))]));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 1)));
    let is_wanted = |status: &str| statuses.is_none_or(|statuses| statuses.split(',').any(|wanted| wanted == status));
    let all: u64 = list.counts.iter().filter(|(status, _)| is_wanted(status)).map(|(_, count)| count).sum();
    let rest = all.saturating_sub(list.sessions.len() as u64);
    let more = (rest > 0).then(|| format!("and {rest} more; --json lists them all"));
    let hint = "`de-monitor sessions ID` says what would mend a blind session.";
    let hint = list.sessions.iter().any(|view| !view.blind.is_empty()).then(|| hint.into());
    Vec::from_iter([Some(table.trim_fmt()), more, hint, legend(&list.sessions)].into_iter().flatten()).join("\n")
}

fn detail(view: &SessionView, stops: Vec<Stop>) -> String {
    let paint = Paint::for_stdout();
    let place = [&view.host, &view.cwd, &view.repo, &view.user]
        .into_iter()
        .flatten()
        .cloned()
        .chain(view.labels.iter().map(|(key, value)| format!("{key}={value}")));
    let mut lines = vec![
        format!("{}  {}, last active {}", paint.bold(&plain(&view.session)), status(view), ago(&view.last_active)),
        plain(&place.collect::<Vec<_>>().join("  ")),
        format!("health {}, lowest {}  {}", score(view.health), score(view.min_health), sparkline(&view.trend, paint)),
        [(view.steps, "step"), (view.calls, "call"), (view.errors, "error"), (view.tokens, "uncached token")]
            .map(|(count, noun)| counted(count, noun))
            .join(", ")
            + ", "
            + if Cost::of_session(view).is_unknown() { "cost " } else { "" }
            + &cost(view),
        legend(std::slice::from_ref(view)).unwrap_or_default(),
        view.budget.map(|budget| format!("budget left: {}", budget.remaining.to_pairs())).unwrap_or_default(),
        view.stall.as_deref().or(view.turn_failure.as_deref()).map(plain).unwrap_or_default(),
        unseen(view)
            .zip(view.blind_advice.as_deref())
            .map(|(what, advice)| format!("{what} {}", plain(advice)))
            .unwrap_or_default(),
    ];
    lines.retain(|line| !line.is_empty());
    for axis in Axis::all() {
        let finding = view.findings.iter().find(|finding| finding.axis == axis).map(|finding| plain(&finding.detail));
        lines.push(format!("  {axis:16} {:.2}  {}", view.axes[axis], finding.unwrap_or_default()).trim_end().into());
    }
    for (name, level) in &view.custom_axes {
        let space = view.spaces.get(name).map(|space| format!("  ({})", plain(space))).unwrap_or_default();
        lines.push(format!("  {:16} {level:.2}{space}", plain(name)));
    }
    lines.extend(stops.iter().map(|stop| describe_stop(stop, paint)));
    lines.extend(
        view.open_alerts.iter().map(|alert| format!("Alert {}: it {}", alert.kind.name(), plain(&alert.detail))),
    );
    lines.extend(
        view.notes.iter().map(|note| format!("Note at call {}, {}: {}", note.call, note.axis, plain(&note.detail))),
    );
    lines.join("\n")
}
