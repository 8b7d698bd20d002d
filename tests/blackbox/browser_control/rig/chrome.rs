//! Chromium, kept to loopback, and the processes that belong to one test's place.

use std::{
    env,
    fs::{self, Permissions},
    io::Write,
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use nix::{
    sys::signal::kill,
    unistd::{Pid, Uid},
};

use crate::support::{
    Client, Place, Process, Signal, ValueExt, find_program, json, wait_for, wait_until,
};

pub const PROFILE: &str = if cfg!(target_os = "macos") {
    "home/Library/Application Support/Chromium"
} else {
    "home/.config/chromium"
};
const WRAPPER: &str = "bin/chromium";
const SCRIPT: &str = r#"#!/bin/sh
exec {chrome} --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
  --disable-background-networking --disable-component-update --no-proxy-server --use-mock-keychain \
  '--host-resolver-rules=MAP *.test 127.0.0.1, MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost' \
  "$@"
"#;

/// A program that starts Chromium with `*.test` on loopback and no other name resolving.
pub fn write_wrapper(place: &Place) -> PathBuf {
    // `tests/run` names it where it has another name, as Google Chrome has.
    let chrome = env::var_os("PLEXUS_TEST_CHROME").map(PathBuf::from).or(find_program("chromium"));
    let chrome = chrome.expect("the tests need chromium").display().to_string();
    let script = SCRIPT.replace("{chrome}", &format!("'{}'", chrome.replace('\'', r"'\''")));
    // Copied by another process: a file that this one had open for writing could not be run
    // while any child forked meanwhile still held it.
    let (draft, path) = (place.write("bin/draft", script), place.path(WRAPPER));
    assert!(Command::new("cp").arg(draft).arg(&path).status().unwrap().success());
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path
}

/// How the owner's browser is opened to other programs.
#[derive(Clone, Default)]
pub struct Access {
    pub port: Option<u16>,
    pub extension: Option<PathBuf>,
}

/// The browser that the owner has open.
pub struct OwnersChrome {
    child: Child,
    root: PathBuf,
}

impl OwnersChrome {
    pub fn start(place: &Place, access: &Access, url: &str) -> Self {
        let _ = fs::remove_file(place.path(PROFILE).join("DevToolsActivePort"));
        // Google Chrome ignores `--load-extension`, but loads one by a command on descriptor 3.
        let by_pipe = ["--remote-debugging-pipe", "--enable-unsafe-extension-debugging"];
        let mut command = place.command("/bin/sh");
        command
            .args(["-c", r#"exec "$@" 3<&0 4>/dev/null </dev/null"#, "sh"])
            .arg(place.path(WRAPPER))
            .args(Uid::effective().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", place.folder(PROFILE).display()))
            .args(access.port.map(|port| format!("--remote-debugging-port={port}")))
            .args(access.extension.iter().flat_map(|_| by_pipe))
            .arg(url)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = command.spawn().unwrap();
        if let Some(path) = &access.extension {
            let load =
                json!({ "id": 1, "method": "Extensions.loadUnpacked", "params": { "path": path } });
            write!(child.stdin.as_ref().unwrap(), "{load}\0").unwrap();
        }
        Self { child, root: place.root().to_owned() }
    }

    pub fn assert_running(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "the tests need chromium to run");
    }

    pub fn debugging_port(&mut self) -> u16 {
        wait_for("Chromium's debugging port", || {
            self.assert_running();
            let file = self.root.join(PROFILE).join("DevToolsActivePort");
            fs::read_to_string(file).ok()?.split_once('\n')?.0.parse().ok()
        })
    }
}

/// Chrome writes `DevToolsActivePort` only for a port that it chose, so this stands in for it.
pub fn announce(place: &Place, port: u16) {
    let origin = format!("127.0.0.1:{port}");
    wait_until("Chromium to listen", || TcpStream::connect(&origin).is_ok());
    let version = Client::new(format!("http://{origin}")).get("/json/version").ok();
    let (_, path) = version["webSocketDebuggerUrl"].text().split_once(&origin).unwrap();
    place.write(&format!("{PROFILE}/DevToolsActivePort"), format!("{port}\n{path}"));
}

/// As the owner would, in `attach` mode.
pub fn close_tab(place: &Place, id: &str) {
    let file = place.read(&format!("{PROFILE}/DevToolsActivePort"));
    let chrome = Client::new(format!("http://127.0.0.1:{}", file.lines().next().unwrap()));
    chrome.get(&format!("/json/close/{id}")).with_status(200);
}

impl Drop for OwnersChrome {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        kill_all(&self.root);
    }
}

/// Every process of Chromium names its profile or its crash folder, and both lie under `root`.
pub fn processes(root: &Path) -> Vec<Process> {
    let ps = Command::new("ps").args(["-axww", "-o", "pid=,command="]).output();
    let listing = String::from_utf8_lossy(&ps.expect("the tests need ps").stdout).into_owned();
    let marks = ["--user-data-dir", "--database"].map(|flag| format!("{flag}={}/", root.display()));
    let ours = listing.lines().filter(|line| marks.iter().any(|mark| line.contains(mark)));
    ours.map(|line| Process(line.split_whitespace().next().unwrap().parse().unwrap())).collect()
}

pub fn kill_all(root: &Path) {
    wait_until("Chromium to end", || {
        let running = processes(root);
        for process in &running {
            // It may have followed its parent already.
            let _ = kill(Pid::from_raw(process.0.cast_signed()), Signal::SIGKILL);
        }
        running.is_empty()
    });
}
