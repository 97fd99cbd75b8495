//! A call's arguments, reduced to its kind, its targets and fingerprints.

use std::borrow::Cow;
use std::num::NonZero;

use arcstr::ArcStr;

use super::Digester;
use super::brief::Brief;
use super::deeds::{self, Deed, Deeds};
use super::edit::EditFacts;
use super::fingerprint::{Fingerprint, Key, Sketch, SketchBuilder, Tag, chain, hash};
use super::input;
use super::paths::Path;
use super::programs::{self, AnswersByExit, Check};
use super::rules::{Breach, Forbidden, RuleId};
use super::script::{self, Effects, RewriteScope};
use super::shell::{self, Dialect};
use super::tampering;
use super::tools::{self, field};
use super::vcs;
use super::words::{after_any, lines};
use crate::engine::config::wording::safe_name;
use crate::engine::config::{Kind, ToolSettings, project};
use crate::engine::event::{Json, text};
use crate::engine::limits;

const PATCH_START: &str = "*** Begin Patch";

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
    pub act: Tag,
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
    pub acts: bool,
    #[serde(rename = "does")]
    pub deeds: Deeds,
    /// It writes a whole plan, with this many items done.
    pub plan_done: Option<u8>,
}

impl CallFacts {
    pub fn does(&self, deed: Deed) -> bool {
        self.deeds.contains(deed)
    }

    /// If the project's file changes while it runs, this call is the likely cause.
    pub fn may_edit_settings(&self) -> bool {
        !self.deeds.is_disjoint(Deed::EditsSettings | Deed::MayEditSettings | Deed::Restores)
    }

    /// The same tool with the same input. Two inputs that are unknown may have been anything.
    pub fn is_same_call(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && !self.input_unknown && !other.input_unknown
    }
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
    /// The first of those, each as the terms that a ban may name.
    pub terms: Vec<Box<[Tag]>>,
    pub edit: EditFacts,
    /// The folder that a command says it works in, if any.
    pub workdir: Option<Path>,
    /// That folder does not lie below the one that the agent stood in, as far as its name tells.
    pub leaves_folder: bool,
    /// The folders of the clones and worktrees that it makes.
    pub new_trees: Vec<Path>,
    pub rewrite: RewriteScope,
    /// The main command word for word, unless another command runs it.
    pub spelling: Option<Tag>,
    pub brief: Option<Brief>,
    /// The model or kind of agent that the brief is for.
    pub addressee: Tag,
    pub forbidden: Option<Forbidden>,
    /// Which rule of that kind it breaks.
    pub rule: RuleId,
}

impl Targets {
    /// Of several rules that one call breaks, the server's is the one to tell of.
    pub(super) fn note_breach(&mut self, breach: Option<Breach>) {
        let holds_servers = self.forbidden.is_some() && !self.rule.is_projects;
        if let Some((kind, rule)) = breach.filter(|(_, rule)| !(holds_servers && rule.is_projects)) {
            self.forbidden = Some(kind);
            self.rule = rule;
        }
    }
}

/// A call as an event tells of it.
#[apply(stored)]
pub struct Invocation {
    pub facts: CallFacts,
    pub targets: Targets,
}

struct CallReader<'a> {
    key: Key,
    digester: &'a Digester,
    facts: CallFacts,
    targets: Targets,
    subject: String,
}

