//! The failures that any source may need.

use plexus_protocol::failure::{Failure, Reason};

/// A fault in Plexus itself, which neither the agent nor the owner can cure.
pub fn internal(message: impl Into<String>) -> Failure {
    Failure::new(Reason::Internal, message)
}

pub fn unavailable(message: impl Into<String>) -> Failure {
    Failure::new(Reason::Unavailable, message)
}
