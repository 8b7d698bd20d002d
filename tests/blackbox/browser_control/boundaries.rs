//! What the allowlist, an agent's constraint and the gateway's own port keep out of reach.

use super::rig::{CAPABILITIES, Mode, Rig, in_each_mode};
use crate::support::*;

const FORBIDDEN: &str = "origin_forbidden";
const NAVIGATE: &str = "browser-control.page.navigate";
const PAGE_READ: &str = "browser-control.page.read";

#[track_caller]
fn assert_refused(rig: &Rig, url: &str, cause: &str) {
    let (reason, message) = rig.fails("page.navigate", json!({ "url": url }));
    assert!(reason == FORBIDDEN && message.contains(cause), "{url}: {reason}: {message}");
}

#[track_caller]
fn visit(rig: &Rig, host: &str) -> Value {
    rig.serve("/plain", "<title>Plain</title><input type=file><input id=field>Plain words");
    let url = rig.url(host, "/plain");
    let visited = rig.ok("page.navigate", json!({ "url": url }));
    assert_eq!([visited["url"].text(), visited["title"].text()], [&url, "Plain"]);
    visited
}

/// On a busy machine the attempt may come after its call, and is then reported by the next.
#[track_caller]
fn assert_stopped(rig: &Rig, result: Value) {
    wait_until("the popup to be stopped", || {
        result["stopped"].is_array() || rig.ok("page.read", json!({}))["stopped"].is_array()
    });
}

fn listed(rig: &Rig) -> Value {
    rig.ok("tabs.list", json!({}))["tabs"].take()
}

/// Tries every capability that acts on an open page. No refusal may say what the page is.
#[track_caller]
fn assert_out_of_reach(rig: &Rig, target: &Value, expected: &str) {
    rig.gateway.place.write("uploads/note.txt", "A note");
    for (name, mut input) in [
        ("page.read", json!({})),
        ("page.elements", json!({})),
        ("page.snapshot", json!({})),
        ("page.hover", json!({ "selector": "#field" })),
        ("page.fill", json!({ "fields": [{ "selector": "#field", "value": "a" }] })),
        ("page.screenshot", json!({})),
        ("page.scroll", json!({ "to": "bottom" })),
        ("page.wait", json!({ "selector": "body" })),
        ("page.click", json!({ "x": 5, "y": 5 })),
        ("page.type", json!({ "selector": "#field", "text": "a" })),
        ("page.press", json!({ "key": "Enter" })),
        ("page.upload", json!({ "selector": "[type=file]", "path": "note.txt" })),
        ("page.evaluate", json!({ "expression": "document.title" })),
        ("page.cdp", json!({ "method": "DOM.getDocument" })),
    ] {
        input["targetId"] = target.clone();
        let (reason, message) = rig.fails(name, input);
        assert!(reason == expected && !message.contains("a.test"), "{name}: {reason}: {message}");
    }
}

