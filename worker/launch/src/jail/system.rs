//! The system's files that every jail shows. Each may be absent.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use plexus_protocol::folders::paths_in;

use super::ON_MACOS;

/// `/etc` is named file by file, because a gateway that runs as root could read all of it.
const LINUX: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/ssl/openssl.cnf",
    "/etc/timezone",
    "/etc/mime.types",
    "/etc/debian_version",
    "/etc/fonts",
    "/var/cache/fontconfig",
    // Not `settings.xml`, which may hold a repository's password.
    "/etc/maven/m2.conf",
    "/etc/maven/logging",
    "/etc/m2.conf",
];

/// The files of Debian's `chromium` script, less the one with keys, which it can do without.
const CHROMIUM: (&str, &str) = ("etc/chromium.d", "apikeys");
/// In Java's folders, these may hold the passwords of remote management and of a proxy.
const JAVA_PRIVATE: [&str; 2] = ["management", "net.properties"];

const LINUX_NETWORK: &[&str] = &[
    "/etc/resolv.conf",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/services",
    "/etc/protocols",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/cert.pem",
    "/var/lib/ca-certificates",
];

/// Not `/System`, which holds the data volume under a second name.
const MACOS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/nix/store",
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    COMMAND_LINE_TOOLS,
    "/Library/Frameworks",
    // It says that the licence of Xcode was accepted, without which `git` and `cc` do not run.
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/private/etc",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
];

const COMMAND_LINE_TOOLS: &str = "/Library/Developer/CommandLineTools";
/// Where the developer folder may be, in order. `xcode-select` makes the first two, as symlinks.
const DEVELOPER_FOLDERS: [&str; 4] = [
    "private/var/select/developer_dir",
    "private/var/db/xcode_select_link",
    "Applications/Xcode.app/Contents/Developer",
    "Library/Developer/CommandLineTools",
];

const MACOS_NETWORK: &[&str] =
    &["/private/var/run/resolv.conf", "/private/var/db/mds", "/Library/Keychains"];

/// Homebrew's programs, without the databases and settings that it keeps beside them.
pub const HOMEBREW: &[&str] =
    &["Cellar", "Caskroom", "bin", "lib", "opt", "share", "etc/ca-certificates", "etc/openssl@3"];
pub const HOMEBREW_PREFIX: &str =
    if ON_MACOS { "/opt/homebrew" } else { "/home/linuxbrew/.linuxbrew" };

pub fn paths(network: bool) -> impl Iterator<Item = PathBuf> {
    let (always, online) = if ON_MACOS { (MACOS, MACOS_NETWORK) } else { (LINUX, LINUX_NETWORK) };
    let fixed = always.iter().chain(if network { online } else { &[] }).map(PathBuf::from);
    let found = if ON_MACOS { developer_tools } else { program_settings };
    fixed.chain(found(Path::new("/")))
}

/// Apple's `git`, `python3` and `cc` start their namesakes in the selected developer folder. Those
/// of Xcode load frameworks from the rest of its bundle.
pub fn developer_tools(root: &Path) -> Vec<PathBuf> {
    let selected = DEVELOPER_FOLDERS.iter().map(|path| root.join(path)).find(|path| path.is_dir());
    let real = selected.as_ref().and_then(|path| path.canonicalize().ok());
    let in_bundle = real.filter(|real| real.ends_with("Contents/Developer"));
    let bundle = in_bundle.and_then(|real| real.ancestors().nth(2).map(PathBuf::from));
    bundle.into_iter().chain(selected).collect()
}

pub fn has_developer_tools() -> bool {
    !developer_tools(Path::new("/")).is_empty()
}

/// What Java and Chromium need of `/etc`, whose names vary. A file that is closed to other users is
/// taken to hold a secret.
pub fn program_settings(root: &Path) -> Vec<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let java = paths_in(&root.join("etc")).filter(|path| name(path).starts_with("java"));
    let mut pending = Vec::from_iter(java.chain([root.join(CHROMIUM.0)]));
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        let is_private = name(&path) == CHROMIUM.1 || JAVA_PRIVATE.contains(&&*name(&path));
        let is_public = |file: &fs::Metadata| !is_private && file.permissions().mode() & 0o4 != 0;
        match path.symlink_metadata().ok().filter(is_public) {
            Some(file) if file.is_dir() => pending.extend(paths_in(&path)),
            Some(file) if file.is_file() => files.push(path),
            _ => {}
        }
    }
    files
}
