//! Sessions in opencode's and OpenClaw's databases, which are filled here with what the real clients wrote.

use rusqlite::{Connection, params};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::logs::host_logs::{pick, rows};
use crate::support::{Home, fixture, json_lines, json_lines_of};

const OPENCODE: &str = ".local/share/opencode/opencode.db";
const OPENCLAW: &str = "agents/main/agent/openclaw-agent.sqlite";
const FIGURES: &str = "format calls errors steps tokens dollars skipped first_stop_call";

fn create(home: &Home, name: &str, tables: &str) -> Connection {
    let database = Connection::open(home.write(name, "")).unwrap();
    database.execute_batch(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {tables}")).unwrap();
    database
}

fn exports() -> [Value; 2] {
    ["export", "export.sub1"].map(|name| fixture(&format!("captures/opencode/{name}.json")).remove(0))
}

fn opencode(home: &Home, name: &str, exports: &[Value]) -> Connection {
    let tables = "CREATE TABLE session (id, project_id, parent_id, directory, time_created, time_updated);
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
        CREATE TABLE part (id, message_id, data);";
    let database = create(home, name, tables);
    exports.iter().for_each(|export| insert(&database, export));
    database
}

fn insert(database: &Connection, export: &Value) {
    for statement in [
        "INSERT INTO session SELECT value ->> 'id', 'global', value ->> 'parentID', value ->> 'directory',
            value ->> '$.time.created', value ->> '$.time.updated' FROM json_each(?1) WHERE key = 'info'",
        // Backwards, as a table has no order.
        "INSERT INTO message SELECT value ->> '$.info.id', value ->> '$.info.sessionID', value ->> '$.info.time.created',
            json_remove(value -> 'info', '$.id', '$.sessionID') FROM json_each(?1, '$.messages') ORDER BY key DESC",
        "INSERT INTO part SELECT one.value ->> 'id', one.value ->> 'messageID', one.value
            FROM json_each(?1, '$.messages') AS whole, json_each(whole.value, '$.parts') AS one",
    ] {
        database.execute(statement, [export.to_string()]).unwrap();
    }
}

/// The same work in another session.
fn twin(export: &Value) -> Value {
    serde_json::from_str(&export.to_string().replace("ses_", "ses_2").replace("msg_", "msg_2")).unwrap()
}

fn totals(home: &Home, arguments: &[&str]) -> Value {
    let report = json_lines(&home.run(&[&["report", "--json"], arguments].concat()).ok()).remove(0);
    pick(&report["total"], "sessions calls tokens")
}

#[test]
fn opencodes_database_and_exports_give_the_totals_that_opencode_states() {
    let home = Home::new();
    opencode(&home, "a copy?#%41", &exports());
    for export in exports() {
        home.write(&format!("exports/{}.json", export["info"]["id"].as_str().unwrap()), format!("{export:#}"));
    }
    for path in ["a copy?#%41", "exports"] {
        let found = Value::from_iter(rows(&home, &[path]).iter().map(|row| pick(row, FIGURES)));
        assert_eq!(found, json!([["opencode", 19, 8, 19, 6669, 0.122379, 0, 9]]), "{path}");
    }
}

#[test]
fn report_finds_opencodes_database_and_dates_each_session_by_itself() {
    let home = Home::new();
    let database = opencode(&home, OPENCODE, &exports());
    opencode(&home, ".local/share/opencode/opencode-dev.db", &[twin(&exports()[0])]);
    home.write(
        ".local/share/opencode/tool-output/list.json",
        json!([{"role": "assistant", "content": "Hi"}]).to_string(),
    );
    let since = ["--since", "2026-01-01"];
    let report = json_lines(&home.run(&[&["report", "--json"], &since[..]].concat()).ok()).remove(0);
    assert_eq!(pick(&report["total"], "sessions calls"), json!([2, 37]));
    assert_eq!(pick(&report["worst"][0], "host project model"), json!(["opencode", "/tmp/demo", "claude-sonnet-4-5"]));
    database.execute("UPDATE session SET time_updated = 1000", []).unwrap();
    assert_eq!(totals(&home, &since), json!([1, 18, 5960]));
}

#[test]
fn the_command_that_report_gives_opens_one_session_of_a_database() {
    let home = Home::new();
    opencode(&home, "opencode.db", &[exports()[0].clone(), twin(&exports()[0])]);
    let report = home.run(&["report", "opencode.db"]).ok();
    let command = report.lines().find_map(|line| line.split_once(": de-monitor ")).unwrap().1;
    let id = command.split(['=', ' ']).nth(2).unwrap();
    assert!(home.run(&Vec::from_iter(command.split(' '))).ok().starts_with(&format!("Session {id},")), "{command}");
    assert_eq!(rows(&home, &["--session", id, "opencode.db"]).len(), 1);
    assert!(home.run(&["replay", "--session", "gone", "opencode.db"]).failure().contains("no session gone"));
}

#[test]
fn a_session_counts_once_in_its_latest_state_however_many_copies_there_are() {
    let (home, [mut early, subagent]) = (Home::new(), exports());
    early["messages"].as_array_mut().unwrap().truncate(5);
    early["info"]["time"]["updated"] = early["info"]["time"]["created"].clone();
    home.write("all/first.json", format!("{early:#}"));
    home.write("all/helper.json", subagent.to_string());
    opencode(&home, "all/old-opencode.db", &[early]);
    opencode(&home, "all/opencode.db", &exports());
    let paths = ["all", "all/opencode.db", "all/first.json"];
    assert_eq!(totals(&home, &paths), json!([1, 19, 6669]));
    assert_eq!(rows(&home, &paths).len(), 1);
    let server = home.serve("memory");
    for _ in 0..2 {
        home.run(&["replay", "all", "--to", &server.url]).ok();
        assert_eq!(pick(&server.get("/report")["total"], "sessions calls tokens"), json!([1, 19, 6669]));
    }
}

#[test]
fn a_database_is_never_changed_and_is_read_while_it_is_written() {
    let home = Home::new();
    let files = || {
        let files = walkdir::WalkDir::new(home.path("data")).min_depth(1).sort_by_file_name().into_iter().flatten();
        Vec::from_iter(files.map(|file| (file.file_name().to_owned(), file.metadata().unwrap().modified().unwrap())))
    };
    opencode(&home, "data/opencode.db", &exports());
    let at_rest = files();
    assert_eq!((rows(&home, &["data"]).len(), files()), (1, at_rest));

    // One session is only in the write-ahead log, and the deletion is not committed.
    let writer = Connection::open(home.path("data/opencode.db")).unwrap();
    insert(&writer, &twin(&exports()[0]));
    writer.execute_batch("BEGIN EXCLUSIVE; DELETE FROM part;").unwrap();
    let before = files();
    let ran = home.run(&["replay", "--json", "data", "data/opencode.db-shm"]);
    assert_eq!(ran.stderr, "");
    assert_eq!(Value::from_iter(json_lines(&ran.ok()).iter().map(|row| row["calls"].clone())), json!([18, 19]));
    // Readers and writers meet in the `-shm` file, which holds no data.
    assert_eq!([&files()[0], &files()[2]], [&before[0], &before[2]]);
    writer.execute_batch("COMMIT").unwrap();
}

#[test]
fn damage_is_named_and_costs_only_itself() {
    let home = Home::new();
    let database = opencode(&home, "all/opencode.db", &exports());
    database.execute("UPDATE part SET data = '{\"type\":' WHERE data LIKE '%Wrote file%'", []).unwrap();
    drop(database);
    home.write("all/cut-opencode.db", &std::fs::read(home.path("all/opencode.db")).unwrap()[..6000]);
    home.write("all/text-opencode.db", "not a database, though it is long enough to have a header");
    create(&home, "all/other.db", "CREATE TABLE session (id)");
    let ran = home.run(&["replay", "--json", "all"]);
    assert_eq!((ran.code, pick(&json_lines(&ran.stdout)[0], "calls skipped")), (1, json!([18, 1])));
    for words in [
        "opencode.db:13: skipped",
        "in session ses_",
        "cut-opencode.db: database disk image is malformed",
        "text-opencode.db: file is not a database",
        "Passed over 1 file",
    ] {
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
    assert!(home.run(&["replay", "all/other.db"]).failure().contains("no known log format"));
}

#[test]
fn openclaws_rows_give_what_its_lines_give_and_a_subagent_goes_with_its_parent() {
    let (home, mut entries) = (Home::new(), fixture("captures/openclaw/transcript.jsonl"));
    let compressed = |text: String| compress_to_vec(text.as_bytes(), CompressionLevel::Fastest);
    let tables = "CREATE TABLE session_windows (session_id, session_key, spawned_by, created_at, updated_at, transcript_updated_at);
        CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);";
    let database = create(&home, OPENCLAW, tables);
    let add = |entries: &[Value], key: &str, spawned_by: Option<&str>, time: i64| {
        let id = entries[0]["id"].as_str();
        let window = "INSERT INTO session_windows VALUES (?1, ?2, ?3, ?4, ?4, NULL)";
        database.execute(window, params![id, key, spawned_by, time]).unwrap();
        for (place, entry) in (0..).zip(entries) {
            let (text, bytes) = if place % 2 == 0 {
                (Some(entry.to_string()), None)
            } else {
                (None, Some(compressed(entry.to_string())))
            };
            database
                .execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", params![id, place, text, bytes])
                .unwrap();
        }
    };
    add(&entries, "main", None, 1);
    let file = format!("agents/main/sessions/{}.jsonl", entries[0]["id"].as_str().unwrap());
    home.write(&file, json_lines_of(&entries));
    home.write("s.jsonl.reset.1.zst", compressed(json_lines_of(&entries)));
    for path in [OPENCLAW, &file, "agents", "s.jsonl.reset.1.zst"] {
        let found = Value::from_iter(rows(&home, &[path]).iter().map(|row| pick(row, FIGURES)));
        // OpenClaw kept one response, a call of an unknown tool, out of its transcript.
        assert_eq!(found, json!([["openclaw", 17, 7, 16, 5578, 0.127924, 0, 9]]), "{path}");
    }

    for (id, key, spawned_by, time) in [("helper", "sub", Some("main"), 2), ("next", "main", None, 3)] {
        entries[0]["id"] = json!(id);
        add(&entries[..7], key, spawned_by, time);
    }
    database.execute("INSERT INTO transcript_events VALUES ('next', 7, NULL, x'0102')", []).unwrap();
    let found = Value::from_iter(rows(&home, &[OPENCLAW]).iter().map(|row| pick(row, "calls skipped")));
    assert_eq!(found, json!([[18, 0], [1, 1]]));
}
