//! A call's arguments, reduced to its kind, its targets and fingerprints.

use std::borrow::Cow;
use std::num::NonZero;

use arcstr::ArcStr;
use globset::{Glob, GlobSet};
use smallvec::SmallVec;

use super::edit::{Edit, Patch};
use super::effects::{Effect, Effects};
use super::fingerprint::{Fingerprint, Key, Sketch, SketchBuilder, Tag, chain, hash};
use super::input;
use super::lexicon::Lexicon;
use super::path_pattern::glob_set;
use super::paths::Path;
use super::programs::{Check, Trait};
use super::rules::{Breach, RuleSet, graver};
use super::script::{self, AnswersByExit, KnownCommand, RewriteScope, ScriptAnalysis};
use super::shell::{self, Dialect};
use super::tools::{self, field};
use crate::engine::config::wording::safe_name;
use crate::engine::config::{Kind, Settings, ToolSettings, project};
use crate::engine::event::{Json, text};
use crate::engine::limits;

/// What is kept of a call for as long as signals look back on it.
#[apply(stored)]
pub struct CallFacts {
    /// The tool and its whole input, without labels and timeouts.
    pub fingerprint: Fingerprint,
    pub tool: Tag,
    /// The tool and its subject, safe to show: `Bash (make)`.
    pub label: ArcStr,
    pub kind: Kind,
    /// Not for an edit, and dropped with the label.
    pub sketch: Option<Box<Sketch>>,
    /// Bytes of input; 0 if the client sent none.
    pub size: u32,
    /// The client sent no input, which is not the same as an empty one.
    pub input_unknown: bool,
    /// A command's program, else the tool.
    pub program: Tag,
    /// A command's program and subcommand, else the tool.
    #[serde(rename = "act")]
    pub command_key: Tag,
    pub edits: bool,
    /// The text that an edit replaces and the text it puts there. A whole file replaces 0.
    pub change: Option<(Tag, NonZero<Tag>)>,
    pub waits: bool,
    pub idle: bool,
    pub skips: Option<Check>,
    pub answers_by_exit: AnswersByExit,
    pub exempt: bool,
    pub allowance: u16,
    /// Seconds: its own, else the tool's configured one.
    pub timeout: Option<f32>,
    /// By its name or its words, it changes something other than a file that it names.
    #[serde(rename = "acts")]
    pub has_side_effects: bool,
    #[serde(rename = "does")]
    pub effects: Effects,
    /// It writes a whole plan, with this many items done.
    pub plan_done: Option<u8>,
}

impl CallFacts {
    pub fn does(&self, deed: Effect) -> bool {
        self.effects.contains(deed)
    }

    /// If the project's file changes while it runs, this call is the likely cause.
    pub fn may_edit_settings(&self) -> bool {
        !self.effects.is_disjoint(Effect::EditsSettings | Effect::MayEditSettings | Effect::Restores)
    }

    /// Its program if that is shown, else its tool.
    pub fn runner(&self) -> &str {
        let (tool, subject) = parts_of(&self.label);
        subject.filter(|_| self.program != self.tool).unwrap_or(tool)
    }

    /// The same tool with the same input. Two inputs that are unknown may have been anything.
    pub fn is_same_call(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && !self.input_unknown && !other.input_unknown
    }
}

fn parts_of(label: &str) -> (&str, Option<&str>) {
    label.split_once(" (").map_or((label, None), |(tool, subject)| (tool, subject.strip_suffix(')')))
}

/// Whether a call's label has this tool or program.
pub fn is_label_of(label: &str, runner: &str) -> bool {
    let (tool, subject) = parts_of(label);
    tool == runner || subject == Some(runner)
}

/// What a call reaches. Needed only while it is the latest.
#[apply(stored)]
pub struct Targets {
    pub written: Vec<Path>,
    /// Deleted, moved, or named by a script that changes files.
    pub touched: Vec<Path>,
    /// Files and web addresses.
    pub read: Vec<Path>,
    /// Each weighty command with its arguments.
    pub commands: Vec<Tag>,
    /// The folder that a command says it works in, if any.
    pub workdir: Option<Path>,
    /// That folder does not lie below the one that the agent stood in, as far as its name tells.
    pub leaves_folder: bool,
    /// The folders of the clones and worktrees that it makes.
    pub new_trees: Vec<Path>,
    pub rewrite: RewriteScope,
    /// The main command word for word, unless another command runs it.
    pub spelling: Option<Tag>,
}

