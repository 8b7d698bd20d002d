//! Carrying one request to a server, and its response back. Both connections then end, so no later
//! request can pass unchecked.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpStream},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use url::{Position, Url};

use super::{
    http::{Framing, Request, Response},
    mask::Mask,
    tls::TlsClient,
};

const BUFFER_BYTES: usize = 64 << 10;
const SWITCHING_PROTOCOLS: u16 = 101;

pub type Client<'a> = BufReader<&'a TcpStream>;

pub struct Exchange<'a> {
    /// Only its scheme, host and port count.
    pub url: &'a Url,
    pub server: &'a TcpStream,
    pub tls: &'a TlsClient,
    /// The request carries this secret. It is masked in the response, which may be no redirect.
    pub secret: Option<&'a str>,
}

impl Exchange<'_> {
    /// An error says why the client has had no response. One that breaks off is only cut short.
    pub fn run(&self, client: &mut Client, mut request: Request) -> io::Result<()> {
        let mut to_client = *client.get_ref();
        let framing = request.headers.framing()?.unwrap_or(Framing::Length(0));
        let may_upgrade = self.prepare(&mut request);
        self.server.set_nodelay(true)?;
        let mut server = self.tls.stream(self.url, self.server)?;
        if request.headers.get("Expect").is_some() {
            request.headers.remove("Expect");
            to_client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        // A server may answer and close before it has all of the body.
        let mut is_open = server.write_all(&request.to_bytes()).is_ok();
        framing.read(client, &mut |piece| {
            is_open = is_open && framing.write(&mut server, piece).is_ok();
            Ok(())
        })?;
        let _ = framing.finish(&mut server);
        to_client.set_read_timeout(None)?;
        let (is_upgraded, socket) = (AtomicBool::new(false), self.server);
        thread::scope(|scope| {
            thread::Builder::new()
                .spawn_scoped(scope, || follow_client(client, socket, &is_upgraded))?;
            let mut server = BufReader::with_capacity(BUFFER_BYTES, server);
            let head = self.read_response(&mut server, &request, may_upgrade);
            let result = head.map(|(response, framing)| {
                is_upgraded.store(response.status == SWITCHING_PROTOCOLS, SeqCst);
                let _ = self.pass_response(&response, framing, &mut server, to_client);
            });
            let _ = to_client.shutdown(Shutdown::Read);
            result
        })
    }

    /// Returns whether the connection may become a WebSocket.
    fn prepare(&self, Request { headers, .. }: &mut Request) -> bool {
        let wanted = headers.get("Upgrade").is_some_and(|to| to.eq_ignore_ascii_case(b"websocket"));
        let may_upgrade = wanted && self.url.scheme() == "http" && self.secret.is_none();
        for name in ["Proxy-Authorization", "Proxy-Connection", "Keep-Alive", "HTTP2-Settings"] {
            headers.remove(name);
        }
        if !may_upgrade {
            headers.remove("Upgrade");
        }
        if self.secret.is_some() {
            headers.set("Accept-Encoding", "identity");
        }
        headers.set("Connection", if may_upgrade { "Upgrade" } else { "close" });
        // A server with several sites chooses by this.
        headers.set("Host", &self.url[Position::BeforeHost..Position::AfterPort]);
        may_upgrade
    }

    fn read_response(
        &self,
        server: &mut impl BufRead,
        request: &Request,
        may_upgrade: bool,
    ) -> io::Result<(Response, Framing)> {
        let mut response = loop {
            match Response::read(server)? {
                head if head.status == SWITCHING_PROTOCOLS && may_upgrade => {
                    return Ok((head, Framing::UntilClose));
                }
                head if head.status >= 200 => break head,
                _ => {}
            }
        };
        let is_encoded = response.headers.all("Content-Encoding").any(|it| it != b"identity");
        if self.secret.is_some() && (300..400).contains(&response.status) {
            return Err(io::Error::other("it answered with a redirect, which is not followed"));
        }
        if self.secret.is_some() && is_encoded {
            return Err(io::Error::other("it compressed its answer, although asked not to"));
        }
        let framing = match response.headers.framing()? {
            _ if request.method == "HEAD" || matches!(response.status, 204 | 304) => {
                Framing::Length(0)
            }
            named => named.unwrap_or(Framing::UntilClose),
        };
        response.headers.remove("Keep-Alive");
        response.headers.set("Connection", "close");
        Ok((response, framing))
    }

    fn pass_response(
        &self,
        response: &Response,
        framing: Framing,
        server: &mut impl BufRead,
        mut client: &TcpStream,
    ) -> io::Result<()> {
        let mut mask = Mask::new(self.secret.unwrap_or_default().as_bytes());
        client.write_all(&[mask.pass(&response.to_bytes()), mask.rest()].concat())?;
        framing.read(server, &mut |piece| framing.write(client, &mask.pass(piece)))?;
        framing.write(client, &mask.rest())?;
        framing.finish(client)
    }
}

/// Ends the server's connection when the client leaves. What the client sends meanwhile is
/// dropped, unless it belongs to a WebSocket.
fn follow_client(client: &mut Client, mut server: &TcpStream, is_upgraded: &AtomicBool) {
    let mut piece = vec![0; BUFFER_BYTES];
    while let Ok(count @ 1..) = client.read(&mut piece) {
        if is_upgraded.load(SeqCst) && server.write_all(&piece[..count]).is_err() {
            break;
        }
    }
    let _ = server.shutdown(Shutdown::Both);
}

/// Copies both ways until the server has no more to say, or either side fails.
pub fn splice(client: &mut Client, mut server: &TcpStream) -> io::Result<()> {
    let mut to_client = *client.get_ref();
    to_client.set_read_timeout(None)?;
    server.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, move || {
            let _ = io::copy(client, &mut server);
            // Not a half-close: a server that ignored it would hold the connection for ever.
            let _ = server.shutdown(Shutdown::Both);
        })?;
        let _ = io::copy(&mut server, &mut to_client);
        to_client.shutdown(Shutdown::Both)
    })
}
