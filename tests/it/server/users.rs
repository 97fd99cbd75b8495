//! Two users of one machine. Only root can act as them: `cargo test -- --ignored`.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;

use crate::support::{Home, PROGRAM, eventually, failed_make, free_address};

/// Stops its background server when it is dropped.
struct User {
    id: u32,
    home: Home,
}

impl User {
    fn new(id: u32, shared_address: &str) -> Self {
        let home = Home::new().set("DE_MONITOR_LISTEN", shared_address).set("DE_MONITOR_AUTOSTART", "1");
        // The build's folder may be closed to other users.
        std::fs::copy(PROGRAM, home.path("program")).unwrap();
        std::fs::set_permissions(home.path("program"), std::fs::Permissions::from_mode(0o755)).unwrap();
        chown(home.path(""), Some(id), Some(id)).expect("this test needs root");
        Self { id, home }
    }

    fn run(&self, args: &[&str], input: &str) -> String {
        let mut command = self.home.command(self.home.path("program").to_str().unwrap());
        let mut child =
            eventually("the copy to be closed", || command.uid(self.id).gid(self.id).args(args).spawn().ok());
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    fn work_until_listed(&self, session: &str) -> String {
        eventually(session, || {
            self.run(&["hook", "claude-code"], &failed_make(session, 0).to_string());
            Some(self.run(&["sessions", "--json"], "")).filter(|list| list.contains(session))
        })
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.run(&["stop"], "");
    }
}

#[test]
#[ignore = "needs root"]
fn each_user_has_a_server_of_their_own() {
    let address = free_address();
    let (first, second) = (User::new(61_001, &address), User::new(61_002, &address));
    first.work_until_listed("session-one");
    assert!(!second.work_until_listed("session-two").contains("session-one"));
    assert!(!first.work_until_listed("session-one").contains("session-two"));
    assert!(second.run(&["sessions", "--url", &address], "").contains("another user's"));
    assert!(first.run(&["sessions", "--url", &address], "").contains("session-one"));
}

#[test]
#[ignore = "needs root"]
fn a_sidecar_of_another_user_is_used_where_no_server_is_to_be_started() {
    let server = Home::new().serve("memory");
    let mut agent = User::new(61_003, &server.address);
    agent.home.variables.push(("DE_MONITOR_AUTOSTART", "0".into()));
    agent.work_until_listed("in-the-pod");
    assert_eq!(server.ids(""), ["in-the-pod"]);
}
