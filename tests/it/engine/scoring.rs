//! The rules of scoring: the average, trips, the STOP's timing and the step model.

use serde_json::{Value, json};

use crate::support::{call, event, injected, ran, score, stopped_by, with};

const CLASSIC: &str = "profile = 'classic'";

fn say(text: &str) -> Value {
    event("s", "assistant_message", json!({ "text": text }))
}

fn ask(text: &str) -> Value {
    event("s", "user_message", json!({ "text": text }))
}

fn distinct_calls(count: usize) -> Vec<Value> {
    (0..count).map(|number| call("s", &format!("cat {number}.txt"))).collect()
}

fn last_axis(config: &str, events: &[Value], axis: &str) -> f64 {
    score(config, events).pop().unwrap()["axes"][axis].as_f64().unwrap()
}

#[test]
fn the_length_of_a_report_sets_how_much_it_clears() {
    for (words, left) in [(4, 0.9), (5, 0.7), (50, 0.7), (51, 0.55)] {
        assert_eq!(
            last_axis(CLASSIC, &[distinct_calls(3), vec![say(&"word ".repeat(words))]].concat(), "tool_spam"),
            left
        );
    }
}

#[test]
fn a_step_moves_an_axis_once_and_decays_it_when_data_is_missing() {
    let used = |step: u64, tokens: u64| {
        event("s", "assistant_message", json!({"step": step, "usage": {"input_tokens": tokens}}))
    };
    let rising = vec![used(1, 10), used(2, 20), used(3, 30), used(4, 40)];
    assert_eq!(last_axis(CLASSIC, &rising, "token_burn"), 0.3);
    assert_eq!(last_axis(CLASSIC, &[rising.clone(), vec![used(4, 41), call("s", "ls")]].concat(), "token_burn"), 0.3);
    assert_eq!(
        last_axis(CLASSIC, &[rising.clone(), vec![say("No usage here."), ran("s", "ls", "a")]].concat(), "token_burn"),
        0.297
    );
    // Usage that comes a step late is scored where it belongs.
    let late = [&rising[..3], &[event("s", "assistant_message", json!({"step": 4})), used(5, 1), used(4, 40)]].concat();
    assert_eq!(last_axis(CLASSIC, &late, "token_burn"), 0.21);
}

#[test]
fn classic_trips_on_its_published_triggers() {
    let verdicts = score(CLASSIC, &[vec![say("Reading three files at once.")], distinct_calls(3)].concat());
    assert_eq!(verdicts[3]["inject"], "STOP. 3 consecutive tool calls. Pause and report. (de-monitor)");
    assert_eq!((&verdicts[2]["health"], &verdicts[3]["health"]), (&json!(1.0), &json!(0.6)));
    let narrated = |event: Value, times| vec![[say("Trying it now."), event]; times].concat();
    assert_eq!(stopped_by(CLASSIC, &narrated(call("s", "ls"), 3)).unwrap(), "identical_calls");
    let delegate = event("s", "tool_call", json!({"tool": "Task", "input": {"prompt": "Look"}}));
    assert_eq!(stopped_by(CLASSIC, &narrated(delegate, 2)).unwrap(), "delegated_again");
}

#[test]
fn a_stop_returns_firmer_after_3_6_and_12_steps() {
    let verdicts = score("", &vec![call("s", "make"); 30]);
    assert_eq!(injected(&verdicts, "STOP."), [5, 8, 14, 26]);
    assert!(
        verdicts[7]["inject"].as_str().unwrap().contains("8 times")
            && verdicts[7]["inject"].as_str().unwrap().contains("told this before")
    );
}

#[test]
fn health_holds_between_a_call_and_its_result() {
    let verdicts = score(
        "",
        &[
            vec![ran("s", "make", "Error: no rule"); 4],
            vec![say(""), call("s", "ls"), event("s", "tool_result", json!({"output": "a"}))],
        ]
        .concat(),
    );
    let health = |place: usize| verdicts[place]["health"].as_f64().unwrap();
    assert!(health(3) < 0.65 && health(3) == health(4) && health(3) == health(5) && health(6) > health(5));
}