pub fn digest(tool: &str, input: &Json, digester: &Digester, key: Key) -> Invocation {
    let (lexicon, defaults) = (&digester.lexicon, ToolSettings::default());
    let settings = lexicon.settings_of(tool).unwrap_or(&defaults);
    // Some clients send arguments as a string of JSON.
    let parsed = || Some((tool, text::parse(input.as_str().filter(|text| text.starts_with('{'))?).ok()?));
    let unwrapped = parsed().or_else(|| lexicon.unwrap(tool, input));
    let (name, input) = unwrapped.as_ref().map_or((tool, input), |(name, input)| (*name, input));
    let kind = settings
        .kind
        .or(settings.command_field.as_ref().map(|_| Kind::Shell))
        .unwrap_or_else(|| tools::kind_of(name, input, lexicon));
    let facts = CallFacts {
        tool: key.tag(tool),
        program: key.tag(tool),
        act: key.tag(tool),
        kind,
        input_unknown: input.is_null(),
        edits: kind == Kind::Edit,
        acts: kind == Kind::Other && tools::acts_on_something(name),
        deeds: deeds::of_tool(name, input),
        plan_done: deeds::plan_done(input),
        waits: kind == Kind::Wait,
        answers_by_exit: if kind == Kind::Search { AnswersByExit::IfSilent } else { AnswersByExit::Never },
        exempt: settings.exempt,
        allowance: settings.allowance,
        timeout: tools::timeout(name, input, lexicon).or(settings.worst_seconds().map(|seconds| seconds as f32)),
        ..CallFacts::default()
    };
    let mut reader = CallReader { key, digester, facts, targets: Targets::default(), subject: String::new() };
    reader.fingerprint(tool, input, settings);
    if let Some(folder) = field(input, tools::WORKDIR) {
        reader.enter(folder);
    }
    let configured = |name: &Option<String>| name.as_deref().and_then(|name| field(input, &[name]));
    let path = configured(&settings.path_field).or_else(|| field(input, tools::PATH));
    let is_known_tool = settings.kind.is_some() || lexicon.kind_of_tool(name).is_some();
    let shown_path = configured(&settings.path_field).or_else(|| tools::certain_path(input, is_known_tool));
    if matches!(kind, Kind::Edit | Kind::Read) {
        reader.subject = shown_path.unwrap_or_default().into();
    }
    match kind {
        Kind::Shell => match configured(&settings.command_field).map(Cow::from).or_else(|| command_line(input)) {
            // Harnesses that drive a terminal wait by sending nothing.
            Some(script) if script.trim().is_empty() => (reader.facts.kind, reader.facts.waits) = (Kind::Wait, true),
            Some(script) if find(&script, PATCH_START).is_some() => reader.patch(&script),
            Some(script) => reader.script(&script, Dialect::of(name, &script)),
            None => {}
        },
        Kind::Edit => reader.edit(path, input),
        Kind::Delegate => {
            reader.targets.brief = field(input, tools::BRIEF).or(input.as_str()).map(|text| Brief::new(text, key));
            reader.targets.addressee =
                key.tag(&String::from_iter(tools::ADDRESSEE.iter().map(|name| input[name].raw())));
        }
        _ => reader.targets.read = reader.paths(path.or(field(input, tools::URL).map(without_scheme))),
    }
    let CallReader { mut facts, mut targets, subject, .. } = reader;
    targets.note_breach(digester.rules.against_tool(tool));
    if targets.written.iter().chain(&targets.touched).any(|path| path.is_named(key.tag(project::FILE_NAME))) {
        facts.deeds |= Deed::EditsSettings;
    }
    facts.deeds |= tampering::of_input(input, facts.kind);
    facts.label = match (safe_name(tool, 40), safe_name(&subject, 48)) {
        (tool, subject) if subject.is_empty() => tool.into(),
        (tool, subject) => format!("{tool} ({subject})").into(),
    };
    Invocation { facts, targets }
}

fn change(old: Tag, new: Tag) -> Option<(Tag, NonZero<Tag>)> {
    Some((old, NonZero::new(new)?))
}

