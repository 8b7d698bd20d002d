//! Tries one source: its prerequisites, its sandbox, and then what it depends on.

use std::path::Path;

use plexus_protocol::{call::Finding, limits::APP_DEADLINE, sandbox::ProbeAttempt};
use plexus_wire::{DiagnoseReply, HealthStatus, SandboxCheckReply, SourceHealth, WorkerState};
use serde::{Serialize, de::DeserializeOwned};
use ureq::http::Method;

use super::known_messages::KnownMessages;
use crate::{
    client::{REPLY_TIMEOUT, decode},
    jail::trial,
    owner::unlock::UnlockedClient,
    prelude::*,
};

/// It leaves out the label and the worker's last output, which could hold the owner's data.
#[derive(Serialize)]
pub struct SourceReport {
    pub id: String,
    pub verdict: SourceVerdict,
    pub fake: bool,
    /// What health says, unless a check repeats it.
    pub detail: String,
    pub restarts: u32,
    pub checks: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceVerdict {
    Works,
    /// Or not for this platform.
    NotSetUp,
    Disabled,
    /// Its sandbox holds, and trying the rest takes the passphrase.
    NotTried,
    Fault,
}

impl SourceReport {
    /// It does not name what is lost, since the report may be shared.
    pub fn add_suspension(&mut self) {
        let detail = "Something that you excluded has gone, so access is suspended. To look, run \
                      `plexus exclusions`.";
        self.checks.push(failed("exclusions", detail.into()));
        self.verdict = SourceVerdict::Fault;
    }
}

/// Tries the jail of `plexus run`, which belongs to no source.
pub fn run_jail(state_folder: &Path) -> SourceReport {
    let (verdict, detail, checks) = match trial::of_plexus_run(state_folder) {
        Err(cure) => (SourceVerdict::NotSetUp, cure, Vec::new()),
        Ok(checks) if checks.iter().all(|check| check.ok) => (SourceVerdict::Works, "", checks),
        Ok(checks) => (SourceVerdict::Fault, "", checks),
    };
    let (id, detail) = ("plexus run".into(), detail.into());
    SourceReport { id, verdict, fake: false, detail, restarts: 0, checks }
}

/// Calls `announce` before anything slow. Fails only if the gateway stops answering.
pub fn source(
    owner: &UnlockedClient,
    health: &SourceHealth,
    known_messages: &KnownMessages,
    announce: impl FnOnce(),
) -> Result<SourceReport> {
    let SourceHealth { id, status, worker, .. } = health;
    // A permission may have been given since, so it is tried again.
    let detail = health.detail.as_deref().filter(|_| !health.lacks_permission).unwrap_or_default();
    let mut report = SourceReport {
        id: id.clone(),
        verdict: SourceVerdict::Fault,
        fake: known_messages.is_fake(detail),
        detail: detail.into(),
        restarts: worker.restarts,
        checks: Vec::new(),
    };
    if worker.state == WorkerState::Disabled {
        report.verdict = SourceVerdict::Disabled;
    } else if *status != HealthStatus::Unavailable || health.lacks_permission {
        announce();
        report.checks = checks(owner, id)?;
        if report.checks.iter().all(|check| check.ok) {
            report.verdict =
                if owner.is_still_locked { SourceVerdict::NotTried } else { SourceVerdict::Works };
        }
    } else if known_messages.is_not_set_up(detail) {
        report.verdict = SourceVerdict::NotSetUp;
    } else {
        report.checks.push(failed("prerequisites", std::mem::take(&mut report.detail)));
    }
    Ok(report)
}

fn checks(owner: &UnlockedClient, id: &str) -> Result<Vec<Finding>> {
    let mut checks = match ask(owner, id, "check")? {
        Ok(sandbox) => vec![sandbox_finding(&sandbox)],
        Err(refusal) => return Ok(vec![failed("start the worker", refusal)]),
    };
    if owner.is_still_locked {
        return Ok(checks);
    }
    match ask(owner, id, "diagnose")? {
        Ok(DiagnoseReply { findings, .. }) => checks.extend(findings),
        Err(refusal) => checks.push(failed("try the source", refusal)),
    }
    Ok(checks)
}

/// The inner error is the gateway's reason for not trying.
fn ask<T: DeserializeOwned>(
    owner: &UnlockedClient,
    id: &str,
    action: &str,
) -> Result<Result<T, String>> {
    let route = format!("/sources/{}/{action}", url_encode(id));
    // The gateway may have to wait on an app.
    match owner.send(Method::POST, &route, Some(&json!({})), APP_DEADLINE + REPLY_TIMEOUT) {
        Ok(reply) => decode(&reply).map(Ok),
        Err(error) if error.exit == Exit::NoGateway => Err(error),
        Err(refusal) => Ok(Err(refusal.message)),
    }
}

fn sandbox_finding(SandboxCheckReply { ok, confinement, attempts }: &SandboxCheckReply) -> Finding {
    let confinement = confinement.as_deref().unwrap_or("unknown");
    let open = ProbeAttempt::not_blocked(attempts).unwrap_or_default();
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
