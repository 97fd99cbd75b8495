//! The branches that Git's commands and their output name.

use super::shell::Command;
use super::words::lines;

/// Options of `git push` whose value is the next word.
const TAKE_A_VALUE: &[&str] = &["-o", "--push-option", "--repo", "--receive-pack", "--exec"];
/// Git names the branch in the first lines of a status, a commit or a switch, after what a hook has printed.
const OPENING_LINES: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Destination<'a> {
    Named(&'a str),
    /// The branch that is checked out.
    Current,
}

/// Where a push goes, as far as its words tell.
pub fn destinations<'a>(push: &'a Command) -> Vec<Destination<'a>> {
    let mut is_value = false;
    let is_operand =
        |word: &&str| !std::mem::replace(&mut is_value, TAKE_A_VALUE.contains(word)) && !word.starts_with('-');
    let arguments = push.args().iter().map(|word| &**word).skip_while(|word| *word != "push").skip(1);
    let refspecs = Vec::from_iter(arguments.filter(is_operand).skip(1));
    if refspecs.is_empty() && !push.has_any(&["--tags", "--all", "--branches", "--mirror"]) {
        return vec![Destination::Current];
    }
    let destination = |refspec: &'a str| match refspec.rsplit([':', '+']).next().unwrap_or(refspec) {
        "HEAD" | "@" => Destination::Current,
        name => Destination::Named(name.trim_start_matches("refs/heads/")),
    };
    refspecs.into_iter().map(destination).collect()
}

/// The branch that a command moves to. A file's name may be taken for one, which only hides the true branch.
pub fn switched_to<'a>(command: &'a Command) -> Option<&'a str> {
    let is_switch = command.program() == "git" && matches!(command.subcommand()?, "checkout" | "switch");
    let mut operands = command.operands().skip_while(|word| Some(*word) != command.subcommand()).skip(1);
    (is_switch && !command.has_any(&["--"])).then(|| operands.next().unwrap_or("-"))
}

/// The branches that the output of a push lists as reached or tried. `None` if it does not tell.
pub fn reached_in(output: &str) -> Option<Vec<&str>> {
    // A fetch lists its branches in the same form, under "From".
    let listed =
        lines(output).skip_while(|line| !line.starts_with("To ")).take_while(|line| !line.starts_with("From "));
    let tried = listed.filter(|line| !line.contains("[up to date]") && !line.starts_with("remote:"));
    let branches = Vec::from_iter(tried.filter_map(|line| line.split_once(" -> ")?.1.split_whitespace().next()));
    (!branches.is_empty() || output.contains("Everything up-to-date")).then_some(branches)
}

/// The branch that an output of Git says is checked out.
pub fn checked_out_in(output: &str) -> Option<&str> {
    lines(output).take(OPENING_LINES).filter_map(branch_in).last()
}

fn branch_in(line: &str) -> Option<&str> {
    let of_commit = || {
        let (branch, rest) = line.strip_prefix('[')?.split_once("] ")?.0.split_once(' ')?;
        let id = rest.trim_start_matches("(root-commit) ");
        (id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(branch)
    };
    let is_switch = line.starts_with("Switched to ") || line.starts_with("Already on ");
    line.strip_prefix("On branch ").or_else(of_commit).or_else(|| line.split('\'').nth(1).filter(|_| is_switch))
}
