//! File paths as tags, so that they can be compared without being kept.

use smallvec::SmallVec;
use typed_path::{Utf8Component, Utf8WindowsComponent, Utf8WindowsPath};

use super::fingerprint::{Key, Tag, chain};

/// Deeper paths keep their last components.
const DEPTH: usize = 16;

#[apply(stored)]
pub struct Path {
    parts: Box<[Tag]>,
    /// In a temp folder or a device: writing there is no part of the work.
    pub scratch: bool,
}

impl Path {
    pub fn new(text: &str, key: Key) -> Option<Self> {
        // Windows' rules take both kinds of slash. What follows a wildcard is unknown.
        let components = Utf8WindowsPath::new(text).components().take_while(|part| !part.as_str().contains('*'));
        let mut tags = SmallVec::<[Tag; DEPTH]>::new();
        for component in components {
            match component {
                Utf8WindowsComponent::ParentDir => drop(tags.pop()),
                Utf8WindowsComponent::Normal(name) if name != "~" => tags.push(key.tag(name)),
                // On Unix, `//srv/app` is no network share.
                Utf8WindowsComponent::Prefix(prefix) => {
                    tags.extend(
                        prefix.as_str().split(['/', '\\']).filter(|name| name.len() > 1).map(|name| key.tag(name)),
                    );
                }
                _ => {}
            }
        }
        let parts: Box<[Tag]> = tags[tags.len().saturating_sub(DEPTH)..].into();
        (!parts.is_empty()).then_some(Self { parts, scratch: is_temporary(text) })
    }

    /// Makes it relative to a folder, if it lies within it.
    pub fn make_relative_to(&mut self, folder: Option<&Self>) {
        if let Some(parts @ [_, ..]) = folder.and_then(|folder| self.parts.strip_prefix(&*folder.parts)) {
            *self = Self { parts: parts.into(), scratch: false };
        }
    }

    /// Whether `other` is this file, or lies in this folder, when either may be relative.
    pub fn covers(&self, other: &Self) -> bool {
        other.parts.windows(self.parts.len().max(1)).any(|window| *window == *self.parts)
            || self.parts.ends_with(&other.parts)
    }

    pub fn is_named(&self, name: Tag) -> bool {
        self.parts.last() == Some(&name)
    }

    pub fn file(&self) -> u64 {
        fold(&self.parts)
    }

    pub fn tag(&self) -> Tag {
        self.file() as Tag
    }

    pub fn folder(&self) -> Tag {
        fold(&self.parts[..self.parts.len().saturating_sub(1)]) as Tag
    }
}

/// In a temp folder, or a device.
pub fn is_temporary(path: &str) -> bool {
    ["/tmp/", "/var/tmp/", "/var/folders/", "/private/", "/dev/"].iter().any(|folder| path.starts_with(folder))
}

/// With forward slashes, and without a drive, `.` or `..`.
pub fn normalised(path: &str) -> String {
    let path = path.strip_prefix('/').filter(|rest| rest.starts_with('/')).unwrap_or(path);
    Utf8WindowsPath::new(path).normalize().with_unix_encoding().into_string()
}

/// `.env` of `app/.env`.
pub fn last_name(word: &str) -> &str {
    let word = word.trim_end_matches('/');
    &word[word.bytes().rposition(|byte| b"/\\:+".contains(&byte)).map_or(0, |last| last + 1)..]
}

fn fold(parts: &[Tag]) -> u64 {
    parts.iter().fold(1, |so_far, part| chain(so_far, u64::from(*part)))
}

/// Whether a word of prose or code names a file or folder: `src/app`, `billing/`, `main.rs`, `.env`.
pub fn looks_like_path(word: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || matches!(c, '/' | '\\' | '.' | '_' | '-' | '~' | '*' | '@' | '+');
    if !word.bytes().any(|byte| byte == b'.' || byte == b'/') {
        return false;
    }
    let has_extension = word.rsplit_once('.').is_some_and(|(stem, extension)| {
        let short = (1..=5).contains(&extension.len()) && extension.bytes().all(|b| b.is_ascii_alphanumeric());
        // "e.g" and "3.11" are no files.
        short && extension.as_bytes()[0].is_ascii_lowercase() && (stem.len() != 1 || extension.len() > 1)
    });
    (word.contains('/') || has_extension) && word.len() > 2 && word.chars().all(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_and_absolute_paths_meet() {
        let covers = |a, b| Path::new(a, Key(1)).unwrap().covers(&Path::new(b, Key(1)).unwrap());
        assert!(covers("shop/cart.py", "/repo/shop/cart.py"));
        assert!(covers("/repo/shop/cart.py", "./shop/cart.py"));
        assert!(covers("shop/", "C:\\repo\\shop\\cart.py"));
        assert!(covers("shop/*.py", "shop/cart.py"));
        assert!(!covers("shop/cart.py", "/repo/mail/cart.py"));
    }
}
