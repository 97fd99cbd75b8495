//! A hook's command line. Any exit code but 0 can block a call, so it gives 0 even if the program has been removed.

use crate::system;

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Posix,
    /// PowerShell or Git Bash: a host takes whichever it finds, so the line must mean the same in both.
    Windows,
}

impl Shell {
    pub const HERE: Self = if system::HAS_POSIX_SHELL { Self::Posix } else { Self::Windows };

    /// Codex asks for trust anew when the command changes, so these must stay as they are.
    pub fn guard(self) -> &'static str {
        match self {
            Self::Posix => "2>/dev/null || true",
            Self::Windows => "; exit 0",
        }
    }

    /// `program` is a full path.
    pub fn command(self, program: &str, host: &str) -> Result<String, String> {
        self.line(program, &format!("hook {host}"))
    }

    pub fn line(self, program: &str, arguments: &str) -> Result<String, String> {
        let program = match self {
            Self::Posix => shlex::try_quote(program).map_err(|_| "the program's path cannot be put in a command")?,
            Self::Windows => quoted_for_both(program).into(),
        };
        Ok(format!("{program} {arguments} {}", self.guard()))
    }
}

/// PowerShell takes a word that begins with a quote for a text to print, so only the parts that need it are quoted.
fn quoted_for_both(path: &str) -> String {
    let quote_for = |letter: &char| match letter {
        '/' | ':' | '.' | '_' | '-' => "",
        _ if letter.is_alphanumeric() => "",
        // To PowerShell the typographic ones are single quotes too.
        '\'' | '‘' | '’' | '‚' | '‛' => "\"",
        _ => "'",
    };
    let letters = Vec::from_iter(path.replace('\\', "/").chars());
    let parts = letters.chunk_by(|one, next| quote_for(one) == quote_for(next));
    parts.map(|part| format!("{0}{1}{0}", quote_for(&part[0]), String::from_iter(part))).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::Shell;

    /// The shell must run the program from any folder, and exit 0 when that fails or is gone.
    fn holds_in(shell: &[&str]) {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("Jo's  $HOME (x86) & `a`; ‘b’ “c” #é [1]");
        std::fs::create_dir(&folder).unwrap();
        let run = |program: &str| {
            let line = Shell::Windows.command(folder.join(program).to_str().unwrap(), "codex").unwrap();
            assert_eq!(shlex::split(&line).unwrap()[0], folder.join(program).to_str().unwrap());
            let mut command = Command::new(shell[0]);
            let output = command.args(&shell[1..]).arg(line).env("HOME", home.path()).output().unwrap();
            (output.status.code(), String::from_utf8(output.stdout).unwrap())
        };
        for program in ["echo", "false"] {
            // A file that this process has held open for writing may be too busy to run.
            assert!(Command::new("cp").arg(which::which(program).unwrap()).arg(&folder).status().unwrap().success());
        }
        assert_eq!(run("echo"), (Some(0), "hook codex\n".into()));
        assert_eq!([run("false"), run("gone")], [(Some(0), String::new()), (Some(0), String::new())]);
    }

    #[test]
    fn the_line_for_windows_holds_in_bash() {
        holds_in(&["bash", "-c"]);
        let line = Shell::Windows.command(r"C:\Program Files\de-monitor.exe", "codex").unwrap();
        assert_eq!(line, "C:/Program' 'Files/de-monitor.exe hook codex ; exit 0");
    }

    #[test]
    #[ignore = "needs pwsh"]
    fn the_line_for_windows_holds_in_powershell() {
        holds_in(&["pwsh", "-NoProfile", "-NonInteractive", "-Command"]);
    }
}
