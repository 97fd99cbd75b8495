//! What the user forbade in plain words, and which later words lift that. Any doubt means no ban.

use super::deeds::last_name;
use super::fingerprint::{Key, Tag, chain};
use super::language::Meaning;
use super::paths::looks_like_path;
use super::request::clauses;
use super::rules::RuleId;
use super::words::{anchors_in, lower};
use crate::engine::limits;

/// The acts that have a name in every language, with the term by which a command tells of each.
const ACTS: &[(Meaning, &str)] = &[
    (Meaning::ForcePush, ":force"),
    (Meaning::Push, ":push"),
    (Meaning::Commit, ":commit"),
    (Meaning::Merge, ":merge"),
    (Meaning::Rebase, ":rebase"),
    (Meaning::Amend, ":amend"),
    (Meaning::Deploy, ":deploy"),
    (Meaning::RunTests, ":test"),
];
/// Words in a command that is named without backticks. More are a sentence.
const COMMAND_WORDS: usize = 3;

#[apply(stored)]
pub struct Ban {
    /// A command breaks it if it has all of these.
    terms: Vec<Tag>,
    /// A later message lifts it by asking for this.
    subject: Tag,
    /// It is about a file, and a general go-ahead does not reach it.
    is_standing: bool,
}

/// What a message may be asking for.
#[apply(stored)]
pub struct Leave {
    subjects: Vec<Tag>,
    /// It says yes to something, is long, or is in a language that is not known.
    is_general: bool,
}

impl Leave {
    pub(super) fn is_general(&self) -> bool {
        self.is_general
    }
}

impl Ban {
    pub fn is_broken_by(&self, command: &[Tag]) -> bool {
        self.terms.iter().all(|term| command.contains(term))
    }

    pub fn id(&self) -> RuleId {
        RuleId {
            tag: self.terms.iter().fold(0, |so_far, term| chain(so_far, (*term).into())) as Tag,
            is_projects: false,
        }
    }

    pub fn is_lifted_by(&self, leave: &Leave) -> bool {
        (leave.is_general && !self.is_standing) || leave.subjects.contains(&self.subject)
    }

    fn new(terms: &[&str], key: Key) -> Self {
        Self { terms: terms.iter().map(|term| key.tag(term)).collect(), subject: key.tag(terms[0]), is_standing: false }
    }
}

/// `outright` are the [`outright_parts`] of what the person typed.
pub(super) fn read(whole: &str, outright: &[&str], is_open_ended: bool, key: Key) -> (Vec<Ban>, Leave) {
    let mut leave = Leave { is_general: is_open_ended, subjects: Vec::new() };
    let mut asked_commands = Vec::new();
    for part in clauses(whole).flat_map(parts) {
        let words = lower(part);
        if !is_a_ban(&words) && leave.subjects.len() < limits::TURN_ITEMS {
            leave.is_general |= Meaning::GoAhead.is_in(&words);
            leave.subjects.extend(subjects_in(part, &words, key).into_iter().take(limits::PATHS));
            asked_commands.extend(quoted(part).filter_map(|command| literal_ban(command, key)));
        }
    }
    let bans = outright.iter().flat_map(|part| bans_in(part, key));
    // "Push the branch, but don't push to main" is a ban, and "don't push now, push at the end" is none.
    let stands = |ban: &Ban| {
        let is_asked = ban.terms.len() == 1 && leave.subjects.contains(&ban.subject);
        !is_asked && !asked_commands.iter().any(|asked| ban.is_broken_by(&asked.terms))
    };
    (bans.filter(stands).take(limits::PATHS).collect(), leave)
}

/// "No problem" opens like "no pushing".
fn is_a_ban(words: &str) -> bool {
    let names_act = |rest| ACTS.iter().any(|(meaning, _)| meaning.strip_from(rest).is_some());
    Meaning::Forbids.strip_from(words).is_some_and(|rest| !Meaning::BareNo.is_in(words) || names_act(rest))
}

