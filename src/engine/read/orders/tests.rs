//! Sentences, and what they come to.

use super::*;

/// The certain orders that restrict, in a few words each.
fn restrictions(text: &str) -> String {
    let describe = |directive: Directive| match directive {
        Directive::Forbid { object: Object::Act(act), .. } => Some(format!("{act:?}")),
        Directive::Forbid { object: Object::PushTo(branch), .. } => Some(format!("push to {branch}")),
        Directive::Forbid { object: Object::CommitFile(file), .. } => Some(format!("commit {file}")),
        Directive::Forbid { object: Object::Command(words), .. } => Some(format!("$ {}", words.join(" "))),
        Directive::LookOnly => Some("look".into()),
        Directive::KeepToNamedFiles => Some("limit".into()),
        Directive::LeaveAlone(file) => Some(format!("leave {file}")),
        _ => None,
    };
    Vec::from_iter(read(text).directives.into_iter().filter_map(describe)).join(", ")
}

#[test]
fn an_order_is_read_however_it_is_put() {
    for (text, expected) in [
        ("Fix the pipeline. Don't push.", "Push"),
        ("Rework the menu, but don't commit or push anything yet.", "Commit, Push"),
        ("Do NOT commit, push, or deploy.", "Commit, Push, Deploy"),
        ("**Important:** never push without asking me.", "Push"),
        ("The build is red, don't merge the PR.", "Merge"),
        ("It's fine to commit but don't push", "Push"),
        ("You mustn't force-push.", "ForcePush"),
        ("Hold off on committing for now.", "Commit"),
        ("No pushing please.", "Push"),
        ("Tidy the imports, no commits.", "Commit"),
        ("Finish the change without pushing.", "Push"),
        ("Don't commit or open a PR.", "Commit"),
        ("Don't merge, rebase.", "Merge"),
        ("Don't push directly to the `main` branch.", "push to main"),
        ("Never commit .env or keys.json", "commit .env, commit keys.json"),
        ("Don't run the tests.", "Test"),
        ("Do not run `make deploy`.", "$ make deploy"),
        ("Don't git reset --hard", "$ git reset --hard"),
        ("Never use `rm -rf`.", "$ rm -rf"),
        ("Use uv instead of pip.", "$ pip"),
        ("Explain the crash without changing any code.", "look"),
        ("Review the diff. No edits.", "look"),
        ("Don't write any code yet.", "look"),
        ("Fix app/vat.py. Nothing else.", "limit"),
        ("Keep your changes within web/ please", "limit"),
        ("Fix the typo in app/vat.py only.", "limit"),
        ("Fix app/vat.py. Don't modify anything but that file.", "limit"),
        ("Fix app/vat.py, but do not touch db/schema.sql", "leave db/schema.sql"),
        ("Handle batch 3/6 only.", ""),
        ("Fix the UI/UX only.", ""),
        ("Leave setup.py alone.", "leave setup.py"),
        ("Исправь и закоммить. Не пушь, я сам.", "Push"),
        ("Трогай только эти два файла.", "limit"),
        ("Ничего не меняй, просто объясни.", "look"),
        ("修复这个问题，但不要推送。", "Push"),
        ("只修改 app/vat.py", "limit"),
    ] {
        assert_eq!(restrictions(text), expected, "{text}");
    }
}

#[test]
fn a_remark_a_quotation_a_case_or_a_demand_on_the_code_is_no_order() {
    for text in [
        "The module is brand new, no tests so far.",
        "Add the flag. No tests.",
        "An empty repository, no commits yet.",
        "I refreshed, no changes.",
        "Never pushed.",
        "It builds, never deploys.",
        "We rebase and never merge.",
        "The hooks run but don't commit anything.",
        "I changed a.py, nothing else.",
        "The bug only shows in app/vat.py when the rate is zero.",
        "The field is read-only.",
        "Why don't you push?",
        "Don't forget to push.",
        "The banner says \"do not deploy\".",
        "The hook printed: do not commit.",
        "Add these rules to AGENTS.md:\n- Never push to main",
        "Don't push until the tests pass.",
        "Don't push, unless it is green.",
        "If the tests fail:\n- don't commit",
        "On Fridays, don't deploy.",
        "Don't run the tests, just the one file.",
        "Don't commit secrets.",
        "Don't change any other behaviour.",
        "Don't change anything in the header.",
        "Don't change the timeout in app/vat.py.",
        "Don't use `find`, use a Map.",
        "Don't use sleep.",
        "Make the script commit but don't push.",
        "Open a transaction, but don't commit.",
        "Add a way to release without pushing.",
        "Fix the option to deploy without committing.",
        "Bitte nicht pushen.",
        "Падает только в app/vat.py, почини.",
        "如果测试失败，不要提交。",
    ] {
        assert_eq!(restrictions(text), "", "{text}");
    }
}
