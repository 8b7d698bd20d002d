//! The HTTP client. It talks only to loopback, and uses no proxy, redirect or retry.

use std::{fmt, io, str::FromStr, time::Duration};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plexus_wire::{
    ErrorBody, ErrorReply,
    header::{FROM_CLI, UNLOCK, WAIT_OVER_LIMIT},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use ureq::{
    Body,
    http::{Method, Request, Response, request},
};

use crate::{
    environment::DEFAULT_PORT,
    error::{Error, Exit, Result},
};

const REVOKED: &str = "The gateway does not accept this agent's credential: the agent was revoked or reconnected. Ask the owner for a new code.";
const KEY_REPLACED: &str = "The gateway has another owner key than the one that was read. If it was just rotated, run the command again.";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For everything but a call, whose timeout the gateway enforces.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// Where a gateway listens. No value of this type names another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GatewayAddress {
    host: &'static str,
    port: u16,
}

impl GatewayAddress {
    pub fn at_port(port: u16) -> Self {
        Self { host: "127.0.0.1", port }
    }

    pub fn port(self) -> u16 {
        self.port
    }
}

impl Default for GatewayAddress {
    fn default() -> Self {
        Self::at_port(DEFAULT_PORT)
    }
}

impl FromStr for GatewayAddress {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let parse = || {
            let (host, port) =
                url.strip_prefix("http://")?.trim_end_matches('/').rsplit_once(':')?;
            let port = port.parse().ok().filter(|port| *port != 0)?;
            match host {
                // A resolver could send `localhost` anywhere, so none is asked.
                "127.0.0.1" | "localhost" => Some(Self::at_port(port)),
                "[::1]" => Some(Self { host: "[::1]", port }),
                _ => None,
            }
        };
        parse().ok_or_else(|| format!("give a loopback URL, such as {}", Self::default()))
    }
}

impl fmt::Display for GatewayAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}:{}", self.host, self.port)
    }
}

#[derive(Clone)]
pub struct GatewayClient {
    pub address: GatewayAddress,
    /// What comes before each route.
    pub base: &'static str,
    /// The header that carries the caller's credential, and its value.
    pub credential: Option<(&'static str, String)>,
    /// Shows that the owner is present.
    pub ticket: Option<String>,
}

/// A request that got no reply.
#[derive(Debug, thiserror::Error)]
pub enum NoReply {
    /// An agent may not read the state folder, so it cannot tell which of the two is the case.
    #[error(
        "No gateway answers at {0}. If it has stopped, its owner starts it with {how}. If it runs on another port, set PLEXUS_GATEWAY to the URL that `plexus status` shows its owner.",
        how = crate::service::how_to_start()
    )]
    NotSent(GatewayAddress),
    #[error(
        "A sandbox keeps this command off the network, so nothing was sent to the gateway at {0}. Use Plexus's MCP tools, or ask your person to allow it."
    )]
    Sandboxed(GatewayAddress),
    #[error("The gateway at {0} gave no usable reply ({1}).")]
    MaybeSent(GatewayAddress, String),
}

impl From<NoReply> for Error {
    fn from(no_reply: NoReply) -> Self {
        Self::new(Exit::NoGateway, no_reply.to_string())
    }
}

impl GatewayClient {
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.send(Method::GET, route, None, REPLY_TIMEOUT)
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::POST, route, Some(&json!(body)), REPLY_TIMEOUT)
    }

    pub fn post_empty<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.post(route, &json!({}))
    }

    pub fn put<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::PUT, route, Some(&json!(body)), REPLY_TIMEOUT)
    }

    pub fn delete<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.send(Method::DELETE, route, None, REPLY_TIMEOUT)
    }

    /// Returns the reply's body, or the gateway's refusal as an error.
    pub fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<T> {
        let (status, reply) = self.read(self.open(method, route, body, Some(timeout))?)?;
        // Some refusals have the status 200.
        if !(200..300).contains(&status) || ErrorReply::deserialize(&reply).is_ok() {
            return Err(refusal(status, &reply));
        }
        decode(&reply)
    }

    /// Leaves the body unread, for a reply that streams.
    pub fn open(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        timeout: Option<Duration>,
    ) -> Result<Response<Body>, NoReply> {
        // A new connection each time, so that a refused one proves that nothing was sent.
        let agent = http(timeout);
        let mut request = Request::builder().method(method).header(FROM_CLI.0, FROM_CLI.1);
        if let Some((header, value)) = &self.credential {
            request = request.header(*header, value);
        }
        if let Some(ticket) = &self.ticket {
            request = request.header(UNLOCK, ticket);
        }
        let (path, body) = (format!("{}{route}", self.base), body.map(Value::to_string));
        send_request(&agent, self.address, &path, request, body.as_deref().map(str::as_bytes))
    }

    /// The error that a reply with a bad status stands for.
    pub fn refusal(&self, response: Response<Body>) -> Result<Error, NoReply> {
        self.read(response).map(|(status, reply)| refusal(status, &reply))
    }

    /// Returns the status and the body.
    fn read(&self, response: Response<Body>) -> Result<(u16, Value), NoReply> {
        let status = response.status().as_u16();
        let reader = io::BufReader::new(response.into_body().into_reader());
        let body = serde_json::from_reader(reader).map_err(|cause| {
            NoReply::MaybeSent(self.address, format!("status {status}, {cause}"))
        })?;
        Ok((status, body))
    }
}

