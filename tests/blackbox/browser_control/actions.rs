//! Reading a page and acting on it, and what the owner sees of that.

use std::{fs, os::unix::fs::symlink};

use super::rig::{CAPABILITIES, Rig, SOURCE, in_each_mode};
use crate::support::{Value, ValueExt, in_repository, json};

const UPLOAD_FORM: &str = r#"<title>Apply</title>
    <form method=post action=/sent enctype=multipart/form-data oninput="window.heard = true">
    <label>Your CV <input type=file name=cv hidden onchange="send.disabled = !window.heard"></label>
    <button id=send disabled>Send</button></form>"#;

in_each_mode! {
    fn clearing_a_field_presses_backspace_only_if_it_holds_something(rig) {
        rig.open("<input value=draft onkeydown='window.keys = (window.keys ?? 0) + 1'>");
        for _ in 0..2 {
            rig.ok("page.type", json!({ "selector": "input", "text": "" }));
            assert_eq!(rig.eval("[document.querySelector('input').value, keys]"), json!(["", 1]));
        }
    }

    fn a_form_is_filled_and_submitted_and_text_that_does_not_take_fails(rig) {
        serve_react(rig);
        rig.open(include_str!("pages/form.html"));
        let listed = rig.ok("page.elements", json!({}))["elements"].take();
        let field = |label| listed.find("label", label)["selector"].clone();
        let fill = |label, text| rig.ok("page.type", json!({ "selector": field(label), "text": text }));
        refused(rig, "page.click", json!({ "selector": "#join" }), "wrong_kind", "disabled");
        assert_eq!(fill("Name", "abc")["accepted"], true);
        assert_eq!(rig.eval("join.disabled"), false);

        for (selector, keystrokes, reason, words) in [
            ("#stubborn", false, "upstream", "did not take"),
            ("#stubborn", true, "upstream", "did not take"),
            ("#short", false, "upstream", "did not take"),
            ("#jumpy", true, "upstream", "moved the focus"),
            ("#fixed", false, "wrong_kind", "read-only"),
            ("#join", false, "wrong_kind", "not a field"),
            ("select", false, "not_found", "No option"),
            ("[name=born]", false, "invalid_input", "2030-12-31"),
        ] {
            let input = json!({ "selector": selector, "text": "zq9", "keystrokes": keystrokes });
            assert!(!refused(rig, "page.type", input, reason, words).contains("zq9"));
        }
        let lines = json!({ "selector": field("Name"), "text": "abc\n" });
        refused(rig, "page.type", lines, "invalid_input", "line break");

        assert_eq!(fill("Phone", "5551234")["reformatted"], true);
        for (label, text) in [
            ("Secret", "hunter2"),
            ("Plan", "Professional"),
            ("Born", "1990-05-17"),
            ("Bio", ""),
            ("City", "Zürich"),
            ("Note", "first\nsecond"),
        ] {
            assert_eq!(fill(label, text)["accepted"], true, "{label}");
        }
        assert_eq!(rig.eval("note.innerText.split(/\\n+/)"), json!(["first", "second"]));
        rig.eval("keys.length = 0");
        rig.ok("page.type", json!({ "selector": "#note", "text": "Hi.é", "keystrokes": true }));
        for key in ["Backspace", "Shift+x"] {
            rig.ok("page.press", json!({ "key": key }));
        }
        for key in ["Control+a", "7"] {
            rig.ok("page.press", json!({ "key": key, "selector": field("City") }));
        }
        refused(rig, "page.press", json!({ "key": "Control+v" }), "invalid_input", "clipboard");
        assert_eq!(rig.eval("keys"), json!(["H", "i", ".", "é", "Backspace", "X", "a", "7"]));

        rig.ok("page.click", json!({ "selector": "[name=terms]" }));
        rig.serve("/joined", "<title>Welcome</title>You have joined");
        rig.ok("page.click", json!({ "selector": "#join" }));
        let expected = "state=abc-pro&secret=hunter2&phone=555-1234&born=1990-05-17&bio=\
                        &terms=on&city=7&note=Hi.X";
        assert_eq!(rig.posted("/joined"), expected);
        assert_eq!(rig.ok("page.wait", json!({ "text": "have joined" }))["title"], "Welcome");
    }

    fn a_page_is_read_listed_clicked_scrolled_evaluated_and_awaited(rig) {
        rig.open(include_str!("pages/controls.html"));
        text_is_what_shows(rig);
        listed_selectors_click_their_own_elements(rig);
        clicks_are_real_or_say_why_not(rig);
        pages_and_panes_scroll(rig);
        code_gives_json_or_a_clear_failure(rig);
        a_wait_outlasts_a_navigation(rig);
        a_frame_below_the_fold_takes_input(rig);
    }

    fn uploads_come_from_the_upload_folder_alone(rig) {
        let (folder, place) = (rig.upload_folder(), &rig.gateway.place);
        let file = place.write("uploads/jobs/cv.txt", "my whole career");
        let outside = place.write("outside.txt", "not for upload");
        symlink(&outside, folder.join("link.txt")).unwrap();
        let upload = |path: &str| json!({ "selector": "input", "path": path });
        refused(rig, "page.upload", upload("jobs/cv.txt"), "path_confinement", "uploadDir");

        rig.set(json!({ "uploadDir": folder }));
        rig.open(UPLOAD_FORM);
        for path in ["../outside.txt", outside.to_str().unwrap(), "link.txt"] {
            assert_eq!(rig.fails("page.upload", upload(path)).0, "path_confinement", "{path}");
        }
        refused(rig, "page.upload", upload("absent.txt"), "not_found", "does not exist");
        let on_button = json!({ "selector": "#send", "path": "jobs/cv.txt" });
        refused(rig, "page.upload", on_button, "wrong_kind", "disabled");
        assert_eq!(rig.eval("document.forms[0].cv.files.length"), 0);

        // Every byte value, in more than one native message can hold.
        place.write("uploads/photo.png", Vec::from_iter((0..=255).cycle().take(3 << 20)));
        rig.ok("page.upload", upload("photo.png"));
        let received = "const [file] = document.forms[0].cv.files;
            const bytes = new Uint8Array(await file.arrayBuffer());
            [file.type, bytes.length, bytes.every((byte, index) => byte === index % 256)]";
        assert_eq!(rig.eval(received), json!(["image/png", 3 << 20, true]));

        let in_label = "<label role=button><span>Pick</span><input type=file hidden></label>";
        rig.eval(&format!("document.body.insertAdjacentHTML('beforeend', '{in_label}')"));
        rig.ok("page.upload", json!({ "selector": "span", "path": "jobs/cv.txt" }));
        let take_label = "const label = document.querySelector('[role=button]');
            label.remove();
            label.lastChild.files[0].name";
        assert_eq!(rig.eval(take_label), "cv.txt");

        let attached = rig.ok("page.upload", upload("jobs/cv.txt"));
        assert_eq!([&attached["attached"], &attached["fileName"]], [&json!(true), &json!("cv.txt")]);
        assert!(!attached.to_string().contains("uploads"), "{attached}");
        let audit = rig.gateway.owner().audit("limit=1000");
        let recorded = json!({ "path": file.canonicalize().unwrap(), "bytes": 15 });
        assert!(audit.items().iter().any(|row| row["detail"]["source"] == recorded), "{audit}");
        rig.ok("page.click", json!({ "selector": "#send" }));
        let part = "filename=\"cv.txt\"\r\nContent-Type: text/plain\r\n\r\nmy whole career\r\n";
        assert!(rig.posted("/sent").contains(part));
    }

    fn the_owner_approves_what_the_card_shows_and_nothing_else(rig) {
        let file = rig.gateway.place.write("uploads/cv.txt", "first draft");
        rig.set(json!({ "uploadDir": rig.upload_folder() }));
        let (owner, agent) = (rig.gateway.owner(), rig.gateway.agent("asking", &CAPABILITIES));
        let call = |name: &str, input: &Value| agent.invoke(&format!("{SOURCE}.{name}"), input.clone());
        let ask = |name: &str, input: &Value| {
            let pending = call(name, input).pending();
            (owner.previewed(&pending)["preview"].take(), pending)
        };
        let approve = |name: &str, input: &Value| {
            let (preview, pending) = ask(name, input);
            owner.approve(&pending);
            preview
        };
        let go = |host| {
            let input = json!({ "url": rig.url(host, "/apply") });
            approve("page.navigate", &input);
            call("page.navigate", &input).output();
        };
        rig.serve("/apply", &format!("{UPLOAD_FORM}<input id=pin placeholder='Your PIN'>"));
        // With no tab there is no page to show, and the approval must not fit whichever comes next.
        let blind = json!({ "expression": "document.title = 'Ran'" });
        let (card, pending) = ask("page.evaluate", &blind);
        assert!(card.is_null());
        go("a.test");
        owner.decide(&pending, json!({ "action": "approve" })).refused(409, "conflict");

        let typing = json!({ "selector": "#pin", "text": "tulip-4821" });
        let card = approve("page.type", &typing);
        assert_eq!(card["summary"], "Type into the text field “Your PIN”");
        assert_eq!(card["text"], "tulip-4821");
        let facts = card["facts"].column("value");
        assert!(facts.contains(&"Apply") && facts.contains(&&*rig.url("a.test", "/apply")), "{card}");
        call("page.type", &typing).output();

        let upload = json!({ "selector": "[name=cv]", "path": "cv.txt" });
        let (card, pending) = ask("page.upload", &upload);
        assert_eq!(card["summary"], "Upload cv.txt to the file field “Your CV”");
        assert_eq!(card["facts"].find("label", "Size")["value"], "11 bytes");
        fs::write(&file, "other words").unwrap();
        owner.approve(&pending);
        call("page.upload", &upload).failed("changed_since_approval");
        approve("page.upload", &upload);
        call("page.upload", &upload).output();

        let waiting = [
            ("page.click", json!({ "selector": "#send" }), "summary", "Click the button “Send”"),
            ("page.press", json!({ "key": "Enter" }), "summary", "Press Enter on the text field “Your PIN”"),
            ("page.evaluate", json!({ "expression": "send.click()" }), "text", "send.click()"),
            ("page.cdp", json!({ "method": "Page.reload" }), "summary", "Send the DevTools command Page.reload"),
            ("page.type", typing, "text", "tulip-4821"),
            ("page.upload", upload, "summary", "Upload cv.txt to the file field “Your CV”"),
        ];
        let cards = waiting.each_ref().map(|(name, input, part, expected)| {
            let (card, pending) = ask(name, input);
            assert_eq!(card[part], *expected);
            pending
        });
        let back = json!({ "url": rig.url("a.test", "/apply") });
        approve("page.navigate", &back);
        go("b.test");
        call("page.navigate", &back).failed("changed_since_run");
        for ((name, input, ..), pending) in waiting.iter().zip(cards) {
            owner.approve(&pending);
            call(name, input).failed("changed_since_approval");
        }
        let audit = owner.audit("limit=1000").to_string();
        assert!(audit.contains("#pin") && !audit.contains("tulip"), "{audit}");
        assert!(!rig.gateway.log().contains("tulip"));
    }
}

