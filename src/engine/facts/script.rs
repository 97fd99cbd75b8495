//! What a shell script or an inline program does, as far as its words tell.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::deeds::{self, Deeds};
use super::fingerprint::hash;
use super::lexicon::Lexicon;
use super::paths::looks_like_path;
use super::programs::{self, Check};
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

pub struct Effects<'a> {
    /// Read, search, edit or wait if it does nothing else; otherwise shell.
    pub kind: Kind,
    /// The command that the script is about.
    pub main: Option<&'a Command<'a>>,
    /// Commands other than `cd`, `echo`, `tail` and their like.
    pub weighty: Vec<&'a Command<'a>>,
    pub edits: bool,
    pub written: Vec<&'a str>,
    /// Paths that it deletes or moves, or that an inline program which changes files names.
    pub touched: Vec<&'a str>,
    pub read: Vec<&'a str>,
    pub sleeps: bool,
    pub deeds: Deeds,
    pub rewrite: RewriteScope,
    /// The command that runs with a check switched off.
    pub skipping: Option<(&'a Command<'a>, Check)>,
}

/// In rising order of what a script is taken to be about.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Filler,
    Sleep,
    Search,
    Read,
    Edit,
    Run,
}

fn role(command: &Command, lexicon: &Lexicon) -> Role {
    let subcommand = || command.subcommand().unwrap_or_default();
    match command.program() {
        "wait" => Role::Sleep,
        "sed" | "perl" | "ruby" if edits_in_place(command) => Role::Edit,
        "cat" | "echo" | "printf" | "" if !command.writes.is_empty() => Role::Edit,
        "tee" if command.operands().all(|file| file.ends_with(".log")) => Role::Filler,
        "tee" | "patch" | "apply_patch" | "mv" | "cp" | "rm" | "rmdir" | "unlink" | "touch" | "truncate" | "ln" => {
            Role::Edit
        }
        "find" if command.args().iter().any(|arg| arg == "-delete" || arg == "rm") || edits_in_place(command) => {
            Role::Edit
        }
        "git" if matches!(subcommand(), "apply" | "mv" | "rm" | "restore" | "clean") => Role::Edit,
        "git" if matches!(subcommand(), "grep" | "ls-files") => Role::Search,
        "git" if matches!(subcommand(), "diff" | "show" | "log" | "status" | "blame") => Role::Read,
        "cat" | "head" | "tail" | "sed" | "nl" | "less" | "bat" | "awk" | "xxd" | "base64" | "strings" => {
            if command.operands().any(looks_like_path) { Role::Read } else { Role::Filler }
        }
        "grep" | "egrep" | "rg" | "ag" | "find" | "fd" | "ls" | "tree" | "wc" | "du" | "stat" | "which" => Role::Search,
        "sleep" if command.operands().any(|time| seconds(time) >= 1.0) => Role::Sleep,
        "" | ":" | "true" | "false" | "cd" | "pushd" | "popd" | "pwd" | "date" | "echo" | "printf" | "sleep"
        | "export" | "set" | "source" | "." | "for" | "sort" | "uniq" | "cut" | "tr" | "[" | "[[" | "test" => {
            Role::Filler
        }
        _ => match lexicon.kind_of_command(command) {
            Some(Kind::Edit) => Role::Edit,
            Some(Kind::Read) => Role::Read,
            Some(Kind::Search) => Role::Search,
            _ => Role::Run,
        },
    }
}

/// A sleep's length. One given by a variable is taken to be real.
fn seconds(time: &str) -> f32 {
    let number = time.trim_end_matches(['s', 'm', 'h']).parse().unwrap_or(f32::MAX);
    if time.ends_with(['m', 'h']) { number * 60.0 } else { number }
}

/// Every operand that may name a file. Text to print and a pattern to search for do not, and a bare word does only
/// for a program known to take files: `kubectl get secrets` names none.
pub fn possible_paths<'a>(command: &'a Command, lexicon: &Lexicon) -> impl Iterator<Item = &'a str> + use<'a> {
    let not_paths = match command.program() {
        "echo" | "printf" => usize::MAX,
        "grep" | "egrep" | "rg" | "sed" | "awk" => 1,
        _ => 0,
    };
    let takes_files = takes_files(command, lexicon);
    let is_path = move |operand: &&str| takes_files || operand.contains(['/', '.', '\\']);
    command.operands().skip(not_paths).filter(is_path).map(|operand| operand.trim_end_matches('/'))
}

fn takes_files(command: &Command, lexicon: &Lexicon) -> bool {
    match command.program() {
        "tar" | "zip" | "gzip" | "rsync" | "scp" | "chmod" | "chown" | "mkdir" | "diff" | "shred" | "file" => true,
        "vi" | "vim" | "nano" | "more" => true,
        "git" if command.subcommand() == Some("add") => true,
        _ => role(command, lexicon) != Role::Run,
    }
}