in_each_mode! {
    fn only_web_pages_of_listed_domains_are_opened(rig) {
        visit(rig, "www.a.test");
        let home = visit(rig, "b.test")["url"].take();
        for host in ["evil.test", "bada.test", "a.test.evil.test"] {
            assert_refused(rig, &rig.url(host, "/refused"), "list");
        }
        assert_refused(rig, &rig.url("a.test", "/refused").replace("http:", "https:"), "list");
        let (reason, _) =
            rig.fails("page.navigate", json!({ "url": rig.url("a.test@evil.test", "/refused") }));
        assert!([FORBIDDEN, "invalid_input"].contains(&reason.as_str()), "{reason}");

        let not_web = [
            format!("file://{}", rig.gateway.place.path("vault/Welcome.md").display()),
            format!("view-source:{}", rig.url("a.test", "/refused")),
            "javascript:document.title='Ran'".to_owned(),
            " JavaScript:document.title='Ran'".to_owned(),
            "data:text/html,<title>Ran</title>".to_owned(),
            "chrome://version".to_owned(),
        ];
        not_web.iter().for_each(|url| assert_refused(rig, url, "http"));
        assert_eq!(rig.eval("[location.href, document.title]"), json!([home, "Plain"]));

        rig.set(json!({ "origins": [] }));
        not_web.iter().for_each(|url| assert_refused(rig, url, "http"));
        if rig.mode == Mode::Launch {
            visit(rig, "evil.test");
        } else {
            assert_refused(rig, &rig.url("a.test", "/refused"), "list");
            assert_eq!(listed(rig), json!([]));
        }
        assert!(rig.requests().iter().all(|request| request.path != "/refused"));
    }

    fn the_gateway_is_out_of_reach_even_when_it_is_listed(rig) {
        let hosts = [
            "127.0.0.1", "localhost", "LOCALHOST.", "a.localhost", "127.1", "2130706433",
            "0x7f000001", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]", "a.test",
        ];
        rig.set(json!({ "origins": hosts.map(|host| format!("http://{host}")) }));
        // The same names on another port are open, so it is the gateway that is refused.
        visit(rig, "127.0.0.1");
        visit(rig, "localhost");
        for host in hosts {
            let gateway = format!("http://{host}:{}/.well-known/plexus", rig.gateway.port);
            assert_refused(rig, &gateway, "gateway");
            rig.redirect("/bounce", &gateway);
            assert_refused(rig, &rig.url("localhost", "/bounce"), "gateway");
        }

        let gateway = rig.gateway.url("/.well-known/plexus");
        rig.serve("/framing", &format!("<iframe src='{gateway}'></iframe><iframe src=/plain></iframe>"));
        rig.ok("page.navigate", json!({ "url": rig.url("127.0.0.1", "/framing") }));
        let frames = rig.frames_with(&rig.url("127.0.0.1", "/plain"));
        assert!(!frames.column("url").contains(&gateway.as_str()), "{frames}");
        assert_eq!(rig.fails("page.click", json!({ "x": 50, "y": 50 })).0, FORBIDDEN);

        if rig.mode == Mode::Launch {
            rig.set(json!({ "origins": [] }));
            assert_refused(rig, &gateway, "gateway");
        }
    }

    fn an_agents_origins_only_subtract_from_the_owners_list(rig) {
        let origins = json!({ "origins": ["http://b.test", "http://evil.test"] });
        let constraints: serde_json::Map<_, _> =
            CAPABILITIES.iter().map(|id| ((*id).to_owned(), origins.clone())).collect();
        let kept = rig.gateway.agent_from(json!({
            "agentId": "kept", "capabilities": CAPABILITIES, "standing": CAPABILITIES,
            "constraints": constraints,
        }));
        let free = std::mem::replace(&mut rig.agent, kept);
        visit(rig, "b.test");
        assert_refused(rig, &rig.url("a.test", "/refused"), "grant");
        assert_refused(rig, &rig.url("evil.test", "/refused"), "list");
        rig.redirect("/bounce", &rig.url("a.test", "/refused"));
        assert_refused(rig, &rig.url("b.test", "/bounce"), "grant");
        assert!(rig.requests().iter().all(|request| request.path != "/refused"));
        visit(rig, "b.test");
        assert_eq!(listed(rig).column("url"), [rig.url("b.test", "/plain")]);

        // It holds for frames and popups too.
        rig.serve("/mixed", "<iframe src='http://a.test:{port}/plain'></iframe>
            <a target=_blank href='http://a.test:{port}/refused'>Out</a>");
        rig.ok("page.navigate", json!({ "url": rig.url("b.test", "/mixed") }));
        assert_eq!(rig.ok("frames.list", json!({}))["frames"], json!([]));
        assert_eq!(rig.fails("page.click", json!({ "x": 50, "y": 50 })).0, FORBIDDEN);
        assert_stopped(rig, rig.ok("page.click", json!({ "selector": "a" })));
        assert!(rig.requests().iter().all(|request| request.path != "/refused"));

        // The agent's own wish narrows its token further, and cannot widen it.
        let wish = json!({ "origins": ["http://www.b.test", "http://a.test"] });
        let token = rig.agent.ask(json!({ NAVIGATE: { "decision": "allow", "constraint": wish } }));
        let go = |host| rig.agent.invoke_with(&token, NAVIGATE, json!({ "url": rig.url(host, "/plain") }));
        go("a.test").failed(FORBIDDEN);
        go("b.test").failed(FORBIDDEN);
        go("www.b.test").output();

        free.invoke(NAVIGATE, json!({ "url": rig.url("a.test", "/plain") })).output();
        free.invoke(PAGE_READ, json!({})).output()["text"].assert_mentions("Plain words");
    }

    fn an_origin_limit_on_one_read_narrows_the_lists_of_tabs_and_frames(rig) {
        rig.serve("/plain", "<title>Plain</title>");
        rig.serve("/nest", "<iframe src='http://b.test:{port}/plain?nested'></iframe>");
        rig.serve("/mixed", "<iframe src='http://a.test:{port}/nest'></iframe>
            <iframe src='http://b.test:{port}/plain?direct'></iframe>");
        rig.ok("page.navigate", json!({ "url": rig.url("b.test", "/mixed") }));
        rig.frames_with("?nested");
        assert_eq!(rig.frames_with("?direct").items().len(), 3);

        let limit = json!({ "constraints": { PAGE_READ: { "origins": ["http://b.test"] } } });
        rig.gateway.owner().put("/agents/driver/subset", limit).ok();
        let frames = rig.ok("frames.list", json!({}))["frames"].take();
        assert_eq!(frames.column("url"), [rig.url("b.test", "/plain?direct")]);
        assert_eq!(listed(rig).column("url"), [rig.url("b.test", "/mixed")]);
        visit(rig, "a.test");
        assert_eq!(listed(rig), json!([]));
    }

    fn the_audit_names_the_pages_that_were_read_without_their_queries(rig) {
        let seen = |name: &str| {
            let query = format!("type=invoke&limit=1&capabilityId=browser-control.{name}");
            rig.gateway.owner().audit(&query)[0]["detail"]["seen"].take()
        };
        rig.serve("/inner", "<title>Inner</title>");
        rig.serve("/outer", "<title>Outer</title><iframe src='/inner?key=hush'></iframe>");
        rig.ok("page.navigate", json!({ "url": rig.url("b.test", "/outer?key=hush#hush") }));
        let page = |path, title| json!([{ "id": rig.url("b.test", path), "title": title }]);
        for read in ["page.read", "page.elements", "page.screenshot", "page.snapshot"] {
            rig.ok(read, json!({}));
            assert_eq!(seen(read), page("/outer", "Outer"), "{read}");
        }
        assert_eq!(seen("page.navigate"), page("/outer", "Outer"));
        wait_until("the frame's title", || {
            rig.frames_with("?key=hush");
            seen("frames.list") == page("/inner", "Inner")
        });

        rig.serve("/untitled", "Words");
        rig.ok("page.navigate", json!({ "url": rig.url("b.test", "/untitled?key=hush") }));
        listed(rig);
        let tabs = seen("tabs.list");
        tabs.find("id", &rig.url("b.test", "/untitled"));
        assert!(!tabs.to_string().contains("hush"), "{tabs}");
    }

    fn a_narrower_list_closes_pages_that_are_open_already(rig) {
        rig.set(json!({ "uploadDir": rig.upload_folder() }));
        let own = visit(rig, "a.test")["targetId"].take();
        rig.eval("window.kept = 7");
        let mut tabs = vec![own];
        if rig.mode != Mode::Launch {
            let owners = listed(rig).find("url", &rig.url("a.test", "/owner"))["targetId"].clone();
            let read = rig.ok("page.read", json!({ "targetId": owners }));
            read["text"].assert_mentions("The owner's tab");
            tabs.push(owners);
        }

        rig.set(json!({ "origins": ["http://b.test"] }));
        assert_eq!(listed(rig), json!([]));
        assert_out_of_reach(rig, &tabs[0], FORBIDDEN);
        if let Some(owners) = tabs.get(1) {
            assert_out_of_reach(rig, owners, FORBIDDEN);
            let away = json!({ "targetId": owners, "url": rig.url("b.test", "/plain") });
            assert_eq!(rig.fails("page.navigate", away).0, FORBIDDEN);
            // To an agent that never saw it, the tab does not exist.
            let newcomer = rig.gateway.trusted_agent("newcomer", &CAPABILITIES);
            let first = std::mem::replace(&mut rig.agent, newcomer);
            assert_out_of_reach(rig, owners, "not_found");
            rig.agent = first;
        }

        rig.set(json!({ "origins": ["http://a.test"] }));
        assert_eq!(listed(rig).items().len(), tabs.len());
        assert_eq!(rig.eval("window.kept"), 7);
    }
}
