//! Connecting to a host by name. The addresses that are checked are the ones connected to, so DNS
//! rebinding cannot get past the check.

use std::{
    io,
    net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs},
    sync::mpsc,
    thread,
    time::Duration,
};

use nix::{ifaddrs::getifaddrs, sys::socket::SockaddrStorage};
use plexus_protocol::network::{ProxyFailure, is_private};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// If an address has not answered after this long, the next is tried alongside it (Happy Eyeballs).
const NEXT_ADDRESS_DELAY: Duration = Duration::from_millis(250);

/// Those of the host's addresses that are neither private nor on one of this machine's networks.
pub fn public_addresses(host: &str, port: u16) -> Result<Vec<SocketAddr>, ProxyFailure> {
    let found = (host, port).to_socket_addrs().map_err(|_| ProxyFailure::NotFound)?;
    let own = own_networks().map_err(|_| ProxyFailure::Failed)?;
    let is_public = |address: &SocketAddr| {
        let address = address.ip().to_canonical();
        !is_private(address) && !own.iter().any(|network| network.contains(address))
    };
    Some(found.filter(is_public).collect())
        .filter(|all: &Vec<_>| !all.is_empty())
        .ok_or(ProxyFailure::Private)
}

/// Tries the addresses side by side, since often only one of IPv4 and IPv6 works.
pub fn connect(addresses: Vec<SocketAddr>) -> Result<TcpStream, ProxyFailure> {
    let (sender, attempts) = mpsc::channel();
    let mut error = None;
    for address in addresses {
        let sender = sender.clone();
        let attempt = move || sender.send(TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
        thread::Builder::new().spawn(attempt).map_err(|_| ProxyFailure::Failed)?;
        match attempts.recv_timeout(NEXT_ADDRESS_DELAY) {
            Ok(Ok(server)) => return Ok(server),
            Ok(Err(cause)) => error = Some(cause.kind()),
            Err(_) => {}
        }
    }
    drop(sender);
    for attempt in attempts {
        match attempt {
            Ok(server) => return Ok(server),
            Err(cause) => error = Some(cause.kind()),
        }
    }
    Err(if error == Some(io::ErrorKind::ConnectionRefused) {
        ProxyFailure::Refused
    } else {
        ProxyFailure::Failed
    })
}

/// A network that this machine is on. With IPv6, a home's addresses are public ones.
struct LocalNetwork {
    address: IpAddr,
    mask: IpAddr,
}

fn own_networks() -> nix::Result<Vec<LocalNetwork>> {
    let ip = |address: Option<SockaddrStorage>| {
        let v4 = address?.as_sockaddr_in().map(|address| IpAddr::from(address.ip()));
        v4.or(address?.as_sockaddr_in6().map(|address| address.ip().into()))
    };
    let networks = getifaddrs()?.filter_map(|interface| {
        let address = ip(interface.address)?;
        // Without a mask of its own, an address stands for itself alone.
        let alone = if address.is_ipv4() { [0xff; 4].into() } else { [0xff_u8; 16].into() };
        let mask = ip(interface.netmask).filter(|mask| !mask.is_unspecified()).unwrap_or(alone);
        Some(LocalNetwork { address, mask })
    });
    Ok(networks.collect())
}

impl LocalNetwork {
    fn contains(&self, other: IpAddr) -> bool {
        match (self.address, self.mask, other) {
            (IpAddr::V4(own), IpAddr::V4(mask), IpAddr::V4(other)) => own & mask == other & mask,
            (IpAddr::V6(own), IpAddr::V6(mask), IpAddr::V6(other)) => own & mask == other & mask,
            _ => false,
        }
    }
}
