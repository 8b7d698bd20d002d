//! Checks for the settings that say how to reach a remote server. No error quotes a value.

use axum::http::HeaderName;
use plexus_policy::WITHHELD;
use plexus_protocol::server_url::ServerUrl;
use serde_json::{Map, Value};

use super::shapes;

/// They frame the request, or belong to the protocol.
const RESERVED_HEADERS: [&str; 9] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "last-event-id",
    "mcp-session-id",
    "te",
    "transfer-encoding",
    "upgrade",
];
const TEXT_CHARS: usize = 1000;

pub fn url(value: &Value) -> Result<Value, String> {
    Ok(ServerUrl::parse(value.as_str().unwrap_or_default())?.url().as_str().into())
}

/// For a URL that the owner gives now. The saved one's redacted form stands for it.
pub fn usable_url(value: &Value, saved: Option<&Value>, own_port: u16) -> Result<Value, String> {
    let text = value.as_str().unwrap_or_default();
    if text.contains(WITHHELD) {
        let saved = saved.and_then(|saved| ServerUrl::parse(saved.as_str()?).ok());
        let same = saved.filter(|saved| saved.redacted(WITHHELD) == text);
        let same = same.ok_or(format!("{WITHHELD} stands for a saved part. Give the whole URL"))?;
        return Ok(same.url().as_str().into());
    }
    let parsed = ServerUrl::parse(text)?;
    if parsed.is_loopback() && parsed.port() == own_port {
        return Err(format!("port {own_port} is the gateway's own"));
    }
    url(value)
}

pub fn headers(value: &Value) -> Result<Value, String> {
    let headers = value.as_object().ok_or("expected an object of names and their values")?;
    let mut names = Vec::new();
    for (name, given) in headers {
        let name = HeaderName::try_from(name)
            .map_err(|_| "a header's name is letters, digits and `-`, without the colon")?;
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(format!("Plexus sets the header {name} itself"));
        } else if names.contains(&name) {
            return Err(format!("the header {name} is given twice"));
        } else if given.as_str().is_some_and(|text| text.trim().contains(char::is_control)) {
            return Err(format!("the value of {name} must be one line of text"));
        }
        names.push(name);
    }
    // The values are those that variables may have.
    let numbered = headers.values().enumerate().map(|(n, given)| (format!("_{n}"), given.clone()));
    shapes::environment(&Map::from_iter(numbered).into()).map(|_| value.clone())
}

pub fn text(value: &Value) -> Result<Value, String> {
    let text = value.as_str().map(str::trim).filter(|text| {
        (1..=TEXT_CHARS).contains(&text.chars().count()) && !text.contains(char::is_control)
    });
    Ok(text.ok_or(format!("expected one line of 1 to {TEXT_CHARS} characters"))?.into())
}