fn text_is_what_shows(rig: &Rig) {
    let page = rig.ok("page.read", json!({}));
    let expected =
        "Fish & chips\nMore\nleft\tright\nshadow slotted\nDeep\nOne Two ×\nOff\nUnder\nPin";
    assert_eq!(page["text"], expected);
    assert_eq!((&page["title"], &page["truncated"]), (&json!("Controls"), &json!(false)));
}

fn listed_selectors_click_their_own_elements(rig: &Rig) {
    let listed = rig.ok("page.elements", json!({}))["elements"].take();
    let labels = "More Deep Deeper Password One Two Close Unseen Off Under Pin";
    assert_eq!(listed.column("label").join(" "), labels);
    assert_eq!(listed.find("label", "Password")["valueLength"], 7);
    assert!(!listed.to_string().contains("hunter2"));
    assert_eq!(listed.find("label", "Unseen")["visible"], false);
    refused(rig, "page.wait", json!({ "selector": "[value^=h]" }), "invalid_input", "password");
    for (label, expected) in
        [("Deep", "Deep"), ("Deeper", "Deeper"), ("Two", "Two"), ("Close", "×")]
    {
        rig.ok("page.click", json!({ "selector": listed.find("label", label)["selector"] }));
        assert_eq!(rig.eval("clicked"), expected);
    }
    let some = rig.ok("page.elements", json!({ "within": "outer-box >>> inner-box", "limit": 1 }));
    assert_eq!(
        (some["elements"].column("label"), &some["truncated"]),
        (vec!["Deep"], &json!(true))
    );
}

