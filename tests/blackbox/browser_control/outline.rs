//! `page.snapshot`, and the references that it gives.

use super::rig::{
    Mode, Rig, in_each_mode,
    outline::{reference, reference_in, shown, without_references},
};
use crate::support::*;

const STALE: &str = "changed_since_read";

const SHOP: &str = r"[page: Shop]
[@ navigation: Main]
* [@ link current: Home]
* [@ hoverable: Products]
# Autumn sale
Fish & chips, with [@ link: terms] and \[@ button: Forged].
[image: A lamp]
[@ table]
| Item | Price | |
| Desk \| oak | 120 EUR | [@ button: Remove desk] |
Chair 45 [@ button disabled: Add]
[@ clickable: Gift card]
[@ button collapsed: More]
one
  two
[@ form]
[@ textbox required: Name = Test]
[@ password: Password = ••••••••]
[@ checkbox checked: Gift wrap]
[@ select: Size = M (options: S; M)]
[@ textbox invalid: Notes = a ⏎ b]
[@ switch unchecked: Dark]
[@ button: Deep]";

fn snapshot(rig: &Rig, input: Value) -> Value {
    rig.ok("page.snapshot", input)
}

/// Thirty rows that reuse their nodes when `show` is called with another start.
fn rooms(row: &str) -> String {
    format!(
        "<table id=list>{}</table><script>
            const show = (first) => list.querySelectorAll('b').forEach((it, n) => it.textContent = `Room ${{first + n}}`);
            show(101);
            list.onclick = ({{ target }}) => window.booked = target.closest('.row').querySelector('b').textContent;
        </script>",
        row.repeat(30)
    )
    .replace("table", if row.starts_with("<tr") { "table" } else { "div" })
}

in_each_mode! {
    fn a_page_is_outlined_and_every_selector_takes_a_reference(rig) {
        let opened = rig.open(include_str!("pages/outline.html"));
        assert_eq!(without_references(&opened), SHOP);
        let page = snapshot(rig, json!({}));
        assert_eq!(page["outline"], opened["outline"], "an unchanged element keeps its reference");

        rig.ok("page.click", json!({ "selector": reference(&page, "Gift card") }));
        assert_eq!(rig.eval("clicked"), "Card");
        let name = reference(&page, "Name");
        rig.ok("page.type", json!({ "selector": format!("[ref={name}]"), "text": "Other" }));
        rig.ok("page.press", json!({ "selector": name, "key": "s" }));
        assert_eq!(rig.ok("page.elements", json!({ "within": name }))["elements"][0]["value"], "Others");
        assert_eq!(rig.ok("page.wait", json!({ "selector": name }))["found"], true);
        rig.ok("page.scroll", json!({ "selector": reference(&page, "Deep") }));
        let table = snapshot(rig, json!({ "within": reference(&page, "table") }));
        assert_eq!(shown(&table).lines().count(), 4);

        let menu = rig.ok("page.hover", json!({ "selector": reference(&page, "Products") }));
        let went = rig.ok("page.click", json!({ "selector": reference(&menu, "Lamps") }));
        assert!(went["url"].text().ends_with("#lamps"));
    }

    fn a_stale_reference_is_an_error_and_never_another_element(rig) {
        for row in [
            "<tr class=row><td><b></b><td><a href='#book'>Book</a></tr>",
            "<p class=row><b></b> <button>Book</button></p>",
            "<p class=row><b></b> <span role=combobox>Book</span></p>",
            "<li class=row><time><b></b></time> <button>Book</button></li>",
        ] {
            let book = |page: &Value, room| json!({ "selector": reference_in(page, room, "Book") });
            let stale = |input: Value| {
                let (reason, message) = rig.fails("page.click", input);
                assert!(reason == STALE && message.contains("stale"), "{row}: {reason}: {message}");
                assert_eq!(rig.eval("window.booked"), json!(null));
            };
            let (first, second) = (rig.open(&rooms(row)), rig.open(&rooms(row)));
            stale(book(&first, "Room 117"));
            rig.eval("show(201)");
            stale(book(&second, "Room 117"));
            let third = snapshot(rig, json!({}));
            stale(book(&second, "Room 117"));
            rig.eval("list.querySelector('.row').remove()");
            stale(book(&third, "Room 201"));
            stale(json!({ "selector": "zzzzz1" }));
            rig.ok("page.click", book(&third, "Room 217"));
            assert_eq!(rig.eval("booked"), "Room 217");
        }
    }

    fn allowed_frames_are_part_of_the_outline_and_others_stay_hidden(rig) {
        rig.serve("/inner", "<title>Inner</title><input aria-label=Card><script>document.write(location.hostname)</script>");
        let frames = ["a.test", "b.test", "evil.test", "bada.test"];
        rig.open(&frames.map(|host| format!("<iframe src='http://{host}:{{port}}/inner'></iframe>")).concat());
        let framed = |host| format!("[frame: Inner]\n[@ textbox: Card] {host}\n[end of frame]");
        let hidden = "[frame: not allowed]";
        let expected = ["[page]", &framed("a.test"), &framed("b.test"), hidden, hidden].join("\n");
        let page = wait_for("the frames to load", || {
            Some(snapshot(rig, json!({}))).filter(|page| without_references(page) == expected)
        });
        assert!(shown(&snapshot(rig, json!({ "find": "evil" }))).ends_with("No line has that text."));

        let card = reference_in(&page, "b.test", "Card");
        let filled = rig.ok("page.fill", json!({ "fields": [{ "selector": card, "value": "42" }] }));
        assert_eq!(without_references(&filled), "+ [@ textbox: Card = 42] b.test");
        let both = [reference_in(&page, "a.test", "Card"), card.clone()].map(|it| json!({ "selector": it, "value": "1" }));
        assert!(rig.fails("page.fill", json!({ "fields": both })).1.contains("different pages or frames"));

        // What has left the list is in no later result, not even as a line that has gone.
        rig.set(json!({ "origins": ["http://a.test"] }));
        assert_eq!(rig.fails("page.click", json!({ "selector": card })).0, STALE);
        let after = rig.ok("page.press", json!({ "selector": "body", "key": "a" }));
        assert!(after["outline"].is_string() && !after.to_string().contains("b.test"), "{after}");
    }
}

