//! A scripted agent: it calls a server's tools, and counts what a model would have to read.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::task::REFERENCE;
use crate::{
    Result,
    client::{rows, text},
    stdio::McpClient,
};

/// It resolves no name, so nothing but the site is in reach. Its own sandbox would not start as root.
const CHROMIUM: &str = "#!/bin/sh
exec chromium --headless --no-sandbox --disable-gpu --no-proxy-server \
'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \"$@\"
";

#[derive(Clone, Copy)]
pub struct Cost {
    pub calls: u64,
    pub bytes: u64,
    /// From the first call, which starts the browser, to the last result.
    pub time: Duration,
}

pub struct Player {
    server: McpClient,
    calls: u64,
    bytes: u64,
    began: Instant,
}

impl Player {
    pub fn new(server: McpClient) -> Self {
        Self { server, calls: 0, bytes: 0, began: Instant::now() }
    }

    /// The text of the result, which must be no error.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        let call = json!({ "name": tool, "arguments": arguments });
        let (result, _) = self.server.ask("tools/call", &call)?;
        ensure!(result["isError"] != true, "{call} gave {result}");
        let blocks = rows(&result["content"])?.iter().map(|block| text(&block["text"]));
        let said = blocks.collect::<Result<Vec<_>>>()?.join("\n");
        Ok(self.count(&call.to_string(), said))
    }

    /// An agent reads a file with a tool of its own, so this is a call too.
    pub fn read_file(&mut self, path: &Path) -> Result<String> {
        Ok(self.count(&path.to_string_lossy(), fs::read_to_string(path)?))
    }

    pub fn finish(self, last_result: &str) -> Result<Cost> {
        ensure!(last_result.contains(REFERENCE), "{REFERENCE} is not in: {last_result}");
        Ok(Cost { calls: self.calls, bytes: self.bytes, time: self.began.elapsed() })
    }

    fn count(&mut self, asked: &str, said: String) -> String {
        self.calls += 1;
        self.bytes += said.len() as u64;
        if crate::ARGS.transcript {
            eprintln!("> {asked}\n{said}\n({} bytes)\n", said.len());
        }
        said
    }
}

/// A throwaway home with the browser's wrapper. It is in the system's temporary folder, since
/// Chromium puts a socket there, whose path must be short.
pub struct BrowserHome(TempDir);

impl BrowserHome {
    pub fn new() -> Result<Self> {
        let home = Self(tempfile::tempdir()?);
        fs::write(home.browser(), CHROMIUM)?;
        fs::set_permissions(home.browser(), fs::Permissions::from_mode(0o700))?;
        Ok(home)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn browser(&self) -> PathBuf {
        self.path().join("browser")
    }

    /// Both peers take the same flags for a browser of their own.
    pub fn peer(&self, program: &str) -> Command {
        let programs = "tests/benchmark/peers/node_modules/.bin";
        let mut command =
            Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(programs).join(program));
        command.args(["--headless", "--isolated", "--executable-path"]).arg(self.browser());
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.path()).env("TMPDIR", self.path());
        command.current_dir(self.path()).stderr(Stdio::null());
        command
    }
}

/// What follows the first `mark`.
pub fn after<'a>(said: &'a str, mark: &str) -> Result<&'a str> {
    Ok(said.split_once(mark).ok_or_else(|| format!("`{mark}` is not in: {said}"))?.1)
}

/// What comes before the last `mark`.
pub fn before<'a>(said: &'a str, mark: &str) -> Result<&'a str> {
    Ok(said.rsplit_once(mark).ok_or_else(|| format!("`{mark}` is not in: {said}"))?.0)
}

/// Up to the first space, `]` or `)`.
pub fn first_word(said: &str) -> &str {
    said.split([' ', ']', ')']).next().unwrap_or_default()
}
