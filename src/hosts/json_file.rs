//! Edits a JSON file of the user's, leaving every other byte as it was.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstContainerNode, CstNode, CstObject, CstRootNode};

pub const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// What the host takes. What it would refuse must be refused here, or the hooks would go into a file that it ignores.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    WithComments,
    Json5,
}

pub fn edit(
    text: &str,
    syntax: Syntax,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let json5 = syntax == Syntax::Json5;
    let options = ParseOptions {
        allow_comments: syntax != Syntax::Json,
        allow_loose_object_property_names: json5,
        allow_trailing_commas: json5,
        allow_missing_commas: false,
        allow_single_quoted_strings: json5,
        allow_hexadecimal_numbers: json5,
        allow_unary_plus_numbers: json5,
        allow_bare_decimal_point_numbers: json5,
        allow_non_finite_numbers: json5,
        allow_extended_string_escapes: json5,
    };
    let (mark, text) = text.split_at(if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 });
    // The parser that keeps formatting takes comments whatever it is told.
    if syntax == Syntax::Json && !text.trim().is_empty() {
        serde_json::from_str::<serde::de::IgnoredAny>(text)
            .map_err(|error| format!("it is not valid JSON: {error}"))?;
    }
    let document = CstRootNode::parse(text, &options).map_err(|error| format!("it is not valid JSON: {error}"))?;
    change(&document.object_value_or_create().ok_or("it is not a JSON object")?)?;
    Ok(format!("{mark}{document}"))
}

/// Removes a property or an element, and then what holds it as far as that is left empty. The file's own object stays.
pub fn remove(node: CstNode) {
    let Some(container) = node.parent() else { return };
    match container.parent().map(CstNode::from).filter(|holder| holder.parent().is_some() && has_one_member(&container))
    {
        Some(holder) if holder.as_object_prop().is_some() => remove(holder),
        Some(_) => remove(container.into()),
        None => node.remove(),
    }
}

/// A comment counts as a member.
pub fn has_one_member(container: &CstContainerNode) -> bool {
    container.children().iter().filter(|child| child.is_comment() || !(child.is_trivia() || child.is_token())).count()
        == 1
}
