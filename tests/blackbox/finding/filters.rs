//! The filters of `vault.find`, alone and with a query.

use super::*;

fn films() -> Vault {
    let setup = Setup::default().variable("TZ", "Asia/Tokyo");
    let vault = Vault::started(
        setup,
        &[
            ("Films/Ran.md", "---\ntags: [film/war]\nyear: 1985\nrating: 10\n---\nA king."),
            ("Films/Tár.md", "---\nrating: 7\ntags: film\n---\nA conductor. #music"),
            ("Films 2/Cats.md", "---\nrating: 2\n---\nA cat king. #Film `#music`"),
            ("Plan.md", "\n# Plan\n\nSee the king. #filmography"),
        ],
    );
    vault.date("Films/Ran.md", "2026-03-01T12:00Z");
    vault.date("Films/Tár.md", "2026-03-05T14:59Z");
    vault.date("Films 2/Cats.md", "2026-03-05T15:01Z");
    vault.date("Plan.md", "2026-03-09T00:00Z");
    vault
}

#[test]
fn filters_work_alone_newest_first_and_narrow_a_query() {
    let vault = films();
    for (input, expected) in [
        (json!({ "query": " ", "tag": "", "folder": "", "property": "" }), "Plan Cats Tár Ran"),
        (json!({ "folder": "Films/" }), "Tár Ran"),
        (json!({ "tag": "#FILM" }), "Cats Tár Ran"),
        (json!({ "tag": "film, music" }), "Tár"),
        (json!({ "property": "rating >= 7" }), "Tár Ran"),
        (json!({ "modifiedSince": "2026-03-06" }), "Plan Cats"),
        (json!({ "modifiedSince": "2026-03-05T14:00Z", "property": "rating" }), "Cats Tár"),
        (json!({ "query": "kings", "tag": "film", "folder": "Films" }), "Ran"),
    ] {
        let found = vault.paths(input.clone());
        let names = found.iter().map(|path| path.rsplit('/').next().unwrap().replace(".md", ""));
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{input}");
    }
    let best = vault.find(json!({ "property": "rating > 9" }));
    assert_eq!(best["hits"][0]["line"], 4);
    assert!(best["hits"][0]["snippet"].text().starts_with("rating: 10"));
    vault.date("Films/Ran.md", "2026-04-01T00:00Z");
    assert_eq!(vault.paths(json!({ "limit": 1 })), ["Films/Ran.md"]);
}

#[test]
fn a_filter_that_cannot_work_says_why() {
    let vault = films();
    let hint = vault.find(json!({ "property": "ratings >= 7" }))["hint"].take();
    assert_eq!(hint, "No note has the property `ratings`. Most used: `rating`, `tags`, `year`.");
    let hint = vault.find(json!({ "property": "tags = movie" }))["hint"].take();
    assert_eq!(hint, "No note has such a value for `tags`. Most used: `film`, `film/war`.");
    assert_eq!(
        vault.find(json!({ "property": "rating > 9 and year > 1980", "tag": "music" }))["hint"],
        Value::Null
    );
    for (input, cause) in [
        (json!({ "property": "rating >= seven" }), "only with a number"),
        (json!({ "modifiedSince": "last week" }), "2026-03-06"),
        (json!({ "folder": "Movies" }), "does not exist"),
        (json!({ "folder": "Plan.md" }), "is a file"),
        (json!({ "folder": "../x" }), "`..`"),
    ] {
        vault.agent.invoke(VAULT_FIND, input).body["error"]["message"].assert_mentions(cause);
    }
    vault.write("Broken.md", "---\nrating: [9\n---\n");
    vault.write("Odd.md", "---\nrating: 8/10\n---\n");
    vault.date("Odd.md", "2026-03-01T00:00Z");
    let found = vault.find(json!({ "property": "rating > 9" }));
    assert_eq!(
        (paths(&found["hits"]).len(), paths(&found["skipped"])),
        (1, vec!["Broken.md".into(), "Odd.md".into()])
    );
}

#[test]
fn the_pages_of_many_hits_add_up() {
    let vault = Vault::of(&[]);
    (0..130)
        .for_each(|number| vault.write(&format!("{number}.md"), "plum ".repeat(1 + number % 7)));
    for mut input in [json!({}), json!({ "query": "plum", "limit": 40 })] {
        let mut all = Vec::new();
        loop {
            let page = vault.find(input.clone());
            assert_eq!(page["total"], 130);
            all.extend(paths(&page["hits"]));
            if page["truncated"] == false {
                break;
            }
            input["cursor"] = page["nextCursor"].clone();
        }
        assert_eq!((all.len(), std::collections::HashSet::<_>::from_iter(&all).len()), (130, 130));
    }
}
