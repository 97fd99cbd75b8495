//! A Markdown file as its paragraphs and list items, each with what leads up to it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Default)]
pub struct Statement {
    pub line: usize,
    /// Without markup, except for the backticks around code.
    pub text: String,
    /// The words that introduce its list, if they end in a colon; else its heading.
    pub lead: String,
    /// The file's front matter confines it to some paths.
    pub is_scoped: bool,
}

impl Statement {
    /// The files that it names as `@docs/style.md`.
    pub fn imports(&self) -> impl Iterator<Item = &str> {
        let words = self.text.split('`').step_by(2).flat_map(str::split_whitespace);
        words.filter_map(|word| word.strip_prefix('@')).map(|name| name.trim_end_matches(['.', ',', ')', ';', ':']))
    }
}

#[derive(Default)]
struct Reader {
    statements: Vec<Statement>,
    text: String,
    line: usize,
    heading: String,
    /// Of each list that is open.
    leads: Vec<String>,
    is_scoped: bool,
}

impl Reader {
    fn end_statement(&mut self) {
        let text = std::mem::take(&mut self.text).trim().to_string();
        if !text.is_empty() {
            let lead = self.leads.iter().rfind(|lead| !lead.is_empty()).unwrap_or(&self.heading).clone();
            self.statements.push(Statement { line: self.line, text, lead, is_scoped: self.is_scoped });
        }
    }
}

pub fn of(markdown: &str) -> Vec<Statement> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let line_ends = Vec::from_iter(markdown.match_indices('\n').map(|(offset, _)| offset));
    let (mut reader, mut follows_paragraph) = (Reader::default(), false);
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        if reader.text.is_empty() {
            reader.line = 1 + line_ends.partition_point(|end| *end < range.start);
        }
        match &event {
            Event::Text(text) => reader.text.push_str(text),
            Event::Code(code) => reader.text.extend(["`", code, "`"]),
            // People write one rule to a line with no list marks, and also wrap one sentence over several.
            Event::SoftBreak | Event::HardBreak => {
                match markdown[range.end..].trim_start_matches([' ', '*']).starts_with(char::is_uppercase)
                    && reader.leads.is_empty()
                {
                    true => reader.end_statement(),
                    false => reader.text.push(' '),
                }
            }
            Event::Start(Tag::List(_)) => {
                let is_introduced = follows_paragraph || !reader.text.is_empty();
                reader.end_statement();
                let last = reader.statements.last().filter(|last| is_introduced && last.text.ends_with(':'));
                reader.leads.push(last.map(|last| last.text.clone()).unwrap_or_default());
            }
            Event::End(TagEnd::List(_)) => _ = reader.leads.pop(),
            Event::End(TagEnd::Heading(_)) => reader.heading = std::mem::take(&mut reader.text),
            Event::Start(Tag::CodeBlock(_) | Tag::Heading { .. })
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableCell) => reader.end_statement(),
            Event::End(TagEnd::CodeBlock) => reader.text.clear(),
            Event::End(TagEnd::MetadataBlock(_)) => reader.is_scoped = is_scoped(&std::mem::take(&mut reader.text)),
            _ => {}
        }
        follows_paragraph = event == Event::End(TagEnd::Paragraph);
    }
    reader.statements
}

fn is_scoped(front_matter: &str) -> bool {
    let names_paths = |line: &str| {
        ["paths:", "globs:", "applyTo:"].iter().any(|key| line.starts_with(key)) && !line.ends_with(r#""**""#)
    };
    front_matter.lines().any(names_paths) && !front_matter.contains("alwaysApply: true")
}
