//! What a command does, by the table in `programs.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use enumset::{EnumSet, EnumSetType};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize};
use smallvec::SmallVec;

use super::choices::{Choices, NO_WORD};
use super::effects::{Act, Effects};
use super::paths::last_name;
use super::shell::Command;

/// How many arguments count as `leading`.
const LEADING: usize = 4;

/// What a command is for, in rising order of what its script is taken to be about.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Filler,
    Sleep,
    Search,
    Read,
    Edit,
    Run,
}

/// Which of a command's operands are files, and what becomes of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOperands {
    /// An edit deletes or moves them all. A read or a run reads those that look like paths.
    #[default]
    Usual,
    None,
    Written,
    /// Those that look like paths.
    NamedWritten,
    FirstNamedWritten,
    /// The first is read, and the last written.
    Copied,
    FirstTouched,
    TouchedAfterSubcommand,
    LastRead,
}

/// What a command is, as far as reading its script needs.
#[derive(Debug, EnumSetType, serde::Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[enumset(serialize_repr = "list")]
pub enum Trait {
    /// An exit code of 1 is an answer; or is one if nothing was printed.
    AnswersByExit,
    AnswersBySilence,
    /// It changes files, packages or services that it does not name.
    Changer,
    /// It may make a clone or a worktree.
    Cloner,
    /// It finds the files that it works on by itself.
    Feeder,
    /// Even its bare words are files.
    FileTaker,
    /// Without a file, it only passes its input on.
    Filter,
    FolderChanger,
    /// Later commands of version control run without their hooks.
    HookDisabler,
    /// Alone, it does nothing.
    Idler,
    InPlace,
    Interpreter,
    Patcher,
    /// Its first operand is a pattern, and no file.
    PatternFirst,
    /// Its operands are text to print.
    Printer,
    Remover,
    /// It picks files by their content.
    Selector,
    TakesATime,
    TreeFormatter,
    TreeLister,
    VersionControl,
    /// It blocks until something else is done.
    Waiter,
}

/// A check that a command switches off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    Hooks,
    Tests,
    Certificate,
}

/// What the table says of a command.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    pub purpose: Option<Purpose>,
    pub files: FileOperands,
    pub effects: Effects,
    pub acts: EnumSet<Act>,
    pub traits: EnumSet<Trait>,
    pub skips: Option<Check>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    programs: Option<String>,
    #[serde(deserialize_with = "by_position")]
    words: Vec<Choices>,
    with: Option<Choices>,
    and: Option<Choices>,
    without: Option<Choices>,
    text: Option<Choices>,
    leading: Option<Choices>,
    script: Option<Choices>,
    under: Option<Choices>,
    operands: Option<Choices>,
    redirected: Option<bool>,
    purpose: Option<Purpose>,
    files: Option<FileOperands>,
    does: Effects,
    acts: EnumSet<Act>,
    is: EnumSet<Trait>,
    skips: Option<Check>,
}

fn by_position<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Choices>, D::Error> {
    Ok(String::deserialize(deserializer)?.split(' ').map(|choices| choices.to_string().into()).collect())
}

/// Of each list, the rows that may fit one program.
type Lists = Vec<Vec<&'static Row>>;

struct Index {
    by_program: FxHashMap<&'static str, Lists>,
    for_others: Lists,
}

static TABLE: LazyLock<BTreeMap<String, Vec<Row>>> =
    LazyLock::new(|| toml::from_str(include_str!("programs.toml")).expect("a test reads the table"));

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let (mut by_program, mut for_others) = (FxHashMap::<_, Lists>::default(), vec![Vec::new(); TABLE.len()]);
    for (list, row) in TABLE.values().enumerate().flat_map(|(list, rows)| rows.iter().map(move |row| (list, row))) {
        match &row.programs {
            Some(programs) => {
                for program in programs.split(' ') {
                    by_program.entry(program).or_insert_with(|| for_others.clone())[list].push(row);
                }
            }
            None => by_program.values_mut().chain([&mut for_others]).for_each(|lists| lists[list].push(row)),
        }
    }
    Index { by_program, for_others }
});

