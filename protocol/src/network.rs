//! Which addresses are not on the open web, and why a connection was not made.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

/// The setting that lists what a source's jail may reach.
pub const DOMAINS_KEY: &str = "domains";
/// The setting that gives a source's jail all of the network instead.
pub const NETWORK_KEY: &str = "network";

/// A connection that a jail's proxy would not make. The jailed program chose the origin.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RefusedHost {
    pub origin: String,
    pub cause: RefusalCause,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RefusalCause {
    NotListed,
    /// `address` is the origin with that address for its host.
    Private {
        address: String,
    },
    Gateway,
}

/// Why a launcher did not connect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProxyFailure {
    Private,
    NotFound,
    Refused,
    Failed,
}

/// Whether the address means this machine or a private network, wherever the machine is.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => match (address.segments(), address.octets()) {
            // NAT64 leads to the IPv4 address at its end.
            ([0x64, 0xff9b, 0, 0, 0, 0, ..], [.., a, b, c, d]) => {
                is_private_v4([a, b, c, d].into())
            }
            // Only 2000::/3 is routed on the internet.
            ([first, ..], _) => first & 0xe000 != 0x2000,
        },
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier-grade NAT (which VPNs use), and multicast and reserved addresses.
    let is_special = matches!(address.octets(), [0 | 224.., ..] | [100, 64..=127, ..]);
    is_special || address.is_loopback() || address.is_private() || address.is_link_local()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_private_address_is_one() {
        let private = "127.8.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.7.7 100.100.1.1 \
                       224.0.0.251 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 \
                       ::10.0.0.1 64:ff9b::192.168.0.1";
        let public = "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.1 \
                      64:ff9b::203.0.113.1";
        for (addresses, expected) in [(private, true), (public, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
