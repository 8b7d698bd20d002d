//! Sources that the owner signs in to, in a browser.
//!
//! The gateway runs each step in a temporary worker, whose plan is made with
//! [`is_signing_in`](crate::plan::HostEnv::is_signing_in). The source's launcher keeps the login in
//! the plan's [`login`](crate::plan::Plan::login) folder. The gateway reads nothing there: it only
//! looks for [`NEEDED_FILE`], and deletes the folder once no plan names it.

use serde::{Deserialize, Serialize};

use crate::codec::Json;

/// In the state folder. No secret's name starts with a dot.
pub const LOGINS_FOLDER: &str = "secrets/.logins";
/// It exists in a login's folder while the source waits for the owner to sign in.
pub const NEEDED_FILE: &str = "needed";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SignInStep {
    /// The browser must come back to `redirect_uri`, with `state` in its query.
    Begin { redirect_uri: String, state: String },
    /// `query` is the one that the browser came back with.
    Finish { pending: Json, query: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SignInReply {
    /// The owner opens `url`. `pending` holds secrets, and is only for the next step.
    Begun {
        url: String,
        pending: Json,
    },
    Finished,
}
