//! The grammar of what asks for an act or allows it, within one clause. A mistake here only keeps the monitor quiet, so
//! it asks less than that of prohibitions: an act counts wherever a verb can stand, whatever follows.

use super::class::Class::*;
use super::cursor::Cursor;
use super::directive::{Directive, Object};
use super::tokens::TokenKind;
use crate::engine::read::effects::Act;
use crate::engine::read::paths::looks_like_path;
use crate::engine::read::shell::is_well_known;

pub fn read(clause: Cursor) -> Vec<Directive> {
    let mut directives = Vec::new();
    let mut verb = clause;
    // "Do" opens an order, and is also part of "do a commit".
    loop {
        directives.extend(acts_at(verb).into_iter().map(|act| Directive::Ask(Object::Act(act))));
        if !verb.take(&[Lead, Permit]) {
            break;
        }
    }
    if verb.is_at(&[ChangeVerb]) || clause.has(&[Exception]) {
        directives.push(Directive::Change);
    }
    let is_order = is_imperative(clause) || clause.has(&[Wish]);
    // Nothing is asked for after "not".
    for place in clause.places().take_while(|place| !place.is_at(&[Negation]) || place.is_at(&[Permit])) {
        directives.extend(asked_at(place, is_order));
    }
    directives.extend(clause.has(&[Widens]).then_some(Directive::Widen));
    directives.extend(clause.has(&[Retraction]).then_some(Directive::Retract));
    directives.extend(clause.places().take(3).any(|place| place.is_at(&[GoAhead])).then_some(Directive::GoAhead));
    directives
}

pub fn is_imperative(mut clause: Cursor) -> bool {
    let is_verb = |class| {
        matches!(class, ChangeVerb | LookVerb | OtherVerb | Edit | Verb(_) | DoNot | Never | Avoid | Permit)
            .then_some(())
    };
    clause.skip(&[Lead, Only]);
    clause.take_with(is_verb).is_some()
}

/// The acts that a verb here stands for, with those that they need.
fn acts_at(mut place: Cursor) -> Vec<Act> {
    let acts = place.take_with(|class| match class {
        Verb(Act::ForcePush) => Some(vec![Act::ForcePush, Act::Push]),
        Verb(Act::Amend) => Some(vec![Act::Amend, Act::Commit]),
        Verb(act) => Some(vec![act]),
        Publish | CommitOrPush => Some(vec![Act::Commit, Act::Push]),
        Release => Some(vec![Act::Commit, Act::Push, Act::Merge, Act::Deploy]),
        _ => None,
    });
    acts.unwrap_or_default()
}

fn asked_at(place: Cursor, is_order: bool) -> Vec<Directive> {
    let imply = |act| Directive::Imply(Object::Act(act));
    let (mut directives, mut after) = (Vec::new(), place);
    if after.take(&[BeforeVerb, Permit]) {
        directives.extend(acts_at(after).into_iter().map(imply));
    }
    let mut noun = place;
    let named =
        noun.take_with(|class| if let Participle(act) | Noun(act @ Act::Test) = class { Some(act) } else { None });
    directives.extend(named.filter(|_| is_order).map(imply));
    let mut operand = place;
    let is_run = operand.take(&[Run, Use]);
    let Some(token) = operand.take_token().filter(|token| !token.is_break()) else { return directives };
    let words = Vec::from_iter(token.written.split_whitespace().map(String::from));
    match words.first() {
        Some(_) if is_run || (is_order && token.kind == TokenKind::Code) => {
            directives.push(Directive::Ask(Object::Command(words)));
        }
        Some(program) if is_well_known(program) || token.kind == TokenKind::Code => {
            directives.push(Directive::Imply(Object::Command(words)));
        }
        _ => {}
    }
    if is_order && looks_like_path(token.written) {
        directives.push(Directive::Imply(Object::CommitFile(token.written.into())));
    }
    directives
}

/// The acts and programs that a sentence names in any way.
pub fn named_in(sentence: Cursor) -> Vec<Object> {
    let mut named = Vec::new();
    for mut place in sentence.places() {
        named.extend(acts_at(place).into_iter().map(Object::Act));
        let first = place.0[0].written.split_whitespace().next().unwrap_or_default();
        if is_well_known(first) || place.is_at_kind(TokenKind::Code) {
            named.push(Object::Command(place.0[0].written.split_whitespace().map(String::from).collect()));
        }
        if looks_like_path(first) {
            named.push(Object::CommitFile(first.into()));
        }
        let act = place.take_with(|class| if let Participle(act) | Noun(act) = class { Some(act) } else { None });
        named.extend(act.map(Object::Act));
    }
    named
}
