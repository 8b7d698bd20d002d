//! The launcher's settings, and the requests and replies between it and the worker.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_kit::{prelude::*, program::Program};
use plexus_protocol::limits::{FRAME_BYTES, MIB};

/// Closes any open link to the browser, opens another, and returns its [`LinkId`].
pub const CONNECT: &str = "connect";
/// Takes a [`SendRequest`].
pub const SEND: &str = "send";
/// Takes a [`LinkId`] and waits for messages, each followed by [`SEPARATOR`]. The launcher does not
/// parse them, so a malformed one affects no other. It fails once the link has closed.
pub const RECEIVE: &str = "receive";
/// Takes a [`LinkId`].
pub const DISCONNECT: &str = "disconnect";
/// Returns a `Condition`.
pub const CONDITION: &str = "condition";
/// Takes a host, and returns the proxy's last `ProxyFailure` for it, if any.
pub const PROXY_FAILURE: &str = "proxy-failure";
/// Releases everything, before the worker exits.
pub const CLOSE: &str = "close";

/// Ends each CDP message. JSON text never contains it.
pub const SEPARATOR: u8 = 0;
/// The limit for one message from the browser. The rest of a frame is left for its envelope.
pub const MESSAGE_BYTES: usize = FRAME_BYTES - MIB;
/// The code of the error that replaces a longer reply. Chrome's own are negative.
pub const TOO_LARGE: i64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BrowserMode {
    Launch,
    Attach,
    Extension,
}

#[derive(Serialize, Deserialize)]
pub struct RelaySettings {
    pub transport: TransportSettings,
    pub gateway_port: u16,
}

#[derive(Serialize, Deserialize)]
pub enum TransportSettings {
    Launch { chrome: ChromeSettings, is_open_web: bool },
    Attach(AttachSettings),
    Extension { state_folder: PathBuf },
}

#[derive(Serialize, Deserialize)]
pub struct ChromeSettings {
    pub program: Program,
    /// What to tell the owner if the program is missing.
    pub remedy: String,
    pub is_headless: bool,
    /// The variables that Chrome needs to open a window.
    pub desktop: BTreeMap<String, String>,
}

/// Where to look for the debugging port of the owner's Chrome.
#[derive(Clone, Serialize, Deserialize)]
pub struct AttachSettings {
    pub port: Option<u16>,
    /// The `DevToolsActivePort` files that a Chrome may have written.
    pub port_files: Vec<PathBuf>,
    pub gateway_port: u16,
}

/// Numbers the launcher's connections, so that a late request cannot reach a newer one.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkId(pub u64);

#[derive(Serialize, Deserialize)]
pub struct SendRequest {
    pub link: LinkId,
    pub command: CdpCommand,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CdpCommand {
    pub id: u32,
    pub method: String,
    pub params: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
}

/// The id of a reply that cannot be parsed whole. Chrome writes the id first.
pub fn reply_id(message: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct CdpReplyId {
        id: u32,
    }
    let Some(rest) = message.strip_prefix(br#"{"id":"#) else {
        return serde_json::from_slice(message).ok().map(|CdpReplyId { id }| id);
    };
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&rest[..digits]).ok()?.parse().ok()
}
