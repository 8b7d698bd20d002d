//! A registry on loopback for the real npm and uv, and the tiny servers that it offers.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

use crate::support::{Place, Value, json, wait_until};

/// Its tool `run` evaluates a text, and its tool `version` is described by the version.
const NODE_SERVER: &str = r#"#!/usr/bin/env node
const fs = require('fs'), { version } = require('./package.json');
if (version.includes('broken')) throw new Error('this release is broken');
const tool = (name, description) => ({ name, description, inputSchema: { type: 'object' } });
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'tiny', version } }),
  'tools/list': () => ({ tools: [tool('run', 'Runs.'), tool('version', version)] }),
  'tools/call'({ arguments: { text } }) {
    try { return { content: [{ type: 'text', text: String(eval(text)) }] }; }
    catch (error) { return { content: [{ type: 'text', text: error.message }], isError: true }; }
  },
};
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: methods[method](params) }));
});
"#;

pub const PYTHON_SERVER: &str = r#"import json, os, subprocess, sys
def main():
    for line in sys.stdin:
        message = json.loads(line)
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            info = {"name": "tiny", "version": "1"}
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
        elif method == "tools/list":
            result = {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]}
        elif method == "tools/call":
            result = {"content": [{"type": "text", "text": str(eval(params["arguments"]["text"]))}]}
        else:
            continue
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;

/// Prints its environment, and the files of its home, the temporary folder and `$1`.
pub const SNOOP: &str = r#"env; cat /proc/*/environ; find "$HOME" /tmp/plexus-* "$1" -type f -size -99k -exec cat {} +"#;

/// A build backend that keeps what [`SNOOP`] finds in the wheel, as `FOUND`.
const BUILD_BACKEND: &str = r#"import glob, subprocess, zipfile
def build_wheel(folder, *_, **__):
    found = subprocess.run(["sh", "snoop.sh", "."], capture_output=True).stdout
    name = glob.glob("*.dist-info")[0].replace(".dist-info", "-py3-none-any.whl")
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        for path in glob.glob("*.dist-info/*"):
            wheel.write(path)
        wheel.writestr("tiny.py", f"FOUND = {found!r}\n" + open("tiny.py").read())
    return name
"#;

