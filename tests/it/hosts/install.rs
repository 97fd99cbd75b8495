//! `install`, `uninstall` and `doctor`.
#![cfg(unix)]

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Home, PROGRAM, eventually, project};

const FILES: [(&str, &str, &str); 9] = [
    ("cline", ".cline/plugins/de-monitor.js", ".cline/plugins/de-monitor.js"),
    ("cursor", ".cursor/hooks.json", ".cursor/hooks.json"),
    ("claude-code", ".claude/settings.json", ".claude/settings.json"),
    ("codex", ".codex/hooks.json", ".codex/hooks.json"),
    ("copilot-cli", ".copilot/hooks/de-monitor.json", ".github/hooks/de-monitor.json"),
    ("pi", ".pi/agent/extensions/de-monitor.js", ".pi/extensions/de-monitor.js"),
    ("qwen-code", ".qwen/settings.json", ".qwen/settings.json"),
    ("gemini-cli", ".gemini/settings.json", ".gemini/settings.json"),
    ("opencode", ".config/opencode/plugins/de-monitor.js", ".opencode/plugins/de-monitor.js"),
];

#[test]
fn each_host_is_wired_and_unwired_for_the_user_or_a_project() {
    for (host, flags, file) in
        FILES.iter().flat_map(|(host, user, project)| [(*host, vec![], *user), (*host, vec!["--project"], *project)])
    {
        let home = if flags.is_empty() { Home::new() } else { Home::new().set("HOME", "/nonexistent") };
        let run = |command, more: &[&str]| home.run(&[&[command, host], &flags[..], more].concat()).ok();
        assert!(run("install", &["--dry-run"]).contains(PROGRAM) && !home.path(file).exists());
        assert!(run("install", &[]).contains("Your step: "));
        let wired = home.read(file);
        assert!(
            run("install", &[]).contains("already wired")
                && run("uninstall", &["--dry-run"]).starts_with("Would change")
        );
        assert_eq!(home.read(file), wired);
        run("uninstall", &[]);
        assert!(!std::fs::read_to_string(home.path(file)).unwrap_or_default().contains("hook"));
        assert!(run("uninstall", &[]).contains("is not wired"));
    }
}

