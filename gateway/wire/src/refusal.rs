//! Errors as clients get them: a code, its HTTP status, and a message that says what to do next.

use plexus_protocol::failure::{Failure, Reason};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The `detail.reason` of [`Code::InstallRequired`].
pub const INSTALL_REQUIRED: &str = "install_required";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    pub reason: Option<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    BadRequest,
    Malformed,
    EnrollmentUnknown,
    EnrollmentExpired,
    EnrollmentConsumed,
    SessionExpired,
    TokenExpired,
    TokenRevoked,
    GrantRequired,
    ApprovalRequired,
    /// The owner refused this very call.
    Denied,
    /// The request ended with no decision.
    Expired,
    Paused,
    Unauthorized,
    /// The request needs proof that the owner is present.
    OwnerLocked,
    /// The same, while no passphrase has been chosen.
    NoPassphrase,
    /// A wrong passphrase, passkey or recovery code.
    WrongProof,
    HostForbidden,
    CapabilityUnexposed,
    /// A run that is unknown or another agent's.
    NotYours,
    NotFound,
    WrongMethod,
    Conflict,
    /// The edit needs an install, and the request does not agree to one.
    InstallRequired,
    TooLarge,
    Invalid,
    /// The words of a command line do not fit the capability.
    Usage,
    RateLimited,
    Unavailable,
    /// Any failure after dispatch.
    Transport,
}

impl Code {
    /// The name and the status. Some names serve several statuses, as the protocol demands.
    pub fn on_wire(self) -> (&'static str, u16) {
        match self {
            Self::BadRequest => ("internal_error", 400),
            Self::Malformed => ("malformed", 400),
            Self::EnrollmentUnknown => ("unknown_code", 401),
            Self::EnrollmentExpired => ("code_expired", 401),
            Self::EnrollmentConsumed => ("code_consumed", 401),
            Self::SessionExpired => ("session_expired", 401),
            Self::TokenExpired => ("token_expired", 401),
            Self::TokenRevoked => ("token_revoked", 401),
            Self::GrantRequired | Self::Denied | Self::Expired => ("grant_required", 401),
            Self::ApprovalRequired => ("approval_required", 401),
            Self::Unauthorized => ("unauthorized", 401),
            Self::OwnerLocked | Self::NoPassphrase | Self::WrongProof => ("owner_locked", 403),
            Self::HostForbidden => ("host_forbidden", 403),
            Self::CapabilityUnexposed => ("capability_unexposed", 403),
            Self::NotYours => ("unknown_capability", 403),
            Self::NotFound => ("unknown_capability", 404),
            Self::WrongMethod => ("method_not_allowed", 405),
            Self::Conflict | Self::InstallRequired => ("conflict", 409),
            Self::TooLarge => ("schema_validation_failed", 413),
            Self::Invalid | Self::Usage => ("schema_validation_failed", 422),
            Self::RateLimited => ("rate_limited", 429),
            Self::Unavailable | Self::Paused => ("source_unavailable", 503),
            Self::Transport => ("transport_error", 200),
        }
    }
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), reason: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message)
    }

    pub fn denied(reason: Option<&str>) -> Self {
        let reason = reason.map(|reason| format!(" Reason: {reason}")).unwrap_or_default();
        Self::new(Code::Denied, format!("The owner denied this call, so it did not run.{reason}"))
    }

    /// The wire's `detail.reason`, which also tells apart the codes that share a name there.
    pub fn reason_on_wire(&self) -> Option<String> {
        match self.code {
            Code::Denied => Some("denied".into()),
            Code::Expired => Some("expired".into()),
            Code::Paused => Some("paused".into()),
            Code::NoPassphrase => Some("no_passphrase".into()),
            Code::WrongProof => Some("wrong_proof".into()),
            Code::InstallRequired => Some(INSTALL_REQUIRED.into()),
            Code::Usage => Some("usage".into()),
            _ => json!(self.reason).as_str().map(String::from),
        }
    }

    pub fn to_wire(&self) -> ErrorBody {
        ErrorBody {
            detail: self.reason_on_wire().map(|reason| ErrorDetail { reason }),
            ..ErrorBody::new(self.code.on_wire().0, &self.message)
        }
    }
}

impl From<Failure> for Refusal {
    fn from(Failure { reason, message, .. }: Failure) -> Self {
        let code = match reason {
            Reason::InvalidInput => Code::Invalid,
            Reason::Unavailable => Code::Unavailable,
            _ => Code::Transport,
        };
        Self { code, message, reason: Some(reason) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ErrorReply {
    pub error: ErrorBody,
}

/// The fields after `detail` are only in the reply to a call.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErrorBody {
    pub code: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<ErrorDetail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_status_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_id: Option<String>,
    /// In a denial: the owner's reason, or null.
    #[serde(default, deserialize_with = "crate::some")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Option<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct ErrorDetail {
    pub reason: String,
}

impl ErrorBody {
    pub fn new(code: &str, message: &str) -> Self {
        Self { code: code.into(), message: message.into(), ..Self::default() }
    }

    pub fn detail_reason(&self) -> Option<&str> {
        self.detail.as_ref().map(|detail| detail.reason.as_str())
    }
}
