//! Which hosts a fence allows, and at which addresses.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use plexus_kit::fence::Fence;
use plexus_protocol::network::{ProxyFailure, RefusalCause, RefusedHost};
use url::Url;

use super::connect::public_addresses;

pub enum NotConnected {
    Refused(RefusedHost),
    Failed(ProxyFailure),
}

/// Decides by the name alone. A name that fails here is never looked up, since a query would carry
/// it out.
pub fn check_name(fence: &Fence, url: &Url) -> Result<(), RefusedHost> {
    // By the port alone: any name at all can be made to resolve to loopback.
    if url.port_or_known_default() == Some(fence.gateway_port) {
        return Err(refused(url, RefusalCause::Gateway));
    }
    let is_listed = fence.any_public
        || fence.domains.iter().any(|entry| entry.covers(url))
        || fence.servers.iter().any(|entry| entry.covers_exactly(url));
    if is_listed { Ok(()) } else { Err(refused(url, RefusalCause::NotListed)) }
}

/// The addresses at which the URL's server may be reached.
pub fn addresses(fence: &Fence, url: &Url) -> Result<Vec<SocketAddr>, NotConnected> {
    check_name(fence, url).map_err(NotConnected::Refused)?;
    let found = resolve(url).map_err(NotConnected::Failed)?;
    let is_named = |url: &Url| {
        let local = fence.domains.iter().filter(|entry| entry.is_local());
        local.chain(&fence.servers).any(|entry| entry.covers_exactly(url))
    };
    let is_allowed = |address: &SocketAddr| {
        is_named(url)
            || is_named(&at_address(url, address.ip()))
            || public_addresses(&address.ip().to_string(), address.port()).is_ok()
    };
    let (allowed, private): (Vec<_>, Vec<_>) = found.into_iter().partition(is_allowed);
    match private.first().filter(|_| allowed.is_empty()) {
        Some(private) => {
            let address = origin(&at_address(url, private.ip()));
            Err(NotConnected::Refused(refused(url, RefusalCause::Private { address })))
        }
        None => Ok(allowed),
    }
}

pub fn resolve(url: &Url) -> Result<Vec<SocketAddr>, ProxyFailure> {
    let server = (bare_host(url), url.port_or_known_default().unwrap_or_default());
    server.to_socket_addrs().map(Iterator::collect).map_err(|_| ProxyFailure::NotFound)
}

/// Without the brackets of an IPv6 address.
pub fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

fn at_address(url: &Url, address: IpAddr) -> Url {
    let mut url = url.clone();
    let _ = url.set_ip_host(address.to_canonical());
    url
}

fn refused(url: &Url, cause: RefusalCause) -> RefusedHost {
    RefusedHost { origin: origin(url), cause }
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
