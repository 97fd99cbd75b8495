//! The HTTP client of every command that talks to a server.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::Response;

use super::terminal::plain;
use crate::config::{Config, environment, is_loopback};
use crate::system::{self, Owner};
use crate::{background, tls};

pub struct Client {
    url: String,
    token: Option<String>,
    agent: ureq::Agent,
    /// The address, if it is meant to be this user's own server's.
    own: Option<SocketAddr>,
    /// Another user's server will do all the same, as this user starts none.
    takes_any: bool,
    /// The `traceparent` to send.
    trace: Option<String>,
}

impl Client {
    pub const PATIENCE: Duration = Duration::from_secs(30);

    pub fn new(url: &str, token: Option<String>) -> Self {
        Self::with_timeout(url, token, Some(Self::PATIENCE))
    }

    /// A timeout costs each request a thread, which a hook, having a deadline of its own, can spare.
    pub fn with_timeout(url: &str, token: Option<String>, timeout: Option<Duration>) -> Self {
        let url = format!("{}{}", if url.contains("://") { "" } else { "http://" }, url.trim_end_matches('/'));
        // Events hold prompts and the request holds the token: neither may follow a proxy variable or a redirect.
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        Self {
            token,
            own: None,
            takes_any: false,
            trace: None,
            agent: config
                .tls_config(tls::config_for(&url))
                .timeout_global(timeout)
                .input_buffer_size(16 << 10)
                .output_buffer_size(16 << 10)
                .build()
                .into(),
            url,
        }
    }

    /// It then sends nothing to another user's server.
    pub fn of_own_server(self, config: &Config) -> Self {
        Self { own: background::loopback_address(config), takes_any: background::is_off(), ..self }
    }

    pub fn taking_any_server(self, takes_any: bool) -> Self {
        Self { takes_any: self.takes_any || takes_any, ..self }
    }

    /// Ties what its requests lead to, such as an exported STOP, to the span that a host names for its subprocesses.
    pub fn in_hosts_trace(self) -> Self {
        let is_header = |text: &String| text.len() < 256 && text.bytes().all(|byte| byte.is_ascii_graphic());
        Self { trace: environment::variable("TRACEPARENT").filter(is_header), ..self }
    }

    /// Whether it is the server at this user's own `listen`, and not one that was named.
    pub fn is_own(&self) -> bool {
        self.own.is_some()
    }

    /// The cause of a failure that will not pass by itself.
    pub fn lasting_fault(&self, error: &ureq::Error) -> Option<String> {
        match error {
            ureq::Error::Io(error) if error.kind() == ErrorKind::AddrInUse => Some(error.to_string()),
            _ if tls::is_distrust(error) => Some(format!(
                "the certificate of {} is not trusted ({error}); add its authority to the system's, or set SSL_CERT_FILE",
                self.url
            )),
            _ => None,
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
        let owner = self.own.map(|address| system::socket_owner(address, None));
        if !self.takes_any && owner.is_some_and(|owner| background::is_anothers(owner, self.token.is_some())) {
            return Err(io::Error::new(ErrorKind::AddrInUse, format!("another user listens at {}", self.url)).into());
        }
        let key = || background::key().filter(|_| owner == Some(Owner::This));
        if let Some(token) = self.token.clone().or_else(key) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if let Some(trace) = &self.trace {
            request = request.header("traceparent", trace);
        }
        let (head, mut body) = self.agent.run(request.body(body)?)?.into_parts();
        Ok(Response::from_parts(head, body.with_config().limit(64 << 20).read_to_vec()?))
    }

    /// The body of a successful reply, else an error that says what to do.
    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Result<Vec<u8>> {
        let explain = |error: ureq::Error| match self.lasting_fault(&error) {
            Some(cause) => anyhow!(cause),
            None if self.is_own() => {
                anyhow!("no server answers at {} ({error}); start one with `de-monitor serve`", self.url)
            }
            None => anyhow!(error).context(format!("no server answers at {}", self.url)),
        };
        match self.request(method, path, body).map_err(explain)? {
            (200..300, body) => Ok(body),
            (401, _) if self.token.is_some() => bail!(
                "the server at {} refuses your token; set DE_MONITOR_TOKEN to another, or run `de-monitor join` again",
                self.url
            ),
            (401, _) => {
                bail!("the server at {} wants its token; set DE_MONITOR_TOKEN, or run `de-monitor join`", self.url)
            }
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

/// The parameter that leaves other people's sessions out.
pub fn mine() -> String {
    format!("mine={}", escape(&environment::user().unwrap_or_default()))
}
