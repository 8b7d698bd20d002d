//! Running a command, and judging how it ended.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::Path,
    process::{Child, Command},
};

use super::{Place, Process, Signal, Value, wait_for};

/// A command whose output gathers in files, so that it can be read while the command runs.
pub struct Job {
    child: Child,
    stdout: File,
    stderr: File,
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Job {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Its output goes to pipes whose readers have left.
    pub fn start_unheard(command: &mut Command) -> Self {
        let child = command.stdout(io::pipe().unwrap().1).stderr(io::pipe().unwrap().1).spawn();
        let unused = || tempfile::tempfile().unwrap();
        Self { child: child.unwrap(), stdout: unused(), stderr: unused() }
    }

    /// Its output is added to a file, as a service's is.
    pub fn start_logged(command: &mut Command, log: &Path) -> Self {
        let log = || File::options().append(true).open(log).unwrap();
        let child = command.stdout(log()).stderr(log()).spawn().unwrap();
        Self { child, stdout: tempfile::tempfile().unwrap(), stderr: tempfile::tempfile().unwrap() }
    }

    pub fn said(&self) -> String {
        contents(&self.stdout) + &contents(&self.stderr)
    }

    #[track_caller]
    pub fn wait_to_say(&mut self, words: &str) -> String {
        wait_for(words, || {
            let said = self.said();
            assert!(said.contains(words) || self.child.try_wait().unwrap().is_none(), "{said}");
            said.contains(words).then_some(said)
        })
    }

    #[track_caller]
    pub fn end(mut self) -> Ended {
        let code = wait_for("the command to end", || self.child.try_wait().unwrap()).code();
        Ended { code, stdout: contents(&self.stdout), stderr: contents(&self.stderr) }
    }

    #[track_caller]
    pub fn stop(self, signal: Signal) -> Ended {
        Process(self.child.id()).signal(signal);
        self.end()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self, code: i32) -> Value {
        assert_eq!(self.code, Some(code), "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{words}: {self:#?}");
    }
}

fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len().try_into().unwrap()];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
pub fn run(place: &Place, arguments: &[&str]) -> Ended {
    Job::start(&mut place.plexus(arguments)).end()
}

/// So that `doctor` tries none of them. On a Mac they would be the user's own apps.
#[track_caller]
pub fn disable_sources(place: &Place) {
    for source in run(place, &["status", "--json"]).json(0)["sources"].as_array().unwrap() {
        run(place, &["source", "disable", source["id"].as_str().unwrap()]).ok();
    }
}

/// Runs a line that was printed for pasting, with no `plexus` on the path.
#[track_caller]
pub fn paste(place: &Place, line: &str) -> Ended {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).env_clear().env("PATH", "/usr/bin:/bin");
    Job::start(shell.env("HOME", place.path("home")).env("PLEXUS_AGENT_HOME", place.path("agent")))
        .end()
}

#[track_caller]
pub fn connect(place: &Place, arguments: &[&str]) {
    let printed = run(place, &[&["agent", "connect"], arguments].concat()).ok();
    paste(place, printed.lines().find(|line| line.contains(" enroll ")).unwrap()).ok();
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}