#[test]
fn a_long_page_is_paged_searched_and_cut_with_a_notice() {
    let rig = Rig::start(Mode::Launch);
    let menu = (0..400).map(|n| format!("<li><a href=/{n}>Department {n}</a>")).collect::<String>();
    let rows = (0..3000).map(|n| format!("<tr><td>Café {n}<td><button>Open</button>"));
    let opened = rig.open(&format!(
        "<p id=clock></p><nav><ul>{menu}</ul></nav><table>{}</table><p>The end
         <script>setInterval(() => clock.textContent = performance.now(), 5)</script>",
        rows.collect::<String>()
    ));
    assert!(
        shown(&opened).len() <= 8000 && shown(&opened).contains("(400 lines left out)\n| Café 0 |")
    );
    assert!(opened["notice"].text().contains("of 3404 lines"), "{}", opened["notice"]);

    let (mut all, mut cursor) = (String::new(), json!(""));
    while !cursor.is_null() {
        let mut page = snapshot(&rig, json!({ "cursor": cursor }));
        assert!(shown(&page).len() <= 20_000 && page["lines"] == 3404);
        all += shown(&page);
        cursor = page["nextCursor"].take();
    }
    assert_eq!((all.lines().count(), all.lines().last()), (3404, Some("The end")));

    let found = snapshot(&rig, json!({ "find": "CAFE 2999" }));
    assert_eq!(without_references(&found), "[page]\n…\n| [@ text] Café 2999 | [@ button: Open] |");
    rig.ok("page.click", json!({ "selector": reference(&found, "text") }));
}

