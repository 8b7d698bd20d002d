//! `plexus <capability id> --help`, made from the manifest.

use plexus_gateway::words::{SchemaField, fields, usage};
use plexus_wire::{ManifestEntry, SiteGrantView};

use super::entries::bad_health;
use crate::print::{TextPage, local_time};

pub const OPTIONS: &str = "\
Give values in order, or as key=value. A value that holds `=` takes its key, or goes after `--`.
A list of texts takes one item at a time, as in key=a key=b.

Options:
  --input JSON    The input as a JSON object; `-` reads it from standard input
  --stdin KEY     Read this one value from standard input
  --purpose TEXT  Tell the owner why, if they are asked
  --no-wait       Exit with 75 instead of waiting for the owner
  --wait SECONDS  Wait at most this long, then exit with 75
  --async         Call as a background run, whose result is kept
  --resume RUN    Wait for an earlier background run, and print its result
  --json          Print the gateway's whole reply";

pub fn draw(entry: &ManifestEntry, sites: &[SiteGrantView], page: &mut TextPage) {
    let inputs = entry.io.as_ref().map(|io| fields(&io.input)).unwrap_or_default();
    page.heading(format!("{}: {}", entry.id, entry.label));
    entry.describe.lines().for_each(|row| page.line(row));
    let sites = Vec::from_iter(sites.iter().filter(|site| site.capabilities.contains(&entry.id)));
    if entry.standing {
        page.line("It runs at once.");
    } else if sites.is_empty() {
        page.line("Each call waits for the owner's approval.");
    } else {
        for SiteGrantView { origin, expires_at, .. } in sites {
            page.line(format!("On {origin} it runs at once, until {}.", local_time(*expires_at)));
        }
        page.line("Elsewhere, each call waits for the owner's approval.");
    }
    if entry.long_running {
        page.line("It may take minutes, so it is always a background run.");
    }
    if let Some(health) = bad_health(entry) {
        page.warning(format!("its source is {health}"));
    }
    page.blank();
    page.line(format!("Usage: {}", usage(&entry.id, &inputs)));
    if !inputs.is_empty() {
        page.blank();
        page.table(&["KEY", "TAKES", "MEANING"], inputs.iter().map(row));
    }
    page.blank();
    OPTIONS.lines().for_each(|row| page.line(row));
    for skill in entry.skills.iter().flatten() {
        page.blank();
        page.line(format!("To use this source well, read: plexus {}", skill.id));
    }
}

fn row(field: &SchemaField) -> [String; 3] {
    [field.name.clone(), field.type_in_words(), field.description.clone()]
}
