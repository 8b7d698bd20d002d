//! What a program needs in order to run, wherever it is installed.

use std::{
    ffi::OsStr,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use plexus_kit::failures::unavailable;
use plexus_protocol::failure::Failure;

use super::{system::HOMEBREW, wrappers};
use crate::programs::is_executable;

/// Linux's limit on nested interpreters.
const SCRIPT_DEPTH: usize = 5;
/// Enough for the whole of an installer's wrapper.
const START_BYTES: u64 = 16 << 10;

/// The program, then each interpreter or wrapped script that it runs through, as they are named.
pub fn executables(program: &Path, search: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    if !is_executable(program) {
        return Err(unavailable("The program is missing or not executable. Install it again."));
    }
    let mut found = vec![program.to_owned()];
    for index in 0..SCRIPT_DEPTH {
        let Some(script) = found.get(index) else { break };
        let start = start_of(script);
        let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let Some(interpreter) = interpreter(first_line) else { continue };
        let mut names = vec![interpreter.to_owned()];
        if interpreter.ends_with("sh") {
            names.extend(wrappers::wrapped(script, &String::from_utf8_lossy(&start)));
        }
        for name in names {
            // Joining an absolute name gives that name.
            let mut candidates = search.iter().map(|folder| folder.join(&name));
            found.push(candidates.find(|path| is_executable(path)).ok_or_else(|| {
                let name = name.file_name().unwrap_or_default().display();
                unavailable(format!(
                    "The program needs `{name}`, which was not found. Install it, or put it on \
                     the gateway's PATH."
                ))
            })?);
        }
    }
    Ok(found)
}

/// The folders that hold an executable's libraries. None is reached through a symlink, so one
/// named `lib` cannot bring some other folder into the jail.
pub fn library_folders(executable: &Path, is_private: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let Ok(real) = executable.canonicalize() else { return Vec::new() };
    let mut folders = Vec::new();
    // npm puts a package's dependencies beside it, or further up.
    folders.extend(real.ancestors().filter(|up| up.ends_with("node_modules")).map(PathBuf::from));
    // pnpm keeps each dependency in a folder of its own, and links to it.
    folders.extend(real.ancestors().filter(|up| up.ends_with(".pnpm")).map(PathBuf::from));
    let keg = real.ancestors().find(|up| up.ends_with("Cellar") || up.ends_with("Caskroom"));
    if let Some(prefix) = keg.and_then(Path::parent) {
        folders.extend(HOMEBREW.iter().map(|part| prefix.join(part)));
    }
    if let Some(prefix) = prefix_of(&real).filter(|prefix| !is_private(prefix)) {
        folders.extend(["lib", "lib64", "libexec"].map(|part| prefix.join(part)));
        // One release of Node, with its npm. In `~/.local`, `bin` holds the owner's own scripts.
        if prefix.join("include/node").is_dir() && !prefix.ends_with(".local") {
            folders.push(prefix.join("bin"));
        }
    }
    // A virtual environment's Python is a symlink that leads out of it.
    let venv = prefix_of(executable).filter(|prefix| prefix.join("pyvenv.cfg").is_file());
    if let Some(venv) = venv.and_then(|venv| venv.canonicalize().ok()) {
        folders.extend(["pyvenv.cfg", "bin", "lib"].map(|part| venv.join(part)));
    }
    folders.retain(|folder| folder.canonicalize().is_ok_and(|real| real == *folder));
    folders
}

fn prefix_of(executable: &Path) -> Option<&Path> {
    executable.parent().filter(|folder| folder.ends_with("bin"))?.parent()
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    start
}

/// What a `#!` line names, looking past `env` and its options.
fn interpreter(line: &[u8]) -> Option<&Path> {
    let words = line.strip_prefix(b"#!")?.split(u8::is_ascii_whitespace);
    let mut words = words.filter(|word| !word.is_empty());
    let mut name = words.next()?;
    if name.ends_with(b"/env") {
        name = words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='))?;
    }
    Some(Path::new(OsStr::from_bytes(name)))
}
