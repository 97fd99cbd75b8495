//! A repository's name, which is the same in all its clones and worktrees.

/// Folders in which tools keep the worktrees of the repository that the path so far names.
const WORKTREE_FOLDERS: [&str; 6] =
    ["/.claude/worktrees/", "/.gemini/worktrees/", "/.qwen/worktrees/", "/.worktrees/", ".worktrees/", "-worktrees/"];
/// Folders in which they keep a folder for each repository, with its worktrees in that.
const WORKSPACE_FOLDERS: [&str; 2] = ["/conductor/workspaces/", "/.cursor/worktrees/"];

/// `host/owner/name` from any form of a Git remote, with no user, password, port or query. Other text stays as it is.
pub fn name_of_remote(remote: &str) -> Option<String> {
    let remote = remote.trim();
    let (has_scheme, address) = remote.split_once("://").map_or((false, remote), |(_, rest)| (true, rest));
    let has_drive = !has_scheme && matches!(address.get(1..3), Some(":\\" | ":/"));
    if has_drive || address.starts_with(['/', '.', '~', '\\']) {
        return Some(address.into());
    }
    // A password may hold any sign, so all before the last `@` goes.
    let address = address.rsplit('@').next()?.split(['?', '#']).next()?;
    let (host, path) = address.split_once(if has_scheme { &['/'][..] } else { &[':', '/'] }).unwrap_or((address, ""));
    let path = path.trim_matches('/').trim_end_matches(".git");
    let name = match host.split(':').next()? {
        host if path.is_empty() => host.into(),
        host => format!("{}/{path}", if host.contains('.') { host.to_lowercase() } else { host.into() }),
    };
    Some(name).filter(|name| !name.is_empty())
}

/// The folder that a worktree belongs to, as far as its path tells. Any other folder stands for itself.
pub fn main_folder(folder: &str) -> &str {
    let slashed = folder.replace('\\', "/");
    let in_workspace = WORKSPACE_FOLDERS.iter().find_map(|name| {
        let start = slashed.find(name)? + name.len();
        Some(start + slashed[start..].find('/')?)
    });
    let in_worktrees = || WORKTREE_FOLDERS.iter().filter_map(|name| slashed.find(name)).min();
    &folder[..in_workspace.or_else(in_worktrees).filter(|end| *end > 0).unwrap_or(folder.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_remote_gives_one_name_with_no_secret() {
        for remote in [
            "https://git.example.com/acme/shop.git",
            "https://ann:p@ss/word@Git.Example.com:8443/acme/shop/",
            "https://git.example.com/acme/shop?token=secret",
            "git@git.example.com:acme/shop.git\n",
            "ssh://git@git.example.com:22/acme/shop.git",
            "git.example.com/acme/shop",
            "https://x:/secret@git.example.com/acme/shop",
            "x:secret@git.example.com:acme/shop",
        ] {
            assert_eq!(name_of_remote(remote).unwrap(), "git.example.com/acme/shop", "{remote}");
        }
        for name in ["Shop", "Acme/Shop", "/srv/a@b/shop", r"C:\src\shop"] {
            assert_eq!(name_of_remote(name).unwrap(), name);
        }
        assert_eq!(name_of_remote(" "), None);
    }

    #[test]
    fn a_worktree_belongs_to_its_repository() {
        for (folder, main) in [
            ("/src/shop/.claude/worktrees/fix/api", "/src/shop"),
            ("/src/shop.worktrees/fix", "/src/shop"),
            (r"C:\src\shop\.worktrees\fix", r"C:\src\shop"),
            ("/u/conductor/workspaces/shop/oslo", "/u/conductor/workspaces/shop"),
            ("/src/shop/api", "/src/shop/api"),
        ] {
            assert_eq!(main_folder(folder), main);
        }
    }
}
