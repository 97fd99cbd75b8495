//! What is built into the binary: the dashboard, and the API's description.

use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};

use super::assets;
use super::error::ApiError;
use super::{events, health, hooks, lessons, listing, report, sessions, stream};
use crate::engine::session::verdict::Alert;

/// Should a client's text ever reach the page as markup, it can run and load nothing.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

#[derive(OpenApi)]
#[openapi(
    paths(
        events::post_events,
        hooks::post_hook,
        super::traces::post_traces,
        listing::list_sessions,
        sessions::get_session,
        sessions::patch_session,
        sessions::delete_session,
        sessions::get_timeline,
        super::runs::put_run,
        super::runs::delete_run,
        report::get_report,
        lessons::get_lessons,
        lessons::delete_lessons,
        stream::get_stream,
        super::settings::get_config,
        health::get_health,
        health::get_metrics,
        get_openapi,
        get_dashboard,
    ),
    components(schemas(Alert)),
    security((), ("token" = [])),
)]
struct Api;

/// Get this description
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
pub async fn get_openapi() -> Json<utoipa::openapi::OpenApi> {
    let mut api = Api::openapi();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    Json(api)
}

/// Open the dashboard
#[utoipa::path(get, path = "/", security(()), responses((status = 200, description = "The page", content_type = "text/html", body = String)))]
pub async fn get_dashboard() -> Response {
    page("text/html; charset=utf-8", include_str!("dashboard/index.html"))
}

pub async fn get_asset(name: Result<Path<String>, PathRejection>) -> Result<Response, ApiError> {
    let (kind, content) = assets::find(&name?.0).ok_or(ApiError(StatusCode::NOT_FOUND, "no such file".into()))?;
    Ok(page(kind, content))
}

fn page(kind: &'static str, content: impl IntoResponse) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, content).into_response()
}
