//! `GET /sessions`: filters, order and pages.
//!
//! It looks only at each session's small card, and builds views for the one page.

use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::{Extension, Json};
use enum_map::EnumMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::error::{ApiError, ErrorBody};
use super::parameters::{self, parameters};
use super::rights::Rights;
use crate::engine::session::verdict::Status;
use crate::engine::view::{SessionIndexEntry, SessionView};
use crate::report::filter::{self, Filter};
use crate::store;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
/// After a day, neither a killed agent's open turn nor a run that finished badly is news, or should head the list.
const NEWS_MS: u64 = 24 * 3600 * 1000;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SessionList {
    pub sessions: Vec<SessionView>,
    /// The `cursor` of the next page, or `null` on the last.
    pub next: Option<String>,
    /// How many sessions have each status, under every filter but `status`.
    pub counts: BTreeMap<String, u64>,
    /// The query's parameters that mean nothing here, and so were not applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_parameters: Vec<String>,
}

#[derive(Clone, Copy, Default)]
enum Sort {
    #[default]
    Health,
    /// As `Health`, with the runs that have lately finished badly ahead of the healthy ones.
    Trouble,
    MinHealth,
    LastSeen,
}

/// What sessions are ordered by, before their ids.
type Rank = [u64; 3];

#[derive(Default)]
struct Query {
    statuses: Vec<Status>,
    filter: Filter,
    text: Option<String>,
    since: u64,
    sort: Sort,
    limit: usize,
    after: Option<(Rank, String)>,
}

pub(super) fn status_now(status: Status, last_seen: u64, now: u64) -> Status {
    if status == Status::Stalled && now.saturating_sub(last_seen) > NEWS_MS { Status::Idle } else { status }
}

/// List sessions, the worst live ones first
#[utoipa::path(get, path = "/sessions", params(
    ("status" = Option<String>, Query, description = "healthy, degraded, stalled, idle or ended; several with commas"),
    parameters::Filters,
    ("q" = Option<String>, Query, description = "Text within the id, folder, repository, user, host or a label; key=value must be a whole label"),
    ("since" = Option<String>, Query, description = "Last seen since: a date, RFC 3339, Unix time, or a span such as 90m or 2d"),
    ("sort" = Option<String>, Query, description = "health (the default), trouble, min_health or last_seen"),
    ("limit" = Option<u32>, Query, minimum = 1, maximum = 1000, description = "100 by default"),
    ("cursor" = Option<String>, Query, description = "The `next` of the page before"),
), responses(
    (status = 200, description = "One page", body = SessionList),
    (status = 400, description = "A parameter is malformed", body = ErrorBody),
))]
pub(super) async fn list_sessions(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    RawQuery(query): RawQuery,
) -> Result<Json<SessionList>, ApiError> {
    let now = store::now();
    let mut query = Query::parse(&query.unwrap_or_default(), now).map_err(ApiError::bad)?;
    query.filter.whose = rights.narrow(query.filter.whose);
    if query.filter.needs_summaries() {
        app.store.wait_for_summaries().await;
    }
    // One more than a page, to know whether there is another.
    let (mut first, mut counts) = (BinaryHeap::<(Rank, String, u8)>::new(), EnumMap::<Status, u64>::default());
    let consider = |id: &str, card: &SessionIndexEntry| {
        if !query.matches(id, card) {
            return;
        }
        let status = status_now(card.status, card.last_seen, now);
        counts[status] += 1;
        let place = (query.rank(card, status, now), id);
        let wanted = query.statuses.is_empty() || query.statuses.contains(&status);
        let on_page = first.len() <= query.limit || first.peek().is_some_and(|(rank, id, _)| place < (*rank, id));
        if wanted && on_page && query.after.as_ref().is_none_or(|(rank, id)| place > (*rank, id)) {
            first.push((place.0, id.into(), status as u8));
            if first.len() > query.limit + 1 {
                first.pop();
            }
        }
    };
    app.store.scan(consider).await;
    let mut page = first.into_sorted_vec();
    let more = page.len() > query.limit;
    page.truncate(query.limit);
    let next = page.last().filter(|_| more).map(|([a, b, c], id, _)| format!("{a}.{b}.{c}.{}", hex(id)));
    let mut sessions = app.store.views(page.iter().map(|(_, id, _)| id.clone()).collect()).await;
    for view in sessions.iter_mut().filter(|view| view.status == Status::Stalled) {
        view.status = page
            .iter()
            .find(|(_, id, _)| *id == view.session)
            .map_or(view.status, |(.., status)| Status::ALL[usize::from(*status)]);
    }
    Ok(Json(SessionList {
        sessions,
        next,
        counts: counts.into_iter().map(|(status, count)| (status.name().into(), count)).collect(),
        unknown_parameters: query.filter.unknown,
    }))
}

