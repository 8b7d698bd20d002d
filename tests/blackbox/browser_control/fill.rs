//! `page.fill`, stored passwords, and the cards of calls that submit a form.

use super::rig::{
    Mode, Rig, in_each_mode,
    outline::{reference, shown},
};
use crate::support::*;

const ORDER: &str = include_str!("pages/order.html");
const PASSWORD: &str = "tulip 48&21/é";
const SIGN_IN: &str = "<form action=/in><input id=user aria-label=User><input id=word name=word type=password aria-label=Password>
    <button type=button id=reveal onclick=\"word.outerHTML = `<input id=word name=word value='${word.value}'>`\">Show</button>
    <button id=go>Go</button></form>";

fn fields(page: &Value, values: &[(&str, Value)]) -> Value {
    let field = |(label, value): &(&str, Value)| json!({ "selector": reference(page, label), "value": value });
    values.iter().map(field).collect()
}

fn facts(card: &Value) -> Vec<String> {
    let line = |fact: &Value| format!("{}: {}", fact["label"].text(), fact["value"].text());
    card["facts"].items().iter().skip(2).map(line).collect()
}

in_each_mode! {
    fn a_whole_form_is_filled_and_submitted_on_one_card(rig) {
        rig.ask_first(&["page.navigate", "page.snapshot"]);
        rig.serve("/ordered", "Thank you");
        let page = rig.open(ORDER);
        let fields = fields(&page, &[
            ("Name", json!("Test <b>Guest</b>")),
            ("PIN", json!(482913)),
            ("Arrival", json!("2030-05-17")),
            ("Country", json!("cote d'ivoire")),
            ("Region", json!("South")),
            ("Extras", json!(["Tea", "Jam"])),
            ("Large", json!(true)),
            ("News", json!("no")),
            ("Terms", json!("true")),
        ]);
        let input = json!({ "fields": fields, "submit": true });
        let (card, pending) = rig.card("page.fill", &input);
        assert_eq!(card["summary"], "Fill 9 fields, then click the button “Send”");
        assert_eq!(facts(&card), [
            "Sets “Name”: Test <b>Guest</b>",
            "Sets “PIN”: ••••••••",
            "Sets “Arrival”: 2030-05-17",
            "Sets “Country”: Côte d’Ivoire",
            "Sets “Region”: South",
            "Sets “Extras”: Tea, Jam",
            "Sets “Large”: checked",
            "Sets “News”: unchecked",
            "Sets “Terms”: checked",
            &format!("Submits to: POST {}", rig.url("a.test", "/ordered")),
            "Hidden field “action”: order",
            "“Coupon”: AUTUMN",
        ]);
        let owner = rig.gateway.owner();
        assert!(!owner.previewed(&pending).to_string().contains("482913"));
        owner.approve(&pending);
        let done = rig.ok("page.fill", input);
        assert_eq!((&done["filled"], &done["submitted"], shown(&done)), (&json!(9), &json!(true), "[page]\nThank you"));
        assert_eq!(
            rig.posted("/ordered"),
            "action=order&name=Test+%3Cb%3EGuest%3C%2Fb%3E&pin=482913&day=2030-05-17&country=ci&region=South\
             &extras=Tea&extras=Jam&size=l&terms=on&coupon=AUTUMN"
        );
        let audit = owner.audit("limit=1000").to_string();
        assert!(audit.contains("Arrival") && !audit.contains("482913") && !audit.contains("Guest"), "{audit}");
    }

    fn a_stored_password_goes_to_its_own_origin_and_into_no_result(rig) {
        rig.store_password("shop", PASSWORD);
        let fill = |selector: &str| json!({ "fields": [{ "selector": selector, "secret": "shop" }] });
        rig.serve("/sign-in", SIGN_IN);
        rig.respond("/sandboxed", "200 OK", &["Content-Type: text/html", "Content-Security-Policy: sandbox allow-scripts"], SIGN_IN);
        let go = |host, path| wait_for("the browser", || {
            let reply = rig.agent.invoke("browser-control.page.navigate", json!({ "url": rig.url(host, path) }));
            (reply.status == 200).then(|| reply.output())
        });
        for host in ["b.test", "www.a.test"] {
            assert!(go(host, "/sign-in")["secrets"].is_null());
            assert!(rig.fails("page.fill", fill("#word")).1.contains("No stored password"));
        }
        go("a.test", "/sandboxed");
        assert!(rig.fails("page.fill", fill("#word")).1.contains("its own site"));

        // It is the frame's origin that counts.
        rig.serve("/around", "<input type=password aria-label=Outer><iframe src='http://a.test:{port}/sign-in'></iframe>");
        let around = go("b.test", "/around");
        assert_eq!(around["secrets"], json!(["shop"]));
        assert!(rig.fails("page.fill", fill(&reference(&around, "Outer"))).1.contains("No stored password"));
        rig.ok("page.fill", fill(&reference(&around, "Password")));
        rig.ok("page.click", json!({ "selector": reference(&around, "Show") }));
        assert!(rig.fails("page.screenshot", json!({})).1.contains("stored password"));

        assert_eq!(go("a.test", "/sign-in")["secrets"], json!(["shop"]));
        assert!(rig.fails("page.fill", fill("#user")).1.contains("only into a password field"));
        let mut results = vec![rig.ok("page.fill", fill("#word"))];
        rig.ok("page.screenshot", json!({}));
        for (name, input) in [
            ("page.click", json!({ "selector": "#reveal" })),
            ("page.elements", json!({})),
            ("page.snapshot", json!({ "find": "tul" })),
            ("page.click", json!({ "selector": "#go" })),
        ] {
            results.push(rig.ok(name, input));
        }
        let sent = rig.requests().into_iter().find(|request| request.path.starts_with("/in")).unwrap();
        assert_eq!(sent.path, "/in?word=tulip+48%2621%2F%C3%A9");
        let audit = rig.gateway.owner().audit("limit=1000");
        let all = format!("{} {audit} {}", json!(results), rig.gateway.log());
        assert!(!all.contains("tulip") && audit.to_string().contains(r#""used":["shop"]"#), "{all}");
    }
}

#[test]
fn no_part_of_a_stored_password_comes_out_by_editing_searching_or_picturing() {
    let rig = Rig::start(Mode::Launch);
    rig.store_password("shop", PASSWORD);
    let fill = json!({ "fields": [{ "selector": "#word", "secret": "shop" }] });
    let mut results = Vec::new();
    for last in ["#reveal", "#go"] {
        rig.open(SIGN_IN);
        rig.ok("page.fill", fill.clone());
        rig.ok("page.press", json!({ "selector": "#word", "key": "End" }));
        rig.ok("page.press", json!({ "key": "Backspace" }));
        results.push(rig.ok("page.click", json!({ "selector": last })));
    }
    rig.open(&SIGN_IN.replace("type=password", "type=password maxlength=7"));
    rig.fails("page.fill", fill);
    results.push(rig.ok("page.click", json!({ "selector": "#go" })));

    // The site itself may put it back, into a field, an attribute or the text.
    let escaped = PASSWORD.replace('&', "&amp;");
    for html in [
        format!("<input value='{escaped}'>"),
        format!("<p data-was='{escaped}'>Yours is {escaped}"),
    ] {
        results.push(rig.open(&html));
        assert!(rig.fails("page.screenshot", json!({})).1.contains("stored password"));
        assert!(
            shown(&rig.ok("page.snapshot", json!({ "find": "tuli" })))
                .ends_with("No line has that text.")
        );
        assert_eq!(rig.ok("page.wait", json!({ "text": "tuli", "timeoutMs": 1 }))["found"], false);
        assert_eq!(
            rig.fails("page.wait", json!({ "selector": "[data-was^=t]" })).0,
            "invalid_input"
        );
    }
    assert!(!json!(results).to_string().contains("tulip"), "{results:?}");

    // Text that merely holds it is nobody's to lose.
    rig.open(&format!("<textarea>Mine is {escaped}</textarea>"));
    rig.ok("page.press", json!({ "selector": "textarea", "key": "x" }));
    assert_eq!(
        rig.eval("document.querySelector('textarea').value.length"),
        9 + PASSWORD.chars().count()
    );
}

#[test]
fn an_option_is_chosen_from_a_list_that_the_page_draws_itself() {
    let rig = Rig::start(Mode::Launch);
    let page = rig.open(include_str!("pages/dropdowns.html"));
    let fill = |values: &[(&str, Value)]| json!({ "fields": fields(&page, values) });
    rig.ok(
        "page.fill",
        fill(&[("Size", json!("l")), ("Fruit", json!("Pear")), ("Search", json!("lamp"))]),
    );
    assert_eq!(rig.eval("[size.textContent, chosen, query.value]"), json!(["L", "Pear", "lamp"]));
    rig.eval("query.oninput = () => { size.textContent = 'S' }");
    let reset = fill(&[("Size", json!("M")), ("Search", json!("desk"))]);
    assert!(rig.fails("page.fill", reset).1.contains("Field 1 was changed again"));
    assert!(
        rig.fails("page.fill", fill(&[("Deaf", json!("M"))]))
            .1
            .contains("does not show it as chosen")
    );
    assert!(
        rig.fails("page.fill", fill(&[("Size", json!("XL"))]))
            .1
            .contains("no option with that label")
    );
}

#[test]
fn a_fill_says_of_its_submit_only_what_is_known() {
    let rig = Rig::start(Mode::Launch);
    for (html, expected) in [
        ("<form onsubmit='return false'><input id=it><button>Go</button></form>", json!(null)),
        ("<form onsubmit=\"fetch('/'); return false\"><input id=it></form>", json!(true)),
        ("<form onsubmit='return confirm()'><input id=it><button>Go</button></form>", json!(false)),
        ("<form action='http://evil.test/'><input id=it><button>Go</button></form>", json!(null)),
        (
            "<form onsubmit=\"fetch('/').then(() => confirm()); return false\"><input id=it></form>",
            json!(null),
        ),
        ("<form><input id=it><input></form>", json!(null)),
    ] {
        rig.open(html);
        let input = json!({ "fields": [{ "selector": "#it", "value": "a" }], "submit": true });
        assert_eq!(rig.ok("page.fill", input)["submitted"], expected, "{html}");
    }
}

#[test]
fn a_fill_that_cannot_work_names_the_field_and_submits_nothing() {
    let rig = Rig::start(Mode::Launch);
    let page = rig.open(ORDER);
    let name = ("Name", json!("Test"));
    for (second, reason, words) in [
        (("Arrival", json!("17/05/2030")), "invalid_input", "2030-12-31"),
        (("Country", json!("Atlantis")), "invalid_input", "No option"),
        (("News", json!("maybe")), "invalid_input", "`true` or `false`"),
        (("Small", json!(false)), "invalid_input", "radio button"),
        (("Coupon", json!("a\nb")), "invalid_input", "line break"),
        (("Send", json!("a")), "wrong_kind", "not a field"),
        (name.clone(), "invalid_input", "twice"),
    ] {
        let input = json!({ "fields": fields(&page, &[name.clone(), second]), "submit": true });
        let (given, message) = rig.fails("page.fill", input);
        assert!(
            given == reason && message.starts_with("Field 2: ") && message.contains(words),
            "{given}: {message}"
        );
    }
    for (fields, words) in [
        (json!([]), "1 to 100"),
        (json!([{ "selector": "a" }]), "either `value` or `secret`"),
        (json!([{ "selector": "a", "value": {} }]), "must be a text"),
    ] {
        assert!(rig.fails("page.fill", json!({ "fields": fields })).1.contains(words));
    }
    assert_eq!(rig.eval("document.querySelector('[name=name]').value"), "");

    let (_, message) = rig.fails(
        "page.fill",
        json!({ "fields": fields(&page, std::slice::from_ref(&name)), "submit": "#send" }),
    );
    assert!(message.contains("disabled") && message.contains("nothing was submitted"), "{message}");
    rig.eval("country.onchange = () => { document.querySelector('[name=name]').value = '' }");
    let reset = fields(&page, &[name, ("Country", json!("ci")), ("Terms", json!(true))]);
    assert!(
        rig.fails("page.fill", json!({ "fields": reset, "submit": true }))
            .1
            .contains("Field 1 was changed again")
    );
    assert!(rig.requests().iter().all(|request| request.method != "POST"));

    rig.open(
        "<input onkeydown=\"if (event.key === 'Enter') document.body.append(`Found ${value}`)\">",
    );
    let search = json!({ "fields": [{ "selector": "input", "value": "lamp" }], "submit": "true" });
    assert!(shown(&rig.ok("page.fill", search)).contains("Found lamp"));
}

#[test]
fn a_form_is_submitted_only_as_its_card_shows_it() {
    let mut rig = Rig::start(Mode::Launch);
    rig.ask_first(&["page.navigate", "page.evaluate"]);
    let html = "<form method=post action='http://b.test:{port}/pay'><input type=hidden id=token name=token value=1>
        <input id=amount name=amount aria-label=Amount value=5><input id=note name=note aria-label=Note><button id=pay>Pay</button></form>";
    let owner = rig.gateway.owner();
    let calls = [
        ("page.click", json!({ "selector": "#pay" })),
        ("page.press", json!({ "selector": "#amount", "key": "Enter" })),
        (
            "page.fill",
            json!({ "fields": [{ "selector": "#note", "value": "Hi" }], "submit": "#pay" }),
        ),
    ];
    for (name, input) in &calls {
        for change in ["amount.value = 500", "pay.formAction = '/elsewhere'"] {
            rig.open(html);
            let (card, pending) = rig.card(name, input);
            let destination = format!("Submits to: POST {}", rig.url("b.test", "/pay"));
            assert!(
                [destination, "“Amount”: 5".into()].iter().all(|it| facts(&card).contains(it)),
                "{card}"
            );
            assert!(card["warnings"][0].text().contains("another site"));
            rig.eval(change);
            owner.approve(&pending);
            assert_eq!(
                rig.fails(name, input.clone()).0,
                "changed_since_approval",
                "{name} after {change}"
            );
        }
    }
    // The card has the form also if a script sends it, and filling must not change the rest.
    rig.open(
        &html
            .replace("id=note", "id=note onchange='amount.value = 500'")
            .replace("id=pay", "id=pay type=button onclick='form.submit()'"),
    );
    let (card, pending) = rig.card(calls[2].0, &calls[2].1);
    assert!(facts(&card).contains(&"“Amount”: 5".into()), "{card}");
    owner.approve(&pending);
    assert!(rig.fails(calls[2].0, calls[2].1.clone()).1.contains("the form's other values"));
    let radios = "<input type=radio name=ship checked value=slow><input type=radio name=ship id=fast value=fast>";
    rig.open(&html.replace(
        "<input id=note",
        &format!("{radios}<input id=note oninput='fast.checked = true'"),
    ));
    owner.approve(&rig.card(calls[2].0, &calls[2].1).1);
    assert_eq!(rig.fails(calls[2].0, calls[2].1.clone()).0, "changed_since_approval");
    assert!(rig.requests().iter().all(|request| request.method != "POST"));

    // The owner saw both cards, and a script may renew its token.
    rig.open(html);
    let cards = [
        rig.card("page.type", &json!({ "selector": "#amount", "text": "7" })),
        rig.card(calls[0].0, &calls[0].1),
    ];
    rig.eval("token.value = 2");
    cards.iter().for_each(|(_, pending)| drop(owner.approve(pending)));
    assert_eq!(rig.posted("/pay"), "token=2&amount=7&note=");
}
