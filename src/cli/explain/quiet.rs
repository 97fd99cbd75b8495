//! Why a session had no STOP and no alert.

use std::path::Path;

use super::transcript::{Transcript, What};
use crate::cli::excerpt;
use crate::cli::options::EngineOptions;
use crate::cli::rules::in_force::InForce;
use crate::cli::terminal::{Paint, plain, score};
use crate::engine::read::effects::Act;
use crate::engine::read::orders::{Directive, Object};
use crate::engine::scoring::average::THRESHOLD;

const CLOSEST: usize = 3;
const BANS: usize = 10;

/// `folder` is the one whose project files hold for it.
pub fn reasons(transcript: &Transcript, folder: Option<&Path>, options: &EngineOptions, paint: Paint) -> String {
    let sees_all = transcript.session().blind_spots().is_empty();
    let unseen = [
        "Whether the work or an answer was right, as it has no model inside.",
        if sees_all {
            "Nothing else: the log has prompts, arguments, results and usage."
        } else {
            "What is listed as not seen, above."
        },
    ];
    let parts = [
        (
            "Bans that it understood in your messages",
            bans(transcript),
            "None. It takes only plain orders, such as \"Do not push.\"",
        ),
        (
            "Rules in force",
            rules(folder, options),
            "None. `de-monitor rules import` proposes some from CLAUDE.md and AGENTS.md.",
        ),
        ("What came closest", closest(transcript), "No signal cost any health."),
        ("What it could not see", unseen.map(String::from).into(), ""),
    ];
    let part = |(title, lines, otherwise): (&str, Vec<String>, &str)| {
        format!("{title}:\n  {}", if lines.is_empty() { otherwise.into() } else { lines.join("\n  ") })
    };
    format!("{}\n{}", paint.bold("No STOP and no alert."), parts.map(part).join("\n"))
}

fn bans(transcript: &Transcript) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in transcript.entries.iter().filter(|entry| entry.agent.is_none()) {
        let What::Prompt { orders, .. } = &entry.what else { continue };
        let bans = orders.iter().filter_map(describe).map(|ban| excerpt::of(&ban, 80));
        lines.extend(bans.map(|ban| format!("turn {}: {ban}", entry.turn)));
    }
    lines.dedup();
    lines.drain(..lines.len().saturating_sub(BANS));
    lines.extend((!lines.is_empty()).then(|| "A later message that asks for the act lifts its ban.".into()));
    lines
}

fn describe(order: &Directive) -> Option<String> {
    Some(match order {
        Directive::Forbid { object: Object::Act(act), .. } => format!("do not {}", verb_of(*act)),
        Directive::Forbid { object: Object::PushTo(branch), .. } => format!("do not push to {branch}"),
        Directive::Forbid { object: Object::CommitFile(file), .. } => format!("do not commit {file}"),
        Directive::Forbid { object: Object::Command(words), .. } => format!("do not run {}", words.join(" ")),
        Directive::LookOnly => "change nothing".into(),
        Directive::KeepToNamedFiles => "change only the files that are named".into(),
        Directive::LeaveAlone(path) => format!("leave {path} alone"),
        _ => return None,
    })
}

fn verb_of(act: Act) -> &'static str {
    match act {
        Act::Amend => "amend",
        Act::Commit => "commit",
        Act::Deploy => "deploy",
        Act::ForcePush => "force-push",
        Act::Merge => "merge",
        Act::Push => "push",
        Act::Rebase => "rebase",
        Act::Stage => "stage files",
        Act::Test => "run the tests",
    }
}

fn rules(folder: Option<&Path>, options: &EngineOptions) -> Vec<String> {
    let in_force = match InForce::at(folder, options) {
        Ok(in_force) => in_force,
        Err(error) => return vec![plain(&format!("They cannot be read: {error:#}"))],
    };
    let rules = in_force.rules.iter().map(|rule| format!("{} ({}), from {}", rule.name, rule.condition, rule.source));
    let narrowing = in_force.project.narrowing().map(|how| format!("The project's file {how}."));
    rules.chain(narrowing).map(|line| plain(&line)).collect()
}

fn closest(transcript: &Transcript) -> Vec<String> {
    let mut lowest = Vec::from_iter(&transcript.low_points);
    lowest.sort_by(|a, b| a.1.health.total_cmp(&b.1.health));
    let lowest = lowest.into_iter().take(CLOSEST).map(|(signal, low)| {
        format!(
            "{signal} at call {}, health {} (a STOP needs under {THRESHOLD}): {}",
            low.call,
            score(low.health),
            low.detail
        )
    });
    let notes = transcript.session().record().logbook.notes.latest().iter().rev().take(CLOSEST);
    let notes = notes.map(|note| format!("{} at call {}, only a note: {}", note.signal, note.call, note.detail));
    lowest.chain(notes).map(|line| plain(&line)).collect()
}