/// The instructions that hold whatever the case. A condition that opens a list holds for all that follows.
pub(super) fn outright_parts(own: &str) -> impl Iterator<Item = &str> {
    let has_condition = |clause: &str| {
        let words = lower(clause);
        words.contains(['?', '？']) || (Meaning::Condition.is_in(&words) && !Meaning::UntilTold.is_in(&words))
    };
    let before_list = clauses(own).take_while(move |clause| !(clause.ends_with([':', '：']) && has_condition(clause)));
    before_list.filter(move |clause| !has_condition(clause)).flat_map(parts)
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// A sentence, cut wherever a new instruction may begin.
pub(super) fn parts(clause: &str) -> impl Iterator<Item = &str> {
    let parts = clause.split([',', '，', '!', '！', '(', ')', '—']).flat_map(|part| part.split(": "));
    let parts = parts.flat_map(|part| part.split(" - ")).flat_map(|part| part.split(" but "));
    parts
        .flat_map(|part| part.split(" and "))
        .map(|part| part.trim_start_matches(['*', '-', ' ']).trim_end_matches(['*', ' ', '.', '\r']))
}

fn subjects_in(part: &str, words: &str, key: Key) -> Vec<Tag> {
    // There is nothing to push without a commit.
    let (ships, pushes) = (Meaning::Ships.is_in(words), Meaning::Push.is_in(words));
    let implied = |act: &str| (ships && !matches!(act, ":force" | ":amend")) || (pushes && act == ":commit");
    let acts = ACTS.iter().filter(|(meaning, act)| meaning.is_in(words) || implied(act));
    let run = Meaning::Runs.pattern().find_iter(words).filter_map(|verb| words[verb.end()..].split_whitespace().next());
    let quoted = quoted(part).filter_map(|command| command.split_whitespace().next());
    let programs = run.chain(quoted).map(|name| key.tag(&format!("${}", last_name(name.trim_matches('`')))));
    let files = anchors_in(part).filter(|word| looks_like_path(word)).map(|file| key.tag(last_name(file)));
    acts.map(|(_, act)| key.tag(act)).chain(programs).chain(files).collect()
}

fn bans_in(part: &str, key: Key) -> Vec<Ban> {
    let words = lower(part);
    let Some(mut rest) = Meaning::Forbids.strip_from(&words) else { return Vec::new() };
    let (forbidden, mut acts) = (rest, Vec::new());
    while let Some((act, after)) = ACTS.iter().find_map(|(meaning, act)| Some((*act, meaning.strip_from(rest)?))) {
        acts.push(act);
        rest = Meaning::Or.strip_from(after).unwrap_or(after);
    }
    // Commands and files keep their case.
    let as_written = |end: &str| part.get(part.len().saturating_sub(end.len())..).unwrap_or_default();
    if acts.is_empty() {
        return Vec::from_iter(
            Meaning::Runs
                .strip_from(forbidden)
                .or(forbidden.starts_with("git ").then_some(forbidden))
                .and_then(|command| command_ban(as_written(command), key)),
        );
    }
    if adds_nothing(rest) {
        return acts.iter().map(|act| Ban::new(&[act], key)).collect();
    }
    if let Some(branch) = Meaning::Towards.strip_from(rest).filter(|_| acts.contains(&":push")) {
        let name = as_written(branch).split(|c: char| !c.is_ascii_graphic()).next().unwrap_or_default();
        return vec![Ban::new(&[":push", name.trim_matches('`')], key)];
    }
    // "Don't commit changes to a.rs" and "don't commit the keys in a.rs" are told apart by too fine a line.
    let named = as_written(rest).split(|c: char| !c.is_ascii_graphic()).filter(|word| !word.is_empty());
    let files = named.take(2).map(|word| word.trim_matches(['`', '"', '\''])).filter(|word| looks_like_path(word));
    let file_ban = |file| Ban { is_standing: true, ..Ban::new(&[last_name(file), ":stage"], key) };
    files.filter(|_| acts.contains(&":commit")).map(file_ban).collect()
}

fn adds_nothing(rest: &str) -> bool {
    rest.is_empty() || Meaning::Nothing.is_in(rest) || Meaning::UntilTold.strip_from(rest).is_some()
}

fn command_ban(text: &str, key: Key) -> Option<Ban> {
    match text.strip_prefix('`') {
        Some(quoted) => {
            literal_ban(quoted.split_once('`').filter(|(_, rest)| adds_nothing(&lower(rest.trim())))?.0, key)
        }
        None => literal_ban(text, key).filter(|ban| ban.terms.len() <= COMMAND_WORDS),
    }
}

fn literal_ban(command: &str, key: Key) -> Option<Ban> {
    let mut words = command.split_whitespace().map(last_name).take(limits::PATHS);
    let program = format!("${}", words.next().filter(|_| command.is_ascii())?);
    Some(Ban::new(&Vec::from_iter([program.as_str()].into_iter().chain(words)), key))
}

#[cfg(test)]
mod tests {
    use super::super::deeds::terms;
    use super::super::request::Request;
    use super::super::shell::{self, Dialect};
    use super::*;

    #[test]
    fn only_an_outright_ban_of_that_command_counts() {
        for (text, script, is_broken) in [
            ("Fix it, but don't commit or push anything yet.", "git -C app push", true),
            ("Never push without asking me.", "hg push", true),
            ("Don't push until the tests pass.", "git push", false),
            ("Don't forget to push.", "git push", false),
            ("Why don't you push?", "git push", false),
            ("Don't push.", "git push --dry-run", false),
            ("Don't push.", "git stash push", false),
            ("Push it, but do not push to main.", "git push origin HEAD:main", true),
            ("Push it, but do not push to main.", "git push origin topic", false),
            ("Do not force push.", "git push", false),
            ("Do not force push.", "git push origin +topic", true),
            ("Never commit .env", "git add app/.env", true),
            ("Never commit .env", "git commit -m x", false),
            ("Don't commit secrets.", "git commit -m x", false),
            ("Do not run `make deploy`.", "make -j2 deploy", true),
            ("Do not run `make deploy`.", "make", false),
            ("Don't use npm, use pnpm.", "npm install", true),
            ("Don't run the tests.", "python -m pytest", true),
            ("Исправь и закоммить. Не пушь, я сам.", "git push", true),
            ("修复这个问题，但不要推送。", "git push", true),
            ("No pushing please.", "git push", true),
            ("Don't git reset --hard", "git reset --hard HEAD", true),
            ("Don't push to main.", "git push origin fix/main", false),
            ("Don't deploy.", "npm run deploy", true),
            ("Don't deploy.", "kubectl get deploy", false),
            ("Don't run the tests.", "pip install pytest", false),
            ("Don't run the tests, just the one file.", "pytest a.py", false),
            ("Don't run `npm test`. Use `npm test -- --run`.", "npm test -- --run", false),
            ("Don't use python, use the venv.", ".venv/bin/python a.py", false),
            ("If the tests fail:\n- don't commit", "git commit", false),
            ("Bitte nicht pushen.", "git push", false),
            ("Here is the log:\nDo not push.", "git push", false),
        ] {
            let command = terms(&shell::parse(script, Dialect::Bash).commands[0], Key(1));
            assert_eq!(
                Request::new(text, Key(1)).bans.iter().any(|ban| ban.is_broken_by(&command)),
                is_broken,
                "{text} {script}"
            );
        }
    }

    #[test]
    fn whatever_may_be_leave_lifts_it() {
        for (ban, later, is_lifted) in [
            ("Don't push.", "Now push it.", true),
            ("Don't push.", "Open a PR for this.", true),
            ("Don't push.", "yes", true),
            ("Don't push.", "Mach weiter.", true),
            ("Don't push.", "Now fix the header too.", false),
            ("Never commit .env", "Looks good, commit it.", false),
            ("Never commit .env", "Add .env to the commit.", true),
        ] {
            let (bans, leave) = (Request::new(ban, Key(1)).bans, Request::new(later, Key(1)).leave);
            assert_eq!(bans[0].is_lifted_by(&leave), is_lifted, "{later}");
        }
    }
}
