//! A throwaway home with a vault, a workspace and the gateway's state.

use std::{
    env, fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpSocket;

use crate::{Result, gateway::Gateway, vault};

pub struct Place {
    folder: TempDir,
    /// Bound and never listening, so it refuses as a closed Obsidian does.
    closed_app: TcpSocket,
}

impl Place {
    pub fn new() -> Result<Self> {
        // The system's temporary folder may be in memory, which would flatter the audit.
        let folder = tempfile::Builder::new()
            .prefix("benchmark")
            .tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR")).canonicalize()?)?;
        let place = Self { folder, closed_app: TcpSocket::new_v4()? };
        place.closed_app.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        for name in ["home", "vault/.obsidian", "vault/Inbox", "workspace/Inbox", "shelf"] {
            fs::create_dir_all(place.path(name))?;
        }
        for root in ["vault", "workspace"] {
            fs::write(place.path(root).join(vault::NOTE_PATH), &*vault::NOTE)?;
        }
        Ok(place)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn plexus(&self) -> Command {
        let mut command = Command::new(&crate::ARGS.binary);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.path("home")).env("PLEXUS_HOME", self.path("state"));
        command
    }

    /// Adds a source of each kind that is not there from the start, and an agent. Returns its PAT.
    pub fn furnish(&self) -> Result<String> {
        let gateway = Gateway::start(self)?;
        let (owner, shelf) = (&gateway.owner, self.path("shelf"));
        self.add_rest_vault(&gateway, "rest")?;
        let server = json!({ "command": filesystem_server(), "args": [shelf], "read": [shelf] });
        for source in [
            json!({ "id": "shelf", "kind": "workspace-dir", "route": { "path": shelf } }),
            json!({ "id": "files", "kind": "mcp", "route": server }),
        ] {
            owner.post("/sources", &source)?;
        }
        gateway.enroll("reader")
    }

    pub fn add_rest_vault(&self, Gateway { owner, .. }: &Gateway, id: &str) -> Result {
        owner.post("/secrets/rest-key", &json!({ "value": "a key that opens nothing" }))?;
        let route = json!({ "baseUrl": format!("https://{}", self.closed_app.local_addr()?) });
        let source =
            json!({ "id": id, "kind": "obsidian-rest", "route": route, "secretRef": "rest-key" });
        owner.post("/sources", &source).map(drop)
    }
}

pub fn filesystem_server() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("node_modules/.bin/mcp-server-filesystem")
}
