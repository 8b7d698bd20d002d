//! Outside programs: finding one on disk, and running it within bounds.

mod run;
mod symlinks;

use std::{
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};

use plexus_kit::program::Program;

pub use self::{
    run::{ProgramEnd, ProgramOutput, STDOUT_BYTES, run, wait_timeout, watch},
    symlinks::{Resolved, resolve},
};

/// The most symlinks that Linux follows in one path.
const MAX_SYMLINKS: usize = 40;

/// What only a launcher may do with a [`Program`].
pub trait ProgramExt {
    /// Drops the candidates that resolve through this folder, which untrusted code can write to.
    fn avoid(&mut self, folder: &Path);

    /// A command with no arguments yet, or `None` if the program is not installed.
    fn command(&self) -> Option<Command>;
}

impl ProgramExt for Program {
    fn avoid(&mut self, folder: &Path) {
        self.candidates.retain(|path| !resolves_through(path, folder));
    }

    fn command(&self) -> Option<Command> {
        let mut command = Command::new(self.candidates.iter().find(|path| is_executable(path))?);
        command.env_clear().envs(&self.environment).current_dir("/");
        Some(command)
    }
}

pub fn is_executable(path: &Path) -> bool {
    let runs = |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
    path.is_absolute() && path.metadata().is_ok_and(runs)
}

pub fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

/// Whether the path, or any symlink that resolving it passes, is inside the folder.
pub fn resolves_through(path: &Path, folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let mut paths = vec![path.to_owned()];
    for _ in 0..=MAX_SYMLINKS {
        let Some(current) = paths.pop() else { return false };
        for step in current.ancestors() {
            if step.canonicalize().is_ok_and(|real| real.starts_with(&folder)) {
                return true;
            }
            let target = |to| Some(step.parent()?.canonicalize().ok()?.join(to));
            paths.extend(step.read_link().ok().and_then(target));
        }
    }
    !paths.is_empty()
}
