use plexus_protocol::{
    capability::{Capability, Verb},
    plan::Prerequisite,
    source::SettingType,
};

use super::*;

fn capability(kind_name: &str, name: &str) -> Capability {
    kind(kind_name).capabilities.into_iter().find(|each| each.name == name).unwrap()
}

fn validate(name: &str, input: &Value) -> Result<(), Failure> {
    let kind = kind(if name.starts_with("vault.") { "obsidian-fs" } else { "workspace" });
    let index = kind.capabilities.iter().position(|each| each.name == name).unwrap();
    kind.validators[index](input)
}

#[test]
fn every_capability_is_documented_and_has_plain_schemas() {
    for kind in crate::kinds() {
        for capability in &kind.capabilities {
            let id = format!("{}.{}", kind.name, capability.name);
            let properties = capability.input_schema["properties"].as_object().unwrap();
            for (name, property) in properties {
                assert!(property["description"].is_string(), "{id} does not describe {name}");
                assert!(property["type"].is_string(), "{id} has no plain type for {name}");
            }
            let path = capability.path_input.iter().filter(|_| capability.several_paths.is_none());
            for name in path.chain(&capability.private_inputs) {
                assert!(properties.contains_key(name), "{id} has no input {name}");
            }
            assert!(!capability.input_schema.to_string().contains("\"null\""), "{id} takes a null");
            let schemas = format!("{}{}", capability.input_schema, capability.output_schema);
            for noise in ["$ref", "$schema", "$defs", "uint", "x-clamp", "\\n"] {
                assert!(!schemas.contains(noise), "{id} has {noise} in {schemas}");
            }
            let mention = format!("`{{source}}.{}`", capability.name);
            assert!(kind.skills.iter().any(|skill| skill.markdown.contains(&mention)), "{id}");
        }
    }
}

#[test]
fn inputs_keep_their_declared_order() {
    for (kind, name, expected) in [
        (
            "obsidian-fs",
            "vault.read",
            &["path", "startLine", "maxLines", "charset", "heading", "cursor"][..],
        ),
        ("obsidian-fs", "vault.search", &["query", "limit"]),
        ("workspace-dir", "write", &["path", "content", "encoding", "ifVersion"]),
    ] {
        let schema = capability(kind, name).input_schema;
        assert_eq!(Vec::from_iter(schema["properties"].as_object().unwrap().keys()), expected);
    }
}

#[test]
fn a_limit_tells_its_default_and_its_clamp() {
    let schema = capability("obsidian-fs", "vault.search").input_schema;
    let description = "The most files to return. Capped at 100.";
    let limit =
        json!({ "type": "integer", "minimum": 1, "default": 20, "description": description });
    assert_eq!(schema["properties"]["limit"], limit);
    assert_eq!(schema["required"], json!(["query"]));
}

#[test]
fn bad_input_is_refused_by_the_name_of_its_field() {
    for (name, input, expected) in [
        ("write", json!({ "path": "a" }), "`content` is required"),
        ("write", json!({ "path": "a", "content": null }), "`content` is required"),
        ("write", json!({ "path": "a", "content": "", "dryRun": true }), "`dryRun` is unknown"),
        ("write", json!({ "path": "a", "content": "", "dryRun": null }), "`dryRun` is unknown"),
        ("write", json!({ "path": "a", "content": [] }), "`content` must be a string"),
        ("write", json!(["a", "text"]), "object. This capability takes `path`, `content`"),
        ("write", json!({ "path": "", "content": "" }), "`path` must name a file"),
        ("write", json!({ "path": "./", "content": "" }), "`path` must name a file"),
        ("write", json!({ "path": "notes/", "content": "" }), "`path` must name a file"),
        ("write", json!({ "path": "a".repeat(256), "content": "" }), "limit of 255"),
        ("write", json!({ "path": "a/".repeat(65) + "a", "content": "" }), "limit of 64"),
        ("list", json!([]), "must be a JSON object"),
        ("list", json!("a"), "must be a JSON object"),
        ("list", json!({ "path": "a\0" }), "`path` is refused"),
        ("read", json!({ "path": "." }), "`path` must name a file"),
        ("read", json!({ "path": 1 }), "`path` must be a string"),
        ("read", json!({ "path": "a", "startLine": 0 }), "`startLine` must be a whole number"),
        ("read", json!({ "path": "a", "maxLines": -1 }), "`maxLines` must be a whole number"),
        ("vault.search", json!({ "query": " \n" }), "`query` must not be empty"),
        ("vault.search", json!({ "query": "a", "limit": 1.5 }), "`limit` must be a whole number"),
        ("vault.search", json!({ "query": "a", "limit": "5" }), "`limit` must be a whole number"),
    ] {
        let failure = validate(name, &input).unwrap_err();
        assert_eq!(failure.reason, Reason::InvalidInput, "{input}");
        assert!(failure.message.contains(expected), "{input}: {failure}");
    }
}