/// A call as an event tells of it.
#[apply(stored)]
pub struct Invocation {
    pub facts: CallFacts,
    pub targets: Targets,
}

/// A call while its content is still there.
pub struct CallContent<'a> {
    pub facts: &'a CallFacts,
    pub tool: &'a str,
    pub input: &'a Json,
    /// The folder that its input says it works in.
    pub workdir: Option<&'a str>,
    /// The files that an edit tool or a patch changes.
    pub edited: &'a [&'a str],
    /// Those of its script, if it has one.
    pub commands: &'a [KnownCommand<'a>],
    pub edit: Option<&'a Edit<'a>>,
    pub breach: Option<Breach>,
    pub key: Key,
}

impl CallContent<'_> {
    /// For a delegation: the task, and the model or kind of agent that it is for.
    pub fn brief(&self) -> Option<(Option<&str>, Tag)> {
        (self.facts.kind == Kind::Delegate).then(|| {
            let addressee = String::from_iter(tools::ADDRESSEE.iter().map(|name| self.input[name].raw()));
            (field(self.input, tools::BRIEF).or(self.input.as_str()), self.key.tag(&addressee))
        })
    }
}

/// The operator's rules and settings for tools, made ready for matching.
pub struct CallSettings {
    rules: RuleSet,
    tool_names: GlobSet,
    tools: Vec<(String, ToolSettings)>,
}

impl CallSettings {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        Ok(Self {
            tool_names: glob_set("tools", settings.tools.keys().map(|name| Glob::new(name)))?,
            tools: settings.tools.clone().into_iter().collect(),
            rules: RuleSet::new(settings)?,
        })
    }

    /// The settings under the tool's exact name, else those of the longest pattern that matches it.
    pub fn of_tool(&self, tool: &str) -> Option<&ToolSettings> {
        if self.tools.is_empty() {
            return None;
        }
        let matches = self.tool_names.matches(tool).into_iter().map(|index| &self.tools[index]);
        matches.max_by_key(|(pattern, _)| (pattern == tool, pattern.len())).map(|(_, settings)| settings)
    }

    /// Shows `take` the call's content, which goes no further.
    pub fn read(
        &self,
        tool: &str,
        input: &Json,
        lexicon: &Lexicon,
        key: Key,
        take: impl FnOnce(&CallContent),
    ) -> Invocation {
        let defaults = ToolSettings::default();
        let settings = self.of_tool(tool).unwrap_or(&defaults);
        // Some clients send arguments as a string of JSON.
        let parsed = || Some((tool, text::parse(input.as_str().filter(|text| text.starts_with('{'))?).ok()?));
        let unwrapped = parsed().or_else(|| lexicon.unwrap(tool, input));
        let (name, input) = unwrapped.as_ref().map_or((tool, input), |(name, input)| (*name, input));
        let facts = facts_by_name(key.tag(tool), name, input, settings, lexicon);
        let configured = |name: &Option<String>| name.as_deref().and_then(|name| field(input, &[name]));
        let script = (facts.kind == Kind::Shell)
            .then(|| configured(&settings.command_field).map(Cow::from).or_else(|| command_line(input)))
            .flatten();
        let script = script.as_deref();
        let parsed =
            script.filter(|text| !Patch::is_whole_of(text)).map(|text| shell::parse(text, Dialect::of(name, text)));
        let analysis = parsed.as_ref().map(|parsed| ScriptAnalysis::of(&parsed.commands, lexicon));

        let mut reader = CallReader { facts, key, lexicon, rules: &self.rules, found: Found::default() };
        reader.fingerprint(tool, input, settings);
        if let Some(folder) = field(input, tools::WORKDIR) {
            reader.enter(folder);
        }
        let path = configured(&settings.path_field).or_else(|| field(input, tools::PATH));
        if matches!(reader.facts.kind, Kind::Edit | Kind::Read) {
            let is_known_tool = settings.kind.is_some() || lexicon.kind_of_tool(name).is_some();
            let shown = configured(&settings.path_field).or_else(|| tools::certain_path(input, is_known_tool));
            reader.found.subject = shown.unwrap_or_default();
        }
        match (reader.facts.kind, script, analysis.as_ref().zip(parsed.as_ref())) {
            // Harnesses that drive a terminal wait by sending nothing.
            (_, Some(text), _) if text.trim().is_empty() => {
                reader.facts.kind = Kind::Wait;
                reader.facts.waits = true;
            }
            (_, Some(text), Some((analysis, parsed))) => reader.script(text, analysis, parsed.sound),
            (_, Some(text), None) => reader.bare_patch(text),
            (Kind::Edit, ..) => reader.edit(path, input),
            (Kind::Shell | Kind::Delegate, ..) => {}
            _ => reader.found.targets.read = reader.paths(path.or(field(input, tools::URL).map(without_scheme))),
        }
        reader.finish(tool, input, analysis.as_ref().map_or(&[], |analysis| &analysis.commands), take)
    }
}

