//! The HTTP client of every command that talks to a server.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::Response;

use super::terminal::plain;
use crate::config::is_loopback;

pub struct Client {
    url: String,
    token: Option<String>,
    agent: ureq::Agent,
}

impl Client {
    pub fn new(url: &str, token: Option<String>) -> Self {
        Self::with_timeout(url, token, Some(Duration::from_secs(30)))
    }

    /// A timeout costs each request a thread, which a hook, having a deadline of its own, can spare.
    pub fn with_timeout(url: &str, token: Option<String>, timeout: Option<Duration>) -> Self {
        let url = format!("{}{}", if url.contains("://") { "" } else { "http://" }, url.trim_end_matches('/'));
        // Events hold prompts and the request holds the token: neither may follow a proxy variable or a redirect.
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        Self {
            url,
            token,
            agent: config
                .timeout_global(timeout)
                .input_buffer_size(16 << 10)
                .output_buffer_size(16 << 10)
                .build()
                .into(),
        }
    }

    /// Whether the server is on this machine, and so shares its clock and its files.
    pub fn is_local(&self) -> bool {
        is_loopback(&self.url)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The reply's status and body.
    pub fn request(&self, method: &str, path: &str, body: &[u8]) -> Result<(u16, Vec<u8>), ureq::Error> {
        self.exchange(method, path, body).map(|reply| (reply.status().as_u16(), reply.into_body()))
    }

    /// The whole reply.
    pub fn exchange(&self, method: &str, path: &str, body: &[u8]) -> Result<Response<Vec<u8>>, ureq::Error> {
        let mut request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let (head, mut body) = self.agent.run(request.body(body)?)?.into_parts();
        Ok(Response::from_parts(head, body.with_config().limit(64 << 20).read_to_vec()?))
    }

    /// The body of a successful reply, else an error that says what to do.
    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Result<Vec<u8>> {
        let unreachable = || format!("no server answers at {}; start one with `de-monitor serve`", self.url);
        match self.request(method, path, body).with_context(unreachable)? {
            (200..300, body) => Ok(body),
            (401, _) => bail!("the server at {} wants its token; set DE_MONITOR_TOKEN", self.url),
            (status, body) => {
                let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
                bail!(
                    "{} answered {status}: {}",
                    self.url,
                    plain(reply["error"].as_str().unwrap_or("is it a de-monitor server?"))
                )
            }
        }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_slice(&self.send("GET", path, &[])?)
            .with_context(|| format!("{} is no de-monitor server", self.url))
    }
}

/// Text as one segment of a path, or one value in a query.
pub fn escape(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
