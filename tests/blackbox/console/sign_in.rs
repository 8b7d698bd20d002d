//! Links, console tokens, and how each ends.

use std::fs;

use super::redeem;
use crate::support::*;

const SESSION: &str = "/console/session";

fn link(gateway: &Gateway) -> String {
    gateway.owner().post("/console/link", json!({})).ok()["url"].text().to_owned()
}

fn token(gateway: &Gateway) -> String {
    gateway.owner().send("POST", SESSION, "").ok()["token"].text().to_owned()
}

fn status(gateway: &Gateway, token: &str) -> u16 {
    Owner::new(gateway, token).get("/health").status
}

#[test]
fn a_link_signs_in_once_and_no_secret_is_stored() {
    let gateway = Gateway::start();
    let made = gateway.owner().post("/console/link", json!({})).ok();
    assert_eq!(made["expiresAt"].minutes_ahead(), 2);
    let url = made["url"].text();
    let code = url.split_once('=').unwrap().1;
    assert_eq!(status(&gateway, code), 401);
    let reply = redeem(&gateway, url);
    assert_eq!(reply.header("set-cookie"), None);
    assert_eq!(reply.header("cache-control"), Some("no-store"));
    let session = reply.ok();
    assert_eq!(session["expiresAt"].minutes_ahead(), 12 * 60);
    let token = session["token"].text();
    assert_eq!(status(&gateway, token), 200);
    redeem(&gateway, url).refused(401, "unauthorized")["message"].assert_mentions("used already");

    gateway.agent("a", &[VAULT_SEARCH]).invoke(VAULT_SEARCH, json!({ "query": token })).output();
    assert_eq!(gateway.owner().audit("type=console.signed_in")[0]["detail"]["with"], "link");
    let audit = gateway.owner().get("/audit/export").text;
    let kept = [audit, gateway.log(), gateway.place.read("state/console-sessions.json")].concat();
    assert!(!kept.contains(token) && !kept.contains(code));
}

#[test]
fn a_link_can_last_an_hour_at_most() {
    let gateway = Gateway::start();
    let ask = |n| gateway.owner().post(&format!("/console/link?minutes={n}"), json!({}));
    assert_eq!(ask(60).ok()["expiresAt"].minutes_ahead(), 60);
    for minutes in [0, 61, -1] {
        ask(minutes).refused(422, "schema_validation_failed");
    }
}

#[test]
fn a_token_cannot_renew_itself_or_replace_the_key() {
    let gateway = Gateway::start();
    let (key, console) = (gateway.owner_key(), Owner::new(&gateway, &token(&gateway)));
    for route in ["/console/link", SESSION, "/key/rotate"] {
        console.post(route, json!({})).refused(401, "unauthorized");
    }
    assert_eq!(gateway.owner_key(), key);
    assert_eq!(console.audit("type=auth.refused").items().len(), 3);
}

#[test]
fn failed_sign_ins_are_audited_and_spend_nothing() {
    let gateway = Gateway::start();
    let (url, route) = (link(&gateway), "/admin/api/console/session");
    let bodies = ["", "{", "[]", r#"{"code":7}"#, r#"{"code":""}"#];
    for body in bodies {
        gateway.anonymous().send("POST", route, body).refused(401, "unauthorized");
    }
    let wrong = Owner::new(&gateway, "plx_live_0").post(SESSION, json!({}));
    wrong.refused(401, "unauthorized")["message"].assert_mentions("not this gateway's owner key");
    gateway.anonymous().send("DELETE", route, "").refused(401, "unauthorized");
    gateway.anonymous().post("/admin/api/console/link", json!({})).refused(401, "unauthorized");
    let foreign = gateway.anonymous().header("Origin", "http://localhost:1");
    let code = url.split_once('=').unwrap().1;
    foreign.post(route, json!({ "code": code })).refused(403, "host_forbidden");
    assert_eq!(gateway.owner().audit("type=auth.refused").items().len(), bodies.len() + 4);
    redeem(&gateway, &url).ok();
}

#[test]
fn signing_out_ends_that_token_and_its_stream_and_the_others_outlast_a_crash() {
    let mut gateway = Gateway::start();
    let (leaving, staying) = (token(&gateway), token(&gateway));
    let console = Owner::new(&gateway, &leaving);
    let events = Events::open(&console);
    console.send("DELETE", SESSION, "").ok();
    events.for_each(drop);
    assert_eq!((status(&gateway, &leaving), status(&gateway, &staying)), (401, 200));
    gateway.crash_and_restart();
    assert_eq!((status(&gateway, &leaving), status(&gateway, &staying)), (401, 200));
}

#[test]
fn a_new_key_ends_tokens_links_and_streams() {
    let mut gateway = Gateway::start();
    let (first, url) = (token(&gateway), link(&gateway));
    let events = Events::open(&Owner::new(&gateway, &first));
    gateway.owner().post("/key/rotate", json!({})).ok();
    events.for_each(drop);
    assert_eq!(status(&gateway, &first), 401);
    redeem(&gateway, &url).refused(401, "unauthorized");

    let second = token(&gateway);
    fs::remove_file(gateway.place.path("state/connection-key")).unwrap();
    gateway.crash_and_restart();
    assert_eq!((status(&gateway, &first), status(&gateway, &second)), (401, 401));
}

#[test]
fn a_damaged_or_unwritable_file_costs_only_a_new_sign_in() {
    let mut gateway = Gateway::start();
    let old = token(&gateway);
    gateway.place.write("state/console-sessions.json", "[{");
    gateway.crash_and_restart();
    assert_eq!(status(&gateway, &old), 401);

    let saved = token(&gateway);
    gateway.place.folder("state/.console-sessions.json.draft");
    assert_eq!(status(&gateway, &token(&gateway)), 200);
    Owner::new(&gateway, &saved).send("DELETE", SESSION, "").ok();
    gateway.crash_and_restart();
    assert_eq!(status(&gateway, &saved), 401);
}
