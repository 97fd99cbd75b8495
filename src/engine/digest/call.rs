//! A call's arguments, reduced to its kind, its targets and fingerprints.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::brief::Brief;
use super::fingerprint::{Key, Print, Sketch, SketchBuilder, Tag, chain, hash};
use super::paths::Path;
use super::script::{self, Effects, Sweep};
use super::shell::{self, Dialect};
use super::tools::{self, Kind, field};
use super::words::lines;
use crate::engine::limits;
use crate::engine::settings::{Matchers, ToolSettings};
use crate::engine::wording::safe_name;

const PATCH_START: &str = "*** Begin Patch";

/// What is kept of a call for as long as signals look back on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallFacts {
    /// The tool and its whole input, without labels and timeouts.
    pub print: Print,
    pub tool: Tag,
    /// The tool and its subject, safe to show: `Bash (make)`.
    pub label: Box<str>,
    pub kind: Kind,
    pub sketch: Sketch,
    /// Bytes of input; 0 if the client sent none.
    pub size: u32,
    /// A command's program and subcommand, else the tool.
    pub act: Tag,
    pub edits: bool,
    /// The text that an edit replaces and the text it puts there. A whole file replaces 0.
    pub change: Option<(Tag, Tag)>,
    pub waits: bool,
    pub idle: bool,
    pub skips_check: bool,
    pub exempt: bool,
    pub allowance: u16,
    /// Seconds: its own, else the tool's configured one.
    pub timeout: Option<f32>,
    /// A tool of no known kind that, by its name, changes something.
    pub acts: bool,
}

/// What a call reaches. Needed only while it is the latest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reach {
    pub written: Vec<Path>,
    /// Deleted, moved, or named by a script that changes files.
    pub touched: Vec<Path>,
    /// Files and web addresses.
    pub read: Vec<Path>,
    /// Each weighty command with its arguments.
    pub commands: Vec<Tag>,
    pub sweep: Sweep,
    pub brief: Option<Brief>,
    pub forbidden: Option<Forbidden>,
}

/// Which of the operator's rules a call breaks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Forbidden {
    Tool,
    Command,
    Path,
}

struct Digester<'a> {
    key: Key,
    matchers: &'a Matchers,
    facts: CallFacts,
    reach: Reach,
    subject: String,
}

pub fn digest(tool: &str, input: &Value, matchers: &Matchers, key: Key) -> (CallFacts, Reach) {
    let defaults = ToolSettings::default();
    let settings = matchers.tool(tool).unwrap_or(&defaults);
    let unwrapped = unwrap(tool, input);
    let (name, input) = unwrapped.as_ref().map_or((tool, input), |(name, input)| (*name, input));
    let kind = settings
        .kind
        .or(settings.command_field.as_ref().map(|_| Kind::Shell))
        .unwrap_or_else(|| tools::kind_of(name, input));
    let facts = CallFacts {
        tool: key.tag(tool),
        act: key.tag(tool),
        kind,
        edits: kind == Kind::Edit,
        acts: kind == Kind::Other && tools::acts_on_something(name),
        waits: kind == Kind::Wait,
        exempt: settings.exempt,
        allowance: settings.allowance,
        timeout: tools::timeout(name, input).or(settings.worst_seconds().map(|seconds| seconds as f32)),
        ..CallFacts::default()
    };
    let mut digester = Digester { key, matchers, facts, reach: Reach::default(), subject: String::new() };
    digester.fingerprint(tool, input, settings);
    let configured = |name: &Option<String>| name.as_deref().and_then(|name| field(input, &[name]));
    let path = configured(&settings.path_field).or_else(|| field(input, tools::PATH));
    match kind {
        Kind::Shell => match configured(&settings.command_field).map(Cow::from).or_else(|| command_line(input)) {
            Some(script) if find(&script, PATCH_START).is_some() => digester.patch(&script),
            Some(script) => digester.script(&script, Dialect::of(name, &script)),
            None => {}
        },
        Kind::Edit => digester.edit(path, input),
        Kind::Delegate => {
            digester.reach.brief = field(input, tools::BRIEF).or(input.as_str()).map(|text| Brief::new(text, key));
        }
        _ => {
            digester.subject = path.filter(|_| kind == Kind::Read).unwrap_or_default().into();
            digester.reach.read = digester.paths(path.or(field(input, tools::URL).map(without_scheme)));
        }
    }
    let Digester { mut facts, mut reach, subject, .. } = digester;
    if matchers.forbids_tool(tool) {
        reach.forbidden = Some(Forbidden::Tool);
    }
    facts.label = match (safe_name(tool, 40), safe_name(&subject, 48)) {
        (tool, subject) if subject.is_empty() => tool.into(),
        (tool, subject) => format!("{tool} ({subject})").into(),
    };
    (facts, reach)
}

