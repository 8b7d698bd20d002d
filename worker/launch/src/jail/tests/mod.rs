//! The jail, tried against the real kernel.

mod ending;
mod home;
mod installs;
mod lists;
mod reach;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use plexus_kit::jail_config::JailConfig;
use plexus_protocol::{
    cancel::Cancel,
    failure::{Failure, Reason},
    plan::HostEnv,
};
use tempfile::TempDir;

use super::{Jail, JailNetwork, JailedCommand};
use crate::programs::{ProgramEnd, ProgramOutput};

const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// An owner's home, with a private file, a state folder and a workspace in it.
struct TestHome {
    _folder: TempDir,
    home: PathBuf,
    host: HostEnv,
}

impl TestHome {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join("owner");
        let variables = [
            ("HOME", home.display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("GATEWAY_ONLY", "kept".into()),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value)).into();
        let host = HostEnv { variables, state_folder: home.join(".plexus"), ..HostEnv::default() };
        let owner = Self { _folder: folder, home, host };
        owner.put("diary", "private");
        owner.put(".plexus/key", "private");
        owner.put("work/plan", "the plan");
        fs::create_dir_all(owner.at("../scratch")).unwrap();
        owner
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.join(path)
    }

    fn put(&self, path: &str, text: &str) -> PathBuf {
        let path = self.at(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        path
    }

    fn link(&self, path: &str, target: impl AsRef<Path>) -> PathBuf {
        let path = self.at(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(target, &path).unwrap();
        path
    }

    fn put_first_on_path(&mut self, folder: &str) {
        let path = format!("{}:{}", self.at(folder).display(), self.host.variables["PATH"]);
        self.host.variables.insert("PATH".into(), path);
    }

    fn command(&self, jail: &Jail) -> Result<JailedCommand, Failure> {
        jail.command(&JailConfig::of(&self.host))
    }

    /// Why nothing ran.
    fn refusal(&self, jail: &Jail) -> String {
        let failure = self.command(jail).and_then(JailedCommand::spawn).err().unwrap();
        assert_eq!(failure.reason, Reason::Unavailable);
        assert!(!failure.message.contains(self.home.to_str().unwrap()));
        failure.message
    }

    /// The script gets the owner's home as `$1`.
    fn shell(&self, script: &str) -> Jail {
        Jail {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into(), "sh".into(), self.home.clone().into()],
            cwd: self.at("work"),
            home: self.at("../scratch"),
            write: vec![self.at("work")],
            ..Jail::default()
        }
    }

    fn run(&self, jail: &Jail, input: &[u8]) -> ProgramOutput {
        let jailed = self.command(jail).unwrap();
        jailed.run(input, Instant::now() + TEST_TIMEOUT, &Cancel::default()).unwrap()
    }

    /// What a program that must succeed printed.
    fn output(&self, jail: &Jail) -> String {
        let ran = self.run(jail, b"");
        assert!(
            matches!(ran.ending, ProgramEnd::Exited(status) if status.success()),
            "{}",
            ran.stderr
        );
        String::from_utf8(ran.stdout).unwrap()
    }
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}