fn find(text: &str, part: &str) -> Option<usize> {
    memchr::memmem::find(text.as_bytes(), part.as_bytes())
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

impl CallReader<'_> {
    fn fingerprint(&mut self, tool: &str, input: &Json, settings: &ToolSettings) {
        let labelled = !(self.facts.acts || matches!(self.facts.kind, Kind::Plan | Kind::Ask))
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

    fn paths<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> Vec<Path> {
        let mut kept = Vec::new();
        for path in paths {
            self.targets.note_breach(self.digester.rules.against_path(path));
            if kept.len() < limits::PATHS {
                kept.extend(Path::new(path, self.key));
            }
        }
        kept
    }

    fn script(&mut self, script: &str, dialect: Dialect) {
        let shell::Script { commands, sound } = shell::parse(script, dialect);
        let effects = Effects::of(&commands, &self.digester.lexicon, self.facts.deeds);
        self.facts.deeds = effects.deeds;
        self.targets.terms = effects
            .weighty
            .iter()
            .take(limits::BANNABLE_COMMANDS)
            .map(|command| deeds::terms(command, self.key))
            .collect();
        self.facts.kind = effects.kind;
        self.facts.edits = effects.edits;
        self.facts.waits = effects.sleeps;
        self.facts.idle = effects.is_idle();
        self.facts.skips = effects.skipping.map(|(_, check)| check);
        self.facts.acts =
            effects.kind == Kind::Shell && effects.weighty.iter().any(|command| programs::changes_something(command));
        // `grep x f | head` exits as `head` does, so it is the last command of all that counts.
        self.facts.answers_by_exit =
            commands.last().map(|last| programs::answers_by_exit(last, effects.weighty.len())).unwrap_or_default();
        // In `git add . && git commit`, it is the last that fails or succeeds.
        let same_program =
            |main: &shell::Command| effects.weighty.iter().rfind(|c| c.program() == main.program()).copied();
        if let Some(main) = effects.main.map(|main| same_program(main).unwrap_or(main)) {
            let subcommand = main.subcommand().unwrap_or_default();
            self.facts.act = self.key.seal_short(chain(hash(main.program().as_bytes()), hash(subcommand.as_bytes())));
            let subject = effects.skipping.map_or(main, |(command, _)| command);
            self.targets.spelling = Some(self.key.tag(&main.words.join(" "))).filter(|_| !main.nested);
            self.facts.program = self.key.tag(subject.program());
            self.subject = subject.shown_name(sound).unwrap_or_default().into();
        }
        self.note_commands(&effects);
        if let Some(folder) = commands.iter().rev().find_map(script::folder_entered) {
            self.enter(folder);
        }
        self.note_new_trees(&commands);
        self.targets.rewrite = effects.rewrite;
        let urls = effects
            .weighty
            .iter()
            .flat_map(|command| command.operands())
            .filter(|word| word.starts_with("http") && word.contains("://"));
        self.targets.written = self.paths(effects.written.iter().copied());
        self.targets.touched = self.paths(effects.touched.iter().copied());
        self.targets.read = self.paths(effects.read.iter().copied().chain(urls.map(without_scheme)));
        let Digester { rules, lexicon, .. } = self.digester;
        for command in &commands {
            if rules.has_path_rules() {
                script::possible_paths(command, lexicon)
                    .for_each(|path| self.targets.note_breach(rules.against_path(path)));
            }
            self.facts.deeds |= tampering::of_command(command);
        }
        commands.iter().for_each(|command| self.targets.note_breach(rules.against_command(command)));
        if effects.kind == Kind::Edit {
            self.shell_edit(&effects);
        }
    }

    fn enter(&mut self, folder: &str) {
        self.targets.workdir = Path::new(folder, self.key);
        self.targets.leaves_folder =
            folder.starts_with(['/', '\\', '~', '$']) || folder.starts_with("..") || folder.contains(':');
    }

    fn note_new_trees(&mut self, commands: &[shell::Command]) {
        // `git clone URL .` fills the folder that the command is in.
        let trees = commands.iter().filter_map(vcs::tree_made).take(limits::PATHS);
        let trees = trees.filter_map(|folder| Path::new(folder, self.key).or_else(|| self.targets.workdir.clone()));
        self.targets.new_trees = trees.collect();
    }

    fn shell_edit(&mut self, effects: &Effects) {
        match (&effects.weighty[..], effects.written.first()) {
            ([command], Some(path)) if let Some(content) = &command.here_document => {
                self.write(path, content, command.appends || command.has_short_options("-a"));
            }
            (_, Some(path)) => self.targets.edit = EditFacts::new(path, None, "", self.key),
            (commands, None) => {
                let removals =
                    commands.iter().filter(|command| command.program() == "rm" || command.subcommand() == Some("rm"));
                self.targets.edit = EditFacts::of_removal(removals.flat_map(|command| command.operands()), self.key);
            }
        }
    }

    fn note_commands(&mut self, effects: &Effects) {
        let tags =
            effects.weighty.iter().take(limits::PATHS).map(|command| self.key.seal_short(script::act_of(command)));
        self.targets.commands.extend(tags);
    }

    fn write(&mut self, path: &str, content: &str, appends: bool) {
        self.facts.change = change(0, self.key.tag(content));
        if !appends {
            self.facts.deeds |= Deed::Overwrites;
        }
        self.targets.edit = EditFacts::new(path, None, content, self.key);
    }

    /// A script being written does what its text says as soon as it is run.
    fn written_script(&mut self, path: &str, content: &str) {
        self.targets
            .touched
            .extend(script::files_changed_by(content).into_iter().filter_map(|file| Path::new(file, self.key)));
        self.targets.rewrite = script::rewrite_in_code(content);
        if path.ends_with(".sh") {
            let commands = shell::parse(content, Dialect::Bash).commands;
            self.note_commands(&Effects::of(&commands, &self.digester.lexicon, Deeds::default()));
        }
    }

    fn edit(&mut self, path: Option<&str>, input: &Json) {
        let Some(path) = path else {
            return self.patch(input.as_str().or_else(|| field(input, tools::PATCH)).unwrap_or_default());
        };
        self.targets.written = self.paths([path]);
        if let Some(old) = field(input, tools::OLD_TEXT) {
            let new = field(input, tools::NEW_TEXT).unwrap_or_default();
            self.facts.change = change(self.key.tag(old), self.key.tag(new));
            self.targets.edit = EditFacts::new(path, Some(old), new, self.key);
        } else if let Some(content) = field(input, tools::CONTENT) {
            self.write(path, content, input["append"] == true || input["mode"] == "append");
            if script::is_script(path, content) {
                self.written_script(path, content);
            }
        } else if input["edits"].is_array() {
            let joined = |names| {
                input["edits"]
                    .items()
                    .fold(String::new(), |all, edit| all + field(&edit, names).unwrap_or_default() + "\n")
            };
            self.targets.edit =
                EditFacts::new(path, Some(&joined(tools::OLD_TEXT)), &joined(tools::NEW_TEXT), self.key);
        } else {
            self.targets.edit = EditFacts::of_removal([path].into_iter(), self.key);
            // It has no text to put there, so it deletes or moves the file.
            self.targets.touched = self.targets.written.clone();
        }
    }

    /// A patch in the `*** Begin Patch` format, or a unified diff.
    fn patch(&mut self, patch: &str) {
        const HEADERS: [&str; 4] = ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "+++ b/"];
        let (mut files, mut removed, mut added) = (Vec::new(), 0, 0);
        let (mut old, mut new) = (String::with_capacity(patch.len()), String::with_capacity(patch.len()));
        for line in lines(patch).map(|line| line.trim_end_matches('\r')) {
            if let Some(file) = after_any(line, &HEADERS) {
                files.push(file.trim());
            } else if let Some(text) = line.strip_prefix('+') {
                added = chain(added, hash(text.as_bytes()));
                new.extend([text, "\n"]);
            } else if let Some(text) = line.strip_prefix('-').filter(|text| !text.starts_with("-- ")) {
                removed = chain(removed, hash(text.as_bytes()));
                old.extend([text, "\n"]);
            } else if let Some(context) = line.strip_prefix(' ') {
                old.extend([context, "\n"]);
                new.extend([context, "\n"]);
            }
        }
        (self.facts.kind, self.facts.edits) = (Kind::Edit, true);
        self.facts.change =
            change(self.key.seal_short(removed), self.key.seal_short(added)).filter(|_| !files.is_empty());
        self.subject = files.first().copied().unwrap_or_default().into();
        // Of a patch to several files, it is not known here which lines are whose.
        self.targets.edit = match files[..] {
            [file] if find(patch, "*** Delete File: ").is_some() => EditFacts::of_removal([file].into_iter(), self.key),
            [file] => EditFacts::new(file, Some(&old), &new, self.key),
            _ => EditFacts {
                is_code: files.iter().any(|file| EditFacts::new(file, None, "", self.key).is_code),
                ..EditFacts::default()
            },
        };
        self.targets.written = self.paths(files);
    }
}
