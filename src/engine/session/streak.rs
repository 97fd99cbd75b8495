//! Attempts that end on the same failure, one after another: a scheduled job's ticks, or a run's sessions.

use crate::engine::event::TurnError;
use crate::engine::read::fingerprint::Tag;

/// So many in a row are for the operator to hear of. Two may be chance.
const TO_ALERT: u32 = 3;
const PROVIDERS: Tag = Tag::MAX;

/// What an attempt ended on.
#[apply(stored)]
pub struct Setback {
    /// Equal for the same failure.
    pub tag: Tag,
    /// Words that follow "ended on".
    pub what: String,
}

impl Setback {
    /// An outage shows as one error and then as another, so all of a provider's errors count as the same.
    pub fn of_error(error: TurnError) -> Self {
        Self { tag: PROVIDERS, what: error.describe().into() }
    }

    pub fn is_providers(&self) -> bool {
        self.tag == PROVIDERS
    }

    /// `label` names the call, as in `Bash (make)`.
    pub fn of_call(tag: Tag, label: &str) -> Self {
        Self { tag, what: format!("the same failure of {label}") }
    }
}

#[apply(stored)]
pub struct Streak {
    attempt: u64,
    latest: Option<Tag>,
    /// What the attempt before it ended on, and how many in a row had done so.
    earlier: Option<Tag>,
    earlier_length: u32,
    is_reported: bool,
}

impl Streak {
    /// Takes in how an attempt has ended. One attempt may end several times, as a host retries it, and the last counts.
    pub fn note(&mut self, attempt: u64, failure: Option<Tag>) {
        if attempt != self.attempt {
            self.earlier_length = self.length();
            self.earlier = self.latest;
            self.attempt = attempt;
            self.is_reported &= self.earlier_length >= TO_ALERT;
        }
        self.latest = failure;
    }

    pub fn length(&self) -> u32 {
        match self.latest {
            None => 0,
            latest if latest == self.earlier => self.earlier_length.saturating_add(1),
            _ => 1,
        }
    }

    pub fn is_long(&self) -> bool {
        self.length() >= TO_ALERT
    }

    /// True once for each streak that is long.
    pub fn take_alert(&mut self) -> bool {
        self.is_long() && !std::mem::replace(&mut self.is_reported, true)
    }

    pub fn failure(&self) -> Option<Tag> {
        self.latest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_long_streak_is_reported_once_and_a_retry_is_no_new_attempt() {
        let (a, b, mut streak) = (Some(1), Some(2), Streak::default());
        let endings = [(1, a), (2, a), (2, a), (3, a), (4, a), (5, None), (6, a), (7, b), (8, b), (9, b)];
        let alerts = endings.into_iter().filter(|(attempt, failure)| {
            streak.note(*attempt, *failure);
            streak.take_alert()
        });
        assert_eq!(Vec::from_iter(alerts), [(3, a), (9, b)]);
    }
}
