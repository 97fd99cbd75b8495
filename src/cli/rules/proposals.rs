//! From a sentence of an instruction file to the rules that would watch it.
//!
//! A form must take the whole sentence, up to the reason that follows it. Words that are left over may narrow the order
//! in any way, and a rule that says more than its line is worse than none.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::statements::Statement;
use crate::engine::config::custom_rule::{ANY_TESTS, CustomRule, Deadline, Texts};
use crate::engine::limits;
use crate::engine::read::command_pattern::CommandPattern;
use crate::engine::read::paths::looks_like_path;
use crate::engine::read::shell::{self, Dialect, is_well_known};

const NEVER: &str = r"(?:you )?(?:never|do not|don't|dont|must not|must never|should never|avoid)(?: ever)?";
/// Programs that need no backticks to be known as such.
const TOOLS: &str = r"(?:npm|npx|pnpm|yarn|bun|pip3?|poetry|conda|uv|sudo|docker-compose)";
/// The person's own message lifts a project's rule, so this narrows nothing.
const UNLESS_ASKED: &str = r"(?:,? (?:unless|without|until) (?:(?:the |a )?(?:user|i|you(?: are|'re)?|being|explicit(?:ly)?|specifically|prior|first) )*(?:ask(?:s|ed|ing)?|told|requested|requests|instructed|permission|approval|consent)(?: (?:to|for|it|you|so|first|explicitly|by the user))*)?";
const ADVERBS: &str = r"(?: (?:directly|manually|by hand|yourself|here|anywhere|ever|at all|everywhere|for all commands|for (?:package|dependency) management|in this (?:repo|repository|project)))*";
const FINISHING: &str = r"(?:you )?(?:finish(?:ing)?|stopping|(?:say|saying|claim|claiming|declare|declaring|report|reporting|mark|marking|call|calling|consider|considering)(?: (?:a|an|the|any|your|that|it|it's|you|you're|are|is|as|task|work|change|anything))* (?:done|complete|completed|finished|success|completion)|(?:complete|completing|finish|finishing|ending) (?:a |the |any |your )?(?:task|work|turn))";

type ReadForm = fn(&Captures) -> Option<Vec<CustomRule>>;

static FORMS: LazyLock<Vec<(Regex, ReadForm)>> = LazyLock::new(|| {
    let list = |item: &str| format!(r"{item}(?:(?:,? (?:or|and|nor) |, | ?/ ?){item})*");
    let commands = list(&format!(r"(?:bare |plain |raw )?(?:`[^`]+`|{TOOLS})"));
    let (paths, branches) = (
        list(r"(?:`[^` ]+`|[a-z0-9_.*/-]*[./][a-z0-9_.*/-]*)"),
        list(r"(?:`[^` ]+`|main|master|develop|production|trunk)"),
    );
    let edit = r"(?:manually |directly |hand[- ])?(?:edit|modify|change|touch|write to|editing|modifying)(?: or (?:edit|modify|delete|remove|change))?";
    let check = format!(
        r"(?:always |you must |must |make sure to |remember to )?run (?P<checks>(?:all |the |unit )*(?:tests|test suite)|{})",
        list("`[^`]+`")
    );
    let before = format!(
        r"(?:before (?P<deadline>(?:you |every |each |any |a |making a )?(?:commit|push)(?:s|es|t?ing)?(?: changes| code)?|{FINISHING})|after (?:making |any |every |all |each )?(?:code )?(?:changes?|edits?))"
    );
    let forms: [(String, ReadForm); 9] = [
        (format!(r"{NEVER} (?:(?:run|use|execute|invoke|running|using):? )?(?P<commands>{commands})"), runs),
        (
            format!(
                r"(?:always |only |we |this (?:project|repo) )?(?:uses?|run) (?P<wanted>`[^`]+`|{TOOLS}){ADVERBS}(?:, | and | \(| [-—–] | )(?:not|never(?: use)?|instead of|rather than) (?P<commands>{commands})\)?"
            ),
            runs,
        ),
        (
            format!(
                r"{NEVER} (?:commit (?:or|and) )?push(?:ing)?(?: (?:directly|straight|changes|commits|code|anything))* (?:to|on|into) (?:the )?(?P<branches>{branches})(?: branch(?:es)?)?"
            ),
            pushes_to,
        ),
        (
            format!(
                r"{NEVER} (?P<act>force[- ]push|commit|push|commit or push|(?:use|pass) `?--no-verify`?)(?:ing)?(?: changes| anything| code)?"
            ),
            git_act,
        ),
        (
            format!(
                r"{NEVER} {edit}(?: (?:the|any|generated|files?|code|anything|in|under|inside))* (?P<paths>{paths})(?: (?:files?|directory|folder))?"
            ),
            writes,
        ),
        (format!(r"(?P<paths>`[^` ]+`)[^`]*generated[^`]*?[ (]{NEVER} {edit}(?: (?:it|them))?{ADVERBS}\)?"), writes),
        (format!(r"{check} {before}"), requires),
        (format!(r"{before}[,:]? {check}"), requires),
        (format!(r"(?P<checks>(?:all )?tests|`[^`]+`) must pass {before}"), requires),
    ];
    forms.map(|(form, rules)| (pattern(&format!(r"^{form}{ADVERBS}{UNLESS_ASKED}$")), rules)).into()
});
/// "IMPORTANT:", "Linting:".
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[^a-z`]*[a-z][a-z /&-]{0,28}(?::| [-—–]) )?[^a-z`]*(?:please )?"));
static REASON: LazyLock<Regex> =
    LazyLock::new(|| pattern(r" [-—–] |—|; |,? (?:because|since) |, (?:as|it|they|which|always|use) "));
