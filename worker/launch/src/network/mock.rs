//! A server on loopback that stands in for a model's provider, for `plexus doctor`.

use std::{
    io::{self, BufReader, ErrorKind},
    net::{Ipv4Addr, TcpListener},
};

use plexus_protocol::limits::MIB;

use super::{
    http::{self, Framing, Request},
    server::Server,
};

const BODY_BYTES: usize = 4 * MIB;

/// Dropping it closes its port.
pub struct MockServer {
    pub url: String,
    _server: Server,
}

impl MockServer {
    /// `events` gets a request's path and body, and gives a stream of server-sent events.
    pub fn start(
        events: impl Fn(&str, &[u8]) -> Option<String> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}", listener.local_addr()?);
        let server = Server::start(listener, move |client| {
            let (mut reader, mut body) = (BufReader::new(client), Vec::new());
            let request = Request::read(&mut reader)?;
            let framing = request.headers.framing()?.unwrap_or(Framing::Length(0));
            framing.read(&mut reader, &mut |piece| {
                body.extend_from_slice(piece);
                if body.len() > BODY_BYTES { Err(ErrorKind::InvalidData.into()) } else { Ok(()) }
            })?;
            match events(request.target.split('?').next().unwrap_or_default(), &body) {
                Some(events) => http::answer(client, (200, "OK"), ("text/event-stream", &events)),
                None => http::refuse(client, 404, "Not Found"),
            }
        })?;
        Ok(Self { url, _server: server })
    }
}
