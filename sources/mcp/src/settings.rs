//! The settings of an MCP source.

use plexus_kit::{fence::JailNetwork, prelude::*};
use plexus_protocol::network::NETWORK_KEY;

pub const COMMAND: &str = "command";
pub const ARGS: &str = "args";
pub const ENV: &str = "env";
pub const READ: &str = "read";
pub const WRITE: &str = "write";
pub const URL: &str = "url";
pub const HEADERS: &str = "headers";
pub const CLIENT_ID: &str = "clientId";
pub const READ_TOOLS: &str = "readTools";

pub fn all() -> Vec<Setting> {
    use SettingType::*;
    let of = |key, help, shape| Setting::new(key, help, shape, OnChange::EndsGrants);
    let command = of(COMMAND, "The server's program: a full path, or a name on the PATH", Program);
    let reads = of(READ_TOOLS, "The tools that count as reads, and run unasked", Strings);
    vec![
        command,
        of(ARGS, "The program's arguments", Strings),
        of(ENV, "Variables for the server, each a text or a secret", Environment),
        of(READ, "Folders that the server may read", Folders),
        of(WRITE, "Folders that the server may read and change", Folders),
        plexus_kit::fence::DOMAINS_SETTING,
        of(NETWORK_KEY, "Let the server use the whole network, this machine's included", Flag),
        of(URL, "The address of a remote server, in place of a program", ServerUrl),
        of(HEADERS, "Headers for a remote server, each a text or a secret", Headers),
        of(CLIENT_ID, "The OAuth client id, for a server with which Plexus cannot register", Text),
        Setting { on_change: OnChange::EndsApprovals, ..reads },
    ]
}

/// Whether the server is remote, or its jail lets it reach any host.
pub fn reaches_network(settings: &Settings) -> bool {
    !setting::<String>(settings, URL).is_empty()
        || JailNetwork::of(settings, &HostEnv::default()).reaches_anything()
}

pub fn read_tools(settings: &Settings) -> Vec<String> {
    setting(settings, READ_TOOLS)
}
