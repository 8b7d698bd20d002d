//! `plexus audit seen`, and the same on a card.

use jiff::Timestamp;
use plexus_protocol::limits::SEEN_LIST_ITEMS;
use plexus_wire::{RecentlyRead, SeenItemView, SeenList};

use super::{OwnerClient, time};
use crate::prelude::*;

#[derive(clap::Args)]
pub struct Args {
    /// The agent whose reads to list
    #[arg(long, value_name = "ID")]
    agent: String,
    /// From this moment: 2h (ago), 2026-03-01 or 2026-03-01T09:30
    #[arg(long, value_name = "WHEN", default_value = "24h", value_parser = time::moment)]
    since: Timestamp,
    /// How many of the newest items to show
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=SEEN_LIST_ITEMS as i64))]
    limit: u32,
}

pub fn run(Args { agent, since, limit }: &Args, output: Printer) -> Result {
    let (agent, since) = (url_encode(agent), url_encode(&since.to_string()));
    let route = format!("/audit/seen?agentId={agent}&since={since}&limit={limit}");
    let reply: SeenList = OwnerClient::connect()?.get(&route)?;
    output.show(&reply, |page| {
        if !reply.items.is_empty() {
            let headers = ["LAST SEEN", "SOURCE", "TIMES", "ITEM", "RETURNED BY"];
            page.table(&headers, reply.items.iter().map(row));
        } else if reply.unnamed == 0 && !reply.truncated {
            page.line("No read returned an item to it in that time.");
        }
        if reply.unnamed > 0 {
            let unnamed = count(reply.unnamed, "more item");
            page.line(format!("It also got {unnamed}, which the audit had no room to name."));
        }
        if reply.truncated {
            page.line("There is more. Raise --limit, or see `plexus audit export`.");
        }
    })
}

fn row(item: &SeenItemView) -> [String; 5] {
    let name = match &item.title {
        Some(title) => format!("{title} ({})", item.id),
        None => item.id.clone(),
    };
    // A listing shows only a name, so the owner must be able to tell it from a read.
    let reads = item.capabilities.iter().filter_map(|id| Some(id.split_once('.')?.1));
    let reads = reads.collect::<Vec<_>>().join(", ");
    [local_time(item.last_at), item.source.clone(), item.count.to_string(), name, reads]
}

pub fn draw_on_card(read: &RecentlyRead, page: &mut TextPage) {
    let since = local_time(read.since);
    page.line(format!("  This could send data out. Since {since} the agent has read:"));
    for source in &read.sources {
        match source.count {
            0 => page.line(format!("    {}: too many calls to look through", source.label)),
            items => page.line(format!("    {}: {}", source.label, count(items, "item"))),
        }
        source.examples.iter().for_each(|example| page.quote(example));
    }
    if read.truncated {
        page.line("    It may have read more. See `plexus audit seen`.");
    }
}
