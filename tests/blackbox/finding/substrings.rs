//! Substring search in Obsidian's other documents, and in a plain folder.

use super::*;

#[test]
fn a_canvas_and_a_base_are_searched_as_a_person_sees_them() {
    let canvas = "{\n\t\"nodes\":[\n\t\t{\"type\":\"text\",\"text\":\"Say \\\"caf\\u00e9\\\"\\nloudly\",\"width\":250}\n\t]\n}";
    let vault = Vault::of(&[
        ("Board.canvas", canvas),
        ("Books.base", "filters: genre"),
        ("a.json", "genre"),
    ]);
    let search =
        |query| vault.agent.invoke(VAULT_SEARCH, json!({ "query": query })).output()["hits"].take();
    let hit =
        json!({ "relativePath": "Board.canvas", "line": 3, "snippet": "Say \"café\" loudly" });
    assert_eq!(search("\"CAFÉ\""), json!([hit]));
    assert_eq!(search("width"), json!([]));
    assert_eq!(paths(&search("genre")), ["Books.base"]);
}

#[test]
fn a_folder_is_searched_in_every_text_file_but_those_of_packages_and_git() {
    let gateway = Gateway::start();
    let put = |path: &str, bytes: &[u8]| gateway.place.write(&format!("workspace/{path}"), bytes);
    for path in [
        "src/a.ts",
        "Makefile",
        ".github/ci.yml",
        ".git/x",
        "node_modules/x.js",
        ".trash/x",
        "hid/x",
    ] {
        put(path, "é\nThe PLUM tree".as_bytes());
    }
    put("plum.png", b"\x89PNG\0");
    put("photo.jpg", b"\xff\xd8 plum");
    put("old.csv", b"caf\xe9");
    fs::File::create(put("disk.img", b"")).unwrap().set_len(100 << 20).unwrap();
    let agent = gateway.agent_from(json!({
        "agentId": "a",
        "capabilities": ["workspace.search"],
        "exclude": { "workspace": ["hid"] },
    }));
    let search = || agent.invoke("workspace.search", json!({ "query": "plum" })).output();
    let found = search();
    assert_eq!(paths(&found["hits"]), ["plum.png", ".github/ci.yml", "Makefile", "src/a.ts"]);
    assert_eq!(
        (&found["hits"][3]["line"], paths(&found["skipped"])),
        (&json!(2), vec!["old.csv".into()])
    );
    put("Makefile", b"The FIG tree");
    assert_eq!(search()["hits"].items().len(), 3);
}