/// Sends one request. If the agent is over its rate, the gateway delays it and does not refuse it.
pub fn send_request(
    agent: &ureq::Agent,
    address: GatewayAddress,
    path: &str,
    request: request::Builder,
    json: Option<&[u8]>,
) -> Result<Response<Body>, NoReply> {
    let request =
        request.uri(format!("{address}{path}")).header(WAIT_OVER_LIMIT.0, WAIT_OVER_LIMIT.1);
    let sent = match json {
        Some(json) => {
            request.header("Content-Type", "application/json").body(json).map(|r| agent.run(r))
        }
        None => request.body(()).map(|request| agent.run(request)),
    };
    sent.map_err(ureq::Error::from).flatten().map_err(|cause| match cause {
        ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => {
            NoReply::NotSent(address)
        }
        ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            NoReply::Sandboxed(address)
        }
        cause => NoReply::MaybeSent(address, cause.to_string()),
    })
}

pub fn http(timeout: Option<Duration>) -> ureq::Agent {
    ureq::Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(timeout)
        .build()
        .new_agent()
}

/// The error to exit with, for a reply that refuses.
pub fn refusal(status: u16, reply: &Value) -> Error {
    let Ok(ErrorReply { error }) = ErrorReply::deserialize(reply) else {
        let message = format!("The gateway refused, with status {status}.");
        return Error::failed(message).with_reply(reply);
    };
    let exit = match (error.code.as_str(), error.detail_reason()) {
        (_, Some("usage")) => return Error::usage(error.message),
        (_, Some("denied")) => return denial(error),
        (_, Some("expired")) => Exit::Failed,
        ("unauthorized", _) => return Error::failed(KEY_REPLACED).with_reply(reply),
        ("session_expired", _) => return Error::new(Exit::NotEnrolled, REVOKED),
        ("owner_locked", reason @ (None | Some("no_passphrase"))) => {
            // An agent that was told of the flag now could choose the first passphrase with it.
            let flag =
                if reason.is_none() { ", and a script passes --passphrase-stdin" } else { "" };
            let message =
                format!("{} In a terminal this command asks for it{flag}.", error.message);
            return Error::new(Exit::Denied, message).with_reply(reply);
        }
        ("grant_required" | "capability_unexposed" | "owner_locked", _) => Exit::Denied,
        _ => Exit::Failed,
    };
    Error::new(exit, error.message).with_reply(reply)
}

fn denial(error: ErrorBody) -> Error {
    let (id, reason) = (error.pending_id.unwrap_or_default(), error.reason.flatten());
    let message = match &reason {
        Some(reason) => format!("The owner denied {id}: {reason}"),
        None => format!("The owner denied {id}."),
    };
    let body = ErrorBody::new("denied", &message);
    Error::with_body(Exit::Denied, ErrorBody { pending_id: Some(id), reason: Some(reason), ..body })
}

pub fn decode<T: DeserializeOwned>(reply: &Value) -> Result<T> {
    T::deserialize(reply).map_err(|cause| {
        Error::failed(format!("The gateway's reply is not what this version expects: {cause}."))
    })
}

/// Percent-encodes text as one path segment or query value.
pub fn url_encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_urls_are_addresses() {
        assert_eq!("http://localhost:9/".parse(), Ok(GatewayAddress::at_port(9)));
        assert_eq!(
            "http://[::1]:9".parse::<GatewayAddress>().unwrap().to_string(),
            "http://[::1]:9"
        );
        for url in [
            "http://gateway.invalid:7077",
            "http://127.0.0.1.gateway.invalid:7077",
            "http://127.0.0.1:7077@gateway.invalid:80",
            "http://127.0.0.1:7077/path",
            "https://127.0.0.1:7077",
            "http://127.0.0.1",
            "",
        ] {
            assert!(url.parse::<GatewayAddress>().is_err(), "{url}");
        }
    }

    #[test]
    fn text_cannot_leave_its_segment() {
        assert_eq!(url_encode("a/b?c=d&e+é"), "a%2Fb%3Fc%3Dd%26e%2B%C3%A9");
    }
}
