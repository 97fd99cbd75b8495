//! The path by which hooks name this program. It has to work next month too.
//!
//! `uvx`, `pipx run` and `npx` unpack a package into a cache that they empty at will, and a project's environment is
//! made anew as freely. So a program that came in a package is copied out, unless a link on the PATH leads into that
//! package: then the user has installed it for good, and its upgrades should reach the hooks.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{config, system};

pub struct Program {
    pub path: PathBuf,
    /// Where it is now, if `path` is for a copy.
    original: Option<PathBuf>,
}

impl Program {
    pub fn find() -> Result<Self> {
        let real =
            std::env::current_exe().and_then(dunce::canonicalize).context("cannot tell where this program is")?;
        let package = package_of(&real);
        let is_in_package = |path: &Path| {
            package.is_some_and(|package| dunce::canonicalize(path).is_ok_and(|path| path.starts_with(package)))
        };
        let name = format!("de-monitor{}", std::env::consts::EXE_SUFFIX);
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute() && !is_in_package(folder));
        let links = Vec::from_iter(folders.map(|folder| folder.join(&name)));
        // Package managers keep their links across upgrades.
        if let Some(link) = links.iter().find(|link| dunce::canonicalize(link).is_ok_and(|target| target == real)) {
            return Ok(Self { path: link.clone(), original: None });
        }
        // npm's link leads to a script, which would cost each hook a start of Node.
        if package.is_none() || links.iter().any(|link| is_in_package(link)) {
            return Ok(Self { path: real, original: None });
        }
        let folder = config::data_folder().context("there is no home folder to keep a copy of this program in")?;
        Ok(Self { path: folder.join("bin").join(name), original: Some(real) })
    }

    pub fn text(&self) -> Result<&str> {
        self.path.to_str().context("this program's path is not UTF-8")
    }

    /// Whether a copy has to be made, or renewed.
    pub fn lacks_copy(&self) -> bool {
        self.original.as_ref().is_some_and(|original| std::fs::read(original).ok() != std::fs::read(&self.path).ok())
    }

    pub fn make_copy(&self) -> Result<()> {
        let (Some(original), Some(folder)) = (&self.original, self.path.parent()) else { return Ok(()) };
        let copy = || {
            std::fs::create_dir_all(folder)?;
            let new = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
            std::fs::copy(original, &new)?;
            File::options().write(true).open(&new)?.sync_all()?;
            system::make_way(&self.path);
            new.persist(&self.path)?;
            anyhow::Ok(())
        };
        copy().with_context(|| format!("cannot copy this program to {}", self.path.display()))
    }
}

/// The Python environment or the outermost `node_modules` that a program is in.
fn package_of(program: &Path) -> Option<&Path> {
    let environment = program.ancestors().nth(2).filter(|folder| folder.join("pyvenv.cfg").is_file());
    environment.or_else(|| program.ancestors().filter(|folder| folder.ends_with("node_modules")).last())
}
