//! Claude Code's transcripts. A response is one line per content block, each repeating its id and its usage.

use std::path::Path;

use super::transcript::{ADVISOR, Transcript, count, id, usage};
use super::{Format, Reader};
use crate::engine::event::{Body, Json, Tier, Usage};

pub const FORMAT: Format = Format {
    name: "claude-code",
    recognises: |record| {
        matches!(record["type"].as_str(), Some("user" | "assistant")) && record["message"]["role"].is_string()
    },
    reader: || Box::<Lines>::default(),
    markers: &["\"assistant\"", "\"user\""],
    parent,
    subagents: |path| Some(path.with_extension("").join("subagents")),
};

/// Lines in the user's name that never reach the model as a request: local commands, and their output.
const LOCAL: &[&str] = &["<local-command-", "<command-name>", "<bash-", "Tool loaded."];
/// Those that do reach it, and that the user did not write.
const FROM_OTHERS: &[&str] = &["<task-notification>", "<teammate-message", "<system-reminder>", "Stop hook feedback:"];
/// How results begin when the user, a rule, a hook or the classifier has refused the call. One that merely lacks an
/// approval was refused by nobody.
const REFUSALS: &[&str] =
    &["The user doesn't want to proceed", "The user doesn't want to take this action", "Hook PreToolUse:"];
/// These go on to say "denied". A licence may begin alike, and hooks have no error flag to tell them apart.
const DENIALS: &[&str] = &["Permission to use ", "Permission to read ", "Permission for this "];
/// A call that was called off because another failed did not fail itself.
const CALLED_OFF: &[&str] = &["<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel"];

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.trim_start().starts_with(start))
}

/// The event for text in the user's name, if it is one.
pub fn prompt(text: String) -> Option<Body> {
    if starts_with_any(&text, LOCAL) {
        return None;
    }
    // Of a slash command, the person typed only the arguments.
    let arguments =
        text.strip_prefix("<command-message>").map(|rest| rest.split_once("<command-args>").unwrap_or_default().1);
    let typed = arguments.map(|arguments| arguments.split("</command-args>").next().unwrap_or_default().to_string());
    Some(Body::UserMessage { synthetic: starts_with_any(&text, FROM_OTHERS), text: typed.unwrap_or(text) })
}

/// The end of a turn by an API error, given Claude Code's name for it and its words to the user.
pub fn failure(kind: &Json, words: &Json) -> Body {
    Body::failed(&format!("{} {}", kind.message_text(), words.message_text()))
}

/// For the result of a call that did not run.
pub fn is_refusal(output: &str) -> bool {
    let is_denial = || starts_with_any(output, DENIALS) && output.contains(" denied");
    output.len() < 4000 && (starts_with_any(output, REFUSALS) || is_denial())
}

/// For a call that did not run because nobody was there to approve it.
pub fn lacked_approval(output: &str) -> bool {
    starts_with_any(output, &["This command requires approval", "Claude requested permissions to "])
        || output.trim_end().ends_with("Allowing runs the command as written.")
}

pub fn was_called_off(output: &str) -> bool {
    starts_with_any(output, CALLED_OFF)
}

/// `SESSION/subagents/.../agent-ID.jsonl`, or in older versions `agent-ID.jsonl` beside the session's own file.
fn parent(path: &Path) -> Option<String> {
    path.file_name()?.to_str().filter(|name| name.starts_with("agent-"))?;
    match path.ancestors().find(|folder| folder.ends_with("subagents")) {
        Some(folder) => Some(folder.parent()?.file_name()?.to_str()?.into()),
        None => id(&super::first_record(path)?["sessionId"]),
    }
}

/// A log may open with leftovers of the session before it, under that one's id. So many records wait to be told whose
/// they are by the first response.
const OPENING_RECORDS: usize = 16;

#[derive(Default)]
struct Lines {
    /// The text of the latest response so far.
    said: String,
    /// It has made no call, so the turn ends with it unless more of it follows.
    may_be_last: bool,
    opening: Vec<Json>,
    has_opened: bool,
}

impl Reader for Lines {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        match record["type"].as_str() {
            Some("progress") if self.has_opened && !log.is_live => progress(record, log),
            Some("user" | "assistant" | "system" | "attachment") if self.has_opened => self.line(record, record, log),
            Some(kind @ ("user" | "assistant" | "system" | "attachment")) => {
                self.opening.push(record.clone());
                if kind == "assistant" || self.opening.len() == OPENING_RECORDS {
                    self.finish(log);
                }
            }
            _ => {}
        }
    }

    fn finish(&mut self, log: &mut Transcript) {
        self.has_opened = true;
        let opening = std::mem::take(&mut self.opening);
        for record in &opening {
            self.line(record, opening.iter().rfind(|later| !session_of(later).is_null()).unwrap_or(record), log);
        }
    }
}

fn session_of(record: &Json) -> &Json {
    record["sessionId"].or(&record["session_id"])
}

/// Some versions copy a subagent's calls into its parent's log, which may be all that is left of the subagent. The
/// copies leave out its words, so they give only its cost.
fn progress(record: &Json, log: &mut Transcript) {
    let (data, message) = (&record["data"], &record["data"]["message"]["message"]);
    let is_own = data["type"] == "agent_progress" && !record["forkedFrom"].is_object();
    if let Some((agent, usage)) = id(&data["agentId"]).zip(usage_in(&message["usage"])).filter(|_| is_own) {
        log.at(&record["timestamp"]);
        log.charge(&agent, id(&message["id"]), &message["model"], usage).hints.only_cost = true;
    }
}

