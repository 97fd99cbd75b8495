//! The command as a shell would run it: in a process group of its own, which is lent the terminal.
//!
//! It is ended with all its descendants, and with nothing else.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{SIGTTOU as BACKGROUND_WRITE, SigSet};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::{
    SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, SIGWINCH,
};
use signal_hook::iterator::Signals;

use super::descendants;
use crate::system::Force;

const KILL_ROUNDS: usize = 20;
/// Shows the cursor, and switches off the other screen, bracketed paste, and reports of the mouse and the focus.
const PLAIN_SCREEN: &[u8] = b"\x1b[0m\x1b[?25h\x1b[?1047l\x1b[?2004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l";

pub struct Job {
    group: Pid,
    signals: Signals,
    terminal: Option<Terminal>,
    status: Option<u8>,
    /// It may have had no chance to tidy the screen.
    was_killed: bool,
}

/// This process's controlling terminal.
struct Terminal {
    file: File,
    /// The command is to have it whenever this process would.
    is_wanted: bool,
    /// While it is lent: the modes to put back.
    own_modes: Option<Termios>,
    /// While the command is suspended: its modes.
    lent_modes: Option<Termios>,
}

impl Terminal {
    fn open() -> Option<Self> {
        let file = File::options().read(true).write(true).open("/dev/tty").ok()?;
        // In a pipeline another program may need it, such as a pager. The command then gets it only by asking.
        let is_wanted = io::stdin().is_terminal() && io::stdout().is_terminal();
        Some(Self { file, is_wanted, own_modes: None, lent_modes: None })
    }

    fn is_with(&self, group: Pid) -> bool {
        termios::tcgetpgrp(&self.file) == Ok(group)
    }

    /// `None` in the background, where the terminal is another's.
    fn modes(&self) -> Option<Termios> {
        termios::tcgetattr(&self.file).ok().filter(|_| self.is_with(process::getpgrp()))
    }

    fn set_modes(&self, modes: Option<Termios>) {
        modes.iter().for_each(|modes| _ = termios::tcsetattr(&self.file, OptionalActions::Now, modes));
    }

    fn lend(&mut self, group: Pid) {
        if let Some(modes) = self.modes().filter(|_| self.is_wanted) {
            self.own_modes.get_or_insert(modes);
            let theirs = self.lent_modes.take();
            self.set_modes(theirs);
            _ = termios::tcsetpgrp(&self.file, group);
        }
    }

    /// Returns whether it was lent.
    fn take_back(&mut self) -> bool {
        let Some(modes) = self.own_modes.take() else { return false };
        _ = termios::tcsetpgrp(&self.file, process::getpgrp());
        self.lent_modes = self.modes();
        self.set_modes(Some(modes));
        true
    }
}

impl Job {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let signals = Signals::new([SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH])?;
        descendants::adopt_orphans();
        let mut terminal = Terminal::open();
        // Read before the command can change them.
        terminal
            .iter_mut()
            .filter(|terminal| terminal.is_wanted)
            .for_each(|terminal| terminal.own_modes = terminal.modes());
        let group = Pid::from_child(&command.process_group(0).spawn()?);
        // These two come after the start, as the command must inherit `nohup`'s deafness, and no blocked signal.
        signals.add_signal(SIGHUP)?;
        // Or writing to a terminal that is lent, and taking it back, would stop this process.
        SigSet::from(BACKGROUND_WRITE).thread_block()?;
        let mut job = Self { group, signals, terminal, status: None, was_killed: false };
        if job.terminal.as_ref().is_some_and(|terminal| terminal.own_modes.is_some()) {
            job.resume();
        }
        Ok(job)
    }

    /// Passes signals on, and follows the command into suspension. Returns its status once it has exited.
    pub fn tend(&mut self) -> io::Result<Option<u8>> {
        for signal in Vec::from_iter(self.signals.pending()).into_iter().filter_map(Signal::from_named_raw) {
            match signal {
                Signal::CONT => self.resume(),
                Signal::INT | Signal::TERM | Signal::HUP | Signal::QUIT => self.wake_to(signal),
                _ => self.send(signal),
            }
        }
        // The orphans that were adopted are reaped too.
        while let Ok(Some((child, change))) = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if child != self.group {
                continue;
            }
            change.stopping_signal().into_iter().for_each(|signal| self.follow_stop(signal));
            self.was_killed |= change.signaled();
            self.status =
                change.exit_status().or(change.terminating_signal().map(|signal| 128 + signal)).map(|code| code as u8);
        }
        Ok(self.status)
    }

    /// Whether anything that it started is left.
    pub fn is_alive(&self) -> bool {
        process::test_kill_process_group(self.group).is_ok() || !descendants::all().is_empty()
    }

    /// Its processes that may be agents, or what keeps one running.
    pub fn workers(&self) -> Vec<i32> {
        let may_be =
            |(pid, name): &(Pid, String)| *pid != self.group && !matches!(&**name, "sleep" | "curl" | "de-monitor");
        descendants::all().into_iter().filter(may_be).map(|(pid, _)| pid.as_raw_pid()).collect()
    }

    pub fn end(&mut self, force: Force) {
        self.was_killed |= force != Force::Interrupt;
        self.wake_to(match force {
            Force::Interrupt => Signal::INT,
            Force::Terminate => Signal::TERM,
            Force::Kill => Signal::KILL,
        });
        // One that was started between the listing and the signal has got none.
        for _ in (0..KILL_ROUNDS).take_while(|_| force == Force::Kill && !descendants::all().is_empty()) {
            self.wake_to(Signal::KILL);
        }
    }

    fn send(&self, signal: Signal) {
        _ = process::kill_process_group(self.group, signal);
    }

    /// A process that is stopped acts on no signal until it goes on.
    fn wake_to(&self, signal: Signal) {
        // Listed first: where orphans are not adopted, they cannot be found once their parents have gone.
        let mut strays = descendants::all();
        strays.retain(|(pid, _)| process::getpgid(Some(*pid)) != Ok(self.group));
        for signal in [signal, Signal::CONT] {
            self.send(signal);
            strays.iter().for_each(|(pid, _)| _ = process::kill_process(*pid, signal));
        }
    }

    fn resume(&mut self) {
        self.terminal.iter_mut().for_each(|terminal| terminal.lend(self.group));
        self.send(Signal::CONT);
    }

    fn follow_stop(&mut self, signal: i32) {
        let Some(terminal) = &mut self.terminal else { return };
        let asks_for_terminal = matches!(signal, SIGTTIN | SIGTTOU);
        terminal.is_wanted |= asks_for_terminal;
        let can_have_it = terminal.is_with(process::getpgrp()) || terminal.is_with(self.group);
        // No shell stands above a session's first group, so nobody could wake it.
        let has_shell = process::getsid(None).is_ok_and(|session| session != process::getpgrp());
        if (asks_for_terminal && can_have_it) || !has_shell {
            return self.resume();
        }
        terminal.take_back();
        // The shell gets its prompt back only when the whole job has stopped. Its SIGCONT is passed on as any other.
        _ = process::kill_current_process_group(Signal::STOP);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(terminal) = &mut self.terminal
            && terminal.take_back()
            && self.was_killed
        {
            _ = terminal.file.write_all(PLAIN_SCREEN);
        }
    }
}
