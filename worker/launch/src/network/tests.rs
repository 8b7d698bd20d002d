//! The proxy and the relay, between sockets on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use plexus_kit::fence::Fence;
use plexus_protocol::origin::OriginPattern;

use super::{
    http::Request,
    proxy::{Proxy, Server},
    refusals::Refusals,
    relay::{Relay, RelayConfig},
};

const KEY: &str = "made-up-key-5fb1c2";
const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A server that hands over each request, with its body, and the socket on which to answer it.
fn upstream() -> (u16, mpsc::Receiver<(String, TcpStream)>) {
    let ((listener, port), (sender, requests)) = (listen(), mpsc::channel());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut reader = BufReader::new(&socket);
            let request = Request::read(&mut reader).unwrap();
            let mut bytes = request.to_bytes();
            if let Some(framing) = request.headers.framing().unwrap() {
                let _ = framing.read(&mut reader, &mut |piece| bytes.write_all(piece));
            }
            let _ = sender.send((String::from_utf8(bytes).unwrap(), socket));
        }
    });
    (port, requests)
}

fn send(port: u16, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    socket
}

fn reply(mut socket: impl Read) -> String {
    let mut text = String::new();
    socket.read_to_string(&mut text).unwrap();
    text
}

fn proxy(fence: Fence, token: Option<&str>) -> (u16, Server) {
    let (listener, port) = listen();
    (port, Arc::new(Proxy::new(fence, token, Refusals::default())).serve(listener).unwrap())
}

fn loopback() -> Fence {
    Fence { domains: vec![OriginPattern::parse("http://127.0.0.1").unwrap()], ..Fence::default() }
}

fn relay(port: u16, proxy: Option<String>) -> Relay {
    let config = RelayConfig {
        upstream: format!("http://127.0.0.1:{port}/base/").parse().unwrap(),
        routes: &["/v1/messages"],
        key: KEY.into(),
        proxy: proxy.map(|url| url.parse().unwrap()),
        authorities: Default::default(),
    };
    Relay::start(config).unwrap()
}

fn post(relay: &Relay) -> TcpStream {
    let head = format!("POST /v1/messages?beta=true HTTP/1.1\r\nx-api-key: {}", relay.token);
    send(relay.port, &format!("{head}\r\nHost: elsewhere\r\nContent-Length: 2\r\n\r\n{{}}"))
}

#[test]
fn a_shared_proxy_takes_its_token_and_passes_it_to_nobody() {
    let ((server, requests), (port, _proxy)) = (upstream(), proxy(loopback(), Some("token")));
    let with = |login: &str| {
        let head =
            format!("POST http://127.0.0.1:{server}?a='b' HTTP/1.1\r\nTransfer-Encoding: chunked");
        let login = format!("Proxy-Authorization: Basic {}", STANDARD.encode(login));
        send(port, &format!("{head}\r\n{login}\r\n\r\n2\r\nab\r\n1;x\r\nc\r\n0\r\n\r\n"))
    };
    assert!(reply(with("plexus:other")).starts_with("HTTP/1.1 407"));
    let client = with("plexus:token");
    let (request, mut socket) = requests.recv().unwrap();
    assert!(request.starts_with("POST /?a='b' ") && request.ends_with("\r\n\r\nabc"), "{request}");
    assert!(!request.contains("Proxy-"));
    socket.write_all(OK.as_bytes()).unwrap();
    assert!(reply(client).ends_with("\r\n\r\nok"));
}

#[test]
fn the_proxy_names_what_is_wrong_with_a_request() {
    let (port, _proxy) = proxy(Fence { any_public: true, ..Fence::default() }, None);
    let (_unreached, server) = listen();
    for (request, words) in [
        (format!("GET http://127.0.0.1:{server}/ HTTP/1.1"), "private address"),
        (format!("CONNECT localhost:{server} HTTP/1.1"), "private address"),
        (format!("GET ftp://127.0.0.1:{server}/ HTTP/1.1"), "400"),
        ("GET / HTTP/1.1".into(), "400"),
        ("CONNECT a`b`:1 HTTP/1.1".into(), "400"),
        (format!("GET http://127.0.0.1:{server}/ HTTP/1.1\r\nA: {}", "a".repeat(70_000)), "400"),
    ] {
        let answer = reply(send(port, &format!("{request}\r\n\r\n")));
        assert!(answer.lines().next().unwrap().contains(words), "{answer}");
    }
}

