//! The settings of a remote server's worker and launcher, and the operations between the two.

use std::{path::PathBuf, time::Duration};

use plexus_kit::ca_bundle::CaBundle;
use plexus_protocol::{network::ProxyFailure, server_url::ServerUrl};
use serde::{Deserialize, Serialize};

/// Connects to a [`Target`]. The reply is a [`Connected`].
pub const CONNECT: &str = "connect";
/// The data is a connection's id in four bytes, and then what to send.
pub const WRITE: &str = "write";
/// Takes a [`ReadRequest`]. The reply is the next bytes, and none at the end.
pub const READ: &str = "read";
/// Takes a connection's id.
pub const CLOSE: &str = "close";
/// The reply is the PEM of the trusted authorities.
pub const AUTHORITIES: &str = "authorities";
/// The reply is a [`StoredLogin`].
pub const LOAD: &str = "load";
/// Takes a [`LoginFile`], and answers once it is on disk.
pub const SAVE: &str = "save";
/// Takes the text that says why a sign-in is needed, or `null` if none is.
pub const SET_NEEDED: &str = "set-needed";
/// Takes or releases the lock that the source's workers hold while they change its login.
pub const SET_LOCKED: &str = "set-locked";

#[derive(Serialize, Deserialize)]
pub struct RemoteConfig {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub client_id: Option<String>,
    pub has_login: bool,
    pub is_signing_in: bool,
}

#[derive(Serialize, Deserialize)]
pub struct RemoteLauncherSettings {
    pub server: Target,
    pub gateway_port: u16,
    pub authorities: CaBundle,
    pub login: Option<PathBuf>,
    pub is_signing_in: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub host: String,
    pub port: u16,
}

impl Target {
    pub fn of(url: &ServerUrl) -> Self {
        Self { host: url.host().into(), port: url.port() }
    }
}

pub type Connected = Result<u32, ProxyFailure>;

#[derive(Serialize, Deserialize)]
pub struct ReadRequest {
    pub id: u32,
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoginFile {
    /// The only other host that the source's worker may reach. Only a sign-in can change it.
    pub token_host: Target,
    /// The launcher does not parse this.
    pub tokens: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct StoredLogin {
    pub tokens: Option<String>,
    pub needed: Option<String>,
}
