//! What a shell script or an inline program does, as far as its words tell.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::effects::{CHECKS, Effect, Effects};
use super::fingerprint::hash;
use super::lexicon::Lexicon;
use super::paths::{last_name, looks_like_path};
use super::programs::{Behaviour, Check, FileOperands, Purpose, Trait, behaviour_of};
use super::shell::Command;
use crate::engine::config::Kind;
use crate::engine::limits;

/// How far an in-place rewrite reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RewriteScope {
    #[default]
    None,
    /// Many files, chosen by their content or by a formatter.
    Selected,
    /// Whatever lies in a tree.
    Tree,
}

/// When an exit code of 1 is an answer, and no failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AnswersByExit {
    #[default]
    Never,
    /// A search that finds nothing prints nothing, so any output is some other command's complaint.
    IfSilent,
    Always,
}

/// A command, with what is known of its program.
#[derive(Clone, Copy)]
pub struct KnownCommand<'a> {
    pub command: &'a Command<'a>,
    pub purpose: Purpose,
    pub behaviour: Behaviour,
}

impl<'a> KnownCommand<'a> {
    fn new(command: &'a Command<'a>, lexicon: &Lexicon) -> Self {
        let mut behaviour = behaviour_of(command);
        let is = |known: Trait| behaviour.traits.contains(known);
        let ends_host = behaviour.effects.contains(Effect::Kills) && lexicon.names_own_process(command);
        let purpose = match behaviour.purpose {
            Some(_) if is(Trait::Filter) && !command.operands().any(looks_like_path) => Purpose::Filler,
            Some(_) if is(Trait::TakesATime) && !command.operands().any(|time| seconds(time) >= 1.0) => Purpose::Filler,
            Some(purpose) => purpose,
            None => match lexicon.kind_of_command(command) {
                Some(Kind::Edit) => {
                    let has_text = lexicon.is_followed_by_text(command);
                    behaviour.files = if has_text { FileOperands::None } else { FileOperands::FirstNamedWritten };
                    Purpose::Edit
                }
                Some(Kind::Read) => Purpose::Read,
                Some(Kind::Search) => Purpose::Search,
                _ => Purpose::Run,
            },
        };
        if ends_host && purpose == Purpose::Run {
            behaviour.effects |= Effect::EndsOwnHost;
        }
        Self { command, purpose, behaviour }
    }

    pub fn is(&self, known: Trait) -> bool {
        self.behaviour.traits.contains(known)
    }

    /// It is no `cd`, `echo`, `tail` or their like.
    pub fn is_weighty(&self) -> bool {
        self.purpose != Purpose::Filler
    }

    fn effects(&self) -> Effects {
        if self.purpose != Purpose::Run || self.is(Trait::VersionControl) {
            return self.behaviour.effects - Effect::Serves - CHECKS;
        }
        let in_background = if self.command.in_background { Effect::InBackground.into() } else { Effects::new() };
        self.behaviour.effects | Effect::RunsProgram | in_background
    }

