//! What a card shows of an element, and that its approval is good for that element alone.

use super::rig::{Mode, Rig, in_each_mode};
use crate::support::{
    command::{assert_has, run},
    *,
};

const UNASKED: &[&str] = &["page.navigate", "page.evaluate"];
const CLICK: &str = "browser-control.page.click";
const TYPE: &str = "browser-control.page.type";
const PRESS: &str = "browser-control.page.press";

const INBOX: &str = "<ul id=list></ul><script>
    const touched = [];
    function add(name) {
        const row = document.createElement('li');
        row.innerHTML = `<span>${name}</span> <button>Delete</button> <input aria-label=Note>`;
        row.onclick = row.oninput = row.onkeydown = () => touched.push(row.firstChild.textContent);
        list.prepend(row);
    }
    add('Newsletter');
</script>";

in_each_mode! {
    fn an_approval_does_not_pass_to_another_element(rig) {
        rig.ask_first(UNASKED);
        let owner = rig.gateway.owner();
        let click = || (CLICK, json!({ "selector": "li button" }));
        let new_row = "add('Contract')";
        for ((id, input), change, expected) in [
            (click(), new_row, None),
            ((TYPE, json!({ "selector": "li input", "text": "a" })), new_row, None),
            ((PRESS, json!({ "selector": "li input", "key": "Enter" })), new_row, None),
            ((CLICK, json!({ "x": 60, "y": 25 })), new_row, None),
            // A list that reuses its rows, and a twin that reads the same.
            (click(), "list.querySelector('span').textContent = 'Contract'", None),
            (click(), "add('Newsletter')", None),
            (click(), "list.querySelector('button').textContent = 'Delete all'", None),
            (click(), "list.before(document.createElement('hr'))", Some("Newsletter")),
        ] {
            rig.open(INBOX);
            let pending = rig.agent.invoke(id, input.clone()).pending();
            assert!(owner.previewed(&pending)["preview"].to_string().contains("Newsletter"));
            rig.eval(&format!("{change}; 0"));
            owner.approve(&pending);
            let reply = rig.agent.invoke(id, input);
            drop(if expected.is_some() { reply.output() } else { reply.failed("changed_since_approval") });
            assert_eq!(rig.eval("touched"), json!(Vec::from_iter(expected)), "{id} after {change}");
        }
    }
}

#[test]
fn an_item_is_named_and_held_however_its_list_is_marked_up() {
    let mut rig = Rig::start(Mode::Launch);
    rig.ask_first(UNASKED);
    let owner = rig.gateway.owner();
    let click = json!({ "selector": "[data-first]" });
    for item in [
        "<div><div><b>NAME</b></div><div><button>Delete</button></div></div>",
        "<b>NAME</b><button>Delete</button>",
        "<button>Delete</button><b>NAME</b>",
        "<li><input value=NAME><button>Delete</button></li>",
    ] {
        let items = ["Newsletter", "Invoice"].map(|name| item.replace("NAME", name)).concat();
        let items = items.replacen("<button", "<button data-first", 1);
        rig.open(&format!("<section onclick='document.title = 1'>{items}</section>"));
        let pending = rig.agent.invoke(CLICK, click.clone()).pending();
        let row =
            owner.previewed(&pending)["preview"]["facts"].find("label", "In the row").to_string();
        assert!(row.contains("Newsletter") && !row.contains("Invoice"), "{item}: {row}");
        // The list gains an item, and reuses its nodes.
        rig.eval("const name = document.querySelector('b, input'); name.value = name.textContent = 'Contract'");
        owner.approve(&pending);
        rig.agent.invoke(CLICK, click.clone()).failed("changed_since_approval");
        assert_eq!(rig.eval("document.title"), "");
    }
}

#[test]
fn a_password_is_masked_until_the_owner_asks_to_see_it() {
    let mut rig = Rig::start(Mode::Launch);
    rig.ask_first(UNASKED);
    let (owner, place) = (rig.gateway.owner(), &rig.gateway.place);
    rig.open("<input type=password aria-label=Password>");
    let ask = |selector| {
        let input = json!({ "selector": selector, "text": "tulip-4821" });
        let pending = rig.agent.invoke(TYPE, input).pending();
        (owner.previewed(&pending), pending)
    };
    // A field that cannot be found may be one for a password too.
    let [(card, pending), (unseen, _)] = ["input", "#absent"].map(ask);
    assert_eq!(card["maskedInput"], "text");
    let listings =
        [&["approvals", "--full"], &["approvals", "--json"]].map(|it| run(place, it).ok());
    for shown in listings.into_iter().chain([card.to_string(), unseen.to_string()]) {
        assert!(!shown.contains("tulip"), "{shown}");
    }
    assert_has(&run(place, &["approvals", "--reveal"]).ok(), "tulip-4821");
    owner.approve(&pending);
    assert_eq!(rig.eval("document.querySelector('input').value"), "tulip-4821");
}