#[test]
fn the_installed_command_is_harmless_once_the_program_is_gone() {
    let home = Home::new();
    assert!(home.run(&["install", "codex"]).ok().contains("trust"));
    let settings: Value = serde_json::from_str(&home.read(".codex/hooks.json")).unwrap();
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .replace(PROGRAM, "/gone/de-monitor");
    let output = home.command("/bin/sh").args(["-c", &command]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
}

#[test]
fn a_linked_file_stays_linked_and_a_broken_one_untouched() {
    let home = Home::new();
    let real = home.write("dotfiles/claude.json", "{\"model\": \"x\"}");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::create_dir(home.path(".claude")).unwrap();
    symlink(&real, home.path(".claude/settings.json")).unwrap();
    home.run(&["install", "claude-code"]).ok();
    assert!(
        home.path(".claude/settings.json").is_symlink() && home.read("dotfiles/claude.json").contains("PreToolUse")
    );
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    home.write(".codex/hooks.json", "{\n\"hooks\": ,}");
    let error = home.run(&["install", "codex"]).failure();
    assert!(error.contains("left untouched") && error.contains("line 2"), "{error}");
    assert_eq!(home.read(".codex/hooks.json"), "{\n\"hooks\": ,}");
}

#[test]
fn doctor_says_what_is_wrong_and_what_to_do() {
    let home = Home::new();
    let report = home.run(&["doctor"]);
    assert!(
        report.code == 1 && report.stdout.contains("not running") && report.stdout.contains("`de-monitor install`")
    );
    let server = home.serve("memory");
    let home = home.set("DE_MONITOR_URL", &server.url);
    home.run(&["install", "codex"]).ok();
    let report = home.run(&["doctor"]);
    assert!(report.code == 1 && report.stdout.contains("does not trust the hooks"), "{}", report.stdout);
    server.request(
        "POST",
        "/hooks/codex",
        json!({"session_id": "s", "hook_event_name": "UserPromptSubmit"}).to_string(),
    );
    let report = home.run(&["doctor"]).ok();
    assert!(report.contains("last heard") && report.contains("All is well"), "{report}");
    home.write(".config/de-monitor/config.toml", "mode = 'observe'");
    let report = eventually("the new mode", || {
        Some(home.run(&["doctor"]).ok()).filter(|report| report.contains("only observes"))
    });
    assert!(report.contains("All is well"), "{report}");
    let home = home.set("DE_MONITOR_LABELS", "nightly");
    assert!(home.run(&["doctor"]).stdout.contains("DE_MONITOR_LABELS must be pairs"));
    home.write(".codex/hooks.json", home.read(".codex/hooks.json").replace(PROGRAM, "/gone/de-monitor"));
    assert!(home.run(&["doctor"]).stdout.contains("/gone/de-monitor, which is gone"));
}

/// Puts a program on the PATH that answers `--version` so.
fn with_program(home: Home, name: &str, answer: &str) -> Home {
    // Written by a shell, as a file that this process has held open for writing may be too busy to run.
    let script = format!("mkdir -p bin; printf '#!/bin/sh\\necho \"{answer}\"\\n' >bin/{name}; chmod +x bin/{name}");
    assert!(home.command("/bin/sh").env("PATH", "/usr/bin:/bin").args(["-c", &script]).status().unwrap().success());
    let folder = home.path("bin");
    home.set("PATH", folder.to_str().unwrap())
}

#[test]
fn with_no_host_and_no_terminal_install_says_what_to_run() {
    assert!(Home::new().run(&["install"]).ok().contains("Found no agent host"));
    let home = with_program(with_program(Home::new(), "qwen", "0.24.4"), "openclaw", "OpenClaw 2026.9.6");
    // This one is known by its logs alone.
    home.write(".copilot/session-state/s/events.jsonl", "");
    home.run(&["install", "qwen-code"]).ok();
    let offered = |flags: &[&str]| {
        let said = home.feed(&[&["install"], flags].concat(), b"y\ny\n").ok();
        assert!(said.contains("Qwen Code is already wired"), "{said}");
        Vec::from_iter(said.lines().filter_map(|line| Some(line.split_once("de-monitor install ")?.1.to_string())))
    };
    assert_eq!(offered(&[]), ["copilot-cli", "openclaw"]);
    assert_eq!(offered(&["--project"]), ["copilot-cli --project"]);
    assert!(!home.path(".copilot/hooks").exists() && !home.path(".openclaw").exists());
}

#[test]
fn install_writes_only_the_events_that_the_hosts_version_knows() {
    let late = ["PostCompact", "StopFailure", "PostToolBatch", "Interrupt"];
    let mut home = Home::new();
    for (answer, known) in
        [("2.1.335 (Claude Code)", 4), ("2.1.334", 3), ("2.1.117", 2), ("2.1.77", 1), ("2.1.75", 0), ("Hello", 0)]
    {
        home = with_program(home, "claude", answer);
        let ran = home.run(&["install", "claude-code"]);
        assert_eq!(ran.stderr.contains("--host-version"), answer == "Hello", "{}", ran.stderr);
        let settings = home.read(".claude/settings.json");
        assert_eq!(Vec::from_iter(late.into_iter().filter(|event| settings.contains(event))), late[..known]);
        assert_eq!(settings.contains("PostToolUseFailure"), known < 3);
    }
    let home = with_program(Home::new(), "claude", "2.0.77");
    assert!(home.run(&["install", "claude-code"]).failure().contains("version 2.0.77, and the hooks need 2.1.0"));
    assert!(!home.path(".claude").exists());
}

#[test]
fn doctor_notices_that_the_hosts_version_has_changed() {
    let server = Home::new().serve("memory");
    let mut home = Home::new().set("DE_MONITOR_URL", &server.url);
    home.run(&["install", "claude-code", "--host-version", "2.1.200"]).ok();
    for (version, code, want) in [
        ("2.1.201", 0, "wired in"),
        ("2.1.100", 1, "2.1.100 does not know PostToolBatch"),
        ("2.1.358", 0, "2.1.358 has hooks that tell more"),
        ("1.0.3", 1, "uninstall claude-code"),
        ("Hello", 0, "not checked against its version"),
    ] {
        home = with_program(home, "claude", version);
        let report = home.run(&["doctor"]);
        assert!(report.code == code && report.stdout.contains(want), "{version}: {}", report.stdout);
    }
}

#[test]
fn doctor_goes_by_the_file_that_has_the_last_word_on_a_switch() {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    home.write(".claude/settings.json", "{\"disableAllHooks\": true}");
    home.run(&["install", "claude-code"]).ok();
    assert!(home.run(&["doctor"]).stdout.contains("sets disableAllHooks to true"));
    home.write(".claude/settings.local.json", "{\"disableAllHooks\": false}");
    assert!(!home.run(&["doctor"]).ok().contains("disableAllHooks"));
    let disabled = json!({"hooksConfig": {"disabled": [format!("{PROGRAM} hook gemini-cli 2>/dev/null || true")]}});
    home.write(".gemini/settings.json", format!("// mine\n{disabled}"));
    home.run(&["install", "gemini-cli"]).ok();
    assert!(home.run(&["doctor"]).stdout.contains("lists the hooks as disabled"));
}

#[test]
fn a_replayed_session_is_no_word_from_the_hooks() {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    home.run(&["install", "claude-code"]).ok();
    let replayed = |id| json!({"session": id, "type": "session_start", "host": "claude-code", "replayed": true});
    let log = project("tests/captures/claude-code/transcript.jsonl");
    home.run(&["replay", log.to_str().unwrap(), "--to", &server.url]).ok();
    assert!(home.run(&["doctor"]).ok().contains("never heard"));
    server.request("POST", "/hooks/claude-code", json!({"session_id": "s", "hook_event_name": "Stop"}).to_string());
    server.post_all(&Vec::from_iter((0..150).map(replayed)));
    assert!(home.run(&["doctor"]).ok().contains("last heard"));
}

#[test]
fn gemini_is_asked_for_every_variable_that_the_docs_give_for_hooks() {
    let home = Home::new();
    home.run(&["install", "gemini-cli"]).ok();
    let settings: Value = serde_json::from_str(&home.read(".gemini/settings.json")).unwrap();
    let page = std::fs::read_to_string(project("docs/hooks.md")).unwrap();
    let words = page.split(|letter: char| !letter.is_ascii_uppercase() && letter != '_');
    for name in words.filter(|word| word.starts_with("DE_MONITOR_")) {
        assert_eq!(settings["hooks"]["AfterTool"][0]["hooks"][0]["env"][name], format!("${{{name}}}"));
    }
}

const OPENCLAW_CONFIG: &str = ".openclaw/openclaw.json";
const OPENCLAW_PLUGIN: &str = ".openclaw/extensions/de-monitor";

#[test]
fn the_users_settings_survive_install_and_come_back_byte_for_byte() {
    let qwen = "{\n  // mine\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}\n    ]\n  }\n}\n";
    let json5 = "// mine\n{\n  gateway: { port: 0x50, name: 'a' },\n}\n";
    let others =
        "{\n  \"plugins\": {\n    \"allow\": [\"mine\"],\n    \"entries\": {\n      \"mine\": {}\n    }\n  }\n}\n";
    for (host, file, clean) in [
        ("qwen-code", ".qwen/settings.json", qwen),
        ("openclaw", OPENCLAW_CONFIG, json5),
        ("openclaw", OPENCLAW_CONFIG, others),
    ] {
        for theirs in [clean.into(), format!("\u{FEFF}{}", clean.replace('\n', "\r\n"))] {
            let home = Home::new();
            home.write(file, &theirs);
            home.run(&["install", host]).ok();
            let wired = home.read(file);
            assert!(wired.contains("mine") && wired.contains("de-monitor"), "{wired}");
            assert!(home.run(&["install", host]).ok().contains("already wired"));
            home.run(&["uninstall", host]).ok();
            assert_eq!(home.read(file), theirs);
            assert!(!home.path(OPENCLAW_PLUGIN).exists());
        }
    }
}

#[test]
fn openclaws_list_of_allowed_plugins_keeps_its_meaning() {
    for (theirs, wired, unwired) in [
        (json!([]), json!([]), json!([])),
        (json!(["mine"]), json!(["mine", "de-monitor"]), json!(["mine"])),
        (json!(["de-monitor"]), json!(["de-monitor"]), json!(["de-monitor"])),
    ] {
        let home = Home::new();
        home.write(OPENCLAW_CONFIG, json!({"plugins": {"allow": theirs}}).to_string());
        let plugins_after = |command| {
            home.run(&[command, "openclaw"]).ok();
            serde_json::from_str::<Value>(&home.read(OPENCLAW_CONFIG)).unwrap()["plugins"].take()
        };
        assert_eq!(plugins_after("install")["allow"], wired);
        assert_eq!(plugins_after("uninstall"), json!({"allow": unwired}));
    }
}

#[test]
fn openclaw_is_wired_wholly_or_not_at_all() {
    let home = Home::new();
    assert!(home.run(&["install", "openclaw", "--project"]).failure().contains("no settings for one project"));
    home.write(OPENCLAW_CONFIG, "{ plugins: [] }");
    assert!(home.run(&["install", "openclaw"]).failure().contains("`plugins` is not an object"));
    assert!(!home.path(OPENCLAW_PLUGIN).exists());
}

#[test]
fn a_file_of_the_users_in_the_place_of_ours_is_left_alone() {
    let hooks = json!({"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": "mine"}]}}).to_string();
    for (host, file, theirs) in [
        ("copilot-cli", ".copilot/hooks/de-monitor.json", hooks.as_str()),
        ("pi", ".pi/agent/extensions/de-monitor.js", "export default () => {};"),
    ] {
        let home = Home::new();
        home.write(file, theirs);
        for command in ["install", "uninstall"] {
            assert!(home.run(&[command, host]).failure().contains("not written by de-monitor"));
        }
        assert_eq!(home.read(file), theirs);
    }
}

