use std::time::Duration;

use super::{plugin::Fault, *};

#[test]
fn a_folder_lists_the_same_with_or_without_its_slash() {
    let rig = Rig::start();
    assert_eq!(rig.agent.invoke(LIST, json!({})).output()["files"], json!([]));
    for path in ["DevOps/a.md", "DevOps/Old/b.md", "DevOps/.git/HEAD", ".obsidian/app.json"] {
        rig.plugin.put(path, "text");
    }
    for path in ["DevOps/", "DevOps", "./DevOps//"] {
        let listed = json!({ "files": ["Old/", "a.md"], "truncated": false });
        assert_eq!(rig.at(LIST, path).output(), listed);
    }
    assert_eq!(rig.plugin.lines()[1..], ["GET /vault/DevOps/"; 3]);
    assert_eq!(rig.at(LIST, "").output()["files"], json!(["DevOps/"]));
    rig.at(LIST, "DevOps/a.md").failed("wrong_kind")["message"].assert_mentions("is a file");

    (0..10_001).for_each(|n| rig.plugin.put(&format!("Many/{n}.md"), ""));
    let many = rig.at(LIST, "Many").output();
    assert_eq!((many["files"].items().len(), &many["truncated"]), (10_000, &json!(true)));
    let rest = rig.agent.invoke(LIST, json!({ "path": "Many", "cursor": many["nextCursor"] }));
    assert_eq!(rest.output(), json!({ "files": ["9999.md"], "truncated": false }));
}

#[test]
fn over_mcp_a_long_note_has_pages_and_an_image_is_shown() {
    let (rig, note) = (Rig::start(), "A line of a long note.\n".repeat(2500));
    rig.plugin.put("long.md", &note);
    rig.plugin.put("short.md", "Short.");
    rig.plugin
        .put("photo.jpeg", std::fs::read(in_repository("fixtures/apple/photo.jpeg")).unwrap());
    let call = |input| rig.agent.call_tool(&rig.gateway, "notes_vault_read", input);
    let read = |input| call(input)["structuredContent"]["result"].take();
    assert_eq!(read(json!({ "path": "short.md" })), "Short.");
    assert_eq!(call(json!({ "path": "photo.jpeg" }))["content"][1]["mimeType"], "image/jpeg");

    let first = read(json!({ "path": "long.md" }));
    rig.change(WRITE, "long.md", "new").failed("partial_read");
    let second = read(json!({ "path": "long.md", "cursor": first["nextCursor"] }));
    assert!([first["content"].text(), second["content"].text()].concat() == note);
    rig.change(WRITE, "long.md", &note).output();
    assert!(rig.at(READ, "long.md").output() == note);
}

#[test]
fn an_empty_folder_is_reported_as_missing_or_empty() {
    let rig = Rig::start();
    rig.plugin.make_empty_folder("empty");
    rig.at(LIST, "empty/").failed("not_found")["message"].assert_mentions("missing or empty");
}

