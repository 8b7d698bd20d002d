//! Settings on made-up kinds, with a real state folder.

use std::{collections::BTreeMap, fs};

use plexus_policy::{Catalog, Source};
use plexus_protocol::{
    plan::{HostEnv, Plan, Prerequisite, Secret},
    sandbox::SandboxPolicy,
    source::{Fallback, OnChange, Registration, Setting, SettingType, SourceKind},
};
use serde_json::{Value, from_value, json};
use tempfile::TempDir;

use super::{edit::SourceEdit, folders::Protected, registry::Registry};
use crate::home::{Home, HomeLock};

const GATEWAY_PORT: u16 = 4000;

fn kinds() -> Vec<SourceKind> {
    let setting = |&(key, shape): &(&'static str, SettingType)| Setting {
        key,
        help: "",
        shape,
        required: false,
        on_change: OnChange::EndsGrants,
        variable: None,
    };
    let kind = |name, registration, settings: &[_], fallbacks| SourceKind {
        name,
        label: name,
        registration,
        capabilities: vec![],
        validators: vec![],
        discovery: None,
        skills: vec![],
        settings: settings.iter().map(setting).collect(),
        fallbacks,
        plan: |settings, host| Plan {
            config: json!(host.secrets.values().map(Secret::expose).collect::<Vec<_>>()),
            sandbox: SandboxPolicy {
                ports: Vec::from_iter(settings.contains_key("baseUrl").then_some(5000)),
                ..SandboxPolicy::default()
            },
            ..Plan::default()
        },
    };
    let (folder, secret) = (("dir", SettingType::Folder), ("secretRef", SettingType::Secret));
    let url = ("baseUrl", SettingType::LoopbackUrl { default: "https://127.0.0.1:5000" });
    let tool = [folder, secret, ("env", SettingType::Variables), ("args", SettingType::Strings)];
    vec![
        kind(
            "tool",
            Registration::BuiltIn,
            &tool,
            &[Fallback { key: "dir", source: "files", from: "dir" }],
        ),
        kind("files", Registration::BuiltIn, &[folder], &[]),
        kind("api", Registration::Managed { default_id: "api" }, &[url, secret], &[]),
    ]
}

struct CatalogFixture {
    registry: Registry,
    catalog: Catalog,
    home: Home,
    _lock: HomeLock,
    folder: TempDir,
}

fn open(home: &Home, gateway_port: u16) -> (Registry, Catalog) {
    let protected = Protected { state: home.path().into(), scratch: home.file("scratch") };
    let host = HostEnv { gateway_port, ..HostEnv::default() };
    Registry::open(home, kinds(), host, protected, &BTreeMap::new()).unwrap()
}

impl CatalogFixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (home, _lock) = Home::claim(&folder.path().join("state")).unwrap();
        let (registry, catalog) = open(&home, GATEWAY_PORT);
        Self { registry, catalog, home, _lock, folder }
    }

    fn set(&mut self, kind: &str, changes: Value) -> Result<(), String> {
        let mut edit =
            SourceEdit::Preset { kind: kind.into(), changes: from_value(changes).unwrap() };
        let secrets = edit.take_secrets()?;
        let edited = edit.applied_to(&self.catalog, &self.registry, &secrets);
        let (_, catalog) = edited.map_err(|refusal| refusal.message)?;
        self.registry.save(&catalog, &secrets).map_err(|refusal| refusal.message)?;
        self.catalog = catalog;
        Ok(())
    }

    fn source(&self, id: &str) -> &Source {
        self.catalog.source(id).unwrap()
    }
}

fn key(name: &str, value: &str) -> Value {
    json!({ "secretRef": { "name": name, "value": value } })
}

#[test]
fn a_source_gets_only_the_secret_that_it_names_and_its_digest_follows_the_value() {
    let mut fixture = CatalogFixture::new();
    fixture.set("api", key("first", "one")).unwrap();
    let settings_digest = fixture.source("api").settings_digest;
    fixture.set("tool", key("second", "two")).unwrap();
    assert_eq!(fixture.source("api").plan.config, json!(["one"]));
    assert_eq!(fixture.source("tool").plan.config, json!(["two"]));
    assert_eq!(fixture.source("files").plan.config, json!([]));
    assert_eq!(
        open(&fixture.home, GATEWAY_PORT).1.source("api").unwrap().settings_digest,
        settings_digest
    );

    fixture.set("tool", key("first", "one")).unwrap();
    assert_eq!(fixture.source("api").settings_digest, settings_digest);
    fixture.set("tool", key("first", "three")).unwrap();
    assert_eq!(fixture.source("api").plan.config, json!(["three"]));
    assert_ne!(fixture.source("api").settings_digest.target, settings_digest.target);

    let mut elsewhere = CatalogFixture::new();
    elsewhere.set("api", key("first", "one")).unwrap();
    assert_ne!(
        elsewhere.source("api").settings_digest.target,
        settings_digest.target,
        "the digest has no salt"
    );
}

