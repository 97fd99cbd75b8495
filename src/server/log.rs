//! The server's log. A thread of its own writes it, so that a pipe which nobody reads holds up no request.

use std::io::{self, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

const LINES: usize = 4096;
const TIME_TO_FLUSH: Duration = Duration::from_secs(1);

static LOST: AtomicU64 = AtomicU64::new(0);

enum Message {
    Line(Vec<u8>),
    /// Its sender is dropped once all before it is written.
    Flush(#[expect(dead_code, reason = "only its drop tells")] SyncSender<()>),
}

/// Dropping it writes out the last lines.
pub struct ServerLog(Queue);

#[derive(Clone)]
struct Queue(SyncSender<Message>);

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(Message::Line(line.into())).is_err() {
            LOST.fetch_add(1, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let (flushing, flushed) = mpsc::sync_channel(0);
        _ = self.0.try_send(Message::Flush(flushing));
        _ = flushed.recv_timeout(TIME_TO_FLUSH);
        Ok(())
    }
}

impl ServerLog {
    pub fn to_stderr(colour: bool) -> Self {
        let (sender, messages) = mpsc::sync_channel(LINES);
        std::thread::spawn(move || {
            for message in messages {
                if let Message::Line(line) = message {
                    _ = io::stderr().write_all(&line);
                }
            }
        });
        let queue = Queue(sender.clone());
        let format = tracing_subscriber::fmt().with_ansi(colour).with_target(false).log_internal_errors(false);
        format.with_writer(move || queue.clone()).init();
        Self(Queue(sender))
    }
}

impl Drop for ServerLog {
    fn drop(&mut self) {
        _ = self.0.flush();
    }
}

pub(super) fn lost_lines() -> u64 {
    LOST.load(Relaxed)
}
