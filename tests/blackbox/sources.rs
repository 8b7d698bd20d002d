//! The life cycle of sources and their folders, live with no restart.

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::support::*;

fn folder_source(id: &str, path: &Path) -> Value {
    json!({ "id": id, "kind": "workspace-dir", "route": { "path": path } })
}

#[test]
fn a_managed_source_is_added_disabled_enabled_and_removed() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    place.write("papers/a.txt", "a paper");
    symlink("papers", place.path("link")).unwrap();
    let added = owner.post("/sources", folder_source("papers", &place.path("link"))).ok();
    assert_eq!(added["source"]["route"]["path"], json!(place.path("papers")));
    for id in ["papers.list", "papers.read", "papers.write"] {
        assert!(added["registered"].items().contains(&json!(id)), "{added}");
        assert!(owner.health("papers")["capabilities"].items().contains(&json!(id)));
    }
    let saved: Value = serde_json::from_str(&place.read("state/sources.json")).unwrap();
    assert_eq!((&saved["version"], saved["sources"].items().len()), (&json!(1), 2));
    assert_eq!(saved["sources"].find("id", "papers")["route"], added["source"]["route"]);

    let agent = gateway.agent("a", &["papers.read"]);
    let read = || agent.invoke("papers.read", json!({ "path": "a.txt" }));
    assert_eq!(read().output()["content"], "a paper");

    let worker = owner.worker("papers");
    owner.post("/sources/papers/disable", json!({})).ok();
    read().refused(404, "unknown_capability");
    worker.wait_until_gone();
    owner.wait_for_health("papers", |health| health["worker"]["state"] == "disabled");
    owner.post("/sources/papers/enable", json!({})).ok();
    read().output();

    let worker = owner.worker("papers");
    owner.send("DELETE", "/sources/papers", "").ok();
    read().refused(404, "unknown_capability");
    worker.wait_until_gone();
    assert_eq!(owner.get("/sources").ok()["sources"].column("id"), ["obsidian"]);
    assert_eq!(place.read("papers/a.txt"), "a paper");

    owner.post("/sources", folder_source("papers", &place.path("papers"))).ok();
    assert_eq!(read().body["ok"], false, "a grant came back with the id");
}

#[test]
fn a_pasted_path_names_its_folder_and_no_two_sources_share_a_name() {
    let Gateway { place, .. } = &Gateway::start();
    let add = |id, path: &str, label| {
        let kind = ["source", "add", "obsidian-fs"];
        command::run(
            place,
            &[&kind[..], &["--id", id, "--vault-path", path, "--label", label]].concat(),
        )
        .ok()
    };
    let [work, old] =
        ["My Work", "old/My Work"].map(|name| place.folder(name).display().to_string());
    let listed = || command::run(place, &["source", "list", "--json"]).json(0)["sources"].take();
    let label = |id| listed().find("id", id)["label"].clone();
    assert_eq!(label("obsidian"), "Obsidian vault");
    assert!(!add("work", &format!("'{work}'\n"), "  ").contains("agent edit"));
    assert_eq!([label("obsidian"), label("work")], ["vault", "My Work"]);
    add("old", &format!("file://{}", old.replace(' ', "%20")), "");
    assert_eq!(listed().find("id", "old")["route"]["vaultPath"], old);
    assert_eq!([label("old"), label("work")], ["My Work (old)", "My Work (work)"]);
    command::run(place, &["source", "reconfigure", "old", "--label", "workspace"]).ok();
    assert_eq!([label("old"), label("work")], ["workspace (old)", "My Work"]);
    assert_eq!(label("workspace"), "Workspace");

    fs::remove_dir(work).unwrap();
    let advice = "`plexus source reconfigure work --vault-path DIR`";
    command::assert_has(&command::run(place, &["status"]).ok(), advice);
    command::run(place, &["source", "sign-out", "work"]).fails(1, "is not signed in");
}

