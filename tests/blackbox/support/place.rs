//! A temporary stand-in for a user's machine.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

const NOTES: [(&str, &str); 5] = [
    ("Welcome.md", "# Welcome\n\nStart with the garden plan.\n"),
    ("Projects/Garden.md", "# Garden\n\nPlant the tomatoes in May.\n"),
    ("Projects-old/Shed.md", "# Shed\n\nPaint the door.\n"),
    ("Private/Diary.md", "# Diary\n\nThe tomatoes were bought.\n"),
    (".obsidian/plugin.md", "The plugin's key is tomatoes.\n"),
];

/// Holds `home`, `state`, `agent`, `tmp`, a `vault` with a few notes and an empty `workspace`.
pub struct Place {
    root: PathBuf,
    _folder: TempDir,
}

impl Place {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("plexus-test-").tempdir().unwrap();
        let place = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["home", "tmp", "workspace"] {
            place.folder(name);
        }
        for (name, text) in NOTES {
            place.write(&format!("vault/{name}"), text);
        }
        place
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Creates the folder if need be.
    pub fn folder(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative)).unwrap();
        self.path(relative)
    }

    /// Creates parent folders too.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn has(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    /// The built binary, or else one at `installed/plexus`.
    pub fn plexus(&self, arguments: &[&str]) -> Command {
        let installed = self.path("installed/plexus");
        let built = Path::new(env!("CARGO_BIN_EXE_plexus"));
        let mut command = self.command(if installed.exists() { &installed } else { built });
        command
            .args(arguments)
            .current_dir(self.path("home"))
            .env("PLEXUS_HOME", self.path("state"))
            .env("PLEXUS_AGENT_HOME", self.path("agent"))
            .env("PLEXUS_NOTIFY", "0")
            // The tests of the lock switch it on.
            .env("PLEXUS_OWNER_LOCK", "off");
        command
    }

    /// A program with nothing of the real user's environment, and no input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", system_path())
            .env("HOME", self.path("home"))
            .env("TMPDIR", self.path("tmp"))
            .stdin(Stdio::null());
        command
    }
}

/// The system's folders, then that of Node, which Homebrew and version managers keep elsewhere.
pub fn system_path() -> String {
    let node = find_program("node");
    let folder = node.as_deref().and_then(Path::parent).filter(|it| *it != Path::new("/usr/bin"));
    format!("/usr/bin:/bin{}", folder.map(|it| format!(":{}", it.display())).unwrap_or_default())
}

/// On the `PATH` of the tests.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| folder.join(name)).find(|program| program.is_file())
}

pub fn in_repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}
