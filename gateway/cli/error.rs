//! Why a command failed, and the exit code that says so.

use serde_json::{Value, json};

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub exit: Exit,
    pub message: String,
    /// The gateway's own reply, which `--json` prints in place of ours.
    reply: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    NotEnrolled = 2,
    Usage = 64,
    NoGateway = 69,
    Pending = 75,
    Denied = 77,
}

impl Error {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), reply: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Exit::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn with_reply(self, reply: Value) -> Self {
        Self { reply: Some(reply), ..self }
    }

    pub fn to_json(&self) -> Value {
        let code = match self.exit {
            Exit::Failed => "failed",
            Exit::NotEnrolled => "not_enrolled",
            Exit::Usage => "usage",
            Exit::NoGateway => "no_gateway",
            Exit::Pending => "pending",
            Exit::Denied => "denied",
        };
        let own = || json!({"ok": false, "error": {"code": code, "message": self.message}});
        self.reply.clone().unwrap_or_else(own)
    }
}
