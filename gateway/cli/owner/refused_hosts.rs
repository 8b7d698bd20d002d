//! The hosts that a source's jail was kept from, with the command that allows one.

use plexus_protocol::network::DOMAINS_KEY;
use plexus_wire::SourceHealth;
use serde_json::Value;

use super::OwnerClient;
use crate::prelude::*;

const SHOWN: usize = 5;

pub struct RefusedHostLines {
    message: String,
    command: Option<String>,
}

/// For the latest few of each source.
pub fn fetch(owner: &OwnerClient, sources: &[SourceHealth]) -> Result<Vec<RefusedHostLines>> {
    let mut lines = Vec::new();
    for SourceHealth { id, refused_hosts, .. } in sources {
        let listed = if refused_hosts.is_empty() { Vec::new() } else { domains_of(owner, id)? };
        lines.extend(refused_hosts.iter().take(SHOWN).map(|host| {
            let why = match host.reason.as_str() {
                "private_address" => ", which has a private address",
                "gateway_port" => ", which has the gateway's port",
                _ => "",
            };
            let next = if host.entry.is_some() { " To allow it:" } else { "" };
            let command = host.entry.as_ref().map(|entry| {
                let all = listed.iter().chain([entry]).map(|it| it.trim_start_matches("https://"));
                let all = shell::quote_visibly(&Vec::from_iter(all).join(","));
                format!("{} source reconfigure {id} --domains {all}", shell::program())
            });
            let message = format!("{id} was kept from {}{why}.{next}", host.origin);
            RefusedHostLines { message, command }
        }));
    }
    Ok(lines)
}

pub fn draw(lines: &[RefusedHostLines], page: &mut TextPage) {
    for RefusedHostLines { message, command } in lines {
        page.warning(message);
        command.iter().for_each(|command| page.command(command));
    }
}

fn domains_of(owner: &OwnerClient, id: &str) -> Result<Vec<String>> {
    for (route, settings) in [("/sources", "route"), ("/source-settings", "settings")] {
        let reply: Value = owner.get(route)?;
        if let Some(source) =
            reply["sources"].as_array().into_iter().flatten().find(|it| it["id"] == id)
        {
            return Ok(
                serde_json::from_value(source[settings][DOMAINS_KEY].clone()).unwrap_or_default()
            );
        }
    }
    Ok(Vec::new())
}
