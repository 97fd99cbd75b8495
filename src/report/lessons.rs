//! What a project's past sessions have to teach its next one.
//!
//! Lessons are worked out from the sessions' own accounts whenever they are wanted. So they need no store of their own,
//! and every replica has the same.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::facts::Lesson;
use crate::engine::read::failure::Failure;
use crate::engine::summary::SessionSummary;
use crate::engine::view::rfc3339;

const LINES: usize = 3;
const LIFE_MS: u64 = 30 * 86_400_000;
/// Only so many of a project's latest sessions are looked at, and each counts for this much of the one after it.
const SESSIONS: usize = 50;
const RECENCY: f64 = 0.95;
/// A shorter session had little chance to fail, so its not failing says nothing.
const TELLING_CALLS: u64 = 10;
/// A failure is told while this share of the recent sessions had it. A rarer one would seldom apply.
const LEAST_SHARE: f64 = 0.4;
/// Weight on the side of its not coming back, which two sessions alone barely outweigh, and old ones do not.
const DOUBT: f64 = 0.5;
/// A STOP is rare and costly, so one is enough. It seldom comes back, so only this many sessions after it are told.
const TOLD_OF_A_STOP: usize = 3;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Lesson)]
pub struct Learnt {
    pub text: String,
    /// How many of the project's recent sessions had it, and when the last did.
    pub sessions: u64,
    pub last: String,
    #[serde(skip)]
    topic: Option<Topic>,
    #[serde(skip)]
    subject: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    /// By its signal. These sort first.
    Stop(String),
    Failure(Failure),
}

/// A project's latest sessions.
#[derive(Default)]
pub struct Past {
    /// The latest first.
    sessions: Vec<SessionSummary>,
}

impl Past {
    pub fn add(&mut self, summary: &SessionSummary) {
        let account = &summary.account;
        let says_something = account.first_stop.is_some() || account.failures.len() + account.worked.len() > 0;
        let place = self.sessions.partition_point(|other| other.account.ended > account.ended);
        if place < SESSIONS && !account.forgotten && (says_something || summary.calls >= TELLING_CALLS) {
            self.sessions.insert(place, summary.clone());
            self.sessions.truncate(SESSIONS);
        }
    }

    /// `now` is in Unix milliseconds.
    pub fn lessons(&self, now: u64) -> Vec<Learnt> {
        let (mut seen, mut whole) = (BTreeMap::<Topic, (f64, Learnt)>::new(), DOUBT);
        let mut worked = Vec::new();
        for (later, summary) in self.sessions.iter().enumerate() {
            let fading = 1.0 - now.saturating_sub(summary.account.ended) as f64 / LIFE_MS as f64;
            if fading <= 0.0 {
                break;
            }
            let weight = fading * RECENCY.powi(later as i32);
            whole += weight;
            worked.extend(&summary.account.worked);
            for learnt in taught_by(summary)
                .filter(|learnt| learnt.subject.as_ref().is_none_or(|subject| !worked.contains(&subject)))
            {
                let is_fresh = |topic: &Topic| later < TOLD_OF_A_STOP || matches!(topic, Topic::Failure(_));
                let Some(topic) = learnt.topic.clone().filter(is_fresh) else { continue };
                let (share, known) = seen.entry(topic).or_insert((0.0, learnt));
                (*share, known.sessions) = (*share + weight, known.sessions + 1);
            }
        }
        let is_told = |(share, learnt): &(f64, Learnt)| match learnt.topic {
            Some(Topic::Stop(_)) => true,
            _ => learnt.sessions >= 2 && share / whole >= LEAST_SHARE,
        };
        let mut told = Vec::from_iter(seen.into_values().filter(is_told));
        let is_failure = |learnt: &Learnt| matches!(learnt.topic, Some(Topic::Failure(_)));
        told.sort_by(|(a, first), (b, second)| is_failure(first).cmp(&is_failure(second)).then(b.total_cmp(a)));
        told.into_iter().map(|(_, learnt)| learnt).take(LINES).collect()
    }
}

fn taught_by(summary: &SessionSummary) -> impl Iterator<Item = Learnt> {
    let account = &summary.account;
    let learnt =
        |topic, text, subject| Learnt { text, sessions: 0, last: rfc3339(account.ended), topic: Some(topic), subject };
    let stop =
        account.first_stop.as_deref().filter(|_| summary.first_mark().is_none_or(|mark| !mark.wrong)).map(|stop| {
            let text = format!("An earlier session in this project was stopped with: \"{}\"", stop.detail);
            learnt(Topic::Stop(stop.signal.clone()), text, stop.failing.clone())
        });
    stop.into_iter().chain(account.failures.iter().map(move |failed| {
        let failure = &failed.failure;
        let advice =
            failed.instead.as_ref().map_or(failure.advice().into(), |other| format!("What worked was {other}."));
        let text = format!("Earlier sessions in this project ran into {}. {advice}", failure.what());
        learnt(Topic::Failure(failure.clone()), text, failure.program.clone())
    }))
}

impl Learnt {
    pub fn lesson(self) -> Lesson {
        Lesson { text: self.text, subject: self.subject }
    }

    /// Whether a session that was not told of it had the same trouble.
    pub fn applies_to(&self, summary: &SessionSummary) -> bool {
        taught_by(summary).any(|learnt| learnt.topic == self.topic)
    }
}

/// How useful lessons would have been on past sessions.
#[derive(Debug, Default, Serialize)]
pub struct Usefulness {
    pub sessions: u64,
    /// Those that would have been given any.
    pub taught: u64,
    pub lines: u64,
    /// The lines whose trouble the session went on to have.
    pub applied: u64,
}

impl Usefulness {
    /// Goes through one project's sessions in order. Each is taught only by those that had ended when it began.
    pub fn add_project(&mut self, sessions: &mut [SessionSummary]) {
        sessions.sort_by_key(|summary| summary.account.ended);
        let mut learners = Vec::from_iter(sessions.iter());
        learners.sort_by_key(|summary| summary.account.began);
        let (mut past, mut teachers) = (Past::default(), sessions.iter().peekable());
        for learner in learners {
            while let Some(teacher) = teachers.next_if(|teacher| teacher.account.ended < learner.account.began) {
                past.add(teacher);
            }
            let lessons = past.lessons(learner.account.began);
            self.sessions += 1;
            self.taught += u64::from(!lessons.is_empty());
            self.lines += lessons.len() as u64;
            self.applied += lessons.iter().filter(|lesson| lesson.applies_to(learner)).count() as u64;
        }
    }
}