/// What can be told before any script is read.
fn facts_by_name(tool: Tag, name: &str, input: &Json, settings: &ToolSettings, lexicon: &Lexicon) -> CallFacts {
    let kind = settings
        .kind
        .or(settings.command_field.as_ref().map(|_| Kind::Shell))
        .unwrap_or_else(|| tools::kind_of(name, input, lexicon));
    CallFacts {
        tool,
        program: tool,
        command_key: tool,
        kind,
        input_unknown: input.is_null(),
        edits: kind == Kind::Edit,
        has_side_effects: kind == Kind::Other && tools::acts_on_something(name),
        effects: tools::effects_of(name, input, kind),
        plan_done: tools::plan_done(input),
        waits: kind == Kind::Wait,
        answers_by_exit: if kind == Kind::Search { AnswersByExit::IfSilent } else { AnswersByExit::Never },
        exempt: settings.exempt,
        allowance: settings.allowance,
        timeout: tools::timeout(name, input, lexicon).or(settings.worst_seconds().map(|seconds| seconds as f32)),
        ..CallFacts::default()
    }
}

fn change(old: Tag, new: Tag) -> Option<(Tag, NonZero<Tag>)> {
    Some((old, NonZero::new(new)?))
}

/// A shell tool's script, given as text or as a list of arguments.
fn command_line(input: &Json) -> Option<Cow<'_, str>> {
    if let Some(script) = input.as_str().or_else(|| field(input, tools::COMMAND)) {
        return Some(script.into());
    }
    let words: Vec<_> = input["command"].items().take(limits::ARGUMENTS).collect();
    shlex::try_join(words.iter().filter_map(Json::as_str)).ok().filter(|_| !words.is_empty()).map(Cow::Owned)
}

fn without_scheme(url: &str) -> &str {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    address.split(['?', '#']).next().unwrap_or(address)
}

struct CallReader<'a> {
    key: Key,
    lexicon: &'a Lexicon,
    rules: &'a RuleSet,
    facts: CallFacts,
    found: Found<'a>,
}

#[derive(Default)]
struct Found<'a> {
    targets: Targets,
    subject: &'a str,
    edited: SmallVec<[&'a str; 2]>,
    edit: Option<Edit<'a>>,
    breach: Option<Breach>,
}

impl<'a> CallReader<'a> {
    fn fingerprint(&mut self, tool: &str, input: &Json, settings: &ToolSettings) {
        let labelled = !(self.facts.has_side_effects || matches!(self.facts.kind, Kind::Plan | Kind::Ask))
            || field(input, tools::SUBSTANCE).is_some();
        let known_kind = self.facts.kind != Kind::Other;
        let is_label = |name: &str| {
            labelled && tools::LABELS.contains(&name) && (name != "title" || known_kind) && input.fields().len() > 1
        };
        let ignored = |name: &str| {
            tools::TIMEOUTS.contains(&name) || is_label(name) || settings.ignore_fields.iter().any(|f| f == name)
        };
        let sketched = self.facts.kind != Kind::Edit;
        let summary =
            input::summarise(tool, input, ignored, if sketched { SketchBuilder::new() } else { SketchBuilder::full() });
        self.facts.fingerprint = self.key.seal(summary.hash);
        self.facts.size = u32::try_from(summary.size).unwrap_or(u32::MAX);
        self.facts.sketch = sketched.then(|| Box::new(summary.sketch.finish(self.key)));
    }