fn usage_in(counts: &Json) -> Option<Usage> {
    let (cached, written) = (&counts["cache_read_input_tokens"], &counts["cache_creation_input_tokens"]);
    Some(Usage {
        cache_write_1h_tokens: count(&counts["cache_creation"]["ephemeral_1h_input_tokens"]),
        tier: counts["speed"].as_str().and_then(Tier::named).unwrap_or_default(),
        regional: counts["inference_geo"] == "us",
        ..usage(&[&counts["input_tokens"], written, cached], &[&counts["output_tokens"]], cached, written)?
    })
}

/// An advisor is another model that the provider asks within a response. Its tokens are not in the response's totals.
fn advisors(message: &Json, log: &mut Transcript) {
    let advice = message["usage"]["iterations"].items().filter(|part| part["type"] == "advisor_message");
    let advice = Vec::from_iter(advice);
    if let Some(usage) = advice.iter().filter_map(usage_in).reduce(Usage::plus) {
        log.charge(ADVISOR, log.step.clone(), &advice[0]["model"], usage);
        log.push(Body::turn_end()).agent = Some(ADVISOR.into());
    }
}

impl Lines {
    /// `owner` is the record that names its session.
    fn line(&mut self, record: &Json, owner: &Json, log: &mut Transcript) {
        let (kind, message) = (record["type"].as_str().unwrap_or_default(), &record["message"]);
        // A fork begins with a copy of its parent's past, which is that session's own.
        if record["forkedFrom"].is_object() {
            return;
        }
        log.at(&record["timestamp"]);
        log.agent =
            (record["isSidechain"] == true).then(|| id(&record["agentId"]).unwrap_or_else(|| "sidechain".into()));
        log.session(session_of(owner), &record["cwd"], &message["model"]);
        match (kind, record["subtype"].as_str()) {
            ("assistant", _) if message["model"] != "<synthetic>" => self.response(record, log),
            // An API error is logged as a response that no model gave.
            ("assistant", _) if record["isApiErrorMessage"] == true => {
                log.push(failure(&record["error"], &message["content"]));
            }
            ("user", _) => user(record, std::mem::take(&mut self.may_be_last), log),
            // Typed while the agent was at work.
            ("attachment", _) if record["attachment"]["type"] == "queued_command" => {
                prompt(record["attachment"]["prompt"].message_text()).into_iter().for_each(|body| _ = log.push(body));
            }
            (_, Some("compact_boundary")) => _ = log.push(Body::Compaction),
            (_, Some("turn_duration" | "stop_hook_summary")) => _ = log.push(Body::turn_end()),
            _ => {}
        }
    }

    fn response(&mut self, record: &Json, log: &mut Transcript) {
        let message = &record["message"];
        let step = id(&message["id"]);
        if step.is_none() || step != log.step {
            self.said.clear();
            self.may_be_last = true;
        }
        log.step = step;
        let text = message["content"].message_text();
        // Enough to tell a report from silence, without copying a huge response once for each of its blocks.
        if !text.is_empty() && self.said.len() < 16_384 {
            self.said.extend([&text, "\n"]);
        }
        log.model = id(&message["model"]);
        let text = if text.is_empty() { text } else { self.said.trim_end().into() };
        log.message(text, usage_in(&message["usage"]).map(|usage| usage.billed(&record["costUSD"])));
        advisors(message, log);
        for block in message["content"].items().filter(|block| block["type"] == "tool_use") {
            self.may_be_last = false;
            log.call(&block["id"], &block["name"], &block["input"]);
        }
    }
}

/// Older versions log no end of a turn, so a prompt that `follows_reply` ends it.
fn user(record: &Json, follows_reply: bool, log: &mut Transcript) {
    let (content, mut answered) = (&record["message"]["content"], false);
    let mut has_text = !content.is_array();
    for block in content.items() {
        if block["type"] == "tool_result" {
            result(&block, log);
            answered = true;
        } else {
            has_text = true;
        }
    }
    let text = if has_text { content.message_text() } else { String::new() };
    // Other lines marked as meta hold a skill's or a command's text, which follows what the user typed.
    let is_own_line = !answered
        && record["isCompactSummary"] != true
        && (record["isMeta"] != true || starts_with_any(&text, FROM_OTHERS));
    if text.starts_with("[Request interrupted") {
        log.push(Body::aborted());
    } else if let Some(body) = prompt(text).filter(|_| is_own_line) {
        if follows_reply && matches!(body, Body::UserMessage { synthetic: false, .. }) {
            log.push(Body::turn_end());
        }
        log.push(body);
    }
}

fn result(block: &Json, log: &mut Transcript) {
    let (call, output, error) = (&block["tool_use_id"], block["content"].output_text(), block["is_error"] == true);
    let complaint = output.as_deref().filter(|_| error).unwrap_or_default();
    let (refused, called_off) = (is_refusal(complaint), was_called_off(complaint));
    log.result(call, output.filter(|_| !called_off), Some(error).filter(|_| !called_off));
    if refused {
        log.refused(call);
    }
}
