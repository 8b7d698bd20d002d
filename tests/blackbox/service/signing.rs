//! The signature that `service install` gives the binary, against a stand-in for `codesign`.

use super::{LAUNCHD, User};
use crate::support::{
    Place, Value, ValueExt,
    command::{assert_has, disable_sources},
    json,
};

const MEMORY: &str = "home/codesign.json";

fn memory(user: &User) -> Value {
    user.place.read(MEMORY).parse().unwrap()
}

fn set(user: &User, key: &str, value: Value) {
    let mut state = if user.place.has(MEMORY) { memory(user) } else { json!({}) };
    state[key] = value;
    user.place.write(MEMORY, state.to_string());
}

#[track_caller]
fn install(user: &User) -> [bool; 2] {
    let report = user.run(&["service", "install", "--json"]).json(0);
    ["lasting", "changed"].map(|key| report["signature"][key].as_bool().unwrap())
}

#[track_caller]
fn doctor(user: &User, code: i32) -> String {
    disable_sources(user.place);
    let report = user.run(&["doctor", "--json"]).json(code);
    let check = report["checks"].items().iter().find(|check| check["name"] == "signature").unwrap();
    assert_eq!(check["ok"], code == 0);
    check["detail"].text().into()
}

#[test]
fn without_a_certificate_an_upgrade_is_noticed_and_the_lost_permissions_are_named() {
    let place = Place::new();
    let user = User::new(&place, LAUNCHD);
    assert_eq!(install(&user), [false, false]);
    assert_eq!(memory(&user)["signed"]["identifier"], "local.plexus.gateway");
    assert_has(&doctor(&user, 0), "each upgrade loses the permissions");
    assert_eq!(install(&user), [false, false]);
    assert_eq!(memory(&user)["signings"], 1);

    set(&user, "build", json!(2));
    assert_has(&doctor(&user, 1), "service install` to sign it");
    assert_eq!(install(&user), [false, true]);
    assert_has(&doctor(&user, 0), "Permissions from before no longer hold");
}

#[test]
fn with_a_certificate_an_upgrade_keeps_the_signature() {
    let place = Place::new();
    let user = User::new(&place, LAUNCHD);
    set(&user, "certificates", json!({ "A1": "Another", "B2": "Plexus" }));
    assert_eq!(install(&user), [true, false]);
    set(&user, "build", json!(2));
    assert_eq!(install(&user), [true, false]);
    assert_eq!(memory(&user)["signed"]["certificate"], "B2");
    assert_has(&doctor(&user, 0), "permissions last");

    user.run(&["service", "install", "--sign", "Another"]).ok();
    assert_eq!(install(&user), [true, false]);
    assert_eq!(memory(&user)["signed"]["certificate"], "A1");
}

#[test]
fn a_refused_key_installs_nothing_and_names_the_way_on() {
    let place = Place::new();
    let user = User::new(&place, LAUNCHD);
    set(&user, "certificates", json!({ "B2": "Plexus" }));
    set(&user, "refuses", json!(true));
    user.run(&["service", "install"]).fails(1, "errSecInternalComponent. Let codesign use");
    assert!(!place.has(LAUNCHD.file));
    assert_has(&user.run(&["service", "install", "--sign", "-"]).ok(), "no certificate");
}
