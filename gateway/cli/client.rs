//! HTTP to the gateway: loopback only, through no proxy, after no redirect, and never retried.

use std::{fmt, io, str::FromStr, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::{
    Body,
    http::{Method, Request, Response, Uri},
};

use crate::{
    environment::DEFAULT_PORT,
    error::{Error, Exit, Result},
    print::plain,
};

const REVOKED: &str = "The gateway does not accept this agent's credential: the agent was revoked or reconnected. Ask the owner for a new code.";
const OUTDATED: &str =
    "The running gateway is another version than this command. Its owner must restart it.";
const CONNECT_TIME: Duration = Duration::from_secs(5);
/// For everything but a call, whose deadline is the gateway's to keep.
pub const REPLY_TIME: Duration = Duration::from_secs(60);

/// Has the gateway slow a request down, rather than refuse it, when its agent is over its rate.
pub const OVER_LIMIT: (&str, &str) = ("X-Plexus-Over-Limit", "wait");

/// Where a gateway listens. No value of this type names another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    host: &'static str,
    port: u16,
}

impl Address {
    pub fn at_port(port: u16) -> Self {
        Self { host: "127.0.0.1", port }
    }

    pub fn port(self) -> u16 {
        self.port
    }
}

impl Default for Address {
    fn default() -> Self {
        Self::at_port(DEFAULT_PORT)
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(url: &str) -> std::result::Result<Self, String> {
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

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}:{}", self.host, self.port)
    }
}

#[derive(Clone)]
pub struct Client {
    pub address: Address,
    /// The header that carries the caller's credential, and its value.
    pub credential: Option<(&'static str, String)>,
}

/// A request that got no reply.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("No gateway answers at {0}. Its owner starts it with `plexus serve`.")]
    NotSent(Address),
    #[error("The gateway at {0} gave no usable reply ({1}).")]
    MaybeSent(Address, String),
}

impl Unanswered {
    pub fn of(address: Address, cause: &ureq::Error) -> Self {
        match cause {
            ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => {
                Self::NotSent(address)
            }
            cause => Self::MaybeSent(address, cause.to_string()),
        }
    }
}

impl From<Unanswered> for Error {
    fn from(unanswered: Unanswered) -> Self {
        Self::new(Exit::NoGateway, unanswered.to_string())
    }
}

impl Client {
    pub fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        patience: Option<Duration>,
    ) -> std::result::Result<Reply, Unanswered> {
        self.read(self.open(method, path, body, patience)?)
    }

    /// Leaves the body unread, for a reply that streams.
    pub fn open(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        patience: Option<Duration>,
    ) -> std::result::Result<Response<Body>, Unanswered> {
        // A new connection each time, so that a refused one proves that nothing was sent.
        let agent = http(patience);
        let uri: Uri = format!("{}{path}", self.address).parse().map_err(|e| self.lost(e))?;
        let request = Request::builder().method(method).uri(uri);
        let mut request =
            request.header("X-Plexus-Client", "cli").header(OVER_LIMIT.0, OVER_LIMIT.1);
        if let Some((header, value)) = &self.credential {
            request = request.header(*header, value);
        }
        let sent = match body {
            Some(body) => request
                .header("Content-Type", "application/json")
                .body(body.to_string())
                .map(|request| agent.run(request)),
            None => request.body(()).map(|request| agent.run(request)),
        };
        sent.map_err(|cause| self.lost(cause))?
            .map_err(|cause| Unanswered::of(self.address, &cause))
    }

    pub fn read(&self, response: Response<Body>) -> std::result::Result<Reply, Unanswered> {
        let status = response.status().as_u16();
        let reader = io::BufReader::new(response.into_body().into_reader());
        let body = serde_json::from_reader(reader)
            .map_err(|cause| self.lost(format!("status {status}, {cause}")))?;
        Ok(Reply { status, body })
    }

    fn lost(&self, cause: impl fmt::Display) -> Unanswered {
        Unanswered::MaybeSent(self.address, cause.to_string())
    }
}

pub fn http(patience: Option<Duration>) -> ureq::Agent {
    ureq::Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_global(patience)
        .build()
        .new_agent()
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub fn code(&self) -> &str {
        self.body["error"]["code"].as_str().unwrap_or_default()
    }

    /// The body, or the gateway's refusal as an error.
    pub fn accepted(self) -> Result<Value> {
        if (200..300).contains(&self.status) && self.body["ok"] != false {
            return Ok(self.body);
        }
        Err(self.refusal())
    }

    pub fn refusal(self) -> Error {
        let error = &self.body["error"];
        let message = match error["message"].as_str() {
            Some(message) => message.to_owned(),
            None => format!("The gateway refused, with status {}.", self.status),
        };
        let exit = match (self.code(), error["detail"]["reason"].as_str()) {
            (_, Some("usage")) => return Error::usage(message),
            (_, Some("denied")) => return denial(error),
            (_, Some("expired")) => Exit::Failed,
            _ if message.starts_with("There is no such route") => return Error::failed(OUTDATED),
            ("session_expired", _) => return Error::new(Exit::NotEnrolled, REVOKED),
            ("grant_required" | "capability_unexposed", _) => Exit::Denied,
            _ => Exit::Failed,
        };
        Error::new(exit, message).with_reply(self.body)
    }
}

fn denial(error: &Value) -> Error {
    let (id, reason) = (plain(&error["pendingId"]), &error["reason"]);
    let message = match reason.as_str() {
        Some(reason) => format!("The owner denied {id}: {reason}"),
        None => format!("The owner denied {id}."),
    };
    let error = json!({"code": "denied", "message": message, "pendingId": id, "reason": reason});
    Error::new(Exit::Denied, message).with_reply(json!({"ok": false, "error": error}))
}

/// Reads the part of a reply that a command needs.
pub fn view<T: DeserializeOwned>(reply: &Value) -> Result<T> {
    T::deserialize(reply).map_err(|cause| {
        Error::failed(format!("The gateway's reply is not what this version expects: {cause}."))
    })
}

/// Text as one path segment or query value.
pub fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_urls_are_addresses() {
        assert_eq!("http://localhost:9/".parse(), Ok(Address::at_port(9)));
        assert_eq!("http://[::1]:9".parse::<Address>().unwrap().to_string(), "http://[::1]:9");
        for url in [
            "http://gateway.invalid:7077",
            "http://127.0.0.1.gateway.invalid:7077",
            "http://127.0.0.1:7077@gateway.invalid:80",
            "http://127.0.0.1:7077/path",
            "https://127.0.0.1:7077",
            "http://127.0.0.1",
            "",
        ] {
            assert!(url.parse::<Address>().is_err(), "{url}");
        }
    }

    #[test]
    fn text_cannot_leave_its_segment() {
        assert_eq!(escaped("a/b?c=d&e+é"), "a%2Fb%3Fc%3Dd%26e%2B%C3%A9");
    }
}