#[test]
fn a_secret_is_put_back_if_its_source_cannot_be_saved() {
    let mut fixture = CatalogFixture::new();
    fixture.set("tool", key("old", "kept")).unwrap();
    fs::write(fixture.home.file("sources.json"), "edited").unwrap();
    for name in ["old", "new"] {
        assert!(fixture.set("api", key(name, "lost")).unwrap_err().contains("was edited"));
    }
    assert_eq!(fs::read_to_string(fixture.home.file("secrets/old")).unwrap(), "kept");
    assert!(!fixture.home.file("secrets/new").exists());
}

#[test]
fn an_unset_setting_follows_its_fallback() {
    let mut fixture = CatalogFixture::new();
    let [first, second] = ["first", "second"].map(|name| {
        fs::create_dir(fixture.folder.path().join(name)).unwrap();
        json!({ "dir": fixture.folder.path().join(name).canonicalize().unwrap() })
    });
    let unset = fixture.source("tool").settings_digest;
    fixture.set("files", first.clone()).unwrap();
    assert_eq!(json!(fixture.source("tool").settings), first);
    assert_ne!(fixture.source("tool").settings_digest.target, unset.target);
    fixture.set("tool", second.clone()).unwrap();
    assert_eq!(json!(fixture.source("tool").settings), second);
    fixture.set("tool", json!({ "dir": null })).unwrap();
    assert_eq!(json!(fixture.source("tool").settings), first);
    fixture.set("files", json!({ "dir": null })).unwrap();
    assert_eq!(fixture.source("tool").settings_digest, unset);
}

#[test]
fn a_bad_value_is_refused_with_its_cause_and_never_quoted() {
    let mut fixture = CatalogFixture::new();
    for (kind, changes, cause) in [
        ("api", json!({ "baseUrl": "http://localhost:4000" }), "gateway's own"),
        ("api", json!({ "baseUrl": "http://hush@localhost" }), "user name"),
        ("api", json!({ "secretRef": "../hush" }), "must name a secret"),
        ("api", key(".salt", "hush"), "secret's name"),
        ("api", key("name", ""), "not empty"),
        ("files", key("name", "hush"), "no setting"),
        ("tool", json!({ "env": ["A=hush"] }), "an object"),
        ("tool", json!({ "env": { "A=hush": "" } }), "a name is"),
        ("tool", json!({ "env": { "A": "hush\0" } }), "NUL"),
        ("tool", json!({ "args": "hush" }), "a list"),
        ("tool", json!({ "args": [1] }), "must be text"),
        ("tool", json!({ "args": ["hush".repeat(20_000)] }), "64 KiB"),
    ] {
        let message = fixture.set(kind, changes).unwrap_err();
        assert!(message.contains(cause) && !message.contains("hush"), "{message}");
    }
    assert!(!fixture.home.file("secrets").exists());
}

#[test]
fn the_audit_gets_the_names_of_variables_alone() {
    let mut fixture = CatalogFixture::new();
    fixture.set("tool", json!({ "env": { "TOKEN": "hush" }, "args": ["-m"] })).unwrap();
    let audited = json!({ "env": { "TOKEN": "[withheld]" }, "args": ["-m"] });
    assert_eq!(json!(fixture.source("tool").redacted(&fixture.source("tool").settings)), audited);
}

#[test]
fn a_source_on_the_port_that_the_gateway_has_moved_to_is_unavailable() {
    let mut fixture = CatalogFixture::new();
    fixture.set("api", json!({})).unwrap();
    assert_eq!(fixture.source("api").settings["baseUrl"], "https://127.0.0.1:5000");
    assert_eq!(fixture.source("api").plan.prerequisites, []);
    let (_, moved) = open(&fixture.home, 5000);
    let prerequisites = &moved.source("api").unwrap().plan.prerequisites;
    assert!(matches!(prerequisites[..], [Prerequisite::Unmet { .. }]));
}