/// Arguments sent as a string of JSON, and the tool that a script in Codex's code mode calls.
fn unwrap<'a>(tool: &'a str, input: &Value) -> Option<(&'a str, Value)> {
    let text = input.as_str().or_else(|| field(input, &["input"]))?;
    if input.is_string() && text.starts_with('{') {
        return serde_json::from_str(text).ok().map(|input| (tool, input));
    }
    if tool != "exec" {
        return None;
    }
    let literal = |at: usize| serde_json::Deserializer::from_str(&text[at..]).into_iter::<String>().next()?.ok();
    if let Some(at) = find(text, PATCH_START) {
        let patch = text[..at].strip_suffix('"').and_then(|before| literal(before.len()));
        return Some(("apply_patch", patch.unwrap_or_else(|| text[at..].replace("\\n", "\n")).into()));
    }
    if find(text, "tools.write_stdin").is_some() {
        return Some(("wait", text.into()));
    }
    let commands: Vec<_> = text
        .match_indices("cmd")
        .take(limits::PATHS)
        .filter_map(|(at, _)| literal(text.len() - text[at + 3..].trim_start_matches('"').strip_prefix(':')?.len()))
        .collect();
    (!commands.is_empty()).then(|| ("shell", commands.join("\n").into()))
}

fn find(text: &str, part: &str) -> Option<usize> {
    memchr::memmem::find(text.as_bytes(), part.as_bytes())
}

/// A shell tool's script, given as text or as a list of arguments.
fn command_line(input: &Value) -> Option<Cow<'_, str>> {
    if let Some(script) = input.as_str().or_else(|| field(input, tools::COMMAND)) {
        return Some(script.into());
    }
    let words = input["command"].as_array()?.iter().filter_map(Value::as_str);
    shlex::try_join(words).ok().map(Cow::Owned)
}

fn without_scheme(url: &str) -> &str {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    address.split(['?', '#']).next().unwrap_or(address)
}

