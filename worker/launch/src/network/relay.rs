//! Adds an API key to a jailed program's requests, so that the key stays outside the jail. The
//! program gets a token in its place, which is good only here and only while the relay lasts.

use std::{
    io::{self, BufReader, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use plexus_kit::ca_bundle::CaBundle;
use serde_json::json;
use subtle::ConstantTimeEq;
use url::Url;

use super::{
    allow::resolve,
    connect::connect,
    exchange::{Client, Exchange},
    http::{self, Headers, Request, Response},
    proxy::in_words,
    server::{Server, new_token},
    tls::TlsClient,
};

/// The headers that carry a key, each with what comes before it.
const KEY_HEADERS: [(&str, &str); 3] =
    [("Authorization", "Bearer "), ("X-Api-Key", ""), ("Api-Key", "")];
/// Some servers take the method or the path from these.
const OVERRIDING_HEADERS: [&str; 5] = [
    "X-HTTP-Method-Override",
    "X-HTTP-Method",
    "X-Method-Override",
    "X-Original-URL",
    "X-Rewrite-URL",
];
/// A shorter key, such as a local model's placeholder, turns up inside ordinary words.
const MIN_MASKED_BYTES: usize = 12;
const PROXY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct RelayConfig {
    /// A route's path is added to its own.
    pub upstream: Url,
    /// The paths that may be posted to. All else is refused.
    pub routes: &'static [&'static str],
    pub key: String,
    /// The owner's own HTTP proxy, if the upstream is reached through one.
    pub proxy: Option<Url>,
    pub authorities: CaBundle,
}

/// Dropping it ends the token's worth.
pub struct Relay {
    pub port: u16,
    pub token: String,
    _server: Server,
}

struct Relayer {
    config: RelayConfig,
    token: String,
    tls: TlsClient,
}

impl Relay {
    pub fn start(config: RelayConfig) -> io::Result<Self> {
        if config.key.contains(char::is_control) {
            return Err(io::Error::other("the key has a line break or another control character"));
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (port, token) = (listener.local_addr()?.port(), format!("plexus-{}", new_token()?));
        let tls = TlsClient::new(config.authorities.clone());
        let relayer = Relayer { config, token: token.clone(), tls };
        let serve = move |client: &TcpStream| relayer.answer(&mut BufReader::new(client));
        Ok(Self { port, token, _server: Server::start(listener, serve)? })
    }
}

impl Relayer {
    fn answer(&self, client: &mut Client) -> io::Result<()> {
        let RelayConfig { upstream, routes, key, .. } = &self.config;
        let Ok(mut request) = Request::read(client) else {
            return refuse(client, 400, "The request is malformed.");
        };
        if request.headers.get("Upgrade").is_some() {
            // On this status Codex turns from a WebSocket to plain requests at once.
            return refuse(client, 426, "Plexus relays no WebSocket.");
        }
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        if request.method != "POST" || !routes.contains(&path) {
            let message = format!("Plexus relays only POST to {}.", routes.join(" and "));
            return refuse(client, 404, &message);
        }
        let queries = [upstream.query().unwrap_or_default(), query];
        let query = Vec::from_iter(queries.into_iter().filter(|it| !it.is_empty())).join("&");
        let (base, mark) =
            (upstream.path().trim_end_matches('/'), if query.is_empty() { "" } else { "?" });
        request.target = format!("{base}{path}{mark}{query}");
        if !self.add_key(&mut request.headers) {
            return refuse(client, 401, "This relay serves one run of Plexus.");
        }
        OVERRIDING_HEADERS.iter().for_each(|name| request.headers.remove(name));
        let secret = Some(if key.len() < MIN_MASKED_BYTES { "" } else { key });
        let carried = self.connect().and_then(|server| {
            Exchange { url: upstream, server: &server, tls: &self.tls, secret }.run(client, request)
        });
        carried.or_else(|cause| {
            let origin = upstream.origin().ascii_serialization();
            refuse(client, 502, &format!("Plexus could not relay to {origin}: {cause}."))
        })
    }

    /// Puts the key where the token is. False if the token is nowhere.
    fn add_key(&self, headers: &mut Headers) -> bool {
        let mut has_token = false;
        for (name, prefix) in KEY_HEADERS {
            let expected = format!("{prefix}{}", self.token);
            if headers.all(name).any(|given| given.ct_eq(expected.as_bytes()).into()) {
                headers.set(name, format!("{prefix}{}", self.config.key));
                has_token = true;
            }
        }
        has_token
    }

    fn connect(&self) -> io::Result<TcpStream> {
        let RelayConfig { upstream, proxy, .. } = &self.config;
        let server = resolve(proxy.as_ref().unwrap_or(upstream)).and_then(connect);
        let server = server.map_err(|why| match proxy {
            Some(_) => io::Error::other(format!("as for the proxy, {}", in_words(why))),
            None => io::Error::other(in_words(why)),
        })?;
        proxy.iter().try_for_each(|proxy| open_tunnel(&server, proxy, upstream))?;
        Ok(server)
    }
}

fn open_tunnel(mut server: &TcpStream, proxy: &Url, to: &Url) -> io::Result<()> {
    let (host, port) = (to.host_str().unwrap_or_default(), to.port_or_known_default());
    let target = format!("{host}:{}", port.unwrap_or_default());
    let mut headers = Headers::default();
    if !proxy.username().is_empty() {
        let login = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
        let login = STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
        headers.set("Proxy-Authorization", format!("Basic {login}"));
    }
    headers.set("Host", target.as_str());
    let request = Request { method: "CONNECT".into(), target, minor_version: 1, headers };
    server.write_all(&request.to_bytes())?;
    server.set_read_timeout(Some(PROXY_TIMEOUT))?;
    match Response::read(&mut BufReader::new(server))?.status {
        200 => server.set_read_timeout(None),
        status => Err(io::Error::other(format!("the proxy answered {status}"))),
    }
}

/// In the form of the providers' own errors, which the programs show.
fn refuse(client: &Client, status: u16, message: &str) -> io::Result<()> {
    let error = json!({ "type": "error", "error": { "type": "api_error", "message": message } });
    http::answer(
        client.get_ref(),
        (status, "Not relayed"),
        ("application/json", &error.to_string()),
    )
}
