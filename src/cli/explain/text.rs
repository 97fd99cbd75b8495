//! A session's STOPs and alerts, each with its evidence, as a terminal shows them.

use anyhow::{Context, Result};

use super::evidence::Evidence;
use super::transcript::{Entry, Transcript, What};
use crate::cli::cost::Cost;
use crate::cli::excerpt;
use crate::cli::terminal::{Paint, counted, dollars, plain, score};
use crate::engine::Engine;
use crate::engine::alert_kind::AlertKind;
use crate::engine::scoring::StopOutcome;
use crate::engine::session::record::{PastAlert, Stop, WasteKind};
use crate::logs::walk::Source;
use crate::report::waste::words_for;

/// Of longer evidence, the first two entries are shown and then the latest.
const SHOWN: usize = 8;
const AROUND_A_CALL: usize = 3;
const RESPONSES_SHOWN: usize = 4;

pub fn heading(transcript: &Transcript, source: &Source, paint: Paint) -> String {
    let session = transcript.session();
    let (record, meter) = (session.record(), session.record().meter());
    let about = [&record.identity.host, &record.identity.model, &record.identity.cwd].into_iter().flatten();
    let about = String::from_iter(about.map(|fact| format!(", {}", excerpt::of(fact, 100))));
    let is_partial = !meter.unpriced().is_empty() || (meter.tokens() == 0 && meter.dollars() == 0.0);
    let cost = Cost { dollars: meter.dollars(), is_estimate: !meter.estimated().is_empty(), is_partial };
    let mut lines = vec![
        format!("{}{about}", paint.bold(&format!("Session {}", plain(session.id())))),
        format!("Log: {}", plain(&source.path.to_string_lossy())),
        format!(
            "{}, {} ({} failed), cost {cost}, lowest health {}.",
            counted(session.history().turns().into(), "turn"),
            counted(meter.calls(), "call"),
            record.errors,
            score(record.logbook.timeline.min_health())
        ),
    ];
    let wasted =
        WasteKind::all().map(|kind| (record.waste.total().get(kind), kind)).filter(|(amount, _)| *amount >= 0.005);
    lines.extend(wasted.map(|(amount, kind)| format!("  {} of it on {}", dollars(amount), words_for(kind).what)));
    lines.extend(session.blind_spots().iter().map(|spot| format!("Not seen: {}. {}", spot.name(), spot.consequence())));
    lines.join("\n")
}

pub fn around(transcript: &Transcript, number: u64) -> Result<String> {
    let place = transcript.entries.iter().position(|entry| entry.call().is_some_and(|call| call.number == number));
    let calls = transcript.session().record().meter().calls();
    let place =
        place.with_context(|| format!("there is no call {number}; this session has {}", counted(calls, "call")))?;
    let entries = transcript
        .entries
        .iter()
        .skip(place.saturating_sub(AROUND_A_CALL))
        .take(place.min(AROUND_A_CALL) + 1 + AROUND_A_CALL);
    Ok(format!("Around call {number}:\n{}", Vec::from_iter(entries.map(entry)).join("\n")))
}

/// A part for each STOP and alert, in order; or only for those at one call. A turn's STOPs for one cause share a part.
pub fn raised(
    engine: &Engine,
    transcript: &Transcript,
    source: &Source,
    call: Option<u64>,
    paint: Paint,
) -> Vec<String> {
    let logbook = &transcript.session().record().logbook;
    let counts = |stop: &&Stop| !matches!(stop.outcome, StopOutcome::Pending | StopOutcome::Dropped);
    let stops = Vec::from_iter(
        logbook.stops.latest().iter().filter(counts).filter(|stop| call.is_none_or(|call| call == stop.call)),
    );
    let episodes = Vec::from_iter(
        stops.chunk_by(|a, b| (&a.signal, &a.agent, a.turn) == (&b.signal, &b.agent, b.turn) && a.about == b.about),
    );
    let were_told = source.holds(&Vec::from_iter(episodes.iter().map(|episode| episode[0].detail.clone())));
    let of_stops = episodes
        .iter()
        .zip(were_told)
        .map(|(episode, was_told)| (episode[0].event, stop(engine, transcript, episode, was_told, paint)));
    let alerts = logbook.alerts.iter().filter(|alert| call.is_none_or(|call| call == alert.call));
    let mut parts = Vec::from_iter(of_stops.chain(alerts.map(|own| (own.event, alert(transcript, own, paint)))));
    parts.sort_by_key(|(event, _)| *event);
    let is_cut = logbook.stops.dropped() > 0 || logbook.alerts.len() == crate::engine::limits::ALERTS;
    let notice = is_cut.then(|| "It has raised very many, so only the latest are shown.".into());
    notice.into_iter().chain(parts.into_iter().map(|(_, text)| text)).collect()
}

