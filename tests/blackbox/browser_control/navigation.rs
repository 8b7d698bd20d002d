//! Where a tab may go, and whose it is.

use super::rig::{CAPABILITIES, Mode, Rig, in_each_mode};
use crate::support::*;

const NAVIGATE: &str = "browser-control.page.navigate";

#[track_caller]
fn go(rig: &Rig, host: &str, path: &str) -> Value {
    rig.ok("page.navigate", json!({ "url": rig.url(host, path) }))
}

fn tabs(rig: &Rig) -> Value {
    rig.ok("tabs.list", json!({}))["tabs"].take()
}

/// On a busy machine the attempt may come after its call, and is then reported by the next.
#[track_caller]
fn assert_stopped(rig: &Rig, mut result: Value, kind: &str) {
    wait_until(&format!("a stopped {kind}"), || {
        result["stopped"].is_array() || {
            result = rig.ok("page.read", json!({}));
            false
        }
    });
    assert_eq!(result["stopped"].find("host", "evil.test")["type"], kind, "{result}");
    assert!(result["url"].text().starts_with("http://a.test"), "{result}");
    let reached: Vec<_> = rig.requests().into_iter().filter(|it| it.path == "/secret").collect();
    assert_eq!(reached, []);
}

in_each_mode! {
    fn a_tab_is_stopped_before_it_leaves_the_list(rig) {
        let evil = rig.url("evil.test", "/secret");
        rig.serve("/plain", "<title>Plain</title>");
        rig.redirect("/fine", &rig.url("b.test", "/plain"));
        let arrived = go(rig, "a.test", "/fine");
        assert_eq!(arrived["url"], rig.url("b.test", "/plain"));
        assert_eq!(arrived["title"], "Plain");

        rig.open(&format!("<form method=post action='{evil}'></form><script>kept = 7</script>"));
        rig.redirect("/hop", &rig.url("b.test", "/out"));
        rig.redirect("/out", &evil);
        let (reason, message) = rig.fails("page.navigate", json!({"url": rig.url("a.test", "/hop")}));
        assert_eq!(reason, "origin_forbidden");
        assert!(message.contains("evil.test") && !message.contains("secret"), "{message}");
        for script in [&format!("location = '{evil}'"), "location = '/out'", "document.forms[0].submit()"] {
            assert_stopped(rig, rig.ok("page.evaluate", json!({ "expression": script })), "navigation");
        }
        assert_eq!(rig.eval("kept"), 7);
        for html in [
            format!("<meta http-equiv=refresh content='0; url={evil}'>"),
            format!("<script>location.replace('{evil}')</script>"),
        ] {
            assert_stopped(rig, rig.open(&html), "navigation");
        }

        rig.respond("/empty", "204 No Content", &[], "");
        let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        for (url, cause) in [
            (rig.url("a.test", "/empty"), "no page"),
            (format!("http://a.test:{}/", closed_port.port()), "refused the connection"),
        ] {
            let (reason, message) = rig.fails("page.navigate", json!({ "url": url }));
            assert!(reason == "upstream" && message.contains(cause), "{reason}: {message}");
        }
        assert!(rig.fails("page.read", json!({})).1.contains("did not load"));

        rig.open("<button>Edit</button><script>onbeforeunload = (e) => e.preventDefault()</script>");
        rig.ok("page.click", json!({ "selector": "button" }));
        assert_eq!(go(rig, "a.test", "/plain")["dialogs"].column("type"), ["beforeunload"]);
        assert_eq!(go(rig, "a.test", "/plain#part")["url"], rig.url("a.test", "/plain#part"));

        rig.serve("/stuck", "<title>Stuck</title><script>for (;;);</script>");
        if rig.mode == Mode::Extension {
            // Chrome lets no extension stop a script, so the next navigation replaces the tab.
            let (_, message) = rig.fails("page.navigate", json!({"url": rig.url("a.test", "/stuck")}));
            assert!(message.contains("is stuck"), "{message}");
        } else {
            go(rig, "a.test", "/stuck")["notes"][0].assert_mentions("was stopped");
        }
        assert_eq!(go(rig, "a.test", "/plain")["title"], "Plain");

        // A service worker needs a secure context, which `localhost` is.
        rig.set(json!({ "origins": ["http://a.test", "http://app.localhost"] }));
        let worker = "onfetch = (event) => event.respondWith(fetch(event.request))";
        rig.respond("/worker.js", "200 OK", &["Content-Type: text/javascript"], worker);
        go(rig, "app.localhost", "/plain");
        rig.eval("navigator.serviceWorker.register('/worker.js').then((it) => window.made = it); 0");
        wait_until("the service worker", || rig.eval("window.made?.active?.state") == "activated");
        go(rig, "a.test", "/plain");
        rig.set(json!({ "origins": ["http://a.test"] }));
        rig.redirect("/out", &rig.url("app.localhost", "/secret"));
        assert_eq!(rig.fails("page.navigate", json!({"url": rig.url("a.test", "/out")})).0, "origin_forbidden");
        assert!(rig.requests().iter().all(|request| request.path != "/secret"));
    }

    fn a_popup_is_guarded_and_belongs_to_its_openers_agent(rig) {
        let evil = rig.url("evil.test", "/secret");
        rig.redirect("/out", &evil);
        rig.serve("/popup", "<title>Popup</title>Popped up");
        let home = rig.open(&format!(
            "<button id=script onclick=\"window.open('{evil}')\">1</button>
             <a id=link target=_blank rel=noopener href='{evil}'>2</a>
             <a id=redirect target=_blank href=/out>3</a>
             <button id=blank onclick=\"window.open().location = '{evil}'\">4</button>
             <a id=fine target=_blank href='http://b.test:{{port}}/popup'>5</a>
             <a style='position: fixed; left: 0; top: 100px; padding: 40px' href='{evil}'>6</a>"
        ));
        let before = tabs(rig).items().len();
        for selector in ["#script", "#link", "#redirect", "#blank"] {
            assert_stopped(rig, rig.ok("page.click", json!({ "selector": selector })), "popup");
        }
        // With Shift, the new window names no opener.
        let [_, released] = ["mousePressed", "mouseReleased"].map(|kind| {
            let params = json!({"type": kind, "button": "left", "modifiers": 8, "clickCount": 1, "x": 20, "y": 120});
            rig.ok("page.cdp", json!({ "method": "Input.dispatchMouseEvent", "params": params }))
        });
        assert_stopped(rig, released, "popup");
        rig.ok("page.click", json!({ "selector": "#fine" }));
        wait_until("the popup to load", || tabs(rig).column("title").contains(&"Popup"));
        assert_eq!(tabs(rig).items().len(), before + 1);
        let popup = tabs(rig).find("title", "Popup")["targetId"].clone();
        rig.ok("page.read", json!({ "targetId": popup }))["text"].assert_mentions("Popped up");
        let away = json!({ "targetId": popup, "url": rig.url("b.test", "/out") });
        assert_eq!(rig.fails("page.navigate", away).0, "origin_forbidden");
        assert!(rig.requests().iter().all(|request| request.host != "evil.test"));

        rig.agent = rig.gateway.trusted_agent("other", &CAPABILITIES);
        let owners = if rig.mode == Mode::Launch { vec![] } else { vec!["Owner"] };
        assert_eq!(tabs(rig).column("title"), owners);
        assert_eq!(rig.fails("page.read", json!({})).0, "not_found");
        let unknown = rig.fails("page.read", json!({ "targetId": "0123" }));
        for foreign in [&home["targetId"], &popup] {
            assert_eq!(rig.fails("page.read", json!({ "targetId": foreign })), unknown);
            let there = json!({ "targetId": foreign, "url": rig.url("a.test", "/popup") });
            assert_eq!(rig.fails("page.navigate", there), unknown);
        }
        let own = go(rig, "a.test", "/popup")["targetId"].take();
        assert_ne!(own, home["targetId"]);
        assert_eq!(go(rig, "b.test", "/popup")["targetId"], own);
    }

    fn frames_and_history_are_judged_by_what_is_really_there(rig) {
        rig.serve("/inner", "<title>Inner</title><script>alert(location.hostname)</script>");
        rig.serve("/nest", "<iframe src='http://b.test:{port}/nested'></iframe>");
        let opened = rig.open(
            "<iframe src='http://b.test:{port}/inner'></iframe>
             <iframe src='http://evil.test:{port}/inner'></iframe>
             <iframe src='http://evil.test:{port}/nest'></iframe>
             <iframe srcdoc='<title>Made</title>'></iframe>
             <iframe sandbox=allow-scripts srcdoc='<title>Sandboxed</title>'></iframe>
             <iframe src='data:text/html,<title>Data</title>'></iframe>",
        );
        assert!(!opened.to_string().contains("evil.test"), "{opened}");
        let frames = rig.frames_with(&rig.url("b.test", "/inner"));
        let mut titles = frames.column("title");
        titles.sort_unstable();
        assert_eq!(titles, ["Inner", "Made"]);

        let frame = &frames.find("title", "Inner")["targetId"];
        rig.redirect("/out", &rig.url("evil.test", "/secret"));
        rig.serve("/plain", "<title>Plain</title>Plain words");
        let to = |host, path| json!({ "targetId": frame, "url": rig.url(host, path) });
        assert_eq!(rig.fails("page.navigate", to("b.test", "/out")).0, "origin_forbidden");
        assert_eq!(rig.ok("page.navigate", to("a.test", "/plain"))["title"], "Plain");
        assert!(rig.requests().iter().all(|request| request.path != "/secret"));

        let back = || rig.agent.invoke("browser-control.page.evaluate", json!({"expression": "history.back()"}));
        go(rig, "b.test", "/plain");
        rig.ok("page.read", json!({}));
        rig.open("<p>Later</p>");
        back();
        wait_until("the earlier page", || tabs(rig).column("title").contains(&"Plain"));
        rig.ok("page.read", json!({}))["text"].assert_mentions("Plain words");

        // The request is stopped, or the page comes from the cache and is refused.
        rig.open("<p>Later</p>");
        rig.set(json!({ "origins": ["http://a.test"] }));
        for reply in [back(), rig.agent.invoke("browser-control.page.read", json!({}))] {
            assert!(!reply.text.to_lowercase().contains("plain"), "{}", reply.text);
        }
    }

    fn an_approval_is_tied_to_the_origin_and_an_owners_tab_is_let_go(rig) {
        rig.serve("/plain", "<title>Plain</title>");
        let (owner, asker) = (rig.gateway.owner(), rig.gateway.agent("asker", &[NAVIGATE]));
        let input = json!({ "url": rig.url("a.test", "/plain") });
        let pending = asker.invoke(NAVIGATE, input.clone()).pending();
        assert_eq!(owner.card(&pending)["preview"]["facts"].find("label", "Go to")["value"], input["url"]);
        assert_eq!(rig.chrome_processes().is_empty(), rig.mode == Mode::Launch);
        owner.approve(&pending);
        asker.invoke(NAVIGATE, input).output();

        let pending = asker.invoke(NAVIGATE, json!({ "url": rig.url("a.test", "/late") })).pending();
        assert_eq!(owner.card(&pending)["preview"]["facts"].find("label", "Title")["value"], "Plain");
        let elsewhere = json!({ "url": rig.url("b.test", "/plain") });
        owner.approve(&asker.invoke(NAVIGATE, elsewhere.clone()).pending());
        asker.invoke(NAVIGATE, elsewhere).output();
        owner.approve(&pending);
        asker.invoke(NAVIGATE, json!({ "url": rig.url("a.test", "/late") })).failed("changed_since_approval");
        assert!(rig.requests().iter().all(|request| request.path != "/late"));

        if rig.mode != Mode::Launch {
            // The timer stands for the owner, who goes on browsing.
            let owners = tabs(rig).find("title", "Owner")["targetId"].clone();
            let script = format!("setInterval(() => location = '{}', 500)", rig.url("evil.test", "/own"));
            rig.ok("page.evaluate", json!({ "targetId": owners, "expression": script }));
            wait_until("the tab to be let go", || rig.requests().iter().any(|it| it.path == "/own"));
            wait_until("the tab to be hidden", || tabs(rig) == json!([]));
            let (reason, message) = rig.fails("page.read", json!({ "targetId": owners }));
            assert!(reason == "origin_forbidden" && !message.contains("evil"), "{message}");
        }
    }
}
