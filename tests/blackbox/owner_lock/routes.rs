//! What the key file, and a console that it signs in, can and cannot do.

use super::*;
use crate::support::routes::{filled, owner_routes};

type Request = (&'static str, String, Value);

fn post(path: &str, body: Value) -> Request {
    ("POST", path.into(), body)
}

fn get(path: &str) -> Request {
    ("GET", path.into(), json!({}))
}

fn send(client: &Client, (method, path, body): &Request) -> Reply {
    client.send(method, path, &body.to_string())
}

fn in_drafts() -> Value {
    json!({ "pathPrefix": { "field": "path", "allow": ["drafts"] } })
}

/// Something of each kind is there to be gained: a write that waits, a read that was revoked, a
/// constraint, a hidden capability, a disabled source and a pause.
struct Scene {
    gateway: Gateway,
    agent: Agent,
    pending: String,
}

impl Scene {
    fn new() -> Self {
        let (gateway, _) = locked();
        let agent = scribe(&gateway, json!({ "constraints": { WRITE: in_drafts() } }));
        let owner = gateway.owner();
        owner.revoke_grant("scribe", READ);
        owner.post(&format!("/exposure/{LIST}"), json!({ "enabled": false })).ok();
        owner.post("/sources/obsidian/disable", json!({})).ok();
        let pending = agent.invoke(WRITE, file("drafts/a.md", "mine")).pending();
        owner.previewed(&pending);
        Self { gateway, agent, pending }
    }

    fn authority(&self) -> Vec<Value> {
        let paths = "/grants /exposure /agents/enrollments /agents/scribe/subset /sources \
                     /source-settings /pause /pending?brief=true /lock";
        let views = paths.split(' ').map(|path| self.gateway.owner().get(path).ok());
        views.chain([self.gateway.place.read("state/owner-lock.json").into()]).collect()
    }

    /// In an order in which they all succeed for an owner who is present.
    fn gains(&self) -> Vec<Request> {
        let (place, id) = (&self.gateway.place, &self.pending);
        let edit = |body| ("PUT", "/agents/scribe/subset".to_owned(), body);
        let second = self.agent.invoke(WRITE, file("drafts/b.md", "mine")).pending();
        self.gateway.owner().previewed(&second);
        let vault = json!({ "vaultPath": place.path("vault") });
        vec![
            get("/pending?reveal=true"),
            get(&format!("/pending/{id}?reveal=true")),
            post(&format!("/pending/{id}"), json!({ "action": "approve" })),
            post(
                "/decisions",
                json!({ "action": "approve", "requests": [{ "pendingId": second }] }),
            ),
            post(&format!("/exposure/{LIST}"), json!({ "enabled": true })),
            post("/resume", json!({})),
            post("/notifications/test", json!({})),
            post("/sources/workspace/restart", json!({})),
            post("/sources/workspace/diagnose", json!({})),
            post("/sources/obsidian/enable", json!({})),
            post("/sources/obsidian/reconfigure", json!({ "enabled": true })),
            post("/sources", json!({ "id": "more", "kind": "obsidian-fs", "route": vault })),
            ("DELETE", "/sources/more".into(), json!({})),
            post("/secrets/any", json!({ "value": "a secret" })),
            edit(json!({ "renew": [READ] })),
            edit(json!({ "retime": [LIST], "trustWindow": { "kind": "7d" } })),
            edit(json!({ "standing": [WRITE] })),
            edit(json!({ "constraints": {} })),
            edit(
                json!({ "constraints": { WRITE: { "pathPrefix": { "field": "path", "allow": ["a"] } } } }),
            ),
            // The constraint would be gone when the owner gave the capability back.
            edit(json!({ "capabilities": [LIST, READ], "constraints": { WRITE: null } })),
            post("/agents/connect", json!({ "agentId": "new", "capabilities": [READ] })),
            (
                "PUT",
                "/source-settings/workspace".into(),
                json!({ "authorizedDir": place.path("vault") }),
            ),
            edit(json!({ "capabilities": [LIST, READ, WRITE, "browser.tabs.list"] })),
        ]
    }

    /// What each route that is not locked is meant for, under the route's name. Those that end the
    /// credential come last.
    fn looks_and_takes(&self) -> Vec<(&'static str, Request)> {
        let (id, owner) = (&self.pending, self.gateway.owner());
        let event = owner.audit("limit=1")[0]["id"].take();
        let call = owner.audit("type=grant.requested")[0]["id"].take();
        let plain = "/capabilities /exposure /exclusions /agents/enrollments /runs /grants /pause /health /audit \
                     /activity/agents /activity/calls /activity/chart /activity/export \
                     /audit/activity /audit/export /audit/verify /kinds /sources /source-settings \
                     /lock /pending";
        let mut all = Vec::from_iter(plain.split(' ').map(|path| (path, get(path))));
        let window = json!({ "kind": "1h" });
        let dry_run = json!({ "action": "approve", "dryRun": true, "trustWindow": window, "wait": 0, "requests": [{ "pendingId": id }] });
        let narrower = json!({ "capabilities": [LIST, WRITE] });
        all.extend([
            ("/agents/{id}/subset", get("/agents/scribe/subset")),
            ("/agents/{id}/setup", get("/agents/scribe/setup")),
            ("/audit/seen", get("/audit/seen?agentId=scribe")),
            ("/activity/calls/{id}", get(&format!("/activity/calls/{}", call.text()))),
            ("/audit/{id}", get(&format!("/audit/{}", event.text()))),
            ("/pending/{id}", get(&format!("/pending/{id}"))),
            ("/outcomes", post("/outcomes", json!({ "pendingIds": [id] }))),
            ("/previews", post("/previews", json!({}))),
            ("/sources/{id}/check", post("/sources/workspace/check", json!({}))),
            ("/console/link", post("/console/link", json!({}))),
            ("/console/session", post("/console/session", json!({}))),
            ("/passkeys/challenge", post("/passkeys/challenge", json!({}))),
            ("/unlock", ("DELETE", "/unlock".into(), json!({}))),
            ("/decisions", post("/decisions", dry_run)),
            (
                "/pending/{id}",
                post(&format!("/pending/{id}"), json!({ "action": "deny", "trustWindow": window })),
            ),
            ("/agents/{id}/subset", ("PUT", "/agents/scribe/subset".into(), narrower)),
            ("/revoke", post("/revoke", json!({ "agentId": "scribe", "capabilityId": LIST }))),
            ("/exposure/{id}", post(&format!("/exposure/{WRITE}"), json!({ "enabled": false }))),
            ("/sources/{id}/disable", post("/sources/workspace/disable", json!({}))),
            ("/pause", post("/pause", json!({}))),
            ("/agents/revoke", post("/agents/revoke", json!({ "agentId": "scribe" }))),
            ("/key/rotate", post("/key/rotate", json!({}))),
        ]);
        all
    }
}

/// Routes that are not locked, and need more than this scene to succeed. Other tests hold them.
const OTHER_UNLOCKED: [(&str, &str); 6] = [
    ("GET", "/events"),
    ("GET", "/sources/{id}/tools"),
    ("DELETE", "/console/session"),
    ("POST", "/unlock"),
    ("POST", "/passphrase/{how}"),
    ("POST", "/passkeys"),
];

#[test]
fn a_walk_over_every_owner_route_with_only_the_key_file_gains_nothing() {
    let scene = Scene::new();
    let (gateway, gains, allowed) = (&scene.gateway, scene.gains(), scene.looks_and_takes());
    let (owner, before) = (gateway.owner(), scene.authority());
    let unlocked_routes = allowed.iter().map(|(route, (method, ..))| (*method, *route));
    let unlocked_routes = Vec::from_iter(unlocked_routes.chain(OTHER_UNLOCKED));
    let mut attempts = gains;
    for (method, route) in owner_routes() {
        if !unlocked_routes.contains(&(method, &route)) {
            attempts.push((method, filled(&route, "workspace"), json!({})));
        }
    }
    let (new, guess) = ("my own words", "not the owner's");
    let passkey = json!({ "id": "AA", "clientData": "", "authenticatorData": "", "signature": "" });
    attempts.extend([
        post("/unlock", json!({ "passphrase": guess })),
        post("/unlock", json!({ "passkey": passkey })),
        post("/passphrase/change", json!({ "passphrase": new, "current": guess })),
        post("/passphrase/reset", json!({ "passphrase": new, "recoveryCode": gateway.owner_key() })),
        post("/passkeys", json!({ "passphrase": guess, "id": "AA", "clientData": "", "authenticatorData": "", "publicKey": "" })),
    ]);
    // In parallel, since the gateway slows each refusal of a flood.
    let clients =
        [Client::clone(&owner), console(gateway).clone(), holding(&owner, &gateway.owner_key())];
    std::thread::scope(|threads| {
        for (client, attempt) in clients.iter().flat_map(|c| attempts.iter().map(move |a| (c, a))) {
            threads.spawn(move || {
                let reply = send(client, attempt);
                assert_eq!(reply.status, 403, "{attempt:?}: {}", reply.text);
                assert_locked(reply);
            });
        }
    });
    owner.post("/passphrase/set", json!({ "passphrase": new })).refused(409, "conflict");
    assert_eq!(scene.authority(), before);

    let grants = || gateway.owner().get("/grants").ok()["grants"].items().to_vec();
    let held = grants();
    for (_, request) in &allowed {
        let reply = send(&owner, request);
        assert_eq!(reply.status, 200, "{request:?}: {}", reply.text);
        assert!(grants().iter().all(|grant| held.contains(grant)), "{request:?}");
    }
    assert!(!gateway.place.has("workspace/drafts") && !gateway.place.has("state/secrets/any"));
    assert_eq!(gateway.owner().audit("type=grant.approved"), json!([]));
}

#[test]
fn each_of_those_attempts_succeeds_once_the_owner_is_present() {
    let scene = Scene::new();
    let owner = unlocked(&scene.gateway);
    for request in scene.gains() {
        let reply = send(&owner, &request);
        assert_eq!(reply.status, 200, "{request:?}: {}", reply.text);
    }
    assert_eq!(scene.gateway.place.read("workspace/drafts/b.md"), "mine");
}

#[test]
fn deleting_an_agent_without_proof_revokes_it_and_keeps_its_constraints() {
    let Scene { gateway, agent, .. } = Scene::new();
    let delete = json!({ "agentId": "scribe", "delete": true });
    assert_locked(gateway.owner().post("/agents/revoke", delete.clone()));
    agent.get("/manifest").refused(401, "session_expired");
    let again = scribe(&gateway, json!({}));
    again.invoke(WRITE, file("elsewhere.md", "")).refused(401, "grant_required");
    unlocked(&gateway).post("/agents/revoke", delete).ok();
    assert_eq!(gateway.owner().get("/agents/enrollments").ok()["agents"], json!([]));
}

#[test]
fn taking_a_capability_away_does_not_make_the_next_connect_grant_it_afresh() {
    let (gateway, _) = locked();
    scribe(&gateway, json!({ "trustWindow": { "kind": "1h" } }));
    let owner = gateway.owner();
    owner.revoke_grant("scribe", READ);
    owner.put("/agents/scribe/subset", json!({ "capabilities": [LIST] })).ok();
    owner.put("/agents/scribe/subset", json!({ "capabilities": [] })).ok();
    owner.post("/agents/revoke", json!({ "agentId": "scribe" })).ok();
    let grants = scribe(&gateway, json!({})).grants();
    assert_eq!(grants.column("capabilityId"), [LIST]);
    assert!(grants[0]["expiresAt"].minutes_ahead() <= 60);
}

#[test]
fn the_lock_holds_before_a_passphrase_is_chosen() {
    let gateway = setup().start();
    let owner = gateway.owner();
    assert_eq!(owner.get("/lock").ok()["state"], "no_passphrase");
    for reply in [
        owner.post("/agents/connect", json!({ "agentId": "a" })),
        try_unlock(&owner, ""),
        owner.post("/passphrase/reset", json!({ "passphrase": PASSPHRASE, "recoveryCode": "" })),
    ] {
        assert_eq!(assert_locked(reply), "no_passphrase");
    }
    owner.post("/pause", json!({})).ok();
}

#[test]
fn a_ticket_works_only_beside_its_credential_and_only_until_it_is_ended() {
    let (mut gateway, _) = locked();
    let resume = |owner: &Client, ticket: &str| holding(owner, ticket).post("/resume", json!({}));
    let (key, tab) = (gateway.owner(), console(&gateway));
    let (of_key, of_tab) = (ticket(&key), ticket(&tab));
    resume(&key, &of_key).ok();
    resume(&tab, &of_tab).ok();
    for (owner, ticket) in [(&key, &of_tab), (&tab, &of_key), (&console(&gateway), &of_tab)] {
        assert_locked(resume(owner, ticket));
    }
    resume(&Client::new(gateway.url("/admin/api")), &of_key).refused(401, "unauthorized");

    holding(&tab, &of_tab).send("DELETE", "/unlock", "").ok();
    assert_locked(resume(&tab, &of_tab));
    key.post("/key/rotate", json!({})).ok();
    assert_locked(resume(&gateway.owner(), &of_key));
    let before_restart = ticket(&gateway.owner());
    gateway.crash_and_restart();
    assert_locked(resume(&gateway.owner(), &before_restart));
}

#[test]
fn the_switch_lifts_the_lock_only_until_a_passphrase_is_set() {
    let mut gateway = Gateway::start();
    assert_eq!(gateway.owner().get("/lock").ok()["state"], "off");
    gateway.owner().post("/resume", json!({})).ok();
    gateway.owner().post("/passphrase/set", json!({ "passphrase": PASSPHRASE })).ok();
    assert_locked(gateway.owner().post("/resume", json!({})));
    gateway.crash_and_restart();
    assert_locked(gateway.owner().post("/resume", json!({})));
    assert_has(&gateway.log(), "PLEXUS_OWNER_LOCK=off is ignored");
    let starts = gateway.owner().audit("type=gateway.started");
    let states = starts.items().iter().map(|start| start["detail"]["ownerLock"].text());
    assert_eq!(Vec::from_iter(states), ["on", "off"]);

    let mut misspelt = gateway.place.plexus(&["serve", "--port", "0"]);
    Job::start(misspelt.env("PLEXUS_OWNER_LOCK", "0")).end().fails(64, "must be on or off");
}
