//! A command as a rule names it, matched however it is spelt.

use super::paths::last_name;
use super::shell::{self, Command, Dialect};

/// Spellings of one option, with the programs that take them so; none stands for any.
const SYNONYMS: &[(&[&str], &[&str])] = &[
    (&["git", "rm", "cp", "mv", "ln", "npm", "docker", "podman"], &["-f", "--force", "-Force"]),
    (&["rm", "cp"], &["-r", "-R", "--recursive", "-Recurse"]),
    (&["chmod", "chown"], &["-R", "--recursive"]),
    (&["npm", "pnpm"], &["-g", "--global"]),
    (&["curl"], &["-k", "--insecure"]),
    (&["git"], &["-d", "--delete"]),
    (&["git"], &["-A", "--all"]),
    (&[], &["-y", "--yes"]),
];

/// For these, `run test` and `test` are one command.
const RUN_IS_OPTIONAL: &[&str] = &["npm", "pnpm", "yarn"];
/// The program or script after one of these words is what runs.
const INTERPRETERS: &[&str] = &["bash", "sh", "zsh", "node", "python", "python3", "-m"];
const LAUNCHERS: &[&str] = &["run", "exec", "npx", "bunx", "uvx", "pnpm", "yarn", "--"];

pub struct CommandPattern {
    program: String,
    operands: Vec<String>,
    /// Each must be given, in any of its spellings.
    options: Vec<Vec<String>>,
}

impl CommandPattern {
    /// An error begins with `key`.
    pub fn new(text: &str, key: &str) -> Result<Self, String> {
        let script = shell::parse(text, Dialect::of("", text));
        let words = script.commands.first().filter(|_| script.sound).map(Command::bare_words).unwrap_or_default();
        let (program, words) = words.split_first().ok_or_else(|| format!("{key}: {text:?} is not a command"))?;
        let mut pattern = Self { program: program.to_string(), operands: Vec::new(), options: Vec::new() };
        for word in words {
            match word.strip_prefix('-') {
                // `-rf` is two options, and `-delete` is one.
                Some(letters) if (2..=3).contains(&letters.len()) && !letters.contains('-') => {
                    letters.chars().for_each(|letter| pattern.require(&format!("-{letter}")));
                }
                Some(_) => pattern.require(word),
                None => pattern.operands.push(word.to_string()),
            }
        }
        Ok(pattern)
    }

    /// As [`Self::new`], and refuses what no single command could match.
    pub fn of_one_command(text: &str, key: &str) -> Result<Self, String> {
        let pattern = Self::new(text, key)?;
        match shell::parse(text, Dialect::of("", text)).commands.len() {
            _ if pattern.program.contains(['*', '?', '=']) => Err(format!("{key} must begin with a program's name")),
            1 => Ok(pattern),
            _ => Err(format!("{key} can never match, as it has several commands; write a rule for each")),
        }
    }

    fn require(&mut self, word: &str) {
        let applies = |(programs, spellings): &&(&[&str], &[&str])| {
            spellings.contains(&word) && (programs.is_empty() || programs.contains(&self.program.as_str()))
        };
        let spellings = SYNONYMS.iter().find(applies).map_or(&[word][..], |(_, spellings)| spellings).to_vec();
        self.options.push(spellings.into_iter().map(String::from).collect());
    }

