//! A vault on a disk that behaves as a Mac's does, which `fixtures/stand-ins/mac-disk.py` serves.

mod evicted;
mod letter_case;
mod prompts;

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::PathBuf,
    process::{Child, Command},
};

use crate::support::{namespace::rerun, *};

const EDIT: &str = "obsidian-edit.edit";
const MOVE: &str = "obsidian-edit.move";
const DELETE: &str = "obsidian-edit.delete";
const ALL: [&str; 8] =
    [VAULT_READ, VAULT_SEARCH, VAULT_FIND, VAULT_LINKS, EDIT, MOVE, DELETE, LIST];

struct MacDisk {
    server: Child,
    place: Place,
}

impl MacDisk {
    /// Runs the calling test again with mounts of its own, and only there calls `test`.
    fn with(notes: &[(&str, &str)], test: impl FnOnce(&Self, &mut Gateway)) {
        if rerun(Command::new("unshare").args(["--map-root-user", "--mount"])) {
            return;
        }
        let place = Place::new();
        for (path, text) in notes {
            place.write(&format!("files/Vault/{path}"), text);
        }
        place.write("mode", "");
        place.write("log", "");
        let mut python = Command::new("/usr/bin/python3");
        python.arg(in_repository("fixtures/stand-ins/mac-disk.py")).arg(place.root());
        let mut disk = Self { server: python.arg(place.folder("mount")).spawn().unwrap(), place };
        wait_until("the mount", || {
            let ended = disk.server.try_wait().unwrap();
            assert_eq!(ended, None, "the tests need /dev/fuse and python3-fusepy");
            disk.vault().exists()
        });

        let (own, vault) = (Place::new(), disk.vault());
        let workspace = own.path("workspace");
        let flags =
            ["--vault", vault.to_str().unwrap(), "--workspace", workspace.to_str().unwrap()];
        let mut gateway = Setup::default().start_in(own, &flags);
        let editing = json!({ "kind": "obsidian-edit", "route": { "vaultPath": vault } });
        gateway.owner().post("/sources", editing).ok();
        test(&disk, &mut gateway);
    }

    fn vault(&self) -> PathBuf {
        self.place.path("mount/Vault")
    }

    /// The file behind the mount.
    fn file(&self, path: &str) -> PathBuf {
        self.place.path("files/Vault").join(path)
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.file(path)).unwrap()
    }

    fn set_mode(&self, mode: &str) {
        fs::rename(self.place.write("next-mode", mode), self.place.path("mode")).unwrap();
    }

    fn evict(&self, paths: &[&str]) {
        for file in paths.iter().map(|path| self.file(path)) {
            let mode = file.metadata().unwrap().mode() | 0o1000;
            fs::set_permissions(file, PermissionsExt::from_mode(mode)).unwrap();
        }
    }

    /// The evicted files that have been opened since the last look.
    fn opened(&self) -> Vec<String> {
        let log = self.place.read("log");
        self.place.write("log", "");
        let paths = log.lines().filter_map(|line| line.strip_prefix("open Vault/"));
        let mut paths = Vec::from_iter(paths.map(String::from));
        paths.dedup();
        paths
    }
}

impl Drop for MacDisk {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
        let _ = Command::new("umount").arg("--lazy").arg(self.place.path("mount")).status();
    }
}

/// It needs no approval. `more` adds to the request that connects it.
fn agent(gateway: &Gateway, more: Value) -> Agent {
    let mut request = json!({ "agentId": "a", "capabilities": ALL, "standing": ALL });
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    gateway.agent_from(request)
}

fn read(agent: &Agent, path: &str) -> Reply {
    agent.invoke(VAULT_READ, json!({ "path": path }))
}

#[track_caller]
fn undo(gateway: &Gateway, audit_id: &Value) {
    let report = gateway.owner().post("/undo", json!({ "auditId": audit_id })).with_status(200);
    assert_eq!(report["results"][0]["status"], "undone", "{report}");
}
