//! A child process that is always ended, and whose stderr can be waited on.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) struct Process {
    child: Child,
    lines: Receiver<String>,
    said: String,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (stderr, (sender, lines)) = (child.stderr.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(stderr)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            child,
            lines,
            said: String::new(),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// The next line that holds `text`.
    #[track_caller]
    pub(crate) fn expect(&mut self, text: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        while let Ok(line) = self.lines.recv_timeout(deadline - Instant::now()) {
            self.said += &format!("{line}\n");
            if line.contains(text) {
                return line;
            }
        }
        panic!("it never said `{text}`, only:\n{}", self.said);
    }

    pub(crate) fn signal(&mut self, signal: libc::c_int) {
        if self.child.try_wait().unwrap().is_none() {
            // SAFETY: the child has not been reaped, so the id is still its own.
            unsafe { libc::kill(self.id() as libc::pid_t, signal) };
        }
    }

    /// Waits for it to exit with this status, and gives all that it said.
    pub(crate) fn finish(mut self, status: i32) -> String {
        wait_until("an exit", || self.child.try_wait().unwrap().is_some());
        self.said.extend(self.lines.iter().map(|line| line + "\n"));
        assert_eq!(
            self.child.wait().unwrap().code(),
            Some(status),
            "{}",
            self.said
        );
        std::mem::take(&mut self.said)
    }

    pub(crate) fn interrupt(mut self) -> String {
        self.signal(libc::SIGINT);
        self.finish(0)
    }
}

impl Drop for Process {
    /// Gently at first, so that a server can remove its shared memory.
    fn drop(&mut self) {
        self.signal(libc::SIGCONT);
        self.signal(libc::SIGTERM);
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE / 6 {
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
