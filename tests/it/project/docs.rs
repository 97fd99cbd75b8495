//! Keeps the README and the docs true.

use std::collections::BTreeMap;

use crate::support::{Home, project};

fn page(path: &str) -> String {
    std::fs::read_to_string(project(path)).expect(path)
}

fn pages() -> Vec<std::path::PathBuf> {
    let files = ["docs", "calibration", "README.md"]
        .into_iter()
        .flat_map(|path| walkdir::WalkDir::new(project(path)))
        .flatten();
    files
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
#[cfg(unix)]
fn the_readmes_curl_examples_end_in_the_stops_that_they_show() {
    let readme = page("README.md");
    let examples: Vec<_> = blocks(&readme, "sh").filter(|block| block.contains("curl")).collect();
    assert_eq!(examples.len(), 2);
    for (example, profile) in examples.iter().zip(["calibrated", "classic"]) {
        let home = Home::new().set("DE_MONITOR_PROFILE", profile).set("PATH", &std::env::var("PATH").unwrap());
        let server = home.serve("memory");
        let output =
            home.command("/bin/sh").args(["-c", &example.replace("localhost:7065", &server.address)]).output().unwrap();
        let verdicts = crate::support::json_lines(&String::from_utf8(output.stdout).unwrap());
        let shown = example.lines().last().unwrap().strip_prefix("# ").unwrap();
        assert_eq!(crate::support::injected(&verdicts, shown), [verdicts.len()]);
    }
}

#[test]
fn every_command_shown_is_one_that_the_program_takes() {
    let (home, mut checked) = (Home::new(), 0);
    for path in pages() {
        let text = std::fs::read_to_string(path).unwrap();
        for line in blocks(&text, "sh").flat_map(str::lines).filter_map(|line| line.strip_prefix("de-monitor ")) {
            let words = shlex::split(line).unwrap();
            // The parser takes the arguments in order, and so refuses a wrong one before it comes to this.
            home.run(&Vec::from_iter(
                words.iter().map(String::as_str).take_while(|word| *word != "--").chain(["--help"]),
            ))
            .ok();
            checked += 1;
        }
    }
    assert!(checked > 15);
}

#[test]
fn the_configuration_reference_has_every_key_with_its_default() {
    fn flatten(prefix: &str, table: &toml::Table, keys: &mut BTreeMap<String, String>) {
        for (name, value) in table {
            match value {
                toml::Value::Table(inner) => flatten(&format!("{prefix}{name}."), inner, keys),
                toml::Value::String(text) if text.contains("{cause}") => {
                    _ = keys.insert(format!("{prefix}{name}"), "(text)".into())
                }
                value => _ = keys.insert(format!("{prefix}{name}"), format!("`{value}`")),
            }
        }
    }
    let mut actual = BTreeMap::new();
    flatten(
        "",
        &Home::configured("[tools.NAME]\n[axes.NAME]\n[tokens.NAME]\ntoken = 't'")
            .set("DE_MONITOR_LISTEN", "")
            .run(&["config", "show"])
            .ok()
            .parse()
            .unwrap(),
        &mut actual,
    );
    actual.remove("store");
    actual.remove("tokens.NAME.token");
    // Keys without a default are not shown, but the error for an unknown key lists them.
    for section in [
        "",
        "budget.",
        "limits.",
        "alerts.",
        "rules.",
        "wording.",
        "tools.NAME.",
        "axes.NAME.",
        "prices.GLOB.",
        "tokens.NAME.",
    ] {
        let error = Home::configured(&format!("{section}unknown = 1")).run(&["config", "check"]).failure();
        for key in error.split_once("expected").unwrap().1.split('`').skip(1).step_by(2) {
            match key {
                "profiles" => _ = actual.entry("profiles.NAME".into()).or_default(),
                "budget" | "limits" | "alerts" | "rules" | "wording" | "tools" | "axes" | "prices" => {}
                "tokens" if section.is_empty() => {}
                _ => _ = actual.entry(format!("{section}{key}")).or_default(),
            }
        }
    }
    let reference = page("docs/configuration.md");
    let tables = reference.split("\n\n").filter(|block| block.starts_with("| key |"));
    let rows = tables.flat_map(str::lines).filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    assert_eq!(
        BTreeMap::from_iter(
            rows.map(|(key, rest)| (key.to_string(), rest.split('|').next().unwrap().trim().to_string()))
        ),
        actual
    );
    Home::configured(blocks(&reference, "toml").next().unwrap()).run(&["config", "check"]).ok();
}

#[test]
fn every_signal_is_described() {
    let (profile, scoring) = (page("calibration/calibrated.toml"), page("docs/scoring.md"));
    let sources = walkdir::WalkDir::new(project("src/engine/signals")).into_iter().flatten();
    let sources = String::from_iter(sources.filter_map(|file| std::fs::read_to_string(file.path()).ok()));
    let declaration = regex::Regex::new(r#"Signal::on_\w+\(\s*"(\w+)""#).unwrap();
    let declared = declaration.captures_iter(&sources).map(|found| found.extract::<1>().1[0]);
    let weighed = profile.split_once("[signals]\n").unwrap().1.lines().filter_map(|line| line.split(' ').next());
    for signal in declared.chain(weighed) {
        assert!(scoring.contains(&format!("`{signal}`")), "{signal}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    for path in pages() {
        let text = std::fs::read_to_string(&path).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let page = std::fs::read_to_string(&file).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(file.exists() && (heading.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}

#[test]
fn the_examples_of_report_and_explain_are_what_the_demos_log_gives() {
    let (home, date) = (Home::new(), regex::Regex::new(r"(on|from) \S+( to \S+)?:|\d{4}-\d\d-\d\d").unwrap());
    home.write("demo.jsonl", home.run(&["demo", "--log"]).ok());
    for name in ["docs/report.md", "docs/explain.md"] {
        let text = page(name);
        let (command, shown) =
            blocks(&text, "console").next().unwrap().rsplit_once("$ de-monitor ").unwrap().1.split_once('\n').unwrap();
        let printed = home.run(&Vec::from_iter(command.split(' '))).ok();
        assert_eq!(date.replace_all(&printed, ""), date.replace_all(shown, ""));
    }
}
