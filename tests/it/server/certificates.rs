//! Hooks and webhooks behind a company's own authority. It needs `nginx` and `openssl`: `cargo test -- --ignored`.
#![cfg(unix)]

use std::net::TcpStream;

use crate::support::{Home, Process, call, eventually, failed_make, free_address, mock_server};

/// An HTTPS address for `upstream`, with a certificate that only `cert.pem` in the home vouches for.
fn tls_proxy(upstream: &str) -> (String, Home, Process) {
    let (home, address) = (Home::new().set("PATH", "/usr/bin:/usr/sbin:/bin"), free_address());
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(home.command("openssl").args(request.split(' ')).output().unwrap().status.success());
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path {name};"));
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {} server {{
         listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
         location / {{ proxy_pass {upstream}; }} }} }}",
        folders.concat()
    );
    let mut nginx = home.command("nginx");
    nginx.args(["-e", "stderr", "-p", "."]).arg("-c").arg(home.write("nginx.conf", config));
    let process = Process(nginx.spawn().unwrap());
    eventually("nginx", || TcpStream::connect(&address).ok());
    (format!("https://{address}"), home, process)
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_hook_trusts_the_named_authority_and_tells_of_one_that_it_does_not() {
    let server = Home::new().serve("memory");
    let (url, proxy, _nginx) = tls_proxy(&server.url);
    let home = Home::new().set("DE_MONITOR_URL", &url);
    let hook = |home: &Home| home.feed(&["hook", "claude-code"], failed_make("s", 0).to_string().as_bytes()).ok();
    eventually("the notice", || hook(&home).contains("is not trusted").then_some(()));
    assert!(server.ids("").is_empty() && home.run(&["doctor"]).stdout.contains("is not trusted"));
    let home = home.set("SSL_CERT_FILE", proxy.path("cert.pem").to_str().unwrap());
    eventually("the session", || (hook(&home).is_empty() && server.ids("") == ["s"]).then_some(()));
}

#[test]
#[ignore = "needs nginx and openssl"]
fn the_webhook_trusts_the_named_authority() {
    let (chat, alerts) = mock_server(&["200 ok"]);
    let (url, proxy, _nginx) = tls_proxy(&chat);
    let home = Home::configured(&format!("alerts = {{ webhook = '{url}', each_stop = true }}"));
    let server = home.set("SSL_CERT_FILE", proxy.path("cert.pem").to_str().unwrap()).serve("memory");
    server.post_all(&vec![call("s", "make"); 6]);
    assert_eq!(eventually("the alert", || alerts.try_recv().ok())["session"], "s");
}
