//! How a turn ended, and what a provider's error message says of that.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What an error is about stands at its start. The rest may be a whole web page.
const READ_BYTES: usize = 1000;

#[apply(stored)]
pub struct Ending {
    /// The client can give the model one more response.
    pub can_continue: bool,
    /// The user broke the turn off, so its last words were not meant to be the last.
    pub aborted: bool,
    pub error: Option<TurnError>,
    /// When a limit is lifted, in the provider's words: "9pm (Europe/Paris)" or "in 40 min".
    pub resets: Option<String>,
}

/// Why a provider or a host ended a turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnError {
    RateLimit,
    Context,
    Network,
    Auth,
    Other,
}

/// The first that fits counts: a quota is often refused with the status of a wrong key.
const CLASSES: [(TurnError, &str); 4] = [
    (
        TurnError::Context,
        r"^context$|context.?(length|window|overflow|limit)|(prompt|input|request) (is )?too (long|large)|maximum context|input length|exceeds the maximum number of tokens",
    ),
    (
        TurnError::RateLimit,
        r"rate.?limit|\b429\b|too many|quota|(usage|your|session|weekly) limit|usagelimit|exhausted|overloaded|capacity|concurren|high demand|billing|balance|credit|extra usage|速率|频率|限流|额度|余额|访问量",
    ),
    (
        TurnError::Auth,
        r"^auth$|authenticat|unauthori[sz]ed|\b40[13]\b|api.?key|oauth|/login|forbidden|permission.?(error|denied)|providerauth",
    ),
    (
        TurnError::Network,
        r"network|connect|socket|timed? ?out|terminated|fetch failed|\b50[234]\b|econn|enotfound|dial tcp|stream (ended|closed)",
    ),
];

static PATTERNS: LazyLock<[(TurnError, Regex); 4]> =
    LazyLock::new(|| CLASSES.map(|(class, words)| (class, pattern(words))));
static ABORTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"abort(ed)?(error)?\b"));
/// Only what has the shape of a time is kept, as a message may also name an account or a key.
static RESET: LazyLock<Regex> = LazyLock::new(|| {
    let span =
        r"(?:in|after) ~?(?:[0-9]{1,5}(?:\.[0-9]{1,9})? ?(?:days?|hours?|minutes?|mins?|seconds?|secs?|[dhms]) ?){1,3}";
    let day = r"(?:[a-z]{3} [0-9]{1,2}(?:st|nd|rd|th)?,? (?:[0-9]{4} )?(?:at )?|[0-9]{4}-[0-9]{2}-[0-9]{2}[ t])?";
    let time = r"[0-9]{1,2}(?:(?::[0-9]{2}){1,2}(?: ?[ap]m)?| ?[ap]m)(?: \([a-z]{2,12}(?:/[a-z_]{2,20})?\)|z| utc)?";
    pattern(&format!(r"(?:^|(?:resets?|try again|retry) )(?:at |on )?({span}|{day}{time})"))
});

fn pattern(words: &str) -> Regex {
    Regex::new(&format!("(?i){}", words.replace(r"\b", r"(?-u:\b)"))).expect("a test compiles every pattern")
}

impl Ending {
    pub const ABORTED: Self = Self { can_continue: false, aborted: true, error: None, resets: None };

    /// From the name of a class, or from the error's own message.
    pub fn failed(message: &str) -> Self {
        let message = &message[..message.floor_char_boundary(READ_BYTES)];
        match PATTERNS.iter().find(|(_, words)| words.is_match(message)) {
            Some((class, _)) => Self { error: Some(*class), resets: reset_time(message), ..Self::default() },
            // Some providers report the user's own abort as an error.
            None if ABORTED.is_match(message) => Self::ABORTED,
            None => Self { error: Some(TurnError::Other), ..Self::default() },
        }
    }

    /// The agent itself ended the turn.
    pub fn is_normal(&self) -> bool {
        !self.aborted && self.error.is_none()
    }
}

pub fn reset_time(message: &str) -> Option<String> {
    Some(RESET.captures(message)?[1].trim_end().into())
}

impl TurnError {
    /// Words that follow "ended on".
    pub fn describe(self) -> &'static str {
        match self {
            Self::RateLimit => "a rate or usage limit",
            Self::Context => "a context that is too long",
            Self::Network => "a network error",
            Self::Auth => "a refused login or key",
            Self::Other => "an error of the provider or the host",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::TurnError::*;
    use super::*;

    #[test]
    fn a_message_gives_its_class_and_nothing_but_its_reset_time() {
        for (message, error, resets) in [
            ("rate_limit", RateLimit, None),
            ("context", Context, None),
            ("auth", Auth, None),
            ("network", Network, None),
            ("other", Other, None),
            (
                "Weekly limit reached, resets Mar 4, 9:30pm (Europe/Oslo)",
                RateLimit,
                Some("Mar 4, 9:30pm (Europe/Oslo)"),
            ),
            ("403: quota of org-77 is used up. Try again in ~41 min.", RateLimit, Some("in ~41 min")),
            ("429, retry after 2h 5m", RateLimit, Some("after 2h 5m")),
            ("429, try again with key sk-123", RateLimit, None),
            ("请求频率过高", RateLimit, None),
            ("400 prompt is too long: 210000 tokens", Context, None),
            ("401 invalid x-api-key", Auth, None),
            ("read ECONNRESET, request aborted", Network, None),
            ("500 Internal Server Error", Other, None),
        ] {
            let ending = Ending::failed(message);
            assert_eq!((ending.error, ending.resets.as_deref()), (Some(error), resets), "{message}");
            assert_eq!(resets.and_then(reset_time).as_deref(), resets);
        }
        assert_eq!(Ending::failed("This operation was aborted"), Ending::ABORTED);
    }
}