fn clicks_are_real_or_say_why_not(rig: &Rig) {
    let right = rig.eval("events.length = 0; corner.getBoundingClientRect().x + 20");
    for (input, reason, words) in [
        (json!({ "selector": "#absent" }), "not_found", "No element"),
        (json!({ "selector": "#unseen" }), "wrong_kind", "hidden"),
        (json!({ "selector": "#off" }), "wrong_kind", "disabled"),
        (json!({ "selector": "#under" }), "wrong_kind", "`div#banner`"),
        (json!({ "selector": "'); clicked = ('" }), "invalid_input", "not valid CSS"),
        (json!({ "x": 5, "y": 99_999 }), "invalid_input", "outside the viewport"),
        (json!({ "x": 5 }), "invalid_input", "both `x` and `y`"),
    ] {
        refused(rig, "page.click", input, reason, words);
    }
    rig.ok("page.click", json!({ "x": right, "y": 20 }));
    let sequence = "Pin pointerdown,mousedown,pointerup,mouseup,click";
    assert_eq!(rig.eval("`${clicked} ${events}`"), sequence);
}

fn pages_and_panes_scroll(rig: &Rig) {
    let scroll = |input| {
        let position = rig.ok("page.scroll", input);
        (position["scrollY"].as_i64().unwrap(), position["atBottom"] == true)
    };
    assert_eq!(scroll(json!({ "to": "top" })), (0, false));
    assert_eq!(scroll(json!({ "by": 250 })), (250, false));
    assert_eq!(scroll(json!({ "selector": "#pane", "to": "bottom" })), (400, true));
    assert!(matches!(scroll(json!({ "to": "bottom" })), (2000.., true)));
    assert_eq!(scroll(json!({ "selector": "h1" })), (0, false));
}

