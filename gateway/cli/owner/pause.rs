//! `plexus pause` and `resume`.

use serde_json::json;

use super::Owner;
use crate::{
    error::Result,
    print::{Output, Page},
    shell,
};

pub fn run(pauses: bool, output: Output) -> Result {
    let reply = Owner::connect()?.post(if pauses { "/pause" } else { "/resume" }, &json!({}))?;
    output.show(&reply, |page| match pauses {
        true => draw(page),
        false => page.line("Resumed. Grants and switches are as they were."),
    })
}

pub fn draw(page: &mut Page) {
    page.line("Plexus is paused: every call is refused, and no run, browser or server of its own is left. To go on:");
    page.command(format!("{} resume", shell::program()));
}
