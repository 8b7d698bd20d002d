//! Which web pages may be touched: the owner's allowlist, narrowed by an agent's constraints.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{network::is_private, text::trim_pasted};

/// One line of an allowlist. It covers a domain and its subdomains, or exactly one IP address.
/// A domain whose subdomains belong to its customers, such as `github.io`, is covered alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct OriginPattern {
    scheme: String,
    host: Host,
    /// `None` covers every port.
    port: Option<u16>,
}

/// The pages that the owner allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowlist {
    pub entries: Vec<OriginPattern>,
    /// Whether no entries means the open web, rather than nothing.
    pub open_when_empty: bool,
    pub gateway_port: u16,
}

/// Each message completes a sentence that starts with "The page".
/// It does not name the page, which may be one that the agent must not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OriginError {
    #[error("is not an http or https page")]
    NotWeb,
    #[error("is on the gateway's own port, which no agent may reach")]
    Gateway,
    #[error("is on this machine or its network, which agents reach only if the owner lists it")]
    Private,
    #[error("is not on the owner's list of allowed domains")]
    NotListed,
    #[error("is outside the origins that your grant allows")]
    OutsideGrant,
}

impl Allowlist {
    pub fn is_open_web(&self) -> bool {
        self.entries.is_empty() && self.open_when_empty
    }