fn code_gives_json_or_a_clear_failure(rig: &Rig) {
    for (code, value) in [
        ("const n = await Promise.resolve(2); n + 1", json!(3)),
        ("const n = 5; new Promise((done) => setTimeout(done, 0, { n }))", json!({ "n": 5 })),
        ("[new Date(0), 7n, undefined]", json!(["1970-01-01T00:00:00.000Z", "7", null])),
        ("undefined", json!(null)),
        ("NaN", json!(null)),
    ] {
        assert_eq!(rig.eval(code), value, "{code}");
    }
    for (code, words) in [
        ("throw new RangeError('too far')", "RangeError: too far"),
        ("Promise.reject('no luck')", "no luck"),
        ("1 +", "SyntaxError"),
        ("const loop = {}; loop.loop = loop", "circular"),
    ] {
        refused(rig, "page.evaluate", json!({ "expression": code }), "upstream", words);
    }
}

fn a_wait_outlasts_a_navigation(rig: &Rig) {
    let hidden = rig.ok("page.wait", json!({ "selector": "#unseen", "timeoutMs": 200 }));
    assert_eq!(hidden["found"], false);
    rig.serve(
        "/long",
        &format!("<title>Long</title><p id=long>Arrived {}", "word ".repeat(30_000)),
    );
    let url = rig.url("b.test", "/long");
    rig.eval(&format!("setTimeout(() => location = '{url}', 1000)"));
    let arrived =
        rig.ok("page.wait", json!({ "selector": "#long", "text": "Arrived", "timeoutMs": 30_000 }));
    assert_eq!((&arrived["found"], arrived["url"].text()), (&json!(true), url.as_str()));
    assert_eq!(rig.ok("page.wait", json!({}))["found"], true);
    let page = rig.ok("page.read", json!({}));
    assert_eq!((page["text"].text().len(), &page["truncated"]), (100_000, &json!(true)));
    assert_eq!(page["totalChars"], 150_007);
}

fn a_frame_below_the_fold_takes_input(rig: &Rig) {
    rig.serve("/inner", r#"<input id=word><button onclick="word.value += '!'">Shout</button>"#);
    rig.open(
        "<input autofocus><div style='height: 3000px'></div>
         <iframe src='http://b.test:{port}/inner'></iframe>",
    );
    rig.ok("page.wait", json!({}));
    let frames = rig.frames_with("/inner");
    let frame = &frames.find("url", &rig.url("b.test", "/inner"))["targetId"];
    rig.ok("page.click", json!({ "targetId": frame, "selector": "button" }));
    let held = || rig.ok("page.elements", json!({ "targetId": frame }))["elements"][0].take();
    assert_eq!(held()["value"], "!");
    rig.ok("page.click", json!({ "selector": "input" }));
    rig.ok("page.type", json!({ "targetId": frame, "selector": "#word", "text": "hey" }));
    rig.ok("page.press", json!({ "targetId": frame, "key": "?" }));
    assert_eq!(held()["value"], "hey?");
    assert_eq!(rig.eval("document.querySelector('input').value"), "");

    rig.eval(
        "document.querySelector('div').style = 'position: fixed; inset: 0';
         for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame)",
    );
    let covered = json!({ "targetId": frame, "selector": "button" });
    refused(rig, "page.click", covered, "wrong_kind", "frame is covered");
}

fn serve_react(rig: &Rig) {
    for name in ["react", "react-dom"] {
        let path = in_repository(&format!("node_modules/{name}/umd/{name}.production.min.js"));
        let code =
            fs::read_to_string(path).expect("the tests need React, which tests/run installs");
        rig.respond(&format!("/{name}.js"), "200 OK", &["Content-Type: text/javascript"], &code);
    }
}

/// Returns the message.
#[track_caller]
fn refused(rig: &Rig, name: &str, input: Value, reason: &str, words: &str) -> String {
    let (given, message) = rig.fails(name, input.clone());
    assert!(given == reason && message.contains(words), "{name} {input}: {given}: {message}");
    message
}
