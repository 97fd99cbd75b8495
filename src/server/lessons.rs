//! A project's lessons: giving them to a new session, and `/lessons`.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{RawQuery, State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::error::{ApiError, ErrorBody};
use super::parameters::parameters;
use crate::engine::facts::Facts;
use crate::engine::read::fact::Fact;
use crate::engine::session::Session;
use crate::engine::view::SessionIndexEntry;
use crate::report::lessons::{Learnt, Past};
use crate::store::{self, Change};

/// Leaves most of a hook's 300 ms to its events. Each payload starts its session again, so the next one asks anew.
const HOOK_PATIENCE: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LessonList {
    /// As the folder's next session would get them.
    pub lessons: Vec<Learnt>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Forgotten {
    /// How many had a STOP or a failure to teach, and no longer do.
    pub sessions: usize,
}

impl App {
    /// Adds its project's lessons to a `session_start`, unless the session has had them or its folder is not known yet.
    pub(super) async fn add_lessons(&self, id: &str, facts: &mut Facts) {
        let Fact::Start { start, .. } = &facts.fact else { return };
        let look =
            |session: &Session| session.record().lessons.is_none().then(|| session.record().identity.cwd.clone());
        let Some(known) = self.store.glance(id, look).await.unwrap_or(Some(None)) else { return };
        // As the session itself will have it: a host reports its shell's present folder.
        let (told, is_hook) = (start.cwd.clone(), facts.hints.hosted);
        let Some(cwd) = (if is_hook { known.or(told) } else { told.or(known) }) else { return };
        let finding = self.lessons(cwd, Some(id.into()));
        let found = if is_hook { tokio::time::timeout(HOOK_PATIENCE, finding).await.ok() } else { Some(finding.await) };
        facts.lessons = found.map(|lessons| lessons.into_iter().map(Learnt::lesson).collect());
    }

    async fn lessons(&self, cwd: String, learner: Option<String>) -> Vec<Learnt> {
        let add = move |past: &mut Past, id: &str, card: &SessionIndexEntry| {
            if card.cwd.as_ref() == Some(&cwd) && learner.as_deref() != Some(id) {
                past.add(&card.summary);
            }
        };
        self.surveys.teaching.survey(&self.store, Past::default(), add).await.0.lessons(store::now())
    }
}

fn folder(query: Option<String>) -> Result<String, ApiError> {
    let cwd = parameters(&query.unwrap_or_default()).find(|(name, _)| name == "cwd");
    cwd.map(|(_, cwd)| cwd).ok_or_else(|| ApiError::bad("`cwd` is missing; it names the project's folder"))
}

/// List a project's lessons
///
/// Whether or not its sessions are given them.
#[utoipa::path(get, path = "/lessons", params(("cwd" = String, Query, description = "The project's folder, exactly")), responses(
    (status = 200, description = "At most three", body = LessonList),
    (status = 400, description = "No folder is named", body = ErrorBody),
))]
pub(super) async fn get_lessons(
    State(app): State<Arc<App>>,
    RawQuery(query): RawQuery,
) -> Result<Json<LessonList>, ApiError> {
    Ok(Json(LessonList { lessons: app.lessons(folder(query)?, None).await }))
}

/// Forget a project's lessons
///
/// Its sessions stay, in reports too.
#[utoipa::path(delete, path = "/lessons", params(("cwd" = String, Query, description = "The project's folder, exactly")), responses(
    (status = 200, description = "They are forgotten", body = Forgotten),
    (status = 400, description = "No folder is named", body = ErrorBody),
))]
pub(super) async fn delete_lessons(
    State(app): State<Arc<App>>,
    RawQuery(query): RawQuery,
) -> Result<Json<Forgotten>, ApiError> {
    let cwd = folder(query)?;
    // Not only those behind today's lessons, whose place older ones would take.
    let add = move |teachers: &mut Vec<String>, id: &str, card: &SessionIndexEntry| {
        let account = &card.summary.account;
        let teaches = !account.forgotten && (account.first_stop.is_some() || !account.failures.is_empty());
        teachers.extend((teaches && card.cwd.as_ref() == Some(&cwd)).then(|| id.into()));
    };
    let mut sessions = 0;
    for id in app.surveys.reporting.survey(&app.store, Vec::new(), add).await.0 {
        let forget =
            Change::Patch { muted: None, budget: None, wrong_stop: None, unmark_stop: None, forget_lessons: true };
        sessions += usize::from(app.store.update(&id, forget, store::now()).await.is_some());
        tokio::task::coop::consume_budget().await;
    }
    Ok(Json(Forgotten { sessions }))
}
