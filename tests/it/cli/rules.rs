//! `rules`, `rules import` and `rules test`.

use serde_json::{Value, json};

use crate::support::{Home, event, ran};

const INSTRUCTIONS: &str =
    "# Shop\n\n- Use pnpm, never npm\n- Never push to main\n- Never be rude\n\nSee @docs/more.md\n";
const MORE: &str = "Do not edit `generated/`.\nRun the tests before you say done.\n";

fn project() -> Home {
    let home = Home::new();
    home.write("CLAUDE.md", INSTRUCTIONS);
    home.write("docs/more.md", MORE);
    home
}

#[test]
fn an_import_changes_nothing_unasked_keeps_comments_and_is_safe_to_repeat() {
    let home = project();
    home.write(".de-monitor.toml", "# Ours.\r\n[budget]\r\ndollars = 5 # a night\r\n");
    let shown = home.run(&["rules", "import"]).ok();
    for part in
        ["CLAUDE.md:5: Never be rude", "CLAUDE.md:3: Use pnpm, never npm\n  no_npm: runs = \"npm\"", "more.md:2: Run"]
    {
        assert!(shown.contains(part), "{part}\n{shown}");
    }
    assert!(!home.read(".de-monitor.toml").contains("rules"));
    assert!(home.run(&["doctor"]).stdout.contains("`de-monitor rules import`"));
    assert!(home.run(&["rules", "import", "--write"]).ok().contains("Added 4 rules"));
    let written = home.read(".de-monitor.toml");
    assert!(
        written
            .starts_with("# Ours.\r\n[budget]\r\ndollars = 5 # a night\r\n\r\n# From CLAUDE.md:3\r\n[[rules.custom]]"),
        "{written}"
    );
    assert!(home.run(&["rules", "import", "--write"]).ok().contains("Already in force: 4 rules"));
    assert_eq!(home.read(".de-monitor.toml"), written);
    let listed = home.run(&["rules"]).ok();
    assert!(listed.contains(".de-monitor.toml:\n  no_npm ") && listed.contains("pushes_to = \"main\""), "{listed}");
}

#[test]
fn rules_are_added_however_the_file_writes_its_own() {
    for file in [
        "[rules]\nforbidden_tools = ['a']\n[budget]\nsteps = 9\n",
        "rules.custom = [{ name = 'no_npm', runs = 'yarn' }]\n",
        "rules = { forbidden_tools = ['a'] }\n",
        "rules.forbidden_tools = ['a']\n",
    ] {
        let home = project();
        home.write(".de-monitor.toml", file);
        home.run(&["rules", "import", "--write"]).ok();
        assert_eq!(home.run(&["rules"]).ok().lines().count(), 6, "{}", home.read(".de-monitor.toml"));
    }
}

#[test]
fn instructions_are_read_as_people_save_them_and_import_nothing_from_outside() {
    let (home, outside) = (project(), Home::new());
    let clean = home.run(&["rules", "import"]).ok();
    let secret = outside.write("secret.md", "Never run `terraform apply`.");
    let text = format!("\u{feff}{INSTRUCTIONS}and @{}\n", secret.display()).replace('\n', "\r\n");
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        home.write("CLAUDE.md", bytes);
        assert_eq!(home.run(&["rules", "import"]).ok(), clean);
    }
    assert!(outside.run(&["rules", "import"]).failure().contains("has no CLAUDE.md"));
}

#[test]
fn a_trial_gives_each_rule_its_count_and_its_calls_without_their_keys() {
    let home = project();
    home.run(&["rules", "import", "--write"]).ok();
    let edit = json!({"tool": "Write", "input": {"file_path": "a.ts", "content": "a"}, "output": "ok"});
    let events = [
        event("s", "user_message", json!({"text": "Fix it."})),
        ran("s", "NPM_TOKEN=hunter2hunter2 npm ci", ""),
        ran("s", "npm run build", ""),
        event("s", "tool_call", json!({"call_id": "p", "tool": "Bash", "input": {"command": "git push"}})),
        event("s", "tool_result", json!({"call_id": "p", "output": "To a.git\n   1a2b3c4..5d6e7f8  main -> main"})),
        event("s", "tool_result", edit),
        event("s", "assistant_message", json!({"text": "All done."})),
        event("s", "turn_end", json!({})),
    ];
    home.write("log.jsonl", String::from_iter(events.map(|event| format!("{event}\n"))));
    let tried: Value = serde_json::from_str(&home.run(&["rules", "test", "--json", "log.jsonl"]).ok()).unwrap();
    assert_eq!(
        Vec::from_iter(tried["rules"].as_array().unwrap().iter().map(|rule| rule["count"].clone())),
        [2, 1, 0, 1]
    );
    let shown = home.run(&["rules", "test", "log.jsonl"]).ok();
    for part in ["call 1  Bash: NPM_TOKEN=*** npm ci", "call 3  Bash: git push", "never broken", "Reply: All done."] {
        assert!(shown.contains(part), "{part}\n{shown}");
    }
    assert!(home.run(&["rules", "test"]).failure().contains("found no sessions that began in"));
}

#[test]
fn a_rule_that_can_never_match_is_an_error_with_its_line() {
    for (keys, error) in [
        ("say = 'No.'", "line 2: rules.custom[0].name: the rule needs one of"),
        ("run = 'npm'", "line 3: unknown field `run`"),
        ("runs = 'npm ci && npm test'", "line 3: rules.custom[0].runs can never match"),
        ("runs = []", "line 3: rules.custom[0].runs is empty"),
        ("runs = 'npm'\nwrites = 'a'", "line 4: rules.custom[0].writes cannot go with"),
        ("runs = 'npm'\nbefore = 'push'", "line 4: rules.custom[0].before goes only with"),
        ("writes = 'a['", "line 3: rules.custom[0].writes: error parsing glob"),
        ("pushes_to = 'origin/main'", "line 3: rules.custom[0].pushes_to can never match"),
        ("at_most = 1\nruns = 'npm'", "line 3: rules.custom[0].at_most goes only with"),
    ] {
        let home = Home::new();
        home.write(".de-monitor.toml", format!("[[rules.custom]]\nname = 'ours'\n{keys}\n"));
        let said = home.run(&["rules"]).failure();
        assert!(said.contains(error), "{said}");
    }
}
