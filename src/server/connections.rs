//! Accepts connections, within a cap and a time limit, and admits their requests.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{Method, Request, StatusCode};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tower::{Layer, ServiceExt};

use super::{App, access};

/// How long a request in flight may hold up a shutdown.
const GRACE: Duration = Duration::from_secs(3);
const HEADER_BYTES: usize = 128 << 10;

pub async fn serve(app: &Arc<App>, listener: TcpListener, routes: Router, shutdown: impl Future<Output = ()>) {
    let limits = app.config.limits;
    let (places, refusals, graceful) =
        (Arc::new(Semaphore::new(limits.connections)), Arc::new(Semaphore::new(64)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    // The wait for a request's head is also the wait between requests, so this closes idle connections too.
    http.timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(limits.request_seconds))
        .max_buf_size(HEADER_BYTES)
        .half_close(true);
    let mut shutdown = std::pin::pin!(shutdown);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut shutdown => break,
        };
        let Ok((socket, _)) = accepted.inspect_err(|error| tracing::warn!("cannot accept a connection: {error}"))
        else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(place) = places.clone().try_acquire_owned() else {
            app.metrics.count_refusal(503);
            if let Ok(place) = refusals.clone().try_acquire_owned() {
                tokio::spawn(async move { (turn_away(socket).await, place) });
            }
            continue;
        };
        let _ = socket.set_nodelay(true);
        let (app, routes) = (app.clone(), routes.clone());
        let service = service_fn(move |request| answer(app.clone(), routes.clone(), request));
        let connection = graceful.watch(http.serve_connection(TokioIo::new(socket), service));
        tokio::spawn(async move { (connection.await, place) });
    }
    drop(listener);
    app.stopping.send_replace(true);
    let _ = tokio::time::timeout(GRACE, graceful.shutdown()).await;
}

async fn answer(app: Arc<App>, routes: Router, request: Request<Incoming>) -> Result<Response, Infallible> {
    let response = if access::is_from_configured_origin(&app.config, &request) {
        // Outside the checks, since a browser sends no token with its preflight, and must be able to read a refusal.
        let checked = tower::service_fn(|request| check_and_route(&app, routes.clone(), request));
        let is_preflight = request.method() == Method::OPTIONS;
        let mut response = Box::pin(access::cors(&app.config).layer(checked).oneshot(request)).await?;
        if is_preflight {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        response
    } else {
        check_and_route(&app, routes, request).await?
    };
    if response.status().as_u16() >= 400 {
        app.metrics.count_refusal(response.status().as_u16());
    }
    Ok(response)
}

async fn check_and_route(app: &App, routes: Router, request: Request<Incoming>) -> Result<Response, Infallible> {
    match access::refusal(&app.config, &request) {
        Some(refusal) => Ok(refusal),
        None => routes.oneshot(request).await,
    }
}

async fn turn_away(mut socket: TcpStream) {
    const BODY: &str = r#"{"error":"too many connections; see limits.connections"}"#;
    let reply = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{BODY}",
        BODY.len()
    );
    // Closing with the request unread would reset the connection before the client had read the reply.
    let exchange = async {
        socket.write_all(reply.as_bytes()).await?;
        socket.shutdown().await?;
        socket.read(&mut [0; 8192]).await
    };
    let _ = tokio::time::timeout(Duration::from_millis(250), exchange).await;
}
