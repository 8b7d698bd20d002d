//! Settings of every shape, as the owner's routes and the command line take them.

use crate::support::*;

#[test]
fn the_kinds_say_enough_to_build_a_form() {
    let gateway = Gateway::start();
    let kinds = gateway.owner().get("/kinds").ok()["kinds"].take();
    let vault = kinds.find("kind", "obsidian-fs");
    assert_eq!((&vault["managed"], vault["defaultId"].text()), (&json!(true), "obsidian"));
    let folder = json!({
        "key": "vaultPath", "help": "The vault's folder", "shape": "folder", "choices": null,
        "default": null, "required": true, "changeEnds": "grants", "variable": null, "follows": null,
    });
    assert_eq!(vault["settings"], json!([folder]));
    let chrome = kinds.find("kind", "browser-control");
    let mode = chrome["settings"].find("key", "mode");
    assert_eq!(chrome["managed"], false);
    assert_eq!(mode["choices"], json!(["launch", "attach", "extension"]));
    assert_eq!(mode["default"], "launch");
}
