//! One approval for a whole site: what it covers, by which doors, and how it ends.

use super::rig::{
    CAPABILITIES, Mode, Rig, in_each_mode,
    site::{HTML, Site},
};
use crate::support::{
    command::{assert_has, run},
    *,
};

const NAVIGATE: &str = "browser-control.page.navigate";
const CLICK: &str = "browser-control.page.click";
const TYPE: &str = "browser-control.page.type";
const PRESS: &str = "browser-control.page.press";
const FILL: &str = "browser-control.page.fill";
const HOVER: &str = "browser-control.page.hover";
const PAGE_READ: &str = "browser-control.page.read";
const EVALUATE: &str = "browser-control.page.evaluate";

const SHOP: &str = "<title>Shop</title><input id=who aria-label=Name><input type=password id=pin>
    <input type=file id=file>
    <button onclick='document.title += `!`'>Add</button>
    <a href='http://b.test:{port}/shop'>Elsewhere</a>";

/// An agent that must ask for every action. Outside `launch` mode, `a.test` is marked.
fn asker(rig: &Rig) -> Agent {
    rig.serve("/shop", SHOP);
    if rig.mode != Mode::Launch {
        rig.set(json!({ "trustedOrigins": ["http://a.test"] }));
    }
    rig.gateway.agent("asker", &CAPABILITIES)
}

fn shop(rig: &Rig, host: &str) -> Value {
    json!({ "url": rig.url(host, "/shop") })
}

fn add() -> Value {
    json!({ "selector": "button" })
}

fn title(agent: &Agent) -> Value {
    agent.invoke(PAGE_READ, json!({})).output()["title"].take()
}

fn for_site() -> Value {
    json!({ "action": "approve", "site": true, "wait": 50 })
}

/// The agent is then on the shop's page.
fn allow_shop(rig: &Rig, agent: &Agent) {
    let (owner, input) = (rig.gateway.owner(), shop(rig, "a.test"));
    let pending = agent.invoke(NAVIGATE, input.clone()).pending();
    assert_eq!(owner.previewed(&pending)["siteOffer"]["origin"], rig.url("a.test", ""));
    owner.decide(&pending, for_site()).ok();
    agent.invoke(NAVIGATE, input).output();
}

in_each_mode! {
    fn one_decision_covers_acting_on_that_origin_and_nothing_more(rig) {
        rig.gateway.place.write("uploads/a.txt", "A note");
        rig.set(json!({ "uploadDir": rig.upload_folder() }));
        let (agent, owner) = (asker(rig), rig.gateway.owner());
        allow_shop(rig, &agent);
        agent.invoke(NAVIGATE, json!({ "url": rig.url("a.test", "/shop?again") })).output();
        agent.invoke(TYPE, json!({ "selector": "#who", "text": "Ann" })).output();
        agent.invoke(PRESS, json!({ "selector": "#who", "key": "Tab" })).output();
        agent.invoke(FILL, json!({ "fields": [{ "selector": "#who", "value": "Bo" }] })).output();
        agent.invoke(HOVER, add()).output();
        agent.invoke(CLICK, add()).output();
        assert_eq!(title(&agent), "Shop!");

        let script = agent.invoke(EVALUATE, json!({ "expression": "1" })).pending();
        assert_eq!(owner.previewed(&script)["siteOffer"], Value::Null);
        owner.decide(&script, for_site()).refused(409, "conflict")["message"].assert_mentions("offers no site");
        agent.invoke("browser-control.page.cdp", json!({ "method": "DOM.getDocument" })).pending();
        agent.invoke("browser-control.page.upload", json!({ "selector": "#file", "path": "a.txt" })).pending();
        rig.gateway.agent("other", &CAPABILITIES).invoke(NAVIGATE, shop(rig, "a.test")).pending();

        let other_port = Site::start();
        other_port.respond("/shop", "200 OK", &[HTML], SHOP);
        let on_other_port = json!({ "url": format!("http://a.test:{}/shop", other_port.port) });
        for elsewhere in [shop(rig, "b.test"), shop(rig, "www.a.test"), on_other_port] {
            agent.invoke(NAVIGATE, elsewhere).pending();
        }
        assert_eq!(other_port.requests(), []);
        assert!(rig.requests().iter().all(|request| request.host == "a.test"));
    }

    fn the_owners_own_browser_offers_only_a_marked_site(rig) {
        let (agent, owner) = (asker(rig), rig.gateway.owner());
        let pending = agent.invoke(NAVIGATE, shop(rig, "b.test")).pending();
        let is_offered = owner.previewed(&pending)["siteOffer"].is_object();
        assert_eq!(is_offered, rig.mode == Mode::Launch);
        assert_eq!(owner.decide(&pending, for_site()).status, if is_offered { 200 } else { 409 });
        if !is_offered {
            allow_shop(rig, &agent);
            rig.set(json!({ "trustedOrigins": [] }));
            let pending = agent.invoke(CLICK, add()).pending();
            assert_eq!(owner.previewed(&pending)["siteOffer"], Value::Null);
        }
    }
}