impl Digester<'_> {
    fn fingerprint(&mut self, tool: &str, input: &Value, settings: &ToolSettings) {
        let labelled = !(self.facts.acts || matches!(self.facts.kind, Kind::Plan | Kind::Ask))
            || field(input, tools::SUBSTANCE).is_some();
        let known_kind = self.facts.kind != Kind::Other;
        let is_label = |name: &str| {
            labelled
                && tools::LABELS.contains(&name)
                && (name != "title" || known_kind)
                && input.as_object().is_some_and(|o| o.len() > 1)
        };
        let ignored = |name: &str| {
            tools::TIMEOUTS.contains(&name) || is_label(name) || settings.ignore_fields.iter().any(|f| f == name)
        };
        let mut walk = Walk { hash: hash(tool.as_bytes()), size: 0, sketch: SketchBuilder::new() };
        match input {
            Value::Null => {}
            Value::Object(fields) => {
                fields.iter().filter(|(name, _)| !ignored(name)).for_each(|(name, value)| walk.field(name, value))
            }
            other => walk.value(other),
        }
        self.facts.print = self.key.seal(walk.hash);
        self.facts.size = u32::try_from(walk.size).unwrap_or(u32::MAX);
        self.facts.sketch = walk.sketch.finish(self.key);
    }

    fn paths<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> Vec<Path> {
        let mut kept = Vec::new();
        for path in paths {
            if self.matchers.forbids_path(path) {
                self.reach.forbidden = Some(Forbidden::Path);
            }
            if kept.len() < limits::PATHS {
                kept.extend(Path::new(path, self.key));
            }
        }
        kept
    }

    fn script(&mut self, script: &str, dialect: Dialect) {
        let shell::Script { commands, sound } = shell::parse(script, dialect);
        let effects = Effects::of(&commands);
        self.facts.kind = effects.kind;
        self.facts.edits = effects.edits;
        self.facts.waits = effects.sleeps;
        self.facts.idle = effects.is_idle();
        self.facts.skips_check = effects.skipping.is_some();
        // In `git add . && git commit`, it is the last that fails or succeeds.
        let same_program =
            |main: &shell::Command| effects.weighty.iter().rfind(|c| c.program() == main.program()).copied();
        if let Some(main) = effects.main.map(|main| same_program(main).unwrap_or(main)) {
            let subcommand = main.subcommand().unwrap_or_default();
            self.facts.act = self.key.seal_short(chain(hash(main.program().as_bytes()), hash(subcommand.as_bytes())));
            self.subject = effects.skipping.unwrap_or(main).shown_name(sound).unwrap_or_default().into();
        }
        self.note_commands(&effects);
        self.reach.sweep = effects.sweep;
        let urls = effects
            .weighty
            .iter()
            .flat_map(|command| command.operands())
            .filter(|word| word.starts_with("http") && word.contains("://"));
        self.reach.written = self.paths(effects.written.iter().copied());
        self.reach.touched = self.paths(effects.touched.iter().copied());
        self.reach.read = self.paths(effects.read.iter().copied().chain(urls.map(without_scheme)));
        let mut paths = commands.iter().flat_map(script::possible_paths);
        if self.matchers.has_path_rules() && paths.any(|path| self.matchers.forbids_path(path)) {
            self.reach.forbidden = Some(Forbidden::Path);
        }
        if commands.iter().any(|command| self.matchers.forbids_command(command)) {
            self.reach.forbidden = Some(Forbidden::Command);
        }
        if let [command] = effects.weighty[..] {
            self.facts.change = command
                .here_document
                .as_ref()
                .filter(|_| effects.kind == Kind::Edit)
                .map(|text| (0, self.key.tag(text)));
        }
    }

    fn note_commands(&mut self, effects: &Effects) {
        let tags =
            effects.weighty.iter().take(limits::PATHS).map(|command| self.key.seal_short(script::act_of(command)));
        self.reach.commands.extend(tags);
    }

    /// A script being written does what its text says as soon as it is run.
    fn written_script(&mut self, path: &str, content: &str) {
        self.reach
            .touched
            .extend(script::files_changed_by(content).into_iter().filter_map(|file| Path::new(file, self.key)));
        self.reach.sweep = script::sweep_in_code(content);
        if path.ends_with(".sh") {
            self.note_commands(&Effects::of(&shell::parse(content, Dialect::Bash).commands));
        }
    }

    fn edit(&mut self, path: Option<&str>, input: &Value) {
        let Some(path) = path else {
            return self.patch(input.as_str().or_else(|| field(input, tools::PATCH)).unwrap_or_default());
        };
        self.subject = path.into();
        self.reach.written = self.paths([path]);
        if let Some(old) = field(input, tools::OLD_TEXT) {
            let new = field(input, tools::NEW_TEXT).unwrap_or_default();
            self.facts.change = Some((self.key.tag(old), self.key.tag(new)));
        } else if let Some(content) = field(input, tools::CONTENT) {
            self.facts.change = Some((0, self.key.tag(content)));
            if script::is_script(path, content) {
                self.written_script(path, content);
            }
        } else if !input["edits"].is_array() {
            // It has no text to put there, so it deletes or moves the file.
            self.reach.touched = self.reach.written.clone();
        }
    }

    /// A patch in Codex's format, or a unified diff.
    fn patch(&mut self, patch: &str) {
        const HEADERS: [&str; 4] = ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "+++ b/"];
        let (mut files, mut removed, mut added) = (Vec::new(), 0, 0);
        for line in lines(patch).map(|line| line.trim_end_matches('\r')) {
            if let Some(file) = HEADERS.iter().find_map(|header| line.strip_prefix(header)) {
                files.push(file.trim());
            } else if let Some(text) = line.strip_prefix('+') {
                added = chain(added, hash(text.as_bytes()));
            } else if let Some(text) = line.strip_prefix('-').filter(|text| !text.starts_with("-- ")) {
                removed = chain(removed, hash(text.as_bytes()));
            }
        }
        (self.facts.kind, self.facts.edits) = (Kind::Edit, true);
        self.facts.change = (!files.is_empty()).then(|| (self.key.seal_short(removed), self.key.seal_short(added)));
        self.subject = files.first().copied().unwrap_or_default().into();
        self.reach.written = self.paths(files);
    }
}

