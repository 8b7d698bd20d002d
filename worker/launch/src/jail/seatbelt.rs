//! The jail on macOS: a Seatbelt profile for `sandbox-exec`, built as data on every platform.

use std::{
    ffi::OsString, io, net::SocketAddr, os::unix::process::CommandExt, path::Path, process::Command,
};

use plexus_protocol::origin::OriginPattern;

use super::{
    Jail, JailEnvironment, JailNetwork,
    process::{CanaryProcess, JailedCommand},
    session::SessionFiles,
    view::{JailAccess, JailView},
};

/// Starts from "allow", as a worker's profile does, and the last rule that matches wins. Mach
/// services are an allowlist, because many of them would act outside the jail on the program's
/// behalf.
const BASE: &str = r#"(version 1)
(allow default)
(deny network*)
(deny appleevent-send lsopen job-creation)
(deny user-preference-write)
(deny signal process-info* mach-priv-task-port)
(allow signal process-info* (target self) (target same-sandbox))
(deny mach-lookup mach-register)
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.logd")
  (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership"))
(deny file-read* file-write*)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
"#;

/// Of the Unix sockets, only the resolver's. Certificates are checked by the security services.
const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup
  (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SecurityServer") (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))
"#;

/// uv and Codex ask for the system's proxy settings, and panic if they cannot.
const PROXY_SETTINGS: &str = r#"(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// Programs that leave certificates to the system, as Go's do, have no TLS without these.
const CERTIFICATE_CHECKS: &str = r#"(allow mach-lookup
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))
"#;

/// macOS has no PID namespace, and `ps` cannot run in a sandbox. So a watchdog inside waits for the
/// control socket to close, and then sends SIGKILL to each process id in turn, from the program's
/// own onwards. The profile confines signals to this jail. To verify that, the same signal first
/// goes to `$1`, a [`CanaryProcess`]: if it arrives, nothing starts. No signal goes to a group or
/// to -1.
///
/// The rest is the [handshake](super::process::HANDSHAKE_SCRIPT).
pub const WATCHDOG_SCRIPT: &str = r#"if kill -s KILL "$1" 2>/dev/null; then echo "signals leave the jail" >&2; exit 1; fi
shift
echo >&3 && read -r _ <&3 || exit 1
(/bin/sh -c 'trap "" HUP INT TERM; read -r _ <&4; id=$1 left=99999
while [ $left -gt 0 ]; do
  [ $id = $$ ] || kill -s KILL "$id"
  id=$((id % 99999 + 1)) left=$((left - 1))
done' watcher $$ >/dev/null 2>&1 3>&- &)
exec "$@" 3>&- 4>&-"#;

pub fn jailed(
    mut command: Command,
    jail: &Jail,
    (view, addresses): (&JailView, &[SocketAddr]),
    environment: &JailEnvironment,
    session: Option<SessionFiles>,
) -> io::Result<JailedCommand> {
    // macOS drops `DYLD_*` for system programs, so no variable can inject code before the jail
    // exists.
    let terminal = session.as_ref().and_then(|session| session.terminal.as_deref());
    let network = network_rules(&jail.network, addresses);
    command.envs(environment).current_dir(&view.cwd).args(arguments(view, &network, terminal));
    // The watchdog must outlive the launcher's process group.
    command.process_group(0);
    let canary = CanaryProcess::start()?;
    command.args(["/bin/sh", "-c", WATCHDOG_SCRIPT, "jail", &canary.0.id().to_string()]);
    if session.is_some() {
        // The leader of a process group cannot start a session, so the program must be its child.
        command.args(["/bin/sh", "-c", r#""$@"; exit $?"#, "jail"]);
    }
    let passed = session.map(|session| session.descriptors).unwrap_or_default();
    Ok(JailedCommand::new(command, jail, passed, Some(canary)))
}

/// A fenced jail gets no resolver, and of loopback only `addresses`. It may listen on none: they
/// are the machine's own, so it could pose as the owner's service or as the relay.
pub fn network_rules(network: &JailNetwork, addresses: &[SocketAddr]) -> String {
    let fence = match network {
        JailNetwork::None => return String::new(),
        JailNetwork::Open => return NETWORK.into(),
        JailNetwork::Fenced(fence) => fence,
    };
    let outbound = |port| format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
    let uses_tls = fence.any_public || fence.entries().any(OriginPattern::is_https);
    let services = [PROXY_SETTINGS].into_iter().chain(uses_tls.then_some(CERTIFICATE_CHECKS));
    addresses.iter().map(SocketAddr::port).map(outbound).chain(services.map(String::from)).collect()
}

/// Paths are parameters, so no file's name can become a rule.
pub fn arguments(view: &JailView, network: &str, terminal: Option<&Path>) -> Vec<OsString> {
    let mut profile = [BASE, network].concat();
    let mut arguments = Vec::new();
    let mut add = |rules: &[(&str, &str)], path: &Path| {
        let name = format!("PATH_{}", arguments.len() / 2);
        for (rule, reach) in rules {
            profile.push_str(&format!("({rule} ({reach} (param \"{name}\")))\n"));
        }
        let mut definition = OsString::from(name + "=");
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
    };
    let (unwritable, in_place) =
        (("deny file-write*", "subpath"), ("deny file-write-unlink", "literal"));
    for (path, access) in &view.paths {
        match access {
            JailAccess::Hidden => add(&[("deny file-read* file-write*", "subpath")], path),
            JailAccess::Read => add(&[("allow file-read*", "subpath"), unwritable], path),
            JailAccess::Write => {
                add(&[("allow file-read* file-write*", "subpath"), in_place], path)
            }
            JailAccess::Pinned => add(&[in_place], path),
        }
    }
    view.reserved.iter().for_each(|path| add(&[unwritable], path));
    // The jail's own terminal, and no other.
    for device in terminal.into_iter().flat_map(|path| [path, Path::new("/dev/tty")]) {
        add(&[("allow file-read* file-write-data", "literal")], device);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}