#[test]
fn doctor_names_what_switches_a_hosts_hooks_or_plugin_off() {
    let server = Home::new().serve("memory");
    let entry = json!({"de-monitor": {"enabled": true, "hooks": {"allowConversationAccess": true}}});
    let disabled = json!({"disableAllHooks": true});
    for (host, file, settings, want) in [
        ("copilot-cli", ".copilot/settings.json", disabled.clone(), "sets disableAllHooks"),
        ("qwen-code", "system.json", disabled, "sets disableAllHooks"),
        ("pi", ".pi/agent/settings.json", json!({"extensions": ["-extensions/de-monitor.js"]}), "excludes"),
        ("openclaw", OPENCLAW_CONFIG, json!({"plugins": {"entries": entry, "deny": ["de-monitor"]}}), "denies"),
        ("openclaw", OPENCLAW_CONFIG, json!({"plugins": {"entries": entry, "enabled": false}}), "plugins.enabled"),
        ("openclaw", OPENCLAW_CONFIG, json!({}), "install openclaw` again"),
    ] {
        let home = Home::new().set("DE_MONITOR_URL", &server.url).set("QWEN_CODE_SYSTEM_SETTINGS_PATH", "system.json");
        home.run(&["install", host]).ok();
        assert!(home.run(&["doctor"]).ok().contains("wired in"));
        home.write(file, settings.to_string());
        let report = home.run(&["doctor"]);
        assert!(report.code == 1 && report.stdout.contains(want), "{host}: {}", report.stdout);
    }
}

