//! Writes `fixtures/browser.json` into a home folder, in the browsers' own formats.

use jiff::{SignedDuration, Timestamp};
use plist::Value as Plist;
use rusqlite::{Connection, params};

use crate::support::{Place, Value, ValueExt, json};

pub const SAFARI: &str = "home/Library/Safari";
pub const SAFARI_PROFILES: &str =
    "home/Library/Containers/com.apple.Safari/Data/Library/Safari/Profiles";
pub const CHROME: &str = "home/.config/google-chrome";

pub fn write_all(place: &Place) {
    let safari = safari_history(place, SAFARI);
    rows("safari", "visits").iter().for_each(|visit| visit_in_safari(&safari, visit));
    let top = safari_folder("", rows("safari", "bookmarks").iter().map(safari_bookmark).collect());
    top.to_file_binary(place.path(&format!("{SAFARI}/Bookmarks.plist"))).unwrap();

    let chrome = chrome_history(place, "Default");
    rows("chrome", "visits").iter().for_each(|visit| visit_in_chrome(&chrome, visit));
    chrome_bookmarks(place, "Default/Bookmarks", &rows("chrome", "bookmarks"));
}

/// With each pattern spelled out.
fn rows(browser: &str, kind: &str) -> Vec<Value> {
    let fixture: Value = include_str!("../../../fixtures/browser.json").parse().unwrap();
    let spell_out = |pattern: &Value, n: i64| {
        let mut row: Value = pattern.to_string().replace("{n}", &n.to_string()).parse().unwrap();
        if kind == "visits" {
            row["at"] = (row["at"].time() + SignedDuration::from_hours(n - 1)).to_string().into();
        }
        row
    };
    let times = |pattern: &Value| 1..=pattern["times"].as_i64().unwrap_or(1);
    let patterns = fixture[browser][kind].items().iter();
    patterns.flat_map(|pattern| times(pattern).map(move |n| spell_out(pattern, n))).collect()
}

pub fn page(title: &str, url: &str, at: &str) -> Value {
    json!({ "title": title, "url": url, "at": at })
}

/// While the connection is open, new visits are in the `-wal` file alone.
pub fn safari_history(place: &Place, folder: &str) -> Connection {
    let history = Connection::open(place.folder(folder).join("History.db")).unwrap();
    let tables = "
        PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
        CREATE TABLE IF NOT EXISTS history_items (
            id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, visit_count INTEGER);
        CREATE TABLE IF NOT EXISTS history_visits (
            id INTEGER PRIMARY KEY, history_item INTEGER, visit_time REAL NOT NULL, title TEXT,
            redirect_destination INTEGER)";
    history.execute_batch(tables).unwrap();
    history
}

pub fn visit_in_safari(history: &Connection, visit: &Value) {
    let (url, title) = (visit["url"].text(), visit["title"].as_str().filter(|t| !t.is_empty()));
    let seconds = since("2001-01-01T00:00Z", visit).as_secs_f64();
    history.execute("INSERT OR IGNORE INTO history_items (url) VALUES (?)", [url]).unwrap();
    let add =
        "INSERT INTO history_visits SELECT NULL, id, ?, ?, NULL FROM history_items WHERE url = ?";
    history.execute(add, params![seconds, title, url]).unwrap();
}

pub fn chrome_history(place: &Place, profile: &str) -> Connection {
    let folder = place.folder(&format!("{CHROME}/{profile}"));
    let history = Connection::open(folder.join("History")).unwrap();
    let tables = "
        PRAGMA synchronous = OFF;
        CREATE TABLE IF NOT EXISTS urls (
            id INTEGER PRIMARY KEY, url LONGVARCHAR, title LONGVARCHAR, hidden INTEGER DEFAULT 0);
        CREATE TABLE IF NOT EXISTS visits (
            id INTEGER PRIMARY KEY, url INTEGER, visit_time INTEGER, transition INTEGER)";
    history.execute_batch(tables).unwrap();
    history
}

pub fn visit_in_chrome(history: &Connection, visit: &Value) {
    let micros = i64::try_from(since("1601-01-01T00:00Z", visit).as_micros()).unwrap();
    let page = [visit["url"].text(), visit["title"].text()];
    history.execute("INSERT INTO urls (url, title) VALUES (?, ?)", page).unwrap();
    // A link that was followed with no redirect: both the start and the end of its chain.
    let add = "INSERT INTO visits VALUES (NULL, last_insert_rowid(), ?, 0x30000000)";
    history.execute(add, [micros]).unwrap();
}

fn since(epoch: &str, visit: &Value) -> SignedDuration {
    visit["at"].time().duration_since(epoch.parse::<Timestamp>().unwrap())
}

pub fn chrome_bookmarks(place: &Place, file: &str, bookmarks: &[Value]) {
    let folder = |name, children| json!({ "type": "folder", "name": name, "children": children });
    let nested = bookmarks.iter().map(|row| {
        let leaf = json!({ "type": "url", "name": row["title"], "url": row["url"] });
        row["folder"].text().rsplit('/').fold(leaf, |child, name| folder(name, vec![child]))
    });
    let top = json!({ "version": 1, "roots": { "other": folder("", nested.collect()) } });
    place.write(&format!("{CHROME}/{file}"), top.to_string());
}

fn safari_bookmark(row: &Value) -> Plist {
    let leaf = dictionary([
        ("WebBookmarkType", "WebBookmarkTypeLeaf".into()),
        ("URLString", row["url"].text().into()),
        ("URIDictionary", dictionary([("title", row["title"].text().into())])),
        // What `plutil` cannot turn into JSON.
        ("DateAdded", Plist::Date(std::time::UNIX_EPOCH.into())),
        ("Sync", Plist::Data(vec![0, 255])),
    ]);
    let folder = row["folder"].text().replace("Favorites", "BookmarksBar");
    let folder = folder.replace("Reading List", "com.apple.ReadingList");
    folder.rsplit('/').fold(leaf, |child, name| safari_folder(name, vec![child]))
}

fn safari_folder(title: &str, mut children: Vec<Plist>) -> Plist {
    children.push(dictionary([("WebBookmarkType", "WebBookmarkTypeProxy".into())]));
    let kind = ("WebBookmarkType", "WebBookmarkTypeList".into());
    dictionary([kind, ("Title", title.into()), ("Children", children.into())])
}

fn dictionary<const N: usize>(entries: [(&str, Plist); N]) -> Plist {
    Plist::Dictionary(entries.into_iter().collect())
}
