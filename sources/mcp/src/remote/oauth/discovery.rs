//! Finding a server's authorization server (RFC 9728), and its endpoints (RFC 8414 and OpenID).

use plexus_kit::prelude::*;
use plexus_protocol::{network::is_private, server_url::ServerUrl};
use ureq::http::{HeaderMap, header};

use super::{challenge_parameter, fetch_json, texts};
use crate::remote::endpoint::Endpoint;

const REDIRECTS: usize = 3;

pub struct Discovered {
    /// What tokens are asked for.
    pub resource: String,
    pub scopes: Vec<String>,
    /// The authorization server's.
    pub metadata: Value,
}

/// Each error is a sentence for the owner.
pub fn discover(endpoint: &Endpoint, challenge: &str) -> Result<Discovered, String> {
    let server = &endpoint.url;
    let named = challenge_parameter(challenge, "resource_metadata");
    let known = |path| format!("{}/.well-known/oauth-protected-resource{path}", server.origin());
    let places = named.into_iter().chain([known(path_of(server)), known("")]);
    let own = first_document(endpoint, places, "resource")?;
    let resource = match own["resource"].as_str() {
        Some(resource) if covers(resource, server) => resource.to_owned(),
        Some(_) => return Err("The server's metadata is for another resource than its URL.".into()),
        // The query is left out, since it may hold a key.
        None => format!("{}{}", server.origin(), path_of(server)),
    };
    // Before 2025-06-18, a server was its own authorization server.
    let issuer = own["authorization_servers"][0].as_str().map_or(server.origin(), String::from);
    let at = checked_url(&issuer, server)?;
    let (origin, path) = (at.origin(), path_of(&at));
    let places = [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let metadata = first_document(endpoint, places.into_iter(), "issuer")?;
    let Some(claimed) = metadata["issuer"].as_str() else {
        return Err("The server publishes no OAuth metadata. If it takes a key, give that in a \
                    header, such as Authorization."
            .into());
    };
    if claimed.trim_end_matches('/') != issuer.trim_end_matches('/') {
        return Err(format!("The metadata of {origin} names another issuer than the server does."));
    }
    if !texts(&metadata["code_challenge_methods_supported"]).contains(&"S256") {
        return Err(format!("{origin} does not offer PKCE with S256, which MCP requires."));
    }
    let scopes = match challenge_parameter(challenge, "scope") {
        Some(scope) => scope.split_whitespace().map(String::from).collect(),
        None => texts(&own["scopes_supported"]).into_iter().map(String::from).collect(),
    };
    Ok(Discovered { resource, scopes, metadata })
}

/// A URL from metadata. The launcher checks the addresses that it connects to, but the sign-in page
/// is opened by the owner's browser.
pub fn checked_url(text: &str, server: &ServerUrl) -> Result<ServerUrl, String> {
    let url = ServerUrl::parse(text)
        .map_err(|cause| format!("The server's metadata has an unusable address: {cause}."))?;
    let is_local = |url: &ServerUrl| url.is_loopback() || url.host().ends_with(".localhost");
    let is_private = |url: &ServerUrl| url.ip().is_some_and(is_private);
    if !is_local(server) && (is_local(&url) || (is_private(&url) && !is_private(server))) {
        return Err(format!("The server's metadata names {}, a private address.", url.origin()));
    }
    Ok(url)
}

/// Null if none of the places has a document with this member.
fn first_document(
    endpoint: &Endpoint,
    places: impl Iterator<Item = String>,
    member: &str,
) -> Result<Value, String> {
    let (mut places, mut fault) = (Vec::from_iter(places), None);
    places.dedup();
    for mut place in places {
        // These requests carry no credential, so they may follow a redirect.
        for _ in 0..=REDIRECTS {
            let url = checked_url(&place, &endpoint.url)?;
            let (reply, document) = fetch_json(&endpoint.http, &url, HeaderMap::new(), &[])
                .map_err(|cause| format!("{} {cause}.", url.origin()))?;
            if reply.status.is_success() && document[member].is_string() {
                return Ok(document);
            } else if reply.status.is_server_error() || reply.status == 429 {
                fault = Some(format!("{} answered {}.", url.origin(), reply.status));
            }
            let next = reply.header(header::LOCATION).filter(|_| reply.status.is_redirection());
            let Some(Ok(next)) = next.map(|next| url.url().join(next)) else { break };
            place = next.into();
        }
    }
    fault.map_or(Ok(Value::Null), Err)
}

fn path_of(url: &ServerUrl) -> &str {
    url.url().path().trim_end_matches('/')
}

/// A token for another resource would be handed to a server that it is not meant for.
fn covers(resource: &str, server: &ServerUrl) -> bool {
    ServerUrl::parse(resource).is_ok_and(|resource| {
        resource.origin() == server.origin()
            && format!("{}/", path_of(server)).starts_with(&format!("{}/", path_of(&resource)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_server_names_only_public_pages_and_its_own_resource() {
        let server = ServerUrl::parse("https://a.test/v1/mcp?key=k").unwrap();
        assert!(checked_url("https://login.b.test/go", &server).is_ok());
        for page in ["http://127.0.0.1:9", "https://10.0.0.1", "https://x.localhost", "file:///a"] {
            assert!(checked_url(page, &server).is_err(), "{page}");
        }
        assert!(covers("https://a.test", &server) && covers("https://a.test/v1/mcp/", &server));
        assert!(!covers("https://a.test/v", &server) && !covers("https://b.test/v1/mcp", &server));
    }
}
