//! What a result says that an action caused.

use super::rig::{
    Mode, Rig, in_each_mode,
    outline::{reference, shown, without_references},
};
use crate::support::*;

const FILLER: &str =
    "<p>Enough other words that a change is less than the whole of the page, by far.";
const ASKING: &str = "<button id=book onclick=\"said.push(confirm(question))\">Book</button>
    <button id=twice onclick=\"said.push(confirm('One?') && confirm('Two?'))\">Twice</button>
    <button id=ask onclick=\"said.push(prompt('Name?', 'none'))\">Ask</button>
    <script>var said = [], question = 'Book for 120?'</script>";

fn click(rig: &Rig, selector: &str) -> Value {
    rig.ok("page.click", json!({ "selector": selector }))
}

in_each_mode! {
    fn an_action_returns_what_changed(rig) {
        rig.serve("/data", "Loaded");
        rig.serve("/next", "<title>Next</title>Arrived");
        rig.open(&format!(
            "{FILLER}<p id=old>Old</p><button id=idle>Idle</button>
             <p><button id=load onclick=\"fetch('/data').then((it) => it.text()).then((text) =>
                setTimeout(() => old.replaceWith(text), 200))\">Load</button>
             <p><a id=popup href='http://b.test:{{port}}/next' target=_blank>Popup</a>
             <p><button id=go onclick=\"fetch('/data').then(() => location = '/next')\">Go</button>"
        ));
        assert_eq!(click(rig, "#idle")["changes"], "Nothing has changed.");
        assert!(without_references(&click(rig, "#load")).ends_with("+ Loaded [@ button: Idle]"));

        let opened = click(rig, "#popup")["opened"].take();
        assert_eq!(opened.column("url"), [rig.url("b.test", "/next")]);
        let popup = rig.ok("page.snapshot", json!({ "targetId": opened[0]["targetId"] }));
        assert_eq!(popup["outline"], "[page: Next]\nArrived");

        let went = click(rig, "#go");
        assert_eq!((went["url"].text(), shown(&went)), (&*rig.url("a.test", "/next"), shown(&popup)));
    }

    fn a_blocked_submit_names_its_fields(rig) {
        rig.open("<form action=/sent><label>Email <input type=email value=abc></label>
                  <label>Name <input required></label><input aria-label=Note><button>Send</button></form>");
        let note = json!([{ "selector": "[aria-label=Note]", "value": "Hi" }]);
        let filled = rig.ok("page.fill", json!({ "fields": note, "submit": true }));
        assert_eq!(filled["submitted"], false);
        let pressed = rig.ok("page.press", json!({ "selector": "[aria-label=Note]", "key": "Enter" }));
        for result in [filled, pressed, click(rig, "button")] {
            assert_eq!(result["invalid"].column("label"), ["Email", "Name"]);
            assert!(result["invalid"][0]["message"].text().contains("'@'"), "{result}");
            rig.ok("page.scroll", json!({ "selector": result["invalid"][1]["selector"] }));
        }
        assert!(rig.requests().iter().all(|request| !request.path.starts_with("/sent")));
    }

    fn a_dialog_gets_the_answer_on_the_card_and_no_other(rig) {
        rig.open(ASKING);
        let accept = |selector: &str| json!({ "selector": selector, "dialog": "accept" });
        let dismissed = click(rig, "#book");
        assert_eq!(dismissed["dialogs"].column("handled"), ["dismissed"]);
        assert!(dismissed["notes"][0].text().contains("accept"));
        assert_eq!(rig.ok("page.click", accept("#book"))["dialogs"].column("handled"), ["accepted"]);
        click(rig, "#book");
        rig.ok("page.click", accept("#ask"));
        rig.ok("page.press", json!({ "selector": "#ask", "key": "Enter", "dialog": "accept", "promptText": "Test" }));
        assert_eq!(rig.eval("said"), json!([false, true, false, "none", "Test"]));

        rig.ask_first(&["page.navigate", "page.evaluate"]);
        rig.open(ASKING);
        let approved = |selector, before_approval: &str| {
            let (card, pending) = rig.card("page.click", &accept(selector));
            rig.eval(before_approval);
            rig.gateway.owner().approve(&pending);
            rig.ok("page.click", accept(selector));
            let facts = card["facts"].items().iter().filter(|fact| fact["label"] == "Answers OK to");
            Vec::from_iter(facts.map(|fact| fact["value"].text())).join(" ")
        };
        assert!(approved("#book", "0").contains("first question"));
        assert_eq!(approved("#book", "question = 'Book for 900?'"), "“Book for 120?”");
        assert_eq!(approved("#book", "0"), "“Book for 900?”");
        approved("#twice", "0");
        assert_eq!(approved("#twice", "0"), "“One?” “Two?”");
        assert_eq!(rig.eval("said"), json!([true, false, true, false, true]));
    }

    fn a_file_goes_through_a_button_that_makes_its_field(rig) {
        rig.gateway.place.write("uploads/cv.txt", "my career");
        rig.set(json!({ "uploadDir": rig.upload_folder() }));
        let html = "<button id=attach>Attach</button><button id=other onclick='clicks++'>Other</button><script>
            var clicks = 0;
            attach.onclick = () => {
                const field = Object.assign(document.createElement('input'), { type: 'file' });
                field.onchange = () => document.body.append(`Got ${field.files[0].name}, ${field.files[0].size}`);
                field.click();
            };</script>";
        let page = rig.open(html);
        assert!(click(rig, "#attach")["notes"][0].text().contains("page.upload"));
        let upload = |selector: &str| json!({ "selector": selector, "path": "cv.txt" });
        assert!(shown(&rig.ok("page.upload", upload(&reference(&page, "Attach")))).contains("Got cv.txt, 9"));
        let (reason, message) = rig.fails("page.upload", upload("#other"));
        assert!(reason == "wrong_kind" && message.contains("It was clicked"), "{message}");

        rig.open("<form action=/paid><button>Pay</button></form>");
        assert_eq!(rig.fails("page.upload", upload("button")).0, "wrong_kind");
        assert!(rig.requests().iter().all(|request| !request.path.starts_with("/paid")));

        // A grant to upload is none to click.
        rig.ask_first(&["page.navigate", "page.evaluate", "page.upload"]);
        rig.open(html);
        let (card, _) = rig.card("page.upload", &upload("#other"));
        assert!(card["warnings"][0].text().contains("clicked"));
        assert_eq!(rig.eval("clicks"), 0);
        let (_, pending) = rig.card("page.upload", &upload("#attach"));
        rig.gateway.owner().approve(&pending);
        assert_eq!(rig.ok("page.upload", upload("#attach"))["attached"], true);
    }

    fn a_page_that_cannot_be_shown_says_what_it_is(rig) {
        let go = |path: &str| json!({ "url": rig.url("a.test", path) });
        rig.respond("/paper", "200 OK", &["Content-Type: application/pdf"], include_str!("pages/paper.pdf"));
        // Chrome shuts an extension out of the tab, which may come before the call's end.
        let opened = rig.agent.invoke("browser-control.page.navigate", go("/paper"));
        assert!(opened.text.contains("a PDF") && (opened.status == 200 || rig.mode == Mode::Extension), "{}", opened.text);
        for name in ["page.read", "page.snapshot", "page.elements", "page.screenshot"] {
            let (reason, message) = rig.fails(name, json!({}));
            assert!(reason == "wrong_kind" && message.contains("PDF"), "{name}: {reason}: {message}");
        }
        rig.respond("/picture", "200 OK", &["Content-Type: image/gif"], "GIF89a");
        rig.ok("page.navigate", go("/picture"));
        assert!(rig.fails("page.read", json!({})).1.contains("image/gif"));
        rig.ok("page.screenshot", json!({}));

        for (kind, body) in [("text/plain", "Plain"), ("application/json", "\"Plain\""), ("text/xml", "<a>Plain</a>")] {
            rig.respond("/text", "200 OK", &[&format!("Content-Type: {kind}")], body);
            assert!(shown(&rig.ok("page.navigate", go("/text"))).contains("Plain"), "{kind}");
        }
        let missing = rig.ok("page.navigate", go("/absent"));
        assert!(shown(&missing).starts_with("[page HTTP 404") && missing["notes"][0].text().contains("404"));
        for (html, cause) in [("<canvas></canvas>", "page.screenshot"), ("<frameset><frame src=/absent></frameset>", "frames")] {
            rig.open(html);
            assert!(rig.ok("page.read", json!({}))["notice"].text().contains(cause), "{html}");
        }
        rig.redirect("/loop", "/loop");
        assert!(rig.fails("page.navigate", go("/loop")).1.contains("in a loop"));
        rig.respond("/staff", "401 Unauthorized", &["WWW-Authenticate: Basic realm=Staff"], "");
        let (_, message) = rig.fails("page.navigate", go("/staff"));
        assert!(message.contains("asks for a password"), "{message}");
    }
}

