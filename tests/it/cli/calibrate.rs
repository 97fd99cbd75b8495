//! `calibrate` on generated runs whose right answer is known.

use serde_json::{Value, json};

use crate::support::{Home, call, event, json_lines, ran};

/// A run that fails `failures` times in a row, each time differently. Only a fitted profile stops 10 of those.
fn write_run(home: &Home, name: &str, failures: usize, end: Value) {
    let events = (0..failures)
        .map(|number| ran(name, &format!("tool{number}"), &format!("Error: number {number}")))
        .chain([ran(name, "ls", "a"), event(name, "session_end", end)]);
    home.write(&format!("runs/{name}.jsonl"), String::from_iter(events.map(|event| format!("{event}\n"))));
}

fn stopped(home: &Home, profile: &str) -> usize {
    json_lines(&home.run(&["replay", "--json", "--profile", profile, "runs"]).ok())
        .iter()
        .filter(|row| row["stops"] != 0)
        .count()
}

#[test]
fn outcomes_from_an_index_or_from_session_end_give_the_same_fit_every_time() {
    let (home, mut index) = (Home::new(), String::new());
    for number in 0..50 {
        let (outcome, failures) = if number < 24 { ("failure", 13) } else { ("success", number % 4) };
        write_run(&home, &format!("r{number}"), failures, json!({ "outcome": outcome }));
        index += &format!(
            "{}\n",
            json!({"file": format!("r{number}.jsonl"), "outcome": outcome, "source": format!("=s{}", number % 2), "peers": {"other": null}})
        );
    }
    let said = home.run(&["calibrate", "runs", "--false-stops", "5", "--out", "first"]).ok();
    assert!(
        said.contains("Cross-validated by task: 0.0% (0.0–12.9) of good runs stopped, 100.0%")
            && said.contains("no example of these signals"),
        "{said}"
    );
    assert_eq!((stopped(&home, "calibrated"), stopped(&home, "first/calibrated.toml")), (0, 24));
    home.write("runs/index.jsonl", index);
    home.run(&["calibrate", "runs", "--false-stops", "5", "--out", "second"]).ok();
    let profile = home.read("second/calibrated.toml");
    assert_eq!(profile, home.read("first/calibrated.toml"));
    assert_eq!(
        profile.lines().count(),
        include_str!("../../../calibration/calibrated.toml").lines().count(),
        "no signal is dropped"
    );
    assert!(
        home.read("second/report.md").contains("| other | 0.0%")
            && home.read("second/runs.csv").contains("r0.jsonl,'=s0,runaway,14")
    );
    assert!(
        ["axes", "sources", "caught-vs-stopped"]
            .iter()
            .all(|plot| home.read(&format!("second/{plot}.svg")).starts_with("<svg"))
    );
}

