//! The URL of a remote server. Its path and its query may hold a key.

use std::net::IpAddr;

use url::{Host, Url};

use crate::origin::is_web;

const URL_BYTES: usize = 8192;
/// A path is shown only if it is made of these.
const COMMON_SEGMENTS: [&str; 9] = ["", "api", "http", "mcp", "sse", "stream", "v1", "v2", "v3"];

#[derive(Clone, PartialEq, Eq)]
pub struct ServerUrl(Url);

impl ServerUrl {
    /// The error never quotes the text.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(is_web);
        let mut url = Self(url.ok_or("expected a URL that starts with https://")?);
        url.0.set_fragment(None);
        if url.0.as_str().len() > URL_BYTES {
            Err("the URL is over 8 KiB long")
        } else if !url.0.username().is_empty() || url.0.password().is_some() {
            Err("the URL must not hold a user name or password. Give them in a header")
        } else if url.port() == 0 {
            Err("the URL's port must be from 1 to 65535")
        } else if url.0.scheme() == "http" && !url.is_loopback() {
            Err("http:// is only for 127.0.0.1, [::1] and localhost. Use https://")
        } else {
            Ok(url)
        }
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// As a resolver takes it: an IPv6 address has no brackets.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }

    /// The address, if the host is one or is `localhost`.
    pub fn ip(&self) -> Option<IpAddr> {
        match self.0.host()? {
            Host::Domain("localhost") => Some([127, 0, 0, 1].into()),
            Host::Domain(_) => None,
            Host::Ipv4(ip) => Some(ip.into()),
            Host::Ipv6(ip) => Some(ip.to_canonical()),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_loopback())
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    /// With `mask` in place of a path or a query that could hold a key.
    pub fn redacted(&self, mask: &str) -> String {
        let is_common = self.0.path().split('/').all(|part| COMMON_SEGMENTS.contains(&part));
        match (is_common, self.0.query()) {
            (true, None) => self.0.to_string(),
            (true, Some(_)) => format!("{}{}?{mask}", self.origin(), self.0.path()),
            (false, _) => format!("{}/{mask}", self.origin()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_go_without_tls() {
        for good in
            ["https://a.test/mcp", "http://localhost:3000", "http://[::1]:9/", "http://127.1"]
        {
            assert!(ServerUrl::parse(good).is_ok(), "{good}");
        }
        for bad in
            ["http://a.test", "http://10.0.0.1", "https://u:p@a.test", "ws://a.test", "a.test"]
        {
            assert!(ServerUrl::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_a_common_path_is_shown() {
        for (url, shown) in [
            ("https://a.test/v1/mcp/#x", "https://a.test/v1/mcp/"),
            ("https://a.test/mcp?key=k", "https://a.test/mcp?*"),
            ("https://a.test:8443/s/k/mcp?a=b", "https://a.test:8443/*"),
        ] {
            assert_eq!(ServerUrl::parse(url).unwrap().redacted("*"), shown);
        }
    }
}
