//! The URL of a server on this machine. Parsing one never uses DNS.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use url::{Host, Url};

use crate::origin::is_web;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopbackUrl {
    url: Url,
    address: SocketAddr,
}

impl LoopbackUrl {
    /// The error never quotes the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).ok().filter(is_web);
        let url = url.ok_or("expected a URL that starts with http:// or https://")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the URL must not hold a user name or password".into());
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("the URL must not hold a query or fragment".into());
        }
        let ip = match url.host() {
            Some(Host::Domain("localhost")) => Some(Ipv4Addr::LOCALHOST.into()),
            Some(Host::Ipv4(ip)) => Some(ip.into()),
            Some(Host::Ipv6(ip)) => Some(ip.into()),
            Some(Host::Domain(_)) | None => None,
        };
        let ip = ip
            .filter(IpAddr::is_loopback)
            .ok_or("the URL's host must be loopback: 127.0.0.1, [::1] or localhost")?;
        let port = url.port_or_known_default().filter(|&port| port != 0);
        let port = port.ok_or("the URL's port must be from 1 to 65535")?;
        Ok(Self { url, address: SocketAddr::new(ip, port) })
    }

    pub fn is_tls(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// `localhost` is 127.0.0.1, whatever the resolver would say.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl fmt::Display for LoopbackUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loopback_url_has_one_spelling_and_one_address() {
        for (text, shown, address) in [
            ("https://127.0.0.1:27124/", "https://127.0.0.1:27124", "127.0.0.1:27124"),
            ("HTTP://LocalHost", "http://localhost", "127.0.0.1:80"),
            ("https://[0:0::1]/api//", "https://[::1]/api", "[::1]:443"),
            ("http://127.9:8", "http://127.0.0.9:8", "127.0.0.9:8"),
        ] {
            let url = LoopbackUrl::parse(text).unwrap();
            assert_eq!([url.to_string(), url.address().to_string()], [shown, address]);
            assert_eq!(url.is_tls(), shown.starts_with("https"));
        }
    }

    #[test]
    fn any_other_url_is_refused_with_its_cause() {
        for (text, cause) in [
            ("localhost:27124", "http://"),
            ("ftp://127.0.0.1", "http://"),
            ("http://127.0.0.1.example.com", "loopback"),
            ("http://localhost.example.com", "loopback"),
            ("http://example.com\\@127.0.0.1", "loopback"),
            ("http://0.0.0.0", "loopback"),
            ("http://[::ffff:127.0.0.1]", "loopback"),
            ("http://127.0.0.1@example.com", "user name"),
            ("http://:hush@127.0.0.1", "password"),
            ("http://127.0.0.1/?", "query"),
            ("http://127.0.0.1/#", "fragment"),
            ("http://127.0.0.1:0", "port"),
        ] {
            assert!(LoopbackUrl::parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
