//! Whether a command's first word may be shown as a program's name.
//!
//! A model may send anything as a command: a token, an address, a password for a prompt. So a word is named only if
//! it is a program that everyone knows, or is shaped and used like one.

use super::command::Command;

#[rustfmt::skip]
const WELL_KNOWN: &[&str] = &[
    "apt", "apt-get", "awk", "aws", "bash", "bazel", "black", "brew", "bun", "bundle", "bunx", "cargo", "cat", "cd", "chmod",
    "clang", "cmake", "composer", "cp", "ctest", "curl", "date", "deno", "diff", "docker", "dotnet", "du", "echo", "eslint",
    "fd", "find", "g++", "gcc", "gcloud", "gh", "git", "glab", "go", "gradle", "grep", "head", "helm", "hg", "java", "javac",
    "jest", "jj", "jq", "just", "kill", "kubectl", "ln", "ls", "make", "mise", "mix", "mkdir", "mv", "mvn", "mypy", "mysql",
    "ninja", "nl", "node", "npm", "npx", "patch", "perl", "pgrep", "php", "phpunit", "pip", "pip3", "pkill", "pnpm", "poetry",
    "printf", "ps", "psql", "pwd", "pytest", "python", "python3", "rails", "rake", "rg", "rm", "rspec", "rsync", "ruby", "ruff",
    "rustc", "sed", "sh", "sleep", "sqlite3", "ssh", "svn", "swift", "systemctl", "tail", "tar", "tee", "terraform", "tmux",
    "touch", "tox", "tree", "true", "tsc", "uv", "vite", "vitest", "wait", "wc", "wget", "which", "yarn",
];
const SCRIPT_ENDINGS: &[&str] = &[".sh", ".py", ".js", ".rb", ".pl", ".ps1", ".bat"];
/// Longer than nearly every program's name, and shorter than most tokens.
const LONGEST_NAME: usize = 24;

pub fn is_well_known(program: &str) -> bool {
    WELL_KNOWN.contains(&program) || program == "timeout"
}

impl Command<'_> {
    /// `sound` says that the script's quotes and brackets were all closed; if not, any word may be part of a value.
    pub fn shown_name(&self, sound: bool) -> Option<&str> {
        let name = self.written_name();
        let is_plain_path = self.path().chars().all(|c| c.is_alphanumeric() || "/\\._-+~: ".contains(c));
        let is_certain = WELL_KNOWN.contains(&self.program()) || (sound && self.is_used_as_program() && is_name(name));
        (is_plain_path && !self.path().contains("://") && is_certain).then_some(name)
    }

    fn is_used_as_program(&self) -> bool {
        // It may be the value of a wrapper's option.
        if self.prefix().last().is_some_and(|word| word.starts_with('-')) {
            return false;
        }
        let is_file = ["./", "../", ".\\", "/usr/", "/opt/", "~/"].iter().any(|start| self.path().starts_with(start));
        let has_option = self.args().iter().any(|arg| arg.len() > 1 && arg.starts_with('-'));
        is_file || is_script(self.path()) || (has_option && self.path() == self.written_name())
    }
}

fn is_script(name: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn is_name(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-+".contains(c);
    let digits = name.bytes().filter(u8::is_ascii_digit).count();
    name.len() <= LONGEST_NAME && digits <= 3 && (is_script(name) || name.chars().all(fits)) && !name.is_empty()
}
