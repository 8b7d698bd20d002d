//! TLS to a server, and the name in a client's first TLS message.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    sync::{Arc, OnceLock},
    time::Duration,
};

use plexus_kit::ca_bundle::CaBundle;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    crypto::ring,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
    server::Acceptor,
};
use url::Url;

use super::allow::bare_host;

/// The first byte of a TLS connection.
pub const HANDSHAKE: u8 = 0x16;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const HELLO_BYTES: usize = 64 << 10;

pub trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub struct TlsClient {
    authorities: CaBundle,
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl TlsClient {
    pub fn new(authorities: CaBundle) -> Self {
        Self { authorities, config: OnceLock::new() }
    }

    /// The socket itself for an `http` URL.
    pub fn stream<'a>(&self, url: &Url, socket: &'a TcpStream) -> io::Result<Box<dyn Stream + 'a>> {
        if url.scheme() != "https" {
            return Ok(Box::new(socket));
        }
        let config = self.config.get_or_init(|| self.load()).clone().map_err(io::Error::other)?;
        let name = ServerName::try_from(bare_host(url).to_owned()).map_err(io::Error::other)?;
        let mut tls = ClientConnection::new(config, name).map_err(io::Error::other)?;
        socket.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
        tls.complete_io(&mut { socket })?;
        socket.set_read_timeout(None)?;
        Ok(Box::new(StreamOwned::new(tls, socket)))
    }

    #[expect(deprecated, reason = "ring is the provider that links everywhere")]
    fn load(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let file = self.authorities.path().and_then(|it| CertificateDer::pem_file_iter(it).ok());
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(file.into_iter().flatten().flatten());
        let config = ClientConfig::builder_with_provider(ring::default_provider().into())
            .with_safe_default_protocol_versions()?;
        Ok(config.with_root_certificates(roots).with_no_client_auth().into())
    }
}

/// Reads a ClientHello. Returns the bytes that were read, and the server name (SNI) in them.
pub fn read_hello(mut client: impl Read) -> io::Result<(Vec<u8>, Option<String>)> {
    let (mut acceptor, mut bytes, mut piece) = (Acceptor::default(), Vec::new(), [0; 4096]);
    while bytes.len() < HELLO_BYTES {
        let count @ 1.. = client.read(&mut piece)? else { break };
        let mut unread = &piece[..count];
        bytes.extend(unread);
        while !unread.is_empty() && acceptor.read_tls(&mut unread)? > 0 {}
        if let Some(hello) = acceptor.accept().map_err(|(cause, _)| io::Error::other(cause))? {
            return Ok((bytes, hello.client_hello().server_name().map(String::from)));
        }
    }
    Err(ErrorKind::InvalidData.into())
}
