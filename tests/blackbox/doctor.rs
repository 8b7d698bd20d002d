//! `plexus doctor`.

use std::{env::consts, fs};

use crate::{
    mac::Provider,
    support::{
        Gateway, Place, Setup, Value,
        command::{Job, assert_has, run},
        json,
    },
};

#[track_caller]
fn source<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["sources"].as_array().unwrap().iter().find(|source| source["id"] == id).unwrap()
}

#[test]
fn the_report_names_the_machine_and_what_was_tried() {
    let Gateway { place, .. } = &Gateway::start();
    let ended = run(place, &["doctor", "workspace", "obsidian"]);
    assert_has(&ended.stderr, "[2/2] Trying");
    let text = ended.ok();
    let version = env!("CARGO_PKG_VERSION");
    assert_has(&text, &format!("Plexus {version} on "));
    assert_has(&text, &format!("Gateway: {version} at "));
    for words in [consts::ARCH, "not installed", "obsidian: works\n  ok    sandbox: ", "2 working"]
    {
        assert_has(&text, words);
    }
}

#[test]
fn a_source_that_is_not_set_up_fails_only_when_it_is_named() {
    let Gateway { place, .. } = &Setup::default().start_in(Place::new(), &[]);
    let named = run(place, &["doctor", "workspace", "--json"]).json(1);
    assert_eq!(named["sources"].as_array().unwrap().len(), 1);
    assert_eq!(source(&named, "workspace")["verdict"], "not_set_up");
    assert_has(source(&named, "workspace")["detail"].as_str().unwrap(), "plexus source");
    run(place, &["doctor", "wokspace"]).fails(64, "workspace");
    // On a Mac this would try the user's own apps.
    if cfg!(target_os = "linux") {
        let all = run(place, &["doctor", "--json"]).json(0);
        for id in ["workspace", "apple-calendar", "apple-notes", "shortcuts", "browser"] {
            assert_eq!(source(&all, id)["verdict"], "not_set_up", "{id}");
        }
    }
}

#[test]
fn a_lost_folder_is_a_fault_and_a_disabled_source_is_none() {
    let Gateway { place, .. } = &Provider::Fake.start();
    fs::remove_dir_all(place.path("vault")).unwrap();
    let ended = run(place, &["doctor"]);
    assert_has(&ended.stdout, "obsidian: FAULT\n  FAIL  prerequisites: ");
    assert_has(&ended.stdout, "workspace: works");
    ended.fails(1, "1 source to mend: obsidian.");
    run(place, &["source", "disable", "obsidian"]).ok();
    assert_eq!(
        source(&run(place, &["doctor", "--json"]).json(0), "obsidian")["verdict"],
        "disabled"
    );
}

#[test]
fn fakes_are_named_and_nothing_private_is_printed() {
    let gateway = Provider::Fake.start();
    let place = &gateway.place;
    run(place, &["source", "reconfigure", "obsidian", "--label", "Divorce papers"]).ok();
    let doctor = |arguments| Job::start(place.plexus(arguments).env("HOME", place.root())).end();
    let (text, report) = (doctor(&["doctor"]).ok(), doctor(&["doctor", "--json"]).json(0));
    for source in report["sources"].as_array().unwrap() {
        let is_real =
            ["obsidian", "workspace", "browser-control"].contains(&source["id"].as_str().unwrap());
        assert_eq!((&source["verdict"], &source["fake"]), (&json!("works"), &json!(!is_real)));
    }
    assert_has(&text, "apple-mail: works (fake)");
    assert_has(&text, "State folder: ~/state");
    let printed = format!("{text}{report}");
    let (root, key) = (place.root().to_str().unwrap(), gateway.owner_key());
    for private in [root, &key, "Divorce", "Diary", "Groceries", "example.com"] {
        assert!(!printed.contains(private), "{private}: {printed}");
    }
}

#[test]
fn a_paused_gateway_is_named_and_no_source_is_blamed() {
    let gateway = Gateway::start();
    run(&gateway.place, &["pause"]).ok();
    let ended = run(&gateway.place, &["doctor"]);
    assert!(!ended.stdout.contains("FAULT") && !ended.stdout.contains("0 faults"));
    ended.fails(1, "resume`");
}

#[test]
fn without_a_gateway_the_machine_is_still_described() {
    let place = Place::new();
    let doctor = |arguments| Job::start(place.plexus(arguments).env_remove("PLEXUS_HOME")).end();
    let ended = doctor(&["doctor"]);
    assert_has(&ended.stdout, "Gateway: none answers");
    ended.fails(69, "No gateway runs on ~/.plexus.");
    let report = doctor(&["doctor", "--json"]).json(69);
    assert_eq!((&report["ok"], &report["error"]["code"]), (&json!(false), &json!("no_gateway")));
    assert_eq!(report["system"]["architecture"], consts::ARCH);
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_sandbox_is_a_fault_even_where_it_is_allowed() {
    for allowed in ["0", "1"] {
        let setup =
            Setup::default().without_landlock().variable("PLEXUS_ALLOW_UNCONFINED", allowed);
        let gateway = setup.start();
        let report = run(&gateway.place, &["doctor", "workspace", "--json"]).json(1);
        let workspace = source(&report, "workspace");
        assert_eq!(workspace["verdict"], "fault");
        assert_has(workspace["checks"][0]["detail"].as_str().unwrap(), "PLEXUS_ALLOW_UNCONFINED");
    }
}

#[cfg(not(target_os = "macos"))]
#[test]
fn a_refused_permission_is_a_fault_with_its_pane_until_it_is_given() {
    let gateway = Provider::Real.start();
    let contacts = crate::mac::StandIn::of(&gateway, "contacts");
    contacts.set("deny", true);
    let ended = run(&gateway.place, &["doctor", "apple-contacts", "apple-calendar"]);
    for words in ["apple-contacts: FAULT\n", "> Automation", "apple-calendar: works\n"] {
        assert_has(&ended.stdout, words);
    }
    ended.fails(1, "1 source to mend: apple-contacts.");
    contacts.set("deny", false);
    let report = run(&gateway.place, &["doctor", "apple-contacts", "--json"]).json(0);
    assert!(source(&report, "apple-contacts")["checks"].as_array().unwrap().len() > 1);
}
