//! Accepts connections, within a cap and a time limit.
//!
//! At the cap, the client that has kept the server waiting longest gives up its place, so idle ones never keep a hook out.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::{self, AbortHandle, JoinSet};

use super::App;
use super::routes::{self, Caller};
use super::socket::{Peer, Socket};

/// How long a request in flight may hold up a shutdown.
const GRACE: Duration = Duration::from_secs(3);
const HEAD_BYTES: usize = 128 << 10;

#[derive(Default)]
struct Places {
    tasks: JoinSet<()>,
    taken: HashMap<task::Id, (Weak<Peer>, AbortHandle)>,
}

impl Places {
    fn count(&mut self) -> usize {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.taken.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        self.taken.len()
    }

    /// Returns false if the server is at work on every connection.
    fn make_room(&mut self, app: &App) -> bool {
        loop {
            let peers = self.taken.iter().filter_map(|(id, (peer, _))| Some((*id, peer.upgrade()?)));
            let waiting = peers.filter_map(|(id, peer)| Some((peer.waiting_since()?, id, peer)));
            let Some((_, id, peer)) = waiting.min_by_key(|(since, ..)| *since) else { return false };
            if peer.dismiss() {
                self.taken.remove(&id).iter().for_each(|(_, task)| task.abort());
                app.metrics.dropped("connection").inc();
                app.caps.note("closed an idle connection to make room for a new one; see limits.connections");
                return true;
            }
        }
    }
}

pub async fn serve(app: &Arc<App>, listener: TcpListener, shutdown: impl Future<Output = ()>) {
    let (router, turn) = (routes::router(app.clone()), Arc::default());
    let (mut places, refusals, graceful) = (Places::default(), Arc::new(Semaphore::new(64)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).max_header_size(HEAD_BYTES).max_buf_size(2 * HEAD_BYTES).half_close(true);
    let mut shutdown = std::pin::pin!(shutdown);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut shutdown => break,
        };
        let (count, limits) = (places.count(), app.config().limits);
        let stream = match accepted {
            Ok((stream, _)) => stream,
            // Most likely the process may open no more files, which is a cap like the other.
            Err(error) => {
                if places.make_room(app) {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                } else {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                continue;
            }
        };
        if count >= limits.connections && !places.make_room(app) {
            app.metrics.count_refusal(503);
            app.caps.note("refused a connection, as all are busy; see limits.connections");
            if let Ok(place) = refusals.clone().try_acquire_owned() {
                tokio::spawn(async move { (turn_away(stream).await, place) });
            }
            continue;
        }
        let _ = stream.set_nodelay(true);
        let patience = Duration::from_secs(limits.request_seconds);
        // The wait for a request's head is also the wait between requests, so this closes idle connections too.
        http.header_read_timeout(patience);
        let (socket, peer) = Socket::new(stream, Arc::clone(&turn), patience);
        let (known, app) = (Arc::downgrade(&peer), app.clone());
        let caller = Arc::new(Caller { app: app.clone(), router: router.clone(), peer });
        let service = service_fn(move |request| caller.clone().answer(request).map(Ok::<_, Infallible>));
        let connection = graceful.watch(http.serve_connection(TokioIo::new(socket), service));
        let task = places.tasks.spawn(async move {
            if connection.await.is_err_and(|error| error.is_parse_too_large()) {
                app.metrics.count_refusal(431);
                app.caps.note("refused a request whose head is over the limit");
            }
        });
        places.taken.insert(task.id(), (known, task));
    }
    // Before the port is free, for then a hook may start the next server.
    app.store.announce_close();
    drop(listener);
    app.process.stopping.send_replace(true);
    let _ = tokio::time::timeout(GRACE, graceful.shutdown()).await;
    places.tasks.shutdown().await;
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
