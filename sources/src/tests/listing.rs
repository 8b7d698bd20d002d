use super::*;

#[test]
fn an_empty_folder_lists_as_empty_and_appears_in_its_parent() {
    let folder = FolderFixture::workspace();
    fs::create_dir(folder.root.join("empty")).unwrap();
    folder.put(".env", "A=1");
    std::os::unix::fs::symlink(".env", folder.root.join("link")).unwrap();
    let saved = &folder.call("read", json!({ "path": ".env" })).unwrap()["modifiedAt"];
    let empty =
        json!({ "type": "dir", "relativePath": "empty", "entries": [], "truncated": false });
    assert_eq!(folder.call("list", json!({ "path": "empty" })).unwrap(), empty);
    let entries = json!([
        { "name": ".env", "relativePath": ".env", "kind": "file", "bytes": 3, "modifiedAt": saved },
        { "name": "empty", "relativePath": "empty", "kind": "dir" },
        { "name": "link", "relativePath": "link", "kind": "file", "bytes": 3, "modifiedAt": saved },
    ]);
    assert_eq!(folder.call("list", json!({})).unwrap()["entries"], entries);
}

#[test]
fn a_trailing_slash_makes_no_difference() {
    let vault = FolderFixture::vault();
    vault.put("DevOps/a.md", "");
    let list = |path| vault.call("vault.read", json!({ "path": path })).unwrap();
    assert_eq!(list("DevOps/"), list("DevOps"));
    assert_eq!(paths(&list("DevOps/")["entries"]), ["DevOps/a.md"]);
}

#[test]
fn a_file_or_a_missing_folder_is_not_an_empty_list() {
    let folder = FolderFixture::workspace();
    folder.put("a.md", "");
    assert_eq!(folder.refusal("list", json!({ "path": "a.md" })), Reason::WrongKind);
    assert_eq!(folder.refusal("list", json!({ "path": "absent" })), Reason::NotFound);
}

#[test]
fn what_cannot_be_opened_is_named_as_skipped() {
    let folder = FolderFixture::workspace();
    folder.put("a.md", "");
    folder.link("alias.md", "a.md");
    folder.link("dangling", "absent");
    folder.link("out", "../outside");
    folder.fifo("pipe");
    let listing = folder.call("list", json!({})).unwrap();
    assert_eq!(paths(&listing["entries"]), ["a.md", "alias.md"]);
    assert_eq!(paths(&listing["skipped"]), ["dangling", "out", "pipe"]);
}

/// Apple's file systems refuse such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_skipped_since_it_could_not_be_read_back() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let folder = FolderFixture::workspace();
    fs::write(folder.root.join(OsStr::from_bytes(b"caf\xe9.md")), "").unwrap();
    let listing = folder.call("list", json!({})).unwrap();
    assert_eq!((&listing["entries"], &listing["skippedCount"]), (&json!([]), &json!(1)));
}

#[test]
fn a_huge_folder_is_cut_and_says_so() {
    let folder = FolderFixture::workspace();
    let list = || folder.call("list", json!({})).unwrap();
    (0..10_000).for_each(|n| folder.put(&format!("{n:05}"), ""));
    assert_eq!(list()["truncated"], false);
    folder.put("last", "");
    let listing = list();
    assert_eq!(listing["truncated"], true);
    assert_eq!(paths(&listing["entries"]).last(), Some(&"09999"));
}

#[test]
fn names_match_in_either_unicode_form_and_read_back_as_listed() {
    let (composed, decomposed) = ("ナレッジ", "ナレッシ\u{3099}");
    for (stored, asked) in [(composed, decomposed), (decomposed, composed)] {
        let folder = FolderFixture::new("workspace", decomposed);
        let (stored_path, asked_path) =
            (format!("{stored}/{stored}.md"), format!("{asked}/{asked}.md"));
        folder.put(&stored_path, "old");
        assert_eq!(folder.read(&asked_path).unwrap()["content"], "old");
        folder.write(&asked_path, "new").unwrap();
        assert_eq!(paths(&folder.call("list", json!({})).unwrap()["entries"]), [stored]);
        let listing = folder.call("list", json!({ "path": stored })).unwrap();
        assert_eq!(paths(&listing["entries"]), [&stored_path]);
        assert_eq!(folder.read(&stored_path).unwrap()["content"], "new");
    }
}
