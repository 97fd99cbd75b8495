//! Splits a script into its simple commands: quotes, operators, redirections, here-documents, substitutions.
//!
//! It cannot hang or overflow the stack. Its one loop takes a character off the input before anything else happens,
//! nothing gives input back, and nesting is a list, not recursion.

use std::borrow::Cow;

use super::command::{Command, Dialect};

/// Commands in a script, and words in a command. Models write far fewer; the rest is passed over.
pub const MAX_ITEMS: usize = 1024;
/// Substitutions within substitutions. A deeper one is read as plain text.
const MAX_DEPTH: usize = 16;
const KEYWORDS: &[&str] = &["if", "then", "else", "elif", "fi", "while", "until", "do", "done", "!", "{", "}"];

pub struct Lexed<'a> {
    pub commands: Vec<Command<'a>>,
    /// Every quote and bracket was closed, so words are where the shell would find them.
    pub sound: bool,
}

/// What the next word is for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Slot {
    #[default]
    Argument,
    OutputFile,
    InputFile,
    HereString,
    Delimiter,
    Unused,
}

/// A stretch whose words are no command.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stretch {
    #[default]
    Commands,
    /// Within `NAME=( )`.
    Array,
    /// From `case` to `in`.
    CaseSubject,
    /// Up to the `)` of a case's pattern.
    Pattern,
    /// Within `[[ ]]`, where `&&` and `<` compare.
    Condition,
    /// Within `(( ))`.
    Arithmetic,
}

/// The whole script, or a substitution in it.
#[derive(Default)]
struct Level<'a> {
    closer: Option<char>,
    subshells: usize,
    cases: usize,
    command: Command<'a>,
    word: Option<Cow<'a, str>>,
    quoted: bool,
    /// Open `${`, within which spaces and operators are text.
    braces: usize,
    slot: Slot,
    stretch: Stretch,
    /// The here-documents that begin on the next line.
    documents: Vec<Document<'a>>,
}

struct Document<'a> {
    delimiter: Cow<'a, str>,
    /// Its command's place, once that has ended.
    owner: Option<usize>,
}

struct Lexer<'a> {
    rest: &'a str,
    dialect: Dialect,
    level: Level<'a>,
    outer: Vec<Level<'a>>,
    lexed: Lexed<'a>,
}

pub fn lex(script: &str, dialect: Dialect) -> Lexed<'_> {
    let lexed = Lexed { commands: Vec::new(), sound: true };
    let mut lexer = Lexer { rest: script, dialect, level: Level::default(), outer: Vec::new(), lexed };
    while let Some(first) = lexer.rest.chars().next().filter(|_| lexer.lexed.commands.len() < MAX_ITEMS) {
        let from_first = lexer.rest;
        lexer.take(first.len_utf8());
        lexer.read(first, from_first);
    }
    lexer.finish()
}

fn is_special(byte: u8) -> bool {
    is_special_in_quotes(byte)
        || matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'\'' | b'{')
        || matches!(byte, b'(' | b')' | b'<' | b'>')
}

fn is_special_in_quotes(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | b'$' | b'`' | b'}')
}

