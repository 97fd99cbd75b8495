//! Admits a request, and takes it to its route.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::{Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use futures_util::FutureExt;
use hyper::body::Incoming;
use tower::{Layer, ServiceExt};

use super::error::ApiError;
use super::rights::Rights;
use super::socket::Peer;
use super::{
    App, access, events, health, hooks, lessons, listing, pages, report, runs, sessions, settings, stream, traces,
};

pub fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/events", post(events::post_events))
        .route("/hooks/{host}", post(hooks::post_hook))
        .route(traces::PATH, post(traces::post_traces))
        .route("/sessions", get(listing::list_sessions))
        .route(
            "/sessions/{id}",
            get(sessions::get_session).patch(sessions::patch_session).delete(sessions::delete_session),
        )
        .route("/sessions/{id}/timeline", get(sessions::get_timeline))
        .route("/runs/{id}", put(runs::put_run).delete(runs::delete_run))
        .route("/report", get(report::get_report))
        .route("/lessons", get(lessons::get_lessons).delete(lessons::delete_lessons))
        .route("/stream", get(stream::get_stream))
        .route("/config", get(settings::get_config))
        .route("/healthz", get(health::get_health))
        .route("/metrics", get(health::get_metrics))
        .route("/openapi.json", get(pages::get_openapi))
        .route("/", get(pages::get_dashboard))
        .route("/assets/{file}", get(pages::get_asset))
        .fallback(async || ApiError(StatusCode::NOT_FOUND, "no such route; /openapi.json lists them".into()))
        .method_not_allowed_fallback(async || {
            ApiError(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method; see /openapi.json".into())
        })
        .with_state(app)
}

/// What the requests of one connection share.
pub struct Caller {
    pub app: Arc<App>,
    pub router: Router,
    pub peer: Arc<Peer>,
}

impl Caller {
    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let otlp = (request.uri().path() == traces::PATH).then(|| traces::reply_format(request.headers()));
        let response = if access::is_from_configured_origin(&self.app.config(), &request) {
            self.answer_page(request).boxed().await
        } else {
            self.check_and_route(request).await
        };
        if response.status().as_u16() >= 400 {
            self.app.metrics.count_refusal(response.status().as_u16());
            if let Some(format) = otlp {
                return traces::restate(response, format).boxed().await;
            }
        }
        response
    }

    /// Outside the checks, since a browser sends no token with its preflight, and must be able to read a refusal.
    async fn answer_page(&self, request: Request<Incoming>) -> Response {
        let checked = tower::service_fn(|request| self.check_and_route(request).map(Ok::<_, Infallible>));
        let is_preflight = request.method() == Method::OPTIONS;
        let cors = access::cors(&self.app.config());
        let Ok(mut response) = cors.layer(checked).oneshot(request).await;
        if is_preflight {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        response
    }

    fn admit(&self, request: &Request<Incoming>) -> Result<Option<Rights>, Box<Response>> {
        let (config, only) = (self.app.config(), self.app.process.own_user_only.as_ref());
        match only.and_then(|only| only.refusal(&config, request.headers(), || self.peer.owner())) {
            Some(refusal) => Err(Box::new(refusal)),
            None => access::admit(&config, request),
        }
    }

    async fn check_and_route(&self, mut request: Request<Incoming>) -> Response {
        match self.admit(&request) {
            Err(refusal) => return *refusal,
            // The busiest route is spared the router, which clones and boxes a service for each request.
            Ok(Some(rights)) if request.method() == Method::POST && request.uri().path() == "/events" => {
                let trace = self.app.trace_in(request.headers());
                return events::score(&self.app, &rights, trace, Body::new(request.into_body())).await.into_response();
            }
            Ok(Some(rights)) => _ = request.extensions_mut().insert(rights),
            Ok(None) => {}
        }
        if request.method() == Method::GET && request.uri().path().starts_with("/sessions") {
            self.app.traces.caught_up().boxed().await;
        }
        request.extensions_mut().insert(self.peer.clone());
        let Ok(response) = self.router.clone().oneshot(request).await;
        response
    }
}