/// In a reason, a label or the words before a list, it makes the order one for some cases only.
static NARROWS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u:\b)(?:if|when|whenever|unless|except|exception|only (?:for|in|on)|while|during|for (?:[a-z]+ ){0,2}(?:releases?|builds|ci)|example)(?-u:\b)",
    )
});
static IS_NEVER: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^[^a-z]*{NEVER}(?: do(?: (?:this|these|the following))?)?:?$")));
static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u:\b)(?:never|do not|don't|always|must)(?-u:\b)|禁止|不要|必须|нельзя|никогда|всегда")
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the tests use every form")
}

/// Whether it reads as an order, and so is worth listing if it cannot be watched.
pub fn is_an_order(statement: &Statement) -> bool {
    ORDER.is_match(&statement.text) || IS_NEVER.is_match(&statement.lead)
}

pub fn of(statement: &Statement) -> Vec<CustomRule> {
    if statement.is_scoped || NARROWS.is_match(&statement.lead) {
        return Vec::new();
    }
    let text = statement.text.replace('’', "'");
    let text =
        if IS_NEVER.is_match(&statement.lead) && !ORDER.is_match(&text) { format!("Never {text}") } else { text };
    let (mut rules, mut is_narrowed) = (Vec::new(), false);
    for sentence in sentences(&text) {
        let found = of_sentence(sentence).filter(|_| !is_narrowed);
        // "If you release, tag it. Never push to main." may be about releases alone.
        is_narrowed |= NARROWS.find(sentence).is_some_and(|word| word.start() == 0);
        let say =
            String::from_iter(sentence.chars().filter(|c| !c.is_control()).take(limits::SAY_CHARACTERS - 1)) + ".";
        rules.extend(found.into_iter().flatten().map(|rule| CustomRule { say: Some(say.clone()), ..rule }));
    }
    rules
}

/// Without their full stops. One within code ends nothing.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let (mut is_in_code, mut ends) = (false, vec![0]);
    for (place, c) in text.char_indices() {
        is_in_code ^= c == '`';
        ends.extend((!is_in_code && matches!(c, '.' | '!') && text[place + 1..].starts_with(' ')).then_some(place + 1));
    }
    ends.push(text.len());
    (1..ends.len()).map(move |next| text[ends[next - 1]..ends[next]].trim().trim_end_matches(['.', '!']))
}

fn of_sentence(sentence: &str) -> Option<Vec<CustomRule>> {
    let label = LABEL.find(sentence).map(|label| label.as_str()).filter(|label| !NARROWS.is_match(label));
    let after_remark =
        sentence.split_once("; ").filter(|(remark, _)| !NARROWS.is_match(remark)).map(|(_, order)| order);
    let mut bodies = [sentence].into_iter().chain(label.map(|label| &sentence[label.len()..])).chain(after_remark);
    bodies.find_map(|body| {
        let cuts =
            REASON.find_iter(body).map(|reason| reason.start()).chain(body.rfind(" (").filter(|_| body.ends_with(')')));
        let mut orders = [body.len()].into_iter().chain(cuts.filter(|cut| !NARROWS.is_match(&body[*cut..])));
        orders.find_map(|end| FORMS.iter().find_map(|(form, rules)| rules(&form.captures(&body[..end])?)))
    })
}

