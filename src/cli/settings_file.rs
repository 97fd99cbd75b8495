//! Edits a project's file, and keeps its comments and layout.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use toml_edit::{Array, ArrayOfTables, Decor, DocumentMut, Item, Key, Table};

use super::whole_file;
use crate::config::project_file;
use crate::engine::Engine;
use crate::engine::config::custom_rule::CustomRule;

pub struct SettingsFile {
    document: DocumentMut,
    has_crlf: bool,
}

impl SettingsFile {
    /// A file that hooks would leave out is an error, as adding to it would change nothing.
    pub fn read(file: &Path, engine: &Engine) -> Result<Self> {
        let text = if file.symlink_metadata().is_ok() { project_file::read(file)? } else { String::new() };
        let in_file = |cause: &str| anyhow!("{}: {cause}", file.display());
        engine.read_project(&text).map_err(|cause| in_file(&cause))?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(in_file("it is not UTF-8, and rewriting it would lose characters; save it as UTF-8"));
        }
        Ok(Self { document: text.replace("\r\n", "\n").parse()?, has_crlf: text.contains("\r\n") })
    }

    fn list(&mut self) -> &mut Array {
        if !self.document.contains_key("ignore") {
            let key = Key::new("ignore").with_leaf_decor(Decor::new(self.take_header(), " "));
            self.document.insert_formatted(&key, toml_edit::value(Array::new()));
        }
        self.document["ignore"].as_array_mut().expect("the file was read as a project's")
    }

    /// The comments that open the file, up to a blank line. A new key goes before the first table, and after these.
    fn take_header(&mut self) -> String {
        let text = self.document.to_string();
        let opening = text.split_inclusive('\n').take_while(|line| line.trim().is_empty() || line.starts_with('#'));
        let length: usize = opening.map(str::len).sum();
        let end = text[..length].rfind("\n\n").filter(|_| text[length..].starts_with('['));
        let Some((header, rest)) = end.and_then(|end| Some((&text[..end + 1], text[end + 1..].parse().ok()?))) else {
            return String::new();
        };
        self.document = rest;
        header.into()
    }

    /// Returns whether it was new.
    pub fn add(&mut self, signal: &str) -> bool {
        let list = self.list();
        let is_new = list.iter().all(|name| name.as_str() != Some(signal));
        if is_new {
            push_line(list, signal);
        }
        is_new
    }

    /// Returns whether any entry of `ignore` was such.
    pub fn remove(&mut self, is_meant: impl Fn(&str) -> bool) -> bool {
        let list = self.list();
        let mut was_there = false;
        while let Some(place) = { list.iter().position(|entry| entry.as_str().is_some_and(&is_meant)) } {
            remove_keeping_comments(list, place);
            was_there = true;
        }
        was_there
    }

    /// `comment` is one line, and is kept where the file's rules are tables of their own.
    pub fn add_rule(&mut self, rule: &CustomRule, comment: &str) -> Result<()> {
        let mut table = toml::to_string(rule)?.parse::<DocumentMut>()?.as_table().clone();
        let gap = if self.document.is_empty() { "" } else { "\n" };
        let mut parent = Table::new();
        parent.set_implicit(true);
        let rules = self.document.entry("rules").or_insert(Item::Table(parent));
        let empty =
            if rules.is_table() { Item::ArrayOfTables(ArrayOfTables::new()) } else { toml_edit::value(Array::new()) };
        match rules["custom"].or_insert(empty) {
            Item::ArrayOfTables(tables) => {
                table.set_position(None);
                table.decor_mut().set_prefix(format!("{gap}# {comment}\n"));
                tables.push(table);
            }
            list => list.as_array_mut().expect("the file was read as a project's").push(table.into_inline_table()),
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        self.document.to_string().replace('\n', if self.has_crlf { "\r\n" } else { "\n" })
    }

    /// A hook may read it at any moment, so it is replaced whole.
    pub fn write(&self, file: &Path) -> Result<()> {
        let text = self.text();
        let write = || {
            let permissions =
                std::fs::OpenOptions::new().create(true).append(true).open(file)?.metadata()?.permissions();
            whole_file::write(file, &text, Some(permissions))
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }
}

/// In a list of several lines, a comment beside an item is kept as the start of whatever follows it.
fn push_line(list: &mut Array, name: &str) {
    let after_last = list.iter().last().and_then(|last| last.decor().suffix()?.as_str()).unwrap_or_default();
    let end = format!("{after_last}{}", list.trailing().as_str().unwrap_or_default());
    let Some((comments, indent)) = end.rsplit_once('\n') else { return list.push(name) };
    list.iter_mut().last().into_iter().for_each(|last| last.decor_mut().set_suffix(""));
    list.push_formatted(toml_edit::Value::from(name).decorated(format!("{comments}\n{indent}  "), ""));
    list.set_trailing(format!("\n{indent}"));
    list.set_trailing_comma(true);
}

fn remove_keeping_comments(list: &mut Array, place: usize) {
    let removed = list.remove(place);
    let text = |raw: Option<&toml_edit::RawString>| raw.and_then(|raw| raw.as_str()).unwrap_or_default().to_string();
    let around = text(removed.decor().prefix()) + &text(removed.decor().suffix());
    let comments = around.rsplit_once('\n').map_or("", |(comments, _)| comments);
    let joined = |next: String| match next.trim_start_matches(' ') {
        next if comments.contains('#') && !next.starts_with('\n') => format!("{comments}\n{next}"),
        bare => format!("{comments}{}", if place == 0 && !bare.starts_with('#') { bare } else { &next }),
    };
    match list.get_mut(place) {
        Some(next) => {
            let prefix = joined(text(next.decor().prefix()));
            next.decor_mut().set_prefix(prefix);
        }
        None => list.set_trailing(joined(text(Some(list.trailing())))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_list_goes_under_the_files_header() {
        let mut file = SettingsFile { document: "# Ours.\n\n# Caps.\n[budget]\n".parse().unwrap(), has_crlf: false };
        file.add("a");
        assert_eq!(file.document.to_string(), "# Ours.\nignore = [\"a\"]\n\n# Caps.\n[budget]\n");
    }

    #[test]
    fn comments_stay_beside_their_items() {
        for (before, added) in [
            ("ignore = [\"a\"] # why\n", "ignore = [\"a\", \"b\"] # why\n"),
            ("ignore = [\n  \"a\", # polls\n]\n", "ignore = [\n  \"a\", # polls\n  \"b\",\n]\n"),
        ] {
            let mut file = SettingsFile { document: before.parse().unwrap(), has_crlf: false };
            assert!(file.add("b") && !file.add("b"));
            assert_eq!(file.document.to_string(), added);
            assert!(file.remove(|entry| entry == "b") && !file.remove(|entry| entry == "b"));
            assert_eq!(file.document.to_string(), before);
        }
    }
}
