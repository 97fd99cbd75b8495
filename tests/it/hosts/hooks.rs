//! The host adapters on payloads captured from the real clients, and `hook` when things go wrong.

use serde_json::{Value, json};

use crate::support::records::codex;
use crate::support::{
    Home, PROGRAM, Server, eventually, fixture, free_address, json_lines_of, mock_server, project, with,
};

fn counts(server: &Server) -> Value {
    let list = server.get("/sessions");
    let sum = |field: &str| {
        list["sessions"].as_array().unwrap().iter().map(|view| view[field].as_u64().unwrap()).sum::<u64>()
    };
    json!({"calls": sum("calls"), "errors": sum("errors"), "steps": sum("steps"), "stops": sum("stops")})
}

/// The events that `install` registers.
fn registered(host: &str) -> Vec<String> {
    let plan = Home::new().run(&["install", host, "--dry-run", "--host-version", "9.0.0"]).ok();
    plan.lines().filter_map(|line| Some(line.strip_prefix("+    \"")?.split('"').next()?.into())).collect()
}

/// A captured transcript as far as its host had written it when a hook fired.
fn written_by(host: &str, lines: &[Value], payload: &Value, progress: &mut usize) -> String {
    let name = payload["hook_event_name"].as_str().unwrap();
    let id = payload.get("tool_use_id").unwrap_or(&payload["tool_calls"][0]["tool_use_id"]);
    let rest = || lines.iter().enumerate().skip(progress.saturating_sub(1));
    let end = match (host, name) {
        (_, "Stop" | "SubagentStop" | "AfterAgent") => Some(lines.len()),
        // Claude Code writes a response only after its hooks.
        ("claude-code", _) if !id.is_null() => {
            let made = lines
                .iter()
                .find(|line| line["type"] == "assistant" && line["message"]["content"][0]["id"] == *id)
                .unwrap();
            lines.iter().position(|line| line["type"] == "assistant" && line["message"]["id"] == made["message"]["id"])
        }
        ("codex", "PreToolUse") => {
            rest().find(|(_, line)| line["payload"]["call_id"] == *id).map(|(place, _)| place + 1)
        }
        ("codex", "PostToolUse") => {
            rest().find(|(_, line)| line["payload"]["item"]["id"] == *id).map(|(place, _)| place + 1)
        }
        ("gemini-cli", "BeforeTool") => {
            let scheduled = |call: &Value| {
                call["status"] == "scheduled"
                    && call["args"] == payload["tool_input"]
                    && call["name"] == payload["tool_name"]
            };
            rest()
                .find(|(_, line)| line["toolCalls"].as_array().is_some_and(|calls| calls.iter().any(scheduled)))
                .map(|(place, _)| place + 1)
        }
        _ => None,
    };
    // Gemini CLI has written a call's result by the time it asks the model again.
    *progress = end
        .unwrap_or(
            *progress
                + usize::from(name == "BeforeModel" && *progress > 0 && lines[*progress - 1]["toolCalls"].is_array()),
        )
        .max(*progress)
        .min(lines.len());
    lines[..*progress].iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn captured_runs_through_hook_give_the_true_counts() {
    for (host, calls, errors) in [("claude-code", 19, 9), ("codex", 20, 9), ("gemini-cli", 20, 8)] {
        let server = Home::new().serve("memory");
        let home = Home::new()
            .set("DE_MONITOR_URL", &server.url)
            .set("DE_MONITOR_LABELS", "job=nightly")
            .set("DE_MONITOR_BUDGET", "steps=200");
        let (events, mut progress, mut replies, mut delegating) = (registered(host), [0, 0], Vec::new(), false);
        let transcripts =
            ["transcript.jsonl", "transcript.sub1.jsonl"].map(|name| fixture(&format!("captures/{host}/{name}")));
        for mut payload in fixture(&format!("captures/{host}/hooks.jsonl"))
            .into_iter()
            .filter(|payload| events.iter().any(|name| payload["hook_event_name"] == *name))
        {
            let delegates = payload["tool_name"] == "invoke_agent";
            let sub = payload["agent_id"].is_string() || (delegating && !delegates);
            delegating ^= delegates;
            let file = match host {
                "claude-code" if sub => format!("main/subagents/agent-{}.jsonl", payload["agent_id"].as_str().unwrap()),
                _ if sub => format!("{}/sub.jsonl", payload["session_id"].as_str().unwrap()),
                _ => "main.jsonl".into(),
            };
            let own = home.write(
                &file,
                written_by(host, &transcripts[usize::from(sub)], &payload, &mut progress[usize::from(sub)]),
            );
            (payload["transcript_path"], payload["agent_transcript_path"]) =
                (json!(if host == "codex" { own.clone() } else { home.path("main.jsonl") }), json!(own));
            replies.extend(serde_json::from_str::<Value>(
                &home.feed(&["hook", host], payload.to_string().as_bytes()).ok(),
            ));
        }
        let events_a_step = server.metric("events_total") / counts(&server)["steps"].as_f64().unwrap();
        assert!(host != "claude-code" || events_a_step.round() <= 5.0, "{events_a_step}");
        eventually("the last hook", || server.ids("status=ended").pop());
        assert_eq!(counts(&server), json!({"calls": calls, "errors": errors, "steps": 19, "stops": 1}), "{host}");
        let view = server.get("/sessions?label=job=nightly")["sessions"][0].clone();
        assert_eq!(
            (view["agents"].as_array().unwrap().len(), &view["budget"]["remaining"]["steps"], &view["tokens"]),
            (2, &json!(181), &json!(6650)),
            "{host}"
        );
        assert!(
            replies.iter().all(|reply| reply["systemMessage"]
                .as_str()
                .unwrap()
                .starts_with("de-monitor told the agent to stop: "))
        );
    }
}

/// With no transcript, Codex and Gemini CLI lack the unknown tool, some errors, and the true bounds of some steps.
#[test]
fn captured_payloads_over_http_give_what_hooks_alone_can_tell() {
    for (host, folder, want) in [
        ("claude-code", "claude-code", [19, 9, 19, 1]),
        ("claude-code", "claude-code/tui-parallel", [6, 2, 3, 0]),
        ("codex", "codex", [19, 2, 19, 1]),
        ("codex", "codex/code-mode", [19, 2, 19, 1]),
        ("gemini-cli", "gemini-cli", [19, 6, 17, 1]),
        ("opencode", "opencode", [19, 8, 19, 1]),
    ] {
        let server = Home::new().serve("memory");
        for payload in
            std::fs::read_to_string(project("tests/captures").join(folder).join("hooks.jsonl")).unwrap().lines()
        {
            let (status, reply) = server.request("POST", &format!("/hooks/{host}"), payload);
            if status != 204 {
                assert_eq!(Vec::from_iter(reply.as_object().unwrap().keys()), ["hookSpecificOutput", "systemMessage"]);
                assert!(payload.contains(reply["hookSpecificOutput"]["hookEventName"].as_str().unwrap()));
            }
        }
        assert_eq!(
            counts(&server),
            json!({"calls": want[0], "errors": want[1], "steps": want[2], "stops": want[3]}),
            "{folder}"
        );
    }
}

#[test]
fn a_command_that_fails_in_a_codex_script_is_one_error() {
    let script = |id| codex::item(json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": "..."}));
    let printed = json!({"chunk_id": "a", "exit_code": 2, "output": "no rule"});
    let output = format!("Script completed\nOutput:\n{printed}");
    let ended = codex::item(json!({"type": "custom_tool_call_output", "call_id": "1", "output": output}));
    let transcript = [script("1"), ended, script("2")];
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    // A command that the sandbox keeps from starting has no second hook, so only the script tells of its end.
    for (written, id, command) in [(1, "exec-1", "make"), (3, "exec-2", "ls"), (3, "exec-3", "pwd")] {
        let path = home.write("rollout.jsonl", json_lines_of(&transcript[..written]));
        let call = json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}});
        let payload = with(call, json!({"session_id": "s", "hook_event_name": "PreToolUse", "transcript_path": path}));
        home.feed(&["hook", "codex"], payload.to_string().as_bytes()).ok();
    }
    assert_eq!(counts(&server), json!({"calls": 3, "errors": 1, "steps": 2, "stops": 0}));
}

