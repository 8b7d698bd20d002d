//! The source's cards in a real browser. Node drives that, against the stand-in started here.

use std::process::Command;

use super::plugin::{KEY, Plugin};
use crate::support::*;

#[test]
fn the_cards_show_each_change_and_only_the_approved_one_is_made() {
    let plugin = Plugin::start();
    plugin.put("Plan.md", "# Plan\n\nWater daily.\n");
    plugin.put("Log.md", "Monday\n");
    let ran = Command::new("node")
        .arg(in_repository("tests/console/rest-plugin.js"))
        .envs([("PLUGIN_URL", plugin.url().as_str()), ("PLUGIN_KEY", KEY)])
        .output()
        .expect("the tests need node");
    let said = [ran.stdout, ran.stderr].concat();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&said));
    assert_eq!(plugin.note("Plan.md").unwrap(), "# Plan\n\nWater weekly.\n");
    assert_eq!(plugin.note("Log.md").unwrap(), "Monday\n");
}
