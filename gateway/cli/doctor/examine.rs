//! Tries one source: its prerequisites, its sandbox, and then what it depends on.

use plexus_protocol::{call::Finding, sandbox::Attempt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::declared::Declared;
use crate::{
    client::{escaped, view},
    error::{Exit, Result},
    owner::Owner,
};

/// Without the label, and without the worker's last words, which could hold the owner's data.
#[derive(Deserialize)]
pub struct Health {
    pub id: String,
    status: String,
    #[serde(default)]
    detail: String,
    worker: Worker,
}

#[derive(Deserialize)]
struct Worker {
    state: String,
    restarts: u32,
}

#[derive(Serialize)]
pub struct Examined {
    pub id: String,
    pub verdict: Verdict,
    pub fake: bool,
    /// What health says, unless a check repeats it.
    pub detail: String,
    pub restarts: u32,
    pub checks: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Works,
    /// Or not for this platform.
    NotSetUp,
    Disabled,
    Fault,
}

#[derive(Deserialize)]
struct Sandbox {
    ok: bool,
    confinement: Option<String>,
    attempts: Vec<Attempt>,
}

#[derive(Deserialize)]
struct Diagnosis {
    findings: Vec<Finding>,
}

/// Calls `announce` before anything slow. Fails only if the gateway stops answering.
pub fn source(
    owner: &Owner,
    health: &Health,
    declared: &Declared,
    announce: impl FnOnce(),
) -> Result<Examined> {
    let Health { id, status, detail, worker } = health;
    let mut examined = Examined {
        id: id.clone(),
        verdict: Verdict::Fault,
        fake: declared.is_fake(detail),
        detail: detail.clone(),
        restarts: worker.restarts,
        checks: Vec::new(),
    };
    if worker.state == "disabled" {
        examined.verdict = Verdict::Disabled;
    } else if status != "unavailable" {
        announce();
        examined.checks = checks(owner, id)?;
        if examined.checks.iter().all(|check| check.ok) {
            examined.verdict = Verdict::Works;
        }
    } else if declared.is_absence(detail) {
        examined.verdict = Verdict::NotSetUp;
    } else {
        examined.checks.push(failed("prerequisites", std::mem::take(&mut examined.detail)));
    }
    Ok(examined)
}

fn checks(owner: &Owner, id: &str) -> Result<Vec<Finding>> {
    let mut checks = match ask(owner, id, "check")? {
        Ok(sandbox) => vec![sandbox_finding(&sandbox)],
        Err(refusal) => return Ok(vec![failed("start the worker", refusal)]),
    };
    match ask(owner, id, "diagnose")? {
        Ok(Diagnosis { findings }) => checks.extend(findings),
        Err(refusal) => checks.push(failed("try the source", refusal)),
    }
    Ok(checks)
}

/// The inner error is the gateway's reason for not trying.
fn ask<T: DeserializeOwned>(
    owner: &Owner,
    id: &str,
    action: &str,
) -> Result<std::result::Result<T, String>> {
    match owner.trial(&format!("/sources/{}/{action}", escaped(id))) {
        Ok(reply) => view(&reply).map(Ok),
        Err(error) if error.exit == Exit::NoGateway => Err(error),
        Err(refusal) => Ok(Err(refusal.message)),
    }
}

fn sandbox_finding(Sandbox { ok, confinement, attempts }: &Sandbox) -> Finding {
    let confinement = confinement.as_deref().unwrap_or("unknown");
    let open = attempts.iter().filter(|attempt| !attempt.blocked);
    let open = Vec::from_iter(open.map(|attempt| format!("{} ({})", attempt.name, attempt.detail)));
    let open = open.join("; ");
    let detail = match (ok, confinement) {
        (true, _) => format!("{confinement} blocked all {} attempts.", attempts.len()),
        (false, "none") => format!(
            "There is none. Not blocked: {open}. Run the gateway on a kernel that can confine it, \
             and unset PLEXUS_ALLOW_UNCONFINED."
        ),
        (false, _) => format!(
            "{confinement} did not block: {open}. This is a bug in Plexus; please file this report."
        ),
    };
    Finding { name: "sandbox".into(), ok: *ok, detail }
}

fn failed(name: &str, detail: String) -> Finding {
    Finding { name: name.into(), ok: false, detail }
}