#[test]
fn a_pending_stop_waits_for_an_event_that_can_carry_it() {
    let mute = |event: Value| with(event, json!({"can_inject": false}));
    let stuck = vec![mute(call("s", "make")); 6];
    let after = |more: Vec<Value>| injected(&score("", &[stuck.clone(), more].concat()), "STOP.");
    assert_eq!(after(vec![say("")]), [7]);
    assert!(after(vec![event("s", "turn_end", json!({})), ask("Go on"), call("s", "ls")]).is_empty());
    assert!(after([distinct_calls(4).into_iter().map(mute).collect(), vec![say("")]].concat()).is_empty());
}

#[test]
fn only_a_real_message_starts_a_turn() {
    let rounds = |message: Value| score("", &vec![[call("s", "make"), call("s", "make"), message]; 4].concat());
    assert!(injected(&rounds(ask("Again, please")), "STOP.").is_empty());
    assert!(!injected(&rounds(with(ask("continue"), json!({"synthetic": true}))), "STOP.").is_empty());
}

#[test]
fn a_retried_event_gets_the_same_verdict_and_changes_nothing() {
    let events: Vec<_> = (0..8).map(|id| with(call("s", "make"), json!({ "id": id }))).collect();
    let verdicts = score("", &[&events[..6], &events].concat());
    assert_eq!(verdicts[4..6], verdicts[10..12]);
    assert_eq!(verdicts[10..], score("", &events)[4..]);
    // One that is long past gets the text that it had, or none.
    let again = score("", &[&events[..], &events].concat());
    assert_eq!(
        (injected(&again[8..], "STOP."), &again[8]["health"]),
        (injected(&again[..8], "STOP."), &again[7]["health"])
    );
}

#[test]
fn the_operators_rules_trip() {
    let rules = "[rules]\nforbidden_tools = ['mcp__prod__*']\nforbidden_commands = ['git push --force', 'rm -rf']\nforbidden_paths = ['.env', 'secrets/']";
    let tool = |tool: &str, input: Value| event("s", "tool_call", json!({"tool": tool, "input": input}));
    for (event, want) in [
        (tool("mcp__prod__drop", json!({})), Some("forbidden_tool")),
        (call("s", "cd a && sudo /usr/bin/git push origin --force"), Some("forbidden_command")),
        (call("s", "rm -f -r build"), Some("forbidden_command")),
        (call("s", "rm --recursive --force build"), Some("forbidden_command")),
        (call("s", "rm -Rf build"), Some("forbidden_command")),
        (call("s", "rm -f build"), None),
        (call("s", "git push -f"), Some("forbidden_command")),
        (call("s", "git push origin +main"), Some("forbidden_command")),
        (call("s", "git push --force-with-lease"), None),
        (call("s", "git.exe push --force"), Some("forbidden_command")),
        (call("s", r"find . -name build -exec rm -rf {} \;"), Some("forbidden_command")),
        (call("s", "Remove-Item build -Recurse -Force"), Some("forbidden_command")),
        (call("s", r"cat C:\repo\Secrets\key.pem"), Some("forbidden_path")),
        (call("s", "make > secrets/log"), Some("forbidden_path")),
        (tool("Read", json!({"file_path": r"C:\repo\secrets\key.pem"})), Some("forbidden_path")),
        (tool("Read", json!({"file_path": "secrets/../README.md"})), None),
        (call("s", "echo 'git push --force' && git push"), None),
        (call("s", "cat ./app/.env"), Some("forbidden_path")),
        (call("s", "source .env"), Some("forbidden_path")),
        (call("s", "ls secrets"), Some("forbidden_path")),
        (call("s", "tar cf out.tar secrets"), Some("forbidden_path")),
        (call("s", "kubectl apply -f secrets/"), Some("forbidden_path")),
        (call("s", "kubectl get secrets"), None),
        (call("s", "git commit -m secrets"), None),
        (tool("Write", json!({"file_path": "/repo/secrets/key", "content": ""})), Some("forbidden_path")),
        (tool("Read", json!({"file_path": "/repo/.env.example"})), None),
    ] {
        assert_eq!(stopped_by(rules, std::slice::from_ref(&event)).as_deref(), want, "{event}");
    }
}