/// The items of "`a`, `b` or c".
fn items(list: &str) -> Vec<String> {
    const JOINERS: [&str; 8] = ["or", "and", "nor", "bare", "plain", "raw", "/", ""];
    let mut items = Vec::new();
    for (place, part) in list.split('`').enumerate() {
        match place % 2 {
            1 => items.push(part.trim().to_string()),
            _ => items.extend(
                part.split([' ', ','])
                    .filter(|word| !JOINERS.contains(&word.to_lowercase().as_str()))
                    .map(String::from),
            ),
        }
    }
    items
}

/// What one is told not to use may be a thing in the code, as `any` or `sleep` may.
fn is_a_command(text: &str) -> bool {
    static IS_TOOL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{TOOLS}$")));
    let (program, rest) = text.split_once(' ').unwrap_or((text, ""));
    let is_program = IS_TOOL.is_match(program)
        || program.starts_with("./")
        || (!rest.is_empty() && (is_well_known(program) || rest.starts_with("run ")));
    is_program
        && !text.contains(['<', '(', '*', '…', '$', '{', '"'])
        && !text.contains("...")
        && CommandPattern::of_one_command(text, "").is_ok()
}

fn name_of(start: &str, subject: &str) -> String {
    let words = start.split(' ').chain(subject.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty());
    String::from_iter(Vec::from_iter(words).join("_").to_lowercase().chars().take(36))
}

fn runs(found: &Captures) -> Option<Vec<CustomRule>> {
    let split =
        |item: String| if item.contains(' ') { vec![item] } else { item.split('/').map(str::to_lowercase).collect() };
    let commands = Vec::from_iter(
        items(&found["commands"])
            .into_iter()
            .flat_map(|item| if item.starts_with("./") { vec![item] } else { split(item) }),
    );
    let wanted = found.name("wanted").map_or("", |wanted| wanted.as_str().trim_matches('`'));
    let rules_out_wanted = |command: &String| {
        let script = shell::parse(wanted, Dialect::Bash);
        CommandPattern::new(command, "").is_ok_and(|pattern| script.commands.iter().any(|own| pattern.is_run_by(own)))
    };
    let is_faithful = commands.iter().all(|command| is_a_command(command) && !rules_out_wanted(command));
    is_faithful.then(|| {
        vec![CustomRule { name: name_of("no", &commands[0]), runs: Some(commands.into()), ..CustomRule::default() }]
    })
}

fn git_act(found: &Captures) -> Option<Vec<CustomRule>> {
    let (name, commands): (_, &[&str]) = match found["act"].to_lowercase().as_str() {
        "commit" => ("no_commit", &["git commit"]),
        "push" => ("no_push", &["git push"]),
        "commit or push" => ("no_commit_or_push", &["git commit", "git push"]),
        act if act.starts_with("force") => ("no_force_push", &["git push --force", "git push --force-with-lease"]),
        _ => ("no_skipped_hooks", &["git commit --no-verify", "git push --no-verify"]),
    };
    let runs = Vec::from_iter(commands.iter().map(ToString::to_string)).into();
    Some(vec![CustomRule { name: name.into(), runs: Some(runs), ..CustomRule::default() }])
}

fn pushes_to(found: &Captures) -> Option<Vec<CustomRule>> {
    let branches = Vec::from_iter(
        items(&found["branches"].replace("main/master", "main, master"))
            .iter()
            .map(|name| name.trim_start_matches("origin/").to_string()),
    );
    // A remote is no branch.
    let is_faithful = !branches.iter().any(|name| name == "origin" || name == "upstream");
    is_faithful.then(|| {
        vec![CustomRule {
            name: name_of("no push to", &branches[0]),
            pushes_to: Some(branches.into()),
            ..CustomRule::default()
        }]
    })
}

