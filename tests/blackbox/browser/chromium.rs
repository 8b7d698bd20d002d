//! History and bookmarks from a profile that a real Chromium wrote and still has open.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::process::CommandExt,
    process::{Child, Stdio},
    thread,
};

use nix::{
    sys::signal::killpg,
    unistd::{Pid, Uid},
};
use rusqlite::{Connection, ErrorCode};

use super::{BOOKMARKS, HISTORY};
use crate::support::{Gateway, Place, Signal, ValueExt, json, wait_for, wait_until};

const TITLE: &str = "Straße 菜园 🍅";
const PROFILE: &str = "home/.config/chromium";

struct Chromium(Child);

impl Chromium {
    /// Visits the page through two redirects, and bookmarks it through an extension.
    fn start(place: &Place, url: &str) -> Self {
        let manifest = json!({
            "manifest_version": 3, "name": "Bookmark", "version": "1",
            "permissions": ["bookmarks"], "background": { "service_worker": "add.js" },
        });
        place.write("extension/manifest.json", manifest.to_string());
        let bookmark = json!({ "title": TITLE, "url": url });
        place.write("extension/add.js", format!("chrome.bookmarks.create({bookmark});"));
        let mut command = place.command("chromium");
        command
            .args(["--headless", "--disable-gpu", "--no-first-run", "--disable-sync"])
            .args(["--disable-background-networking", "--disable-component-update"])
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .args(Uid::effective().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", place.path(PROFILE).display()))
            .arg(format!("--load-extension={}", place.path("extension").display()))
            .arg(url.replace("/garden", "/login?token=abc"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(command.process_group(0).spawn().expect("the tests need chromium"))
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGKILL);
        let _ = self.0.wait();
    }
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
    let mut chromium = Chromium::start(&gateway.place, &url);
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

    assert_eq!(chromium.0.try_wait().unwrap(), None);
    let original = Connection::open(gateway.place.path(&history)).unwrap();
    original.busy_timeout(std::time::Duration::ZERO).unwrap();
    let refusal = original.execute_batch("SELECT 1 FROM urls").unwrap_err();
    assert_eq!(refusal.sqlite_error_code(), Some(ErrorCode::DatabaseBusy));
}
