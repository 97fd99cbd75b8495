//! An alert in the shape that each chat tool takes. Its text holds clients' names, so it goes only where the tool reads
//! no markup or mention, or is escaped.

use serde_json::{Value, json};

use crate::config::AlertFormat;
use crate::engine::session::verdict::Alert;

const OPEN: &str = "Open the session";
/// Slack's limit for a text, which is also well within Google Chat's and Teams' for a message.
const TEXT_BYTES: usize = 3000;
const DISCORD_BYTES: usize = 2000;

pub fn of(format: AlertFormat, alert: &Alert, link: &str) -> Value {
    match format {
        AlertFormat::Json => {
            let mut body = json!(alert);
            body["link"] = link.into();
            body
        }
        AlertFormat::Slack => slack(&alert.text, link),
        AlertFormat::Discord => discord(&alert.text, link),
        AlertFormat::GoogleChat => google_chat(&alert.text, link),
        AlertFormat::Teams => teams(&alert.text, link),
    }
}

/// The outer `text` is for notifications.
fn slack(text: &str, link: &str) -> Value {
    let text = escaped(text, TEXT_BYTES, as_html);
    json!({"text": text, "mrkdwn": false, "unfurl_links": false, "blocks": [
        {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}},
        {"type": "section", "text": {"type": "mrkdwn", "text": format!("<{link}|{OPEN}>"), "verbatim": true}},
    ]})
}

/// Discord has no plain text. The brackets keep it from fetching the link for a preview.
fn discord(text: &str, link: &str) -> Value {
    let link = format!("\n<{link}>");
    let text = escaped(text, DISCORD_BYTES.saturating_sub(link.len()), as_markdown);
    json!({"content": text + &link, "allowed_mentions": {"parse": []}})
}

/// A card, as a message's own `text` has markup and mentions, and no way to escape them.
fn google_chat(text: &str, link: &str) -> Value {
    let text = escaped(text, TEXT_BYTES, as_html);
    let widgets = json!([
        {"textParagraph": {"text": text}},
        {"buttonList": {"buttons": [{"text": OPEN, "onClick": {"openLink": {"url": link}}}]}},
    ]);
    json!({"fallbackText": text, "cardsV2": [{"cardId": "alert", "card": {"sections": [{"widgets": widgets}]}}]})
}

/// A `TextRun`, unlike a `TextBlock`, is not read as Markdown.
fn teams(text: &str, link: &str) -> Value {
    let run = json!({"type": "TextRun", "text": escaped(text, TEXT_BYTES, |c, text| text.push(c))});
    json!({"type": "message", "attachments": [{
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": null,
        "content": {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": [{"type": "RichTextBlock", "inlines": [run]}],
            "actions": [{"type": "Action.OpenUrl", "title": OPEN, "url": link}],
        },
    }]})
}

/// Cut to `limit` bytes, and never within an escape.
fn escaped(text: &str, limit: usize, push: fn(char, &mut String)) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        let length = escaped.len();
        push(c, &mut escaped);
        if escaped.len() > limit {
            escaped.truncate(length);
            break;
        }
    }
    escaped
}

fn as_html(c: char, text: &mut String) {
    match c {
        '&' => text.push_str("&amp;"),
        '<' => text.push_str("&lt;"),
        '>' => text.push_str("&gt;"),
        _ => text.push(c),
    }
}

fn as_markdown(c: char, text: &mut String) {
    if "\\*_~`|<>[]#@:".contains(c) {
        text.push('\\');
    }
    text.push(c);
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINK: &str = "https://monitor.example/#/session/s";

    #[test]
    fn markup_and_mentions_stay_text() {
        let text = "<!here> <users/all> @everyone *a* [b](c) & <b>";
        let html = "&lt;!here&gt; &lt;users/all&gt; @everyone *a* [b](c) &amp; &lt;b&gt;";
        assert_eq!(slack(text, LINK)["blocks"][0]["text"], json!({"type": "plain_text", "text": html, "emoji": false}));
        assert_eq!(
            google_chat(text, LINK)["cardsV2"][0]["card"]["sections"][0]["widgets"][0]["textParagraph"]["text"],
            html
        );
        let markdown = r"\<!here\> \<users/all\> \@everyone \*a\* \[b\](c) & \<b\>";
        assert_eq!(discord(text, LINK)["content"], format!("{markdown}\n<{LINK}>"));
    }

    #[test]
    fn a_long_text_is_cut_and_its_link_is_not() {
        let (text, end) = ("é_".repeat(2000), format!("\n<{LINK}>"));
        let body = discord(&text, LINK);
        let content = body["content"].as_str().unwrap();
        assert!(content.len() <= DISCORD_BYTES && !content.strip_suffix(&end).unwrap().ends_with('\\'));
        assert_eq!(slack(&text, LINK)["text"].as_str().unwrap().len(), TEXT_BYTES);
    }
}
