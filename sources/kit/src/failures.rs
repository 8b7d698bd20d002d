//! The failures that any source may need.

use plexus_protocol::{
    failure::{Failure, Reason},
    preview::CANNOT_RUN_YET,
};

/// A bug in Plexus itself, which neither the agent nor the owner can fix.
pub fn internal(message: impl Into<String>) -> Failure {
    Failure::new(Reason::Internal, message)
}

pub fn unavailable(message: impl Into<String>) -> Failure {
    Failure::new(Reason::Unavailable, message)
}

pub fn cancelled() -> Failure {
    Failure::new(Reason::Cancelled, "The call was cancelled.")
}

/// The preview's warning if the call names a `thing` that the app lacks. The owner may create it
/// before approving, so the preview does not fail.
pub fn lookup_warning<T>(thing: &str, lookup: Result<T, Failure>) -> Option<String> {
    let problem = match lookup.err()?.reason {
        Reason::NotFound => format!("no {thing} has"),
        Reason::Ambiguous => format!("more than one {thing} has"),
        _ => return None,
    };
    Some(format!("{CANNOT_RUN_YET}: {problem} that name."))
}

/// Refuses a name that fits several things, and lists the first few. `advice` follows their number:
/// "notes have that title. Pass one of these as `id`".
pub fn ambiguous(advice: &str, choices: impl ExactSizeIterator<Item = String>) -> Failure {
    const MAX_CHOICES: usize = 10;
    let count = choices.len();
    let choices = choices.take(MAX_CHOICES).collect::<Vec<_>>().join(", ");
    Failure::new(Reason::Ambiguous, format!("{count} {advice}: {choices}."))
}