#[test]
fn a_program_in_a_package_is_copied_out_unless_it_was_installed_for_good() {
    for packaged in ["cache/env/bin/de-monitor", "cache/node_modules/de-monitor/programs/linux-x64/de-monitor"] {
        let home = Home::new();
        let (program, copy) = (home.write(packaged, ""), home.path(".local/share/de-monitor/bin/de-monitor"));
        home.write("cache/env/pyvenv.cfg", "");
        // Written by another process, or a test that forks meanwhile would keep it open, and so keep it from running.
        assert!(home.command("/usr/bin/install").arg(PROGRAM).arg(&program).status().unwrap().success());
        let install = |path: &std::path::Path, more: &[&str]| {
            let mut command = home.command(program.to_str().unwrap());
            let output = command.args(["install", "codex"]).args(more).env("PATH", path).output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        // A runner puts the package's own folder on the PATH.
        let own = program.parent().unwrap();
        assert!(install(own, &["--dry-run"]).starts_with("Would copy") && !copy.exists());
        assert!(install(own, &[]).contains("is copied to") && !install(own, &[]).contains("is copied to"));
        assert!(home.read(".codex/hooks.json").contains(copy.to_str().unwrap()));
        std::fs::write(&copy, "an older release").unwrap();
        install(own, &[]);
        assert!(home.command(copy.to_str().unwrap()).arg("--version").output().unwrap().status.success());
        std::fs::create_dir(home.path("bin")).unwrap();
        symlink(&program, home.path("bin/de-monitor")).unwrap();
        install(&home.path("bin"), &[]);
        assert!(home.read(".codex/hooks.json").contains(home.path("bin/de-monitor").to_str().unwrap()));
    }
}

#[test]
fn its_own_files_are_known_with_other_line_ends_or_a_byte_order_mark() {
    for (host, file) in [("copilot-cli", ".github/hooks/de-monitor.json"), ("pi", ".pi/extensions/de-monitor.js")] {
        let home = Home::new().set("HOME", "/nonexistent");
        let run = |command| home.run(&[command, host, "--project"]).ok();
        run("install");
        let written = home.read(file);
        home.write(file, written.replace('\n', "\r\n"));
        assert!(run("install").contains("already wired"));
        home.write(file, format!("\u{FEFF}{written}"));
        run("uninstall");
        assert!(!home.path(file).exists());
    }
}

#[test]
fn uninstall_with_no_host_unwires_all_and_leaves_no_file_of_its_own() {
    let home = Home::new();
    home.write(".qwen/settings.json", "{}");
    for (host, ..) in FILES {
        home.run(&["install", host]).ok();
    }
    home.run(&["uninstall"]).ok();
    let left = Vec::from_iter(FILES.iter().map(|(_, file, _)| *file).filter(|file| home.path(file).exists()));
    assert_eq!(left, [".qwen/settings.json"]);
}

#[test]
fn the_plugin_has_the_hooks_that_install_writes() {
    let events = |text: String| {
        let settings: Value = serde_json::from_str(&text).unwrap();
        std::collections::BTreeSet::from_iter(settings["hooks"].as_object().unwrap().keys().cloned())
    };
    for (host, plugins) in
        [("claude-code", "hooks"), ("codex", "codex"), ("copilot-cli", "copilot-cli"), ("qwen-code", "qwen-code")]
    {
        let (home, (_, file, _)) = (Home::new(), FILES.iter().find(|(name, ..)| *name == host).unwrap());
        home.run(&["install", host, "--host-version", "999.0.0"]).ok();
        let plugins = std::fs::read_to_string(project(&format!("clients/plugin/hooks/{plugins}.json"))).unwrap();
        assert_eq!(events(plugins), events(home.read(file)), "{host}");
    }
}