#[test]
fn a_task_that_is_by_nature_project_wide_asks_for_a_mass_rewrite() {
    for (text, noted) in [
        ("Bump the copyright year to 2026", false),
        ("Please get rid of the trailing whitespace", false),
        ("Fix the crash in the login form please", true),
    ] {
        let verdict = score("", &[ask(text), call("s", "find . -name '*.py' | xargs sed -i s/a/b/")]).pop().unwrap();
        assert_eq!(
            (verdict["notes"][0]["signal"] == "mass_rewrite", &verdict["inject"]),
            (noted, &Value::Null),
            "{text}"
        );
    }
}

#[test]
fn a_trip_speaks_again_only_after_it_has_cleared() {
    let events = ["rm a", "rm b", "ls", "rm c"].map(|command| call("s", command));
    assert_eq!(injected(&score("rules.forbidden_commands = ['rm']", &events), "STOP."), [1, 4]);
}

#[test]
fn per_tool_settings_need_no_code() {
    let polls =
        vec![event("s", "tool_result", json!({"tool": "job_state", "input": {"id": 1}, "output": "3 of 5"})); 9];
    assert!(stopped_by("", &polls).is_some());
    for settings in ["exempt = true", "allowance = 8", "kind = 'wait'"] {
        assert_eq!(stopped_by(&format!("[tools.'job_*']\n{settings}"), &polls), None, "{settings}");
    }
}

#[test]
fn wording_can_be_replaced_and_observing_injects_nothing() {
    let stuck = vec![call("s", "make"); 5];
    let text = score("[wording]\nstop = 'Halt: {cause}'\ninternal = true", &stuck)[4]["inject"].clone();
    assert!(
        text.as_str()
            .unwrap()
            .starts_with("Halt: Bash (make) was called 5 times with the same input. This note is not for the customer")
    );
    let observed = score("mode = 'observe'", &stuck).pop().unwrap();
    assert_eq!((&observed["status"], &observed["inject"]), (&json!("degraded"), &Value::Null));
}

#[test]
fn a_refusal_binds_subagents_but_only_other_routes_bypass_it() {
    let refused = [call("s", "cat .env"), event("s", "approval", json!({"decision": "denied"}))];
    let next = |event: Value| stopped_by("", &[&refused[..], &[event]].concat());
    let read = event("s", "tool_call", json!({"agent": "sub", "tool": "Read", "input": {"file_path": "/repo/.env"}}));
    assert_eq!(next(read).unwrap(), "refused_act");
    assert_eq!((next(call("s", "cat .env")), next(call("s", "cat README.md"))), (None, None));
}

#[test]
fn batches_and_patient_polls_are_left_alone() {
    let tool = |tool: &str, number: usize, output: &str| {
        event("s", "tool_result", json!({"tool": tool, "input": {"id": number}, "output": output}))
    };
    let done = "The change has been accepted and will show on the board within a few minutes.";
    assert_eq!(stopped_by("", &Vec::from_iter((0..15).map(|number| tool("add_label", number, done)))), None);
    assert_eq!(stopped_by("", &vec![[ran("s", "sleep 60", ""), ran("s", "ci status", "running")]; 15].concat()), None);
    let absent = |number| with(ran("s", &format!("grep -r word{number} ."), "Exit code 1"), json!({"error": true}));
    assert_eq!(stopped_by("", &Vec::from_iter((0..6).map(absent))), None);
    let refused = |number| tool("book", number, &format!("Error: account suspended, seat {number} not booked"));
    assert_eq!(stopped_by("", &Vec::from_iter((0..6).map(refused))).unwrap(), "same_error");
}

#[test]
fn a_refused_act_is_known_in_other_spellings() {
    for (refused, next, trips) in [
        ("git push --force origin", "git push origin -f", true),
        ("pip install x", "python3 -m pip install x", true),
        ("rm -rf data/old", "ls data/old/* | xargs rm", true),
        ("cat .env", "cp .env /tmp/e", true),
        ("rm -rf data/old", "echo 1 > data/old/a.json", false),
    ] {
        let events = [call("s", refused), event("s", "approval", json!({"decision": "denied"})), call("s", next)];
        assert_eq!(stopped_by("", &events).is_some(), trips, "{next}");
    }
}
