//! A person at a terminal, which util-linux's `script` provides.

use std::{
    fs,
    io::{self, PipeWriter, Write},
    process::Command,
};

use tempfile::NamedTempFile;

use super::{
    Place,
    command::{Ended, Job},
    wait_for, wait_until,
};

pub struct Terminal {
    job: Job,
    keys: PipeWriter,
    /// How much of the screen's text has been waited for.
    read: usize,
    /// Holds the path of the terminal's device.
    device: NamedTempFile,
}

impl Terminal {
    /// Runs a shell line in which `plexus` is the built binary.
    pub fn start(place: &Place, line: &str) -> Self {
        let (plexus, mut script) = (place.plexus(&[]), Command::new("/usr/bin/script"));
        let line =
            format!(r#"plexus() {{ "$BINARY" "$@"; }}; stty cols 300; tty >"$DEVICE"; {line}"#);
        script.args(["--quiet", "--return", "--flush", "--command", &line, "/dev/null"]);
        script.env_clear().envs(plexus.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let device = NamedTempFile::new().unwrap();
        script.env("DEVICE", device.path());
        script.env("BINARY", plexus.get_program()).env("NO_COLOR", "1");
        let (input, keys) = io::pipe().unwrap();
        Self {
            job: Job::start(script.current_dir(place.path("home")).stdin(input)),
            keys,
            read: 0,
            device,
        }
    }

    /// Waits for the words to show anew, and then types a line.
    #[track_caller]
    pub fn answer(&mut self, words: &str, line: &str) -> &mut Self {
        self.read += wait_for(words, || self.job.said()[self.read..].find(words)) + words.len();
        self.type_line(line)
    }

    /// Also waits for the echo to go off, which happens just after the prompt shows.
    #[track_caller]
    pub fn answer_unseen(&mut self, words: &str, line: &str) -> &mut Self {
        wait_until("the echo to go off", || {
            let device = fs::read_to_string(&self.device).unwrap();
            let modes = Command::new("stty").args(["-a", "-F", device.trim()]).output().unwrap();
            self.job.said()[self.read..].contains(words)
                && String::from_utf8_lossy(&modes.stdout).split_whitespace().any(|it| it == "-echo")
        });
        self.answer(words, line)
    }

    pub fn type_line(&mut self, line: &str) -> &mut Self {
        self.keys.write_all(format!("{line}\r").as_bytes()).unwrap();
        self
    }

    /// All that the terminal showed is in `stdout`.
    #[track_caller]
    pub fn end(self) -> Ended {
        self.job.end()
    }
}
