//! The settings of an MCP source.

use plexus_kit::prelude::*;

pub const COMMAND: &str = "command";
pub const ARGS: &str = "args";
pub const ENV: &str = "env";
pub const READ: &str = "read";
pub const WRITE: &str = "write";
pub const NETWORK: &str = "network";
pub const READ_TOOLS: &str = "readTools";

pub fn all() -> Vec<Setting> {
    use SettingType::*;
    let of = |key, help, shape| Setting::new(key, help, shape, OnChange::EndsGrants);
    let command = of(COMMAND, "The server's program: a full path, or a name on the PATH", Program);
    let reads = of(READ_TOOLS, "The tools that count as reads, and run unasked", Strings);
    vec![
        Setting { required: true, ..command },
        of(ARGS, "The program's arguments", Strings),
        of(ENV, "Variables for the server, each a text or a secret", Environment),
        of(READ, "Folders that the server may read", Folders),
        of(WRITE, "Folders that the server may read and change", Folders),
        of(NETWORK, "Let the server use the network, this machine's included", Flag),
        Setting { on_change: OnChange::EndsApprovals, ..reads },
    ]
}

pub fn read_tools(settings: &Settings) -> Vec<String> {
    setting(settings, READ_TOOLS)
}
