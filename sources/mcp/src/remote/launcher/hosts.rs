//! Which addresses a host may have. The owner named the server, so it may have any. Its metadata
//! names the others, so those may be no nearer to this machine than the server is.

use std::{
    net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use plexus_launch::network::connect::{connect, public_addresses};
use plexus_protocol::network::{ProxyFailure, is_private};

use crate::remote::messages::Target;

pub struct Hosts {
    server: Target,
    gateway_port: u16,
    /// A public server cannot become a private one by changing its DNS record.
    was_public: AtomicBool,
}

impl Hosts {
    pub fn new(server: Target, gateway_port: u16) -> Self {
        Self { server, gateway_port, was_public: AtomicBool::new(false) }
    }

    pub fn connect(&self, target: &Target) -> Result<TcpStream, ProxyFailure> {
        let mut addresses = if *target == self.server {
            self.server_addresses()?
        } else {
            match public_addresses(&target.host, target.port) {
                Err(ProxyFailure::Private) => self.private_addresses(target)?,
                found => found?,
            }
        };
        addresses.retain(|it| !(is_this_machine(it.ip()) && it.port() == self.gateway_port));
        if addresses.is_empty() { Err(ProxyFailure::Private) } else { connect(addresses) }
    }

    fn server_addresses(&self) -> Result<Vec<SocketAddr>, ProxyFailure> {
        let addresses = resolve(&self.server)?;
        self.was_public.fetch_or(addresses.iter().any(|it| !is_private(it.ip())), Relaxed);
        Ok(addresses)
    }

    fn private_addresses(&self, target: &Target) -> Result<Vec<SocketAddr>, ProxyFailure> {
        let (server, mut addresses) = (self.server_addresses()?, resolve(target)?);
        let was_public = self.was_public.load(Relaxed);
        addresses.retain(|it| !was_public && server.iter().all(|own| may_name(own.ip(), it.ip())));
        Ok(addresses)
    }
}

/// Whether a server at the first address may send us to the second, which is not public.
fn may_name(server: IpAddr, other: IpAddr) -> bool {
    let is_link_local = match other.to_canonical() {
        IpAddr::V4(other) => other.is_link_local(),
        IpAddr::V6(other) => other.is_unicast_link_local(),
    };
    is_private(server) && !is_link_local && (is_this_machine(server) || !is_this_machine(other))
}

fn is_this_machine(address: IpAddr) -> bool {
    address.to_canonical().is_loopback() || address.to_canonical().is_unspecified()
}

fn resolve(Target { host, port }: &Target) -> Result<Vec<SocketAddr>, ProxyFailure> {
    Ok((&**host, *port).to_socket_addrs().map_err(|_| ProxyFailure::NotFound)?.collect())
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn metadata_leads_no_nearer_than_its_server_is() {
        for (server, other, expected) in [
            ("203.0.113.1", "10.0.0.1", false),
            ("10.0.0.2", "10.0.0.1", true),
            ("10.0.0.2", "::ffff:127.0.0.1", false),
            ("10.0.0.2", "0.0.0.0", false),
            ("127.0.0.1", "::1", true),
            ("127.0.0.1", "fe80::1", false),
        ] {
            let allowed = may_name(server.parse().unwrap(), other.parse().unwrap());
            assert_eq!(allowed, expected, "{server} {other}");
        }
    }

    /// The public server is only a setting here: nothing connects to it.
    #[test]
    fn a_public_server_leads_to_no_local_port_and_none_leads_to_the_gateway() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let at = |host: &str, port| Target { host: host.into(), port };
        let failure = |server, gateway_port| {
            Hosts::new(at(server, 443), gateway_port).connect(&at("localhost", port)).err()
        };
        assert_eq!(failure("203.0.113.1", 1), Some(ProxyFailure::Private));
        assert_eq!(failure("127.0.0.1", port), Some(ProxyFailure::Private));
        assert_eq!(failure("127.0.0.1", 1), None);
    }
}
