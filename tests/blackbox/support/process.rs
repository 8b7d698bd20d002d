//! Waiting for conditions, and processes known only by their id.

use std::{
    process::Command,
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

/// Turns a hang into a failure. No test depends on how long it is.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(2);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(pause);
        // The longest pause keeps a polling agent well under the gateway's rate limit.
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub u32);

impl Process {
    #[track_caller]
    pub fn signal(self, signal: Signal) {
        kill(Pid::from_raw(self.0.cast_signed()), signal).unwrap();
    }

    /// Returns once the process has really stopped.
    #[track_caller]
    pub fn freeze(self) {
        self.signal(Signal::SIGSTOP);
        wait_until("the process to stop", || self.state() == Some('T'));
    }

    /// An orphan that nobody has reaped yet counts as gone.
    pub fn is_gone(self) -> bool {
        matches!(self.state(), None | Some('Z'))
    }

    #[track_caller]
    pub fn wait_until_gone(self) {
        wait_until("the process to end", || self.is_gone());
    }

    fn state(self) -> Option<char> {
        let ps = Command::new("ps").args(["-o", "stat=", "-p", &self.0.to_string()]).output();
        String::from_utf8(ps.expect("the tests need ps").stdout).unwrap().trim().chars().next()
    }
}