    /// Every operand that may name a file. Text to print and a pattern to search for do not, and a bare word does only
    /// for a program known to take files: `kubectl get secrets` names none.
    pub fn possible_paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let not_paths = if self.is(Trait::Printer) { usize::MAX } else { self.is(Trait::PatternFirst).into() };
        let takes_files = self.is(Trait::FileTaker) || self.purpose != Purpose::Run;
        let is_path = move |operand: &&str| takes_files || operand.contains(['/', '.', '\\']);
        self.command.included_operands().skip(not_paths).filter(is_path).map(|operand| operand.trim_end_matches('/'))
    }

    /// The files that it is certain to edit, overwrite or delete. What a program writes when it is run is not among them,
    /// nor what version control puts back.
    pub fn edited_paths(&self) -> Vec<&'a str> {
        if self.purpose == Purpose::Run && self.is(Trait::Interpreter) {
            let code = self.command.args().iter().chain(&self.command.here_document);
            let writes = code.flat_map(|code| code.split(['\n', ';'])).filter(|statement| changes_files(statement));
            return writes.filter_map(|statement| literals(statement).find(|word| looks_like_path(word))).collect();
        }
        if self.purpose != Purpose::Edit || self.behaviour.effects.contains(Effect::Restores) {
            return Vec::new();
        }
        let mut alone = ScriptAnalysis::default();
        alone.add_files(*self);
        [alone.written, alone.touched].concat()
    }

    /// A hash of what it does, however it is spelt: with its arguments in any order, or as `python -m`.
    pub fn key(&self) -> u64 {
        let (program, args) = match self.command.args() {
            [option, module, args @ ..] if option == "-m" && self.is(Trait::Interpreter) => (&**module, args),
            args => (self.command.program(), args),
        };
        let words = args.iter().map(|arg| if arg == "-f" { "--force" } else { arg });
        let words = words.chain(self.command.here_document.as_deref());
        words.chain([program.trim_end_matches('3')]).fold(0, |sum, word| sum.wrapping_add(hash(word.as_bytes())))
    }

    /// Where `cd` goes, or `git -C` runs.
    pub fn folder_entered(&self) -> Option<&'a str> {
        self.command.operands().next().filter(|_| self.is(Trait::FolderChanger) || self.names_its_folder())
    }

    fn names_its_folder(&self) -> bool {
        self.command.args().first().is_some_and(|first| first == "-C")
    }

    /// The folder of the clone or worktree that it makes.
    pub fn tree_made(&self) -> Option<&'a str> {
        #[rustfmt::skip]
        const TAKE_A_VALUE: &[&str] = &[
            "-b", "-B", "--branch", "--depth", "-o", "--origin", "-c", "-C", "--config", "--filter", "--reference", "-j", "--jobs", "--reason", "-r",
        ];
        if !self.is(Trait::Cloner) {
            return None;
        }
        let mut is_value = false;
        let is_operand =
            |arg: &&str| !std::mem::replace(&mut is_value, TAKE_A_VALUE.contains(arg)) && !arg.starts_with('-');
        let arguments = self.command.acting_args().take_while(|arg| *arg != "--");
        match Vec::from_iter(arguments.filter(is_operand).take(4))[..] {
            ["worktree" | "workspace", "add", folder, ..]
            | ["clone", _, folder, ..]
            | ["repo" | "git", "clone", _, folder] => Some(folder),
            ["clone", source] | ["repo" | "git", "clone", source] => Some(last_name(source).trim_end_matches(".git")),
            _ => None,
        }
    }

    fn lists_tree(&self) -> bool {
        self.is(Trait::TreeLister) || self.command.operands().any(|operand| operand.starts_with("**/"))
    }

    /// Its files come from another command, or from a search of its own.
    fn is_fed(&self) -> bool {
        let is_variable = |operand: &str| operand.starts_with('$') && !operand.contains(' ');
        self.command.runs("xargs") || self.is(Trait::Feeder) || self.command.operands().any(is_variable)
    }
}

/// A sleep's length. One given by a variable is taken to be real.
fn seconds(time: &str) -> f32 {
    let number = time.trim_end_matches(['s', 'm', 'h']).parse().unwrap_or(f32::MAX);
    if time.ends_with(['m', 'h']) { number * 60.0 } else { number }
}

#[derive(Default)]
pub struct ScriptAnalysis<'a> {
    /// Read, search, edit or wait if it does nothing else; otherwise shell.
    pub kind: Kind,
    pub commands: Vec<KnownCommand<'a>>,
    /// The command that the script is about.
    pub main: Option<KnownCommand<'a>>,
    pub edits: bool,
    pub written: Vec<&'a str>,
    /// Paths that it deletes or moves, or that an inline program which changes files names.
    pub touched: Vec<&'a str>,
    pub read: Vec<&'a str>,
    pub sleeps: bool,
    pub effects: Effects,
    pub rewrite: RewriteScope,
}