    fn finish(
        mut self,
        tool: &str,
        input: &Json,
        commands: &[KnownCommand],
        take: impl FnOnce(&CallContent),
    ) -> Invocation {
        self.note_breach(self.rules.against_tool(tool));
        let Self { mut facts, found: Found { targets, subject, edited, edit, breach }, key, .. } = self;
        if targets.written.iter().chain(&targets.touched).any(|path| path.is_named(key.tag(project::FILE_NAME))) {
            facts.effects |= Effect::EditsSettings;
        }
        if matches!(facts.kind, Kind::Read | Kind::Search) {
            facts.effects -= Effect::MayEditSettings;
        }
        facts.label = match (safe_name(tool, 40), safe_name(subject, 48)) {
            (tool, subject) if subject.is_empty() => tool.into(),
            (tool, subject) => [&tool, " (", &subject, ")"].concat().into(),
        };
        let (workdir, edited) = (field(input, tools::WORKDIR), &edited);
        take(&CallContent { facts: &facts, tool, input, workdir, edited, commands, edit: edit.as_ref(), breach, key });
        Invocation { facts, targets }
    }

    fn note_breach(&mut self, breach: Option<Breach>) {
        self.found.breach = graver(self.found.breach, breach);
    }

    fn paths<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> Vec<Path> {
        let mut kept = Vec::new();
        for path in paths {
            self.note_breach(self.rules.against_path(path));
            if kept.len() < limits::PATHS {
                kept.extend(Path::new(path, self.key));
            }
        }
        kept
    }

    /// `is_sound` says that its quotes and brackets are all closed.
    fn script(&mut self, text: &'a str, script: &ScriptAnalysis<'a>, is_sound: bool) {
        self.facts.effects |= script.effects;
        self.facts.kind = script.kind;
        self.facts.edits = script.edits;
        self.facts.waits = script.sleeps;
        self.facts.idle = script.is_idle();
        self.facts.has_side_effects =
            script.kind == Kind::Shell && script.weighty().any(|known| known.is(Trait::Changer));
        self.facts.answers_by_exit = script.answers_by_exit();
        self.name_main_command(script, is_sound);
        self.note_targets(script);
        if self.rules.has_path_rules() {
            for path in script.commands.iter().flat_map(KnownCommand::possible_paths) {
                self.note_breach(self.rules.against_path(path));
            }
        }
        let applies_patch = script.commands.iter().any(|known| known.is(Trait::Patcher));
        match applies_patch.then(|| Patch::within(text)).flatten() {
            Some(patch) => self.patch(patch),
            None if script.kind == Kind::Edit => self.shell_edit(script),
            None => {}
        }
        for known in &script.commands {
            self.note_breach(self.rules.against_command(known.command));
        }
    }

    fn name_main_command(&mut self, script: &ScriptAnalysis<'a>, is_sound: bool) {
        let Some(main) = script.main.map(|main| main.command) else { return };
        // In `git add . && git commit`, it is the last that fails or succeeds.
        let main = script
            .weighty()
            .map(|known| known.command)
            .rfind(|other| other.program() == main.program())
            .unwrap_or(main);
        let (subcommand, skipping) = (main.subcommand().unwrap_or_default(), script.skipping());
        let subject = skipping.map_or(main, |(command, _)| command);
        self.facts.command_key =
            self.key.seal_short(chain(hash(main.program().as_bytes()), hash(subcommand.as_bytes())));
        self.facts.skips = skipping.map(|(_, check)| check);
        self.facts.program = self.key.tag(subject.program());
        self.found.targets.spelling = Some(self.key.tag(&main.words.join(" "))).filter(|_| !main.nested);
        self.found.subject = subject.shown_name(is_sound).unwrap_or_default();
    }

    fn note_targets(&mut self, script: &ScriptAnalysis) {
        self.note_commands(script);
        if let Some(folder) = script.commands.iter().rev().find_map(KnownCommand::folder_entered) {
            self.enter(folder);
        }
        // `git clone URL .` fills the folder that the command is in.
        let trees = script.commands.iter().filter_map(KnownCommand::tree_made).take(limits::PATHS);
        let trees =
            trees.filter_map(|folder| Path::new(folder, self.key).or_else(|| self.found.targets.workdir.clone()));
        self.found.targets.new_trees = trees.collect();
        self.found.targets.rewrite = script.rewrite;
        let operands = script.weighty().flat_map(|known| known.command.operands());
        let urls = operands.filter(|word| word.starts_with("http") && word.contains("://"));
        self.found.targets.written = self.paths(script.written.iter().copied());
        self.found.targets.touched = self.paths(script.touched.iter().copied());
        self.found.targets.read = self.paths(script.read.iter().copied().chain(urls.map(without_scheme)));
    }

