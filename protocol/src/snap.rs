//! Telling a program from a snap, which has a `/tmp` of its own and so cannot use a launcher's
//! folders.

use std::{fs, path::Path};

/// More than any script that only starts a snap.
const WRAPPER_BYTES: u64 = 16 << 10;

/// `/snap/bin` holds symlinks to `snap` itself, and Ubuntu's packages hold scripts that run those.
pub fn is_snap(program: &Path) -> bool {
    let Ok(real) = program.canonicalize() else { return false };
    let is_small = real.metadata().is_ok_and(|file| file.is_file() && file.len() < WRAPPER_BYTES);
    let starts_snap = |line: &str| line.trim_start().starts_with("exec /snap/bin/");
    real.ends_with("bin/snap")
        || (is_small && fs::read_to_string(real).is_ok_and(|text| text.lines().any(starts_snap)))
}