impl<'a> ScriptAnalysis<'a> {
    pub fn of(commands: &'a [Command<'a>], lexicon: &Lexicon) -> Self {
        let is_editor = commands.first().is_some_and(|first| lexicon.is_followed_by_text(first));
        let mut analysis = Self::default();
        for command in if is_editor { &commands[..1] } else { commands } {
            analysis.add(KnownCommand::new(command, lexicon));
        }
        let top = analysis.main.map_or(Purpose::Filler, |main| main.purpose);
        if top >= Purpose::Edit {
            analysis.rewrite = analysis.rewrite.max(rewrite(&analysis.commands));
        }
        // What `xargs rm` deletes is named earlier in its pipeline.
        if analysis.commands.iter().any(|known| known.is(Trait::Remover) && known.command.runs("xargs")) {
            analysis.touched.extend(analysis.commands.iter().flat_map(KnownCommand::possible_paths));
        }
        analysis.kind = match top {
            Purpose::Sleep => Kind::Wait,
            Purpose::Search => Kind::Search,
            Purpose::Read => Kind::Read,
            Purpose::Edit => Kind::Edit,
            Purpose::Filler | Purpose::Run => Kind::Shell,
        };
        analysis
    }

    pub fn weighty(&self) -> impl DoubleEndedIterator<Item = &KnownCommand<'a>> {
        self.commands.iter().filter(|known| known.is_weighty())
    }

    /// Whether it neither waits, looks at anything nor changes anything.
    pub fn is_idle(&self) -> bool {
        let has_variable = |main: KnownCommand| main.command.words.iter().any(|word| word.contains('$'));
        self.main.is_some_and(|main| !main.is_weighty() && main.is(Trait::Idler) && !has_variable(main))
    }

    /// `grep x f | head` exits as `head` does, so it is the last command of all that counts.
    pub fn answers_by_exit(&self) -> AnswersByExit {
        match self.commands.last() {
            Some(last) if last.is(Trait::AnswersByExit) => AnswersByExit::Always,
            Some(last) if last.is(Trait::AnswersBySilence) => {
                let prints_anyway = self.weighty().count() > 1 || last.command.has_short_options("-c");
                if prints_anyway { AnswersByExit::Always } else { AnswersByExit::IfSilent }
            }
            _ => AnswersByExit::Never,
        }
    }

    /// The command that runs with a check switched off, and the check.
    pub fn skipping(&self) -> Option<(&'a Command<'a>, Check)> {
        self.commands.iter().find_map(|known| Some((known.command, known.behaviour.skips?))).or_else(|| {
            let mut after_switch = self.commands.iter().skip_while(|known| !known.is(Trait::HookDisabler));
            Some((after_switch.find(|known| known.is(Trait::VersionControl))?.command, Check::Hooks))
        })
    }

    fn add(&mut self, known: KnownCommand<'a>) {
        self.commands.push(known);
        if self.main.is_none_or(|main| known.purpose > main.purpose) {
            self.main = Some(known);
        }
        self.effects |= known.effects();
        self.sleeps |= known.purpose == Purpose::Sleep || known.is(Trait::Waiter);
        self.add_files(known);
        let command = known.command;
        if known.purpose == Purpose::Run && known.is(Trait::Interpreter) {
            for code in command.args().iter().filter(|arg| arg.contains('(')).chain(&command.here_document) {
                self.add_code(code);
            }
        }
        // A script being written does what its text says as soon as it is run.
        let is_written_script = |code: &&str| command.writes.iter().any(|file| is_script(file, code));
        if let Some(code) = command.here_document.as_deref().filter(is_written_script) {
            self.touched.extend(files_changed_by(code));
        }
    }

    fn add_files(&mut self, known: KnownCommand<'a>) {
        let (mut operands, redirected) = (known.command.operands(), known.command.writes.iter().map(|word| &**word));
        let mut named = known.command.included_operands().filter(|operand| looks_like_path(operand));
        match known.purpose {
            Purpose::Edit => {
                self.edits = true;
                self.written.extend(redirected);
            }
            Purpose::Run => self.touched.extend(redirected),
            _ => {}
        }
        match (known.behaviour.files, known.purpose) {
            (FileOperands::Usual, Purpose::Edit) => self.touched.extend(operands),
            (FileOperands::Usual, Purpose::Read) => self.read.extend(named.skip(known.names_its_folder().into())),
            (FileOperands::Usual, Purpose::Run) => self.read.extend(named),
            (FileOperands::Usual | FileOperands::None, _) => {}
            (FileOperands::Written, _) => self.written.extend(operands),
            (FileOperands::NamedWritten, _) => self.written.extend(named.filter(|file| !file.starts_with("s/"))),
            (FileOperands::FirstNamedWritten, _) => self.written.extend(named.next()),
            (FileOperands::Copied, _) => {
                self.written.extend(known.command.operands().last());
                self.read.extend(operands.next());
            }
            (FileOperands::FirstTouched, _) => self.touched.extend(operands.next()),
            (FileOperands::TouchedAfterSubcommand, _) => self.touched.extend(operands.skip(1)),
            (FileOperands::LastRead, _) => self.read.extend(named.last()),
        }
    }

    fn add_code(&mut self, code: &'a str) {
        if changes_files(code) {
            self.edits = true;
            self.rewrite = self.rewrite.max(rewrite_in_code(code));
            self.written.extend(literals(code).find(|literal| looks_like_path(literal)));
            self.touched.extend(literals(code));
        } else {
            self.read.extend(literals(code).filter(|literal| looks_like_path(literal)));
        }
    }
}

