//! An MCP client that calls one tool of a server on standard input and output.

use std::{
    io::{BufRead, BufReader, Write},
    process::{ChildStdin, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    Result,
    gateway::{Gateway, READ},
    place::{Place, filesystem_server},
    processes::Running,
    vault::{NOTE, NOTE_PATH},
};

pub struct NoteReader {
    _server: Running,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    call: Value,
    last_id: u64,
}

impl NoteReader {
    pub fn plexus(place: &Place, gateway: &Gateway, pat: &str) -> Result<Self> {
        let mut command = place.plexus();
        command.arg("mcp").env("PLEXUS_GATEWAY", &gateway.url).env("PLEXUS_PAT", pat);
        let call = json!({ "name": READ.replace('.', "_"), "arguments": { "path": NOTE_PATH } });
        Self::start(command, call)
    }

    pub fn official(place: &Place) -> Result<Self> {
        let (mut command, vault) = (Command::new(filesystem_server()), place.path("vault"));
        command.arg(&vault).stderr(Stdio::null());
        let arguments = json!({ "path": vault.join(NOTE_PATH) });
        Self::start(command, json!({ "name": "read_text_file", "arguments": arguments }))
    }

    fn start(mut command: Command, call: Value) -> Result<Self> {
        let mut server = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let (input, output) =
            server.0.stdin.take().zip(server.0.stdout.take()).ok_or("no pipes")?;
        let mut reader =
            Self { _server: server, input, output: BufReader::new(output), call, last_id: 0 };
        let client = json!({ "name": "benchmark", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        reader.ask("initialize", &hello)?;
        writeln!(reader.input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)?;
        Ok(reader)
    }

    /// Reads the note, and says how long its answer took.
    pub fn read(&mut self) -> Result<Duration> {
        let (result, took) = self.ask("tools/call", &self.call.clone())?;
        ensure!(result["structuredContent"]["content"] == *NOTE, "a tool gave {result}");
        Ok(took)
    }

    pub fn list_tools(&mut self) -> Result<Value> {
        let (mut result, _) = self.ask("tools/list", &json!({}))?;
        ensure!(result["nextCursor"].is_null(), "the list has more pages");
        Ok(result["tools"].take())
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<(Value, Duration)> {
        self.last_id += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params });
        let (request, mut line) = (format!("{request}\n"), String::new());
        let began = Instant::now();
        self.input.write_all(request.as_bytes())?;
        self.output.read_line(&mut line)?;
        let took = began.elapsed();
        let mut answer: Value = serde_json::from_str(&line)?;
        ensure!(answer["id"] == self.last_id && answer["result"].is_object(), "MCP said {answer}");
        Ok((answer["result"].take(), took))
    }
}
