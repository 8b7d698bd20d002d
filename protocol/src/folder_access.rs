//! What macOS's protection of folders such as Documents and Desktop looks like to a program.

use std::io;

/// The same on every Unix. A file's mode refuses with `EACCES`, which Rust gives the same kind.
const EPERM: i32 = 1;

/// A sentence without its full stop.
pub const REFUSED_REMEDY: &str = "On a Mac, the owner can allow Plexus in System Settings > \
    Privacy & Security > Files & Folders";

/// A sentence without its full stop.
pub const NO_ANSWER_REMEDY: &str = "On a Mac, a permission prompt may be waiting for the owner. \
    Otherwise, check the disk or network share that holds it";

/// Such an error does not tell whether the file exists.
pub fn is_refusal(error: &io::Error) -> bool {
    error.raw_os_error() == Some(EPERM)
}
