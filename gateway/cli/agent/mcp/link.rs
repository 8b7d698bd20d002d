//! Requests to `/mcp`. One is sent again only if it certainly did not run.

use std::{
    io::{self, BufRead, BufReader},
    process,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    thread::sleep,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use ureq::{
    Agent, Body,
    http::{Request, Response},
};

use super::message::{Message, header_value};
use crate::{
    agent::identity::Identity,
    client::{self, Unanswered},
};

/// How long a request waits for a gateway that is restarting.
const RESTART_TIME: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const RENEWAL_TIME: Duration = Duration::from_secs(600);
const RENEWAL_PAUSE: Duration = Duration::from_secs(2);

pub struct Link {
    /// It keeps connections open between calls, for less time than the gateway does.
    http: Agent,
    identity: Mutex<Arc<Identity>>,
    /// Tells our request ids from those of the agent's other clients. It is no secret.
    session: String,
    /// The revision that `initialize` settled on.
    pub version: OnceLock<String>,
}

impl Link {
    pub fn new(identity: Identity) -> Self {
        Self {
            http: client::http(None),
            identity: Mutex::new(Arc::new(identity)),
            session: format!("stdio-{}-{}", process::id(), Timestamp::now().as_nanosecond()),
            version: OnceLock::new(),
        }
    }

    /// Posts a message, or without one opens the stream of notifications.
    pub fn send(&self, message: Option<&Message>) -> Result<Response<Body>, Unanswered> {
        let began = Instant::now();
        loop {
            let identity = self.identity();
            let sent = self.send_as(&identity, message);
            match &sent {
                Ok(response) if response.status() == 401 && self.renew(&identity) => {}
                Err(Unanswered::NotSent(_)) if began.elapsed() < RESTART_TIME => {
                    sleep(RETRY_PAUSE);
                    self.renew(&identity);
                }
                _ => return sent,
            }
        }
    }

    /// Returns once the agent has enrolled again, or it is time to try the old credential once more.
    pub fn await_renewal(&self) {
        let (refused, began) = (self.identity(), Instant::now());
        while !self.renew(&refused) && began.elapsed() < RENEWAL_TIME {
            sleep(RENEWAL_PAUSE);
        }
    }

    fn identity(&self) -> Arc<Identity> {
        self.identity.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// True if the agent has enrolled again since.
    fn renew(&self, used: &Identity) -> bool {
        let Ok(saved) = Identity::current() else { return false };
        let is_new = saved.pat != used.pat;
        *self.identity.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(saved);
        is_new
    }

    fn send_as(
        &self,
        identity: &Identity,
        message: Option<&Message>,
    ) -> Result<Response<Body>, Unanswered> {
        let mut request = Request::builder()
            .uri(format!("{}/mcp", identity.gateway))
            .header("Authorization", format!("Bearer {}", identity.pat))
            .header("Accept", "application/json, text/event-stream")
            .header(client::OVER_LIMIT.0, client::OVER_LIMIT.1)
            .header("Mcp-Session-Id", &self.session);
        let settled = self.version.get().filter(|_| !message.is_some_and(|m| m.is("initialize")));
        if let Some(version) = message.and_then(Message::version).or(settled.map(String::as_str)) {
            request = request.header("MCP-Protocol-Version", header_value(version));
        }
        let sent = match message {
            Some(message) => (message.headers().into_iter())
                .fold(request, |request, (name, value)| request.header(name, value))
                .method("POST")
                .header("Content-Type", "application/json")
                .body(message.bytes.as_slice())
                .map(|request| self.http.run(request)),
            None => request.body(()).map(|request| self.http.run(request)),
        };
        let sent = sent.map_err(ureq::Error::from).flatten();
        sent.map_err(|cause| Unanswered::of(identity.gateway, &cause))
    }
}

/// The messages in a reply, until it ends or breaks off.
pub fn messages(response: Response<Body>) -> Box<dyn Iterator<Item = String>> {
    let is_stream = response.body().mime_type() == Some("text/event-stream");
    let mut body = BufReader::new(response.into_body().into_reader());
    if !is_stream {
        return Box::new(io::read_to_string(body).into_iter().filter(|text| !text.is_empty()));
    }
    let lines = std::iter::from_fn(move || {
        let mut line = String::new();
        body.read_line(&mut line).ok()?;
        line.ends_with('\n').then_some(line)
    });
    // The gateway writes each message on one line.
    let data = lines.filter_map(|line| Some(line.strip_prefix("data:")?.trim().to_owned()));
    Box::new(data.filter(|text| !text.is_empty()))
}
