//! What a request's token lets it do.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;

use crate::config::{Config, Role};
use crate::report::Whose;

/// A named token's rights have its name.
#[derive(Clone, PartialEq)]
pub enum Rights {
    Full,
    Member(Arc<str>),
    Viewer(Arc<str>),
}

impl Rights {
    pub fn of(config: &Config, headers: &HeaderMap) -> Option<Self> {
        if config.needs_token() { Self::of_token(config, headers) } else { Some(Self::Full) }
    }

    /// Every token is compared, so the time tells nothing of which one matched.
    pub fn of_token(config: &Config, headers: &HeaderMap) -> Option<Self> {
        let mut found = config.token.as_ref().is_some_and(|token| has_token(headers, token)).then_some(Self::Full);
        for (name, named) in config.tokens.iter().filter(|(_, named)| has_token(headers, &named.token)) {
            found = Some(match named.role {
                Role::Member => Self::Member(name.as_str().into()),
                Role::Viewer => Self::Viewer(name.as_str().into()),
            });
        }
        found
    }

    pub fn member(&self) -> Option<&Arc<str>> {
        match self {
            Self::Member(name) => Some(name),
            Self::Full | Self::Viewer(_) => None,
        }
    }

    /// Whether a session of this user is among those that it may see.
    pub fn reaches(&self, user: Option<&str>) -> bool {
        self.member().is_none_or(|name| user == Some(name))
    }

    /// The sessions that it gets when it asks for these. A token's name counts before any that the client gives.
    pub fn narrow(&self, asked: Whose) -> Whose {
        match self {
            Self::Full => asked,
            Self::Member(name) => Whose::Only(name.clone()),
            // A viewer can have none of their own.
            Self::Viewer(_) => Whose::Anyones,
        }
    }
}

pub fn has_token(headers: &HeaderMap, token: &str) -> bool {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
    given.is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case(b"bearer ") && given.ct_eq(token.as_bytes()).into())
}
