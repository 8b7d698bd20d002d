//! The only way out for a Chrome on the open web: a SOCKS5 proxy that connects to public addresses
//! alone. It checks the resolved address that it connects to, so DNS rebinding cannot get past it.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use plexus_kit::failures::unavailable;
use plexus_launch::network::connect::{connect, public_addresses};
use plexus_protocol::{failure::Failure, network::ProxyFailure};

const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);
const KEPT_FAILURES: usize = 64;

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
/// Chrome sends even an address as a name.
const BY_NAME: u8 = 3;
const SUCCEEDED: u8 = 0;
const FAILED: u8 = 1;

type RecentFailures = Mutex<VecDeque<(String, ProxyFailure)>>;

pub struct SocksProxy {
    pub port: u16,
    /// By host, newest first. Chrome reports the same error for all of them.
    failures: Arc<RecentFailures>,
}

impl SocksProxy {
    /// It serves for as long as the launcher runs.
    pub fn start() -> Result<Self, Failure> {
        let failed = |cause| unavailable(format!("The browser's proxy cannot listen: {cause}."));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let failures = Arc::<RecentFailures>::default();
        let shared = failures.clone();
        thread::spawn(move || {
            for client in listener.incoming() {
                let failures = shared.clone();
                // Out of descriptors or threads, one request fails and the next may work.
                let served = client.and_then(|client| {
                    thread::Builder::new().spawn(move || serve(&client, &failures))
                });
                if served.is_err() {
                    thread::sleep(ACCEPT_RETRY_DELAY);
                }
            }
        });
        Ok(Self { port, failures })
    }

    pub fn proxy_failure(&self, host: &str) -> Option<ProxyFailure> {
        self.failures.lock().iter().find(|(failed, _)| failed == host).map(|(_, why)| *why)
    }
}

fn serve(mut client: &TcpStream, failures: &RecentFailures) -> io::Result<()> {
    client.set_read_timeout(Some(GREETING_TIMEOUT))?;
    let (host, port) = read_request(client)?;
    client.set_read_timeout(None)?;
    let reply = |status| [VERSION, status, 0, 1, 0, 0, 0, 0, 0, 0];
    let server = match public_addresses(&host, port).and_then(connect) {
        Ok(server) => server,
        Err(why) => {
            let mut failures = failures.lock();
            failures.push_front((host, why));
            failures.truncate(KEPT_FAILURES);
            drop(failures);
            return client.write_all(&reply(FAILED));
        }
    };
    client.write_all(&reply(SUCCEEDED))?;
    // Chrome never closes one direction alone, so either end ends both.
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true).and_then(|()| io::copy(&mut from, &mut to));
        let _ = to.shutdown(Shutdown::Both);
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || copy(client, &server))?;
        copy(&server, client);
        Ok(())
    })
}

fn read_request(mut client: &TcpStream) -> io::Result<(String, u16)> {
    let read = |count: u8| {
        let mut bytes = vec![0; count.into()];
        Read::read_exact(&mut { client }, &mut bytes).map(|()| bytes)
    };
    let [VERSION, methods] = read(2)?[..] else { return Err(io::ErrorKind::InvalidData.into()) };
    read(methods)?;
    Write::write_all(&mut { client }, &[VERSION, NO_AUTHENTICATION])?;
    let [VERSION, CONNECT, _, BY_NAME, length] = read(5)?[..] else {
        return Err(io::ErrorKind::Unsupported.into());
    };
    let host = String::from_utf8(read(length)?).map_err(io::Error::other)?;
    let mut port = [0; 2];
    client.read_exact(&mut port)?;
    Ok((host, u16::from_be_bytes(port)))
}
