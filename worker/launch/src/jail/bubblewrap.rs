//! The jail on Linux: new namespaces, in which only the [`JailView`] is mounted.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{self, Write},
    net::SocketAddr,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::OpenOptionsExt, process::CommandExt},
    },
    path::Path,
    process::Command,
    thread,
};

use nix::{
    libc,
    unistd::{getgid, getuid},
};
use plexus_kit::failures::unavailable;
use plexus_protocol::failure::Failure;

use super::{
    Jail, JailEnvironment, JailNetwork,
    fence::listen,
    process::{CONTROL_COPY_FD, FIRST_PASSED_FD, HANDSHAKE_SCRIPT, JailedCommand, not_started},
    session::SessionFiles,
    view::{JailAccess, JailView},
};

/// When bubblewrap exits, the kernel kills every process in its PID namespace.
const BASE_ARGS: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts \
    --unshare-cgroup-try --die-with-parent --new-session --cap-drop ALL \
    --proc /proc --dev /dev --tmpfs /tmp";
/// Bubblewrap's init process starts the script first, and only then asks to die with its parent. Until
/// it sleeps in `wait`, killing bubblewrap would leave the jail running.
const WAIT_FOR_INIT: &str =
    r#"while read -r _ _ jail_init _ </proc/1/stat && [ "$jail_init" != S ]; do :; done"#;
const CONSOLE: &str = "/dev/console";
/// The id that root is mapped to inside, since some programs refuse to run as root.
const NON_ROOT_ID: u32 = 1000;
/// Each mount by descriptor briefly takes two descriptors, and a process is often allowed 1024.
const MAX_MOUNT_FDS: usize = 450;
#[cfg(target_os = "linux")]
const PATH_ONLY_FLAG: i32 = libc::O_PATH;
#[cfg(not(target_os = "linux"))]
const PATH_ONLY_FLAG: i32 = libc::O_NONBLOCK;

#[derive(Default)]
struct BwrapArgs {
    args: Vec<OsString>,
    passed: Vec<OwnedFd>,
}

pub fn jailed(
    mut command: Command,
    jail: &Jail,
    (view, addresses): (&JailView, &[SocketAddr]),
    environment: &JailEnvironment,
    session: Option<SessionFiles>,
) -> Result<JailedCommand, Failure> {
    let mut options = BwrapArgs::default();
    options.args.extend(BASE_ARGS.split(' ').map(OsString::from));
    options.add("--sync-fd", [CONTROL_COPY_FD.to_string()]);
    if !matches!(jail.network, JailNetwork::Open) {
        options.args.push("--unshare-net".into());
    }
    // The real root can write to `/proc/sys` under any mapped id, even without capabilities.
    if getuid().is_root() {
        options.protect_kernel_settings().map_err(not_started)?;
    }
    if let Some(SessionFiles { descriptors, terminal }) = session {
        options.passed = descriptors;
        // `ttyname` looks for the device under `/dev`.
        terminal.iter().for_each(|path| options.add("--dev-bind", [path, Path::new(CONSOLE)]));
        // A signal from the owner's terminal would end the jail before its program heard of it.
        command.process_group(0);
    }
    let script = options.first_script(addresses).map_err(not_started)?;
    options.set_user(&view.home, environment).map_err(not_started)?;
    options.mount(view)?;
    options.add("--chdir", [&view.cwd]);
    options.set_environment(environment).map_err(not_started)?;
    command.args(options.args).args(["--", "/bin/sh", "-c", &script, "jail"]);
    Ok(JailedCommand::new(command, jail, options.passed, None))
}

impl BwrapArgs {
    fn add(&mut self, option: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.args.push(option.into());
        self.args.extend(values.into_iter().map(|value| value.as_ref().to_owned()));
    }

    /// Returns the descriptor's number in bubblewrap's process.
    fn pass(&mut self, descriptor: impl Into<OwnedFd>) -> OsString {
        self.passed.push(descriptor.into());
        (FIRST_PASSED_FD as usize + self.passed.len() - 1).to_string().into()
    }

    fn pass_bytes(&mut self, bytes: Vec<u8>) -> io::Result<OsString> {
        let (reader, mut writer) = io::pipe()?;
        thread::spawn(move || drop(writer.write_all(&bytes)));
        Ok(self.pass(reader))
    }

