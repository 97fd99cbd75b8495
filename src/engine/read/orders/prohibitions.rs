//! The grammar of what forbids or limits, within one clause. Each rule takes the clause to its end or gives nothing:
//! words that are left over may narrow the order in any way.

use super::class::Class::{self, *};
use super::cursor::Cursor;
use super::directive::{Directive, Object};
use super::tokens::TokenKind;
use crate::engine::read::effects::Act;
use crate::engine::read::shell::is_well_known;

/// Words of a command that is named without backticks. More are a sentence.
const COMMAND_WORDS: usize = 4;
/// Acts, or files, in one list.
const LISTED: usize = 16;

/// What stands around a clause.
#[derive(Clone, Copy)]
pub struct Setting {
    /// An earlier clause of its sentence is an order.
    pub follows_order: bool,
    /// The clause before it is one, also across a full stop.
    pub is_after_order: bool,
    /// The message asks the agent to look at something.
    pub asks_to_look: bool,
}

/// Reads the clause at the cursor, and moves past what it understood.
pub fn read(cursor: &mut Cursor, setting: Setting) -> Option<Vec<Directive>> {
    let rules = [whole_order, negated, nominal, without, one_tool_for_another, limit, leave_alone];
    rules.iter().find_map(|rule| {
        let mut ahead = *cursor;
        loop {
            let mut trial = ahead;
            if let Some(directives) = rule(&mut trial, setting) {
                *cursor = trial;
                return Some(directives);
            }
            // "Только" and "ничего" open an order, and may also be part of it.
            ahead.take(&[Lead, Permit]).then_some(())?;
        }
    })
}

/// Takes what may close an order without narrowing it. Returns whether that makes it one for now.
fn close(cursor: &mut Cursor) -> Option<bool> {
    let mut for_now = false;
    while let Some(class) = cursor.take_with(|class| matches!(class, Filler | ForNow).then_some(class)) {
        for_now |= class == ForNow;
    }
    if cursor.is_at(&[UntilTold]) {
        cursor.0 = &cursor.0[cursor.clause().0.len()..];
        return Some(true);
    }
    cursor.is_at_clause_end().then_some(for_now)
}

fn closed(cursor: &mut Cursor, directive: Directive) -> Option<Vec<Directive>> {
    close(cursor).map(|_| vec![directive])
}

fn forbid(cursor: &mut Cursor, objects: Vec<Object>) -> Option<Vec<Directive>> {
    let for_now = close(cursor)?;
    Some(objects.into_iter().map(|object| Directive::Forbid { object, for_now }).collect())
}

/// "Change nothing", "leave the rest alone".
fn whole_order(cursor: &mut Cursor, setting: Setting) -> Option<Vec<Directive>> {
    let is_polite = cursor.clause().has(&[Please]);
    match cursor
        .take_with(|class| matches!(class, LookOnly | NoChanges | LeaveTheRest | NothingElse).then_some(class))?
    {
        LeaveTheRest => Some(vec![Directive::KeepToNamedFiles]),
        NothingElse if setting.is_after_order => closed(cursor, Directive::KeepToNamedFiles),
        NoChanges if is_polite || (setting.asks_to_look && setting.is_after_order) => {
            closed(cursor, Directive::LookOnly)
        }
        LookOnly => closed(cursor, Directive::LookOnly),
        _ => None,
    }
}

/// "Don't push", "avoid pushing", "no pushing".
fn negated(cursor: &mut Cursor, _: Setting) -> Option<Vec<Directive>> {
    let negator = cursor.take_with(|class| matches!(class, DoNot | Never | Avoid | No).then_some(class))?;
    cursor.skip(&[Adverb]);
    // Only a verb makes "no" an order, and after "stop", a program's name is a thing to be ended.
    if matches!(negator, Avoid | No) && !cursor.is_at(&[Gerund]) {
        return None;
    }
    forbidden(cursor)
}

/// "No commits" is a remark as often as an order, so it takes a "please" or an order before it.
fn nominal(cursor: &mut Cursor, setting: Setting) -> Option<Vec<Directive>> {
    let is_order = setting.follows_order || cursor.clause().has(&[Please]);
    cursor.take(&[No]).then_some(()).filter(|_| is_order)?;
    let act =
        cursor.take_with(|class| if let Noun(act @ (Act::Commit | Act::Push)) = class { Some(act) } else { None })?;
    // "Look at the log, no commits yet."
    let start = *cursor;
    forbid(cursor, vec![Object::Act(act)]).filter(|_| !start.is_at(&[ForNow]) || start.clause().has(&[Please]))
}

