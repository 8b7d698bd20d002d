//! A fenced jail reaches what is listed, and nothing else.

use std::{
    net::{TcpListener, UdpSocket},
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener},
    },
};

use super::*;

const CURL: &str = "curl -sS --fail-with-body";

/// Sends these bytes to the proxy, and prints all that comes back.
fn raw(bytes: &str) -> String {
    format!("exec 3<>/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; printf '{bytes}' >&3; cat <&3")
}

#[test]
fn a_listed_host_is_reached_and_an_unlisted_one_by_no_means() {
    let Some(web) = Web::enter() else { return };
    let shell = Shell::in_web(&web, json!({ "domains": "example.com, http://example.com:80" }));
    assert_eq!(shell.ok(&format!("{CURL} https://example.com")), "reached example.com\n");
    let datagrams = UdpSocket::bind("0.0.0.0:53").unwrap();
    let name = SocketAddr::from_abstract_name("plexus-test").unwrap();
    let socket = UnixListener::bind_addr(&name).unwrap();
    web.take_requests();

    for (arguments, cause) in [
        ("https://example.org", "kept it from reaching https://example.org"),
        ("http://example.org", "http://example.org, which is not listed"),
        ("http://example.com:8080", "not listed"),
        ("https://203.0.113.5", "403"),
        ("--proxytunnel http://example.com:8080", "not listed"),
        ("--noproxy '*' http://example.com", "connect"),
        ("http://127.0.0.1:8080", "connect"),
        ("--noproxy '' http://127.0.0.1:8080", "not listed"),
        ("--abstract-unix-socket plexus-test http://localhost", "connect"),
        // The same server, which would choose its site by the name in the TLS handshake.
        ("--connect-to example.org:443:example.com:443 https://example.org", "example.org"),
    ] {
        shell.fails(&format!("{CURL} {arguments}"), cause);
    }
    shell.fails("echo >/dev/udp/203.0.113.5/53", "unreachable");
    shell.ok("echo >/dev/udp/127.0.0.1/53");
    assert_eq!(web.take_requests(), [""; 0]);
    datagrams.set_nonblocking(true).and(socket.set_nonblocking(true)).unwrap();
    assert!(datagrams.recv(&mut [0]).is_err() && socket.accept().is_err());

    shell.fails(&format!("{CURL} -L https://example.com/bounce"), "https://example.org");
    for way in ["", "--proxytunnel"] {
        let command = format!("{CURL} {way} -H 'Host: example.org' http://example.com");
        assert_eq!(shell.ok(&command), "reached example.com\n");
    }
    let second = r"GET /second HTTP/1.1\r\nHost: example.org\r\n\r\n";
    let answers = shell.ok(&raw(&format!(r"GET http://example.com/ HTTP/1.1\r\n\r\n{second}")));
    assert_eq!(answers.matches("reached").count(), 1, "{answers}");
    let other_protocol = raw(r"CONNECT example.com:80 HTTP/1.1\r\n\r\nSSH-2.0-a\r\n\r\n");
    assert_has(&shell.ok(&other_protocol), "only TLS or HTTP");
    let requests = web.take_requests();
    assert!(requests.len() == 4 && !requests.concat().contains("example.org"), "{requests:?}");
}

#[test]
fn a_private_address_must_be_named_and_the_gateway_is_never_reached() {
    let Some(web) = Web::enter() else { return };
    let domains = "http://example.com, http://intranet.example.com, http://nas.test";
    let shell = Shell::in_web(&web, json!({ "domains": domains }));
    for host in
        ["intranet.example.com", "loop.example.com", "neighbour.example.com", "files.nas.test"]
    {
        shell.fails(&format!("{CURL} http://{host}"), "has a private address");
    }
    assert_eq!(web.take_requests(), [""; 0]);
    assert_eq!(shell.ok(&format!("{CURL} http://nas.test")), "reached nas.test\n");

    let gateway = shell.gateway.url("");
    let domains = format!("{domains}, http://10.1.2.3:80, http://localhost:8080, {gateway}");
    shell.reconfigure(json!({ "domains": domains })).ok();
    shell.ok(&format!("{CURL} http://intranet.example.com && {CURL} http://localhost:8080"));
    shell.fails(&format!("{CURL} http://localhost:8081"), "connect");
    shell.fails(&format!("{CURL} {gateway}"), "connect");

    // The jail's own servers are its own, although the machine has one on that port.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let own = format!(
        "node -e 'http.createServer((_, to) => to.end(`own`)).listen({port}, async () => {{ \
         console.log(await (await fetch(`http://localhost:{port}`)).text()); process.exit() }})'"
    );
    assert_eq!(shell.ok(&own), "own\n");

    shell.reconfigure(json!({ "domains": "http://127.0.0.1" })).ok();
    shell.ok(&format!("{CURL} http://127.0.0.1:8081"));
    shell.fails(&format!("{CURL} {gateway}"), "the gateway's port");
}

#[test]
fn a_listed_port_of_the_ipv6_loopback_is_reached() {
    use std::io::Write;
    let listener = TcpListener::bind("[::1]:0").unwrap();
    let address = listener.local_addr().unwrap();
    let shell = Shell::start(Setup::default(), json!({ "domains": format!("http://{address}") }));
    std::thread::spawn(move || listener.accept().unwrap().0.write_all(b"reached"));
    let script = format!("net.connect({}, `::1`).pipe(process.stdout)", address.port());
    assert_eq!(shell.ok(&format!("node -e '{script}'")), "reached");
}
