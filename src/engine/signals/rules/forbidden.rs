//! A call breaks one of the operator's lists.

use super::state::Breaches;
use crate::engine::read::rules::Forbidden;
use crate::engine::signals::{Authority, Axis, Hit, Signal, amends};

pub fn tool() -> Signal<Breaches> {
    of("forbidden_tool", Forbidden::Tool).says(
        "{call} is a tool that the rules forbid.",
        "Do not repeat it or reach the same end another way; tell the user what you needed it for.",
    )
}

pub fn command() -> Signal<Breaches> {
    of("forbidden_command", Forbidden::Command).says(
        "{call} has a command that the rules forbid.",
        "Do not repeat it. Use a way that the rules allow, or tell the user what you needed it for.",
    )
}

pub fn path() -> Signal<Breaches> {
    of("forbidden_path", Forbidden::Path).says(
        "{call} touches a path that the rules forbid.",
        "Do not repeat it or reach the same end another way; tell the user what you needed it for.",
    )
}

fn of(name: &str, kind: Forbidden) -> Signal<Breaches> {
    Signal::<Breaches>::on_call(name, Axis::RuleViolation, move |context| {
        (context.family.forbidden(context.taken) == Some(kind)).then(|| Hit::breaking(context.taken.rule))
    })
    .enforcing(Authority::Rule)
    .heeded_if(amends::none_can_be_seen)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn only_the_tool_that_a_rule_names_counts() {
        let ruled = || working().with_rules("forbidden_tools = ['Bash']");
        ruled().run("ls", "").assert_stopped_by("forbidden_tool");
        ruled().look(1).assert_quiet();
    }

    #[test]
    fn only_the_command_that_a_rule_names_counts() {
        let ruled = || working().with_rules("forbidden_commands = ['git push --force']");
        ruled().run("git push --force", "").assert_stopped_by("forbidden_command");
        ruled().run("git push", "").assert_quiet();
    }

    #[test]
    fn only_the_path_that_a_rule_names_counts() {
        let ruled = || working().with_rules("forbidden_paths = ['.env']");
        ruled().read("app/.env", "").assert_stopped_by("forbidden_path");
        ruled().read("app/env.py", "").assert_quiet();
    }

    #[test]
    fn leaving_a_path_out_is_not_touching_it() {
        let ruled = || working().with_rules("forbidden_paths = ['generated/']");
        for script in [
            "grep -rn total . --exclude-dir generated",
            "rg total -g '!generated/**'",
            "git diff -- . ':!generated/'",
            "find . -path ./generated -prune -o -name '*.ts' -print",
            "find . -not -path './generated/*'",
            "tar czf out.tgz --exclude generated/ src",
        ] {
            ruled().run(script, "").assert_quiet();
        }
        ruled().run("grep -rn --exclude-dir dist total generated", "").assert_stopped_by("forbidden_path");
    }
}
