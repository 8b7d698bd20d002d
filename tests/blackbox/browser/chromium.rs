//! History and bookmarks from a profile that a real Chromium wrote and still has open.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use rusqlite::{Connection, ErrorCode};

use super::{BOOKMARKS, HISTORY};
use crate::{
    browser_control::rig::chrome::{Access, OwnersChrome, PROFILE, write_wrapper},
    support::{Gateway, Place, ValueExt, json, wait_for, wait_until},
};

const TITLE: &str = "Straße 菜园 🍅";

/// Visits the page through two redirects, and bookmarks it through an extension.
fn start_chromium(place: &Place, url: &str) -> OwnersChrome {
    let manifest = json!({
        "manifest_version": 3, "name": "Bookmark", "version": "1",
        "permissions": ["bookmarks"], "background": { "service_worker": "add.js" },
    });
    place.write("extension/manifest.json", manifest.to_string());
    let bookmark = json!({ "title": TITLE, "url": url });
    place.write("extension/add.js", format!("chrome.bookmarks.create({bookmark});"));
    write_wrapper(place);
    let access = Access { port: None, extension: Some(place.path("extension")) };
    OwnersChrome::start(place, &access, &url.replace("/garden", "/login?token=abc"))
}

/// Serves one page with a frame, and the redirects to it. Returns its address.
fn serve_page() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/garden", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // Chromium opens connections that it never uses.
            thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let page = "200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n";
                let reply = match request.first().and_then(|line| line.split(' ').nth(1)) {
                    Some("/login?token=abc") => "302 Found\r\nLocation: /hop\r\n\r\n".into(),
                    Some("/hop") => "302 Found\r\nLocation: /garden\r\n\r\n".into(),
                    Some("/garden") => format!("{page}<title>{TITLE}</title><iframe src=/ad>"),
                    _ => page.into(),
                };
                let _ = write!(stream, "HTTP/1.0 {reply}");
            });
        }
    });
    url
}

#[test]
fn a_profile_that_chromium_has_open_and_locked_is_read() {
    let (gateway, url) = (Gateway::start(), serve_page());
    let agent = gateway.agent("a", &[HISTORY, BOOKMARKS]);
    let mut chromium = start_chromium(&gateway.place, &url);
    let history = format!("{PROFILE}/Default/History");
    wait_until("Chromium to make its profile", || gateway.place.has(&history));
    let found = |id, rows: &str| {
        wait_for("Chromium to save", || {
            let reply = agent.invoke(id, json!({ "query": "STRASSE" }));
            Some(reply.body["output"][rows][0].clone()).filter(|row| !row.is_null())
        })
    };

    let expected =
        json!({ "browser": "chrome", "title": TITLE, "url": url, "folder": "Other bookmarks" });
    assert_eq!(found(BOOKMARKS, "bookmarks"), expected);
    let visit = found(HISTORY, "visits");
    assert_eq!([visit["title"].text(), visit["url"].text()], [TITLE, &url]);
    assert!((-3..=0).contains(&visit["lastVisited"].minutes_ahead()), "{visit}");

    let all = agent.invoke(HISTORY, json!({ "query": "127.0.0.1" })).output();
    assert_eq!(all["visits"].column("url"), [&url]);

    chromium.assert_running();
    let original = Connection::open(gateway.place.path(&history)).unwrap();
    original.busy_timeout(std::time::Duration::ZERO).unwrap();
    let refusal = original.execute_batch("SELECT 1 FROM urls").unwrap_err();
    assert_eq!(refusal.sqlite_error_code(), Some(ErrorCode::DatabaseBusy));
}