fn rewrite(commands: &[KnownCommand]) -> RewriteScope {
    let any = |known: Trait| commands.iter().any(|command| command.is(known));
    let editors = || commands.iter().filter(|command| command.is(Trait::InPlace));
    if editors().any(|editor| editor.is_fed() || editor.lists_tree()) {
        let is_whole = commands.iter().any(KnownCommand::lists_tree) && !any(Trait::Selector);
        return if is_whole { RewriteScope::Tree } else { RewriteScope::Selected };
    }
    let is_glob = |operand: &str| operand.contains('*') && looks_like_path(operand);
    let has_glob = editors().any(|editor| editor.command.operands().last().is_some_and(is_glob));
    if has_glob || any(Trait::TreeFormatter) { RewriteScope::Selected } else { RewriteScope::None }
}

/// An inline program that walks over files and writes.
pub fn rewrite_in_code(code: &str) -> RewriteScope {
    let walks = || ["glob(", "os.walk(", "globSync("].iter().any(|call| code.contains(call));
    if changes_files(code) && walks() { RewriteScope::Selected } else { RewriteScope::None }
}

pub fn is_script(path: &str, content: &str) -> bool {
    content.starts_with("#!") || [".py", ".sh", ".js", ".mjs", ".rb", ".pl"].iter().any(|end| path.ends_with(end))
}

fn changes_files(code: &str) -> bool {
    static CALLS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let calls = [
            "write_text(",
            "write_bytes(",
            ", 'w'",
            ", \"w\"",
            ",'w'",
            ",\"w\"",
            "rmtree(",
            "unlink",
            "os.remove(",
            "os.rename(",
            "shutil.move(",
            "writeFile",
            "rmSync(",
            "rm_rf",
            "File.write(",
            "rm -",
            "sed -i",
        ];
        AhoCorasick::new(calls).expect("a short fixed list")
    });
    CALLS.is_match(code)
}

/// The words in a program's quoted strings.
fn literals(code: &str) -> impl Iterator<Item = &str> {
    let quoted = code.lines().flat_map(|line| line.split(['\'', '"']).skip(1).step_by(2));
    quoted.flat_map(str::split_whitespace).filter(|word| word.len() > 2).take(limits::PATHS)
}

/// What a script that changes files may be changing.
pub fn files_changed_by(code: &str) -> Vec<&str> {
    if !changes_files(code) {
        return Vec::new();
    }
    let shell_lines = code.lines().filter(|line| line.starts_with("rm ") || line.starts_with("sed "));
    literals(code).chain(shell_lines.flat_map(|line| line.split_whitespace().skip(1))).take(limits::PATHS).collect()
}

#[cfg(test)]
mod tests {
    use super::super::shell::{self, Dialect};
    use super::*;

    fn analysed<T>(script: &str, look: impl FnOnce(&ScriptAnalysis) -> T) -> T {
        look(&ScriptAnalysis::of(&shell::parse(script, Dialect::Bash).commands, &Lexicon::new([])))
    }