    /// A fenced jail first runs this binary, to make its listeners. It is passed as a descriptor,
    /// which names the running binary even after an upgrade. Shells take only numbers below 10.
    fn first_script(&mut self, addresses: &[SocketAddr]) -> io::Result<String> {
        if addresses.is_empty() {
            return Ok(format!("{WAIT_FOR_INIT}; {HANDSHAKE_SCRIPT}"));
        }
        let binary = File::options().read(true).custom_flags(PATH_ONLY_FLAG).open("/proc/self/exe");
        let number = self.pass(binary?);
        let (number, listen) = (number.display(), listen::ARGUMENT);
        let addresses = Vec::from_iter(addresses.iter().map(|it| format!("'{it}'"))).join(" ");
        Ok(format!(
            "{WAIT_FOR_INIT}; /proc/self/fd/{number} {listen} {addresses} <&3 && {HANDSHAKE_SCRIPT} {number}>&-"
        ))
    }

    /// Leaves the processes' own folders writable, which a sandbox inside the jail needs.
    fn protect_kernel_settings(&mut self) -> io::Result<()> {
        for entry in fs::read_dir("/proc")? {
            let path = entry?.path();
            let is_process =
                path.file_name().is_some_and(|name| name.as_bytes()[0].is_ascii_digit());
            if !is_process && !path.is_symlink() {
                self.add("--ro-bind-try", [&path, &path]);
            }
        }
        Ok(())
    }

    /// Programs look up their own user. They need not see the machine's other accounts.
    fn set_user(&mut self, home: &Path, environment: &JailEnvironment) -> io::Result<()> {
        let ordinary = |id: u32| if id == 0 { NON_ROOT_ID } else { id };
        let (user, group) = (ordinary(getuid().as_raw()), ordinary(getgid().as_raw()));
        self.add("--uid", [user.to_string()]);
        self.add("--gid", [group.to_string()]);
        let name = environment.get("USER").and_then(|name| name.to_str()).unwrap_or("user");
        let shell = environment.get("SHELL").and_then(|path| path.to_str()).unwrap_or("/bin/sh");
        let passwd = format!("{name}:x:{user}:{group}::{}:{shell}\n", home.display());
        for (path, text) in
            [("/etc/passwd", passwd), ("/etc/group", format!("{name}:x:{group}:\n"))]
        {
            let number = self.pass_bytes(text.into_bytes())?;
            self.add("--ro-bind-data", [number, path.into()]);
        }
        Ok(())
    }

    /// Through a pipe: any user can read a command line, and in bubblewrap's own environment a
    /// variable such as `LD_PRELOAD` would act outside the jail.
    fn set_environment(&mut self, environment: &JailEnvironment) -> io::Result<()> {
        let args = (environment.iter())
            .flat_map(|(name, value)| [b"--setenv", name.as_bytes(), value.as_bytes()]);
        let number = self.pass_bytes(args.flat_map(|word| [word, b"\0"].concat()).collect())?;
        self.add("--args", [number]);
        Ok(())
    }

    fn mount(&mut self, view: &JailView) -> Result<(), Failure> {
        let mut masks = Vec::new();
        for (path, access) in &view.paths {
            let option = match access {
                JailAccess::Hidden if !path.is_dir() => {
                    self.add("--ro-bind", [Path::new("/dev/null"), path]);
                    continue;
                }
                JailAccess::Hidden => {
                    masks.push(path);
                    self.add("--tmpfs", [path]);
                    continue;
                }
                JailAccess::Read => "--ro-bind",
                // A mount point cannot be renamed.
                JailAccess::Write | JailAccess::Pinned => "--bind",
            };
            if path.ancestors().skip(1).any(|folder| view.may_write(folder)) {
                let number = self.open_for_mount(path)?;
                self.add(&format!("{option}-fd"), [number, path.into()]);
            } else {
                self.add(option, [path, path]);
            }
        }
        for (link, target) in view.symlinks.iter().filter(|(link, _)| !view.is_visible(link)) {
            self.add("--symlink", [target, link]);
        }
        for path in masks {
            self.add("--remount-ro", [path]);
        }
        self.add("--remount-ro", ["/"]);
        Ok(())
    }

    /// Mounts by descriptor: in a writable folder, another run could swap the path for a symlink.
    fn open_for_mount(&mut self, path: &Path) -> Result<OsString, Failure> {
        if self.passed.len() >= MAX_MOUNT_FDS {
            return Err(unavailable(format!(
                "The folder has more settings files to protect than the jail's limit of \
                 {MAX_MOUNT_FDS}. Choose a narrower folder."
            )));
        }
        let is_still_there = |file: &File| {
            fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).is_ok_and(|at| at == path)
        };
        let file = File::options().read(true).custom_flags(PATH_ONLY_FLAG).open(path).ok();
        let file = file.filter(is_still_there).ok_or_else(|| {
            unavailable("The folder changed while the jail was being made. Try again.")
        })?;
        Ok(self.pass(file))
    }
}
