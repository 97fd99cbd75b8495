//! opencode's exports, and its database, whose rows are put into the same form.

use std::fs::File;
use std::path::Path;

use super::database_layout::Layout;
use super::records::Records;
use super::transcript::{Transcript, id, thoughts_beyond, usage};
use super::{Format, Reader};
use crate::engine::event::json::NULL;
use crate::engine::event::json::with_media;
use crate::engine::event::{Body, Ending, Json, Usage};

pub const FORMAT: Format = Format {
    name: "opencode",
    recognises: |record| is_session(&record["info"]),
    reader: || Box::<Export>::default(),
    markers: &[],
    parent,
    subagents: |_| None,
};

/// The session's own record comes first, under the key null.
pub(super) const DATABASE: Layout = Layout {
    is_its_name: |name| name.contains("opencode") && name.ends_with(".db"),
    tables: &["session", "message", "part"],
    sessions: "SELECT id, parent_id, time_updated FROM session
        WHERE EXISTS (SELECT 1 FROM message WHERE session_id = session.id) ORDER BY time_created, id",
    keys: "SELECT NULL AS id, NULL AS time UNION ALL
        SELECT id, time_created FROM message WHERE session_id = ?1 ORDER BY time, id",
    row: r#"SELECT json_object('info', json_object('id', id, 'projectID', project_id, 'parentID', parent_id,
            'directory', directory, 'time', json_object('created', time_created)))
        FROM session WHERE id = ?1 AND ?2 IS NULL
        UNION ALL SELECT '{"id":' || json_quote(id) || ',"info":' || data || ',"parts":['
            || coalesce((SELECT group_concat(part.data, ',' ORDER BY part.id) FROM part WHERE message_id = ?2), '') || ']}'
        FROM message WHERE id = ?2"#,
    record: |row| Some(row.get_ref(0).ok()?.as_bytes().ok()?.into()),
    copied_in,
};

fn is_session(info: &Json) -> bool {
    info["projectID"].is_string() && info["time"].is_object()
}

/// For a text that begins an export: a record of its session, and where its messages begin.
pub(super) fn head(text: &str) -> Option<(Json, usize)> {
    fn after<'a>(text: &'a str, tokens: &[&str]) -> Option<&'a str> {
        tokens.iter().try_fold(text, |text, token| text.trim_start().strip_prefix(token))
    }
    let rest = after(text, &["{", "\"info\"", ":"])?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Json>();
    let info = values.next()?.ok().filter(is_session)?;
    let messages = after(&rest[values.byte_offset()..], &[",", "\"messages\"", ":", "["])?;
    Some((NULL.with("info", &info), text.len() - messages.len()))
}

fn info_in(path: &Path) -> Option<Json> {
    Some(Records::new(File::open(path).ok()?).enter(head)?.value["info"].clone())
}

/// Exports that are named for their sessions find each other.
fn parent(path: &Path) -> Option<String> {
    path.file_name()?.to_str().filter(|name| name.contains("ses_") && name.ends_with(".json"))?;
    id(&info_in(path)?["parentID"])
}

/// Other hosts have thousands of files, which are not worth opening for this. A pipe can be read only once.
fn copied_in(path: &Path, is_named: bool) -> Option<String> {
    let may_be = is_named || path.extension().is_some_and(|extension| extension == "json");
    id(&(may_be && path.is_file()).then(|| info_in(path))??["id"])
}

#[derive(Default)]
struct Export {
    began: Option<f64>,
    /// The last prompt was a shell command of the user's own, which is logged like a response.
    is_users_command: bool,
    calls: u64,
}

impl Reader for Export {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        let info = &record["info"];
        if !is_session(info) {
            return self.message(record, log);
        }
        self.began = info["time"]["created"].number();
        log.at(&info["time"]["created"]);
        log.agent = id(&info["id"]).filter(|_| info["parentID"].is_string());
        log.session(&info["id"], &info["directory"], &NULL);
        record["messages"].items().for_each(|message| self.message(&message, log));
    }
}

impl Export {
    fn message(&mut self, record: &Json, log: &mut Transcript) {
        let (info, parts) = (&record["info"], Vec::from_iter(record["parts"].items()));
        // A fork begins with a copy of its parent's past, which is that session's own.
        if info["time"]["created"].number().zip(self.began).is_some_and(|(time, began)| time < began) {
            return;
        }
        log.at(&info["time"]["created"]);
        // A scrubber of secrets may have put one word in place of many ids.
        match id(info["id"].or(&record["id"])).filter(|id| id.starts_with("msg_") && Some(id) != log.step.as_ref()) {
            Some(step) => log.step = Some(step),
            None => log.unnamed_step(),
        }
        match info["role"].as_str() {
            Some("user") => self.prompt(&parts, log),
            Some("assistant") if std::mem::take(&mut self.is_users_command) => {}
            Some("assistant") if info["summary"] == true => {
                log.aside(&log.step.clone().unwrap_or_default(), &info["modelID"], usage_in(info));
                if info["error"].is_null() {
                    log.push(Body::Compaction);
                }
            }
            Some("assistant") => self.response(info, &parts, log),
            _ => {}
        }
    }

