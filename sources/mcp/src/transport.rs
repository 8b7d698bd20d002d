//! An rmcp transport over the launcher, with the size and flood limits that rmcp's own reader
//! lacks.

use std::{
    convert::Infallible,
    io::{self, BufRead, BufReader, Cursor, Read},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_kit::{prelude::*, surrogates};
use plexus_protocol::limits::{MIB, format_size};
use rmcp::{
    RoleClient,
    model::{
        ClientJsonRpcMessage, CustomResult, ErrorCode, JsonRpcMessage, JsonRpcResponse,
        ServerJsonRpcMessage, ServerResult,
    },
    transport::Transport,
};
use serde::de::IgnoredAny;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::messages::{RECEIVE, SEND};

pub const LINE_BYTES: usize = 16 * MIB;
/// Up to this much of a longer reply is scanned for its id, and discarded.
const SKIPPED_BYTES: usize = 128 * MIB;
/// The error code that replaces such a reply.
pub const OVERSIZED: ErrorCode = ErrorCode(i32::MIN);
/// More lines than this in one period that answer no request count as a flood.
const MAX_UNSOLICITED_LINES: usize = 10_000;
const MAX_UNSOLICITED_BYTES: usize = 32 * MIB;
const FLOOD_PERIOD: Duration = Duration::from_secs(10);
/// How many messages may queue for a server that does not read.
const MAX_QUEUED: usize = 1024;

/// Events that the transport reports outside of rmcp.
pub trait TransportEvents: Send + Sync + 'static {
    fn tools_changed(&self);
    /// `cause` ends the sentence "The MCP server …".
    fn fail(&self, cause: &str);
}

pub struct LineTransport {
    outgoing: mpsc::SyncSender<Vec<u8>>,
    incoming: Receiver<ServerJsonRpcMessage>,
    parser: Arc<Mutex<LineParser>>,
    events: Arc<dyn TransportEvents>,
}

impl LineTransport {
    pub fn open(launcher: Arc<dyn Launcher>, events: Arc<dyn TransportEvents>) -> Self {
        let ((outgoing, unsent), (received, incoming)) =
            (mpsc::sync_channel(MAX_QUEUED), channel(1));
        let parser = Arc::new(Mutex::new(LineParser::new()));
        let (writer, reader_events, shared) = (launcher.clone(), events.clone(), parser.clone());
        thread::spawn(move || {
            let send = |line| writer.perform(SEND, &Json(line), &Cancel::default()).map(drop);
            unsent.into_iter().try_for_each(send)
        });
        thread::spawn(move || {
            let output = BufReader::new(ServerStdout { launcher, chunk: Cursor::default() });
            let Err(cause) = read(output, &shared, &received, &*reader_events);
            reader_events.fail(&cause);
        });
        Self { outgoing, incoming, parser, events }
    }
}

impl Transport<RoleClient> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if matches!(message, JsonRpcMessage::Request(_)) {
            self.parser.lock().pending_requests += 1;
        }
        let line = serde_json::to_vec(&message).map_err(io::Error::other);
        std::future::ready(line.map(|mut line| {
            line.push(b'\n');
            if self.outgoing.try_send(line).is_err() {
                self.events.fail("stopped reading its input");
            }
        }))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct ServerStdout {
    launcher: Arc<dyn Launcher>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for ServerStdout {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.fill_buf()?.is_empty() {
            let next = self.launcher.perform(RECEIVE, &Json(Vec::new()), &Cancel::default());
            self.chunk = Cursor::new(next.map_err(io::Error::other)?.0);
        }
        self.chunk.read(buffer)
    }
}

fn read(
    mut output: impl BufRead,
    parser: &Mutex<LineParser>,
    received: &Sender<ServerJsonRpcMessage>,
    events: &dyn TransportEvents,
) -> Result<Infallible, String> {
    loop {
        let mut line = Vec::new();
        match output.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) => return Err("ended".into()),
            Ok(count) if count > LINE_BYTES => {
                line = oversized_error(line.as_slice().chain(&mut output))
                    .ok_or_else(|| format!("printed a line of over {}", format_size(LINE_BYTES)))?;
            }
            Ok(_) => {}
            Err(_) => return Err("could not be started".into()),
        }
        let message = parser.lock().parse(&line, events)?;
        if let Some(message) = message {
            // If the client has ended, it reports the cause itself.
            let _ = received.blocking_send(message);
        }
    }
}

