//! Posts alerts to a webhook.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::body;
use crate::config::{AlertFormat, Config, is_loopback};
use crate::engine::session::verdict::Alert;

const TIMEOUT: Duration = Duration::from_secs(5);
/// About 1, 2, 4, 8 and 16 seconds, which outlasts a restart of the receiver.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new().with_max_times(5).with_jitter();
/// Later alerts wait too, so a receiver cannot ask for more.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Webhook {
    agent: ureq::Agent,
    url: String,
    format: AlertFormat,
}

impl Webhook {
    /// `None` if there is none.
    pub fn of(config: &Config) -> Option<Self> {
        let url = config.alerts.webhook.clone()?;
        let agent = ureq::Agent::config_builder()
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(&url)))
            .tls_config(crate::tls::config_for(&url))
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        let format = config.alerts.format.unwrap_or_else(|| AlertFormat::for_address(&url));
        Some(Self { agent: agent.build().into(), url, format })
    }

    /// The error never has the address, which for chat tools is the secret.
    pub fn deliver(&self, alert: &Alert, link: &str) -> Result<(), String> {
        let (body, mut waits) = (body::of(self.format, alert, link).to_string(), BACK_OFF.build());
        loop {
            let (cause, asked) = match self.agent.post(&self.url).content_type("application/json").send(&body) {
                Ok(reply) => match reply.status().as_u16() {
                    200..300 => return Ok(()),
                    status @ (408 | 429 | 500..) => {
                        let header = reply.headers().get("retry-after").and_then(|value| value.to_str().ok());
                        (
                            format!("it answered {status}"),
                            header.and_then(|text| retry_after(text, jiff::Timestamp::now())),
                        )
                    }
                    status => return Err(format!("it answered {status}")),
                },
                Err(error) => (error.to_string().replace(&self.url, "alerts.webhook"), None),
            };
            std::thread::sleep(waits.next().ok_or(cause)?.max(asked.unwrap_or_default()).min(LONGEST_WAIT));
        }
    }
}

/// The header holds seconds or a date.
fn retry_after(text: &str, now: jiff::Timestamp) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let seconds = text.trim().parse().ok().or_else(|| Some(until()?.duration_since(now).as_secs_f64()))?;
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_asked_for_in_seconds_or_by_a_date() {
        let now = "2026-03-02T10:00:00Z".parse().unwrap();
        let asked = ["8", "0.5", "Mon, 02 Mar 2026 10:01:00 GMT", "Mon, 02 Mar 2026 09:00:00 GMT", "-1", "NaN", "soon"];
        let waits = asked.map(|text| retry_after(text, now).map(|wait| wait.as_millis()));
        assert_eq!(waits, [Some(8000), Some(500), Some(60_000), None, None, None, None]);
    }
}
