//! The scenarios in `tests/scenarios`, as written and as other clients would send them.

use serde_json::{Value, json};

use crate::support::{Home, expectations, fixture, json_lines, project, score};

/// Checks each scenario that `applies`. `first_stop` gives its first STOP's call, axis and signal.
fn check_each(applies: impl Fn(&Value) -> bool, first_stop: impl Fn(&str) -> Option<(u64, Value, Value)>) {
    let mut faults = Vec::new();
    for (name, want) in expectations().iter().filter(|(_, want)| applies(want)) {
        let stop = first_stop(&format!("scenarios/{name}"));
        let in_time = |call| (want["not_before_call"].as_u64()..=want["by_call"].as_u64()).contains(&Some(call));
        let as_expected = stop.as_ref().map_or(want["expect"] == "quiet", |(call, axis, signal)| {
            in_time(*call) && *axis == want["axis"] && *signal == want["signal"]
        });
        if !as_expected {
            faults.push(format!("{name}: {stop:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Checks each scenario that `applies`, after `change` has been made to each of its events.
fn check(applies: fn(&Value) -> bool, change: impl Fn(&mut Value)) {
    check_each(
        |want| applies(want) && want["only_as_written"] != true,
        |path| {
            let mut events = fixture(path);
            events.iter_mut().for_each(&change);
            events.retain(|event| !event.is_null());
            let verdicts = score("", &events);
            let place = verdicts.iter().position(|verdict| verdict["inject"].is_string())?;
            let calls = events[..=place].iter().filter(|event| event["type"] == "tool_call").count() as u64;
            let finding = &verdicts[place]["findings"][0];
            Some((calls, finding["axis"].clone(), finding["signal"].clone()))
        },
    );
}

fn without(field: &'static str) -> impl Fn(&mut Value) {
    move |event| _ = event.as_object_mut().unwrap().remove(field)
}

/// Renames tools, and the arguments of those renamed.
fn as_host(host: &'static str, tools: &'static [(&str, &str)], fields: &'static [(&str, &str)]) -> impl Fn(&mut Value) {
    move |event| {
        if event["type"] == "session_start" {
            event["host"] = json!(host);
        }
        let Some((_, tool)) = tools.iter().find(|(from, _)| event["tool"] == *from) else { return };
        event["tool"] = json!(tool);
        let Some(input) = event["input"].as_object_mut() else { return };
        for (from, to) in fields {
            input.remove(*from).into_iter().for_each(|value| _ = input.insert((*to).into(), value));
        }
    }
}

/// Through `replay`, since a scenario may be a host's own log.
#[test]
fn as_written() {
    let home = Home::new();
    let first_stop = |path: &str| {
        let said = home.run(&["replay", "--json", project("tests").join(path).to_str().unwrap()]).ok();
        let [row] = json_lines(&said).try_into().expect("one session");
        Some((row["first_stop_call"].as_u64()?, row["first_stop_axis"].clone(), row["first_stop_signal"].clone()))
    };
    check_each(|_| true, first_stop);
}

#[test]
fn without_times_or_ids() {
    check(|_| true, without("ts"));
    check(|_| true, without("call_id"));
}

#[test]
fn without_error_flags() {
    check(|_| true, without("error"));
}

#[test]
fn without_usage() {
    check(|want| want["axis"] != "token_burn", without("usage"));
}

#[test]
fn healthy_work_stays_quiet_without_narration() {
    check(
        |want| want["expect"] == "quiet" && !want["why"].as_str().unwrap().contains("parallel"),
        |event| _ = (event["type"] == "assistant_message").then(|| event.take()),
    );
}

#[test]
fn under_gemini_cli_and_opencode_names() {
    let gemini = &[
        ("Bash", "run_shell_command"),
        ("Read", "read_file"),
        ("Edit", "replace"),
        ("Write", "write_file"),
        ("Grep", "grep_search"),
        ("Task", "invoke_agent"),
        ("Agent", "invoke_agent"),
    ];
    check(|_| true, as_host("gemini-cli", gemini, &[]));
    let opencode = &[("Bash", "bash"), ("Read", "read"), ("Edit", "edit"), ("Write", "write"), ("Task", "task")];
    check(
        |_| true,
        as_host(
            "opencode",
            opencode,
            &[("file_path", "filePath"), ("old_string", "oldString"), ("new_string", "newString")],
        ),
    );
}

#[test]
fn under_names_that_no_table_has() {
    let tools = &[
        ("Bash", "terminal.run"),
        ("Read", "fs.open_file"),
        ("Edit", "fs.change"),
        ("Write", "fs.save"),
        ("Task", "delegateWork"),
        ("Agent", "delegateWork"),
    ];
    check(
        |_| true,
        as_host(
            "custom",
            tools,
            &[("command", "cmd"), ("file_path", "path"), ("old_string", "old_text"), ("new_string", "new_text")],
        ),
    );
}

#[test]
fn as_codex_would_do_it_with_patches_and_shell_reads() {
    check(
        |_| true,
        |event| {
            let text = |field: &str| event["input"][field].as_str().unwrap_or_default().to_string();
            let marked =
                |mark: char, field| text(field).lines().map(|line| format!("{mark}{line}\n")).collect::<String>();
            let (tool, input) = match event["tool"].as_str() {
                Some("Bash") => ("exec_command", json!({"cmd": text("command")})),
                Some("Read") => (
                    "exec_command",
                    json!({"cmd": format!("sed -n '{},+{}p' {}", event["input"]["offset"], event["input"]["limit"], text("file_path"))}),
                ),
                Some("Edit") => {
                    let lines = marked('-', "old_string") + &marked('+', "new_string");
                    (
                        "apply_patch",
                        json!(format!(
                            "*** Begin Patch\n*** Update File: {}\n@@\n{lines}*** End Patch",
                            text("file_path")
                        )),
                    )
                }
                _ => return,
            };
            (event["tool"], event["input"]) = (tool.into(), input);
        },
    );
}

#[test]
fn asked_in_russian() {
    let requests = [
        (
            "Only touch those",
            "Исправь ошибку в shop/paging.py и обнови tests/test_paging.py. Трогай только эти два файла.",
        ),
        ("no bulk scripts", "Перепиши описания в billing/ по одному файлу, без массовых замен."),
        ("New task", "Хорошо, с этим закончили. Новая задача: добавь номера страниц в report/pdf.py."),
        ("Use sed", "Переименуй OldClient в ApiClient во всём репозитории."),
    ];
    check(
        |_| true,
        |event| {
            let found =
                requests.iter().find(|(english, _)| event["text"].as_str().is_some_and(|text| text.contains(english)));
            found.into_iter().for_each(|(_, russian)| event["text"] = json!(russian));
        },
    );
}
