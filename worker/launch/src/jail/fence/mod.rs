//! Joins a fenced jail to its proxy.
//!
//! On Linux the jail has a network namespace of its own. The proxy's listener is [made in
//! there](listen) and served from outside, so no other process can reach it. On macOS it is on the
//! machine's loopback, and takes a token.

pub mod listen;
mod variables;

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::Path,
    sync::Arc,
};

use plexus_kit::fence::Fence;

use super::{JailEnvironment, ON_MACOS, home_files};
use crate::network::{
    proxy::{Proxy, Server, USER, forward_loopback, loopback_addresses, new_token},
    refusals::Refusals,
};

/// In the jail's namespace: below the ephemeral ports, and none that a usual server takes.
const FIRST_PROXY_PORT: u16 = 31128;
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
const DIRECT_PORTS: usize = 32;
const NODE_PRELOAD: (&str, &str) = (".plexus-proxy.cjs", include_str!("node-proxy.cjs"));

pub struct FenceSetup {
    fence: Fence,
    proxy_port: u16,
    /// On macOS.
    shared: Option<(TcpListener, String)>,
    /// The listed ports of this machine's loopback, which the program reaches with no proxy. Each
    /// is an address in the jail, with those that it leads to.
    direct: BTreeMap<SocketAddr, Vec<SocketAddr>>,
    /// An entry for loopback is not among those, so the program must ask the proxy for loopback.
    proxies_loopback: bool,
}

impl FenceSetup {
    pub fn new(fence: &Fence) -> io::Result<Self> {
        let (mut direct, mut proxies_loopback) = (BTreeMap::<SocketAddr, Vec<_>>::new(), false);
        for entry in fence.entries() {
            let port = entry.port().unwrap_or_default();
            let addresses = loopback_addresses(entry.host(), port);
            if addresses.is_empty() || entry.port() == Some(fence.gateway_port) {
                continue;
            }
            if port >= FIRST_UNPRIVILEGED_PORT && direct.len() < DIRECT_PORTS {
                direct.entry(addresses[0]).or_default().extend(addresses);
            } else {
                proxies_loopback = true;
            }
        }
        let listen =
            || io::Result::Ok((TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, new_token()?));
        let shared = ON_MACOS.then(listen).transpose()?;
        let is_free = |port: &u16| direct.keys().all(|address| address.port() != *port);
        let proxy_port = match &shared {
            Some((listener, _)) => listener.local_addr()?.port(),
            None => (FIRST_PROXY_PORT..).find(is_free).unwrap_or_default(),
        };
        Ok(Self { fence: fence.clone(), proxy_port, shared, direct, proxies_loopback })
    }

    /// The loopback addresses that the jail may connect to. The first is the proxy's.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        let proxy = SocketAddr::from((Ipv4Addr::LOCALHOST, self.proxy_port));
        [proxy].into_iter().chain(self.direct.keys().copied()).collect()
    }

    /// Tells programs of the proxy, in place of any that the owner's variables name.
    pub fn announce(&self, home: &Path, environment: &mut JailEnvironment) -> io::Result<()> {
        let (name, script) = NODE_PRELOAD;
        let login = self.shared.as_ref().map(|(_, token)| format!("{USER}:{token}@"));
        let proxy = variables::ProxyAddress {
            login: login.unwrap_or_default(),
            port: self.proxy_port,
            serves_loopback: self.proxies_loopback,
        };
        variables::set_proxy(environment, &proxy, &home_files::write(home, name, script)?);
        self.fence.authorities.chosen.iter().for_each(|it| variables::set_trust(environment, it));
        Ok(())
    }

    /// `from_jail` gives the listener for each of [`Self::addresses`] in turn, on Linux.
    pub fn serve(
        self,
        refusals: Refusals,
        mut from_jail: impl FnMut() -> io::Result<TcpListener>,
    ) -> io::Result<Vec<Server>> {
        let (listener, token) = self.shared.unzip();
        let proxy = Arc::new(Proxy::new(self.fence, token.as_deref(), refusals));
        if let Some(listener) = listener {
            return Ok(vec![proxy.serve(listener)?]);
        }
        let proxy = proxy.serve(from_jail()?);
        let direct = self.direct.into_values().map(|to| forward_loopback(from_jail()?, to));
        [proxy].into_iter().chain(direct).collect()
    }
}