#[test]
fn a_refusal_does_not_quote_a_private_value() {
    let failure = validate("write", &json!({ "path": "a", "content": 482_913 })).unwrap_err();
    assert_eq!(failure.message, "The field `content` must be a string.");
    assert_eq!(capability("workspace", "write").private_inputs, ["content"]);
}

#[test]
fn null_counts_as_absent() {
    assert_eq!(validate("vault.read", &json!({ "path": null, "startLine": null })), Ok(()));
    assert_eq!(validate("vault.search", &json!({ "query": "a", "limit": null })), Ok(()));
}

#[test]
fn a_path_that_plainly_escapes_is_refused_before_any_io() {
    for (name, input) in [
        ("write", json!({ "path": "../a", "content": "" })),
        ("read", json!({ "path": "/a" })),
        ("list", json!({ "path": "a/../.." })),
        ("vault.read", json!({ "path": ".obsidian/app.json" })),
        ("vault.read", json!({ "path": "a/.git" })),
        ("vault.read", json!({ "path": "\u{200c}.obsidian/app.json" })),
    ] {
        let failure = validate(name, &input).unwrap_err();
        assert_eq!(failure.reason, Reason::PathConfinement, "{input}");
        assert!(failure.message.contains("`path`"), "{failure}");
    }
}

#[test]
fn the_vault_has_no_way_to_write() {
    let vault = kind("obsidian-fs");
    let settings = Settings::from_iter([("vaultPath".into(), json!("/vault"))]);
    let sandbox = (vault.plan)(&settings, &HostEnv::default()).sandbox;
    assert_eq!((sandbox.read, sandbox.write), (vec!["/vault".into()], vec![]));
    assert!(vault.capabilities.iter().all(|capability| capability.verb == Verb::Read));
    assert_eq!(FolderFixture::vault().write("a.md", "").unwrap_err().reason, Reason::Internal);
}

/// The probe is what keeps a folder from a variable away from the state folder.
#[test]
fn every_folder_of_every_kind_is_probed() {
    let mut unprobed = Vec::new();
    for kind in crate::kinds() {
        for setting in kind.settings.iter() {
            let value = match setting.shape {
                SettingType::Folder => json!("/chosen"),
                SettingType::Folders => json!(["/chosen"]),
                _ => continue,
            };
            let settings = [(setting.key.into(), value), ("command".into(), json!("/server"))];
            let plan = (kind.plan)(&Settings::from_iter(settings), &HostEnv::default());
            let is_it = |each| matches!(each, Prerequisite::Folder { path, .. } | Prerequisite::FolderIfPresent { path, .. } if path == *"/chosen");
            if !plan.prerequisites.into_iter().any(is_it) {
                unprobed.push(format!("{} {}", kind.name, setting.key));
            }
        }
    }
    // That one is only compared with other paths. It has no variable, and no worker opens it.
    assert_eq!(unprobed, ["obsidian-rest vaultPath"]);
}

#[test]
fn a_workspace_without_a_folder_says_how_to_set_one_and_does_not_open() {
    let plan = (kind("workspace").plan)(&Settings::new(), &HostEnv::default());
    let [Prerequisite::Unmet { remedy }] = plan.prerequisites.as_slice() else {
        panic!("{plan:?}")
    };
    assert!(remedy.contains("`plexus source reconfigure workspace --authorized-dir DIR`"));
    assert_eq!(plan.sandbox.paths().count(), 0);
    let opening = SourceInit {
        kind: "workspace".into(),
        config: plan.config,
        scratch: PathBuf::new(),
        launcher: None,
    };
    assert_eq!(crate::open(opening).err().unwrap().reason, Reason::Unavailable);
}

#[test]
fn a_cancelled_call_changes_nothing() {
    let (folder, cancel) = (FolderFixture::new("workspace-dir", "root"), Cancel::default());
    cancel.set();
    let failure = folder.source.call(&folder.approved("a", "text"), &cancel).unwrap_err();
    assert_eq!(failure.reason, Reason::Cancelled);
    assert!(!folder.root.join("a").exists());
}
