//! `plexus status`.

use plexus_policy::Event;
use plexus_wire::{AgentList, AgentStatus, AuditPage, SourceHealth, SourceList, WorkerState};

use super::{OwnerClient, approvals, exclusions, pause, refused_hosts, unlock};
use crate::{client::decode, prelude::*};

pub fn run(output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    let SourceList::<SourceHealth> { sources } = owner.get("/health")?;
    let AgentList { agents } = owner.get("/agents/enrollments")?;
    let active = agents.iter().filter(|agent| agent.status == AgentStatus::Active).count();
    let pending = approvals::waiting(&owner, true)?.len();
    let (paused, lock) = (pause::is_on(&owner)?, owner.lock_state()?);
    let AuditPage { events, .. } = owner.get("/audit?type=audit.thinned&limit=1")?;
    let thinned: Option<Event> = events.first().map(decode).transpose()?;
    let lost = exclusions::fetch_lost(&owner)?;
    let refused = refused_hosts::fetch(&owner, &sources)?;
    let (url, home) = (owner.address.to_string(), owner.folder.to_string_lossy());
    let report = json!({
        "url": url,
        "pid": owner.pid,
        "home": home,
        "activeAgents": active,
        "pending": pending,
        "paused": paused,
        "ownerLock": lock,
        "auditFullAt": thinned.as_ref().map(|event| event.at),
        "lostExclusions": lost,
        "sources": sources,
    });
    output.show(&report, |page| {
        page.line(format!("Plexus runs at {url} (process {}) on {home}.", owner.pid));
        page.blank();
        page.table(&["SOURCE", "HEALTH", "WORKER", "RESTARTS", "SANDBOX"], sources.iter().map(row));
        for SourceHealth { id, detail, worker, withheld, .. } in &sources {
            if let Some(withheld) = withheld.as_ref().filter(|tools| !tools.is_empty()) {
                let tools = count(withheld.len(), "tool");
                page.line(format!("  {id}: {tools} withheld. See `plexus source tools {id}`."));
            }
            if let Some(detail) = detail.as_ref().filter(|_| !paused) {
                page.message(format!("  {id}: {detail}"));
            }
            if let Some((exit, at)) = worker.last_exit.as_ref().zip(worker.last_exit_at)
                && !detail.as_ref().is_some_and(|detail| detail.contains(exit))
            {
                page.message(format!("  {id}, last exit at {}: {exit}", local_time(at)));
            }
        }
        page.blank();
        if let Some(event) = thinned {
            let (at, dropped_all) = (local_time(event.at), event.detail.unwrap_or_default()["oldestEvents"] != 0);
            let dropped = if dropped_all { "events of every kind" } else { "reads and refusals" };
            page.warning(format!(
                "The audit was full at {at}, and its oldest {dropped} were dropped. Look for an agent in a loop with `plexus audit`, or raise PLEXUS_AUDIT_MIB."
            ));
        }
        refused_hosts::draw(&refused, page);
        exclusions::draw_messages(lost.iter(), page);
        unlock::draw_state(lock, page);
        let (active, waiting) = (count(active, "active agent"), count(pending, "request"));
        page.line(format!("{active}, {waiting} waiting for you."));
        if pending > 0 {
            page.command(format!("{} approvals", shell::program()));
        }
        if paused {
            pause::draw(page);
        }
    })
}

fn row(SourceHealth { id, status, worker, refused_hosts, .. }: &SourceHealth) -> [String; 5] {
    let health = match refused_hosts.len() {
        _ if worker.state == WorkerState::Paused => "paused".into(),
        0 => json_name(status),
        hosts => format!("{}, {} refused", json_name(status), count(hosts, "host")),
    };
    let sandbox = worker.confinement.clone().unwrap_or_else(|| "-".into());
    [id.clone(), health, json_name(worker.state), worker.restarts.to_string(), sandbox]
}
