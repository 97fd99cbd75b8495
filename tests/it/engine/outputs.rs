//! The files that commands write: never over one of somebody else's making.

use crate::support::{Home, call, json_lines_of};

fn leaves_alone(args: &[&str], file: &str) {
    let (home, log) = (Home::new(), json_lines_of(&vec![call("s", "make"); 5]));
    home.write("logs/b.jsonl", &log);
    home.write(file, &log);
    let said = home.run(args).failure();
    assert!(said.contains("was not written by this command"), "{said}");
    assert_eq!(home.read(file), log);
}

#[test]
fn a_file_of_another_kind_is_left_alone() {
    leaves_alone(&["report", "--html", "logs/a.jsonl", "logs/b.jsonl"], "logs/a.jsonl");
    leaves_alone(&["calibrate", "logs", "--out", "docs"], "docs/report.md");
    leaves_alone(&["run", "--summary", "notes.md", "--", "true"], "notes.md");
}

#[test]
fn a_command_replaces_its_own_output_and_names_it() {
    let home = Home::new();
    home.write("logs/a.jsonl", json_lines_of(&vec![call("s", "make"); 5]));
    for _ in 0..2 {
        assert!(home.run(&["report", "--html", "page.html", "logs"]).stderr.contains("Wrote page.html"));
        assert!(
            home.run(&["calibrate", "logs", "--out", "out"]).ok().contains("Wrote in out: calibrated.toml, report.md")
        );
        home.write("out/report.md", home.read("out/report.md").replace('\n', "\r\n"));
    }
}