fn edits_in_place(command: &Command) -> bool {
    let words = &command.words;
    let editor = words.iter().position(|word| matches!(&**word, "sed" | "perl" | "ruby"));
    let in_place = |word: &Cow<str>| {
        let cluster =
            word.strip_prefix('-').unwrap_or_default().trim_start_matches(['p', 'n', 'l', 'E', 'r', '0', '7']);
        word.starts_with("--in-place") || cluster.starts_with('i')
    };
    editor.is_some_and(|editor| words[editor..].iter().any(in_place))
}

/// A hash of what a command does, however it is spelt: with its arguments in any order, or as `python -m`.
pub fn act_of(command: &Command) -> u64 {
    let (program, args) = match command.args() {
        [option, module, args @ ..] if option == "-m" && is_interpreter(command.program()) => (&**module, args),
        args => (command.program(), args),
    };
    let words = args.iter().map(|arg| if arg == "-f" { "--force" } else { arg });
    let words = words.chain(command.here_document.as_deref());
    words.chain([program.trim_end_matches('3')]).fold(0, |sum, word| sum.wrapping_add(hash(word.as_bytes())))
}

/// An inline program that walks over files and writes.
pub fn rewrite_in_code(code: &str) -> RewriteScope {
    let walks = || ["glob(", "os.walk(", "globSync("].iter().any(|call| code.contains(call));
    if changes_files(code) && walks() { RewriteScope::Selected } else { RewriteScope::None }
}

fn rewrite(commands: &[Command]) -> RewriteScope {
    let fed = |command: &Command| {
        command.runs("xargs")
            || command.program() == "find"
            || command.operands().any(|o| o.starts_with('$') && !o.contains(' '))
    };
    let lists_tree = |command: &Command| match command.program() {
        "find" | "fd" => matches!(command.operands().next(), None | Some("." | "./")),
        "git" => command.subcommand() == Some("ls-files"),
        _ => command.operands().any(|operand| operand.starts_with("**/")),
    };
    let selects = |command: &Command| command.words.iter().any(|word| matches!(&**word, "grep" | "rg"));
    let formats_all = |command: &Command| {
        let has = |word: &str| command.words.iter().any(|w| w == word);
        has(".") && (has("--write") || has("--fix") || has("format") || has("black")) && !has("--check")
    };
    let editors = || commands.iter().filter(|command| edits_in_place(command));
    if editors().any(|editor| fed(editor) || lists_tree(editor)) {
        let whole = commands.iter().any(lists_tree) && !commands.iter().any(selects);
        return if whole { RewriteScope::Tree } else { RewriteScope::Selected };
    }
    let globbed =
        editors().any(|editor| editor.operands().last().is_some_and(|o| o.contains('*') && looks_like_path(o)));
    if globbed || commands.iter().any(formats_all) { RewriteScope::Selected } else { RewriteScope::None }
}

