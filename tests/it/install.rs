//! `install`, `uninstall` and `doctor`.
#![cfg(unix)]

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Home, PROGRAM, eventually};

const FILES: [(&str, &str, &str); 4] = [
    ("claude-code", ".claude/settings.json", ".claude/settings.json"),
    ("codex", ".codex/hooks.json", ".codex/hooks.json"),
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
        home.path(".claude/settings.json").is_symlink() && home.read("dotfiles/claude.json").contains("PostToolBatch")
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
        report.code == 1 && report.stdout.contains("not running") && report.stdout.contains("de-monitor install HOST")
    );
    let server = home.serve("memory");
    let home = home.set("DE_MONITOR_URL", &server.url);
    home.run(&["install", "codex"]).ok();
    assert!(home.run(&["doctor"]).ok().contains("never heard"));
    server.request(
        "POST",
        "/hooks/codex",
        json!({"session_id": "s", "hook_event_name": "UserPromptSubmit"}).to_string(),
    );
    let report = home.run(&["doctor"]).ok();
    assert!(report.contains("last heard") && report.contains("All is well"), "{report}");
    // A file's time may lag the clock by some milliseconds, so it is written until it is the later.
    let report = eventually("advice to restart", || {
        home.write(".config/de-monitor/config.toml", "mode = 'observe'");
        Some(home.run(&["doctor"]).ok()).filter(|report| report.contains("has changed since it started"))
    });
    let kill = format!("`kill {}`", server.process.0.id());
    assert!(report.contains(&kill) && report.contains("profile calibrated, injects STOPs"), "{report}");
    let home = home.set("DE_MONITOR_LABELS", "nightly");
    assert!(home.run(&["doctor"]).stdout.contains("DE_MONITOR_LABELS must be pairs"));
    home.write(".codex/hooks.json", home.read(".codex/hooks.json").replace(PROGRAM, "/gone/de-monitor"));
    assert!(home.run(&["doctor"]).stdout.contains("/gone/de-monitor, which is gone"));
}