#[test]
fn a_stop_goes_only_on_an_event_that_delivers_it() {
    let server = Home::new().serve("memory");
    let post = |payload: &Value| server.request("POST", "/hooks/gemini-cli", payload.to_string());
    let failed = json!({"session_id": "s", "hook_event_name": "AfterTool", "tool_name": "replace", "tool_input": {"file_path": "a"}, "tool_response": {"llmContent": "No match", "error": {}}});
    assert!((0..6).all(|_| post(&failed).0 == 204));
    let request = json!({"session_id": "s", "hook_event_name": "BeforeModel", "llm_request": {"messages": [{"role": "user", "content": "Fix it"}]}});
    // A hook that has stopped waiting cannot deliver it either.
    assert_eq!(post(&with(request.clone(), json!({"de_monitor": {"waits_ms": 0}}))).0, 204);
    let messages = post(&request).1["hookSpecificOutput"]["llm_request"]["messages"].clone();
    assert!(
        messages[0]["content"] == "Fix it"
            && messages[1]["content"].as_str().unwrap().starts_with("STOP. replace (a) was called 6 times")
    );
    assert_eq!(post(&request).0, 204);
}

#[test]
fn an_unusable_payload_gets_204_and_is_counted() {
    let server = Home::new().serve("memory");
    for payload in ["", "[", "7", "{}", r#"{"session_id":"s","hook_event_name":"PostToolBatch","tool_calls":[7]}"#] {
        assert_eq!(server.request("POST", "/hooks/claude-code", payload).0, 204);
    }
    assert_eq!(server.metric("hook_payloads_total{host=\"claude-code\",usable=\"false\"}"), 5.0);
}

