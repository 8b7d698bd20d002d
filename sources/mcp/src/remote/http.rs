//! One HTTP request. It follows no redirect, and is sent twice only if its caller allows that.

use std::{
    io::{self, BufReader, Read},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use plexus_kit::prelude::*;
use plexus_protocol::{limits::KIB, server_url::ServerUrl};
use rustls::ClientConfig;
use ureq::{
    Agent, BodyReader,
    http::{HeaderMap, Method, Request, StatusCode, header},
};

use super::{
    error::RemoteError,
    messages::Target,
    socket::{Dialer, Limit, tls_config},
};

const IDLE_CONNECTIONS: usize = 4;
/// For the end of a body whose answer has been read.
const DRAIN_TIME: Duration = Duration::from_millis(500);
const DRAIN_BYTES: u64 = 64 * KIB as u64;

pub struct Http {
    launcher: Arc<dyn Launcher>,
    tls: Mutex<Option<Arc<ClientConfig>>>,
    idle: Mutex<Vec<Connection>>,
}

/// An agent with at most one connection, so that this file decides which request gets which.
struct Connection {
    agent: Agent,
    dialer: Dialer,
}

pub struct HttpRequest<'a> {
    pub url: &'a ServerUrl,
    pub method: Method,
    pub headers: HeaderMap,
    pub body: &'a [u8],
    /// If not, it gets a new connection: on a used one, a server that closed it just before looks
    /// like one that took the request and failed.
    pub may_repeat: bool,
}

pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BufReader<BodyReader<'static>>,
    connection: Connection,
}

impl Http {
    pub fn new(launcher: Arc<dyn Launcher>) -> Self {
        Self { launcher, tls: Mutex::default(), idle: Mutex::default() }
    }

    pub fn send(&self, request: &HttpRequest, limit: &Limit) -> Result<HttpReply, RemoteError> {
        let target = Target::of(request.url);
        let fits = |it: &mut Connection| request.may_repeat && it.dialer.target == target;
        let used = self.idle.lock().pop_if(fits);
        match used.map(|connection| connection.send(request, limit)) {
            None | Some(Err(RemoteError::Disconnected)) => {}
            Some(result) => return result,
        }
        let tls = (request.url.url().scheme() == "https").then(|| self.tls()).transpose()?;
        let (launcher, shared) = (self.launcher.clone(), Arc::new(Mutex::new(limit.clone())));
        Connection::new(Dialer { launcher, target, tls, limit: shared }).send(request, limit)
    }

    /// Keeps the reply's connection for another request, if its body ends soon.
    pub fn reuse(&self, HttpReply { body, connection, .. }: HttpReply) {
        *connection.dialer.limit.lock() = Limit::of(DRAIN_TIME);
        let drained = io::copy(&mut body.take(DRAIN_BYTES), &mut io::sink());
        let mut idle = self.idle.lock();
        if drained.is_ok_and(|count| count < DRAIN_BYTES) && idle.len() < IDLE_CONNECTIONS {
            idle.push(connection);
        }
    }

    fn tls(&self) -> Result<Arc<ClientConfig>, RemoteError> {
        let mut kept = self.tls.lock();
        let config = kept.take().map_or_else(|| tls_config(&*self.launcher), Ok)?;
        Ok(kept.insert(config).clone())
    }
}

impl Connection {
    fn new(dialer: Dialer) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .user_agent(concat!("plexus/", env!("CARGO_PKG_VERSION")))
            .build();
        Self { agent: Agent::with_parts(config, dialer.clone(), dialer.clone()), dialer }
    }

    fn send(self, request: &HttpRequest, limit: &Limit) -> Result<HttpReply, RemoteError> {
        *self.dialer.limit.lock() = limit.clone();
        let head = Request::builder().method(&request.method).uri(request.url.url().as_str());
        let unusable = |_| RemoteError::NotSent("has a URL that HTTP does not allow".into());
        let mut head = head.body(()).map_err(unusable)?;
        *head.headers_mut() = request.headers.clone();
        let response = match request.body {
            [] => self.agent.run(head),
            body => self.agent.run(head.map(|()| body)),
        };
        let (head, body) = response?.into_parts();
        let body = BufReader::new(body.into_reader());
        Ok(HttpReply { status: head.status, headers: head.headers, body, connection: self })
    }
}

impl HttpReply {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// In lower case, without its parameters.
    pub fn media_type(&self) -> String {
        let whole = self.header(header::CONTENT_TYPE).unwrap_or_default();
        whole.split(';').next().unwrap_or_default().trim().to_lowercase()
    }

    /// `None` if the body is longer than `most`.
    pub fn bytes(&mut self, most: usize) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let count = self.body.by_ref().take(most as u64 + 1).read_to_end(&mut bytes)?;
        Ok((count <= most).then_some(bytes))
    }

    /// Every `WWW-Authenticate` header, as one.
    pub fn challenge(&self) -> String {
        let all = self.headers.get_all(header::WWW_AUTHENTICATE).into_iter();
        Vec::from_iter(all.filter_map(|value| value.to_str().ok())).join(", ")
    }
}