#[test]
fn connections_beyond_the_limit_wait_and_a_client_that_leaves_frees_its_place() {
    let ((server, requests), (port, _proxy)) = (upstream(), proxy(loopback(), None));
    let get = |_| send(port, &format!("GET http://127.0.0.1:{server}/ HTTP/1.1\r\n\r\n"));
    let mut clients = Vec::from_iter((0..101).map(get));
    let _silent = Vec::from_iter(requests.iter().take(100));
    assert!(requests.recv_timeout(Duration::from_millis(200)).is_err());
    drop(clients.remove(0));
    requests.recv().unwrap().1.write_all(OK.as_bytes()).unwrap();
    assert!(reply(&clients[99]).ends_with("ok"));
}

#[test]
fn a_websocket_passes_both_ways() {
    let ((server, requests), (port, _proxy)) = (upstream(), proxy(loopback(), None));
    let request = format!("GET http://127.0.0.1:{server}/ HTTP/1.1\r\nUpgrade: websocket\r\n\r\n");
    let mut client = send(port, &request);
    let (_, mut socket) = requests.recv().unwrap();
    socket.write_all(b"HTTP/1.1 101 Switching\r\n\r\nhello\n").unwrap();
    assert!(BufReader::new(&client).lines().any(|line| line.unwrap() == "hello"));
    client.write_all(b"back").unwrap();
    drop(client);
    assert_eq!(reply(socket), "back");
}

#[test]
fn the_relay_adds_the_key_streams_and_masks_the_key_wherever_it_is_cut() {
    let (server, requests) = upstream();
    let relay = relay(server, None);
    let mut client = BufReader::new(post(&relay));
    let (request, mut socket) = requests.recv().unwrap();
    assert!(request.starts_with("POST /base/v1/messages?beta=true ") && request.contains(KEY));
    assert!(!request.contains(&relay.token) && !request.contains("elsewhere"), "{request}");
    let (start, end) = KEY.split_at(7);
    write!(socket, "HTTP/1.1 200 OK\r\nX-Key: {KEY}\r\n\r\nfirst\n{start}").unwrap();
    let lines = client.by_ref().lines().map(Result::unwrap);
    assert!(!String::from_iter(lines.take_while(|line| line != "first")).contains(KEY));
    write!(socket, "{end} made").unwrap();
    drop(socket);
    assert_eq!(reply(client), format!("{} made", "*".repeat(KEY.len())));
}

#[test]
fn the_relay_serves_only_its_routes_and_its_token_and_passes_no_redirect() {
    let (server, requests) = upstream();
    let relay = relay(server, None);
    for (line, token, status) in [
        ("POST /v1/messages", "guess", "401"),
        ("GET /v1/messages", &relay.token, "404"),
        ("POST /v1/files", &relay.token, "404"),
        ("POST /v1/messages/../files", &relay.token, "404"),
        ("POST /v1/messages/batches", &relay.token, "404"),
    ] {
        let request = format!("{line} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n");
        assert_eq!(reply(send(relay.port, &request)).split(' ').nth(1), Some(status), "{line}");
    }
    assert!(requests.try_recv().is_err());
    for (head, cause) in [
        ("307 Moved\r\nLocation: /a", "redirect"),
        ("200 OK\r\nContent-Encoding: br", "compressed"),
    ] {
        let client = post(&relay);
        write!(requests.recv().unwrap().1, "HTTP/1.1 {head}\r\n\r\n").unwrap();
        let answer = reply(client);
        assert!(answer.starts_with("HTTP/1.1 502") && answer.contains(cause), "{answer}");
    }
}

#[test]
fn the_relay_goes_through_the_owners_proxy() {
    let ((server, requests), (port, _proxy)) = (upstream(), proxy(loopback(), Some("a@b")));
    let refused = relay(server, Some(format!("http://127.0.0.1:{port}")));
    assert!(reply(post(&refused)).contains("the proxy answered 407"));
    let relay = relay(server, Some(format!("http://plexus:a%40b@127.0.0.1:{port}")));
    let client = post(&relay);
    requests.recv().unwrap().1.write_all(OK.as_bytes()).unwrap();
    assert!(reply(client).ends_with("ok"));
}