    fn prompt(&mut self, parts: &[Json], log: &mut Transcript) {
        // The text of the files that the user mentions comes in synthetic parts.
        let synthetic = parts.iter().all(|part| part["synthetic"] == true);
        let text = text_of(parts.iter().filter(|part| synthetic || part["synthetic"] != true));
        self.is_users_command = synthetic && text == "The following tool was executed by the user";
        if !self.is_users_command && !parts.iter().any(|part| part["type"] == "compaction") {
            log.push(Body::UserMessage { text, synthetic });
        }
    }

    fn response(&mut self, info: &Json, parts: &[Json], log: &mut Transcript) {
        let calls = Vec::from_iter(parts.iter().filter(|part| part["type"] == "tool"));
        let (text, usage) = (text_of(parts.iter()), usage_in(info));
        log.model = id(&info["modelID"]);
        if usage.is_some() || !text.is_empty() || !calls.is_empty() {
            log.message(text, usage);
        }
        // A call and its result are one part, so the provider's id, which may repeat, is not needed.
        let numbered = Vec::from_iter(calls.iter().zip(self.calls..).map(|(call, number)| (Json::of(&number), call)));
        self.calls += calls.len() as u64;
        numbered.iter().for_each(|(number, call)| log.call(number, &call["tool"], &call["state"]["input"]));
        numbered.iter().for_each(|(number, call)| result(number, &call["state"], log));
        let is_last =
            calls.is_empty() && info["finish"].as_str().is_some_and(|why| !["tool-calls", "unknown"].contains(&why));
        if is_last || !info["error"].is_null() {
            log.at(info["time"]["completed"].or(&info["time"]["created"]));
            log.push(Body::TurnEnd(ending(&info["error"])));
        }
    }
}

/// `error` is a response's or a session's, and may be null.
pub fn ending(error: &Json) -> Ending {
    match error["name"].as_str() {
        None if error.is_null() => Ending::default(),
        Some("MessageAbortedError") => Ending::ABORTED,
        name => Ending::failed(&format!("{} {}", name.unwrap_or_default(), error["data"]["message"].message_text())),
    }
}

fn text_of<'a>(parts: impl Iterator<Item = &'a Json>) -> String {
    let texts = parts.filter(|part| part["type"] == "text" && part["ignored"] != true);
    Vec::from_iter(texts.filter_map(|part| part["text"].as_str())).join("\n")
}

/// An attachment has an id of its own each time, and its content in its address.
pub fn with_attachments(output: &Json, result: &Json) -> Option<String> {
    Some(with_media(output.output_text()?, result["attachments"].items().map(|file| file["url"].clone())))
}

fn result(call: &Json, state: &Json, log: &mut Transcript) {
    if state["status"] != "completed" && state["status"] != "error" {
        return;
    }
    log.at(&state["time"]["end"]);
    match (state["error"].output_text().map(without_rules), state["metadata"]["exit"].number()) {
        // It was called off, and did not fail itself.
        (Some(error), _) if error == "Tool execution aborted" => log.result(call, None, None),
        (Some(error), _) => {
            let is_refused = is_refusal(&error);
            log.result(call, Some(error), Some(true));
            if is_refused {
                log.refused(call);
            }
        }
        (None, Some(code)) => log.exited(call, state["output"].output_text(), code as i32),
        (None, None) => log.result(call, with_attachments(&state["output"], state), Some(state["status"] == "error")),
    }
}

/// Of a response, or of the part that ends it.
pub fn usage_in(response: &Json) -> Option<Usage> {
    let tokens = &response["tokens"];
    let (input, output, read, written) =
        (&tokens["input"], &tokens["output"], &tokens["cache"]["read"], &tokens["cache"]["write"]);
    let thoughts = thoughts_beyond(&tokens["total"], &[input, output, read, written], &tokens["reasoning"]);
    Some(usage(&[input, read, written], &[output, thoughts], read, written)?.billed(&response["cost"]))
}

pub fn is_refusal(error: &str) -> bool {
    let error = error.trim_start_matches("Error: ");
    error.starts_with("The user rejected permission") || error.starts_with("The user has specified a rule")
}

/// A refusal by rule lists the user's rules, whose words would be taken for advice on what to do next.
pub fn without_rules(mut error: String) -> String {
    error.truncate(error.find(" Here are some of the relevant rules").unwrap_or(error.len()));
    error
}