#[test]
fn a_listing_of_folders_is_bounded_and_leaves_out_the_state_folder() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let list = |name: &str| owner.get(&format!("/folders?path={}", place.path(name).display()));
    place.write("some/file", "");
    place.folder("some/B");
    symlink("B", place.path("some/a")).unwrap();
    let expected = json!({ "path": place.path("some"), "folders": ["a", "B"], "truncated": false });
    assert_eq!(list("some").ok(), expected);
    list("").ok()["unusable"].assert_mentions("state folder");
    for (name, cause) in
        [("state", "state folder"), ("some/file", "not a folder"), ("no", "not exist")]
    {
        list(name).body["error"]["message"].assert_mentions(cause);
    }
    (0..2001).for_each(|n| drop(place.folder(&format!("many/{n}"))));
    let many = list("many").ok();
    assert_eq!((many["folders"].items().len(), &many["truncated"]), (2000, &json!(true)));
}

#[test]
fn a_new_target_ends_grants_tokens_and_requests_and_a_new_label_does_not() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    owner.post("/sources", folder_source("papers", &place.folder("old"))).ok();
    let agent = gateway.agent("a", &["papers.list", "papers.write", VAULT_READ]);
    let token = agent.token("papers.list");
    let pending = agent.invoke("papers.write", file("a.txt", "")).pending();
    let reconfigure = |change| owner.post("/sources/papers/reconfigure", change).ok();

    reconfigure(json!({ "label": "Papers", "route": { "path": place.path("old") } }));
    assert_eq!(owner.health("papers")["label"], "Papers");
    agent.invoke_with(&token, "papers.list", json!({})).output();
    owner.card(&pending);

    place.write("new/fresh.txt", "");
    reconfigure(json!({ "route": { "path": place.path("new") } }));
    agent.invoke_with(&token, "papers.list", json!({})).refused(401, "token_revoked");
    assert_eq!(owner.pending(), json!([]));
    assert_eq!(agent.grants().column("capabilityId"), [VAULT_READ]);
    owner.approve(&agent.invoke("papers.list", json!({})).pending());
    assert_eq!(
        agent.invoke("papers.list", json!({})).output()["entries"].column("name"),
        ["fresh.txt"]
    );
}

#[test]
fn a_refused_change_says_why_and_changes_nothing() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let before = (owner.get("/sources").ok(), place.read("state/sources.json"));
    let folder = place.folder("papers");
    for source in [
        json!({ "id": "a", "kind": "no-such-kind", "route": {} }),
        json!({ "id": "a", "kind": "workspace-dir", "route": {} }),
        folder_source("a", Path::new("relative")),
        folder_source("a", &place.path("vault/Welcome.md")),
        folder_source("workspace", &folder),
        folder_source("two words", &folder),
    ] {
        let refused = owner.post("/sources", source).with_status(422);
        assert_eq!(refused["ok"], false);
        assert!(!refused["reason"].text().is_empty());
    }
    let change = json!({ "label": "Changed", "route": { "vaultPath": 7 } });
    owner.post("/sources/obsidian/reconfigure", change).with_status(422);
    for action in ["enable", "disable", "reconfigure", "restart", "check"] {
        owner.post(&format!("/sources/absent/{action}"), json!({})).with_status(404);
    }
    owner.send("DELETE", "/sources/absent", "").with_status(404);
    assert_eq!((owner.get("/sources").ok(), place.read("state/sources.json")), before);
}

#[test]
fn a_root_that_overlaps_the_state_folder_is_refused() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    symlink("state", place.path("innocent")).unwrap();
    for root in [
        place.root().to_owned(),
        place.path("state"),
        place.folder("state/inner"),
        place.path("innocent"),
    ] {
        let refused = owner.post("/sources", folder_source("a", &root)).with_status(422);
        refused["reason"].assert_mentions("state folder");
        let change = json!({ "route": { "vaultPath": root } });
        owner.post("/sources/obsidian/reconfigure", change).with_status(422);
        owner.put("/source-settings/workspace", json!({ "authorizedDir": root })).with_status(422);
    }
    owner.post("/sources", folder_source("a", &place.folder("state-of-the-art"))).ok();
}

