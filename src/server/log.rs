//! The server's log. A thread of its own writes it, so that a pipe which nobody reads holds up no request.

use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};

const LINES: usize = 4096;
const TIME_TO_FLUSH: Duration = Duration::from_secs(1);

static LOST: OnceLock<ErrorCounter> = OnceLock::new();

/// Dropping it writes out the last lines.
pub struct Log(Option<WorkerGuard>);

impl Log {
    pub fn to_stderr(colour: bool) -> Self {
        let (writer, guard) =
            NonBlockingBuilder::default().lossy(true).buffered_lines_limit(LINES).finish(std::io::stderr());
        LOST.get_or_init(|| writer.error_counter());
        tracing_subscriber::fmt()
            .with_writer(writer)
            .with_ansi(colour)
            .with_target(false)
            .log_internal_errors(false)
            .init();
        Self(Some(guard))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // A guard that cannot flush prints a complaint, and would hang on the same full pipe.
        let (guard, (flushing, flushed)) = (self.0.take(), mpsc::channel::<()>());
        std::thread::spawn(move || drop((guard, flushing)));
        let _ = flushed.recv_timeout(TIME_TO_FLUSH);
    }
}

pub(super) fn lost_lines() -> u64 {
    LOST.get().map_or(0, |lost| lost.dropped_lines() as u64)
}
