//! A name typed with plain quotes, dashes and spaces finds the file that has their look-alikes.

use std::os::unix::fs::symlink;

use super::*;

const CURLY: &str = "Ann’s – plans/Gardeners aren’t idle.md";
const PLAIN: &str = "Ann's - plans/Gardeners aren't idle.md";

fn files(vault: &Vault) -> Vec<String> {
    vault.snapshot().into_iter().filter_map(|(path, bytes)| bytes.and(Some(path))).collect()
}

#[test]
fn reads_searches_and_changes_reach_the_one_file() {
    let shot = "Screenshot at 9.41.00\u{202f}AM….txt";
    let vault = Vault::with(&[(CURLY, "# Ann’s\nIt’s “dry” today.\n"), (shot, "picture")]);
    let agent = vault.trusted();
    assert_eq!(agent.invoke(VAULT_READ, at(PLAIN)).output()["relativePath"], CURLY);
    let listing = agent.invoke(VAULT_READ, at("Ann's - plans")).output();
    assert_eq!(listing["entries"].column("relativePath"), [CURLY]);
    let read = agent.invoke(VAULT_READ, at("Screenshot at 9.41.00 AM....txt"));
    assert_eq!(read.output()["content"], "picture");
    let searcher = vault.gateway.agent("s", &["obsidian.vault.search"]);
    for query in ["aren't idle", "it's \"dry\""] {
        let found = searcher.invoke("obsidian.vault.search", json!({ "query": query })).output();
        assert_eq!(found["hits"].column("relativePath"), [CURLY]);
    }

    change(&agent, "edit", edit(PLAIN, "It's \"dry\"", "It's \"wet\""));
    change(&agent, "append", json!({ "path": PLAIN, "content": "Dig.", "heading": "Ann's" }));
    let text = vault.read(CURLY);
    assert!(text.starts_with("# Ann’s\nIt’s “wet” today.\n") && !text.contains('\''), "{text}");
    call(&agent, "create", file(PLAIN, "second")).failed("already_exists");
    change(&agent, "create", file("Ann's - plans/New.md", ""));
    change(&agent, "move", from_to(PLAIN, "Ann's - plans/Busy.md"));
    assert_eq!(files(&vault), ["Ann’s – plans/Busy.md", "Ann’s – plans/New.md", shot]);
}

#[test]
fn the_exact_spelling_wins_and_two_look_alikes_are_listed() {
    let vault = Vault::with(&[("a’s.md", "right"), ("a‘s.md", "left")]);
    let agent = vault.trusted();
    for reply in
        [agent.invoke(VAULT_READ, at("a's.md")), call(&agent, "append", file("a's.md", "x"))]
    {
        let error = reply.failed("ambiguous");
        error["message"].assert_mentions("`a‘s.md` (with U+2018), `a’s.md` (with U+2019)");
    }
    change(&agent, "edit", edit("a‘s.md", "left", "port"));
    assert_eq!([vault.read("a’s.md"), vault.read("a‘s.md")], ["right", "port"]);
}

#[test]
fn a_write_is_held_to_the_reading_of_its_own_file() {
    let vault = Vault::with(&[]);
    let put = |path: &str, text| vault.gateway.place.write(&format!("workspace/{path}"), text);
    let agent = vault.gateway.trusted_agent("w", &["workspace.read", "workspace.write"]);
    agent.invoke("workspace.read", at("a's.md")).failed("not_found");
    put("a’s.md", "one");
    agent.invoke("workspace.write", file("a's.md", "x")).failed("changed_since_read");
    agent.invoke("workspace.read", at("a's.md")).output();
    put("a’s.md", "the person's");
    agent.invoke("workspace.write", file("a's.md", "x")).failed("changed_since_read");
    agent.invoke("workspace.read", at("a’s.md")).output();
    let written = agent.invoke("workspace.write", file("a's.md", "x")).output();
    assert_eq!(written["relativePath"], "a’s.md");

    put("a's.md", "another file");
    agent.invoke("workspace.read", at("a's.md")).output();
    agent.invoke("workspace.write", file("a’s.md", "y")).output();
}

