//! OAuth 2.1 as MCP uses it: a public client with PKCE, which registers itself.

mod discovery;
pub mod login;
pub mod sign_in;
mod tokens;

use std::time::Duration;

use plexus_kit::prelude::*;
use plexus_protocol::{limits::MIB, server_url::ServerUrl};
use ureq::http::{HeaderMap, HeaderValue, Method, header};

use super::{
    error::{RemoteError, failed},
    http::{Http, HttpReply, HttpRequest},
    socket::Limit,
};

const REQUEST_TIME: Duration = Duration::from_secs(20);
const DOCUMENT_BYTES: usize = MIB;

/// A parameter of a `WWW-Authenticate` header.
pub fn challenge_parameter(challenge: &str, wanted: &str) -> Option<String> {
    let mut rest = challenge;
    loop {
        let (before, after) = rest.split_once('=')?;
        let (mut value, after) = (String::new(), after.trim_start());
        let is_quoted = after.starts_with('"');
        let mut letters = after[usize::from(is_quoted)..].chars();
        while let Some(letter) = letters.next() {
            match (letter, is_quoted) {
                ('"', true) | (',' | ' ', false) => break,
                ('\\', true) => value.extend(letters.next()),
                _ => value.push(letter),
            }
        }
        if before.trim_end().rsplit([' ', ',']).next()?.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        rest = letters.as_str();
    }
}

/// A GET if there is no body. It carries none of the owner's headers. What is not JSON becomes null.
fn fetch_json(
    http: &Http,
    url: &ServerUrl,
    mut headers: HeaderMap,
    body: &[u8],
) -> Result<(HttpReply, Value), RemoteError> {
    headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
    let method = if body.is_empty() { Method::GET } else { Method::POST };
    let request = HttpRequest { url, method, headers, body, may_repeat: false };
    let mut reply = http.send(&request, &Limit::of(REQUEST_TIME))?;
    let bytes = reply.bytes(DOCUMENT_BYTES)?.ok_or(failed("sent a document of over 1 MiB"))?;
    Ok((reply, serde_json::from_slice(&bytes).unwrap_or_default()))
}

fn content_type(media_type: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(media_type))])
}

/// The texts in a list of metadata.
fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_after_other_schemes_and_never_inside_a_quote() {
        let challenge = r#"Basic realm="scope=\"no\", é", Bearer error=expired,Scope = "a b""#;
        let found = |name| challenge_parameter(challenge, name);
        assert_eq!(found("scope").as_deref(), Some("a b"));
        assert_eq!(found("error").as_deref(), Some("expired"));
        assert_eq!(found("resource_metadata"), None);
    }
}
