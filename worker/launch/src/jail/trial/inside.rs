//! The part of a trial that runs in the jail, in an empty working folder.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    net::{Ipv4Addr, TcpStream},
    os::unix::fs::OpenOptionsExt,
    process::Command,
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use nix::{libc, pty::openpty, unistd::ttyname};
use plexus_kit::failures::unavailable;
use plexus_protocol::{
    call::Finding, cancel::Cancel, failure::Failure, limits::KIB, sandbox::ProbeAttempt,
};
use url::Url;

use super::why_failed;
use crate::{
    jail::{ON_MACOS, system},
    programs::{self, ProgramEnd},
};

const STEP_TIMEOUT: Duration = Duration::from_secs(20);
const WORKS: &str = "It works.";
const MISSING: &str = "It is not installed where the jail looks, so it was not tried.";
/// More than a pipe holds, so that every shell needs a file for it.
const DOCUMENT_BYTES: usize = 80 * KIB;
const MKTEMP: &str = r#"file=$(mktemp) && folder=$(mktemp -d) && echo made >"$file" &&
    mv "$file" "$folder/file" && cat "$folder/file" && rm -r "$folder""#;
/// The owner's settings could sign the commit, or run a hook.
const GIT: &str = "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    git init -q repository && cd repository && echo made >file && git add file &&
    git -c user.name=Plexus -c user.email=plexus@localhost commit -q -m trial && git show HEAD:file";

/// `closed_port` is the one that the jail must not reach, unless it is given the network.
pub fn findings(attempts: &[ProbeAttempt], closed_port: Option<u16>) -> Vec<Finding> {
    let document = "x".repeat(DOCUMENT_BYTES);
    // Apple's bash would fall back on a working folder that it can write.
    let script = format!("cd /; cat <<END\n{document}\nEND\n");
    let shells = ["sh", "bash", "zsh"].map(|shell| {
        Finding::of(&format!("a here-document in {shell}"), run(shell, &script, &document))
    });
    let git = if ON_MACOS && system::has_developer_tools() {
        // Apple's needs more of the jail than Homebrew's.
        run("/bin/sh", &format!("PATH=/usr/bin:/bin\n{GIT}"), "made")
    } else if has_other_git() {
        run("/bin/sh", GIT, "made")
    } else {
        Ok(MISSING.into())
    };
    let terminal = terminal().map_err(|cause| unavailable(format!("It failed: {cause}.")));
    let others = [
        Finding::of("mktemp", run("/bin/sh", MKTEMP, "made")),
        Finding::of("a commit with git", git),
        Finding::of("a new terminal", terminal.map(|()| WORKS.into())),
    ];
    let proxy = closed_port.zip(env::var("HTTPS_PROXY").ok());
    let proxy = proxy.map(|(port, url)| Finding::of("the proxy", proxy_refuses(&url, port)));
    [refusals(attempts)].into_iter().chain(proxy).chain(shells).chain(others).collect()
}

/// A 403 shows that the proxy can be reached, takes the jail's password, and keeps to its list.
fn proxy_refuses(url: &str, port: u16) -> Result<String, Failure> {
    let ask = || {
        let url = Url::parse(url).map_err(io::Error::other)?;
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let mut proxy = TcpStream::connect((Ipv4Addr::LOCALHOST, url.port().unwrap_or_default()))?;
        proxy.set_read_timeout(Some(STEP_TIMEOUT))?;
        let authorization = format!("Proxy-Authorization: Basic {}", STANDARD.encode(login));
        write!(proxy, "CONNECT 127.0.0.1:{port} HTTP/1.1\r\n{authorization}\r\n\r\n")?;
        BufReader::new(proxy).lines().next().ok_or(ErrorKind::UnexpectedEof)?
    };
    match ask() {
        Ok(line) if line.split(' ').nth(1) == Some("403") => {
            Ok("It refused an address that is not listed.".into())
        }
        Ok(line) => {
            Err(unavailable(format!("For an address that is not listed, it said `{line}`.")))
        }
        Err(cause) => Err(unavailable(format!("It gave no answer: {cause}."))),
    }
}

fn refusals(attempts: &[ProbeAttempt]) -> Finding {
    let detail = match ProbeAttempt::not_blocked(attempts) {
        None => Ok(format!("It blocked all {} attempts.", attempts.len())),
        Some(open) => Err(unavailable(format!(
            "It did not block: {open}. This is a bug in Plexus; please file this report."
        ))),
    };
    Finding::of("jail", detail)
}

/// Without Apple's developer tools, `/usr/bin/git` only offers to install them.
fn has_other_git() -> bool {
    let found = Command::new("/bin/sh").args(["-c", "command -v git"]).output();
    found.is_ok_and(|found| {
        let is_apples = ON_MACOS && found.stdout.trim_ascii() == b"/usr/bin/git";
        found.status.success() && !is_apples
    })
}

fn run(shell: &str, script: &str, expected: &str) -> Result<String, Failure> {
    let mut command = Command::new(shell);
    command.args(["-c", script]);
    match programs::run(command, &[], Instant::now() + STEP_TIMEOUT, &Cancel::default()) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(MISSING.into()),
        Err(cause) => Err(unavailable(format!("`{shell}` did not start: {cause}."))),
        Ok(ran) => {
            let succeeded = matches!(ran.ending, ProgramEnd::Exited(status) if status.success());
            let works = succeeded && ran.stdout.trim_ascii() == expected.as_bytes();
            works.then(|| WORKS.into()).ok_or_else(|| unavailable(why_failed(&ran)))
        }
    }
}

/// Types a line into a new terminal, and reads it at the other end, which it opens by name.
fn terminal() -> io::Result<()> {
    let pair = openpty(None, None)?;
    let mut options = File::options();
    options.read(true).write(true).custom_flags(libc::O_NOCTTY);
    let (mut slave, mut master) = (options.open(ttyname(&pair.slave)?)?, File::from(pair.master));
    master.write_all(b"a\n")?;
    slave.read_exact(&mut [0; 2])
}

#[cfg(test)]
mod tests {
    use std::{net::TcpListener, sync::Arc};

    use plexus_protocol::origin::OriginPattern;

    use super::*;
    use crate::{
        jail::Fence,
        network::{
            proxy::{Proxy, USER},
            refusals::Refusals,
        },
    };

    #[test]
    fn the_proxy_passes_only_if_it_takes_the_password_and_refuses_the_port() {
        let listen = || TcpListener::bind("127.0.0.1:0").unwrap();
        let (listener, listed, unlisted) = (listen(), listen(), listen());
        let [own, listed, unlisted] =
            [&listener, &listed, &unlisted].map(|it| it.local_addr().unwrap().port());
        let servers = vec![OriginPattern::parse(&format!("http://127.0.0.1:{listed}")).unwrap()];
        let fence = Fence { servers, ..Fence::default() };
        let proxy = Arc::new(Proxy::new(fence, Some("token"), Refusals::default()));
        let _server = proxy.serve(listener).unwrap();
        let ask =
            |token, port| proxy_refuses(&format!("http://{USER}:{token}@127.0.0.1:{own}"), port);
        ask("token", unlisted).unwrap();
        assert!(ask("other", unlisted).unwrap_err().message.contains(" 407 "));
        assert!(ask("token", listed).unwrap_err().message.contains(" 200 "));
    }
}
