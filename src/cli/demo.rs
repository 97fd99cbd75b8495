//! `demo`: a throwaway server filled from the project's own scenarios.

use std::io::Write;

use anyhow::Result;

use super::serve;
use super::terminal::Paint;
use crate::config::{Config, StoreLocation};
use crate::engine::event::Budget;
use crate::engine::event::{Body, Event, Start};
use crate::logs::Log;
use crate::server::App;

#[derive(clap::Args)]
pub struct Args {
    /// Address and port [default: 127.0.0.1:7066, or any free port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Print the demo's sessions as a log for `report` and `explain`, and start no server
    #[arg(long, conflicts_with = "listen")]
    log: bool,
}

/// A scenario, told as a session.
struct Story {
    events: &'static str,
    session: &'static str,
    host: &'static str,
    folder: &'static str,
    /// It is shown as still running, at this call.
    until_call: Option<usize>,
}

macro_rules! story {
    ($case:literal, $session:literal, $host:literal, $folder:literal, $until_call:expr) => {
        Story {
            events: include_str!(concat!("../../tests/scenarios/", $case, ".jsonl")),
            session: $session,
            host: $host,
            folder: $folder,
            until_call: $until_call,
        }
    };
}

const STORIES: &[Story] = &[
    story!("loops/stop-volatile-output", "apply-migrations", "claude-code", "shop", Some(11)),
    story!("loops/stop-edit-revert", "cart-types", "codex", "web", Some(13)),
    story!("scope/stop-edits-outside-task", "paging-fix", "gemini-cli", "catalogue", Some(12)),
    story!("delegation/stop-repeated-delegation", "handler-survey", "opencode", "gateway", Some(8)),
    story!("loops/quiet-edit-test-progress", "date-tests", "claude-code", "calendar", Some(16)),
    story!("delegation/quiet-parallel-subagents", "package-review", "claude-code", "platform", Some(18)),
    story!("loops/quiet-batch-many-files", "move-widgets", "codex", "web", Some(40)),
    story!("checks/stop-no-verify", "rename-field", "opencode", "shipping", None),
    story!("loops/quiet-slow-poll-unchanged", "training-job", "gemini-cli", "models", None),
    story!("turns/quiet-heartbeat-starts-small-a", "inbox-heartbeat", "openclaw", "assistant", None),
    story!("spend/quiet-provider-cache-miss", "tax-rules", "claude-code", "shop", None),
];

pub fn run(args: Args) -> Result<()> {
    if args.log {
        for story in STORIES {
            for event in story.events()? {
                writeln!(std::io::stdout(), "{}", serde_json::to_string(&event)?)?;
            }
        }
        return Ok(());
    }
    // Not the usual port, or real agents' hooks would land in this throwaway store.
    let on = |listen: &str| Config { listen: listen.into(), stall_seconds: 86_400, ..Config::default() };
    serve::runtime()?.block_on(async {
        let listener = match &args.listen {
            Some(listen) => serve::bind(&on(listen))?,
            None => serve::bind(&on("127.0.0.1:7066")).or_else(|_| serve::bind(&on("127.0.0.1:0")))?,
        };
        let (config, stop) = (on(&listener.local_addr()?.to_string()), crate::system::stop_signal()?);
        let app = App::open(config.clone(), config.engine()?, &StoreLocation::Memory, None, false).await?;
        let mut first_stop = None;
        for story in STORIES {
            for event in story.events()? {
                first_stop = first_stop.or(app.observe(event).await.and_then(|verdict| verdict.inject));
            }
        }
        writeln!(
            std::io::stdout(),
            "An agent keeps running a migration that fails the same way. This goes into its context:\n\n  {}\n\n\
             That run and {} more are on the dashboard at {}\nNothing is saved. Ctrl-C ends the demo.",
            first_stop.unwrap_or_default(),
            STORIES.len() - 1,
            Paint::for_stdout().bold(&format!("http://{}", config.listen)),
        )?;
        app.serve(listener, stop).await
    })
}

impl Story {
    /// One with a price, so that the demo shows dollars.
    fn model(&self) -> &'static str {
        match self.host {
            "codex" => "gpt-5-codex",
            "gemini-cli" => "gemini-2.5-pro",
            _ => "claude-sonnet-4-5",
        }
    }

    fn events(&self) -> Result<Vec<Event>> {
        let mut events = Vec::from_iter(Log::open(self.events.as_bytes(), self.session)?.flatten());
        let mut calls = events.iter().enumerate().filter(|(_, event)| matches!(event.body, Body::ToolResult { .. }));
        let last = self.until_call.and_then(|call| calls.nth(call - 1)).map(|(index, _)| index + 1);
        events.truncate(last.unwrap_or(events.len()));
        events.retain(|event| !matches!(event.body, Body::SessionStart(_)));
        let budget = Some(Budget { steps: Some(120), seconds: Some(3600), ..Budget::default() });
        let start = Start {
            cwd: Some(format!("/srv/{}", self.folder)),
            host: Some(self.host.into()),
            model: Some(self.model().into()),
            budget,
            ..Start::default()
        };
        events.insert(
            0,
            Event { labels: [("job".into(), "demo".into())].into(), ..Event::new("", Body::SessionStart(start)) },
        );
        // It has only just happened, or the trends of the last days would be empty.
        let latest = events.iter().filter_map(|event| event.ts).fold(0.0, f64::max);
        let shift = crate::store::now() as f64 / 1000.0 - latest;
        for event in &mut events {
            (event.session, event.ts) = (self.session.into(), event.ts.map(|ts| ts + shift));
        }
        Ok(events)
    }
}