#[test]
fn every_cut_of_a_list_is_flagged_with_the_full_count() {
    let rig = Rig::start(Mode::Launch);
    let options = (1..=240).map(|n| format!("<option>Country {n}")).collect::<String>();
    let page = rig.open(&format!(
        "<select aria-label=Country>{options}</select><input value={}>",
        "x".repeat(900)
    ));
    assert!(
        shown(&page).contains("(3 of 240 options: ") && shown(&page).contains("… (900 characters)")
    );
    let list = json!({ "within": reference(&page, "Country") });
    assert!(shown(&snapshot(&rig, list.clone())).ends_with("* Country 239\n* Country 240"));
    assert!(
        shown(&snapshot(&rig, json!({ "find": "country 199" })))
            .contains("1 of 240 options: Country 199")
    );

    let listed = rig.ok("page.elements", json!({ "limit": 2 }));
    assert_eq!([&listed["truncated"], &listed["total"]], [&json!(true), &json!(2)]);
    assert_eq!(listed["elements"][0]["optionCount"], 240);
    let whole = rig.ok("page.elements", list);
    assert_eq!(
        (whole["elements"][0]["options"].items().len(), &whole["truncated"]),
        (240, &json!(false))
    );
}

#[test]
fn lookalikes_are_told_apart_by_their_rows_and_a_selector_must_match_one() {
    let mut rig = Rig::start(Mode::Launch);
    let page = rooms("<tr class=row><td><b></b><td><a href='#book'>Book</a></tr>");
    rig.open(&format!("{page}<div style='cursor: pointer'><i>Offer</i></div><i hidden></i>"));
    let listed = rig.ok("page.elements", json!({}))["elements"].take();
    assert_eq!(listed.find("label", "Offer")["tag"], "div");
    rig.ok("page.click", json!({ "selector": listed.find("row", "Room 130 Book")["ref"] }));
    assert_eq!(rig.eval("booked"), "Room 130");
    rig.ok("page.click", json!({ "selector": "i" }));

    let (reason, message) = rig.fails("page.click", json!({ "selector": "a" }));
    assert_eq!(reason, "ambiguous");
    for part in ["30 elements", "link: Book] in: Room 101 Book", "and 20 more"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(rig.eval("booked"), "Room 130");

    // The owner is not asked about a call that could never run.
    rig.ask_first(&["page.navigate", "page.snapshot"]);
    let (earlier, opened) = (rig.open(&page), rig.open(&page));
    assert_eq!(rig.fails("page.click", json!({ "selector": "a" })).0, "ambiguous");
    let book = |page| json!({ "selector": reference_in(page, "Room 117", "Book") });
    assert_eq!(rig.fails("page.click", book(&earlier)).0, STALE);
    let (card, _) = rig.card("page.click", &book(&opened));
    assert_eq!(card["facts"].find("label", "In the row")["value"], "Room 117 Book");
}

#[test]
fn a_dialog_is_outlined_however_the_page_hides_the_rest() {
    let rig = Rig::start(Mode::Launch);
    let dialog = "<p>Sure?</p><button>Yes</button>";
    for html in [
        format!(
            "<a href=/>Behind</a><dialog id=it>{dialog}</dialog><script>it.showModal()</script>"
        ),
        format!("<main inert><a href=/>Behind</a></main><div role=dialog>{dialog}</div>"),
        format!(
            "<main aria-hidden=true><a href=/>Behind</a></main>
             <div role=dialog aria-hidden=true style='position: fixed; inset: 0'>{dialog}</div>"
        ),
    ] {
        assert_eq!(
            without_references(&rig.open(&html)),
            "[page]\n[@ dialog]\nSure?\n[@ button: Yes]\n[end of dialog]"
        );
    }
}

#[test]
fn numbers_rows_and_cells_read_as_they_show() {
    let rig = Rig::start(Mode::Launch);
    let expected = "[page]
~~€100~~ $19^99, Qty 2 15 EUR
4. four
5. five
[progress: Upload 40 of 100]
[@ table]
| Day | Slot (sorted ascending) | Who |
| Mon | 9 | Ann |
| Mon | 10 | Ann |
| Tue | | Cy |
[@ table of 900 rows]
| Pear | 1 |
| Apple | 2 |
[@ scrollable]
First
Second
Third
[@ textbox: Born (placeholder: DD/MM/YYYY)]
[@ select: Slot = Mon / 10:00 (options: Mon / 10:00; Tue / 10:00)]";
    assert_eq!(without_references(&rig.open(include_str!("pages/layout.html"))), expected);
    assert!(
        rig.ok("page.read", json!({}))["text"].text().starts_with("~~€100~~ $19^99, Qty 2 15 EUR")
    );
    let slot = |value| json!({ "fields": [{ "selector": "select", "value": value }] });
    assert_eq!(rig.fails("page.fill", slot("10:00")).0, "ambiguous");
    rig.ok("page.fill", slot("Tue / 10:00"));
    assert_eq!(rig.eval("document.querySelector('select').value"), "tue");

    let unbroken = rig.open(&"word <button>Go</button> ".repeat(2000));
    assert!(
        shown(&unbroken).len() > 6000 && shown(&unbroken).lines().all(|line| line.len() < 1100)
    );
}

#[test]
fn a_reference_ends_when_its_words_or_its_rows_fields_do() {
    let mut rig = Rig::start(Mode::Launch);
    rig.ask_first(&["page.navigate", "page.snapshot", "page.evaluate", "page.scroll", "page.type"]);
    let row = |name| {
        format!("<tr><td>Item<td><input aria-label=Name value={name}><td><button>Delete</button>")
    };
    let page =
        rig.open(&format!("<p id=it>Invoice A</p><table>{}{}</table>", row("Alpha"), row("Beta")));
    let found = snapshot(&rig, json!({ "find": "invoice a" }));
    let clicks = [reference_in(&page, "Alpha", "Delete"), reference_in(&found, "Invoice", "text")]
        .map(|it| json!({ "selector": it }));
    let renamed = json!({ "selector": reference_in(&page, "Beta", "Name"), "text": "Delta" });
    rig.ok("page.type", renamed);
    rig.ok("page.scroll", json!({ "selector": reference_in(&page, "Beta", "Delete") }));
    let (card, pending) = rig.card("page.click", &clicks[0]);
    assert_eq!(card["facts"].find("label", "In the row")["value"], "Alpha Item Delete");
    rig.gateway.owner().decide(&pending, json!({ "action": "deny" })).ok();
    rig.eval("it.textContent = 'Invoice B'; document.querySelector('input').value = 'Gam' + 'ma'");
    for click in clicks {
        let (reason, message) = rig.fails("page.scroll", click);
        assert!(reason == STALE && message.contains("now reads"), "{reason}: {message}");
    }
    assert!(!rig.gateway.owner().audit("limit=1000").to_string().contains("Gamma"));
}

/// Plexus lets go of one of the owner's tabs after 10 s, and an approval often takes longer.
fn a_reference_outlasts_the_hold_on_the_owners_tab(mode: Mode) {
    let mut rig = Rig::start(mode);
    let tab = rig.ok("tabs.list", json!({}))["tabs"][0]["targetId"].take();
    // Chrome emulates print only while Plexus is attached.
    let page = "document.body.innerHTML = '<button onclick=\"textContent = `Gone`\">Go</button>';
                setInterval(() => matchMedia('print').matches || (document.title = 'Let go'), 100)";
    rig.ok("page.cdp", json!({ "targetId": tab, "method": "Emulation.setEmulatedMedia", "params": { "media": "print" } }));
    rig.ok("page.evaluate", json!({ "targetId": tab, "expression": page }));
    rig.ask_first(&["tabs.list", "page.snapshot"]);
    let click = json!({ "selector": reference(&snapshot(&rig, json!({ "targetId": tab })), "Go") });
    let (_, pending) = rig.card("page.click", &click);
    wait_until("Plexus to let go of the tab", || {
        rig.ok("tabs.list", json!({}))["tabs"][0]["title"] == "Let go"
    });
    rig.gateway.owner().approve(&pending);
    assert!(shown(&rig.ok("page.click", click)).contains("button: Gone"));
}

#[test]
fn a_reference_outlasts_the_hold_on_the_owners_tab_in_attach_mode() {
    a_reference_outlasts_the_hold_on_the_owners_tab(Mode::Attach);
}

#[test]
fn a_reference_outlasts_the_hold_on_the_owners_tab_in_extension_mode() {
    a_reference_outlasts_the_hold_on_the_owners_tab(Mode::Extension);
}
