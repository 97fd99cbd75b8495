//! Writes a file all at once, so that a hook which reads it at that moment gets the old text or the new.

use std::fs::Permissions;
use std::io::{self, Write};
use std::path::Path;

/// Without `permissions`, only this user can read it. A link at `path` is replaced, not followed.
pub fn write(path: &Path, text: &str, permissions: Option<Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
