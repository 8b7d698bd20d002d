//! An MCP client for a server on standard input and output, and one that reads a note with it.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{ChildStdin, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    Result,
    gateway::{Gateway, READ},
    place::{Place, filesystem_server},
    processes::Running,
    timing::{median, typical},
    vault::{NOTE, NOTE_PATH},
};

const ROUNDS: usize = 7;
const CALLS: usize = 1000;
/// Node compiles its hot code only after many calls.
const WARM_UP_CALLS: usize = 5000;

pub struct McpClient {
    _server: Running,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl McpClient {
    pub fn plexus(place: &Place, gateway: &Gateway, pat: &str) -> Result<Self> {
        let mut command = place.plexus();
        command.arg("mcp").env("PLEXUS_GATEWAY", &gateway.url).env("PLEXUS_PAT", pat);
        Self::start(command)
    }

    pub fn start(mut command: Command) -> Result<Self> {
        let mut server = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let (input, output) =
            server.0.stdin.take().zip(server.0.stdout.take()).ok_or("no pipes")?;
        let mut started =
            Self { _server: server, input, output: BufReader::new(output), last_id: 0 };
        let client = json!({ "name": "benchmark", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        started.ask("initialize", &hello)?;
        writeln!(started.input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)?;
        Ok(started)
    }

    pub fn list_tools(&mut self) -> Result<Value> {
        let (mut result, _) = self.ask("tools/list", &json!({}))?;
        ensure!(result["nextCursor"].is_null(), "the list has more pages");
        Ok(result["tools"].take())
    }

    /// The result, and how long it took. Notifications are passed over.
    pub fn ask(&mut self, method: &str, params: &Value) -> Result<(Value, Duration)> {
        self.last_id += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params });
        let (request, mut line) = (format!("{request}\n"), String::new());
        let began = Instant::now();
        self.input.write_all(request.as_bytes())?;
        loop {
            self.output.read_line(&mut line)?;
            let took = began.elapsed();
            ensure!(!line.is_empty(), "the MCP server ended during {method}");
            let mut answer: Value = serde_json::from_str(&line)?;
            if answer.get("id").is_some() {
                ensure!(
                    answer["id"] == self.last_id && answer["result"].is_object(),
                    "MCP said {answer}"
                );
                return Ok((answer["result"].take(), took));
            }
            line.clear();
        }
    }
}

pub struct NoteReader {
    client: McpClient,
    call: Value,
}

impl NoteReader {
    pub fn plexus(place: &Place, gateway: &Gateway, pat: &str) -> Result<Self> {
        Self::through(place, gateway, pat, (READ, NOTE_PATH.as_ref()))
    }

    pub fn through(
        place: &Place,
        gateway: &Gateway,
        pat: &str,
        (capability, path): (&str, &Path),
    ) -> Result<Self> {
        let call = json!({ "name": capability.replace('.', "_"), "arguments": { "path": path } });
        Ok(Self { client: McpClient::plexus(place, gateway, pat)?, call })
    }

    pub fn official(place: &Place) -> Result<Self> {
        let (mut command, vault) = (Command::new(filesystem_server()), place.path("vault"));
        command.arg(&vault).stderr(Stdio::null());
        let call =
            json!({ "name": "read_text_file", "arguments": { "path": vault.join(NOTE_PATH) } });
        Ok(Self { client: McpClient::start(command)?, call })
    }

    /// Reads the note, and says how long its answer took.
    pub fn read(&mut self) -> Result<Duration> {
        let (result, took) = self.client.ask("tools/call", &self.call)?;
        ensure!(result["structuredContent"]["content"] == *NOTE, "a tool gave {result}");
        Ok(took)
    }
}

/// The median time of a read by each. They take turns, so that a slow spell meets both.
pub fn compare(mut ours: NoteReader, mut theirs: NoteReader) -> Result<(Duration, Duration)> {
    let mut round =
        |calls| Ok((typical(calls, || ours.read())?, typical(calls, || theirs.read())?));
    round(WARM_UP_CALLS)?;
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..ROUNDS).map(|_| round(CALLS)).collect::<Result<_>>()?;
    Ok((median(ours), median(theirs)))
}