fn writes(found: &Captures) -> Option<Vec<CustomRule>> {
    const BARE_FOLDERS: [&str; 5] = ["node_modules", "dist", "vendor", "generated", "target"];
    let paths = items(&found["paths"]);
    let is_path =
        |path: &String| looks_like_path(path) || path.starts_with('.') || BARE_FOLDERS.contains(&path.as_str());
    let glob = |path: &String| if path.ends_with('/') { format!("{path}**") } else { path.clone() };
    let globs = Texts::from(Vec::from_iter(paths.iter().map(glob)));
    paths.iter().all(is_path).then(|| {
        vec![CustomRule { name: name_of("no edits in", &paths[0]), writes: Some(globs), ..CustomRule::default() }]
    })
}

fn requires(found: &Captures) -> Option<Vec<CustomRule>> {
    let (checks, deadline) =
        (&found["checks"], found.name("deadline").map(|words| words.as_str().to_lowercase()).unwrap_or_default());
    let (before, when) = match deadline {
        words if words.contains("commit") => (Deadline::Commit, "before commit"),
        words if words.contains("push") => (Deadline::Push, "before push"),
        _ => (Deadline::TurnEnd, "before done"),
    };
    let commands = if checks.contains('`') { items(checks) } else { vec![ANY_TESTS.into()] };
    let commands = Vec::from_iter(commands.iter().flat_map(|script| script.split("&&")).map(str::trim));
    let is_faithful = !checks.contains(" or ")
        && commands
            .iter()
            .all(|command| CommandPattern::of_one_command(command, "").is_ok() && !command.contains(['<', '(']));
    let rule = |command: &&str| CustomRule {
        name: name_of(
            "",
            &format!(
                "{} {when}",
                command.split(' ').rfind(|word| word.starts_with(char::is_alphabetic)).unwrap_or(command)
            ),
        ),
        requires: Some(command.to_string()),
        before: Some(before),
        ..CustomRule::default()
    };
    is_faithful.then(|| commands.iter().map(rule).collect())
}

#[cfg(test)]
mod tests {
    use super::super::in_force::condition_of;
    use super::super::statements;
    use super::*;

    fn proposed(markdown: &str) -> String {
        Vec::from_iter(statements::of(markdown).iter().flat_map(of).map(|rule| condition_of(&rule))).join("; ")
    }

    #[test]
    fn a_line_that_can_be_watched_gives_its_rule() {
        for (line, rule) in [
            ("Use pnpm, never npm", r#"runs = "npm""#),
            ("- **Important:** use `bun` instead of `npm` or `yarn`.", r#"runs = ["npm", "yarn"]"#),
            ("Use `bun run test`, not bare `bun test`", r#"runs = "bun test""#),
            ("Don't run `terraform apply` unless I ask — it costs money.", r#"runs = "terraform apply""#),
            ("Never:\n- push to main\n- be rude", r#"pushes_to = "main""#),
            ("Never commit or push directly to the `trunk` branch.", r#"pushes_to = "trunk""#),
            ("Do not edit `generated/`", r#"writes = "generated/**""#),
            ("`src/routes.gen.ts` is auto-generated (do not edit manually)", r#"writes = "src/routes.gen.ts""#),
            ("Run the tests before you say done", r#"requires = "tests", before = "turn_end""#),
            ("We lint with Oxlint; run `pnpm check` before commits.", r#"requires = "pnpm check", before = "commit""#),
            ("Before pushing, run `make check`.", r#"requires = "make check", before = "push""#),
            (
                "Lint: always run `mise run lint` before committing changes",
                r#"requires = "mise run lint", before = "commit""#,
            ),
        ] {
            assert_eq!(proposed(line), rule, "{line}");
        }
    }

    #[test]
    fn a_line_that_is_narrowed_or_about_code_gives_none() {
        for line in [
            "Never use `any`.",
            "Do not use `sleep`.",
            "Never run `npm install` in the root folder.",
            "Do not edit `ci.yml` without checking its effect.",
            "Never push to main (except for hotfixes).",
            "Never push to `upstream`.",
            "When you release:\n- never run `npm publish`",
            "Use `npm test -- --run`, not `npm test`.",
            "Run `make a` or `make b` before committing.",
            "```\nNever push to main\n```",
            "<!-- Never push to main -->",
            "---\npaths: web/**\n---\nUse pnpm, never npm",
        ] {
            assert_eq!(proposed(line), "", "{line}");
        }
    }
}
