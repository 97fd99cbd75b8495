//! The part of a message that a person typed as their own instruction.
//!
//! Code, quotations, a harness's tags and pasted material say "only" and "done" too, and mean nothing by it here.

use super::phrase::Phrase;
use super::words::lower;

/// Few people type more at once. Of a longer message, only the first and last paragraphs are taken for theirs.
const TYPED_BYTES: usize = 1200;
const PARAGRAPH_BYTES: usize = 400;

/// A line after which the rest is pasted.
static LEADS_TO_PASTE: Phrase = Phrase::new(
    &[
        r"\b(here('s| is| are)|following|below|pasted?|says|said|wrote|writes|review|logs?|output|error|feedback|comments?|message|ticket|issue|plan|report|e-?mail)\b.*:$",
    ],
    &["(вот|ниже|следующ|пишет|написал|ревью|лог|вывод|ошибк|отзыв|коммент|письм|план).*:$"],
    &["(如下|以下|下面|日志|输出|报错|评审|反馈|计划).*[:：]$"],
);

pub fn own_words(text: &str) -> String {
    let (mut own, mut closer) = (String::new(), None::<String>);
    for mut line in text.lines().map(str::trim) {
        if let Some(after) = closer.as_ref().map(|closer| line.split_once(closer.as_str())) {
            let Some((_, after)) = after else { continue };
            (line, closer) = (after, None);
        }
        if let Some((opener, end)) = opening(line) {
            let Some((_, after)) = line[opener..].split_once(&end) else {
                closer = Some(end);
                continue;
            };
            line = after;
        }
        if !line.starts_with('>') {
            own.extend([line, "\n"]);
        }
        if line.ends_with([':', '：']) && LEADS_TO_PASTE.is_in(&lower(line)) {
            break;
        }
    }
    if own.len() <= TYPED_BYTES {
        return own;
    }
    let mut paragraphs = own.trim().split("\n\n");
    let ends = [paragraphs.next(), paragraphs.last()].into_iter().flatten();
    ends.filter(|paragraph| paragraph.len() <= PARAGRAPH_BYTES).collect::<Vec<_>>().join("\n")
}

/// If a line opens a fence or a tag: the length of the opener, and what closes it.
fn opening(line: &str) -> Option<(usize, String)> {
    if let Some(fence) = ["```", "\"\"\""].into_iter().find(|fence| line.starts_with(fence)) {
        return Some((fence.len(), fence.into()));
    }
    let name = line.strip_prefix('<')?.split([' ', '>']).next()?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    is_name.then(|| (1 + name.len(), format!("</{name}>")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_pasted_quoted_or_tagged_is_left_out() {
        for (text, own) in [
            ("Fix it.\n```\nonly a\n```\n> only b\nThanks", "Fix it.\n\nThanks"),
            ("<system_instruction>\nonly a\n</system_instruction>\nFix it.", "Fix it."),
            ("<opened file=\"a\">only a</opened>Fix it.", "Fix it."),
            ("Here is the review, please apply it:\n1. Touch only a.py", "Here is the review, please apply it:"),
            (&format!("Fix it.\n\n{}\n\nOnly a.py", "only b ".repeat(200)), "Fix it.\nOnly a.py"),
        ] {
            assert_eq!(own_words(text).trim(), own);
        }
    }
}
