//! Who may talk to the server.
//!
//! Any web page can send a request to loopback, and can read the reply too once its own name points there. The
//! `Origin` check stops the first, and the `Host` check or the token the second.

use std::time::Duration;

use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::error::ApiError;
use super::rights::{Rights, has_token};
use crate::config::{Config, is_loopback};
use crate::system::Owner;

/// A background server answers only the user that it runs as, and root, who can read its store anyway.
pub struct OwnUserOnly {
    /// What that user's hooks show.
    pub key: Option<String>,
}

impl OwnUserOnly {
    /// `caller` tells whose the client's socket is. Whoever has been given the token is let in too.
    pub fn refusal(&self, config: &Config, headers: &HeaderMap, caller: impl FnOnce() -> Owner) -> Option<Response> {
        let is_known = Rights::of_token(config, headers).is_some()
            || self.key.as_ref().is_some_and(|key| has_token(headers, key))
            || matches!(caller(), Owner::This | Owner::Root | Owner::Unknown);
        let cause = "this server is another user's; `de-monitor doctor` gives the address of your own";
        (!is_known).then(|| ApiError(StatusCode::FORBIDDEN, cause.into()).into_response())
    }
}

/// Lets the pages of the configured origins read replies.
pub fn cors(config: &Config) -> CorsLayer {
    let allowed = config.allowed_origins.clone();
    let is_allowed = move |origin: &HeaderValue, _: &_| is_among(origin.to_str().unwrap_or_default(), &allowed);
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(is_allowed))
        .allow_methods([Method::GET, Method::POST, Method::PATCH, Method::DELETE])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE])
        .max_age(Duration::from_secs(600))
}

fn is_among(origin: &str, allowed: &[String]) -> bool {
    allowed.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
}

pub fn is_from_configured_origin<B>(config: &Config, request: &Request<B>) -> bool {
    let origin = request.headers().get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    origin.is_some_and(|origin| is_among(origin, &config.allowed_origins))
}

/// What the request may do, or the reply if it is not to reach the routes. Some routes need no rights.
pub fn admit<B>(config: &Config, request: &Request<B>) -> Result<Option<Rights>, Box<Response>> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let (host, origin) = (text(header::HOST), text(header::ORIGIN));
    let own = |origin: &str| {
        origin.split_once("://").zip(host).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
    };
    let forbid = |cause: &str| Err(Box::new(ApiError(StatusCode::FORBIDDEN, cause.into()).into_response()));
    if !config.needs_token() && !host.is_none_or(is_loopback) {
        return forbid("the Host header is not a loopback name; to serve under another, set DE_MONITOR_TOKEN");
    }
    if !is_from_configured_origin(config, request) && !origin.is_none_or(own) {
        return forbid("the Origin header is foreign; to allow it, add it to allowed_origins");
    }
    let path = request.uri().path();
    match Rights::of(config, headers) {
        None if path != "/healthz" && path != "/" && !path.starts_with("/assets/") => {
            let cause = "the Authorization header must be `Bearer` and the server's token";
            let refusal = ApiError(StatusCode::UNAUTHORIZED, cause.into());
            Err(Box::new(([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()))
        }
        Some(Rights::Viewer(_)) if !request.method().is_safe() => forbid("this token is a viewer's, which only reads"),
        Some(Rights::Member(_)) if path == "/metrics" => {
            forbid("the metrics count everyone's sessions; use a viewer's token")
        }
        rights => Ok(rights),
    }
}
