//! Why a request to a remote server failed. Agents see these, so none quotes the server or the URL.

use std::{fmt, io, time::Duration};

use plexus_protocol::limits::format_size;
use ureq::http::StatusCode;

use crate::transport::LINE_BYTES;

/// Displayed, it ends the sentence "The server …".
#[derive(Clone)]
pub enum RemoteError {
    /// No byte of the request left this machine.
    NotSent(String),
    Failed(String),
    /// The connection ended before the answer did.
    Disconnected,
    TimedOut,
    Oversized,
    Status(StatusCode),
    /// It named a time to wait.
    Busy(StatusCode, Duration),
    /// It answered with this status to a request that named a session.
    SessionLost(StatusCode),
    /// It answered 401 to a request with this access token.
    Unauthorized {
        token: Option<String>,
        challenge: String,
    },
    /// The owner must sign in, as the `WWW-Authenticate` header in this says.
    NeedsSignIn(String),
}

impl fmt::Display for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSent(cause) | Self::Failed(cause) => f.write_str(cause),
            Self::Disconnected => f.write_str("closed the connection before it had answered"),
            Self::TimedOut => f.write_str("did not answer in time"),
            Self::Oversized => write!(f, "sent an answer of over {}", format_size(LINE_BYTES)),
            Self::Status(status @ (StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED)) => {
                write!(f, "answered {status}, so its URL may be wrong")
            }
            Self::Status(status) => write!(f, "answered {status}"),
            Self::Busy(status, wait) => {
                write!(f, "answered {status}, and asks to wait {} s", wait.as_secs())
            }
            Self::SessionLost(status) => {
                write!(f, "answered {status}, as if it had forgotten the session")
            }
            Self::Unauthorized { token: Some(_), .. } => {
                f.write_str("answered 401 Unauthorized to the login's token")
            }
            Self::Unauthorized { token: None, .. } => f.write_str(
                "answered 401 Unauthorized. The owner can check the key in the source's headers",
            ),
            Self::NeedsSignIn(_) => f.write_str(
                "asks for a sign-in. The owner can sign in on the console, or with `plexus source \
                 sign-in`",
            ),
        }
    }
}

/// Leaves out the token.
impl fmt::Debug for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for RemoteError {}

impl From<io::Error> for RemoteError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::TimedOut { Self::TimedOut } else { Self::Disconnected }
    }
}

impl From<ureq::Error> for RemoteError {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Io(error) => error.into(),
            ureq::Error::Other(own) => own.downcast().map_or(Self::Disconnected, |own| *own),
            _ => failed("answered with something other than HTTP/1.1"),
        }
    }
}

pub fn failed(cause: impl Into<String>) -> RemoteError {
    RemoteError::Failed(cause.into())
}