    /// Every list in `constraints` must cover the URL too, so a constraint can only subtract.
    pub fn check(&self, url: &str, constraints: &[Vec<OriginPattern>]) -> Result<(), OriginError> {
        let url = Url::parse(url).ok().filter(is_web).ok_or(OriginError::NotWeb)?;
        // Checked by the port alone: any name at all can be made to resolve to loopback.
        if url.port_or_known_default() == Some(self.gateway_port) {
            return Err(OriginError::Gateway);
        }
        let listed = |entries: &[OriginPattern]| entries.iter().any(|entry| entry.covers(&url));
        if self.is_open_web() && names_private_host(&url) {
            return Err(OriginError::Private);
        }
        if !self.is_open_web() && !listed(&self.entries) {
            return Err(OriginError::NotListed);
        }
        if constraints.iter().all(|entries| listed(entries)) {
            Ok(())
        } else {
            Err(OriginError::OutsideGrant)
        }
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// A URL's host may have other signs, which no domain has.
pub(crate) fn is_domain_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

/// As far as the URL alone tells. Any other name is checked by the address that it resolves to.
fn names_private_host(url: &Url) -> bool {
    match host_of(url) {
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => is_private(address.into()),
        Some(Host::Ipv6(address)) => is_private(address.into()),
        None => true,
    }
}

/// `example.com.` is `example.com`.
fn host_of(url: &Url) -> Option<Host> {
    Some(match url.host()? {
        Host::Domain(name) => Host::Domain(name.strip_suffix('.').unwrap_or(name).to_owned()),
        address => address.to_owned(),
    })
}

/// The section of the public suffix list that holds this very name, if any does.
fn suffix_type(name: &str) -> Option<psl::Type> {
    psl::suffix(name.as_bytes()).filter(|suffix| suffix.as_bytes() == name.as_bytes())?.typ()
}

impl OriginPattern {
    /// Takes an entry as people type it: in any case, with or without a scheme or a final slash.
    pub fn parse(typed: &str) -> Result<Self, String> {
        let text = trim_pasted(typed);
        let shown: String = text.escape_debug().take(100).collect();
        let refuse = |cause: &str| format!("`{shown}` {cause}");
        let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
        let authority = rest.strip_suffix('/').unwrap_or(rest);
        if authority.contains('*') {
            return Err(refuse("has a wildcard; a domain covers its subdomains without one"));
        }
        if authority.contains(|c: char| "/\\?#@".contains(c) || c.is_whitespace() || c.is_control())
        {
            return Err(refuse(
                "must be a domain or an address alone, with no path, user or space",
            ));
        }
        let url = Url::parse(&format!("{scheme}://{authority}/")).ok().filter(is_web);
        let url =
            url.ok_or_else(|| refuse("is not an http or https domain, such as example.com"))?;
        let host = host_of(&url).ok_or_else(|| refuse("has no domain"))?;
        if let Host::Domain(name) = &host {
            if name.split('.').any(str::is_empty) {
                return Err(refuse("has an empty part; write a domain such as example.com"));
            }
            // URLs allow these, but here they are a list's quotes or separators, and match nothing.
            if !name.chars().all(is_domain_char) {
                return Err(refuse("has a sign that no domain has; put commas between entries"));
            }
            if suffix_type(name) == Some(psl::Type::Icann) {
                return Err(refuse(
                    "is a public suffix, which would allow everybody's sites under it",
                ));
            }
        }
        // The URL parser forgets a port that is the scheme's default.
        let names_port =
            authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let port = url.port_or_known_default().filter(|_| names_port);
        Ok(Self { scheme: url.scheme().to_owned(), host, port })
    }

    /// The entry for a URL's scheme, host and port.
    pub fn of_url(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok().filter(is_web)?;
        let entry = Self::parse(&url.origin().ascii_serialization()).ok()?;
        Some(Self { port: url.port_or_known_default(), ..entry })
    }

    /// Without its scheme's usual port, unless every port of a local host would then be covered.
    pub fn shortest(&self) -> String {
        let usual = if self.scheme == "https" { 443 } else { 80 };
        let port = self.port.filter(|port| *port != usual || self.is_local());
        Self { port, ..self.clone() }.to_string()
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Whether no stranger's DNS decides where it leads: it is an address, or a name outside the
    /// public DNS, such as `localhost` or `nas.local`.
    pub fn is_local(&self) -> bool {
        let Host::Domain(name) = &self.host else { return true };
        let is_public = psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known());
        !is_public || name.ends_with(".home.arpa")
    }

    /// As [`Self::covers`], but for no subdomain.
    pub fn covers_exactly(&self, url: &Url) -> bool {
        self.covers(url) && host_of(url).as_ref() == Some(&self.host)
    }

    pub fn covers_text(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| self.covers(&url))
    }

    pub fn covers(&self, url: &Url) -> bool {
        let same_host = match (&self.host, host_of(url)) {
            (Host::Domain(own), Some(Host::Domain(name))) => {
                name.strip_suffix(own.as_str()).is_some_and(|rest| {
                    rest.is_empty() || (rest.ends_with('.') && suffix_type(own).is_none())
                })
            }
            (own, other) => other.as_ref() == Some(own),
        };
        same_host
            && url.scheme() == self.scheme
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl fmt::Display for OriginPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for OriginPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<OriginPattern> for String {
    fn from(entry: OriginPattern) -> Self {
        entry.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const GATEWAY: u16 = 7077;

    fn entries(typed: &[&str]) -> Vec<OriginPattern> {
        typed.iter().map(|text| OriginPattern::parse(text).unwrap()).collect()
    }

    fn list(typed: &[&str]) -> Allowlist {
        Allowlist { entries: entries(typed), open_when_empty: true, gateway_port: GATEWAY }
    }

    #[test]
    fn an_entry_covers_its_domain_scheme_and_port_and_nothing_that_looks_like_them() {
        for (entry, url, allowed) in [
            ("example.com", "https://www.EXAMPLE.com.:8443/a", true),
            ("example.com", "http://example.com/", false),
            ("example.com", "https://badexample.com/", false),
            ("example.com", "https://example.com.evil.test/", false),
            ("example.com", "https://example.com@evil.test/", false),
            ("example.com", "https://evil.test\\@example.com/", false),
            ("s3.amazonaws.com", "https://s3.amazonaws.com/bucket", true),
            ("s3.amazonaws.com", "https://bucket.s3.amazonaws.com/", false),
            ("s3.us-east-1.amazonaws.com", "https://s3.us-east-1.amazonaws.com/", true),
            ("httpbin.org", "https://httpbin.org/", true),
            ("github.io", "https://stranger.github.io/", false),
            ("me.github.io", "https://www.me.github.io/", true),
            ("example.com:443", "https://example.com/", true),
            ("example.com:443", "https://example.com:8443/", false),
            ("bücher.example", "https://xn--bcher-kva.example/", true),
            ("http://127.0.0.1", "http://2130706433:81/", true),
            ("http://127.0.0.1", "http://127.0.0.2/", false),
            ("http://[::1]", "http://[0::1]:81/", true),
        ] {
            assert_eq!(list(&[entry]).check(url, &[]).is_ok(), allowed, "{entry} {url}");
        }
    }

    #[test]
    fn entries_are_taken_as_people_type_them_or_refused_with_the_cause() {
        assert_eq!(
            entries(&["\u{feff} HTTPS://Example.COM/\r"])[0].to_string(),
            "https://example.com"
        );
        for (typed, cause) in [
            ("com", "public suffix"),
            ("co.uk.", "public suffix"),
            ("*.example.com", "wildcard"),
            ("example.com/inbox", "no path"),
            (".example.com", "empty part"),
            ("a.test;b.test", "a sign"),
            ("a%2Cb.test", "a sign"),
            ("ftp://example.com", "http or https"),
            ("", "http or https"),
        ] {
            assert!(OriginPattern::parse(typed).unwrap_err().contains(cause), "{typed}");
        }
    }

    #[test]
    fn an_empty_list_is_the_open_web_or_nothing_and_never_more_than_the_web() {
        let closed = Allowlist { open_when_empty: false, ..list(&[]) };
        assert_eq!(list(&[]).check("https://a.test/", &[]), Ok(()));
        assert_eq!(closed.check("https://a.test/", &[]), Err(OriginError::NotListed));
        for url in
            ["file:///etc/passwd", "chrome://version", "javascript:1", "about:blank", "a.test"]
        {
            assert_eq!(list(&[]).check(url, &[]), Err(OriginError::NotWeb), "{url}");
        }
    }

    #[test]
    fn the_open_web_leaves_out_private_hosts_and_an_entry_allows_one() {
        for host in ["localhost", "a.LOCALHOST.", "0x7f000001", "0", "10.0.0.1", "[::ffff:a00:1]"] {
            let url = format!("http://{host}/");
            assert_eq!(list(&[]).check(&url, &[]), Err(OriginError::Private), "{host}");
            assert_eq!(list(&[&url]).check(&url, &[]), Ok(()), "{host}");
        }
    }

    #[test]
    fn the_gateway_is_refused_under_every_spelling_even_when_listed() {
        for host in [
            "127.0.0.1",
            "LOCALHOST.",
            "a.localhost",
            "127.1",
            "0x7f000001",
            "0",
            "[::1]",
            "[::ffff:7f00:1]",
            "any.test",
        ] {
            let url = format!("http://{host}:0{GATEWAY}");
            assert_eq!(list(&[&url]).check(&url, &[]), Err(OriginError::Gateway), "{host}");
        }
    }

    /// A scheme, the labels before `.test`, and a port. Few values, so that near misses are common.
    type Site = (&'static str, Vec<&'static str>, Option<u16>);

    fn site() -> impl Strategy<Value = Site> {
        use prop::{collection::vec, option, sample::select};
        (
            select(vec!["http", "https"]),
            vec(select(vec!["a", "b", "ab"]), 1..4),
            option::of(select(vec![80, 443, GATEWAY])),
        )
    }

    fn text((scheme, labels, port): &Site) -> String {
        format!(
            "{scheme}://{}.test{}",
            labels.join("."),
            port.map_or(String::new(), |p| format!(":{p}"))
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_check_agrees_with_comparing_whole_labels(
            page in site(),
            owner in prop::collection::vec(site(), 0..8),
            constraints in prop::collection::vec(prop::collection::vec(site(), 0..8), 0..2),
            open_when_empty: bool,
        ) {
            let port = page.2.unwrap_or(if page.0 == "http" { 80 } else { 443 });
            let covers = |sites: &Vec<Site>| {
                sites.iter().any(|s| s.0 == page.0 && page.1.ends_with(&s.1) && s.2.is_none_or(|p| p == port))
            };
            let expected = port != GATEWAY
                && (covers(&owner) || (owner.is_empty() && open_when_empty))
                && constraints.iter().all(covers);
            let parsed = |sites: &Vec<Site>| sites.iter().map(|s| OriginPattern::parse(&text(s)).unwrap()).collect();
            let allowlist = Allowlist { entries: parsed(&owner), open_when_empty, gateway_port: GATEWAY };
            let constraints: Vec<_> = constraints.iter().map(parsed).collect();
            prop_assert_eq!(allowlist.check(&text(&page), &constraints).is_ok(), expected);
        }

        #[test]
        fn an_accepted_entry_reads_back_as_itself(typed in "(https?://)?[a-cA0-9.:\\[\\]é/%-]{0,12}") {
            if let Ok(entry) = OriginPattern::parse(&typed) {
                prop_assert_eq!(OriginPattern::parse(&entry.to_string()), Ok(entry));
            }
        }
    }
}
