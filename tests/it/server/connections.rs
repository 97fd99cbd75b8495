//! Whatever other clients and the log's reader do, the server keeps answering.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::support::{Home, PROGRAM, Process, Server, Stream, call, eventually, free_address, injected};

const HEALTH: &str = "GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n";

pub fn send(server: &Server, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(&server.address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    let _ = socket.write_all(request.as_bytes());
    socket
}

/// Sends bytes, and reads until the server closes the connection.
pub fn exchange(server: &Server, request: &str) -> String {
    let mut reply = String::new();
    if let Err(error) = send(server, request).read_to_string(&mut reply) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    reply
}

pub fn post(path: &str, body: &serde_json::Value) -> String {
    format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.to_string().len())
}

fn status_line(socket: &TcpStream) -> String {
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

#[test]
fn slow_and_idle_connections_are_closed() {
    let server = Home::configured("limits.request_seconds = 1").serve("memory");
    assert_eq!(exchange(&server, "GET /healthz HT"), "");
    assert!(exchange(&server, "GET /healthz HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 200"));
    assert!(exchange(&server, "POST /events HTTP/1.1\r\ncontent-length: 9\r\n\r\n{").starts_with("HTTP/1.1 408"));
    server.wait_for_log("too slow to arrive");
}

#[test]
fn a_client_that_reads_nothing_is_cut_off() {
    let server = Home::configured("limits.request_seconds = 1").serve("memory");
    let mut socket = send(&server, "");
    socket.set_write_timeout(Some(Duration::from_secs(20))).unwrap();
    let requests = "GET /assets/style.css HTTP/1.1\r\n\r\n".repeat(1000);
    let error = std::iter::repeat_with(|| socket.write_all(requests.as_bytes())).find_map(Result::err).unwrap();
    assert!(matches!(error.kind(), std::io::ErrorKind::ConnectionReset | std::io::ErrorKind::BrokenPipe), "{error}");
}

#[test]
fn idle_clients_and_readers_of_the_stream_keep_no_event_out() {
    let server = Home::configured("limits.connections = 6").serve("memory");
    let streams = [(); 3].map(|()| server.stream());
    assert!(exchange(&server, "GET /stream HTTP/1.0\r\n\r\n").contains("too many readers"));
    server.wait_for_log("refused a reader of /stream");
    let idlers = ["", "GET /heal", "POST /events HTTP/1.1\r\ncontent-length: 9\r\n\r\n{"];
    let _held = Vec::from_iter(idlers.iter().cycle().take(30).map(|request| send(&server, request)));
    server.wait_for_log("closed an idle connection");
    assert_eq!(injected(&server.post_all(&vec![call("s", "make"); 5]), "STOP."), [5]);
    streams.iter().for_each(|stream| assert_eq!(stream.next("verdict")["session"], "s"));
}

#[test]
fn a_reader_that_leaves_frees_its_place() {
    let server = Home::configured("limits.connections = 2").serve("memory");
    for _ in 0..3 {
        let mut reader = send(&server, "GET /stream HTTP/1.0\r\n\r\n");
        assert_eq!(status_line(&reader), "HTTP/1.0 200 OK");
        reader.shutdown(Shutdown::Write).unwrap();
        reader.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn a_connection_is_refused_only_while_all_are_busy_and_that_is_logged() {
    let server = Home::configured("limits.connections = 1").serve("memory");
    let batch = post("/events", &json!(vec![call("s", "ls"); 2000]));
    eventually("a refusal", || {
        let _busy = send(&server, &batch);
        std::thread::sleep(Duration::from_millis(20));
        exchange(&server, HEALTH).contains("too many connections").then_some(())
    });
    server.wait_for_log("refused a connection");
    eventually("an answer", || exchange(&server, HEALTH).starts_with("HTTP/1.1 200").then_some(()));
}

#[test]
fn a_head_may_reach_its_limit_and_no_more() {
    let server = Home::new().serve("memory");
    let head =
        |bytes: usize| HEALTH.replace("\r\n\r\n", &format!("\r\nx: {}\r\n\r\n", "a".repeat(bytes - HEALTH.len() - 5)));
    assert!(exchange(&server, &head(128 << 10)).starts_with("HTTP/1.1 200"));
    assert!(exchange(&server, &head((128 << 10) + 1)).starts_with("HTTP/1.1 431"));
    let fields = |count: usize| format!("GET /healthz HTTP/1.0\r\n{}\r\n", "x: a\r\n".repeat(count));
    assert!(exchange(&server, &fields(100)).contains(" 200 OK") && exchange(&server, &fields(101)).contains(" 431 "));
    server.wait_for_log("head is over the limit");
}

#[test]
#[cfg(unix)]
fn a_log_that_nobody_reads_holds_up_neither_events_nor_a_stop() {
    let home = Home::configured("rules.forbidden_tools = ['Bash']");
    let arguments = ["serve", "--listen", "127.0.0.1:0", "--store", "memory"];
    let mut process = Process(home.command(PROGRAM).args(arguments).spawn().unwrap());
    let (mut log, (first, lines)) =
        (BufReader::new(process.0.stderr.take().unwrap()).lines(), std::sync::mpsc::channel());
    first.send(log.next().unwrap().unwrap()).unwrap();
    let mut server = Server::with_log(process, lines);
    // Each STOP is logged, and together they overfill the pipe and the queue.
    for batch in 0..7 {
        server.post_all(&Vec::from_iter((0..1000).map(|number| call(&format!("{batch}-{number}"), "ls"))));
    }
    assert!(server.metric("dropped_total{where=\"log\"}") > 0.0);
    server.process.signal("TERM");
    assert!(eventually("the exit", || server.process.0.try_wait().unwrap()).success());
}

#[test]
#[ignore = "needs nginx"]
fn the_stream_passes_through_nginx_as_it_comes() {
    let (home, address) = (Home::new(), free_address());
    let server = home.serve("memory");
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
    let site = format!("server {{ listen {address}; location / {{ proxy_pass {}; }} }}", server.url);
    let config =
        format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}");
    let mut nginx = Command::new("nginx");
    nginx.args(["-e", "stderr", "-p"]).arg(home.path("")).arg("-c").arg(home.write("nginx.conf", config));
    let _nginx = Process(nginx.spawn().expect("nginx is installed"));
    eventually("nginx", || TcpStream::connect(&address).ok());
    let stream = Stream::from(&address);
    server.post(&call("s", "ls"));
    assert_eq!(stream.next("verdict")["session"], "s");
}
