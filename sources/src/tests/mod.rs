//! The file sources on a real disk, driven as the gateway and a worker drive them.

mod confinement;
mod declarations;
mod listing;
mod random_trees;
mod reading;
mod reference;
mod searching;
mod writing;

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering},
};

use plexus_protocol::{
    call::{Call, CallConstraints, RunningSource, SourceInit},
    cancel::Cancel,
    codec::Json,
    failure::{Failure, Reason},
    history::Intent,
    path::RelativePath,
    plan::{HostEnv, Plan},
    preview::PreviewOutcome,
    source::{Settings, SourceKind},
};
use serde_json::{Value, json};
use tempfile::TempDir;

fn new_audit_id() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("evt_{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn kind(name: &str) -> SourceKind {
    crate::kinds().into_iter().find(|kind| kind.name == name).unwrap()
}

/// A source on the folder `root`, which has `outside/secret.md` beside it.
struct FolderFixture {
    source: Box<dyn RunningSource>,
    root: PathBuf,
    outside: PathBuf,
    bounds: CallConstraints,
    home: TempDir,
    _state: TempDir,
}

impl FolderFixture {
    fn vault() -> Self {
        Self::new("obsidian-fs", "root")
    }

    fn workspace() -> Self {
        Self::new("workspace", "root")
    }

    fn new(kind_name: &str, root_name: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let real = home.path().canonicalize().unwrap();
        let (root, outside) = (real.join(root_name), real.join("outside"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("secret.md"), "secret").unwrap();
        let kind = kind(kind_name);
        let settings = Settings::from_iter([(kind.settings[0].key.into(), json!(root))]);
        let state = tempfile::tempdir().unwrap();
        let host = HostEnv { history_stem: state.path().join("history"), ..HostEnv::default() };
        let Plan { config, history, .. } = (kind.plan)(&settings, &host);
        history.iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let opening = SourceInit {
            kind: kind_name.into(),
            config,
            scratch: real.join("scratch"),
            launcher: None,
        };
        Self {
            source: crate::open(opening).unwrap(),
            root,
            outside,
            bounds: CallConstraints::default(),
            home,
            _state: state,
        }
    }

    fn bound_to(&mut self, lists: &[&[&str]]) {
        let parse = |list: &&[&str]| list.iter().map(|p| RelativePath::parse(p).unwrap()).collect();
        self.bounds =
            CallConstraints { paths: lists.iter().map(parse).collect(), ..Default::default() };
    }

    fn make_parents(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.make_parents(path), bytes).unwrap();
    }

    fn put_sized(&self, path: &str, bytes: usize) {
        fs::File::create(self.make_parents(path)).unwrap().set_len(bytes as u64).unwrap();
    }

    fn link(&self, path: &str, target: impl AsRef<Path>) {
        symlink(target, self.make_parents(path)).unwrap();
    }

    fn fifo(&self, path: &str) {
        nix::unistd::mkfifo(&self.make_parents(path), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }

    fn on_disk(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn request(&self, capability: &str, input: &Value) -> Call {
        Call {
            bounds: self.bounds.clone(),
            intent: Some(Intent { audit_id: new_audit_id(), agent: "agent".into() }.into()),
            ..Call::new(capability, "agent", Json::from(input))
        }
    }

    /// Every reply of every test is also checked for the host's path.
    fn send(&self, call: &Call) -> Result<Value, Failure> {
        let result = self.source.call(call, &Cancel::default()).map(|output| output.value.0);
        let seen = result.as_deref().unwrap_or_else(|failure| failure.message.as_bytes());
        let home = self.home.path().file_name().unwrap().as_encoded_bytes();
        assert!(memchr::memmem::find(seen, home).is_none(), "a host path was shown");
        result.map(|json| serde_json::from_slice(&json).unwrap())
    }

    fn call(&self, capability: &str, input: Value) -> Result<Value, Failure> {
        self.send(&self.request(capability, &input))
    }

    #[track_caller]
    fn refusal(&self, capability: &str, input: Value) -> Reason {
        self.call(capability, input).unwrap_err().reason
    }

    fn read(&self, path: &str) -> Result<Value, Failure> {
        self.call("read", json!({ "path": path }))
    }

    fn write(&self, path: &str, content: &str) -> Result<Value, Failure> {
        self.call("write", json!({ "path": path, "content": content }))
    }

    fn preview(&self, path: &str, content: &str) -> Result<PreviewOutcome, Failure> {
        let call = self.request("write", &json!({ "path": path, "content": content }));
        self.source.preview(&call, &Cancel::default())
    }

    /// The write as it arrives once the owner has approved its preview.
    fn approved(&self, path: &str, content: &str) -> Call {
        let fingerprint = self.preview(path, content).unwrap().fingerprint;
        Call { fingerprint, ..self.request("write", &json!({ "path": path, "content": content })) }
    }

    fn search(&self, query: &str) -> Value {
        self.call("vault.search", json!({ "query": query })).unwrap()
    }
}

/// The `relativePath` of each row.
fn paths(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["relativePath"].as_str().unwrap()).collect()
}
