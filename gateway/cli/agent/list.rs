//! `plexus list`.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    entries::{self, Entry},
    identity::Identity,
};
use crate::{client::view, error::Result, print::Output, shell};

pub fn run(output: Output) -> Result {
    let report = json!({"entries": entries::fetch(&Identity::current()?.client(), None)?});
    let entries: Vec<Entry> = view(&report["entries"])?;
    output.show(&report, |page| {
        if entries.is_empty() {
            return page.line("You may use nothing yet. The owner can run `plexus agent edit`.");
        }
        page.table(&["ID", "KIND", "RUNS", "WHAT"], entries.iter().map(row));
        let source = |entry: &Entry| entry.id.split('.').next().unwrap_or_default().to_owned();
        let troubled = |entry: &Entry| Some(format!("{} is {}", source(entry), entry.trouble()?));
        let troubles: BTreeSet<String> = entries.iter().filter_map(troubled).collect();
        troubles.iter().for_each(|trouble| page.warning(trouble));
        page.blank();
        page.line("See what a capability takes, or read a skill by its id alone:");
        page.command(format!("{} ID --help", shell::program()));
    })
}

fn row(entry: &Entry) -> [String; 4] {
    let (kind, runs) = match (entry.is_skill(), entry.standing) {
        (true, _) => ("skill".into(), "-"),
        (false, true) => (entry.grants.join(","), "at once"),
        (false, false) => (entry.grants.join(","), "on approval"),
    };
    [entry.id.clone(), kind, runs.into(), entry.label.clone()]
}