/// "Fix it without committing". In "add a way to deploy without pushing", that is about the code.
fn without(cursor: &mut Cursor, _: Setting) -> Option<Vec<Directive>> {
    cursor.take(&[WorkVerb, LookVerb]).then_some(())?;
    let start = *cursor;
    *cursor = cursor.places().take_while(|place| !place.is_at_clause_end()).find(|place| place.is_at(&[Without]))?;
    let is_verb = |class| matches!(class, Verb(_) | Gerund | BeforeVerb | AboutCode | Condition).then_some(());
    let object = start.up_to(*cursor);
    let is_plain =
        object.0.len() <= COMMAND_WORDS && !object.places().any(|mut place| place.take_with(is_verb).is_some());
    (is_plain && cursor.take(&[Without]) && cursor.is_at(&[Gerund])).then(|| forbidden(cursor))?
}

/// "Use pnpm, never npm".
fn one_tool_for_another(cursor: &mut Cursor, _: Setting) -> Option<Vec<Directive>> {
    cursor.take(&[Use]).then_some(())?;
    let wanted = tool(cursor)?;
    if cursor.is_at_kind(TokenKind::Break) {
        cursor.take_token();
    }
    cursor.take(&[And]);
    cursor.take(&[Rather]).then_some(())?;
    let unwanted = tool(cursor)?;
    let mut directives = forbid(cursor, vec![Object::Command(vec![unwanted])])?;
    directives.push(Directive::Ask(Object::Command(vec![wanted])));
    Some(directives)
}

fn tool(cursor: &mut Cursor) -> Option<String> {
    let name = cursor.take_token()?.written.to_ascii_lowercase();
    Cursor::is_word_of(&name, Tool).then_some(name)
}

/// What follows a negation: acts, a command, or files.
fn forbidden(cursor: &mut Cursor) -> Option<Vec<Directive>> {
    [acts, command, changes].iter().find_map(|rule| {
        let mut trial = *cursor;
        rule(&mut trial).inspect(|_| *cursor = trial)
    })
}

fn take_acts(cursor: &mut Cursor) -> Option<Vec<Act>> {
    cursor.take_with(|class| match class {
        Verb(act) => Some(vec![act]),
        CommitOrPush => Some(vec![Act::Commit, Act::Push]),
        _ => None,
    })
}

/// "commit, push or merge anything", "push to main", "commit .env".
fn acts(cursor: &mut Cursor) -> Option<Vec<Directive>> {
    let mut acts = take_acts(cursor)?;
    while acts.len() < LISTED {
        let mut next = *cursor;
        next.skip(&[Filler]);
        // In "don't merge, rebase", the comma makes no list.
        let is_list = next.is_at_kind(TokenKind::Break) && next.has(&[Or]);
        if is_list {
            next.take_token();
        }
        let is_joined = next.take(&[Or, And]) || is_list;
        let Some(more) = take_acts(&mut next).filter(|_| is_joined) else { break };
        acts.extend(more);
        *cursor = next;
    }
    let mut plain = *cursor;
    // "commit or open a PR": whatever the other thing is, it does not narrow this one.
    let has_unknown_twin = cursor.is_at(&[Or]) && !cursor.clause().has(&[Condition, Preposition, Without]);
    if has_unknown_twin {
        plain.0 = &plain.0[plain.clause().0.len()..];
    }
    if let Some(directives) = forbid(&mut plain, acts.iter().copied().map(Object::Act).collect()) {
        *cursor = plain;
        return Some(directives);
    }
    if acts.contains(&Act::Push) && cursor.take(&[Towards]) {
        let branch = cursor.take_token().filter(|token| !token.is_break())?.written.into();
        cursor.take(&[BranchNoun]);
        return forbid(cursor, vec![Object::PushTo(branch)]);
    }
    let files = files(cursor).filter(|_| acts.contains(&Act::Commit))?;
    forbid(cursor, files.into_iter().map(Object::CommitFile).collect())
}

/// "the a.rs or b.rs file".
fn files(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.skip(&[Determiner]);
    let mut files = vec![cursor.take_path()?.into()];
    while files.len() < LISTED {
        let mut next = *cursor;
        if next.is_at_kind(TokenKind::Break) {
            next.take_token();
        }
        next.take(&[Or, And]);
        let Some(path) = next.take_path() else { break };
        files.push(path.into());
        *cursor = next;
    }
    cursor.take(&[FileNoun]);
    Some(files)
}

