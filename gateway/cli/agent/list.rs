//! `plexus list`.

use std::collections::BTreeSet;

use plexus_wire::ManifestEntry;

use super::{
    entries::{self, bad_health},
    identity::AgentIdentity,
};
use crate::prelude::*;

pub fn run(output: Printer) -> Result {
    let list = entries::fetch(&AgentIdentity::current()?.client(), None)?;
    let entries = &list.entries;
    output.show(&list, |page| {
        if entries.is_empty() {
            return page.line("You may use nothing yet. The owner can run `plexus agent edit`.");
        }
        page.table(&["ID", "KIND", "RUNS", "WHAT"], entries.iter().map(row));
        for site in &list.sites {
            let (origin, end) = (&site.origin, local_time(site.expires_at));
            let ids = Vec::from_iter(site.capabilities.iter().cloned()).join(", ");
            page.line(format!("On {origin}, these run at once until {end}: {ids}"));
        }
        let warning =
            |entry: &ManifestEntry| Some(format!("{} is {}", entry.source, bad_health(entry)?));
        let warnings: BTreeSet<String> = entries.iter().filter_map(warning).collect();
        warnings.iter().for_each(|warning| page.warning(warning));
        page.blank();
        page.line("See what a capability takes, or read a skill by its id alone:");
        page.command(format!("{} ID --help", shell::program()));
    })
}

fn row(entry: &ManifestEntry) -> [String; 4] {
    let (kind, runs) = match (entry.grants.first(), entry.standing) {
        (None, _) => ("skill", "-"),
        (Some(verb), true) => (verb.as_str(), "at once"),
        (Some(verb), false) => (verb.as_str(), "on approval"),
    };
    [entry.id.as_str(), kind, runs, &entry.label].map(String::from)
}