#[test]
fn a_result_shows_only_what_the_agent_may_read_unasked() {
    let mut rig = Rig::start(Mode::Launch);
    rig.serve("/inner", "Framed words");
    let html = "<a href=#a>Private</a> <a href=#b>words</a>\
        <form><input aria-label=words type=email value=words><button id=send>Send</button></form><iframe src='http://b.test:{port}/inner'></iframe>";
    rig.ask_first(&["page.navigate", "page.click", "page.wait"]);
    let results = [
        rig.open(html),
        click(&rig, "[href='#a']"),
        click(&rig, "#send"),
        rig.ok("page.wait", json!({})),
    ];
    assert!(results[2]["invalid"].is_array());
    let (reason, message) = rig.fails("page.click", json!({ "selector": "a" }));
    assert_eq!(reason, "ambiguous");
    assert!(!format!("{} {message}", json!(results)).contains("words"), "{results:?} {message}");

    let all = ["navigate", "snapshot"].map(|name| format!("browser-control.page.{name}"));
    rig.agent = rig.gateway.agent_from(json!({
        "agentId": "limited", "capabilities": all, "standing": all,
        "constraints": { &all[1]: { "origins": ["http://a.test"] } },
    }));
    let opened = rig.open(html);
    assert!(shown(&opened).ends_with("Send]\n[frame: not allowed]"), "{opened}");
    let elsewhere = rig.ok("page.navigate", json!({ "url": rig.url("b.test", "/inner") }));
    assert!(!elsewhere.to_string().contains("words"), "{elsewhere}");
}
