//! The server that a request to a proxy names.

use plexus_protocol::origin::is_web;
use url::Url;

/// The longest that DNS allows.
const HOST_BYTES: usize = 253;

/// The origin of an absolute URL, and the rest as it was spelled.
pub fn split_target(target: &str) -> Option<(Url, String)> {
    let (scheme, rest) = target.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let slash = if path.starts_with('/') { "" } else { "/" };
    Some((origin(scheme, authority)?, format!("{slash}{path}")))
}

pub fn origin(scheme: &str, authority: &str) -> Option<Url> {
    let url = Url::parse(&format!("{scheme}://{authority}/")).ok()?;
    let is_usual = |c: char| c.is_ascii_alphanumeric() || "-_.:[]".contains(c);
    let host = url.host_str()?;
    let is_valid = host.len() <= HOST_BYTES && host.chars().all(is_usual);
    (is_valid && is_web(&url)).then_some(url)
}
