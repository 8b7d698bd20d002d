//! What a file is and holds survives being read and written.

use std::fs;

use super::at;
use crate::support::*;

const PHOTO: &[u8] = include_bytes!("../../../fixtures/apple/photo.jpeg");

#[cfg(target_os = "linux")]
#[test]
fn a_write_keeps_attributes_and_the_acl_or_says_what_it_would_lose() {
    use std::os::unix::fs::{MetadataExt, chown};

    use nix::unistd::{getegid, getgroups};
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    let gateway = Gateway::start();
    let (place, agent) = (&gateway.place, gateway.trusted_agent("a", &[WRITE]));
    // The owner and user 12345 may write, so the mode shows a mask that the group does not have.
    let entries = [(1_u16, 6_u16, u32::MAX), (2, 6, 12345), (4, 0, u32::MAX), (16, 6, u32::MAX)];
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in entries.into_iter().chain([(32, 0, u32::MAX)]) {
        acl.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let path = place.write("workspace/a.md", "old");
    let attributes = [("user.tags", &b"red"[..]), ("system.posix_acl_access", &acl)];
    for (name, value) in attributes {
        setxattr(&path, name, value, XattrFlags::empty()).unwrap();
    }
    agent.invoke(WRITE, file("a.md", "new")).output();
    for (name, value) in attributes {
        let mut found = [0; 100];
        let length = getxattr(&path, name, &mut found[..]).unwrap();
        assert_eq!(&found[..length], value, "{name}");
    }

    // Root can give a file to any group, but its worker has no capabilities.
    let joined = getgroups().unwrap().into_iter().find(|group| *group != getegid());
    let group = joined.map_or(12345, |group| group.as_raw());
    chown(&path, None, Some(group)).expect("the tests need root, or a user in two groups");
    let reply = agent.invoke(WRITE, file("a.md", "newer"));
    match joined {
        Some(_) => drop(reply.output()),
        None => reply.failed("permission_denied")["message"].assert_mentions("group"),
    }
    assert_eq!(path.metadata().unwrap().gid(), group);
}

#[test]
fn a_file_with_a_second_name_is_left_alone() {
    let gateway = Gateway::start();
    let (place, agent) = (&gateway.place, gateway.trusted_agent("a", &[WRITE]));
    fs::hard_link(place.write("workspace/a.md", "old"), place.path("home/twin.md")).unwrap();
    let error = agent.invoke(WRITE, file("a.md", "new")).failed("permission_denied");
    error["message"].assert_mentions("hard link");
    assert_eq!(place.read("workspace/a.md"), "old");
}

#[test]
fn a_photo_is_written_back_as_bytes_and_never_as_their_text() {
    let gateway = Gateway::start();
    let agent = gateway.trusted_agent("a", &[READ, WRITE]);
    let path = gateway.place.write("workspace/a.jpg", PHOTO);
    let read = agent.invoke(READ, at("a.jpg")).output();
    for (name, text) in [("a.jpg", "a caption"), ("copy.jpg", read["content"].text())] {
        let error = agent.invoke(WRITE, file(name, text)).failed("wrong_kind");
        error["message"].assert_mentions("base64");
    }
    agent.invoke(WRITE, file("index.ts", "test")).output();

    let encoded = |content| json!({ "path": "a.jpg", "content": content, "encoding": "base64" });
    assert_eq!(agent.invoke(WRITE, encoded(read["content"].text())).output()["bytes"], PHOTO.len());
    agent.invoke(WRITE, encoded("no base64!")).refused(422, "schema_validation_failed");
    assert_eq!(fs::read(path).unwrap(), PHOTO);
}

#[test]
fn no_encoding_is_guessed_and_a_named_one_is_read() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[READ]);
    let read = |charset| agent.invoke(READ, json!({ "path": "a.txt", "charset": charset }));
    for (bytes, charset, text) in [
        (&b"\xa35 each"[..], "windows-1252", "£5 each"),
        (b"\xc4\xe3\xba\xc3", "GBK", "你好"),
        (b"Caf\x8e ol\x8e", "macintosh", "Café olé"),
        (b"h\0i\0", "utf-16le", "hi"),
    ] {
        gateway.place.write("workspace/a.txt", bytes);
        read(None).failed("unsupported_encoding")["message"].assert_mentions("`charset`");
        let file = read(Some(charset)).output();
        assert_eq!((file["content"].text(), file.get("damaged")), (text, None));
    }
    let error = read(Some("klingon")).refused(422, "schema_validation_failed");
    error["message"].assert_mentions("`charset`");
}

#[test]
fn a_note_with_a_stray_byte_is_found_and_read_with_its_damage_flagged() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]);
    gateway.place.write("vault/Jam.md", b"caf\xc3\xa9 \xff quince");
    for _ in 0..2 {
        let found = agent.invoke(VAULT_SEARCH, json!({ "query": "quince" })).output();
        assert_eq!(found["hits"].column("relativePath"), ["Jam.md"]);
    }
    let note = agent.invoke(VAULT_READ, json!({ "path": "Jam.md", "charset": "utf-8" })).output();
    assert_eq!((note["content"].text(), &note["damaged"]), ("café \u{fffd} quince", &json!(true)));
}

#[test]
fn the_marks_of_a_damaged_read_are_not_saved_in_place_of_the_bytes() {
    let gateway = Gateway::start();
    let agent = gateway.trusted_agent("a", &[READ, WRITE]);
    gateway.place.write("workspace/a.md", b"\xa35 each");
    let read = agent.invoke(READ, json!({ "path": "a.md", "charset": "utf-8" })).output();
    agent.invoke(WRITE, file("a.md", read["content"].text())).failed("unsupported_encoding");
    agent.invoke(WRITE, file("a.md", "£5 each")).output();
}

#[test]
fn a_vaults_settings_are_closed_in_every_folder() {
    let gateway = Gateway::start();
    let (place, agent) = (&gateway.place, gateway.trusted_agent("a", &[LIST, READ, WRITE]));
    let plugin = place.write("workspace/notes/.obsidian/plugins/x/data.json", "the key");
    std::os::unix::fs::symlink(plugin.parent().unwrap(), place.path("workspace/link")).unwrap();
    for folder in
        ["notes/.obsidian/plugins/x", "notes/.OBSIDIAN/plugins/x", "link", ".obsidian-ipad"]
    {
        agent.invoke(READ, at(&format!("{folder}/data.json"))).failed("path_confinement");
        agent.invoke(WRITE, file(&format!("{folder}/main.js"), "")).failed("path_confinement");
    }
    agent.invoke(WRITE, file("notes/.gitignore", "")).output();
    assert_eq!(agent.invoke(LIST, at("notes")).output()["entries"].column("name"), [".gitignore"]);
}
