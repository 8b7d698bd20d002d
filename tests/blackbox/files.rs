//! The file sources, through the gateway and a confined worker.

mod content;
mod saves;

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use nix::{sys::stat::Mode, unistd::mkfifo};

use crate::support::*;

fn at(path: &str) -> Value {
    json!({ "path": path })
}

#[test]
fn an_agent_lists_searches_and_reads_a_vault() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]);
    let root = agent.invoke(VAULT_READ, json!({})).output();
    let mut names = root["entries"].column("name");
    names.sort_unstable();
    assert_eq!(names, ["Private", "Projects", "Projects-old", "Welcome.md"]);

    let found = agent.invoke(VAULT_SEARCH, json!({ "query": "GARDEN" })).output();
    assert_eq!(found["hits"].column("relativePath"), ["Projects/Garden.md", "Welcome.md"]);
    assert_eq!(found["hits"][1]["line"], 3);
    assert_eq!(found["hits"][1]["snippet"], "Start with the garden plan.");
    assert_eq!(found["truncated"], false);

    let note = agent.invoke(VAULT_READ, at("Projects/Garden.md")).output();
    assert_eq!(note["type"], "file");
    assert_eq!(note["content"], gateway.place.read("vault/Projects/Garden.md"));
    assert_eq!(note["modifiedAt"].minutes_ahead(), 0);
    agent.invoke(VAULT_READ, at("Absent.md")).failed("not_found");
}

#[test]
fn a_search_sees_every_finished_edit_and_no_dot_folder() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]);
    let search =
        || agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" })).output()["hits"].take();
    assert_eq!(search().items().len(), 2);
    gateway.place.write("vault/Projects/Garden.md", "# Garden\n\nPlant the potatoes in May.\n");
    assert_eq!(search().column("relativePath"), ["Private/Diary.md"]);
    assert_eq!(agent.invoke(VAULT_READ, at(".obsidian/plugin.md")).body["ok"], false);
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_worker_watches_its_notes_unless_the_owner_turns_that_off() {
    for (switch, expected) in [("1", true), ("0", false)] {
        let gateway = Setup::default().variable("PLEXUS_WATCH_FILES", switch).start();
        let agent = gateway.agent("a", &[VAULT_SEARCH]);
        for word in ["walnut", "quince"] {
            gateway.place.write("vault/Projects/Garden.md", word);
            let found = agent.invoke(VAULT_SEARCH, json!({ "query": word })).output();
            assert_eq!(found["hits"].column("relativePath"), ["Projects/Garden.md"]);
        }
        let open = fs::read_dir(format!("/proc/{}/fdinfo", gateway.owner().worker("obsidian").0));
        let mut facts = open.unwrap().filter_map(|fd| fs::read_to_string(fd.unwrap().path()).ok());
        assert_eq!(facts.any(|facts| facts.contains("inotify wd:")), expected);
    }
}

#[test]
fn no_path_or_link_leaves_the_root_and_no_error_shows_a_host_path() {
    let gateway = Gateway::start();
    let place = &gateway.place;
    let agent = gateway.trusted_agent("a", &[READ, WRITE]);
    let outside = place.write("home/outside.txt", "untouched");
    symlink(&outside, place.path("workspace/absolute")).unwrap();
    symlink("../home", place.path("workspace/door")).unwrap();

    for path in ["../home/outside.txt", "/outside.txt", "absolute", "door/outside.txt", "door/new"]
    {
        for (id, input) in [(READ, at(path)), (WRITE, file(path, "overwritten"))] {
            let error = agent.invoke(id, input).failed("path_confinement");
            assert!(!error.to_string().contains(place.root().to_str().unwrap()), "{error}");
        }
    }
    assert_eq!(place.read("home/outside.txt"), "untouched");
    assert!(!place.has("home/new"));
}

#[test]
fn a_fifo_or_a_link_loop_fails_without_hanging() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]);
    mkfifo(&gateway.place.path("vault/pipe.md"), Mode::S_IRWXU).unwrap();
    symlink("loop.md", gateway.place.path("vault/loop.md")).unwrap();

    agent.invoke(VAULT_READ, at("pipe.md")).failed("wrong_kind");
    let error = agent.invoke(VAULT_READ, at("loop.md")).refused(200, "transport_error");
    error["message"].assert_mentions("link");
    let found = agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" })).output();
    assert_eq!(found["hits"].items().len(), 2);
    assert!(found.to_string().contains("pipe.md"), "{found}");
}

#[test]
fn a_write_makes_its_folders_keeps_modes_and_leaves_no_litter() {
    let gateway = Gateway::start();
    let agent = gateway.trusted_agent("a", &[LIST, READ, WRITE]);
    for (name, mode) in [("run.sh", 0o755), ("private.txt", 0o600)] {
        let path = gateway.place.write(&format!("workspace/{name}"), "old");
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        agent.invoke(WRITE, file(name, "new")).output();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    agent.invoke(WRITE, file("a/b/50% 中.md", "中\r\n")).output();
    assert_eq!(agent.invoke(READ, at("a/b/50% 中.md")).output()["content"], "中\r\n");
    let listed = agent.invoke(LIST, at("a")).output();
    assert_eq!(listed["entries"], json!([{ "name": "b", "relativePath": "a/b", "kind": "dir" }]));
    assert_eq!(fs::read_dir(gateway.place.path("workspace")).unwrap().count(), 3);
}

#[test]
fn text_is_the_same_however_it_was_saved() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[READ]);
    let text = format!("{}あ\r\n", "x".repeat(1023));
    let marked = format!("\u{feff}{text}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.clone().into_bytes(), marked.into_bytes(), utf16] {
        gateway.place.write("workspace/Cafe\u{301}.txt", bytes);
        assert_eq!(agent.invoke(READ, at("Caf\u{e9}.txt")).output()["content"], text);
    }
    gateway.place.write("workspace/image.bin", [0, 159, 146, 150]);
    let binary = agent.invoke(READ, at("image.bin")).output();
    assert_eq!((binary["encoding"].text(), binary["content"].text()), ("base64", "AJ+Slg=="));
}

#[test]
fn a_listing_tells_nothing_of_a_link_target_outside_the_limit_on_reads() {
    let gateway = Gateway::start();
    for path in ["secret.txt", "closed/a.txt", "drafts/own.txt"] {
        gateway.place.write(&format!("workspace/{path}"), "text");
    }
    let targets = ["../secret.txt", "../closed", "../absent.txt", "own.txt"];
    for (name, target) in ["a", "b", "c", "d"].into_iter().zip(targets) {
        let link = gateway.place.path("workspace/drafts").join(name);
        std::os::unix::fs::symlink(target, link).unwrap();
    }
    let ids = ["workspace.read", "workspace.list"];
    let limits = json!({ ids[0]: { "pathPrefix": { "field": "path", "allow": ["drafts"] } } });
    let agent =
        gateway.agent_from(json!({ "agentId": "a", "capabilities": ids, "constraints": limits }));
    let listing = agent.invoke(ids[1], json!({ "path": "drafts" })).output();
    assert_eq!(listing["entries"].column("name"), ["d", "own.txt"]);
    let reasons = listing["skipped"].column("reason");
    assert!(reasons.len() == 3 && reasons.iter().all(|it| *it == reasons[0]), "{listing}");
}
