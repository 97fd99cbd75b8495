//! The processes that a command has started, wherever they have gone since.
//!
//! `timeout` and `setsid` leave the command's group, and a daemon leaves its parent.

use rustix::process::{self, Pid};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::system::BACKGROUND;

/// Makes this process the parent of any descendant whose own parent ends. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Those that are running, each with its name. A background server that one of them started is the user's, and not
/// among them.
pub fn all() -> Vec<(Pid, String)> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
    let (mut found, mut parents) = (Vec::new(), vec![sysinfo::Pid::from_u32(std::process::id())]);
    while !parents.is_empty() {
        let is_child = |other: &&Process| other.parent().is_some_and(|parent| parents.contains(&parent));
        let children = Vec::from_iter(system.processes().values().filter(is_child).map(Process::pid));
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&children),
            true,
            nothing.with_environ(UpdateKind::Always),
        );
        let children =
            Vec::from_iter(children.iter().filter_map(|pid| system.process(*pid)).filter(|child| is_the_jobs(child)));
        let named = |child: &&Process| {
            Some((Pid::from_raw(child.pid().as_u32() as i32)?, child.name().to_string_lossy().into()))
        };
        found.extend(children.iter().filter_map(named));
        parents = children.iter().map(|child| child.pid()).collect();
    }
    found
}

fn is_the_jobs(process: &Process) -> bool {
    let is_mark = |entry: &std::ffi::OsString| entry.as_encoded_bytes().starts_with(BACKGROUND.as_bytes());
    process.status() != ProcessStatus::Zombie && !process.environ().iter().any(is_mark)
}

pub fn is_running(pid: i32) -> bool {
    Pid::from_raw(pid).is_some_and(|pid| process::test_kill_process(pid).is_ok())
}
