//! The jail on macOS: `sandbox-exec` with the profile `jail.sb`, and a watchdog that ends it.

mod profile;
#[cfg(test)]
mod tests;
pub mod watchdog;

use std::{
    ffi::OsStr,
    io,
    net::SocketAddr,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::Path,
    process::Command,
};

use tempfile::TempDir;

use self::{profile::JailProfile, watchdog::WatchedJail};
use super::{
    Jail, JailEnvironment,
    process::{HANDSHAKE_SCRIPT, JailedCommand},
    session::SessionFiles,
    view::JailView,
};

pub fn jailed(
    mut command: Command,
    jail: &Jail,
    (view, addresses): (&JailView, &[SocketAddr]),
    environment: &JailEnvironment,
    session: Option<SessionFiles>,
) -> io::Result<JailedCommand> {
    let watched = WatchedJail::new(new_temp_folder()?)?;
    let profile = JailProfile {
        view,
        network: &jail.network,
        addresses,
        terminal: session.as_ref().and_then(|session| session.terminal.as_deref()),
        temp_folder: watched.temp_folder.path(),
        mark: &watched.mark,
    };
    // macOS drops `DYLD_*` for system programs, so no variable can inject code before the jail
    // exists.
    command.envs(temp_variables(profile.temp_folder)).envs(environment);
    command.current_dir(&view.cwd).args(profile.arguments());
    // A signal from the owner's terminal must not reach it.
    command.process_group(0);
    command.args(["/bin/sh", "-c", HANDSHAKE_SCRIPT, "jail"]);
    if session.is_some() {
        // The leader of a process group cannot start a session, so the program must be its child.
        command.args(["/bin/sh", "-c", r#""$@"; exit $?"#, "jail"]);
    }
    let passed = session.map(|session| session.descriptors).unwrap_or_default();
    Ok(JailedCommand::new(command, jail, passed, Some(watched)))
}

/// In the user's temporary folder, which `mktemp`, `xcrun` and Foundation prefer to `TMPDIR`.
fn new_temp_folder() -> io::Result<TempDir> {
    let asked =
        Command::new("/usr/bin/getconf").arg("DARWIN_USER_TEMP_DIR").env_clear().output()?;
    let users = Path::new(OsStr::from_bytes(asked.stdout.trim_ascii_end())).canonicalize();
    let users = users.map_err(|_| io::Error::other("`getconf` names no DARWIN_USER_TEMP_DIR"))?;
    TempDir::with_prefix_in("plexus-jail-", users)
}

/// Seatbelt cannot give a jail a `/tmp` of its own, and some programs ignore `TMPDIR`.
fn temp_variables(folder: &Path) -> JailEnvironment {
    JailEnvironment::from([
        ("TMPDIR".into(), folder.into()),
        // The system then gives this folder as the user's temporary one.
        ("DIRHELPER_USER_DIR_SUFFIX".into(), folder.file_name().unwrap_or_default().into()),
        // The suffix also moves the user's cache folder, to where the jail cannot write.
        ("CLANG_MODULE_CACHE_PATH".into(), folder.join("clang").into()),
        // For zsh's here-documents.
        ("TMPPREFIX".into(), folder.join("zsh").into()),
    ])
}
