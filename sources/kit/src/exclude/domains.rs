//! Which web addresses are hidden.

use url::Url;

/// Each costs a pass over the address, and a `data:` address can seem to have thousands.
const MAX_WRAPPERS: usize = 4;

pub struct DomainFilter<'a>(pub(crate) &'a [String]);

impl DomainFilter<'_> {
    /// Also hides an address that wraps a hidden one, as `view-source:` and `blob:` do.
    pub fn hides(&self, address: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let mut inner = address.to_owned();
        for _ in 0..=MAX_WRAPPERS {
            match Url::parse(&inner) {
                Ok(url) if url.cannot_be_a_base() => inner = url.path().into(),
                Ok(url) => return url.host_str().is_some_and(|host| self.hides_host(host)),
                Err(_) => break,
            }
        }
        inner.make_ascii_lowercase();
        self.0.iter().any(|domain| inner.contains(domain))
    }

    fn hides_host(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        self.0.iter().any(|domain| is_within(&host, domain))
    }
}

pub(super) fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_covers_its_subdomains_schemes_and_ports_and_nothing_that_looks_like_it() {
        let domains = ["bank.example".to_owned()];
        for (address, is_hidden) in [
            ("https://bank.example/", true),
            ("http://me:pw@WWW.Bank.Example.:8080/a", true),
            ("view-source:https://bank.example/", true),
            ("blob:https://bank.example/1234", true),
            (&("blob:".repeat(100_000) + "https://bank.example/"), true),
            ("bank.example/login", true),
            ("https://mybank.example/", false),
            ("https://bank.example.org/", false),
            ("about:blank", false),
        ] {
            assert_eq!(DomainFilter(&domains).hides(address), is_hidden, "{address}");
        }
    }
}
