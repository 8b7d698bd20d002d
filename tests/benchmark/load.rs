//! The load generator: one thread, on which each connection sends a request once it has checked
//! the last reply. It speaks just enough HTTP to cost less than the server does.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    runtime,
    task::JoinSet,
};

use crate::{
    Result,
    client::{Client, SESSION_HEADER},
    gateway::{Gateway, READ, read_note},
    timing::percentile,
    vault::NOTE_PATH,
};

pub struct Load {
    address: String,
    request: Vec<u8>,
    /// What each reply's body must start with.
    expected: Vec<u8>,
}

pub struct Sample {
    pub per_second: f64,
    pub latencies: Vec<Duration>,
}

impl Load {
    /// Reads of the 2 KB note.
    pub fn reads(gateway: &Gateway, agent: &Client) -> Result<Arc<Self>> {
        read_note(agent, READ)?;
        let output = agent.invoke(READ, json!({ "path": NOTE_PATH }))?;
        let expected = format!(r#"{{"id":"{READ}","ok":true,"output":{output},"auditId":"evt_"#);
        Ok(Self::new(&gateway.url, agent, expected))
    }

    /// The very same requests, for the echo.
    pub fn echoes(url: &str, agent: &Client) -> Arc<Self> {
        Self::new(url, agent, body())
    }

    fn new(url: &str, agent: &Client, expected: String) -> Arc<Self> {
        let (address, body) = (url.trim_start_matches("http://").to_owned(), body());
        let (session, length) = (agent.credential(), body.len());
        let request = format!(
            "POST /invoke HTTP/1.1\r\nHost: {address}\r\n{SESSION_HEADER}: {session}\r\n\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        Arc::new(Self { address, request: request.into(), expected: expected.into() })
    }

    pub fn run(self: &Arc<Self>, connections: usize, length: Duration) -> Result<Sample> {
        runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
            let began = Instant::now();
            let tasks: JoinSet<_> =
                (0..connections).map(|_| self.clone().press(began + length)).collect();
            let latencies =
                tasks.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
            let per_second = latencies.len() as f64 / began.elapsed().as_secs_f64();
            Ok(Sample { per_second, latencies })
        })
    }

    async fn press(self: Arc<Self>, until: Instant) -> Result<Vec<Duration>> {
        let mut socket = TcpStream::connect(&self.address).await?;
        socket.set_nodelay(true)?;
        let (mut latencies, mut reply) = (Vec::new(), Vec::with_capacity(1 << 14));
        loop {
            let sent = Instant::now();
            socket.write_all(&self.request).await?;
            reply.clear();
            let body = loop {
                ensure!(socket.read_buf(&mut reply).await? > 0, "the server hung up");
                if let Some(body) = whole_body(&reply) {
                    break body;
                }
            };
            latencies.push(sent.elapsed());
            let is_right = reply.starts_with(b"HTTP/1.1 200") && body.starts_with(&self.expected);
            ensure!(is_right, "a wrong reply: {}", String::from_utf8_lossy(&reply));
            if sent >= until {
                return Ok(latencies);
            }
        }
    }
}

impl Sample {
    pub fn latency(&self, percent: usize) -> Duration {
        percentile(self.latencies.iter().copied(), percent)
    }
}

fn body() -> String {
    json!({ "id": READ, "input": { "path": NOTE_PATH } }).to_string()
}

fn whole_body(reply: &[u8]) -> Option<&[u8]> {
    let end = reply.array_windows().position(|bytes| bytes == b"\r\n\r\n")?;
    let mut headers = str::from_utf8(&reply[..end]).ok()?.lines();
    let length = headers.find_map(|line| line.strip_prefix("content-length: "));
    // Without a length the reply is not the expected one, which the caller then sees.
    reply[end + 4..].get(..length.map_or(Some(0), |length| length.parse().ok())?)
}
