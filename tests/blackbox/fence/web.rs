//! A web of the test's own, in a network namespace: one server that answers for every name, over
//! HTTP and TLS, and notes what it is asked.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};

use crate::support::{Place, namespace::rerun};

/// The machine is on 198.51.100.0/24, whose addresses are public ones.
const NETWORK: &str = "ip link set lo up && ip address add 198.51.100.7/24 dev lo &&
    ip route add local 203.0.113.0/24 dev lo && ip route add local 10.0.0.0/8 dev lo &&
    mount --bind \"$0\" /etc/hosts && exec \"$@\"";
const HOSTS: &str = "127.0.0.1 localhost loop.example.com
203.0.113.5 example.com api.example.com example.org api.anthropic.com api.openai.com
10.1.2.3 intranet.example.com nas.test files.nas.test
198.51.100.9 neighbour.example.com";

pub struct Web {
    /// The certificate of the authority that signed the server's.
    pub authority: PathBuf,
    heads: Arc<Mutex<Vec<String>>>,
    _place: Place,
}

impl Web {
    /// `None` once the calling test has passed inside the namespace.
    pub fn enter() -> Option<Self> {
        let (place, mut namespace) = (Place::new(), Command::new("unshare"));
        namespace.args(["--map-root-user", "--net", "--mount", "sh", "-c", NETWORK]);
        if rerun(namespace.arg(place.write("hosts", HOSTS))) {
            return None;
        }
        let (authority, config) = certificates();
        let heads = Arc::<Mutex<Vec<String>>>::default();
        for port in [80, 8080, 8081, 443] {
            let listener = TcpListener::bind(("0.0.0.0", port)).unwrap();
            let (heads, config) = (heads.clone(), config.clone());
            thread::spawn(move || {
                for socket in listener.incoming().flatten() {
                    let (heads, tls) = (heads.clone(), ServerConnection::new(config.clone()));
                    thread::spawn(move || match port {
                        443 => serve(StreamOwned::new(tls.unwrap(), socket), &heads),
                        _ => serve(socket, &heads),
                    });
                }
            });
        }
        Some(Self { authority: place.write("authority.pem", authority), heads, _place: place })
    }

    /// The line and headers of each request since this was last asked.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }
}

/// It keeps every connection open, whatever the client asks.
fn serve(stream: impl Read + Write, heads: &Mutex<Vec<String>>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let path = head.first()?.split(' ').nth(1)?;
        let header = |name: &str| {
            let mut all = head.iter().filter_map(|line| line.split_once(": "));
            all.find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
        };
        let mut sent = vec![0; header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut sent).ok()?;
        heads.lock().unwrap().push(head.join("\n"));
        let (status, body) = match path {
            "/bounce" => ("302 Found\r\nLocation: https://example.org/".into(), String::new()),
            _ if path.starts_with("/repo/info/refs") => {
                ("200 OK".into(), format!("{}\trefs/heads/reached\n", "a".repeat(40)))
            }
            "/repo/HEAD" => ("200 OK".into(), "ref: refs/heads/reached\n".into()),
            _ if path.starts_with("/v1/") => {
                let key = [header("x-api-key"), header("authorization")].concat();
                let error = format!(r#"{{"error":{{"message":"Not a key: {key}"}}}}"#);
                (format!("400 Bad Request\r\nX-Key: {key}"), error)
            }
            _ => (String::from("200 OK"), format!("reached {}\n", header("host"))),
        };
        let reply = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.get_mut().write_all(reply.as_bytes()).ok()?;
    }
}

#[expect(deprecated, reason = "ring is the provider that links everywhere")]
fn certificates() -> (String, Arc<ServerConfig>) {
    let mut own = CertificateParams::default();
    own.distinguished_name.push(DnType::CommonName, "The test's authority");
    own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
    let names = HOSTS.lines().flat_map(|line| line.split(' ').skip(1)).map(String::from);
    let key = KeyPair::generate().unwrap();
    let server = CertificateParams::new(Vec::from_iter(names)).unwrap().signed_by(&key, &issuer);
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![server.unwrap().der().clone()], key);
    let encoded = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, issuer.der());
    let lines = encoded.as_bytes().chunks(64).map(|line| String::from_utf8_lossy(line) + "\n");
    let text = String::from_iter(lines);
    (
        format!("-----BEGIN CERTIFICATE-----\n{text}-----END CERTIFICATE-----\n"),
        config.unwrap().into(),
    )
}