fn stop(engine: &Engine, transcript: &Transcript, episode: &[&Stop], was_told: bool, paint: Paint) -> String {
    let first = episode[0];
    let (text, is_about_an_act) = engine.with_terms_of(transcript.session(), |profile, settings| {
        let signal = profile.catalog().find(&first.signal).map(|id| profile.catalog().signal(id));
        let text = settings.wording.stop(&first.detail, signal.map_or("", |signal| signal.action()), false);
        (text, signal.is_some_and(|signal| signal.amends().is_some()))
    });
    let evidence = Evidence::of_stop(transcript, first, is_about_an_act);
    let title = paint.red(&format!("STOP {}: {}", place(first.call, first.turn, &first.agent), plain(&first.signal)));
    let told = if was_told { "The agent was told" } else { "The log does not show that the agent got this text" };
    let again = Vec::from_iter(episode[1..].iter().map(|stop| stop.call.to_string())).join(", ");
    let again = if again.is_empty() { again } else { format!("\nIt was stopped for this again at call {again}.") };
    format!(
        "{title}\n{}\n{told}:\n  {}\n{}{again}",
        shown(transcript, &evidence),
        plain(&text),
        sequel(transcript, &evidence)
    )
}

fn alert(transcript: &Transcript, alert: &PastAlert, paint: Paint) -> String {
    let evidence = Evidence::of_alert(transcript, alert);
    let title = paint.red(&format!("Alert {}: {}", place(alert.call, alert.turn, &alert.agent), alert.kind.name()));
    let mut lines = vec![title, format!("The session {}", plain(&alert.detail)), shown(transcript, &evidence)];
    if alert.kind == AlertKind::SpendWasted {
        let mut usage =
            Vec::from_iter(transcript.usage.iter().filter(|(event, _)| *event <= alert.event).map(|(_, usage)| usage));
        usage.dedup_by_key(|usage| usage.input_tokens);
        let latest = usage[usage.len().saturating_sub(RESPONSES_SHOWN)..].iter();
        let latest = Vec::from_iter(latest.map(|usage| format!("{} of {}", usage.cached_tokens, usage.input_tokens)));
        lines.push(format!("Input tokens read from the cache in the latest responses: {}.", latest.join(", ")));
    }
    lines.push(sequel(transcript, &evidence));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

fn place(call: u64, turn: u32, agent: &Option<String>) -> String {
    let agent = agent.as_ref().map(|agent| format!(", subagent {}", plain(agent))).unwrap_or_default();
    if call == 0 { format!("in turn {turn}{agent}") } else { format!("at call {call}, turn {turn}{agent}") }
}

fn shown(transcript: &Transcript, evidence: &Evidence) -> String {
    let mut lines = Vec::from_iter(evidence.places.iter().map(|place| entry(&transcript.entries[*place])));
    // A host's retries.
    lines.dedup();
    if lines.len() > SHOWN + 1 {
        let left_out = lines.len() - SHOWN;
        lines.splice(2..2 + left_out, [format!("  {:9} ({left_out} more)", "")]);
    }
    lines.join("\n")
}

fn sequel(transcript: &Transcript, evidence: &Evidence) -> String {
    let lines = Vec::from_iter(evidence.sequel.iter().map(|place| entry(&transcript.entries[*place])));
    if lines.is_empty() { "Nothing came next.".into() } else { format!("What came next:\n{}", lines.join("\n")) }
}

fn entry(entry: &Entry) -> String {
    let line = |who: &str, text: &str| format!("  {who:9} {text}");
    match &entry.what {
        What::Prompt { text, synthetic, .. } => line(if *synthetic { "host" } else { "user" }, text),
        What::Reply(text) => line("agent", text),
        What::Error(cause) => line("error", &format!("The turn ended on {cause}.")),
        What::Call(call) => {
            let outcome = match () {
                () if call.known.is_denied() => "refused",
                () if call.known.failed() => "failed",
                () => "result",
            };
            let result = call.result.as_deref().map_or("(none)", |text| if text.is_empty() { "(empty)" } else { text });
            format!("{}\n{}", line(&format!("call {}", call.number), &call.text), line(&format!("  {outcome}"), result))
        }
    }
}
