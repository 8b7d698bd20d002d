//! `plexus key`.

use serde_json::json;

use super::Owner;
use crate::{error::Result, print::Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the owner key. Agents keep their own credentials
    Rotate,
}

pub fn run(Command::Rotate: &Command, output: Output) -> Result {
    let owner = Owner::connect()?;
    let reply = owner.post("/key/rotate", &json!({}))?;
    output.show(&reply, |page| {
        let file = owner.folder.join("connection-key");
        page.line(format!("The old key no longer works. The new one is in {}.", file.display()));
    })
}
