//! Runs the program in a scratch home with a cleared environment, and talks to it.

mod ports;
pub mod records;
pub mod redis;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use de_monitor::{Monitor, Verdict};
use serde_json::{Value, json};

pub use self::ports::free_address;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_de-monitor");
pub const STORE: &str = "store.db";
const PATIENCE: Duration = Duration::from_secs(30);

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

pub fn json_lines_of(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

pub fn fixture(path: &str) -> Vec<Value> {
    json_lines(&std::fs::read_to_string(project("tests").join(path)).expect(path))
}

/// What is expected of each scenario, by its path within `tests/scenarios`.
pub fn expectations() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&std::fs::read(project("tests/scenarios/expected.json")).unwrap()).unwrap()
}

/// Every scenario of events at once, an event from each in turn.
pub fn all_scenarios() -> Vec<Vec<Value>> {
    let names = expectations().into_iter().map(|(name, _)| name).filter(|name| name.ends_with(".jsonl"));
    let scenarios = Vec::from_iter(names.map(|name| fixture(&format!("scenarios/{name}"))));
    let scenarios = Vec::from_iter(scenarios.into_iter().filter(|records| records[0].get("session").is_some()));
    (0..64).map(|place| scenarios.iter().filter_map(|events| events.get(place).cloned()).collect()).collect()
}

/// The library's verdicts. The engine catches its own panics, which must fail a test all the same.
pub fn observe(mut monitor: Monitor, events: &str) -> Vec<Verdict> {
    let verdicts = monitor.observe(events).unwrap();
    assert_eq!(monitor.lost_events(), 0, "the engine panicked");
    verdicts
}

pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn call(session: &str, command: &str) -> Value {
    json!({"session": session, "type": "tool_call", "tool": "Bash", "input": {"command": command}})
}

/// A call and its result in one event.
pub fn ran(session: &str, command: &str, output: &str) -> Value {
    with(call(session, command), json!({"type": "tool_result", "output": output}))
}

/// Claude Code's payload after a command that failed.
pub fn failed_make(session: &str, id: usize) -> Value {
    json!({"hook_event_name": "PostToolBatch", "session_id": session, "tool_calls": [{
        "tool_name": "Bash", "tool_use_id": format!("t{id}"), "tool_input": {"command": "make"},
        "tool_response": "Exit code 2\nerror: no rule",
    }]})
}

pub fn event(session: &str, kind: &str, fields: Value) -> Value {
    with(json!({"session": session, "type": kind}), fields)
}

pub fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

/// The verdicts of the library, as JSON.
pub fn score(config: &str, events: &[Value]) -> Vec<Value> {
    let home = Home::new();
    let verdicts =
        observe(Monitor::from_config(home.write("config.toml", config)).unwrap(), &json!(events).to_string());
    verdicts.iter().map(|verdict| json!(verdict)).collect()
}

/// The signal behind the first STOP.
pub fn stopped_by(config: &str, events: &[Value]) -> Option<String> {
    let stop = score(config, events).into_iter().find(|verdict| verdict["inject"].is_string())?;
    Some(stop["findings"][0]["signal"].as_str().unwrap().into())
}

/// A profile's file with the usual axes and only these signals.
pub fn profile_with(signals: &str) -> String {
    let usual = std::fs::read_to_string(project("calibration/calibrated.toml")).unwrap();
    format!("{}[signals]\n{signals}\n", usual.split_once("[signals]").unwrap().0)
}

/// The places, from 1, of the verdicts whose text begins so.
pub fn injected(verdicts: &[Value], start: &str) -> Vec<usize> {
    (1..)
        .zip(verdicts)
        .filter(|(_, verdict)| verdict["inject"].as_str().is_some_and(|text| text.starts_with(start)))
        .map(|(place, _)| place)
        .collect()
}