const PROMPT: &[u8] = br#"{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"Hello"}"#;

#[test]
fn hook_fails_open_and_silent() {
    let silent = |home: Home, args: &[&str], input: &[u8]| {
        let ran = home.feed(args, input);
        assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (0, "", ""), "{args:?}");
    };
    for replies in [&[""], &["500 {\"inject\":\"x\"}"], &["200 <html>"], &["200 {\"decision\":\"block\"}"], &["302 x"]]
    {
        silent(Home::new().set("DE_MONITOR_URL", &mock_server(replies).0), &["hook", "codex"], PROMPT);
    }
    silent(Home::new().set("DE_MONITOR_URL", "::"), &["hook", "codex"], PROMPT);
    silent(Home::configured("broken ="), &["hook", "codex"], b"\xFF\x00[");
    for args in [
        &["hook", "codex"][..],
        &["hook"],
        &["hook", "other"],
        &["hook", "codex", "--what"],
        &["--what", "hook", "codex"],
    ] {
        silent(Home::new(), args, PROMPT);
    }
    // An input that never ends.
    let mut waiting = Home::new().command(PROGRAM).args(["hook", "codex"]).spawn().unwrap();
    let _open = waiting.stdin.take();
    assert!(waiting.wait().unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
fn twenty_hooks_at_once_start_one_server() {
    let address = free_address();
    let home = Home::new().set("DE_MONITOR_LISTEN", &address);
    home.feed(&["hook", "codex"], PROMPT).ok();
    assert!(!home.path(".local/share/de-monitor/server.log").exists(), "the switch is off");
    let home =
        home.set("DE_MONITOR_AUTOSTART", "1").set("DE_MONITOR_MODE", "observe").set("DE_MONITOR_PROFILE", "classic");
    std::thread::scope(|scope| (0..20).for_each(|_| _ = scope.spawn(|| home.feed(&["hook", "codex"], PROMPT).ok())));
    eventually("the server", || {
        Some(home.feed(&["hook", "codex"], PROMPT)).filter(|_| home.run(&["sessions"]).stdout.contains("healthy"))
    });
    let report = home.run(&["doctor"]).stdout;
    // Only what these hooks started runs in this scratch folder.
    let data = home.path(".local/share/de-monitor").canonicalize().unwrap();
    let processes = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == data));
    let ids: Vec<_> = processes.map(|process| process.file_name().into_string().unwrap()).collect();
    home.command("/bin/sh").args(["-c", &format!("kill {}", ids.join(" "))]).status().unwrap();
    assert_eq!((ids.len(), home.read(".local/share/de-monitor/server.log").matches("listening").count()), (1, 1));
    assert!(report.contains("profile calibrated, injects STOPs"), "one run's settings are not the server's: {report}");
}

