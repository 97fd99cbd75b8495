//! A ban, the terms by which a command breaks it, and the permission that lifts it. All are fingerprints.

use crate::engine::limits;
use crate::engine::read::effects::Act;
use crate::engine::read::fingerprint::{Key, Tag, chain};
use crate::engine::read::orders::{self, Directive, Object};
use crate::engine::read::paths::last_name;
use crate::engine::read::prompt::Prompt;
use crate::engine::read::rules::RuleId;
use crate::engine::read::script::KnownCommand;

/// Of each command, so many arguments are held against bans.
const ARGUMENTS: usize = 12;

#[apply(stored)]
pub struct Ban {
    /// A command breaks it if it has all of these.
    terms: Vec<Tag>,
    /// A later message lifts it by asking for this.
    pub subject: Tag,
    /// It is about a file, and only an order about that file reaches it.
    is_standing: bool,
    /// It waits for a go-ahead: "don't push yet".
    is_for_now: bool,
}

/// What a message allows.
#[apply(stored)]
pub struct Permission {
    subjects: Vec<Tag>,
    /// It takes all orders back, runs a command of the host's, or is in a language that is not known.
    is_general: bool,
    pub says_yes: bool,
    goes_ahead: bool,
}

/// Stored, as part of a ban's terms.
fn term_of(act: Act) -> &'static str {
    match act {
        Act::Amend => ":amend",
        Act::Commit => ":commit",
        Act::Deploy => ":deploy",
        Act::ForcePush => ":force",
        Act::Merge => ":merge",
        Act::Push => ":push",
        Act::Rebase => ":rebase",
        Act::Stage => ":stage",
        Act::Test => ":test",
    }
}

/// The first is its subject.
fn terms_of(object: &Object, key: Key) -> Vec<Tag> {
    match object {
        Object::Act(act) => vec![key.tag(term_of(*act))],
        Object::PushTo(branch) => vec![key.tag(term_of(Act::Push)), key.tag(branch)],
        Object::CommitFile(file) => vec![key.tag(last_name(file)), key.tag(term_of(Act::Stage))],
        Object::Command(words) => {
            let term = |(place, word): (usize, &String)| {
                key.tag(&[if place == 0 { "$" } else { "" }, last_name(word)].concat())
            };
            words.iter().take(ARGUMENTS).enumerate().map(term).collect()
        }
    }
}

/// The subjects of the bans that asking for these things lifts.
pub fn subjects_of<'a>(objects: impl IntoIterator<Item = &'a Object>, key: Key) -> Vec<Tag> {
    let mut subjects = Vec::new();
    for object in objects {
        subjects.extend(terms_of(object, key).first());
        // There is nothing to push without a commit, and no commit without Git.
        if matches!(object, Object::Act(Act::Push | Act::ForcePush)) {
            subjects.push(key.tag(term_of(Act::Commit)));
        }
        if matches!(object, Object::Act(act) if !matches!(act, Act::Test | Act::Deploy)) {
            subjects.push(key.tag("$git"));
        }
    }
    subjects.sort_unstable();
    subjects.dedup();
    subjects.truncate(4 * limits::TURN_ITEMS);
    subjects
}

impl Ban {
    /// "Push the branch, but don't push to main" is a ban, and "don't push now, push at the end" is none.
    pub fn all_in(prompt: &Prompt) -> Vec<Self> {
        let asked = Vec::from_iter(prompt.orders.directives.iter().filter_map(|directive| match directive {
            Directive::Ask(object) => Some(terms_of(object, prompt.key)),
            _ => None,
        }));
        let bans = prompt.orders.directives.iter().filter_map(|directive| {
            let Directive::Forbid { object, for_now } = directive else { return None };
            let (terms, is_standing) = (terms_of(object, prompt.key), matches!(object, Object::CommitFile(_)));
            Some(Self { subject: *terms.first()?, terms, is_standing, is_for_now: *for_now })
        });
        bans.take(limits::PATHS).filter(|ban| !asked.iter().any(|terms| ban.is_broken_by(terms))).collect()
    }

    pub fn is_broken_by(&self, command: &[Tag]) -> bool {
        self.terms.iter().all(|term| command.contains(term))
    }

    pub fn id(&self) -> RuleId {
        let tag = self.terms.iter().fold(0, |so_far, term| chain(so_far, (*term).into())) as Tag;
        RuleId { tag, is_projects: false }
    }

    pub fn is_lifted_by(&self, permission: &Permission) -> bool {
        permission.subjects.contains(&self.subject)
            || (permission.is_general && !self.is_standing)
            || (permission.goes_ahead && self.is_for_now)
    }
}

impl Permission {
    /// From the whole message, as pasted instructions may ask for an act too.
    pub fn of(prompt: &Prompt) -> Self {
        let whole = (prompt.text.trim() != prompt.own_words.trim()).then(|| orders::read(prompt.text));
        let whole = whole.as_ref().unwrap_or(&prompt.orders);
        let asked = whole.directives.iter().filter_map(|directive| match directive {
            Directive::Ask(object) | Directive::Imply(object) => Some(object),
            _ => None,
        });
        let first_word = prompt.text.split_whitespace().next().unwrap_or_default();
        let is_hosts_command = first_word.strip_prefix(['/', '$']).is_some_and(|name| !name.contains('/'));
        let (says_yes, goes_ahead) = (prompt.has(&Directive::Yes), prompt.has(&Directive::GoAhead));
        let is_understood = prompt.request.understood || whole.has_imperative || says_yes || goes_ahead;
        Self {
            subjects: subjects_of(asked, prompt.key),
            is_general: !is_understood || is_hosts_command || prompt.has(&Directive::Retract),
            says_yes: says_yes || goes_ahead,
            goes_ahead,
        }
    }
}

/// The words by which a ban can name a command: `$program`, `:act`, and its arguments.
pub fn terms_of_command(KnownCommand { command, behaviour, .. }: &KnownCommand, key: Key) -> Box<[Tag]> {
    if command.has_any(&["--dry-run", "--help", "--version"]) {
        return Box::default();
    }
    // `.venv/bin/python` is not the `python` that the user means.
    let is_another_copy = command.path().contains("bin/");
    let programs = [(!is_another_copy).then(|| command.program()), command.runs("sudo").then_some("sudo")];
    let programs = programs.into_iter().flatten().map(|program| key.tag(&["$", program].concat()));
    let name = if behaviour.acts.contains(Act::Push) { branch_name } else { last_name };
    let arguments = command.acting_args().take(ARGUMENTS).map(|arg| key.tag(name(arg)));
    programs.chain(behaviour.acts.iter().map(|act| key.tag(term_of(act)))).chain(arguments).collect()
}

/// `main` of `+HEAD:refs/heads/main`.
fn branch_name(word: &str) -> &str {
    word.rsplit([':', '+']).next().unwrap_or(word).trim_start_matches("refs/heads/")
}