#[test]
fn only_a_text_file_reads_as_a_note() {
    let rig = Rig::start();
    let listing = r#"{"files":["a.md"]}"#;
    rig.plugin.put("Inbox/a.md", "");
    rig.plugin.put("data.json", listing);
    rig.plugin.put("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    rig.plugin.put("wide.md", b"\xff\xfeh\0i\0");
    rig.at(READ, "Inbox").failed("wrong_kind")["message"].assert_mentions("is a folder");
    rig.at(READ, "photo.png").failed("wrong_kind")["message"].assert_mentions("binary");
    rig.at(READ, "gone.md").failed("not_found");
    assert_eq!(rig.at(READ, "data.json").output(), listing);
    assert_eq!(rig.at(READ, "Inbox/a.md").output(), "");
    assert_eq!(rig.at(READ, "wide.md").output(), "hi");
}

#[test]
fn names_are_encoded_once() {
    let rig = Rig::start();
    for name in ["Test Note.md", "Café.md", "50% plan.md", "a#b?c+d&e/中.md", "%2e%2e/%2F.md"] {
        rig.plugin.put(name, name);
        assert_eq!(rig.at(READ, name).output(), name);
    }
}

#[test]
fn dots_never_reach_the_plugin() {
    let rig = Rig::start();
    rig.plugin.put(".obsidian/data.md", "the key");
    for path in [
        "..",
        "../a.md",
        "dir/../a.md",
        "/a.md",
        ".obsidian/data.md",
        "./.obsidian/plugins/x/main.js",
        "a/.git/config",
        "\u{200c}.obsidian/data.md",
        "\\.obsidian/data.md",
        "a\\..\\..\\b.md",
    ] {
        let changes = [WRITE, APPEND].map(|id| rig.change(id, path, "x"));
        for reply in [LIST, READ].map(|id| rig.at(id, path)).into_iter().chain(changes) {
            assert_eq!(reply.body["error"]["detail"]["reason"], "path_confinement", "{reply:?}");
        }
    }
    assert_eq!(rig.plugin.lines(), [""; 0]);
    rig.change(WRITE, "./a/./b.md", "x").output();
    assert_eq!(rig.plugin.lines(), ["GET /vault/a/b.md", "GET /vault/", "PUT /vault/a/b.md"]);
    assert_eq!(rig.search("key").output(), json!([]));
}

#[test]
fn a_search_keeps_its_query_as_text_and_its_characters_whole() {
    let rig = Rig::start();
    rig.plugin.put("Notes/C.md", "🍅🍅 c++&query=50% 🍅🍅");
    let hits = rig.agent.invoke(SEARCH, json!({ "query": "C++&query=50%", "contextLength": 4 }));
    let found = json!({
        "context": "🍅 c++&query=50% 🍅",
        "match": { "start": 5, "end": 18, "source": "content" },
    });
    let hit = json!({
        "filename": "Notes/C.md", "score": -1.0, "matches": [found],
        "matchCount": 1, "truncated": false,
    });
    assert_eq!(hits.output(), json!([hit]));
    assert_eq!(rig.search("absent").output(), json!([]));
    rig.search(&"a".repeat(1001)).body["error"]["message"].assert_mentions("limit of 1000");
}

#[test]
fn a_search_for_a_common_word_is_short_and_says_that_it_was_cut() {
    let rig = Rig::start();
    (0..500).for_each(|n| rig.plugin.put(&format!("{n}.md"), "the quick fox ".repeat(200)));
    let hits = rig.search("the").output();
    assert_eq!(hits.items().len(), 20);
    assert!(hits.to_string().len() < 30_000);
    for hit in hits.items() {
        assert_eq!((&hit["truncated"], &hit["matchCount"]), (&json!(true), &json!(200)));
        assert_eq!(hit["matches"].items().len(), 5);
    }
    let most = json!({ "query": "the", "limit": 500, "contextLength": 5 });
    assert_eq!(rig.agent.invoke(SEARCH, most).output().items().len(), 100);
}

#[test]
fn a_search_that_takes_eight_seconds_arrives() {
    let rig = Rig::start();
    rig.plugin.put("a.md", "tomatoes");
    rig.plugin.fail("POST /search", Fault::Delay(Duration::from_secs(8)));
    assert_eq!(rig.search("tomatoes").output().column("filename"), ["a.md"]);
}

#[test]
fn the_best_notes_come_first_from_an_old_plugin_too() {
    let rig = Rig::start();
    rig.plugin.act_as_version_3();
    (1..=30).for_each(|n| rig.plugin.put(&format!("{n}.md"), "fox ".repeat(n)));
    let hits = rig.agent.invoke(SEARCH, json!({ "query": "fox", "limit": 3 })).output();
    assert_eq!(hits.column("filename"), ["30.md", "29.md", "28.md"]);
}