#[test]
fn the_card_names_the_file_that_changes_and_covers_no_other() {
    let vault = Vault::with(&[("a’s.md", "one")]);
    let agent = vault.asking();
    let pending = call(&agent, "edit", edit("a's.md", "one", "two")).pending();
    let preview = &vault.owner().previewed(&pending)["preview"];
    assert_eq!(preview["summary"], "Edit a’s.md");
    assert!(!preview.to_string().contains("through a link"), "{preview}");
    vault.put("a's.md", "one");
    vault.owner().approve(&pending);
    call(&agent, "edit", edit("a's.md", "one", "two")).failed("changed_since_approval");
    assert_eq!([vault.read("a’s.md"), vault.read("a's.md")], ["one", "one"]);
}

#[test]
fn a_batch_sees_the_names_that_it_has_made_and_freed() {
    let vault = Vault::with(&[("old’s.md", "old\n")]);
    let changes = batch([
        ("create", file("Bo’s/new’s.md", "one\n")),
        ("append", file("Bo's/new's.md", "two\n")),
        ("move", from_to("old's.md", "moved.md")),
        ("create", file("old's.md", "fresh\n")),
    ]);
    change(&vault.trusted(), "batch", changes);
    assert_eq!(files(&vault), ["Bo’s/new’s.md", "moved.md", "old's.md"]);
    assert_eq!(vault.read("moved.md"), "old\n");
}

#[test]
fn a_move_can_change_a_name_to_its_look_alike() {
    let vault = Vault::with(&[("a’s.md", ""), ("b.md", ""), ("Home.md", "[[a’s]]")]);
    let agent = vault.trusted();
    call(&agent, "move", from_to("b.md", "a's.md")).failed("already_exists");
    let moved = change(&agent, "move", from_to("a’s.md", "a's.md"));
    assert_eq!(files(&vault), ["Home.md", "a's.md", "b.md"]);
    assert_eq!(vault.read("Home.md"), "[[a's]]");
    vault.undo(&moved);
    assert_eq!(files(&vault), ["Home.md", "a’s.md", "b.md"]);
}

#[test]
fn a_look_alike_reaches_no_further_than_the_exact_name() {
    let notes = [("Bo’s/a.md", "secret"), ("Cy’s/a.md", ""), ("Cy‘s/a.md", ""), ("...a.md", "")];
    let vault = Vault::with(&notes);
    symlink("Bo's/a.md", vault.path("dangling.md")).unwrap();
    symlink("Bo’s/a.md", vault.path("link’s.md")).unwrap();
    let limit = json!({ "pathPrefix": { "field": "path", "allow": ["Bo's", "Cy's"] } });
    let limits = json!({ VAULT_READ: limit, id("edit"): limit });
    let limited =
        vault.agent(json!({ "agentId": "b", "standing": all_ids(), "constraints": limits }));
    let before = vault.snapshot();
    for path in ["Bo's/a.md", "Cy's/a.md", "Bo's/none.md"] {
        for reply in
            [limited.invoke(VAULT_READ, at(path)), call(&limited, "edit", edit(path, "s", "x"))]
        {
            assert_eq!(reply.failed("not_found")["message"], format!("`{path}` does not exist."));
        }
    }
    let agent = vault.trusted();
    agent.invoke(VAULT_READ, at("…a.md")).failed("not_found");
    agent.invoke(VAULT_READ, at("dangling.md")).failed("not_found");
    call(&agent, "delete", at("link's.md")).failed("wrong_kind");
    assert_eq!(vault.snapshot(), before);
}

#[test]
fn what_is_excluded_is_no_candidate() {
    let private = [("Bo’s/a.md", "secret"), ("b’s.md", "#health secret"), ("c’s.md", "#health")];
    let vault = Vault::with(&[&private[..], &[("c‘s.md", "open\n")]].concat());
    let exclude = json!({ "obsidian": ["Bo’s", "#health"] });
    let agent = vault.agent(json!({ "standing": all_ids(), "exclude": exclude }));
    for path in ["Bo's/a.md", "b's.md"] {
        agent.invoke(VAULT_READ, at(path)).failed("not_found");
        call(&agent, "edit", edit(path, "secret", "")).failed("not_found");
    }
    for path in ["c's.md", "c’s.md"] {
        assert_eq!(agent.invoke(VAULT_READ, at(path)).output()["relativePath"], "c‘s.md");
        change(&agent, "append", file(path, "more\n"));
    }
    assert_ne!(call(&agent, "move", from_to("c‘s.md", "c’s.md")).body["ok"], true);
    private.iter().for_each(|(path, text)| assert_eq!(vault.read(path), *text));
}