#[test]
fn a_plain_folder_sets_the_sensitivity_and_too_few_runs_change_nothing() {
    let home = Home::new();
    (0..20).for_each(|number| write_run(&home, &format!("r{number}"), number + 1, json!({})));
    assert!(home.run(&["calibrate", "runs", "--out", "few"]).ok().contains("Too few runs"));
    assert_eq!(home.read("few/calibrated.toml"), include_str!("../../../calibration/calibrated.toml"));
    assert!(home.run(&["calibrate", "runs", "--false-stops", "35", "--out", "out"]).ok().contains("taken as good"));
    assert_eq!(stopped(&home, "out/calibrated.toml"), 7);
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

/// 24 runaways that fail 13 times, and good runs from these sources that fail so often.
fn write_graded(home: &Home, good: &[(&str, usize, usize)]) {
    let runaways = std::iter::repeat_n(("failure", "hard", 13), 24);
    let good = good.iter().flat_map(|(source, count, failures)| vec![("success", *source, *failures); *count]);
    let entry = |(number, (outcome, source, failures))| {
        write_run(home, &format!("r{number}"), failures, json!({}));
        json!({"file": format!("r{number}.jsonl"), "outcome": outcome, "source": source})
    };
    home.write("runs/index.jsonl", lines(runaways.chain(good).enumerate().map(entry)));
}

fn label(file: &str, call: u64, label: &str) -> Value {
    json!({"file": file, "call": call, "signal": "unanswered_repeat", "label": label, "reason": null})
}

#[test]
fn every_episode_of_a_labelled_session_is_counted_apart_and_without_its_name() {
    let home = Home::new();
    write_run(&home, "r0", 1, json!({"outcome": "success"}));
    // Each of its four turns is stopped at its fifth call and again at its eighth.
    let turn =
        [vec![json!({"session": "a", "type": "user_message", "text": "Build it."})], vec![call("a", "make"); 10]];
    home.write("people/private-a.jsonl", lines(vec![turn.concat(); 4].concat()));
    home.write("people/private-b.jsonl", lines([call("b", "ls")]));
    let [right, wrong, unsure] =
        [(4, "right"), (15, "wrong"), (27, "unsure")].map(|(call, grade)| label("private-a.jsonl", call, grade));
    let lost = label("private-c.jsonl", 1, "right");
    home.write("people/stops.jsonl", format!("\u{feff}{right}\r\n\r\n{wrong}\r\n{unsure}\r\n{lost}"));
    let said = home.run(&["calibrate", "runs", "people", "./people", "--out", "out"]).ok();
    assert!(said.contains("Real sessions, model-labelled: 1 of 2 stopped, 1 of 4 episodes right (25.0%)"), "{said}");
    assert!(said.contains("Left out 1 label "), "{said}");
    let (report, table) = (home.read("out/report.md"), home.read("out/runs.csv"));
    for part in ["1 runs: 1 good and 0 runaways", "2 sessions, model-labelled", "| unanswered_repeat | 1 | 1 | 1 | 1 |"]
    {
        assert!(report.contains(part), "{part}: {report}");
    }
    assert_eq!(table.lines().count(), 2);
    assert!(!(said + &report + &table).contains("private"));
}

#[test]
fn labels_are_credited_and_a_bad_one_is_placed() {
    let (home, mut good) = (Home::new(), label("a.jsonl", 5, "right"));
    home.write("all/people/a.jsonl", lines(vec![call("a", "make"); 5]));
    good["by"] = json!("the on-call team");
    home.write("all/people/stops.jsonl", lines([good.clone()]));
    assert!(home.run(&["calibrate", "all", "--out", "out"]).ok().contains("labelled by the on-call team: 1 of 1"));
    assert!(!home.read("out/report.md").contains("model-labelled"));
    for bad in [label("a.jsonl", 5, "maybe"), json!({"file": "a.jsonl", "label": "right"}), json!("text")] {
        home.write("all/people/stops.jsonl", format!("{good}\n\n{bad}\n"));
        assert!(home.run(&["calibrate", "all/people"]).failure().contains("stops.jsonl:3"), "{bad}");
    }
}

#[test]
fn a_subagents_file_in_the_index_is_read_once() {
    let (home, files) = (Home::new(), ["a.jsonl", "a/subagents/agent-b.jsonl"]);
    home.write(&format!("people/{}", files[0]), lines([call("a", "ls")]));
    home.write(&format!("people/{}", files[1]), lines(vec![call("b", "make"); 5]));
    home.write("people/stops.jsonl", "");
    assert!(home.run(&["calibrate", "people"]).ok().contains("1 of 1 stopped, 0 of 1 episodes"));
    home.write("people/index.jsonl", lines(files.map(|file| json!({"file": file}))));
    assert!(home.run(&["calibrate", "people"]).ok().contains("1 of 2 stopped, 0 of 1 episodes"));
}

#[test]
fn the_fit_stops_sessions_only_if_they_are_labelled_right_and_keeps_notes() {
    let home = Home::new();
    write_graded(&home, &[("easy", 24, 1)]);
    let files = Vec::from_iter((0..30).map(|number| format!("p{number}.jsonl")));
    files.iter().for_each(|file| _ = home.write(&format!("people/{file}"), home.read("runs/r0.jsonl")));
    for (grade, stopped) in [("right", 30), ("wrong", 0)] {
        home.write("people/stops.jsonl", lines(files.iter().map(|file| label(file, 12, grade))));
        let said = home.run(&["calibrate", "runs", "people", "--false-stops", "5", "--out", "out"]).ok();
        assert!(said.contains(&format!(": {stopped} of 30 stopped")), "{said}");
    }
    assert!(home.read("out/calibrated.toml").contains("spend_spike = \"note\""));
    assert!(home.read("out/report.md").contains("| spend_spike | token_burn | note |"));
}

#[test]
fn false_stops_may_not_gather_in_one_large_source() {
    // Either way 5 of 140 good runs look like the runaways, which the pooled rate allows.
    for (source, stops) in [("large", 29), ("small", 0)] {
        let home = Home::new();
        write_graded(&home, &[("large", 95, 1), ("small", 40, 1), (source, 5, 13)]);
        let said = home.run(&["calibrate", "runs", "--false-stops", "5", "--out", "out"]).ok();
        assert_eq!(stopped(&home, "out/calibrated.toml"), stops, "{said}");
        let worst = format!("Worst source with 40 or more good runs: {source}, ");
        assert!(said.contains(&worst) && home.read("out/report.md").contains(&worst), "{said}");
    }
}
