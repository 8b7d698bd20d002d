//! A fenced jail's only way out: an HTTP proxy that connects to what the fence allows.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use plexus_kit::fence::Fence;
use plexus_protocol::network::{ProxyFailure, RefusalCause, RefusedHost};
use subtle::ConstantTimeEq;
use url::{Host, Url};

pub use super::server::{Server, new_token};
use super::{
    allow::{self, NotConnected},
    connect::connect,
    exchange::{Client, Exchange, splice},
    http::{Request, refuse},
    refusals::{Refusals, explain},
    target::{origin, split_target},
    tls::{self, TlsClient},
};

/// The user name that goes with a token.
pub const USER: &str = "plexus";
const NOT_A_REQUEST: &str = "Plexus takes CONNECT, or a request for an http or https URL.";

pub struct Proxy {
    fence: Fence,
    /// The `Proxy-Authorization` that a client must send, if any.
    authorization: Option<String>,
    refusals: Refusals,
    tls: TlsClient,
}

impl Proxy {
    pub fn new(fence: Fence, token: Option<&str>, refusals: Refusals) -> Self {
        let basic = |token| format!("Basic {}", STANDARD.encode(format!("{USER}:{token}")));
        let tls = TlsClient::new(fence.authorities.clone());
        Self { fence, authorization: token.map(basic), refusals, tls }
    }

    pub fn serve(self: Arc<Self>, listener: TcpListener) -> io::Result<Server> {
        Server::start(listener, move |client| self.answer(&mut BufReader::new(client)))
    }

    fn answer(&self, client: &mut Client) -> io::Result<()> {
        let Ok(mut request) = Request::read(client) else {
            return refuse(client.get_ref(), 400, NOT_A_REQUEST);
        };
        let given = request.headers.get("Proxy-Authorization").unwrap_or_default();
        if self.authorization.as_ref().is_some_and(|it| it.as_bytes().ct_ne(given).into()) {
            return refuse(client.get_ref(), 407, "This proxy serves one jail of Plexus.");
        }
        if request.method == "CONNECT" {
            return self.tunnel(client, &request);
        }
        let Some((url, path)) = split_target(&request.target) else {
            return refuse(client.get_ref(), 400, NOT_A_REQUEST);
        };
        request.target = path;
        self.forward(client, request, &url, None)
    }

    fn forward(
        &self,
        client: &mut Client,
        request: Request,
        url: &Url,
        connected: Option<TcpStream>,
    ) -> io::Result<()> {
        let server = match connected.map_or_else(|| self.connect(url), Ok) {
            Ok(server) => server,
            Err(why) => return self.refuse(client, url, why),
        };
        let exchange = Exchange { url, server: &server, tls: &self.tls, secret: None };
        exchange.run(client, request).or_else(|cause| {
            refuse(client.get_ref(), 502, &format!("Plexus could not carry the request: {cause}."))
        })
    }

    /// A tunnel carries TLS or plain HTTP, and nothing else. Both name a host once more, by which a
    /// server with several sites would choose, so that name is checked too.
    fn tunnel(&self, client: &mut Client, request: &Request) -> io::Result<()> {
        let [Some(secure), Some(plain)] = ["https", "http"].map(|it| origin(it, &request.target))
        else {
            return refuse(client.get_ref(), 400, NOT_A_REQUEST);
        };
        let seems_plain = plain.port().is_none()
            || request.headers.get("X-Forwarded-Proto").is_some_and(|scheme| scheme == b"http");
        let (likely, other) = if seems_plain { (&plain, &secure) } else { (&secure, &plain) };
        let connected = match self.connect(likely) {
            Err(NotConnected::Refused(host)) => match self.connect(other) {
                Err(NotConnected::Refused(RefusedHost {
                    cause: RefusalCause::NotListed, ..
                })) => Err(NotConnected::Refused(host)),
                result => result.map(|server| (other, server)),
            },
            result => result.map(|server| (likely, server)),
        };
        let (checked, server) = match connected {
            Ok(connected) => connected,
            Err(why) => return self.refuse(client, likely, why),
        };
        client.get_mut().write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        let is_secure = client.fill_buf()?.first() == Some(&tls::HANDSHAKE);
        let server = Some(server).filter(|_| is_secure == (*checked == secure));
        if is_secure {
            return self.carry_tls(client, &secure, server);
        }
        match Request::read(client) {
            Ok(request) if request.target.starts_with('/') => {
                self.forward(client, request, &plain, server)
            }
            _ => refuse(client.get_ref(), 400, "A tunnel of Plexus carries only TLS or HTTP."),
        }
    }

    fn carry_tls(
        &self,
        client: &mut Client,
        url: &Url,
        connected: Option<TcpStream>,
    ) -> io::Result<()> {
        // One address may serve many sites, so the name in the handshake (SNI) must be allowed too.
        let (hello, name) = tls::read_hello(&mut *client)?;
        let mut named = url.clone();
        name.map_or(Ok(()), |name| named.set_host(Some(&name))).map_err(io::Error::other)?;
        let server = allow::check_name(&self.fence, &named)
            .map_err(NotConnected::Refused)
            .and_then(|()| connected.map_or_else(|| self.connect(url), Ok));
        match server {
            Ok(mut server) => server.write_all(&hello).and_then(|()| splice(client, &server)),
            Err(why) => self.refuse(client, url, why),
        }
    }

    fn connect(&self, url: &Url) -> Result<TcpStream, NotConnected> {
        connect(allow::addresses(&self.fence, url)?).map_err(NotConnected::Failed)
    }

    fn refuse(&self, client: &Client, url: &Url, why: NotConnected) -> io::Result<()> {
        match why {
            NotConnected::Refused(host) => {
                self.refusals.add(&host);
                refuse(client.get_ref(), 403, &explain(&host))
            }
            NotConnected::Failed(why) => {
                let (origin, why) = (url.origin().ascii_serialization(), in_words(why));
                refuse(client.get_ref(), 502, &format!("Plexus could not reach {origin}: {why}."))
            }
        }
    }
}

pub(super) fn in_words(failure: ProxyFailure) -> &'static str {
    match failure {
        ProxyFailure::NotFound => "its name was not found",
        ProxyFailure::Refused => "it refused the connection",
        ProxyFailure::Private | ProxyFailure::Failed => "the connection failed",
    }
}

/// Joins each client of a listener in the jail to a port of this machine, since many programs use
/// no proxy for loopback.
pub fn forward_loopback(listener: TcpListener, to: Vec<SocketAddr>) -> io::Result<Server> {
    Server::start(listener, move |client| match connect(to.clone()) {
        Ok(server) => splice(&mut BufReader::new(client), &server),
        Err(_) => Ok(()),
    })
}

/// The addresses that a host stands for, if it is this machine's loopback.
pub fn loopback_addresses(host: &Host, port: u16) -> Vec<SocketAddr> {
    let (v4, v6) = ((Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into());
    match host {
        Host::Domain(name) if name == "localhost" => vec![v4, v6],
        Host::Ipv4(Ipv4Addr::LOCALHOST) => vec![v4],
        Host::Ipv6(Ipv6Addr::LOCALHOST) => vec![v6],
        _ => Vec::new(),
    }
}