/// One pass over an input whose objects are sorted by key.
struct Walk {
    hash: u64,
    size: usize,
    sketch: SketchBuilder,
}

impl Walk {
    fn field(&mut self, name: &str, value: &Value) {
        self.hash = chain(self.hash, hash(name.as_bytes()));
        self.value(value);
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(name, value)| self.field(name, value)),
            Value::Array(items) => items.iter().for_each(|item| self.value(item)),
            Value::String(text) => self.text(text.trim()),
            scalar => self.text(&scalar.to_string()),
        }
        // Marks the end, so that `[[a], b]` and `[[a, b]]` differ.
        self.hash = chain(self.hash, 1);
    }

    fn text(&mut self, text: &str) {
        self.hash = chain(self.hash, hash(text.as_bytes()));
        self.size += text.len();
        self.sketch.add(text);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn facts(tool: &str, input: Value) -> CallFacts {
        digest(tool, &input, &Matchers::default(), Key(7)).0
    }

    #[test]
    fn labels_and_timeouts_are_no_part_of_a_call_but_a_ticket_description_is() {
        let print = |tool, input| facts(tool, input).print;
        assert_eq!(
            print("Bash", json!({"command": "ls", "description": "a", "timeout": 5})),
            print("Bash", json!({"command": "ls"}))
        );
        assert_ne!(
            print("add_ticket", json!({"team": 1, "description": "a"})),
            print("add_ticket", json!({"team": 1, "description": "b"}))
        );
    }

    #[test]
    fn every_hosts_spelling_gives_the_same_kind_and_subject() {
        let patch = "*** Begin Patch\n*** Update File: a.rs\n@@\n-x\n+y\n*** End Patch\n";
        for (tool, input, kind, label) in [
            ("shell", json!({"command": ["bash", "-lc", "KEY=hunter2 make -j4"]}), Kind::Shell, "shell (make)"),
            ("exec", json!("text(await tools.exec_command({\"cmd\": \"cat a.rs\"}))"), Kind::Read, "exec (cat)"),
            ("exec", json!(format!("await tools.apply_patch({})", json!(patch))), Kind::Edit, "exec (a.rs)"),
            ("apply_patch", json!({"command": patch}), Kind::Edit, "apply_patch (a.rs)"),
            ("str_replace_editor", json!({"command": "view", "path": "a.rs"}), Kind::Read, "str_replace_editor (a.rs)"),
            ("mcp__fs__save", json!("{\"path\": \"a.rs\", \"content\": \"x\"}"), Kind::Edit, "mcp__fs__save (a.rs)"),
            ("Bash", json!({"command": "sudo -u hunter2 make"}), Kind::Shell, "Bash (make)"),
            ("Bash", json!({"command": "ghp_hunter2hunter2hunter2 x"}), Kind::Shell, "Bash"),
            ("Read", json!({"path": "u:hunter2@db.example/x"}), Kind::Read, "Read"),
            ("WebFetch", json!({"url": "https://u:hunter2@a.example/?q=1"}), Kind::Other, "WebFetch"),
            ("read_page", json!({"path": "https://u:hunter2@a.example/?q=1"}), Kind::Read, "read_page"),
        ] {
            let facts = facts(tool, input);
            assert_eq!((facts.kind, &*facts.label), (kind, label));
        }
    }
}