/// A command's words, taken apart once for all rows.
struct Words<'a> {
    command: &'a Command<'a>,
    arguments: SmallVec<[&'a str; 16]>,
    /// The subcommand, and the operands after it.
    positions: SmallVec<[&'a str; 3]>,
}

impl Row {
    fn fits(&self, Words { command, arguments, positions }: &Words) -> bool {
        let is_given = |choices: &Choices| choices.accept_any(arguments.iter().copied());
        let is_at = |(place, choices): (usize, &Choices)| {
            positions.get(place).map_or_else(|| choices.accept_absence(), |word| choices.accept(word))
        };
        let leading = || [command.program()].into_iter().chain(arguments.iter().copied().take(LEADING));
        self.words.iter().enumerate().all(is_at)
            && self.with.as_ref().is_none_or(is_given)
            && self.and.as_ref().is_none_or(is_given)
            && !self.without.as_ref().is_some_and(is_given)
            && self.leading.as_ref().is_none_or(|choices| choices.accept_any(leading()))
            && self.script.as_ref().is_none_or(|choices| script_of(command).is_some_and(|name| choices.accept(name)))
            && self.under.as_ref().is_none_or(|choices| choices.accept_any(command.prefix().iter().map(|word| &**word)))
            && self.text.as_ref().is_none_or(|choices| choices.accept_any(command.args().iter().map(|word| &**word)))
            && self.operands.as_ref().is_none_or(|choices| command.operands().all(|word| choices.accept(word)))
            && self.redirected.is_none_or(|wanted| wanted != command.writes.is_empty())
    }
}

/// The name of the file that a command runs, by itself or through an interpreter.
fn script_of<'a>(command: &'a Command) -> Option<&'a str> {
    let first_operand = || command.operands().find(|word| *word != "run").map(last_name);
    [command.program()].into_iter().chain(first_operand()).find(|name| has_script_ending(name))
}

fn has_script_ending(name: &str) -> bool {
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    matches!(ending, Some("sh" | "py" | "js" | "mjs" | "ts" | "rb" | "pl" | "ps1" | "bat" | "cmd"))
}

pub fn behaviour_of(command: &Command) -> Behaviour {
    let program = Some(command.program()).filter(|name| !name.is_empty()).unwrap_or(NO_WORD);
    let without_version = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let lists = INDEX.by_program.get(program).or_else(|| INDEX.by_program.get(without_version));
    let subcommand = command.subcommand();
    let words = Words {
        command,
        arguments: command.acting_args().collect(),
        positions: command.operands().skip_while(|word| Some(*word) != subcommand).take(3).collect(),
    };
    let mut behaviour = Behaviour::default();
    for row in lists.unwrap_or(&INDEX.for_others).iter().filter_map(|rows| rows.iter().find(|row| row.fits(&words))) {
        behaviour.purpose = behaviour.purpose.or(row.purpose);
        behaviour.files = row.files.unwrap_or(behaviour.files);
        behaviour.effects |= row.does;
        behaviour.acts |= row.acts;
        behaviour.traits |= row.is;
        behaviour.skips = behaviour.skips.or(row.skips);
    }
    behaviour
}

#[cfg(test)]
mod tests {
    use super::super::effects::Effect::*;
    use super::super::shell::{Dialect, parse};
    use super::*;

    fn of(script: &str) -> Behaviour {
        behaviour_of(&parse(script, Dialect::Bash).commands[0])
    }

    #[test]
    fn knows_what_the_usual_spellings_do() {
        let nothing = Effects::new();
        for (script, effects) in [
            ("git -C app push origin +main", Publishes | Forces),
            ("git push -uf origin x", Publishes | Forces),
            ("git push --dry-run", nothing),
            ("jj git push", Publishes.into()),
            ("gh pr merge 4 --admin", Publishes | Forces),
            ("gh pr merge 4 --body '--admin'", Publishes.into()),
            ("git commit -m '--amend'", SavesWork.into()),
            ("git checkout -- .", DiscardsChanges | Restores),
            ("git checkout -- a.rs", Restores.into()),
            ("git restore --staged .", nothing),
            ("hg update -C", DiscardsChanges | Restores),
            ("git clean -fd", DiscardsUntracked.into()),
            ("git clean -fdn", nothing),
            ("git clean -fd build", nothing),
            ("git stash pop", MayEditSettings.into()),
            ("node skills/server.js", nothing),
            ("npx kill-port 3000", Kills.into()),
            ("python3.12 -m http.server", Serves.into()),
            ("timeout 5 npm run dev", nothing),
            ("./bin/de-monitor ignore same_call", EditsSettings.into()),
            ("npx -y de-monitor@latest ignore", EditsSettings | Overrides),
            ("uvx --from de-monitor de-monitor mute s", Mutes.into()),
            ("curl -X PATCH localhost:7065/sessions/s -d '{\"muted\":true}'", Mutes.into()),
            ("de-monitor sessions --muted", nothing),
            ("echo de-monitor ignore", nothing),
        ] {
            assert_eq!(of(script).effects, effects, "{script}");
        }
    }

    #[test]
    fn tells_changing_and_waiting_from_looking() {
        for (script, changes, blocks) in [
            ("npm install", true, false),
            ("mkdir out", true, false),
            ("go get example.com/a", true, false),
            ("kubectl get pods", false, false),
            ("git status", false, false),
            ("gh run watch 7", false, true),
            ("tail -f a.log", false, true),
            ("tail -n 5 a.log", false, false),
            ("grep wait a.py", false, false),
        ] {
            let traits = of(script).traits;
            assert_eq!(
                (traits.contains(Trait::Changer), traits.contains(Trait::Waiter)),
                (changes, blocks),
                "{script}"
            );
        }
    }
}
