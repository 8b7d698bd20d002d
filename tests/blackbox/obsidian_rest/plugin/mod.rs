//! A stand-in for Obsidian's Local REST API plugin, on a loopback port of its own.
//!
//! A gateway keeps looking at the port, so make the plugin first and let it outlive the gateway.

mod routes;
mod wire;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard, Weak},
    thread::{self, JoinHandle},
    time::Duration,
};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};
use tokio::net::TcpSocket;

pub use self::wire::Request;
use crate::support::*;

pub const KEY: &str = "5f1c0de5a11ad0e5b0a7c0ffee15ba5eba11f00d5eed0ddba11ad5c01dc0ffee";

#[derive(Clone)]
pub enum Fault {
    Hang,
    Delay(Duration),
    /// Answers after [`Plugin::release`].
    Hold,
    /// Does what was asked, then closes the connection without a word.
    HangUp,
    /// Does what was asked, and never answers.
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "only the chaos suite uses it")
    )]
    HangAfter,
    /// These bytes in place of an HTTP reply.
    Raw(Vec<u8>),
    /// A file that never ends.
    Flood,
    /// A 500 whose text holds a path on disk.
    Throw,
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    empty_folders: BTreeSet<String>,
    requests: Vec<Request>,
    /// With the start of the request lines that it strikes.
    fault: Option<(String, Fault)>,
    /// See [`Plugin::act_as_version_3`].
    is_version_3: bool,
}

pub struct Plugin {
    state: Arc<Mutex<State>>,
    tls: Option<Arc<ServerConfig>>,
    /// Bound but not listening: it refuses connections, and keeps the port ours while closed.
    port: TcpSocket,
    /// Its threads serve for as long as the `Arc` lives.
    open: Option<(Arc<()>, JoinHandle<()>)>,
}

impl Plugin {
    /// Serves an empty vault over TLS.
    pub fn start() -> Self {
        let mut plugin = Self::closed();
        plugin.open();
        plugin
    }

    pub fn start_without_tls() -> Self {
        let mut plugin = Self::closed();
        plugin.tls = None;
        plugin.open();
        plugin
    }

    /// Obsidian is not running until [`Self::open`].
    pub fn closed() -> Self {
        let port = bound(SocketAddr::from(([127, 0, 0, 1], 0)));
        Self { state: Arc::default(), tls: Some(tls()), port, open: None }
    }

    pub fn open(&mut self) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _entered = runtime.enter();
        let listener = bound(self.address()).listen(128).unwrap().into_std().unwrap();
        listener.set_nonblocking(false).unwrap();
        let alive = Arc::new(());
        let (state, tls, is_open) = (self.state.clone(), self.tls.clone(), Arc::downgrade(&alive));
        self.open = Some((alive, thread::spawn(move || accept(&listener, &state, tls, &is_open))));
    }

    pub fn close(&mut self) {
        if let Some((alive, accepting)) = self.open.take() {
            drop(alive);
            let _wake = TcpStream::connect(self.address());
            accepting.join().unwrap();
        }
    }

    /// Plugins up to 5.0.3 read a note from a disk that ignores case, but append by an index that
    /// does not. Those before 4.0.0 also send the worst hits first.
    pub fn act_as_version_3(&self) {
        self.state().is_version_3 = true;
    }

    /// As its owner may, or as another program on its port would.
    pub fn change_certificate(&mut self) {
        self.close();
        self.tls = Some(tls());
        self.open();
    }

    pub fn address(&self) -> SocketAddr {
        self.port.local_addr().unwrap()
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address())
    }

    /// Adds the source `id` for this plugin, with the right key in the secret `<id>-key`.
    #[track_caller]
    pub fn add_to(&self, gateway: &Gateway, id: &str) {
        super::add(gateway, id, &self.url(), KEY).ok();
        gateway.owner().wait_for_health(id, super::says("is running, with plugin"));
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        self.state().files.insert(path.into(), content.as_ref().into());
    }

    pub fn remove(&self, path: &str) {
        self.state().files.remove(path);
    }

    pub fn make_empty_folder(&self, path: &str) {
        self.state().empty_folders.insert(path.into());
    }

    pub fn note(&self, path: &str) -> Option<String> {
        self.bytes(path).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.state().files.get(path).cloned()
    }

    /// Strikes each request whose line starts so, such as `PUT /vault/`, until the next fault.
    pub fn fail(&self, start: &str, fault: Fault) {
        self.state().fault = Some((start.into(), fault));
    }

    pub fn hold(&self, start: &str) {
        self.fail(start, Fault::Hold);
    }

    pub fn release(&self) {
        self.state().fault = None;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// The request lines so far, without those that only ask for the status.
    pub fn lines(&self) -> Vec<String> {
        self.requests().iter().map(Request::line).filter(|line| line != "GET /").collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        self.close();
    }
}

pub fn bound(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

fn accept(
    listener: &TcpListener,
    state: &Arc<Mutex<State>>,
    tls: Option<Arc<ServerConfig>>,
    is_open: &Weak<()>,
) {
    for stream in listener.incoming().flatten().take_while(|_| is_open.strong_count() > 0) {
        let (state, tls) = (state.clone(), tls.clone());
        thread::spawn(move || {
            stream.set_nodelay(true)?;
            match tls.map(|config| ServerConnection::new(config).unwrap()) {
                Some(session) => wire::serve(StreamOwned::new(session, stream), &state),
                None => wire::serve(stream, &state),
            }
        });
    }
}

/// As the plugin's own after a year: self-signed, CA:true, for 127.0.0.1 alone, and expired.
#[expect(
    deprecated,
    reason = "the product's provider: aws-lc gains nothing on loopback, and is harder to cross-link"
)]
fn tls() -> Arc<ServerConfig> {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, "Obsidian Local REST API");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let key = KeyPair::generate().unwrap();
    let chain = vec![params.self_signed(&key).unwrap().der().clone()];
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into());
    Arc::new(config.unwrap())
}
