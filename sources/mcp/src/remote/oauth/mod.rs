//! OAuth 2.1 as MCP uses it: a public client with PKCE, which registers itself.

mod challenge;
mod discovery;
pub mod login;
pub mod sign_in;
mod tokens;

use std::time::Duration;

use plexus_kit::prelude::*;
use plexus_protocol::{limits::MIB, server_url::ServerUrl};
use ureq::http::{HeaderMap, HeaderValue, Method, header};

pub use self::challenge::challenge_parameter;
use super::{
    error::{RemoteError, failed},
    http::{Http, HttpReply, HttpRequest},
    socket::Limit,
};

const REQUEST_TIME: Duration = Duration::from_secs(20);
const DOCUMENT_BYTES: usize = MIB;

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