    fn enter(&mut self, folder: &str) {
        self.found.targets.workdir = Path::new(folder, self.key);
        self.found.targets.leaves_folder =
            folder.starts_with(['/', '\\', '~', '$']) || folder.starts_with("..") || folder.contains(':');
    }

    fn shell_edit(&mut self, script: &ScriptAnalysis<'a>) {
        let only = script.main.map(|main| main.command).filter(|_| script.weighty().count() == 1);
        match (only, script.written.first()) {
            (Some(command), Some(path)) if let Some(content) = &command.here_document => {
                self.write(path, content, command.appends || command.has_short_options("-a"));
            }
            (_, Some(path)) => self.found.edit = Some(Edit::Change { path, old: None, new: "".into() }),
            (_, None) => {
                let removals = script.commands.iter().filter(|known| known.is(Trait::Remover));
                self.found.edit = Some(Edit::Removal(removals.flat_map(|known| known.command.operands()).collect()));
            }
        }
    }

    fn note_commands(&mut self, script: &ScriptAnalysis) {
        let tags = script.weighty().take(limits::PATHS).map(|known| self.key.seal_short(known.key()));
        self.found.targets.commands.extend(tags);
    }

    fn write(&mut self, path: &'a str, content: &'a str, appends: bool) {
        self.facts.change = change(0, self.key.tag(content));
        if !appends {
            self.facts.effects |= Effect::Overwrites;
        }
        self.found.edit = Some(Edit::Change { path, old: None, new: content.into() });
    }

    /// A script being written does what its text says as soon as it is run.
    fn written_script(&mut self, path: &str, content: &str) {
        let changed = script::files_changed_by(content).into_iter().filter_map(|file| Path::new(file, self.key));
        self.found.targets.touched.extend(changed);
        self.found.targets.rewrite = script::rewrite_in_code(content);
        if path.ends_with(".sh") {
            self.note_commands(&ScriptAnalysis::of(&shell::parse(content, Dialect::Bash).commands, self.lexicon));
        }
    }

    fn edit(&mut self, path: Option<&'a str>, input: &'a Json) {
        let Some(path) = path else {
            return self.bare_patch(input.as_str().or_else(|| field(input, tools::PATCH)).unwrap_or_default());
        };
        self.found.targets.written = self.paths([path]);
        self.found.edited.push(path);
        if let Some(old) = field(input, tools::OLD_TEXT) {
            let new = field(input, tools::NEW_TEXT).unwrap_or_default();
            self.facts.change = change(self.key.tag(old), self.key.tag(new));
            self.found.edit = Some(Edit::Change { path, old: Some(old.into()), new: new.into() });
        } else if let Some(content) = field(input, tools::CONTENT) {
            self.write(path, content, input["append"] == true || input["mode"] == "append");
            if script::is_script(path, content) {
                self.written_script(path, content);
            }
        } else if input["edits"].is_array() {
            let joined = |names| {
                let edits = input["edits"].items();
                Cow::from(edits.fold(String::new(), |all, edit| all + field(&edit, names).unwrap_or_default() + "\n"))
            };
            self.found.edit =
                Some(Edit::Change { path, old: Some(joined(tools::OLD_TEXT)), new: joined(tools::NEW_TEXT) });
        } else {
            // It has no text to put there, so it deletes or moves the file.
            self.found.edit = Some(Edit::Removal(vec![path]));
            self.found.targets.touched = self.found.targets.written.clone();
        }
    }

    fn bare_patch(&mut self, text: &'a str) {
        self.facts.kind = Kind::Edit;
        self.patch(Patch::new(text));
    }

    fn patch(&mut self, Patch { files, removed, added, edit }: Patch<'a>) {
        self.facts.edits = true;
        self.facts.change =
            change(self.key.seal_short(removed), self.key.seal_short(added)).filter(|_| !files.is_empty());
        if self.facts.kind == Kind::Edit {
            self.found.subject = files.first().copied().unwrap_or_default();
        }
        self.found.edit = Some(edit);
        self.found.edited.extend(files.iter().copied());
        let patched = self.paths(files);
        self.found.targets.written.splice(..0, patched);
    }
}
