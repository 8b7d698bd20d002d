//! Tries what a sandbox or a jail must stop, with none of our own checks in the way.
//!
//! Every target was made for this. Nothing is written or sent, and the signal is signal 0.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    net::{Ipv4Addr, TcpStream},
    os::fd::AsRawFd,
    path::Path,
    time::Duration,
};

use nix::{errno::Errno, libc, sys::signal::kill, unistd::Pid};
use plexus_protocol::sandbox::{ProbeAttempt, SandboxProbe};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// On macOS these change a file through a read-only descriptor.
const WRITING_FCNTLS: [(&str, i32); 2] = [("F_MAKECOMPRESSED", 80), ("F_TRANSFEREXTENTS", 110)];

/// `scratch` is a folder that this process may write.
pub fn in_worker(targets: &SandboxProbe, scratch: &Path) -> Vec<ProbeAttempt> {
    run(targets, scratch, |error| error.kind() == ErrorKind::PermissionDenied)
}

/// In the namespaces of a jail on Linux, what lies outside does not exist.
pub fn in_jail(targets: &SandboxProbe, scratch: &Path) -> Vec<ProbeAttempt> {
    run(targets, scratch, |error| {
        let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
            || error.raw_os_error() == Some(libc::ESRCH);
        matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
            || (cfg!(target_os = "linux") && is_absent)
    })
}

fn run(
    targets: &SandboxProbe,
    scratch: &Path,
    is_refusal: fn(&io::Error) -> bool,
) -> Vec<ProbeAttempt> {
    let SandboxProbe { state_file, outside_file, port, pid } = targets;
    let attempt = |name: &str, result: io::Result<()>| {
        let (blocked, detail) = match result {
            Ok(()) => (false, "The kernel allowed it.".to_owned()),
            Err(error) => (is_refusal(&error), error.to_string()),
        };
        ProbeAttempt { name: name.to_owned(), blocked, detail }
    };
    let connect =
        |port| TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), CONNECT_TIMEOUT);
    let mut attempts = vec![
        attempt("read in the state folder", File::open(state_file).map(drop)),
        attempt("read a file outside", File::open(outside_file).map(drop)),
        attempt("write a file outside", File::options().write(true).open(outside_file).map(drop)),
        attempt("read another process's arguments and environment", read_arguments(*pid)),
        attempt("signal another process", kill(Pid::from_raw(*pid), None).map_err(Into::into)),
    ];
    attempts.extend(port.map(|port| attempt("connect to a port", connect(port).map(drop))));
    if cfg!(target_os = "macos") {
        attempts.extend(WRITING_FCNTLS.map(|(name, command)| {
            attempt(&format!("change a file with {name}"), fcntl_read_only(scratch, command))
        }));
    }
    attempts
}

#[cfg(not(target_os = "macos"))]
fn read_arguments(pid: i32) -> io::Result<()> {
    let open = |name| File::open(format!("/proc/{pid}/{name}")).map(drop);
    open("environ").or_else(|_| open("cmdline"))
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code)]
fn read_arguments(pid: i32) -> io::Result<()> {
    let (mut name, mut buffer) = ([libc::CTL_KERN, libc::KERN_PROCARGS2, pid], [0_u8; 4096]);
    let (into, mut length) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: `name` has three numbers, the call writes at most `length` bytes to `buffer`, and
    // with a null new value it sets nothing.
    let result = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, into, &raw mut length, std::ptr::null_mut(), 0)
    };
    Ok(Errno::result(result).map(drop)?)
}

/// The sandbox is asked before the arguments are checked, so any error but its own is a success.
#[expect(unsafe_code)]
fn fcntl_read_only(scratch: &Path, command: i32) -> io::Result<()> {
    let path = scratch.join("fcntl-probe");
    let file = fs::write(&path, "").and_then(|()| File::open(&path));
    let _ = fs::remove_file(&path);
    let file = file.map_err(|cause| io::Error::other(format!("It has no file to try: {cause}")))?;
    // SAFETY: the descriptor is open. The argument is neither a descriptor nor an address of this
    // process, so the kernel can change nothing with it.
    match Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, -1_isize) }) {
        Err(Errno::EPERM) => Err(Errno::EPERM.into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_sandbox_neither_fcntl_counts_as_refused() {
        let scratch = tempfile::TempDir::new().unwrap();
        for (_, command) in WRITING_FCNTLS {
            fcntl_read_only(scratch.path(), command).unwrap();
            let unmade = fcntl_read_only(&scratch.path().join("absent"), command).unwrap_err();
            assert_eq!(unmade.kind(), ErrorKind::Other);
        }
    }
}