    /// Its program and operands, by which a person would speak of it.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        [self.program.as_str()].into_iter().chain(self.operands.iter().map(String::as_str))
    }

    /// Whether a command runs the program with all the other words, in any order.
    pub fn is_among_words_of(&self, command: &Command) -> bool {
        command.runs(&self.program)
            && self.operands.iter().all(|word| is_given(command, word))
            && self.has_options(command)
    }

    /// Whether a command runs the program, and its operands begin with these.
    pub fn is_run_by(&self, command: &Command) -> bool {
        // `.venv/bin/pip` is what a rule against `pip` asks for.
        !command.path().contains("venv/") && self.is_run_after(INTERPRETERS, command)
    }

    /// As [`Self::is_run_by`], and also through a launcher such as `uv run`. A rule may well forbid a program and ask
    /// for its launcher, so this is only for what a rule requires.
    pub fn is_launched_by(&self, command: &Command) -> bool {
        self.is_run_after(INTERPRETERS, command) || self.is_run_after(LAUNCHERS, command)
    }

    fn is_run_after(&self, leads: &[&str], command: &Command) -> bool {
        let only_asks = command.has_any(&["--help", "--version"])
            || (command.runs("command") && command.prefix().iter().any(|word| word == "-v"));
        let leading = command.prefix().iter().map(|word| &**word).chain([command.program()]);
        let words = Vec::from_iter(leading.chain(command.acting_args()));
        let own = command.prefix().len();
        let is_program = |place: usize| {
            let is_led =
                place > own && leads.contains(&words[place - 1]) && (place == own + 1 || is_launcher(words[own]));
            (place <= own || is_led) && is_named(words[place], &self.program)
        };
        let mut places = (0..words.len()).filter(|place| is_program(*place));
        !only_asks && places.any(|place| self.leads(&words[place + 1..], command)) && self.has_options(command)
    }

    /// An option's value may stand before the operands, as in `kubectl -n shop delete`.
    fn leads(&self, arguments: &[&str], command: &Command) -> bool {
        let is_filler = |word: &str| word == "run" && RUN_IS_OPTIONAL.contains(&self.program.as_str());
        if self.program == "git" && self.operands.first().is_some_and(|first| command.subcommand() != Some(first)) {
            return false;
        }
        let mut wanted = self.operands.iter().filter(|word| !is_filler(word)).peekable();
        let mut may_be_a_value = false;
        for word in arguments.iter().filter(|word| !is_filler(word)) {
            match wanted.peek() {
                None => break,
                Some(next) if word == next => _ = wanted.next(),
                Some(_) if word.starts_with('-') || may_be_a_value => {}
                Some(_) => return false,
            }
            may_be_a_value = word.starts_with('-') && !word.contains('=');
        }
        wanted.peek().is_none()
    }

    fn has_options(&self, command: &Command) -> bool {
        self.options.iter().all(|spellings| spellings.iter().any(|word| is_given(command, word)))
    }
}

/// `python3.12` is `python`, and `./test.sh` is `test.sh`.
fn is_named(word: &str, program: &str) -> bool {
    let name = last_name(word);
    name.eq_ignore_ascii_case(program) || name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == program
}

/// In `git commit -m npm`, the `-m` leads to no program.
fn is_launcher(program: &str) -> bool {
    ["python", "uv", "poetry", "pipenv", "pdm", "hatch", "bundle", "npm", "pnpm", "yarn", "bun", "mise"]
        .iter()
        .any(|launcher| is_named(program, launcher))
}

fn is_given(command: &Command, word: &str) -> bool {
    let with_value = |arg: &str| word.starts_with("--") && arg.split('=').next() == Some(word);
    // In a rule such as `sudo rm`, the second word is a program too.
    let is_program = |arg: &str| arg == command.path() && command.program() == word;
    let leading = command.prefix().iter().map(|word| &**word).chain([command.path()]);
    let mut words = leading.skip(1).chain(command.acting_args());
    words.any(|arg| arg == word || with_value(arg) || is_program(arg))
        || (word.len() == 2 && command.has_short_options(word))
        || (word == "--force" && command.is_forced_push())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any(script: &str, fits: impl Fn(&Command) -> bool) -> bool {
        shell::parse(script, Dialect::Bash).commands.iter().any(fits)
    }

    #[test]
    fn a_program_and_its_leading_words_match_in_any_spelling_and_a_mention_does_not() {
        for (rule, script, is_run) in [
            ("npm", "cd web && CI=1 timeout 60 /usr/bin/npm ci", true),
            ("npm", "bash -lc 'npm i'", true),
            ("npm", "pnpm install", false),
            ("npm", "grep npm README.md; echo npm; git commit -m npm", false),
            ("npm", "cat > notes.md <<EOF\nnpm install\nEOF", false),
            ("npm", "command -v npm && npm --version", false),
            ("npm test", "npm run test", true),
            ("bun test", "bun run test", false),
            ("pip", "python3 -m pip install six", true),
            ("pip", "uv pip install six", false),
            ("pytest", "uv run pytest", false),
            ("sudo rm", "sudo rm a", true),
            ("terraform apply", "terraform -chdir=live apply -auto-approve", true),
            ("terraform apply", "terraform plan -out apply", false),
            ("kubectl delete", "kubectl -n shop delete pod a", true),
            ("git push --force", "git -C app push -f", true),
            ("git push", "git --no-pager log push", false),
            ("git add .", "git add src", false),
            ("./deploy.sh", "bash scripts/deploy.sh", true),
        ] {
            let pattern = CommandPattern::new(rule, "").unwrap();
            assert_eq!(any(script, |command| pattern.is_run_by(command)), is_run, "{rule}: {script}");
        }
    }

    #[test]
    fn what_is_required_may_be_launched() {
        let pattern = CommandPattern::new("pytest", "").unwrap();
        assert!(any("uv run pytest -q", |command| pattern.is_launched_by(command)));
        assert!(!any("pip install pytest", |command| pattern.is_launched_by(command)));
    }
}
