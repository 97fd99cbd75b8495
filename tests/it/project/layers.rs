//! Holds imports to their direction.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::project;

/// Each part may import only those before it.
const ENGINE: &[&str] = &[
    "stored",
    "alert_kind",
    "limits",
    "event",
    "config",
    "read",
    "history",
    "signals",
    "facts",
    "digest",
    "scoring",
    "session",
    "compiled",
    "projects",
    "vitals",
    "summary",
    "view",
];
const PROGRAM: &[&str] = &[
    "table",
    "system",
    "tls",
    "engine",
    "vocabularies",
    "logs",
    "hosts",
    "otlp",
    "config",
    "replay",
    "report",
    "store",
    "server",
    "background",
    "calibrate",
    "monitor",
    "cli",
];

/// Each source file under a folder of `src`, with its module's path from the crate's root.
fn modules(folder: &str) -> Vec<(Vec<String>, String)> {
    let files = walkdir::WalkDir::new(project("src").join(folder)).into_iter().flatten();
    let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs"));
    let module = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(project("src")).unwrap().with_extension("");
        let parts = path.iter().map(|part| part.to_string_lossy().into_owned()).filter(|part| part != "mod");
        let text = std::fs::read_to_string(file.path()).unwrap();
        // A part's own tests may drive the whole engine.
        (parts.collect(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_string())
    };
    files
        .map(module)
        .filter(|(path, _): &(Vec<_>, _)| !matches!(path.last().unwrap().as_str(), "tests" | "testing"))
        .collect()
}

/// Every path that begins with `crate` or `super`, from the crate's root.
fn imports(module: &[String], text: &str) -> Vec<Vec<String>> {
    let code = String::from_iter(
        text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]),
    );
    let pattern = regex::Regex::new(r"(crate::|(?:super::)+)((?:[a-zA-Z_0-9]+::)*)(\{[^;]*\}|[a-zA-Z_0-9]+)").unwrap();
    let mut paths = Vec::new();
    for (_, [start, middle, ends]) in pattern.captures_iter(&code).map(|found| found.extract()) {
        let base = if start == "crate::" { &[] } else { &module[..module.len() - start.matches("super").count()] };
        for end in ends.split(['{', '}', ',']).map(str::trim).filter(|end| !end.is_empty()) {
            paths.push([base, &Vec::from_iter(format!("{middle}{end}").split("::").map(String::from))].concat());
        }
    }
    paths
}

/// `depth` is where the layer's name stands in a path.
fn check(folder: &str, depth: usize, layers: &[&str]) {
    let (mut faults, mut seen) = (Vec::new(), 0);
    let layer = |path: &[String]| layers.iter().position(|layer| Some(*layer) == path.get(depth).map(String::as_str));
    for (module, text) in modules(folder).iter().filter(|(module, _)| module.len() > depth) {
        if matches!(module[0].as_str(), "lib" | "main" | "fuzzing") {
            continue;
        }
        let own = layer(module).unwrap_or_else(|| panic!("{module:?} is in no layer"));
        for path in imports(module, text) {
            seen += 1;
            if path[..depth] != module[..depth] || layer(&path).is_none_or(|other| other > own) {
                faults.push(format!("{} imports {}", module.join("::"), path.join("::")));
            }
        }
    }
    assert!(faults.is_empty() && seen > 100, "{faults:#?}");
}

#[test]
fn each_part_of_the_engine_imports_only_those_above_it() {
    check("engine", 1, ENGINE);
}

#[test]
fn imports_point_towards_the_engine() {
    check("", 0, PROGRAM);
}

/// A folder's `mod.rs` and the files in it are one module, and may know each other.
#[test]
fn no_two_files_import_each_other() {
    let files = BTreeMap::from_iter(modules(""));
    let file_of = |path: Vec<String>| {
        (1..=path.len()).rev().map(|depth| path[..depth].to_vec()).find(|path| files.contains_key(path))
    };
    let mut edges = BTreeSet::new();
    for (module, text) in &files {
        let others = imports(module, text).into_iter().filter_map(file_of);
        edges.extend(others.filter(|other| !module.starts_with(other)).map(|other| (module.clone(), other)));
    }
    let mutual = Vec::from_iter(edges.iter().filter(|(from, to)| edges.contains(&(to.clone(), from.clone()))));
    assert!(mutual.is_empty() && edges.len() > 500, "{mutual:?}");
}

/// So adding a signal touches only its family's folder, the profile and the docs.
#[test]
fn a_family_owns_its_signals_and_their_tests() {
    let declaration = regex::Regex::new(r#"Signal::on_\w+\(\s*"(\w+)""#).unwrap();
    let (engine, mut signals) = (modules("engine"), 0);
    let family_of = |path: &[String]| {
        let name = path.get(2).filter(|_| path[1] == "signals")?;
        project("src/engine/signals").join(name).is_dir().then(|| name.clone())
    };
    for (module, text) in &engine {
        let family = family_of(module);
        for path in imports(module, text).iter().filter(|path| family_of(path).is_some() && family_of(path) != family) {
            assert!(family.is_none() && module[1] == "signals", "{module:?} imports {path:?}");
        }
        for (_, [signal]) in declaration.captures_iter(text).map(|found| found.extract()) {
            signals += 1;
            let file = std::fs::read_to_string(project(&format!("src/{}.rs", module.join("/")))).unwrap();
            assert!(family.is_some() && file.contains("#[test]"), "{signal} has no family, or no test beside it");
            let is_named_in =
                |text: &str| text.contains(&format!("\"{signal}\"")) || text.contains(&format!("`{signal}`"));
            let stranger = engine.iter().find(|(other, text)| family_of(other) != family && is_named_in(text));
            assert_eq!(stranger.map(|(other, _)| other), None, "it names {signal}");
        }
    }
    assert!(signals > 40);
}

#[test]
fn one_module_knows_unix_from_windows() {
    let asks = regex::Regex::new(r"cfg(_attr|!)?\((not\()?(unix|windows|target_os)|os::(unix|windows)|rustix|/proc/\{")
        .unwrap();
    let askers = modules("").into_iter().filter(|(_, text)| asks.is_match(text)).map(|(module, _)| module[0].clone());
    assert_eq!(BTreeSet::from_iter(askers), ["system".to_string()].into());
}

#[test]
fn the_engine_has_no_io_no_clock_and_no_hosts_name() {
    let banned = ["std::fs", "std::io", "std::net", "std::env", "std::time", "tokio", "async ", "::now("];
    for (module, text) in modules("engine") {
        for word in banned.iter().chain(&["Claude", "Codex", "Gemini", "opencode", "SWE-agent"]) {
            assert!(!text.contains(word), "{module:?} has {word}");
        }
    }
}
