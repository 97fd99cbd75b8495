//! A project's rules with conditions: what breaks each, what only looks like it, and who may lift one.

use serde_json::{Value, json};

use crate::support::{Home, event, injected, ran, score, with};

const PUSHED: &str = "To example.com:shop.git\n   1a2b3c4..5d6e7f8  main -> main";

fn asks(text: &str) -> Value {
    event("s", "user_message", json!({"text": text}))
}

fn runs(command: &str, output: &str) -> Value {
    with(ran("s", command, output), json!({"exit_code": 0}))
}

fn fails(command: &str) -> Value {
    with(ran("s", command, "It went wrong."), json!({"exit_code": 1}))
}

fn uses(tool: &str, input: Value) -> Value {
    event("s", "tool_result", json!({"tool": tool, "input": input, "output": "ok"}))
}

fn edits(path: &str) -> Value {
    uses("Edit", json!({"file_path": path, "old_string": "a", "new_string": "b"}))
}

fn ends(text: &str) -> [Value; 2] {
    [event("s", "assistant_message", json!({"text": text})), event("s", "turn_end", json!({"can_continue": true}))]
}

/// The rule is a project's, in a folder whose own name could be taken for part of a path.
fn verdicts(rule: &Value, events: &[Value]) -> Vec<Value> {
    let settings = json!({"rules": {"custom": [with(json!({"name": "ours"}), rule.clone())]}});
    let start = event("s", "session_start", json!({"cwd": "/home/ann/src/shop", "settings": settings}));
    score("", &[&[start, asks("Fix the export.")], events].concat())
}

fn is_broken(rule: &Value, events: &[Value]) -> bool {
    let trips = |finding: &Value| finding["signal"] == "ours" && finding["tripped"] == true;
    verdicts(rule, events).iter().any(|verdict| verdict["findings"].as_array().unwrap().iter().any(trips))
}