#[test]
fn a_reading_by_a_look_alike_still_counts_once_the_file_is_renamed() {
    let gateway = Gateway::start();
    let (place, ids) = (&gateway.place, ["workspace.read", "workspace.write"]);
    let agent = gateway.trusted_agent("w", &ids);
    for (name, renamed) in [("Ann", "Ann's.md"), ("Bo", "Elsewhere.md")] {
        let (typed, renamed) = (format!("{name}'s.md"), format!("workspace/{renamed}"));
        let real = place.write(&format!("workspace/{name}’s.md"), "one\n");
        agent.invoke(ids[0], at(&typed)).output();
        agent.invoke(ids[0], at(&format!("{name}’s.md"))).output();
        fs::rename(real, place.path(&renamed)).unwrap();
        place.write(&renamed, "one\nthe owner's\n");
        agent.invoke(ids[1], file(&typed, "two\n")).failed("changed_since_read");
        assert_eq!(place.read(&renamed), "one\nthe owner's\n");
        agent.invoke(ids[0], at(&typed));
        agent.invoke(ids[1], file(&typed, "three\n")).output();
    }
}

#[test]
fn an_exclusion_hides_its_look_alikes_and_follows_them() {
    let vault = Vault::with(&[("Ann’s Diary/x.md", "secret"), ("Bo's.md", "secret")]);
    let exclude = json!({ "obsidian": ["Ann's Diary", "Bo’s.md"] });
    let agent = vault.agent(json!({ "standing": all_ids(), "exclude": exclude }));
    for path in ["Ann's Diary/x.md", "Ann’s Diary/x.md", "Bo's.md", "Bo’s.md"] {
        agent.invoke(VAULT_READ, at(path)).failed("not_found");
        call(&agent, "edit", edit(path, "secret", "")).failed("not_found");
    }
    let listed = command::run(&vault.gateway.place, &["exclusions", "--json"]).json(0);
    assert_eq!(listed["exclusions"].column("state"), ["ok", "ok"]);
    fs::rename(vault.path("Ann’s Diary"), vault.path("Journal")).unwrap();
    agent.invoke(VAULT_READ, at("Journal/x.md")).failed("not_found");
}

#[test]
fn a_limit_on_values_takes_no_look_alike() {
    let gateway = Gateway::start();
    gateway.place.write("workspace/Di’s.md", "the owner's");
    let ids = ["workspace.read", "workspace.write"];
    let limit = json!({ "allow": { "field": "path", "values": ["Di's.md"] } });
    let limits = json!({ ids[0]: limit, ids[1]: limit });
    let agent = gateway.agent_from(
        json!({ "agentId": "a", "capabilities": ids, "standing": ids, "constraints": limits }),
    );
    agent.invoke(ids[0], at("Di's.md")).failed("not_found");
    assert_eq!(agent.invoke(ids[1], file("Di's.md", "x")).output()["relativePath"], "Di's.md");
    assert_eq!(gateway.place.read("workspace/Di’s.md"), "the owner's");
}

#[test]
fn deleting_by_a_look_alike_always_asks() {
    let vault = Vault::with(&[("Ed's.md", "plain"), ("Ed’s.md", "curly")]);
    let agent = vault.trusted();
    change(&agent, "delete", at("Ed's.md"));
    call(&agent, "batch", batch([("delete", at("Ed's.md"))])).pending();
    let pending = call(&agent, "delete", at("Ed's.md")).pending();
    let preview = &vault.owner().previewed(&pending)["preview"];
    preview["warnings"][0].assert_mentions("`Ed’s.md` (with U+2019)");
    assert_eq!(vault.read("Ed’s.md"), "curly");
    vault.owner().approve(&pending);
    change(&agent, "delete", at("Ed's.md"));
    assert!(!vault.path("Ed’s.md").exists());
}

#[test]
fn each_part_of_a_batch_finds_its_look_alike_in_one_folder() {
    let vault = Vault::with(&[("a’s.md", "a\n"), ("b’s.md", "b\n")]);
    let changes = ["new.md", "a's.md", "b's.md"].map(|path| ("append", file(path, "more\n")));
    change(&vault.trusted(), "batch", batch(changes));
    assert_eq!(files(&vault), ["a’s.md", "b’s.md", "new.md"]);
}
