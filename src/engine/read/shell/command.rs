//! One simple command: where its program stands among its words, and what it is given.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Bash,
    /// A backtick escapes, a backslash is part of a path, and braces hold scripts.
    PowerShell,
}

/// Programs that only run their arguments, each with those of its options that take a value.
const WRAPPERS: &[(&str, &[&str])] = &[
    ("sudo", &["-u", "-g", "-p", "-C", "-D", "-h", "--user", "--group"]),
    ("env", &["-u", "-C", "--unset"]),
    ("time", &["-f", "-o"]),
    ("timeout", &["-s", "-k", "--signal"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("nice", &[]),
    ("command", &[]),
    ("exec", &["-a"]),
    ("stdbuf", &[]),
    ("xargs", &["-I", "-d", "-a", "-E"]),
];

/// PowerShell's commands, in lower case, under the names of the programs that do the same.
const CMDLETS: &[(&str, &[&str])] = &[
    ("cat", &["get-content", "gc", "type"]),
    ("grep", &["select-string", "sls", "findstr"]),
    ("ls", &["get-childitem", "gci", "dir", "test-path", "get-item"]),
    ("rm", &["remove-item", "ri", "del", "erase", "rd"]),
    ("mv", &["move-item", "rename-item", "move", "ren"]),
    ("cp", &["copy-item", "copy"]),
    ("tee", &["set-content", "add-content", "out-file"]),
    ("sleep", &["start-sleep"]),
    ("echo", &["write-output", "write-host"]),
    ("cd", &["set-location", "push-location", "pop-location"]),
    ("kill", &["stop-process", "taskkill"]),
    ("cut", &["select-object", "where-object", "foreach-object", "sort-object", "measure-object", "out-string"]),
];

/// Programs, and those of their options whose value is free text.
const TEXT_OPTIONS: &[(&[&str], &[&str])] = &[
    (&["git", "hg", "jj", "svn"], &["--message", "--grep", "--author", "--trailer", "--push-option"]),
    (&["gh", "glab"], &["-b", "--body", "-t", "--title", "--subject", "--notes", "--description", "--message"]),
    (&["curl"], &["-d", "--data", "--data-raw", "--data-binary", "--json", "-H", "--header", "-F", "--form"]),
];
/// Options whose value is a path to leave out.
const EXCLUDING_OPTIONS: &[&str] = &["--exclude", "--exclude-dir", "--ignore", "--ignore-dir", "--ignore-pattern"];
/// Subcommands of version control whose `-m` takes a message. In `git branch -m`, it means something else.
const TAKE_A_MESSAGE: &[&str] = &["commit", "ci", "tag", "merge", "stash", "notes", "describe"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command<'a> {
    /// Every word, unquoted: assignments and wrappers, the program, its arguments.
    pub words: Vec<Cow<'a, str>>,
    /// Files that output is redirected to.
    pub writes: Vec<Cow<'a, str>>,
    pub here_document: Option<Cow<'a, str>>,
    /// It is run by another command, as in `sh -c`.
    pub nested: bool,
    /// It ends in `&`.
    pub in_background: bool,
    /// It writes with `>>`.
    pub appends: bool,
    /// Where the program stands in `words`.
    start: usize,
    /// Where its name stands in that word, without a folder or `.exe`.
    name: std::ops::Range<usize>,
    alias: Option<&'static str>,
}

impl<'a> Command<'a> {
    pub(super) fn from_words(words: &[Cow<'a, str>]) -> Self {
        Self { words: words.to_vec(), ..Self::default() }.with_program_found(Dialect::Bash)
    }

    pub(super) fn with_program_found(mut self, dialect: Dialect) -> Self {
        self.start = match dialect {
            Dialect::Bash => self.prefix_length(),
            // A statement that opens with a value is an expression or an assignment.
            Dialect::PowerShell if self.words.first().is_some_and(|word| word.starts_with(['$', '[', '@'])) => {
                self.words.len()
            }
            Dialect::PowerShell => 0,
        };
        self.name = name_in(self.path());
        if dialect == Dialect::PowerShell {
            let is_own = |name: &&str| name.eq_ignore_ascii_case(self.program());
            self.alias = CMDLETS.iter().find(|(_, names)| names.iter().any(is_own)).map(|(program, _)| *program);
        }
        self
    }

    fn prefix_length(&self) -> usize {
        let (mut wrapper_options, mut is_value) = (None::<&[&str]>, false);
        for (index, word) in self.words.iter().enumerate() {
            if std::mem::take(&mut is_value) || is_assignment(word) {
                continue;
            }
            let name = &word[name_in(word)];
            if let Some((_, options)) = WRAPPERS.iter().find(|(wrapper, _)| *wrapper == name) {
                wrapper_options = Some(options);
                continue;
            }
            match wrapper_options {
                Some(options) if word.starts_with(|c: char| c == '-' || c == '{' || c.is_ascii_digit()) => {
                    is_value = options.contains(&&**word);
                }
                _ => return index,
            }
        }
        self.words.len()
    }

    /// Leaves only what stands before the program, whose script has been read by itself.
    pub(super) fn drop_program(&mut self) {
        self.words.truncate(self.start);
        self.name = 0..0;
    }

    /// For a command of an inner script, which outlives that script's text.
    pub(super) fn into_nested<'any>(self) -> Command<'any> {
        let own = |word: Cow<str>| Cow::Owned(word.into_owned());
        Command {
            words: self.words.into_iter().map(own).collect(),
            writes: self.writes.into_iter().map(own).collect(),
            here_document: self.here_document.map(own),
            nested: true,
            in_background: self.in_background,
            appends: self.appends,
            start: self.start,
            name: self.name,
            alias: self.alias,
        }
    }

    /// The program as it was written, or "" for a bare assignment or redirection.
    pub fn path(&self) -> &str {
        self.words.get(self.start).map_or("", |word| word)
    }

    /// The program's name, for comparing. It may be anything that was typed: see [`Self::shown_name`].
    pub fn program(&self) -> &str {
        self.alias.unwrap_or_else(|| self.written_name())
    }

    pub(super) fn written_name(&self) -> &str {
        &self.path()[self.name.clone()]
    }

    pub fn args(&self) -> &[Cow<'a, str>] {
        self.words.get(self.start + 1..).unwrap_or_default()
    }

    /// Its arguments without the free text among them, such as a commit's message. A flag that is only quoted there
    /// switches nothing on or off, so whatever looks for a flag looks among these.
    pub fn acting_args(&self) -> impl Iterator<Item = &str> {
        let known = TEXT_OPTIONS.iter().find(|(programs, _)| programs.contains(&self.program()));
        let text_options = known.map_or(&[][..], |(_, options)| options);
        let has_message = known.is_some() && self.subcommand().is_some_and(|name| TAKE_A_MESSAGE.contains(&name));
        let mut is_text = false;
        self.args().iter().filter_map(move |arg| {
            if std::mem::take(&mut is_text) {
                return None;
            }
            // In `-am`, the message is the next word. In `-amFix`, it is the rest of this one.
            let is_cluster = has_message && arg.starts_with('-') && !arg.starts_with("--");
            let options = arg.find('m').filter(|_| is_cluster).map(|place| &arg[..=place]);
            is_text = text_options.contains(&&**arg) || options == Some(arg);
            Some(options.unwrap_or(arg))
        })
    }

    /// Whether one of these is among its [`Self::acting_args`].
    pub fn has_any(&self, args: &[&str]) -> bool {
        self.acting_args().any(|arg| args.contains(&arg))
    }

    /// Assignments and wrappers before the program.
    pub fn prefix(&self) -> &[Cow<'a, str>] {
        &self.words[..self.start]
    }

    /// Whether it runs this program, itself or as a wrapper.
    pub fn runs(&self, program: &str) -> bool {
        self.program().eq_ignore_ascii_case(program) || self.prefix().iter().any(|word| word[name_in(word)] == *program)
    }

    /// Its words, with the first as a program's plain name.
    pub fn bare_words(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.words.iter().map(|word| &**word).collect();
        if let Some(first) = words.first_mut() {
            *first = if self.start == 0 { self.program() } else { &first[name_in(first)] };
        }
        words
    }

    /// `git push origin +main`.
    pub fn is_forced_push(&self) -> bool {
        self.program() == "git" && self.subcommand() == Some("push") && self.operands().any(|to| to.starts_with('+'))
    }

    /// Arguments that are not options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.args().iter().map(|arg| &**arg).filter(|arg| !arg.starts_with('-'))
    }

    /// Its operands without the paths that it leaves out, as in `--exclude-dir dist`, `:!dist` or `-path dist -prune`.
    pub fn included_operands(&self) -> impl Iterator<Item = &str> {
        let args = self.args();
        let at = |place: Option<usize>| place.and_then(|place| args.get(place)).map_or("", |arg| &**arg);
        let is_left_out = move |place: usize| {
            let [second_last, last] = [2, 1].map(|back| at(place.checked_sub(back)));
            EXCLUDING_OPTIONS.contains(&last)
                || (last.starts_with('-') && (matches!(second_last, "-not" | "!") || at(Some(place + 1)) == "-prune"))
                || ["!", ":!", ":^", ":(exclude"].iter().any(|mark| args[place].starts_with(mark))
        };
        let places = (0..args.len()).filter(move |place| !args[*place].starts_with('-') && !is_left_out(*place));
        places.map(|place| &*args[place])
    }

    /// `commit` in `git -c a=b commit -m x`.
    pub fn subcommand(&self) -> Option<&str> {
        let mut args = self.args().iter();
        while let Some(arg) = args.next() {
            match &**arg {
                "-c" | "-C" => drop(args.next()),
                option if option.starts_with('-') => {}
                operand => return Some(operand),
            }
        }
        None
    }

    /// Whether each letter of `-rf` is given, together or apart.
    pub fn has_short_options(&self, options: &str) -> bool {
        let is_cluster = |word: &str| word.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let clusters = || self.acting_args().filter(|arg| is_cluster(arg));
        let given =
            |letter| clusters().any(|arg| arg[1..].chars().take_while(char::is_ascii_alphabetic).any(|c| c == letter));
        is_cluster(options) && options[1..].chars().all(given)
    }
}

fn name_in(path: &str) -> std::ops::Range<usize> {
    let start = path.bytes().rposition(|byte| matches!(byte, b'/' | b'\\')).map_or(0, |slash| slash + 1);
    let extension = path.len().saturating_sub(4).max(start);
    let is_windows = [b".exe", b".cmd"].iter().any(|end| path.as_bytes()[extension..].eq_ignore_ascii_case(*end));
    start..if is_windows { extension } else { path.len() }
}

/// `A=`, `A+=` or `A[key]=`.
pub(super) fn is_assignment(word: &str) -> bool {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let rest = if rest.starts_with('[') { rest.split_once(']').map_or("", |(_, rest)| rest) } else { rest };
    rest.starts_with('=') || rest.starts_with("+=")
}