impl<'a> Lexer<'a> {
    /// The only way in which `rest` changes.
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    /// Takes the text before `closer`, and the closer.
    fn take_through(&mut self, closer: &str) -> &'a str {
        let text = self.take(self.rest.find(closer).unwrap_or(self.rest.len()));
        self.lexed.sound &= self.eat(closer);
        text
    }

    fn take_line(&mut self) -> &'a str {
        self.take(self.rest.find('\n').unwrap_or(self.rest.len()))
    }

    fn append(&mut self, text: &'a str) {
        match &mut self.level.word {
            Some(word) if !word.is_empty() => word.to_mut().push_str(text),
            empty => *empty = Some(text.into()),
        }
    }

    /// `from_first` is the input from the character just taken.
    fn read(&mut self, first: char, from_first: &'a str) {
        let bash = self.dialect == Dialect::Bash;
        let is_text = self.level.quoted || self.level.braces > 0;
        match first {
            '"' => {
                self.level.quoted ^= true;
                self.append("");
            }
            '\\' if bash && !self.is_in_windows_path() => self.escape(),
            '`' if !bash => self.escape(),
            '`' if self.level.closer == Some('`') => self.close_level(),
            '`' => _ = self.open_level('`'),
            '$' => self.dollar(),
            '}' if self.level.braces > 0 => {
                self.level.braces -= 1;
                self.append("}");
            }
            _ if is_text => self.text(from_first, is_special_in_quotes),
            '\'' => {
                let text = self.take_through("'");
                self.append(text);
            }
            ' ' | '\t' | '\r' => self.end_word(),
            '#' if self.level.word.is_none() => drop(self.take_line()),
            '@' if !bash && self.rest.starts_with(['\'', '"']) => self.here_string(),
            '{' | '}' if !bash => self.end_command(),
            '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>' => self.operator(first),
            _ => self.text(from_first, is_special),
        }
    }

    /// Adds the character just taken and the plain ones after it to the word.
    fn text(&mut self, from_first: &'a str, ends: impl Fn(u8) -> bool) {
        self.take(self.rest.bytes().position(ends).unwrap_or(self.rest.len()));
        self.append(&from_first[..from_first.len() - self.rest.len()]);
    }

    /// Hosts on Windows send such paths to tools that are named after Bash.
    fn is_in_windows_path(&self) -> bool {
        let word = self.level.word.as_deref().unwrap_or_default().as_bytes();
        let opens = matches!(word, [b'A'..=b'Z' | b'a'..=b'z', b':'] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', ..]);
        (opens || word == b"." || word.starts_with(b".\\")) && self.rest.starts_with(char::is_alphanumeric)
    }

    fn escape(&mut self) {
        if self.eat("\n") || self.eat("\r\n") {
            return;
        }
        let escaped = self.take(self.rest.chars().next().map_or(0, char::len_utf8));
        if self.level.quoted && self.dialect == Dialect::Bash && !matches!(escaped, "\"" | "\\" | "$" | "`") {
            self.append("\\");
        }
        self.append(escaped);
    }

    /// Whatever is expanded leaves a `$` in its word.
    fn dollar(&mut self) {
        if self.eat("((") {
            self.open_arithmetic();
        } else if self.eat("(") {
            self.open_level(')');
        } else if !self.level.quoted && self.dialect == Dialect::Bash && self.eat("'") {
            self.escaped_string();
        } else if self.eat("{") {
            self.level.braces += 1;
            self.append("${");
        } else {
            self.append("$");
        }
    }

    /// After `((`. It may hold substitutions.
    fn open_arithmetic(&mut self) {
        if self.open_level(')') {
            (self.level.stretch, self.level.subshells) = (Stretch::Arithmetic, 1);
        }
    }

    /// After `$'`, where a backslash may escape the quote.
    fn escaped_string(&mut self) {
        let mut escaped = false;
        let closes = |byte| {
            let closes = byte == b'\'' && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        };
        let text = self.take(self.rest.bytes().position(closes).unwrap_or(self.rest.len()));
        self.lexed.sound &= self.eat("'");
        self.append(text);
    }

    /// PowerShell's `@' '@`. It is a value, so it is marked as an expansion is.
    fn here_string(&mut self) {
        let closer = if self.take(1) == "'" { "\n'@" } else { "\n\"@" };
        self.level.command.here_document = Some(self.take_through(closer).into());
        self.append("$");
    }

    fn operator(&mut self, operator: char) {
        if operator == '(' && self.open_in_word() {
            return;
        }
        let is_descriptor = |word: &mut Cow<str>| matches!(word.as_bytes(), [b'0'..=b'9' | b'*']);
        if matches!(operator, '<' | '>') {
            self.level.word.take_if(is_descriptor);
        }
        self.end_word();
        match (self.level.stretch, operator) {
            (Stretch::Array | Stretch::Pattern, ')') => self.level.stretch = Stretch::Commands,
            (Stretch::Commands, '<' | '>') if self.eat("(") => _ = self.open_level(')'),
            (Stretch::Commands, '<') => self.redirect_input(),
            (Stretch::Commands, '>') => self.redirect_output(),
            (Stretch::Commands, '&') if self.eat(">") => self.redirect_output(),
            (Stretch::Commands, '(') => self.open_subshell(),
            (Stretch::Arithmetic, '(') => self.level.subshells += 1,
            (Stretch::Commands | Stretch::Arithmetic, ')') => self.close_bracket(),
            (Stretch::Commands, _) => self.separator(operator),
            _ => {}
        }
    }

    /// A bracket straight after a word: an array's values, or a pattern such as `!(a|b)`.
    fn open_in_word(&mut self) -> bool {
        let word = self.level.word.as_deref().unwrap_or_default();
        let opens = self.level.stretch == Stretch::Commands && word.len() > 1 && word.ends_with(['=', '!', '@', '+']);
        if opens {
            self.end_word();
            self.level.stretch = Stretch::Array;
        }
        opens
    }

    fn open_subshell(&mut self) {
        if self.dialect == Dialect::Bash && self.eat("(") {
            return self.open_arithmetic();
        }
        if self.eat(")") {
            // It defines a function, and runs nothing.
            self.level.command = Command::default();
            return;
        }
        // In Bash no bracket may follow a word: this is prose or code.
        self.lexed.sound &= self.level.command.words.is_empty() || self.dialect == Dialect::PowerShell;
        self.end_command();
        self.level.subshells += 1;
    }

    fn close_bracket(&mut self) {
        if self.level.subshells == 0 && self.level.closer == Some(')') {
            return self.close_level();
        }
        self.end_command();
        self.lexed.sound &= self.level.subshells > 0;
        self.level.subshells = self.level.subshells.saturating_sub(1);
    }

    fn separator(&mut self, separator: char) {
        self.level.command.in_background = separator == '&' && !self.eat("&");
        self.end_command();
        if separator == ';' && self.level.cases > 0 && (self.eat(";") || self.eat("&")) {
            self.level.stretch = Stretch::Pattern;
        } else if separator == '\n' {
            std::mem::take(&mut self.level.documents).into_iter().for_each(|document| self.here_document(&document));
        }
    }

    fn redirect_input(&mut self) {
        self.level.slot = if self.eat("<<") {
            Slot::HereString
        } else if self.eat("<-") || self.eat("<") {
            Slot::Delimiter
        } else if self.eat("&") {
            Slot::Unused
        } else {
            Slot::InputFile
        };
    }

    fn redirect_output(&mut self) {
        self.level.command.appends |= self.rest.starts_with('>');
        _ = self.eat(">") || self.eat("|");
        self.level.slot = if self.eat("&") { Slot::Unused } else { Slot::OutputFile };
    }

    fn here_document(&mut self, document: &Document) {
        let body = self.rest.split_inclusive('\n').take_while(|line| line.trim_ascii() != document.delimiter);
        let body = self.take(body.map(str::len).sum());
        self.take_line();
        self.eat("\n");
        if let Some(command) = document.owner.and_then(|owner| self.lexed.commands.get_mut(owner)) {
            command.here_document = Some(body.into());
        }
    }

    /// Returns whether there was room for one more.
    fn open_level(&mut self, closer: char) -> bool {
        self.append("$");
        let has_room = self.outer.len() < MAX_DEPTH;
        if has_room {
            self.outer.push(std::mem::replace(&mut self.level, Level { closer: Some(closer), ..Level::default() }));
        }
        self.lexed.sound &= has_room;
        has_room
    }

    fn close_level(&mut self) {
        self.end_command();
        let inner = std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default());
        self.lexed.sound &= !inner.quoted
            && inner.subshells + inner.braces == 0
            && matches!(inner.stretch, Stretch::Commands | Stretch::Arithmetic);
    }

    fn end_word(&mut self) {
        let level = &mut self.level;
        let Some(word) = level.word.take() else { return };
        let command = &mut level.command;
        match std::mem::take(&mut level.slot) {
            _ if command.words.len() + command.writes.len() + level.documents.len() >= MAX_ITEMS => {}
            Slot::Argument => level.add_argument(word),
            Slot::OutputFile if !word.starts_with("/dev/") && word != "$null" => command.writes.push(word),
            // After `done` it belongs to no command.
            Slot::InputFile if !command.words.is_empty() => command.words.push(word),
            Slot::HereString => command.here_document = Some(word),
            Slot::Delimiter => level.documents.push(Document { delimiter: word, owner: None }),
            Slot::OutputFile | Slot::InputFile | Slot::Unused => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.level.slot = Slot::Argument;
        let command = std::mem::take(&mut self.level.command);
        if command.words.is_empty() && command.writes.is_empty() {
            return;
        }
        let unowned = self.level.documents.iter_mut().rev().take_while(|document| document.owner.is_none());
        unowned.for_each(|document| document.owner = Some(self.lexed.commands.len()));
        self.lexed.commands.push(command.with_program_found(self.dialect));
    }

    fn finish(mut self) -> Lexed<'a> {
        self.lexed.sound &= self.outer.is_empty();
        (0..=self.outer.len()).for_each(|_| self.close_level());
        self.lexed
    }
}

impl<'a> Level<'a> {
    fn add_argument(&mut self, word: Cow<'a, str>) {
        let first = self.command.words.is_empty();
        match (self.stretch, &*word) {
            (Stretch::CaseSubject, "in") => self.stretch = Stretch::Pattern,
            (Stretch::Pattern | Stretch::Commands, "esac") if first => {
                (self.stretch, self.cases) = (Stretch::Commands, self.cases.saturating_sub(1));
            }
            (Stretch::Condition, "]]") => self.stretch = Stretch::Commands,
            (Stretch::Commands, "case") if first => (self.stretch, self.cases) = (Stretch::CaseSubject, self.cases + 1),
            (Stretch::Commands, "[[") if first => {
                self.stretch = Stretch::Condition;
                self.command.words.push(word);
            }
            (Stretch::Commands, "{") if self.command.words.first().is_some_and(|first| first == "function") => {
                self.command.words.clear();
            }
            (Stretch::Commands, keyword) if first && KEYWORDS.contains(&keyword) => {}
            (Stretch::Commands, _) => self.command.words.push(word),
            _ => {}
        }
    }
}
