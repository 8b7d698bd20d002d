//! `plexus status`.

use serde::Deserialize;
use serde_json::json;

use super::{Owner, agents, approvals, pause};
use crate::{
    client::view,
    error::Result,
    print::{Output, count, local_time},
    shell,
};

#[derive(Deserialize)]
struct Health {
    id: String,
    status: String,
    detail: Option<String>,
    worker: Worker,
    #[serde(default)]
    withheld: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Worker {
    state: String,
    restarts: u64,
    confinement: Option<String>,
    last_exit: Option<String>,
}

pub fn run(output: Output) -> Result {
    let owner = Owner::connect()?;
    let health = owner.get("/health")?;
    let sources: Vec<Health> = view(&health["sources"])?;
    let agents = agents::enrollments(&owner)?;
    let active = agents.iter().filter(|agent| agent.status == "active").count();
    let pending = approvals::waiting(&owner, true)?.len();
    let paused = owner.get("/pause")?["paused"] == true;
    let thinned = &owner.get("/audit?type=audit.thinned&limit=1")?["events"][0];
    let (url, home) = (owner.address().to_string(), owner.folder.to_string_lossy());
    let report = json!({
        "url": url,
        "pid": owner.pid,
        "home": home,
        "activeAgents": active,
        "pending": pending,
        "paused": paused,
        "auditFullAt": thinned["at"],
        "sources": health["sources"],
    });
    output.show(&report, |page| {
        page.line(format!("Plexus runs at {url} (process {}) on {home}.", owner.pid));
        page.blank();
        page.table(&["SOURCE", "HEALTH", "WORKER", "RESTARTS", "SANDBOX"], sources.iter().map(row));
        for Health { id, detail, worker, withheld, .. } in &sources {
            if !withheld.is_empty() {
                let tools = count(withheld.len(), "tool");
                page.line(format!("  {id}: {tools} withheld. See `plexus source tools {id}`."));
            }
            if let Some(detail) = detail.as_ref().filter(|_| !paused) {
                page.message(format!("  {id}: {detail}"));
            }
            if let Some(exit) = &worker.last_exit {
                page.message(format!("  {id}, last exit: {exit}"));
            }
        }
        page.blank();
        if let Some(at) = thinned["at"].as_str().map(local_time) {
            let is_spent = thinned["detail"]["oldestEvents"] != 0;
            let lost = if is_spent { "events of every kind" } else { "reads and refusals" };
            page.warning(format!(
                "The audit was full at {at}, and its oldest {lost} were dropped. Look for an agent in a loop with `plexus audit`, or raise PLEXUS_AUDIT_MIB."
            ));
        }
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

fn row(Health { id, status, worker, .. }: &Health) -> [String; 5] {
    let sandbox = worker.confinement.clone().unwrap_or_else(|| "-".into());
    [id.clone(), status.clone(), worker.state.clone(), worker.restarts.to_string(), sandbox]
}