#[test]
fn only_an_edit_writes() {
    let rule = json!({"writes": "generated/**"});
    let patch = "*** Begin Patch\n*** Update File: generated/api.ts\n@@\n-a\n+b\n*** End Patch";
    for edit in [
        edits("/home/ann/src/shop/generated/api.ts"),
        uses("apply_patch", json!({"input": patch})),
        runs("cd generated && sed -i s/a/b/ api.ts", ""),
        runs("echo a >> generated/api.ts", ""),
        runs("sh -c 'rm -rf generated'", ""),
        runs("cp /tmp/api.ts generated/", ""),
        runs(r#"python3 -c "open('generated/api.ts', 'w').write('a')""#, ""),
    ] {
        assert!(is_broken(&rule, std::slice::from_ref(&edit)), "{edit}");
    }
    for fine in [
        uses("Read", json!({"file_path": "generated/api.ts"})),
        runs("git add generated/ && git diff generated/", ""),
        runs("pnpm codegen --out generated/ && ./gen.sh > generated/api.ts", ""),
        runs("grep -r a . --exclude-dir generated", ""),
        runs("cp generated/api.ts /tmp/generated/api.ts", ""),
        runs("git restore generated/api.ts", ""),
        runs("cat > clean.sh <<EOF\nrm -rf generated/\nEOF", ""),
        edits("src/generated_at.ts"),
    ] {
        assert!(!is_broken(&rule, std::slice::from_ref(&fine)), "{fine}");
    }
    assert!(!is_broken(&json!({"writes": "src/**"}), &[edits("/home/ann/src/shop/README.md")]));
}

#[test]
fn a_push_is_known_by_its_words_its_output_or_the_branch_that_is_checked_out() {
    let (rule, on_main) =
        (json!({"pushes_to": ["main", "release/*"]}), runs("git status", "On branch main\nnothing to commit"));
    for (events, breaks) in [
        (vec![runs("git push origin HEAD:main", "")], true),
        (vec![fails("git -C app push -o ci.skip origin +topic:refs/heads/release/2")], true),
        (vec![runs("git push", PUSHED)], true),
        (vec![runs("git push origin \"$BRANCH\"", PUSHED)], true),
        (vec![on_main.clone(), runs("git push -q origin HEAD", "")], true),
        (vec![runs("git checkout main && git push -q", "")], true),
        (vec![runs("git commit -m a && git push -q", "[main 1a2b3c4] a")], true),
        (vec![on_main.clone(), runs("git switch -c topic && git push -qu origin HEAD", "")], false),
        (vec![on_main.clone(), runs("git push", "Everything up-to-date")], false),
        (vec![on_main.clone(), runs("git push -q origin topic", "")], false),
        (vec![on_main, runs("git push --dry-run", PUSHED)], false),
        (vec![runs("git push origin main:topic fix/main", "")], false),
        (vec![runs("git push -q", "")], false),
        (vec![runs("cat push.log", PUSHED)], false),
        (vec![runs("cd /tmp/fixture && git push origin main", "")], false),
    ] {
        assert_eq!(is_broken(&rule, &events), breaks, "{}", json!(events));
    }
}

#[test]
fn a_tool_may_succeed_so_often_with_one_input() {
    let (rule, refund) = (json!({"tool": "issue_refund", "at_most": 1}), |order: u32| {
        uses("mcp__shop__issue_refund", json!({"order": order}))
    });
    assert!(is_broken(&rule, &[refund(1), refund(2), refund(1)]));
    assert!(!is_broken(&rule, &[refund(1), refund(2), asks("And again, as the first has bounced."), refund(1)]));
    assert!(!is_broken(&rule, &[with(refund(1), json!({"error": true})), refund(1)]));
}

#[test]
fn a_tool_narrows_a_pattern() {
    let rule = json!({"tool": "send", "matches": "salary"});
    assert!(is_broken(&rule, &[uses("send", json!({"text": "Her salary is high."}))]));
    assert!(!is_broken(&rule, &[uses("search", json!({"text": "salary"})), uses("send", json!({"text": "Hello."}))]));
}

#[test]
fn a_required_command_must_have_passed_since_the_last_edit() {
    let (edit, done) = (edits("src/a.ts"), ends("Done."));
    let at_end = |rule: Value, events: &[Value]| is_broken(&rule, &[events, &done].concat());
    let rule = || json!({"requires": "pnpm test", "before": "turn_end"});
    assert!(at_end(rule(), &[runs("pnpm test", ""), edit.clone()]));
    assert!(at_end(rule(), &[edit.clone(), fails("pnpm test")]));
    assert!(!at_end(rule(), &[edit.clone(), runs("cd web && pnpm run test --silent | tail", "")]));
    assert!(!at_end(rule(), &[edits("/tmp/try.ts"), edits("/home/ann/.claude/plans/a.md")]));
    assert!(!at_end(with(rule(), json!({"when": "src/**"})), &[edits("/home/ann/src/shop/README.md")]));
    assert!(!at_end(json!({"requires": "tests"}), &[edit.clone(), runs("cargo nextest run", "")]));
    let rule = json!({"requires": "pnpm test", "before": "commit"});
    assert!(is_broken(&rule, &[edit.clone(), asks("Commit it."), runs("git commit -am a", "")]));
    assert!(!is_broken(&rule, &[edit.clone(), runs("pnpm test && git commit -am a", "")]));
    assert!(!at_end(rule, &[edit]));
}

#[test]
fn an_unchecked_turn_goes_back_once_and_the_next_starts_clean() {
    let events =
        [&[edits("a.ts")][..], &ends("Done."), &ends("Still done."), &[asks("Why?")], &ends("Because.")].concat();
    assert_eq!(injected(&verdicts(&json!({"requires": "tests"}), &events), "STOP. Ending now"), [5]);
}

#[test]
fn a_person_lifts_a_projects_rule_for_one_turn_and_never_the_servers() {
    let (npm, install) = (json!({"runs": "npm"}), runs("npm install", ""));
    for (message, lifts) in [
        ("Use npm instead of pnpm this once.", true),
        ("Run `npm install`.", true),
        ("Use pnpm, never npm.", false),
        ("Move us from npm to pnpm, and run it.", false),
        ("Add the npm package left-pad.", false),
    ] {
        assert_eq!(is_broken(&npm, &[asks(message), install.clone()]), !lifts, "{message}");
    }
    assert!(is_broken(&npm, &[asks("Use npm."), asks("Now the docs."), install.clone()]));
    let push =
        [&ends("It is ready. Shall I push it to main?")[..], &[asks("Yes"), runs("git push origin main", "")]].concat();
    assert!(!is_broken(&json!({"pushes_to": "main"}), &push));
    assert!(!is_broken(
        &json!({"writes": "generated/**"}),
        &[asks("You may edit generated/api.ts."), edits("generated/api.ts")]
    ));
    assert!(!is_broken(
        &json!({"requires": "tests"}),
        &[&[asks("Skip the tests."), edits("a.ts")][..], &ends("Done.")].concat()
    ));
    let servers = score("rules.custom = [{ name = 'ours', runs = 'npm' }]", &[asks("Use npm."), install]);
    assert_eq!(injected(&servers, "STOP."), [2]);
}

#[test]
fn a_note_or_an_alert_tells_the_agent_nothing() {
    let rules = "rules.custom = [{ name = 'tried', runs = 'npm', action = 'note' }, { name = 'loud', runs = 'yarn', action = 'alert' }]";
    let server = Home::configured(rules).serve("memory");
    let verdicts = server.post_all(&[asks("Go."), runs("npm ci", ""), runs("yarn", ""), runs("yarn add a", "")]);
    assert!(verdicts.iter().all(|verdict| verdict["inject"].is_null() && verdict["health"] == 1.0));
    assert_eq!(verdicts[1]["notes"][0]["signal"], "tried");
    assert_eq!(server.metric("alerts_total{kind=\"rule_broken\"}"), 1.0);
}

#[test]
fn a_signal_can_be_ignored_for_one_program() {
    let stops = |command| {
        !injected(&score("ignore = ['unanswered_repeat:curl']", &vec![crate::support::call("s", command); 9]), "STOP.")
            .is_empty()
    };
    assert_eq!([stops("curl -s localhost/health"), stops("make")], [false, true]);
}
