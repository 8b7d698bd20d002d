//! Agents change notes and files, and the owner takes the changes back.

mod batches;
mod cards;
mod exclusions;
mod history;
mod limits;
mod look_alikes;
mod moves;
mod slips;
mod text;
mod undo;

use std::{collections::BTreeMap, fs, path::Path};

use crate::support::*;

const SOURCE: &str = "obsidian-edit";
const OPS: [&str; 8] =
    ["edit", "append", "daily", "create", "properties", "move", "delete", "batch"];

/// A gateway whose sources `obsidian` and `obsidian-edit` have a vault of the test's own.
struct Vault {
    gateway: Gateway,
}

impl Vault {
    fn with(notes: &[(&str, &str)]) -> Self {
        Self::start(Setup::default(), notes)
    }

    fn start(setup: Setup, notes: &[(&str, &str)]) -> Self {
        let place = Place::new();
        let (notes_folder, workspace) = (place.folder("notes"), place.path("workspace"));
        let flags =
            ["--vault", notes_folder.to_str().unwrap(), "--workspace", workspace.to_str().unwrap()];
        let vault = Self { gateway: setup.start_in(place, &flags) };
        notes.iter().for_each(|(path, text)| vault.put(path, text));
        let source = json!({ "kind": SOURCE, "route": { "vaultPath": notes_folder } });
        vault.owner().post("/sources", source).ok();
        vault
    }

    fn owner(&self) -> Owner {
        self.gateway.owner()
    }

    /// It reads freely, and asks for each change.
    fn asking(&self) -> Agent {
        self.agent(json!({}))
    }

    fn trusted(&self) -> Agent {
        self.agent(json!({ "standing": all_ids() }))
    }

    /// `more` overrides parts of the request that connects it.
    fn agent(&self, more: Value) -> Agent {
        let mut request = json!({ "agentId": "a", "capabilities": all_ids() });
        request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        self.gateway.agent_from(request)
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        self.gateway.place.write(&format!("notes/{path}"), content);
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        self.gateway.place.path("notes").join(path)
    }

    #[track_caller]
    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn snapshot(&self) -> Snapshot {
        snapshot(&self.path(""))
    }

    fn changes(&self, query: &str) -> Value {
        self.owner().get(&format!("/changes?{query}")).ok()["changes"].take()
    }

    /// The report, whether or not all was undone.
    #[track_caller]
    fn try_undo(&self, audit_id: &Value) -> Value {
        self.owner().post("/undo", json!({ "auditId": audit_id })).with_status(200)
    }

    /// Returns the id of the undo.
    #[track_caller]
    fn undo(&self, audit_id: &Value) -> Value {
        let mut report = self.try_undo(audit_id);
        assert_eq!(report["results"][0]["status"], "undone", "{report}");
        report["auditId"].take()
    }
}

fn id(op: &str) -> String {
    format!("{SOURCE}.{op}")
}

fn all_ids() -> Vec<String> {
    OPS.map(id).into_iter().chain([VAULT_READ.into()]).collect()
}

fn call(agent: &Agent, op: &str, input: Value) -> Reply {
    agent.invoke(&id(op), input)
}

/// Makes a change that must succeed, and returns its audit id.
#[track_caller]
fn change(agent: &Agent, op: &str, input: Value) -> Value {
    call(agent, op, input).ok()["auditId"].take()
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old": old, "new": new })
}

fn from_to(from: &str, to: &str) -> Value {
    json!({ "from": from, "to": to })
}

fn at(path: &str) -> Value {
    json!({ "path": path })
}

pub fn batch<const N: usize>(changes: [(&str, Value); N]) -> Value {
    let with_op = |(op, mut input): (&str, Value)| {
        input["op"] = op.into();
        input
    };
    json!({ "changes": Vec::from(changes.map(with_op)) })
}

/// Each file's bytes by its path. A folder has none.
type Snapshot = BTreeMap<String, Option<Vec<u8>>>;

fn snapshot(folder: &Path) -> Snapshot {
    let mut found = Snapshot::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            let inside = snapshot(&entry.path()).into_iter();
            found.extend(inside.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        }
        found.insert(name, fs::read(entry.path()).ok());
    }
    found
}