impl Query {
    fn parse(query: &str, now: u64) -> Result<Self, String> {
        let mut parsed = Self { limit: DEFAULT_LIMIT, ..Self::default() };
        for (name, value) in parameters(query) {
            match &*name {
                "status" => {
                    let status = |name| Status::ALL.into_iter().find(|status| status.name() == name);
                    let statuses: Option<Vec<_>> = value.split(',').map(status).collect();
                    parsed
                        .statuses
                        .extend(statuses.ok_or("`status` must be healthy, degraded, stalled, idle or ended")?);
                }
                "q" => parsed.text = Some(value.to_lowercase()),
                "since" => parsed.since = filter::time(&name, &value, now)?,
                "sort" => {
                    parsed.sort = match &*value {
                        "health" => Sort::Health,
                        "trouble" => Sort::Trouble,
                        "min_health" => Sort::MinHealth,
                        "last_seen" => Sort::LastSeen,
                        _ => return Err("`sort` must be health, trouble, min_health or last_seen".into()),
                    }
                }
                "limit" => {
                    parsed.limit = value
                        .parse()
                        .ok()
                        .filter(|limit| (1..=MAX_LIMIT).contains(limit))
                        .ok_or("`limit` must be from 1 to 1000")?
                }
                "cursor" => {
                    parsed.after = Some(cursor(&value).ok_or("`cursor` must be the `next` of an earlier page")?)
                }
                _ => parsed.filter.read(&name, &value, now)?,
            }
        }
        Ok(parsed)
    }

    fn matches(&self, id: &str, card: &SessionIndexEntry) -> bool {
        card.last_seen >= self.since
            && self.filter.matches(card)
            && self.text.as_ref().is_none_or(|text| mentions(id, card, text))
    }

    fn rank(&self, card: &SessionIndexEntry, status: Status, now: u64) -> Rank {
        let (age, level) = (u64::MAX - card.last_active(), |health: f64| (health * 1e4).round() as u64);
        let is_bad_news = || now.saturating_sub(card.last_active()) <= NEWS_MS && card.went_badly();
        match (self.sort, status) {
            (Sort::MinHealth, _) => [0, level(card.min_health), 0],
            (Sort::LastSeen, _) => [0, 0, age],
            // Live ones ignore their age, or every event would reorder them under the reader's eyes.
            (_, Status::Degraded) => [0, level(card.health), 0],
            (_, Status::Stalled) => [1, 0, age],
            (_, Status::Healthy) => [3, level(card.health), 0],
            (Sort::Trouble, _) if is_bad_news() => [2, level(card.min_health), u64::MAX - card.summary.stops],
            (_, Status::Idle) => [4, 0, age],
            _ => [5, 0, age],
        }
    }
}

/// `text` is in lower case. `job=1` names a label, and so must not find `job=10`.
fn mentions(id: &str, card: &SessionIndexEntry, text: &str) -> bool {
    let is_pair = text.split_once('=').is_some_and(|(key, value)| !key.is_empty() && !value.is_empty());
    let mut labels = card.labels.iter().map(|(key, value)| format!("{key}={value}").to_lowercase());
    let mut names = [Some(id), card.cwd.as_deref(), card.repo.as_deref(), card.user.as_deref(), card.host.as_deref()]
        .into_iter()
        .flatten();
    names.any(|name| name.to_lowercase().contains(text))
        || labels.any(|label| if is_pair { label == text } else { label.contains(text) })
}

/// So that a cursor can go into a query as it is.
fn hex(id: &str) -> String {
    id.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn cursor(text: &str) -> Option<(Rank, String)> {
    let [a, b, c, id] = text.split('.').collect::<Vec<_>>()[..] else { return None };
    let bytes =
        (0..id.len()).step_by(2).map(|at| u8::from_str_radix(id.get(at..at + 2)?, 16).ok()).collect::<Option<_>>()?;
    Some(([a.parse().ok()?, b.parse().ok()?, c.parse().ok()?], String::from_utf8(bytes).ok()?))
}