#[test]
fn every_door_runs_a_call_on_the_site_and_makes_a_card_off_it() {
    let rig = Rig::start(Mode::Launch);
    let (agent, owner, gateway) = (asker(&rig), rig.gateway.owner(), &rig.gateway);
    let tool = "browser-control_page_navigate";
    let pending = agent.invoke(NAVIGATE, shop(&rig, "a.test")).pending();
    owner.previewed(&pending);
    owner.decide(&pending, for_site()).ok();
    let answer = agent.call_tool(gateway, tool, shop(&rig, "a.test"));
    assert_eq!(answer["_meta"]["plexus/allowedSite"], rig.url("a.test", ""));

    let in_background =
        |input| agent.post("/invoke", json!({ "id": CLICK, "input": input, "async": true }));
    let started = in_background(add()).with_status(202);
    let status = format!("/invoke/status?runId={}&wait=50", started["run"]["runId"].text());
    assert_eq!(agent.get(&status).ok()["status"], "succeeded");
    assert_ne!(agent.call_tool(gateway, "browser-control_page_click", add())["isError"], true);
    let with_pat = gateway.anonymous().bearer(&agent.pat);
    let send = |input: Value| {
        with_pat.post("/calls", json!({ "id": CLICK, "input": input, "wait": 0 })).text
    };
    assert_has(&send(add()), r#""ok":true"#);
    assert_eq!((title(&agent), owner.pending()), (json!("Shop!!!"), json!([])));

    // A link may lead off the site, but nothing is done there.
    agent.invoke(CLICK, json!({ "selector": "a" })).output();
    wait_until("the other site", || title(&agent) == "Shop");
    let click = |selector| json!({ "selector": selector });
    agent.invoke(CLICK, click("button")).pending();
    in_background(click("body button")).pending();
    assert_has(&send(click("html button")), "approval_required");
    let params = json!({ "name": "browser-control_page_click", "arguments": click("* button"), "_meta": { "plexus/wait": 0 } });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let reply = with_pat.header("Accept", "application/json, text/event-stream").post("/mcp", call);
    assert_has(&reply.text, "approval_required");
    assert_eq!(title(&agent), "Shop");

    let cards = owner.pending();
    let ids = cards.column("pendingId");
    for id in &ids {
        assert_eq!(owner.previewed(id)["hasPicture"], true);
    }
    assert_eq!(owner.decide(ids[0], for_site()).ok()["results"].items().len(), 4);
    assert_eq!(owner.outcome(ids[0])["state"], "done");
}

#[test]
fn it_is_listed_as_one_entry_outlasts_a_restart_and_runs_out() {
    let mut rig = Rig::start(Mode::Launch);
    let (agent, origin) = (asker(&rig), rig.url("a.test", ""));
    allow_shop(&rig, &agent);
    let sites = agent.get("/grants").ok()["sites"].take();
    assert_eq!(sites.column("origin"), [&origin]);
    assert_eq!(sites[0]["expiresAt"].minutes_ahead(), 15);
    assert!(!agent.grants().column("capabilityId").contains(&CLICK));
    assert_eq!(agent.entries().find("id", CLICK)["standing"], Value::Null);
    let approved = rig.gateway.owner().audit("type=grant.approved")[0]["detail"].take();
    assert_eq!(
        (&approved["site"], &approved["covers"]),
        (&json!(origin), &sites[0]["capabilities"])
    );

    rig.gateway.stop(Signal::SIGTERM);
    rig.gateway.start_again();
    assert_eq!(rig.gateway.owner().get("/grants").ok()["sites"], sites);
    Agent::begin(&rig.gateway, &agent.pat).invoke(NAVIGATE, shop(&rig, "a.test")).output();
    let call = rig.gateway.owner().audit("type=invoke")[0].take();
    assert_eq!(call["detail"]["sites"], json!([origin]));

    rig.gateway.stop(Signal::SIGTERM);
    let store = rusqlite::Connection::open(rig.gateway.place.path("state/plexus.db")).unwrap();
    let end_now =
        "UPDATE site_grants SET record = json_set(record, '$.expires_at', record ->> 'granted_at')";
    assert_eq!(store.execute(end_now, []), Ok(1));
    drop(store);
    rig.gateway.start_again();
    Agent::begin(&rig.gateway, &agent.pat).invoke(NAVIGATE, shop(&rig, "a.test")).pending();
    assert_eq!(rig.gateway.owner().audit("type=grant.expired")[0]["detail"]["site"], origin);
}

#[test]
#[cfg(target_os = "linux")]
fn the_command_line_offers_allows_lists_and_ends_it() {
    let rig = Rig::start(Mode::Launch);
    let (owner, place, origin) = (rig.gateway.owner(), &rig.gateway.place, rig.url("a.test", ""));
    rig.serve("/shop", SHOP);
    command::connect(place, &["bot", "browser-control.*"]);
    let ask = |arguments: &[&str]| {
        let mut job = command::Job::start(&mut place.plexus(arguments));
        job.wait_to_say("Waiting for the owner");
        let pending = owner.pending()[0]["pendingId"].text().to_owned();
        owner.previewed(&pending);
        (job, pending)
    };
    let (job, pending) = ask(&[NAVIGATE, &rig.url("a.test", "/shop")]);
    let listed = run(place, &["approvals"]).ok();
    assert_has(&listed, &format!("You can also allow {origin} for 15 minutes."));
    assert_has(&listed, &format!("approve {pending} --site"));
    run(place, &["approve", &pending, "--site"]).ok();
    job.end().ok();
    run(place, &[CLICK, "selector=button"]).ok();
    assert_has(&run(place, &["list"]).ok(), &format!("On {origin}, these run at once"));
    assert_has(&run(place, &[CLICK, "--help"]).ok(), &format!("On {origin} it runs at once"));
    let grants = run(place, &["grants", "--agent", "bot"]).ok();
    assert_eq!(grants.matches(&origin).count(), 1, "{grants}");

    run(place, &["grants", "revoke", "bot", "--site", &origin]).ok();
    assert_eq!(owner.audit("type=grant.revoked")[0]["detail"]["site"], origin);
    let (job, _) = ask(&[CLICK, "selector=button"]);
    let mut terminal = terminal::Terminal::start(place, "plexus approvals --review");
    terminal.answer("q quits", "site");
    assert_has(&terminal.end().ok(), "Approved and done");
    job.end().ok();
    run(place, &[CLICK, "selector=button"]).ok();
    run(place, &["agent", "edit", "bot", "--ask", CLICK]).ok();
    ask(&[CLICK, "selector=button"]).0.stop(Signal::SIGINT);
}

#[test]
fn only_the_owners_route_for_it_gives_a_cards_picture() {
    let rig = Rig::start(Mode::Launch);
    let (agent, owner) = (asker(&rig), rig.gateway.owner());
    let first = agent.invoke(NAVIGATE, shop(&rig, "a.test")).pending();
    owner.approve(&first);
    let asked = agent.invoke(CLICK, add());
    let (reply, pending) = (asked.text.clone(), asked.pending());
    let card = owner.previewed(&pending);
    let route = format!("/pending/{pending}/picture");
    let picture = owner.get(&route).ok();
    assert_eq!(picture["marks"].items().len(), 1);
    let start = &picture["jpegBase64"].text()[..16];
    assert!(start.starts_with("/9j/"), "not a JPEG: {start}");
    agent.get(&format!("/admin/api{route}")).with_status(401);

    let listed = run(&rig.gateway.place, &["approvals", "--json", "--full"]).ok();
    let status = agent.status(&pending);
    owner.approve(&pending);
    for text in [reply, listed, json!([card, status, owner.audit("")]).to_string()] {
        assert!(!text.contains(start), "{text}");
    }
    owner.get(&route).with_status(404);
}

#[test]
fn a_forms_card_masks_its_fields_and_its_offer_names_stored_passwords() {
    let rig = Rig::start(Mode::Launch);
    let (agent, owner, place) = (asker(&rig), rig.gateway.owner(), &rig.gateway.place);
    owner.approve(&agent.invoke(NAVIGATE, shop(&rig, "a.test")).pending());
    let fields = json!([{ "selector": "#who", "value": "Ann" }, { "selector": "#pin", "value": "tulip-4821" }]);
    let card = owner.previewed(&agent.invoke(FILL, json!({ "fields": fields })).pending());
    card["siteOffer"]["terms"].assert_mentions("that you have stored");
    let masked = run(place, &["approvals", "--full"]).ok();
    assert!(masked.contains("Ann") && !masked.contains("tulip"), "{masked}");
    assert!(!card.to_string().contains("tulip"), "{card}");
    let revealed = run(place, &["approvals", "--reveal"]).ok();
    let line = revealed.lines().find(|line| line.contains("tulip-4821")).unwrap();
    assert!(line.contains("#pin") && !line.contains("Ann"), "{revealed}");
}