/// Skips an oversized reply and returns an error in its place, so that only its own call fails.
fn oversized_error(oversized: impl Read) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct RpcReplyId {
        id: u64,
        #[serde(rename = "result")]
        _result: IgnoredAny,
    }
    let mut json = serde_json::Deserializer::from_reader(oversized.take(SKIPPED_BYTES as u64));
    let RpcReplyId { id, .. } = RpcReplyId::deserialize(&mut json).ok()?;
    let error = json!({ "code": OVERSIZED, "message": "" });
    Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().into())
}

struct LineParser {
    /// Requests that have had no answer.
    pending_requests: usize,
    is_initialized: bool,
    flood: FloodLimit,
}

impl LineParser {
    fn new() -> Self {
        Self { pending_requests: 0, is_initialized: false, flood: FloodLimit::default() }
    }

    /// Servers often log to their output, so a line that does not claim to be a message is skipped.
    fn parse(
        &mut self,
        line: &[u8],
        events: &dyn TransportEvents,
    ) -> Result<Option<ServerJsonRpcMessage>, String> {
        let malformed = |_| "sent a malformed message".to_owned();
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if !line.starts_with(b"{") || memchr::memmem::find(line, b"\"jsonrpc\"").is_none() {
            return self.count_unsolicited(line).map(|()| None);
        }
        let message = parse_json(line).map_err(malformed)?;
        if message.get("method").is_none() && self.pending_requests > 0 {
            self.pending_requests -= 1;
        } else {
            self.count_unsolicited(line)?;
        }
        if message["method"] == "notifications/tools/list_changed" {
            events.tools_changed();
        }
        if message["id"].is_null() {
            return Ok(None);
        }
        let is_raw =
            message.get("result").is_some() && std::mem::replace(&mut self.is_initialized, true);
        server_message(message, is_raw).map(Some).map_err(malformed)
    }

    fn count_unsolicited(&mut self, line: &[u8]) -> Result<(), String> {
        if self.flood.is_passed_by(line.len()) { Err("flooded its output".into()) } else { Ok(()) }
    }
}

pub fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    let text = String::from_utf8_lossy(bytes);
    let mut json = Vec::from(text.trim_start_matches('\u{feff}'));
    surrogates::repair(&mut json);
    serde_json::from_slice(&json)
}

/// Results after that of `initialize` stay raw JSON: rmcp's types drop what they do not know.
pub fn server_message(
    mut message: Value,
    is_raw: bool,
) -> serde_json::Result<ServerJsonRpcMessage> {
    if !is_raw || message.get("result").is_none() {
        return serde_json::from_value(message);
    }
    // `from_value` would build a second copy of it.
    let result = message["result"].take();
    let JsonRpcResponse::<IgnoredAny> { jsonrpc, id, .. } = serde_json::from_value(message)?;
    let result = ServerResult::CustomResult(CustomResult(result));
    Ok(JsonRpcMessage::Response(JsonRpcResponse { jsonrpc, id, result }))
}

/// Counts the messages that answer no request.
#[derive(Default)]
pub struct FloodLimit {
    period: Option<Instant>,
    lines: usize,
    bytes: usize,
}

impl FloodLimit {
    pub fn is_passed_by(&mut self, bytes: usize) -> bool {
        if self.period.is_none_or(|start| start.elapsed() > FLOOD_PERIOD) {
            *self = Self { period: Some(Instant::now()), lines: 0, bytes: 0 };
        }
        (self.lines, self.bytes) = (self.lines + 1, self.bytes + bytes);
        self.lines > MAX_UNSOLICITED_LINES || self.bytes > MAX_UNSOLICITED_BYTES
    }
}
