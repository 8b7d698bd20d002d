//! The connection under the HTTP client: TLS here, over bytes that the launcher relays.

use std::{
    fmt,
    io::{self, BufRead, Cursor, ErrorKind, Read, Write},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_kit::prelude::*;
use plexus_protocol::{limits::KIB, network::ProxyFailure};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, RootCertStore, Stream,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use ureq::{
    Error,
    config::Config,
    http::Uri,
    unversioned::{
        resolver::{ResolvedSocketAddrs, Resolver},
        transport::{Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport},
    },
};

use super::{
    error::RemoteError::{self, NotSent},
    messages::{AUTHORITIES, CLOSE, CONNECT, Connected, READ, ReadRequest, Target, WRITE},
};

const BUFFER_BYTES: usize = 128 * KIB;

/// What ends the waits of one request.
#[derive(Clone)]
pub struct Limit {
    pub deadline: Instant,
    pub cancel: Cancel,
}

impl Limit {
    pub fn of(time: Duration) -> Self {
        Self { deadline: Instant::now() + time, cancel: Cancel::default() }
    }

    fn left(&self) -> io::Result<Duration> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() || self.cancel.is_set() {
            Err(ErrorKind::TimedOut.into())
        } else {
            Ok(left)
        }
    }
}

/// Makes the connections of one HTTP agent.
#[derive(Clone)]
pub struct Dialer {
    pub launcher: Arc<dyn Launcher>,
    pub target: Target,
    pub tls: Option<Arc<ClientConfig>>,
    /// That of the request which now uses the connection.
    pub limit: Arc<Mutex<Limit>>,
}

#[expect(deprecated, reason = "rustls prefers aws-lc, which is harder to cross-link")]
pub fn tls_config(launcher: &dyn Launcher) -> Result<Arc<ClientConfig>, RemoteError> {
    let pem = launcher.perform(AUTHORITIES, &Json(Vec::new()), &Cancel::default());
    let (pem, mut roots) = (pem.map(|pem| pem.0).unwrap_or_default(), RootCertStore::empty());
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());
    let provider = rustls::crypto::ring::default_provider().into();
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.ok().filter(|_| !roots.is_empty()).ok_or(NotSent(
        "cannot be verified: no certificate authority was found. The owner can name a file of them \
         in the gateway's SSL_CERT_FILE"
            .into(),
    ))?;
    Ok(config.with_root_certificates(roots).with_no_client_auth().into())
}

impl Dialer {
    /// TLS is set up here, so that its failure is known to have sent nothing.
    fn dial(&self) -> Result<RelayedSocket, RemoteError> {
        let unreachable = |why: &str| NotSent(format!("cannot be reached: {why}"));
        let launcher = OperationClient(self.launcher.clone());
        let id = match launcher.call::<Connected>(CONNECT, &self.target, &Cancel::default()) {
            Ok(Ok(id)) => Ok(id),
            Ok(Err(ProxyFailure::NotFound)) => Err("its name was not found"),
            Ok(Err(ProxyFailure::Refused)) => Err("it refuses connections"),
            Ok(Err(ProxyFailure::Private)) => {
                Err("its address is the gateway's, or more private than the MCP server's")
            }
            Ok(Err(ProxyFailure::Failed)) | Err(_) => Err("no connection could be made"),
        };
        let (id, chunk) = (id.map_err(unreachable)?, Cursor::default());
        let mut tcp = RelayedTcp { dialer: self.clone(), id, chunk };
        let tls = self.tls.clone().map(|config| {
            let name = ServerName::try_from(self.target.host.clone()).map_err(io::Error::other)?;
            let mut tls = ClientConnection::new(config, name).map_err(io::Error::other)?;
            while tls.is_handshaking() {
                tls.complete_io(&mut tcp)?;
            }
            Ok(tls)
        });
        let tls = tls.transpose().map_err(|error| NotSent(tls_fault(&error).into()))?;
        Ok(RelayedSocket { tcp, tls, buffers: LazyBuffers::new(BUFFER_BYTES, BUFFER_BYTES) })
    }
}

fn tls_fault(error: &io::Error) -> &'static str {
    use CertificateError::*;
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(fault)) => match fault {
            Expired | ExpiredContext { .. } => "has a certificate that has expired",
            NotValidYet | NotValidYetContext { .. } => "has a certificate that is not valid yet",
            NotValidForName | NotValidForNameContext { .. } => "has another host's certificate",
            _ => {
                "has a certificate that no trusted authority signed. The owner can name its \
                 authority in the gateway's SSL_CERT_FILE"
            }
        },
        _ if error.kind() == ErrorKind::TimedOut => "did not answer the TLS handshake in time",
        _ => "failed the TLS handshake",
    }
}

/// The launcher resolves the name. The agent only needs some address.
impl Resolver for Dialer {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let mut addresses = self.empty();
        addresses.push(([0; 4], 0).into());
        Ok(addresses)
    }
}

impl Connector for Dialer {
    type Out = RelayedSocket;

    fn connect(&self, _: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        self.dial().map(Some).map_err(|error| Error::Other(error.into()))
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.target.fmt(f)
    }
}

#[derive(Debug)]
struct RelayedTcp {
    dialer: Dialer,
    id: u32,
    chunk: Cursor<Vec<u8>>,
}

impl RelayedTcp {
    fn perform(&self, operation: &str, data: impl FnOnce(Duration) -> Json) -> io::Result<Json> {
        let limit = self.dialer.limit.lock().clone();
        let reply = self.dialer.launcher.perform(operation, &data(limit.left()?), &limit.cancel);
        reply.map_err(|failure| match failure.reason {
            Reason::Timeout => ErrorKind::TimedOut.into(),
            _ => ErrorKind::ConnectionReset.into(),
        })
    }
}

impl Read for RelayedTcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.fill_buf()?.is_empty() {
            let request = |timeout| Json::from(&json!(ReadRequest { id: self.id, timeout }));
            self.chunk = Cursor::new(self.perform(READ, request)?.0);
        }
        self.chunk.read(buffer)
    }
}

impl Write for RelayedTcp {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.perform(WRITE, |_| Json([&self.id.to_le_bytes(), bytes].concat()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for RelayedTcp {
    fn drop(&mut self) {
        let id = Json::from(&json!(self.id));
        let _ = self.dialer.launcher.perform(CLOSE, &id, &Cancel::default());
    }
}

#[derive(Debug)]
pub struct RelayedSocket {
    tcp: RelayedTcp,
    tls: Option<ClientConnection>,
    buffers: LazyBuffers,
}

impl Transport for RelayedSocket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        let bytes = &self.buffers.output()[..amount];
        let Some(tls) = &mut self.tls else { return Ok(self.tcp.write_all(bytes)?) };
        let mut stream = Stream::new(tls, &mut self.tcp);
        Ok(stream.write_all(bytes).and_then(|()| stream.flush())?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        let buffer = self.buffers.input_append_buf();
        let amount = match &mut self.tls {
            Some(tls) => Stream::new(tls, &mut self.tcp).read(buffer)?,
            None => self.tcp.read(buffer)?,
        };
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_tls(&self) -> bool {
        self.tls.is_some()
    }

    /// Only a request that may be repeated gets a used connection, and finds out by trying.
    fn is_open(&mut self) -> bool {
        true
    }
}
