//! `plexus browser password`.

use std::io::{self, IsTerminal};

use plexus_protocol::{
    passwords::{ORIGIN, PASSWORDS, VALUE, origin_of},
    source::Settings,
};
use plexus_wire::{SettingsView, SourceList};
use serde_json::Value;

use super::{OwnerClient, piped_secret::read_password, prompt};
use crate::prelude::*;

const SOURCE: &str = "browser-control";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a password for one site. It is asked for, or read from a pipe
    #[command(after_help = "\
Examples:
  plexus browser password add hotel book.example.com
  pass show hotel | head -1 | plexus browser password add hotel https://book.example.com/sign-in")]
    Add {
        /// What agents call it. A password of the same name is replaced
        name: String,
        /// The sign-in page's address. It covers no subdomain, and no other scheme or port
        site: String,
    },
    /// Show each password's name and site
    List,
    /// Delete a password
    Remove { name: String },
}

pub fn run(command: &Command, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    match command {
        Command::Add { name, site } => add(&owner, name, site, output),
        Command::List => list(&owner, output),
        Command::Remove { name } => remove(&owner, name, output),
    }
}

fn add(owner: &OwnerClient, name: &str, site: &str, output: Printer) -> Result {
    let origin = origin_of(site).map_err(|cause| Error::usage(format!("The site {cause}.")))?;
    let password = match io::stdin().is_terminal() {
        true => prompt::secret(&format!("Password for {origin}"))?.0,
        false => read_password(io::stdin())?,
    };
    let unlocked = owner.unlock(&format!("let agents sign in to {origin}"), output)?;
    let mut entries = saved(owner)?;
    let before = entries.insert(name.into(), json!({ ORIGIN: origin, VALUE: password }));
    let _: Value = unlocked.put(&route(), &json!({ PASSWORDS: entries }))?;
    output.show(&json!({ "ok": true, "name": name, "origin": origin }), |page| {
        let done = if before.is_some() { "Replaced" } else { "Stored" };
        page.line(format!("{done} {name}. Agents can fill it in on {origin}, by its name."));
    })
}

fn list(owner: &OwnerClient, output: Printer) -> Result {
    let entries = saved(owner)?;
    let all = entries.iter().map(|(name, origin)| json!({ "name": name, "origin": origin }));
    output.show(&json!({ "passwords": Vec::from_iter(all) }), |page| {
        if entries.is_empty() {
            page.line("No password is stored. To store one:");
            page.command(format!("{} browser password add NAME SITE", shell::program()));
        } else {
            let rows = entries.iter().map(|(name, origin)| [name.clone(), plain(origin)]);
            page.table(&["NAME", "SITE"], rows);
        }
    })
}

fn remove(owner: &OwnerClient, name: &str, output: Printer) -> Result {
    if !saved(owner)?.contains_key(name) {
        let advice = "`plexus browser password list` shows them all.";
        return Err(Error::failed(format!("There is no password `{name}`. {advice}")));
    }
    let unlocked = owner.unlock(&format!("remove the password {name}"), output)?;
    // Read again, since the list may have changed while the prompt waited.
    let mut entries = saved(owner)?;
    entries.shift_remove(name);
    let _: Value = unlocked.put(&route(), &json!({ PASSWORDS: entries }))?;
    output.show(&json!({ "ok": true, "name": name }), |page| page.line(format!("Removed {name}.")))
}

fn saved(owner: &OwnerClient) -> Result<Settings> {
    let all: SourceList<SettingsView> = owner.get("/source-settings")?;
    let source = all.sources.iter().find(|source| source.id == SOURCE);
    Ok(source.and_then(|it| it.settings.get(PASSWORDS)?.as_object().cloned()).unwrap_or_default())
}

fn route() -> String {
    format!("/source-settings/{SOURCE}")
}