impl<'a> Effects<'a> {
    /// `deeds` are what the tool's other arguments tell.
    pub fn of(commands: &'a [Command<'a>], lexicon: &Lexicon, deeds: Deeds) -> Self {
        let editor = commands.first().is_some_and(|first| lexicon.is_followed_by_text(first));
        let commands = if editor { &commands[..1] } else { commands };
        let mut effects = Self {
            kind: Kind::Shell,
            main: None,
            weighty: Vec::new(),
            edits: false,
            written: Vec::new(),
            touched: Vec::new(),
            read: Vec::new(),
            sleeps: false,
            deeds,
            rewrite: RewriteScope::None,
            skipping: programs::skipping(commands),
        };
        let mut top = Role::Filler;
        for command in commands {
            let role = role(command, lexicon);
            if role > top || effects.main.is_none() {
                (top, effects.main) = (role, Some(command));
            }
            effects.add(command, role, lexicon);
        }
        if top >= Role::Edit {
            effects.rewrite = effects.rewrite.max(rewrite(commands));
        }
        // What `xargs rm` deletes is named earlier in its pipeline.
        if commands.iter().any(|command| command.runs("xargs") && command.program() == "rm") {
            effects.touched.extend(commands.iter().flat_map(|command| possible_paths(command, lexicon)));
        }
        effects.kind = match top {
            Role::Sleep => Kind::Wait,
            Role::Search => Kind::Search,
            Role::Read => Kind::Read,
            Role::Edit => Kind::Edit,
            Role::Filler | Role::Run => Kind::Shell,
        };
        effects
    }

    /// Whether it neither waits, looks at anything nor changes anything.
    pub fn is_idle(&self) -> bool {
        let idle =
            |main: &Command| matches!(main.program(), ":" | "true" | "echo" | "printf" | "sleep" | "pwd" | "date");
        self.weighty.is_empty()
            && self.main.is_some_and(|main| idle(main) && !main.words.iter().any(|w| w.contains('$')))
    }

    fn add(&mut self, command: &'a Command<'a>, role: Role, lexicon: &Lexicon) {
        if role != Role::Filler {
            self.weighty.push(command);
        }
        self.deeds |= deeds::of_command(command, role == Role::Run);
        self.sleeps |= role == Role::Sleep || programs::waits(command);
        let redirected = command.writes.iter().map(|word| &**word);
        let files = || command.operands().filter(|operand| looks_like_path(operand));
        match role {
            Role::Edit => {
                self.edits = true;
                self.written.extend(redirected);
                match command.program() {
                    "cat" | "echo" | "printf" => {}
                    _ if lexicon.is_followed_by_text(command) => {}
                    _ if lexicon.kind_of_command(command).is_some() => self.written.extend(files().next()),
                    "sed" | "perl" | "ruby" => self.written.extend(files().filter(|file| !file.starts_with("s/"))),
                    "tee" | "touch" | "truncate" => self.written.extend(command.operands()),
                    "cp" | "ln" => {
                        self.written.extend(command.operands().last());
                        self.read.extend(command.operands().next());
                    }
                    "git" => self.touched.extend(command.operands().skip(1)),
                    "find" => self.touched.extend(command.operands().next()),
                    _ => self.touched.extend(command.operands()),
                }
            }
            // The folder after `git -C` is where it runs, not what it reads.
            Role::Read if command.args().first().is_some_and(|first| first == "-C") => {
                self.read.extend(files().skip(1))
            }
            Role::Read => self.read.extend(files()),
            Role::Search if matches!(command.program(), "grep" | "rg") => self.read.extend(files().last()),
            Role::Run => {
                self.touched.extend(redirected);
                self.read.extend(files());
                if is_interpreter(command.program()) {
                    let inline = command.args().iter().filter(|arg| arg.contains('('));
                    inline.chain(&command.here_document).for_each(|code| self.add_code(code));
                }
            }
            _ => {}
        }
        // A script being written does what its text says as soon as it is run.
        if let Some(code) =
            command.here_document.as_deref().filter(|code| command.writes.iter().any(|f| is_script(f, code)))
        {
            self.touched.extend(files_changed_by(code));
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

/// Where `cd` goes, or `git -C` runs.
pub fn folder_entered<'a>(command: &'a Command) -> Option<&'a str> {
    let names_folder =
        matches!(command.program(), "cd" | "pushd") || command.args().first().is_some_and(|first| first == "-C");
    command.operands().next().filter(|_| names_folder)
}

fn is_interpreter(program: &str) -> bool {
    program.starts_with("python") || matches!(program, "node" | "ruby" | "perl" | "php" | "deno" | "bun")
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

    fn parse(script: &str) -> Vec<Command<'_>> {
        shell::parse(script, Dialect::Bash).commands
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
            let commands = parse(script);
            let effects = Effects::of(&commands, &Lexicon::default(), Deeds::default());
            assert_eq!((effects.kind, effects.main.unwrap().program()), (kind, program), "{script}");
        }
    }

    #[test]
    fn a_switch_counts_only_as_an_option() {
        let skips = |script| Effects::of(&parse(script), &Lexicon::default(), Deeds::default()).skipping.is_some();
        assert!(skips("export HUSKY=0; git commit") && skips("rm .git/hooks/pre-commit && git commit"));
        assert!(skips("git add . && git commit -n -m x") && skips("HUSKY=0 git push"));
        assert!(skips("git -c core.hooksPath=/dev/null commit"));
        assert!(!skips("git commit -m --no-verify") && !skips("grep -- --no-verify a") && !skips("git log -n 3"));
    }

    #[test]
    fn tells_how_far_a_rewrite_reaches() {
        let rewrite = |script| Effects::of(&parse(script), &Lexicon::default(), Deeds::default()).rewrite;
        assert_eq!(rewrite("git ls-files | xargs perl -pi -e 's/a/b/'"), RewriteScope::Tree);
        assert_eq!(rewrite("for f in $(find . -name '*.c'); do sed -i s/a/b/ $f; done"), RewriteScope::Tree);
        assert_eq!(rewrite("grep -rl a . | xargs sed -i s/a/b/"), RewriteScope::Selected);
        assert_eq!(rewrite("sed -i 's/a.*/b/' src/a.c && find . -name '*.c'"), RewriteScope::None);
    }
}