#[test]
fn a_root_that_becomes_a_link_to_the_state_folder_is_not_served() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST, READ]);
    agent.invoke(LIST, json!({})).output();
    fs::remove_dir(gateway.place.path("workspace")).unwrap();
    symlink("state", gateway.place.path("workspace")).unwrap();
    agent.invoke(READ, json!({ "path": "connection-key" })).refused(503, "source_unavailable");
}

#[test]
fn a_vanished_folder_is_unavailable_until_it_is_back() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let agent = gateway.agent("a", &[VAULT_SEARCH, WRITE]);
    let search = || agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" }));
    search().output();

    fs::remove_dir_all(place.path("vault")).unwrap();
    fs::remove_dir(place.path("workspace")).unwrap();
    let error = search().refused(503, "source_unavailable");
    agent.invoke(WRITE, file("a.txt", "")).refused(503, "source_unavailable");
    assert_eq!(owner.pending(), json!([]));
    owner.wait_for_health("obsidian", |health| health["status"] == "unavailable");
    let health = agent.entries().find("id", VAULT_SEARCH)["health"].clone();
    assert_eq!(health["status"], "unavailable");
    health["detail"].assert_mentions("folder");
    assert!(!json!([error, health]).to_string().contains(place.root().to_str().unwrap()));

    place.write("vault/Back.md", "tomatoes");
    assert_eq!(search().output()["hits"].column("relativePath"), ["Back.md"]);
}

#[test]
fn an_upload_folder_from_a_variable_may_not_hold_the_state_folder() {
    let (place, read) = (Place::new(), "browser-control.page.read");
    let setup = Setup::default().variable("PLEXUS_BROWSER_CONTROL_UPLOAD_DIR", place.root());
    let gateway = setup.start_in(place, &[]);
    let error =
        gateway.agent("a", &[read]).invoke(read, json!({})).refused(503, "source_unavailable");
    error["message"].assert_mentions("state folder");
}

#[test]
fn a_replaced_folder_is_served_from_the_next_call_on() {
    let gateway = Gateway::start();
    let place = &gateway.place;
    let agent = gateway.trusted_agent("a", &[WRITE]);
    // More rounds than make a crash loop, since giving way to a new folder is no crash.
    for round in 0..8 {
        agent.invoke(WRITE, file("a.txt", &round.to_string())).output();
        assert_eq!(place.read("workspace/a.txt"), round.to_string());
        fs::rename(place.path("workspace"), place.path(&format!("old-{round}"))).unwrap();
        place.folder("workspace");
    }
    assert_eq!(place.read("old-0/a.txt"), "0");
}

#[test]
fn a_saved_workspace_beats_its_variable_until_it_is_cleared() {
    let place = Place::new();
    place.write("workspace/from-variable", "");
    place.write("saved/from-setting", "");
    let setup = Setup::default().variable("PLEXUS_WORKSPACE_DIR", place.path("workspace"));
    let gateway = setup.start_in(place, &[]);
    let owner = gateway.owner();
    let first_name = || {
        let listed = gateway.agent("a", &[LIST]).invoke(LIST, json!({})).output();
        listed["entries"][0]["name"].clone()
    };
    let save = |folder: Value| {
        owner.put("/source-settings/workspace", json!({ "authorizedDir": folder })).ok()
    };

    assert_eq!(first_name(), "from-variable");
    let saved = gateway.place.path("saved");
    save(json!(saved));
    assert_eq!(owner.get("/grants").ok()["grants"], json!([]));
    assert!(owner.get("/source-settings").text.contains(saved.to_str().unwrap()));
    assert_eq!(first_name(), "from-setting");
    save(Value::Null);
    assert_eq!(first_name(), "from-variable");
    owner.put("/source-settings/workspace", json!({ "noSuchSetting": 1 })).with_status(422);
    owner.put("/source-settings/absent", json!({})).with_status(404);
}

#[test]
fn a_workspace_with_no_folder_is_listed_as_unavailable() {
    let gateway = Setup::default().start_in(Place::new(), &[]);
    let agent = gateway.agent("a", &[LIST]);
    assert_eq!(agent.entries().find("id", LIST)["health"]["status"], "unavailable");
    agent.invoke(LIST, json!({})).refused(503, "source_unavailable");
}
