//! Stored passwords: how the owner adds, lists and removes them, and that replies mask them.

use std::fs::{self, File};

use crate::{
    browser_control::rig::{Mode, Rig},
    support::{
        command::{Ended, Job, assert_has, run},
        *,
    },
};

const SETTINGS: &str = "/source-settings/browser-control";

fn add(place: &Place, name: &str, site: &str, password: &str) -> Ended {
    let piped = File::open(place.write("piped", password)).unwrap();
    Job::start(place.plexus(&["browser", "password", "add", name, site]).stdin(piped)).end()
}

fn listed(place: &Place) -> Value {
    run(place, &["browser", "password", "list", "--json"]).json(0)["passwords"].take()
}

#[test]
fn a_password_is_stored_for_one_origin_and_shows_nowhere() {
    let mut gateway = Setup::default().variable("PLEXUS_BROWSER_CONTROL_BINARY", "/absent").start();
    let said = add(&gateway.place, "hotel", "Book.Example.com/sign-in?to=/", " hush  hush \n").ok();
    gateway.crash_and_restart();
    let (owner, place) = (gateway.owner(), &gateway.place);
    assert_eq!(listed(place), json!([{ "name": "hotel", "origin": "https://book.example.com" }]));
    assert_eq!(place.read("state/secrets/hotel"), " hush  hush ");
    assert_eq!(owner.audit("type=secret.saved").items().len(), 1);

    let sources = run(place, &["source", "list", "--json"]).ok();
    assert_has(&sources, "https://book.example.com");
    let doctor = run(place, &["doctor", "browser-control"]).stdout;
    assert_has(&doctor, "browser-control");
    let files = fs::read_dir(place.path("state")).unwrap();
    let files = files.filter_map(|file| fs::read(file.unwrap().path()).ok());
    let files = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    for shown in files.chain([said, sources, doctor, owner.audit("").to_string(), gateway.log()]) {
        assert!(!shown.contains("hush"), "{shown}");
    }

    assert_has(&add(place, "hotel", "http://localhost:3000", "other").ok(), "Replaced hotel");
    assert_eq!(place.read("state/secrets/hotel"), "other");
    run(place, &["browser", "password", "remove", "hotel"]).ok();
    assert_eq!((listed(place), place.has("state/secrets/hotel")), (json!([]), false));
    run(place, &["browser", "password", "remove", "hotel"]).fails(1, "no password `hotel`");
}

#[test]
#[cfg(target_os = "linux")]
fn a_password_typed_at_a_terminal_does_not_show() {
    let gateway = Gateway::start();
    let line = "plexus browser password add hotel example.com";
    let mut terminal = terminal::Terminal::start(&gateway.place, line);
    terminal.answer_unseen("Password for https://example.com: ", " hush hush ");
    let screen = terminal.end().ok();
    assert!(screen.contains("Stored hotel") && !screen.contains("hush"), "{screen}");
    assert_eq!(gateway.place.read("state/secrets/hotel"), " hush hush ");
}

#[test]
fn another_sources_secret_is_neither_replaced_nor_deleted() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let key = json!({ "secretRef": { "name": "shared", "value": "the key" } });
    owner.put("/source-settings/codex", key).ok();
    add(place, "shared", "example.com", "hush").fails(1, "`codex` uses a secret named `shared`");
    assert_eq!(listed(place), json!([]));

    add(place, "own", "example.com", "hush").ok();
    let reconfigure =
        |flag, value| run(place, &["source", "reconfigure", "browser-control", flag, value]);
    reconfigure("--password-site", "shared=Example.org").ok();
    assert_eq!(listed(place).column("origin"), ["https://example.com", "https://example.org"]);
    reconfigure("--clear", "passwords").ok();
    assert!(!place.has("state/secrets/own"));
    assert_eq!(place.read("state/secrets/shared"), "the key");
}

#[test]
fn a_bad_entry_is_refused_with_its_cause_and_stores_nothing() {
    let gateway = Gateway::start();
    let new = |origin: &str, value: Value| json!({ "origin": origin, "value": value });
    let good = new("example.com", json!("hush"));
    for (entries, cause) in [
        (json!(["hush"]), "an object"),
        (json!({ "../hush": "example.com" }), "secret's name"),
        (json!({ "a": ["a.example", "b.example"] }), "one address"),
        (json!({ "a": new("*.example.com", json!("hush")) }), "the site of `a` has a wildcard"),
        (json!({ "a": "https://me:hush@example.com" }), "user name"),
        (json!({ "a": new("example.com", json!(["hush"])) }), "must be text"),
        (json!({ "a": good, "b": good }), "only one password"),
        ((0..257).map(|number| (format!("p{number}"), "example.com")).collect(), "limit of 256"),
    ] {
        let said = gateway.owner().put(SETTINGS, json!({ "passwords": entries })).text;
        assert!(said.contains(cause) && !said.contains("hush"), "{said}");
    }
    add(&gateway.place, "a", "ftp://example.com", "hush").fails(64, "not an http");
    add(&gateway.place, "a", "example.com", "\n").fails(64, "empty");
    assert!(!gateway.place.has("state/secrets"));
}

#[test]
fn a_page_that_repeats_a_password_shows_a_mask_in_its_text_and_its_url() {
    let rig = Rig::start(Mode::Launch);
    let place = &rig.gateway.place;
    add(place, "hotel", &rig.url("a.test", "/"), "hush  & é'\"").ok();
    rig.open(
        r#"<meta charset="utf-8"><p id="said"></p><script>
        const password = `hush  & é'"`;
        said.textContent = `It is ${password}.`;
        history.replaceState(null, '', `?${new URLSearchParams({ form: password })}&uri=${encodeURIComponent(password)}`);
        </script>"#,
    );
    let page = rig.ok("page.read", json!({})).to_string();
    assert_has(&page, "It is ••••••••.");
    assert_has(&page, "?form=[secret]&uri=[secret]");

    let doctor = run(place, &["doctor", "browser-control"]).ok();
    for shown in [doctor, rig.gateway.owner().audit("").to_string(), rig.gateway.log()] {
        assert!(!shown.contains("hush"), "{shown}");
    }
}