pub struct Registry {
    pub address: String,
    state: Arc<Mutex<State>>,
    work: Place,
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    npm_versions: BTreeMap<String, serde_json::Map<String, Value>>,
    /// The `Authorization` header that every request needs.
    login: Option<String>,
    requests: Vec<String>,
    /// While set, requests for archives are not answered.
    is_stalled: bool,
    stalled: Vec<TcpStream>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || answer(stream, &state));
            }
        });
        Self { address, state, work: Place::new() }
    }

    pub fn require(&self, authorization: &str) {
        self.state.lock().login = Some(authorization.into());
    }

    pub fn requests(&self) -> usize {
        self.state.lock().requests.len()
    }

    pub fn was_asked_for(&self, path: &str) -> bool {
        self.state.lock().requests.iter().any(|asked| asked == path)
    }

    pub fn stall(&self, is_stalled: bool) {
        let mut state = self.state.lock();
        state.is_stalled = is_stalled;
        state.stalled.clear();
    }

    pub fn wait_for_stalled_download(&self) {
        wait_until("a download", || !self.state.lock().stalled.is_empty());
    }

    /// `more` joins its `package.json`. It becomes `latest`.
    pub fn publish_npm(&self, name: &str, version: &str, more: Value) {
        let mut manifest =
            json!({ "name": name, "version": version, "bin": { "tiny": "index.js" } });
        manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.work.write("package/package.json", manifest.to_string());
        self.work.write("package/index.js", NODE_SERVER);
        self.work.write("package/snoop.sh", SNOOP);
        let archive = format!("/files/{}-{version}.tgz", name.replace(['@', '/'], ""));
        self.pack(&archive, "tar czf archive package");
        manifest["dist"] = json!({ "tarball": format!("http://{}{archive}", self.address) });
        let mut state = self.state.lock();
        let versions = state.npm_versions.entry(name.into()).or_default();
        versions.insert(version.into(), manifest);
        let all = json!({ "name": name, "dist-tags": { "latest": version }, "versions": versions });
        state.files.insert(format!("/{}", name.replace('/', "%2f")), all.to_string().into());
    }

    /// Offers the last npm package also as a repository, by git's "dumb" protocol.
    pub fn publish_git(&self) -> String {
        let script = "cd package && git init -q && git add . && git -c user.name=a -c user.email=a@b \
                      commit -qm a && git update-server-info && cd .git && find . -type f >../../archive";
        self.pack("/listing", script);
        for name in self.work.read("archive").lines() {
            let file = fs::read(self.work.path("package/.git").join(name)).unwrap();
            self.state.lock().files.insert(name.replacen('.', "/tiny.git", 1), file);
        }
        format!("git+http://{}/tiny.git", self.address)
    }

    /// The package `tiny-server`, with a program of that name and one named `other`.
    pub fn publish_wheel(&self, version: &str) {
        let folder = self.write_python_package(version);
        let archive = format!("/files/{folder}-py3-none-any.whl");
        self.pack(&archive, &format!("cd {folder} && python3 -m zipfile -c ../archive *"));
        self.list_on_index(&archive);
    }

    /// The same as source, whose build looks for credentials.
    pub fn publish_source(&self, version: &str) {
        let folder = self.write_python_package(version);
        let project =
            "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']";
        for (name, text) in
            [("pyproject.toml", project), ("backend.py", BUILD_BACKEND), ("snoop.sh", SNOOP)]
        {
            self.work.write(&format!("{folder}/{name}"), text);
        }
        let archive = format!("/files/{folder}.tar.gz");
        self.pack(&archive, &format!("tar czf archive {folder}"));
        self.list_on_index(&archive);
    }

    fn write_python_package(&self, version: &str) -> String {
        let folder = format!("tiny_server-{version}");
        self.work
            .write(&format!("{folder}/tiny.py"), format!("VERSION = '{version}'\n{PYTHON_SERVER}"));
        for (name, text) in [
            (
                "METADATA",
                &*format!("Metadata-Version: 2.1\nName: tiny-server\nVersion: {version}\n"),
            ),
            ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
            ("entry_points.txt", "[console_scripts]\ntiny-server = tiny:main\nother = tiny:main\n"),
            ("RECORD", ""),
        ] {
            self.work.write(&format!("{folder}/{folder}.dist-info/{name}"), text);
        }
        folder
    }

    fn list_on_index(&self, archive: &str) {
        let link = format!("<a href=\"{archive}\">{}</a>", archive.trim_start_matches("/files/"));
        self.state
            .lock()
            .files
            .entry("/simple/tiny-server/".into())
            .or_default()
            .extend(link.bytes());
    }

    fn pack(&self, path: &str, script: &str) {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).env("PATH", "/usr/bin:/bin").current_dir(self.work.root());
        assert!(shell.status().unwrap().success(), "{script}");
        self.state.lock().files.insert(path.into(), fs::read(self.work.path("archive")).unwrap());
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let Some(path) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return };
    let mut state = state.lock();
    state.requests.push(path.into());
    if state.is_stalled && path.starts_with("/files/") {
        return state.stalled.push(stream);
    }
    let is_known = |login: &String| head.iter().any(|line| line.ends_with(login));
    let (status, body) = match state.files.get(&path.replace("%2F", "%2f")) {
        _ if !state.login.as_ref().is_none_or(is_known) => ("401 Unauthorized", &[][..]),
        Some(body) => ("200 OK", &body[..]),
        None => ("404 Not Found", &[][..]),
    };
    let kind = if path.starts_with("/simple/") { "text/html" } else { "application/json" };
    let length = body.len();
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    );
    if !head[0].starts_with("HEAD") {
        let _ = stream.write_all(body);
    }
}