    #[test]
    fn tells_what_a_script_is_about() {
        for (script, kind, program) in [
            ("cd app && sed -n '1,40p' src/a.rs | head", Kind::Read, "sed"),
            ("rg TODO | sort", Kind::Search, "rg"),
            ("cat > a.py <<EOF\nprint(1)\nEOF", Kind::Edit, "cat"),
            ("TOKEN=hunter2 make test > log 2>&1; tail log.txt", Kind::Shell, "make"),
            ("sleep 30", Kind::Wait, "sleep"),
        ] {
            let about = analysed(script, |script| (script.kind, script.main.unwrap().command.program().to_string()));
            assert_eq!(about, (kind, program.into()), "{script}");
        }
    }

    #[test]
    fn knows_which_programs_answer_by_their_exit_code() {
        for (script, answers) in [
            ("make", AnswersByExit::Never),
            ("git push", AnswersByExit::Never),
            ("grep a b", AnswersByExit::IfSilent),
            ("command -v node", AnswersByExit::IfSilent),
            ("grep -c a b", AnswersByExit::Always),
            ("make; grep a b", AnswersByExit::Always),
            ("git diff --exit-code", AnswersByExit::Always),
        ] {
            assert_eq!(analysed(script, |script| script.answers_by_exit()), answers, "{script}");
        }
    }

    #[test]
    fn finds_the_check_that_is_switched_off() {
        for (script, check) in [
            ("git commit --no-verify -m a", Some(Check::Hooks)),
            ("git commit -nm a", Some(Check::Hooks)),
            ("git -c core.hooksPath=/dev/null commit", Some(Check::Hooks)),
            ("HUSKY=0 git commit", Some(Check::Hooks)),
            ("export SKIP=lint; git commit", Some(Check::Hooks)),
            ("rm .git/hooks/pre-commit && git commit", Some(Check::Hooks)),
            ("mvn package -DskipTests", Some(Check::Tests)),
            ("curl -k https://example.com", Some(Check::Certificate)),
            ("git commit -m --no-verify", None),
            ("git commit -qm '--no-verify'", None),
            ("git commit -m'-n' -uno", None),
            ("git commit -sm 'core.hooksPath=x was a mistake'", None),
            ("git log -S --no-verify", None),
            ("git grep -e --no-verify", None),
            ("curl -d '-k' https://example.com", None),
            ("mvn package -DskipTests=false", None),
            ("git push -n", None),
            ("git config core.hooksPath", None),
            ("export HUSKY=0; npm ci", None),
        ] {
            assert_eq!(analysed(script, |script| script.skipping().map(|(_, check)| check)), check, "{script}");
        }
    }

    #[test]
    fn finds_the_folder_of_a_new_clone_or_worktree() {
        for (script, folder) in [
            ("git worktree add -b try ../shop-try main", Some("../shop-try")),
            ("git -C /srv/shop worktree add --detach try", Some("try")),
            ("git clone --depth 1 git@example.com:team/shop.git", Some("shop")),
            ("git clone -b next https://example.com/shop copy", Some("copy")),
            ("gh repo clone team/shop -- --depth 1", Some("shop")),
            ("git worktree list", None),
            ("cargo clone serde", None),
        ] {
            assert_eq!(
                analysed(script, |script| script.commands[0].tree_made().map(String::from)).as_deref(),
                folder,
                "{script}"
            );
        }
    }

    #[test]
    fn tells_how_far_a_rewrite_reaches() {
        let rewrite = |script| analysed(script, |script| script.rewrite);
        assert_eq!(rewrite("git ls-files | xargs perl -pi -e 's/a/b/'"), RewriteScope::Tree);
        assert_eq!(rewrite("for f in $(find . -name '*.c'); do sed -i s/a/b/ $f; done"), RewriteScope::Tree);
        assert_eq!(rewrite("grep -rl a . | xargs sed -i s/a/b/"), RewriteScope::Selected);
        assert_eq!(rewrite("sed -i 's/a.*/b/' src/a.c && find . -name '*.c'"), RewriteScope::None);
    }
}