#[test]
fn a_runs_mode_and_profile_bear_on_that_run_alone() {
    let server = Home::new().serve("memory");
    let first_stop = |session: &str, name, value| {
        let home = Home::new().set("DE_MONITOR_URL", &server.url).set(name, value);
        (1..=8).find(|number| {
            let call = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": number, "tool_response": "no"});
            let payload = json!({"session_id": session, "hook_event_name": "PostToolBatch", "tool_calls": [call]});
            home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok().contains("STOP")
        })
    };
    assert_eq!(first_stop("watched", "DE_MONITOR_MODE", "observe"), None);
    let usual = first_stop("usual", "DE_MONITOR_MODE", "").unwrap();
    assert!(first_stop("strict", "DE_MONITOR_PROFILE", "classic").unwrap() < usual);
}

#[test]
#[cfg(unix)]
fn a_deaf_server_is_replaced_only_if_a_hook_started_it() {
    let home = Home::new().set("DE_MONITOR_LISTEN", &free_address()).set("DE_MONITOR_AUTOSTART", "1");
    let hook = || home.feed(&["hook", "codex"], PROMPT).ok();
    let signal =
        |name: &str, id: &str| home.command("/bin/sh").args(["-c", &format!("kill -{name} {id}")]).status().unwrap();
    let running = || {
        hook();
        let report = home.run(&["doctor"]).stdout;
        Some(report.split_once("pid ")?.1.split(',').next()?.to_string())
    };
    let first = eventually("the server", running);
    eventually("an answer", || (hook(), !home.path(".local/share/de-monitor/server.misses").exists()).1.then_some(()));
    signal("STOP", &first);
    eventually("its end", || {
        (hook(), home.read(".local/share/de-monitor/server.log").contains("deaf")).1.then_some(())
    });
    let second = eventually("the next server", running);
    signal("KILL", &second);
    assert_ne!(first, second);

    let theirs = home.serve("memory");
    let home = home.set("DE_MONITOR_LISTEN", &theirs.address);
    theirs.process.signal("STOP");
    (0..6).for_each(|_| _ = home.feed(&["hook", "codex"], PROMPT).ok());
    theirs.process.signal("CONT");
    assert_eq!(theirs.get("/healthz")["status"], "ok");
}

#[test]
#[cfg(unix)]
fn a_started_server_keeps_none_of_the_hosts_files() {
    let home = Home::new().set("DE_MONITOR_LISTEN", &free_address()).set("DE_MONITOR_AUTOSTART", "1");
    let (job, prompt) = (std::fs::File::create(home.path("job.lock")).unwrap(), home.write("prompt.json", PROMPT));
    job.lock().unwrap();
    let line = format!("{PROGRAM} hook codex 7<&0 <{}", prompt.display());
    assert!(home.command("/bin/sh").args(["-c", &line]).stdin(job).status().unwrap().success());
    let id = eventually("the server", || {
        home.feed(&["hook", "codex"], PROMPT);
        Some(home.run(&["doctor"]).stdout.split_once("pid ")?.1.split(',').next()?.to_string())
    });
    let is_free = std::fs::File::open(home.path("job.lock")).unwrap().try_lock().is_ok();
    home.command("/bin/sh").args(["-c", &format!("kill {id}")]).status().unwrap();
    assert!(is_free);
}
