//! A client's socket, which knows whether the server is only waiting for the client, and whether the client has left.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Sleep;

use crate::system::{self, Owner};

pub struct Peer(Mutex<State>);

struct State {
    stream: TcpStream,
    /// The turn in which the server began to wait for the client to send or to read. `None` while it is at work.
    waiting_since: Option<u64>,
    dismissed: bool,
    owner: Option<Owner>,
}

impl Peer {
    pub fn waiting_since(&self) -> Option<u64> {
        self.0.lock().waiting_since
    }

    /// The user of this machine whose socket is at the other end.
    pub fn owner(&self) -> Owner {
        let State { stream, owner, .. } = &mut *self.0.lock();
        *owner.get_or_insert_with(|| match (stream.peer_addr(), stream.local_addr()) {
            (Ok(client), Ok(server)) => system::socket_owner(client, Some(server)),
            _ => Owner::Nobody,
        })
    }

    /// If the server is waiting for the client, no more of its request is read. Returns whether that was so.
    pub fn dismiss(&self) -> bool {
        let mut state = self.0.lock();
        state.dismissed = state.waiting_since.is_some();
        state.dismissed
    }

    /// Ready with true once the client has closed its side, and with false if it has sent more.
    fn poll_left(&self, context: &mut Context) -> Poll<bool> {
        self.0.lock().stream.poll_peek(context, &mut ReadBuf::new(&mut [0])).map(|peeked| !matches!(peeked, Ok(1..)))
    }

    /// Asks the system itself: the runtime may not have heard yet of a close that came with the request.
    pub fn has_left(&self) -> bool {
        let peeked = socket2::SockRef::from(&self.0.lock().stream).peek(&mut [std::mem::MaybeUninit::uninit()]);
        peeked.map_or_else(|error| error.kind() != io::ErrorKind::WouldBlock, |length| length == 0)
    }

    pub async fn left(&self) {
        if !poll_fn(|context| self.poll_left(context)).await {
            std::future::pending().await
        }
    }
}

pub struct Socket {
    peer: Arc<Peer>,
    /// Counts accepted connections, which orders the waits with no reading of a clock.
    turn: Arc<AtomicU64>,
    patience: Duration,
    /// Runs while the client reads nothing of a reply.
    write_timer: Option<Pin<Box<Sleep>>>,
}

impl Socket {
    pub fn new(stream: TcpStream, turn: Arc<AtomicU64>, patience: Duration) -> (Self, Arc<Peer>) {
        let waiting_since = Some(turn.fetch_add(1, Relaxed));
        let peer = Arc::new(Peer(Mutex::new(State { stream, waiting_since, dismissed: false, owner: None })));
        (Self { peer: peer.clone(), turn, patience, write_timer: None }, peer)
    }

    fn poll<T>(&self, operation: impl FnOnce(Pin<&mut TcpStream>) -> Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        let mut state = self.peer.0.lock();
        if state.dismissed {
            return Poll::Ready(Err(ErrorKind::ConnectionAborted.into()));
        }
        let polled = operation(Pin::new(&mut state.stream));
        state.waiting_since =
            polled.is_pending().then(|| state.waiting_since.unwrap_or_else(|| self.turn.load(Relaxed)));
        polled
    }

    fn in_time(&mut self, context: &mut Context, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.write_timer = None;
            return written;
        }
        let timer = self.write_timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(self.patience)));
        timer.as_mut().poll(context).map(|()| Err(ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_read(context, buffer))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = self.poll(|stream| stream.poll_write(context, bytes));
        self.in_time(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = self.poll(|stream| stream.poll_write_vectored(context, parts));
        self.in_time(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// A TCP socket has nothing to flush.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_shutdown(context))
    }
}