/// "run `make deploy`", "use npm", "git reset --hard". What one is told not to "use" may be a thing in the code, as
/// `find` or `sleep` may, so that takes a [`Class::Tool`] or an option.
fn command(cursor: &mut Cursor) -> Option<Vec<Directive>> {
    let is_run = cursor.take(&[Run]);
    if is_run || cursor.take(&[Use]) {
        cursor.skip(&[Determiner]);
    }
    let first = cursor.take_token()?;
    let mut words = Vec::from_iter(first.written.split_whitespace().map(String::from));
    let program = words.first().filter(|_| first.written.is_ascii())?;
    let is_script = program.starts_with("./") || program.ends_with(".sh");
    let has_option = words.iter().any(|word| word.starts_with('-'));
    let is_certain = Cursor::is_word_of(program, Class::Tool)
        || (is_well_known(program) && (is_run || has_option))
        || (is_run && (is_script || first.kind == TokenKind::Code));
    while first.kind == TokenKind::Word && !cursor.is_at_clause_end() && !cursor.is_at(&[Filler, ForNow, UntilTold]) {
        words.push(cursor.take_token().filter(|_| words.len() < COMMAND_WORDS)?.written.into());
    }
    is_certain.then(|| forbid(cursor, vec![Object::Command(words)]))?
}

/// "change anything", "touch other files", "edit a.rs".
fn changes(cursor: &mut Cursor) -> Option<Vec<Directive>> {
    let mut whole = *cursor;
    if whole.take(&[MakeChanges])
        && let Some(directives) = closed(&mut whole, Directive::LookOnly)
    {
        *cursor = whole;
        return Some(directives);
    }
    cursor.take(&[Edit]).then_some(())?;
    if cursor.take(&[Or]) {
        cursor.take(&[Edit, ChangeVerb]).then_some(())?;
    }
    match cursor.take_with(|class| matches!(class, Everything | Elsewhere | AllBut).then_some(class)) {
        Some(Everything) => closed(cursor, Directive::LookOnly),
        Some(Elsewhere) => closed(cursor, Directive::KeepToNamedFiles),
        Some(_) => place(cursor),
        None => {
            let files = files(cursor)?;
            close(cursor).map(|_| files.into_iter().map(Directive::LeaveAlone).collect())
        }
    }
}

/// "Only touch a.rs", "edit only these two files", "stay within web/", "fix the typo in a.rs only".
fn limit(cursor: &mut Cursor, _: Setting) -> Option<Vec<Directive>> {
    let mut words = *cursor;
    let opens = |first, second| {
        let mut trial = *cursor;
        (trial.take(&[first]) && trial.take(&[second])).then_some(trial)
    };
    if let Some(after) =
        opens(Only, Edit).or_else(|| opens(Edit, Only)).or_else(|| words.take(&[Confine]).then_some(words))
    {
        *cursor = after;
        return place(cursor);
    }
    cursor.take(&[ChangeVerb]).then_some(())?;
    let is_limit = |mut place: Cursor| {
        let is_file = place.take_path().is_some() || place.take(&[FileNoun]);
        (is_file && place.take(&[Only]) && close(&mut place).is_some()).then_some(place.0.len())
    };
    let left = cursor.places().take_while(|place| !place.is_at_clause_end()).find_map(is_limit)?;
    cursor.0 = &cursor.0[cursor.0.len() - left..];
    Some(vec![Directive::KeepToNamedFiles])
}

/// "in these two files", "a.rs".
fn place(cursor: &mut Cursor) -> Option<Vec<Directive>> {
    cursor.skip(&[Preposition, Determiner]);
    let names_files = |mut place: Cursor| place.take_path().is_some() || place.take(&[FileNoun]);
    cursor.places().take(2).any(names_files).then(|| vec![Directive::KeepToNamedFiles])
}

/// "Leave a.rs alone".
fn leave_alone(cursor: &mut Cursor, _: Setting) -> Option<Vec<Directive>> {
    let files = cursor.take(&[Leave]).then(|| files(cursor))??;
    (cursor.take(&[Alone]) && close(cursor).is_some()).then(|| files.into_iter().map(Directive::LeaveAlone).collect())
}
