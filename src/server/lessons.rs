//! A project's lessons: giving them to a new session, and `/lessons`.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::{ApiError, ErrorBody};
use super::parameters::parameters;
use super::rights::Rights;
use crate::engine::facts::Facts;
use crate::engine::read::fact::Fact;
use crate::engine::session::Session;
use crate::engine::session::record::Record;
use crate::engine::view::SessionIndexEntry;
use crate::report::Whose;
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
        let look = |session: &Session| {
            let Record { lessons, identity, .. } = session.record();
            lessons.is_none().then(|| (identity.cwd.clone(), identity.user.clone()))
        };
        let Some((known, user)) = self.store.glance(id, look).await.unwrap_or(Some((None, None))) else { return };
        // What went wrong in one person's session is not for another's model.
        let whose = match facts.member.clone() {
            Some(member) => Whose::Only(member),
            None => match user.or(start.user.as_deref().map(Arc::from)) {
                // With no token, it is one person's server, and a client that names nobody is theirs.
                None if !self.config().needs_token() => Whose::Anyones,
                user => Whose::NotAnothers(user),
            },
        };
        // As the session itself will have it: a host reports its shell's present folder.
        let (told, is_hook) = (start.cwd.clone(), facts.hints.hosted);
        let Some(cwd) = (if is_hook { known.or(told) } else { told.or(known) }) else { return };
        let finding = self.lessons(Teachers { cwd, whose }, Some(id.into()));
        let found = if is_hook { tokio::time::timeout(HOOK_PATIENCE, finding).await.ok() } else { Some(finding.await) };
        facts.lessons = found.map(|lessons| lessons.into_iter().map(Learnt::lesson).collect());
    }

    async fn lessons(&self, teachers: Teachers, learner: Option<String>) -> Vec<Learnt> {
        let add = move |past: &mut Past, id: &str, card: &SessionIndexEntry| {
            if teachers.include(card) && learner.as_deref() != Some(id) {
                past.add(&card.summary);
            }
        };
        self.surveys.teaching.survey(&self.store, Past::default(), add).await.0.lessons(store::now())
    }
}

/// The sessions that lessons are drawn from.
struct Teachers {
    cwd: String,
    whose: Whose,
}

impl Teachers {
    fn asked_for(query: Option<String>, rights: &Rights) -> Result<Self, ApiError> {
        let query = query.unwrap_or_default();
        let given = |wanted: &str| parameters(&query).find(|(name, _)| name == wanted).map(|(_, value)| value);
        let cwd = given("cwd").ok_or_else(|| ApiError::bad("`cwd` is missing; it names the project's folder"))?;
        let asked = given("mine").map_or(Whose::Anyones, |user| Whose::NotAnothers(Some(user.into())));
        Ok(Self { cwd, whose: rights.narrow(asked) })
    }

    fn include(&self, card: &SessionIndexEntry) -> bool {
        card.cwd.as_ref() == Some(&self.cwd) && self.whose.includes(card.user.as_deref())
    }
}

/// Describes what [`Teachers::asked_for`] reads.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
struct TeachersInQuery {
    /// The project's folder, exactly
    cwd: String,
    /// Only from this user's sessions, and from those that name no user
    mine: Option<String>,
}

/// List a project's lessons
///
/// Whether or not its sessions are given them.
#[utoipa::path(get, path = "/lessons", params(TeachersInQuery), responses(
    (status = 200, description = "At most three", body = LessonList),
    (status = 400, description = "No folder is named", body = ErrorBody),
))]
pub(super) async fn get_lessons(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    RawQuery(query): RawQuery,
) -> Result<Json<LessonList>, ApiError> {
    Ok(Json(LessonList { lessons: app.lessons(Teachers::asked_for(query, &rights)?, None).await }))
}

/// Forget a project's lessons
///
/// Its sessions stay, in reports too.
#[utoipa::path(delete, path = "/lessons", params(TeachersInQuery), responses(
    (status = 200, description = "They are forgotten", body = Forgotten),
    (status = 400, description = "No folder is named", body = ErrorBody),
))]
pub(super) async fn delete_lessons(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    RawQuery(query): RawQuery,
) -> Result<Json<Forgotten>, ApiError> {
    let asked = Teachers::asked_for(query, &rights)?;
    app.check_owners_are_known(&rights)?;
    // Not only those behind today's lessons, whose place older ones would take.
    let add = move |teachers: &mut Vec<String>, id: &str, card: &SessionIndexEntry| {
        let account = &card.summary.account;
        let teaches = !account.forgotten && (account.first_stop.is_some() || !account.failures.is_empty());
        teachers.extend((teaches && asked.include(card)).then(|| id.into()));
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
