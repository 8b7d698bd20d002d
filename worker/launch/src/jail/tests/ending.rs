//! However a jail ends, every process in it does.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    thread,
};

use super::*;

/// Leaves a process in a session of its own, which holds a lock for as long as it lives.
const DAEMON: &str = "perl -MPOSIX -e 'fork and exit; setsid; open L, q(>lock); flock L, 2;
    mkdir q(locked); sleep 600' >/dev/null 2>&1; until [ -d locked ]; do sleep 0.01; done";

fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + TEST_TIMEOUT;
    while !holds() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(5));
    }
}

impl TestHome {
    fn with_daemon(&self, then: &str) -> JailedCommand {
        self.command(&self.shell(&format!("{DAEMON}; {then}"))).unwrap()
    }

    fn daemon_is_alive(&self) -> bool {
        self.at("work/locked").exists()
            && File::open(self.at("work/lock")).unwrap().try_lock().is_err()
    }
}

#[test]
fn an_exit_or_a_cancel_ends_every_process() {
    for then in ["until [ -e go ]; do sleep 0.01; done", "sleep 600"] {
        let (owner, cancel) = (TestHome::new(), Cancel::default());
        let (jailed, cancels) = (owner.with_daemon(then), then == "sleep 600");
        thread::scope(|scope| {
            let run =
                scope.spawn(|| jailed.run(b"", Instant::now() + TEST_TIMEOUT, &cancel).unwrap());
            wait_until(|| owner.daemon_is_alive());
            if cancels {
                cancel.set()
            } else {
                drop(owner.put("work/go", ""))
            }
            assert_eq!(run.join().unwrap().ending == ProgramEnd::Cancelled, cancels);
        });
        wait_until(|| !owner.daemon_is_alive());
    }
}

#[test]
fn a_timeout_at_the_very_start_leaves_nothing_running() {
    let owner = TestHome::new();
    let mut running = owner.with_daemon("sleep 600").spawn().unwrap();
    let mut stdout = running.child.stdout.take().unwrap();
    drop(running);
    assert_eq!(std::io::copy(&mut stdout, &mut std::io::sink()).unwrap(), 0);
    let ran = owner.with_daemon("sleep 600").run(b"", Instant::now(), &Cancel::default());
    assert_eq!(ran.unwrap().ending, ProgramEnd::TimedOut);
    wait_until(|| !owner.daemon_is_alive());
}

#[test]
fn a_spawned_program_outlives_its_thread_and_ends_when_dropped() {
    let owner = TestHome::new();
    let jailed = owner.with_daemon("cat");
    let mut running = thread::spawn(|| jailed.spawn().unwrap()).join().unwrap();
    writeln!(running.child.stdin.as_ref().unwrap(), "hello").unwrap();
    let mut lines = BufReader::new(running.child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "hello");
    assert!(running.child.try_wait().unwrap().is_none() && owner.daemon_is_alive());
    drop(running);
    wait_until(|| !owner.daemon_is_alive());
}

/// Runs itself again, as the launcher to be killed.
#[test]
fn the_death_of_the_launcher_ends_every_process() {
    const HOME: &str = "JAIL_TEST_HOME";
    let mut owner = TestHome::new();
    if let Some(home) = env::var_os(HOME) {
        owner.home = home.into();
        let _running = owner.with_daemon("sleep 600").spawn().unwrap();
        return drop(std::io::stdin().read_line(&mut String::new()));
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("the_death_of_the_launcher").env(HOME, &owner.home).env("TMPDIR", owner.at(".."));
    let mut launcher = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| owner.daemon_is_alive());
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    wait_until(|| !owner.daemon_is_alive());
}