pub struct Home {
    folder: Arc<tempfile::TempDir>,
    pub variables: Vec<(&'static str, String)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    pub fn failure(self) -> String {
        assert_eq!(self.code, 1, "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

impl Home {
    /// No command run here reaches or starts a server at the default address, where a real one may be.
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap().into(),
            variables: vec![("DE_MONITOR_LISTEN", "127.0.0.1:1".into()), ("DE_MONITOR_AUTOSTART", "0".into())],
        }
    }

    pub fn configured(config: &str) -> Self {
        let home = Self::new();
        home.write(".config/de-monitor/config.toml", config);
        home
    }

    pub fn set(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).expect(name)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .envs(self.variables.clone())
            .current_dir(self.folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, b"")
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(PROGRAM).args(args).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        let (id, (sender, ended)) = (child.id(), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output = ended.recv_timeout(4 * PATIENCE).unwrap_or_else(|_| {
            _ = Command::new("sh").arg("-c").arg(format!("kill {id}")).status();
            panic!("{args:?} did not end")
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn serve(&self, store: &str) -> Server {
        let server = Server::start(self.command(PROGRAM).args(["serve", "--listen", "127.0.0.1:0", "--store", store]));
        Server { _home: Some(self.folder.clone()), ..server }
    }
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.0.id())).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Server {
    pub process: Process,
    pub address: String,
    pub url: String,
    client: ureq::Agent,
    started_with: String,
    log: std::sync::Mutex<mpsc::Receiver<String>>,
    /// Kept while it runs, or it would take the loss of its configuration for a change.
    _home: Option<Arc<tempfile::TempDir>>,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process(command.spawn().unwrap());
        let log = lines_of(process.0.stderr.take().unwrap());
        Self::with_log(process, log)
    }

    pub fn with_log(process: Process, log: mpsc::Receiver<String>) -> Self {
        let mut started_with = String::new();
        let address = loop {
            let line =
                log.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("the server did not start: {started_with}"));
            started_with += &line;
            if let Some((_, rest)) = line.split_once("listening on http://") {
                break rest.split(' ').next().unwrap().to_string();
            }
        };
        let client = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE))
            .build()
            .into();
        Self { process, url: format!("http://{address}"), address, client, started_with, log: log.into(), _home: None }
    }

    /// The status, and the body as JSON or else as a string.
    pub fn try_request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<(u16, Value), ureq::Error> {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let mut reply = self
            .client
            .run(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(body)?)?;
        let text = reply.body_mut().read_to_string()?;
        Ok((reply.status().as_u16(), serde_json::from_str(&text).unwrap_or(text.into())))
    }

    pub fn request(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> (u16, Value) {
        self.try_request(method, path, &[], body.as_ref()).unwrap()
    }

    fn expect(&self, method: &str, path: &str, body: String) -> Value {
        let (status, reply) = self.request(method, path, body);
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    pub fn get(&self, path: &str) -> Value {
        self.expect("GET", path, String::new())
    }

    pub fn post(&self, event: &Value) -> Value {
        self.expect("POST", "/events", event.to_string())
    }

    pub fn post_all(&self, events: &[Value]) -> Vec<Value> {
        self.post(&json!(events)).as_array().unwrap().clone()
    }

    pub fn patch(&self, session: &str, change: Value) -> Value {
        self.expect("PATCH", &format!("/sessions/{session}"), change.to_string())
    }

    pub fn ids(&self, query: &str) -> Vec<String> {
        self.get(&format!("/sessions?{query}"))["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|view| view["session"].as_str().unwrap().into())
            .collect()
    }

    pub fn metric(&self, name: &str) -> f64 {
        let metrics = self.get("/metrics");
        let value = metrics
            .as_str()
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("de_monitor_")?.strip_prefix(name)?.trim().parse().ok());
        value.unwrap_or(0.0)
    }

    pub fn wait_for_store(&self, status: &str) -> Value {
        eventually(status, || Some(self.get("/healthz")).filter(|health| health["status"] == status))
    }

    /// Follows `/stream`.
    pub fn stream(&self) -> Stream {
        Stream::from(&self.address)
    }

    /// The next line of its log that has this text.
    pub fn wait_for_log(&self, text: &str) -> String {
        let log = self.log.lock().unwrap();
        std::iter::repeat_with(|| log.recv_timeout(PATIENCE).expect(text)).find(|line| line.contains(text)).unwrap()
    }

    pub fn wait_for_disk(&self) {
        eventually("the journal", || (self.metric("unwritten_changes ") == 0.0).then_some(()));
    }

    /// Kills it, once its journal has all that it has answered.
    pub fn kill_when_written(self) {
        self.wait_for_disk();
    }

    /// Stops it cleanly, and returns its log.
    pub fn stop(mut self) -> String {
        self.process.signal("TERM");
        let status = self.process.0.wait().unwrap();
        let log = self.started_with + &self.log.lock().unwrap().iter().collect::<Vec<_>>().join("\n");
        assert!(status.success(), "{log}");
        log
    }
}

pub struct Stream(mpsc::Receiver<String>);

impl Stream {
    pub fn from(address: &str) -> Self {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(b"GET /stream HTTP/1.0\r\n\r\n").unwrap();
        let lines = lines_of(socket);
        while lines.recv_timeout(PATIENCE).unwrap() != ": connected" {}
        Self(lines)
    }

    pub fn has_news(&self) -> bool {
        self.0.try_iter().any(|line| line.starts_with("data: "))
    }

    /// The data of the next event of this name.
    pub fn next(&self, name: &str) -> Value {
        while self.0.recv_timeout(PATIENCE).expect(name) != format!("event: {name}") {}
        serde_json::from_str(self.0.recv().unwrap().strip_prefix("data: ").unwrap()).unwrap()
    }
}

pub fn lines_of(source: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(source).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

/// A server that gives its replies in turn and then the last again, and passes on each request's body. An empty reply
/// is never sent, and the connection hangs. A 429 asks for a wait of three seconds.
pub fn mock_server(replies: &'static [&'static str]) -> (String, mpsc::Receiver<Value>) {
    let (listener, (sender, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut held = Vec::new();
        for (number, socket) in listener.incoming().flatten().enumerate() {
            let mut reader = BufReader::new(socket);
            let head: Vec<_> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            let _ = reader.read_exact(&mut body);
            let _ = sender.send(serde_json::from_slice(&body).unwrap_or_default());
            match replies[number.min(replies.len() - 1)].split_once(' ') {
                Some((status, body)) => {
                    let wait = if status == "429" { "retry-after: 3\r\n" } else { "" };
                    _ = write!(
                        reader.get_mut(),
                        "HTTP/1.1 {status} X\r\n{wait}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
                        body.len()
                    )
                }
                None => held.push(reader),
            }
        }
    });
    (url, bodies)
}
