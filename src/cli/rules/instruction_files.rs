//! Finds and reads the files in which a team instructs its agents, with the files that they import.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::statements::{self, Statement};
use crate::config::read_text;

/// A personal file, such as CLAUDE.local.md, is read only if it is named: its rules are not the team's.
const FILES: &[&str] = &[
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    "QWEN.md",
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
    ".clinerules",
    ".windsurfrules",
];
const FOLDERS: &[&str] = &[".claude/rules", ".cursor/rules", ".clinerules", ".github/instructions"];
const FILE_BYTES: u64 = 1 << 20;
const MOST_FILES: usize = 200;

pub struct InstructionFile {
    pub path: PathBuf,
    pub statements: Vec<Statement>,
}

pub fn usual(root: &Path) -> Vec<PathBuf> {
    let in_folder = |folder: &&str| walkdir::WalkDir::new(root.join(folder)).min_depth(1).sort_by_file_name();
    let further = FOLDERS.iter().flat_map(in_folder).flatten().map(walkdir::DirEntry::into_path);
    let is_markdown = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md" || ending == "mdc");
    let all = FILES.iter().map(|name| root.join(name)).chain(further.filter(is_markdown));
    all.filter(|path| is_within(path, root)).collect()
}

/// A cloned repository could link to, or import, a file of secrets.
fn is_within(path: &Path, root: &Path) -> bool {
    path.is_file()
        && path.canonicalize().ok().zip(root.canonicalize().ok()).is_some_and(|(path, root)| path.starts_with(root))
}

/// Each file once, however many names it has.
pub fn read(mut paths: Vec<PathBuf>, root: &Path) -> Result<Vec<InstructionFile>> {
    let (mut files, mut seen) = (Vec::new(), Vec::new());
    paths.reverse();
    while let Some(path) = paths.pop().filter(|_| files.len() < MOST_FILES) {
        let real = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        if seen.contains(&real) {
            continue;
        }
        ensure!(real.metadata()?.len() <= FILE_BYTES, "{} is over the limit of 1 MiB", path.display());
        let statements = statements::of(&read_text(&path)?);
        let imported = statements.iter().flat_map(Statement::imports).map(|name| path.with_file_name(name));
        paths.extend(Vec::from_iter(imported.filter(|file| is_within(file, root))).into_iter().rev());
        seen.push(real);
        files.push(InstructionFile { path, statements });
    }
    Ok(files)
}
