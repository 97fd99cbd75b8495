//! Where alerts go, and in what shape.

use http::Uri;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub webhook: Option<String>,
    /// Without one, it goes by the webhook's address.
    pub format: Option<AlertFormat>,
    pub each_stop: bool,
    pub per_minute: u32,
    /// A program and its arguments, which gets each alert on its standard input.
    pub command: Vec<String>,
    pub turn_failed_seconds: u64,
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            webhook: None,
            format: None,
            each_stop: false,
            per_minute: 30,
            command: Vec::new(),
            turn_failed_seconds: 60,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertFormat {
    Json,
    Slack,
    Discord,
    GoogleChat,
    Teams,
}

impl AlertFormat {
    pub fn for_address(url: &str) -> Self {
        let uri: Uri = url.parse().unwrap_or_default();
        let (host, path) = (format!(".{}", uri.host().unwrap_or_default().to_lowercase()), uri.path());
        let is_under = |domains: &[&str]| domains.iter().any(|domain| host.ends_with(&format!(".{domain}")));
        // Slack's workflows take flat variables, and Discord's Slack-like address takes `text`: both read plain JSON.
        if is_under(&["hooks.slack.com", "hooks.slack-gov.com"]) && path.starts_with("/services/") {
            Self::Slack
        } else if is_under(&["discord.com", "discordapp.com"]) && !path.ends_with("/slack") {
            Self::Discord
        } else if is_under(&["chat.googleapis.com"]) {
            Self::GoogleChat
        } else if is_under(&["webhook.office.com", "logic.azure.com", "api.powerplatform.com"]) {
            Self::Teams
        } else {
            Self::Json
        }
    }
}

#[cfg(test)]
mod tests {
    use super::AlertFormat::{self, *};

    #[test]
    fn a_chat_tool_is_known_by_its_host() {
        for (url, format) in [
            ("https://hooks.slack.com/services/T/B/x", Slack),
            ("https://hooks.slack.com/triggers/T/1/x", Json),
            ("https://Discord.com/api/webhooks/1/x?thread_id=2", Discord),
            ("https://discord.com/api/webhooks/1/x/slack", Json),
            ("https://chat.googleapis.com/v1/spaces/A/messages?key=k", GoogleChat),
            ("https://a.webhook.office.com/webhookb2/x", Teams),
            ("https://prod-1.westus.logic.azure.com:443/workflows/x", Teams),
            ("https://a.1.environment.api.powerplatform.com:443/powerautomate/x", Teams),
            ("https://notdiscord.com/api/webhooks/1/x", Json),
            ("https://chat.example.com/hooks.slack.com/services/x", Json),
        ] {
            assert_eq!(AlertFormat::for_address(url), format, "{url}");
        }
    }
}
