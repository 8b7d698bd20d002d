//! A whole gateway in this process, whose actors and sources are made to panic or stall.

use std::{
    collections::BTreeMap,
    sync::{Barrier, mpsc},
};

use parking_lot::Mutex;
use plexus_policy::{
    Admission, CallMetadata, Caller, Change, Digest, Invocation, Preflight, Via,
    operations::{self as op, Operation},
};
use plexus_protocol::{
    capability::{Capability, Verb},
    plan::{HostEnv, Plan},
    source::{OnChange, Registration, Setting, SettingType, SourceKind},
};
use plexus_wire::Refusal;
use serde_json::{Value, from_value, json};
use tempfile::TempDir;
use tokio::{sync::oneshot, time::sleep};

use super::*;
use crate::{
    audit::{self, new_event, verify::verify_audit},
    authority::load_ledger,
    calls::{AuthenticatedAgent, CallProgress, Submission, WaitLimits},
    catalog::edit::{self, SourceEdit},
    clock,
    services::{blocking, internal_fault},
};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Deleting the agent of this id makes the authority actor panic.
const MARKED: &str = "marked";

/// The actor calls this after a decision, and before its commit.
pub fn panic_if_marked(changes: &[Change]) {
    let is_marked = |change: &Change| matches!(change, Change::DeleteAgent(id) if id == MARKED);
    assert!(!changes.iter().any(is_marked), "on purpose");
}

type SyncOutcome = mpsc::Sender<io::Result<()>>;

/// By state folder: where the next sync reports that it waits for its outcome.
static HELD_SYNCS: Mutex<BTreeMap<PathBuf, oneshot::Sender<SyncOutcome>>> =
    Mutex::new(BTreeMap::new());

/// The audit calls this as it syncs a commit.
pub fn hold_sync(home: &Home) -> io::Result<()> {
    let Some(test) = HELD_SYNCS.lock().remove(home.path()) else { return Ok(()) };
    let (outcome, chosen) = mpsc::channel();
    test.send(outcome).unwrap();
    chosen.recv().unwrap()
}

/// Returns once the operation's commit is being synced.
async fn run_until_sync<O: Operation<Output: Send> + Send + 'static>(
    gateway: &Gateway,
    operation: O,
) -> (JoinHandle<Result<O::Output, Refusal>>, SyncOutcome) {
    let (services, (test, held)) = (gateway.services, oneshot::channel());
    HELD_SYNCS.lock().insert(services.home.path().to_owned(), test);
    let running = tokio::spawn(services.authority.run(operation));
    (running, timeout(TIMEOUT, held).await.unwrap().unwrap())
}

static STALLED_PLAN: Barrier = Barrier::new(2);

/// A source whose `plan` misbehaves as its `mode` says, and whose validator always panics.
fn unruly_kind() -> SourceKind {
    let setting = |key, shape| Setting {
        key,
        help: "",
        shape,
        required: false,
        on_change: OnChange::EndsGrants,
        variable: None,
    };
    let capability = Capability::new("read", Verb::Read, TIMEOUT);
    SourceKind {
        name: "s",
        label: "S",
        registration: Registration::BuiltIn,
        capabilities: vec![capability],
        validators: vec![Arc::new(|_| panic!("on purpose"))],
        discovery: None,
        skills: vec![],
        settings: vec![
            setting("mode", SettingType::Choice(&["good", "panic", "stall"])),
            setting("other", SettingType::Flag),
        ],
        fallbacks: &[],
        plan: |settings, _| {
            assert_ne!(settings["mode"], "panic", "on purpose");
            if settings["mode"] == "stall" && !settings.contains_key("other") {
                // The first wait tells the test that it has begun. The second lets it end.
                STALLED_PLAN.wait();
                STALLED_PLAN.wait();
            }
            Plan::default()
        },
    }
}

async fn with_agents(ids: &[&'static str]) -> (TempDir, Gateway) {
    let folder = tempfile::tempdir().unwrap();
    let config = Config {
        home: folder.path().into(),
        port: 0,
        kinds: vec![unruly_kind()],
        host: HostEnv::default(),
        calls_per_second: 0,
        audit_bytes: i64::MAX,
        cannot_confine: None,
        allow_unconfined: false,
        notify: false,
        owner_lock_off: false,
        presets: Vec::new(),
        program: CliProgram { name: "plexus".into(), path: "plexus".into(), agent_home: None },
    };
    let gateway = Gateway::start(config).await.unwrap();
    for &id in ids {
        let request = from_value(json!({ "agentId": id, "capabilities": ["s.read"] })).unwrap();
        gateway.services.authority.run(op::ConnectAgent { request }).await.unwrap();
    }
    (folder, gateway)
}

async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(TIMEOUT, wait).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"));
}

async fn agent_ids(gateway: &Gateway) -> Result<Vec<String>, Refusal> {
    let agents = gateway.services.authority.run(op::ListAgents {}).await?;
    Ok(agents.into_iter().map(|agent| agent.agent_id).collect())
}

async fn delete(gateway: &Gateway, agent: &str) -> Result<(), Refusal> {
    gateway.services.authority.run(op::RevokeAgent { agent: agent.into(), delete: true }).await
}

fn set(gateway: &Gateway, changes: Value) -> JoinHandle<Result<(), Refusal>> {
    let (services, changes) = (gateway.services, from_value(changes).unwrap());
    let settings = SourceEdit::Settings { id: "s".into(), changes };
    tokio::spawn(async move { edit::apply(services, settings).await.map(drop) })
}

/// Sessions are lost when the authority actor restarts, so one that is still live shows that it
/// never did.
async fn new_session(gateway: &Gateway) -> Caller {
    let authority = &gateway.services.authority;
    let request = from_value(json!({ "agentId": "a", "capabilities": ["s.read"] })).unwrap();
    let code = Digest::of(authority.run(op::ConnectAgent { request }).await.unwrap().code);
    let pat = Digest::of(authority.run(op::Enroll { code }).await.unwrap().pat);
    Caller::Session(Digest::of(authority.run(op::OpenSession { pat }).await.unwrap()))
}

#[tokio::test]
async fn a_panic_in_the_authority_loses_only_its_own_transaction() {
    let (_folder, gateway) = with_agents(&["a", MARKED]).await;
    delete(&gateway, "a").await.unwrap();
    delete(&gateway, MARKED).await.unwrap_err();
    until("the successor", async || agent_ids(&gateway).await.is_ok()).await;
    assert_eq!(agent_ids(&gateway).await.unwrap(), [MARKED]);
    gateway.stop().await;
}

#[tokio::test]
async fn a_panic_in_a_plan_or_a_validator_costs_only_its_own_request() {
    let (_folder, gateway) = with_agents(&[]).await;
    let (services, caller) = (gateway.services, new_session(&gateway).await);
    let refusal = set(&gateway, json!({ "mode": "panic" })).await.unwrap().unwrap_err();
    assert_eq!(refusal, internal_fault());
    assert_eq!(services.catalog().source("s").unwrap().settings["mode"], "good");

    let call = Invocation {
        id: "s.read".into(),
        input: json!({}),
        metadata: CallMetadata::default(),
        in_background: false,
        takes_run_id: false,
        result_bytes: None,
    };
    let submission = Submission {
        who: AuthenticatedAgent { services, agent: "a".into(), caller, via: Via::Http },
        follow: None,
        call: Some(call),
        reservation: Default::default(),
        wait: WaitLimits { for_owner: None, for_run: None, for_room: false },
    };
    let last = crate::calls::submit(submission).last().await;
    let CallProgress::Answered(answer) = last.stage else { panic!("no answer") };
    assert_eq!(answer.result.unwrap_err(), internal_fault());
    assert!(answer.audit_id.is_some());

    assert_eq!(services.authority.run(op::Identify { caller }).await.unwrap(), "a");
    set(&gateway, json!({ "other": true })).await.unwrap().unwrap();
    gateway.stop().await;
}

#[tokio::test]
async fn a_stalled_plan_stalls_no_decision_and_loses_no_later_edit() {
    let (_folder, gateway) = with_agents(&["a", "b"]).await;
    let grants =
        async || gateway.services.authority.run(op::ListGrants {}).await.unwrap().grants.len();
    let stalled = set(&gateway, json!({ "mode": "stall" }));
    blocking(|| STALLED_PLAN.wait()).await.unwrap();
    let later = set(&gateway, json!({ "other": true }));
    timeout(TIMEOUT, delete(&gateway, "b")).await.unwrap().unwrap();
    assert_eq!(grants().await, 1);
    assert!(!later.is_finished());

    blocking(|| STALLED_PLAN.wait()).await.unwrap();
    stalled.await.unwrap().unwrap();
    later.await.unwrap().unwrap();
    let settings = json!(gateway.services.catalog().source("s").unwrap().settings);
    assert_eq!((settings, grants().await), (json!({ "mode": "stall", "other": true }), 0));
    gateway.stop().await;
}

#[tokio::test]
async fn a_revocation_that_the_audit_actor_dies_with_still_reaches_the_disk() {
    let (_folder, gateway) = with_agents(&["a", "b"]).await;
    let Services { audit, home, .. } = gateway.services;
    // What the actor hears when its writer has panicked.
    audit.slot.tell(audit::AuditMessage::Returned(None));
    let refusal = delete(&gateway, "a").await.unwrap_err();
    assert!(refusal.message.contains("in force"), "{}", refusal.message);
    until("the revocation on disk", async || load_ledger(home).unwrap().agents.keys().eq(["b"]))
        .await;
    audit.record(new_event("test", clock::now())).await.unwrap();
    assert!(verify_audit(home, None).unwrap().ok);
    gateway.stop().await;
}

#[tokio::test]
async fn a_change_waits_for_its_sync_and_only_a_revocation_holds_up_reads() {
    let (_folder, gateway) = with_agents(&[]).await;
    let (services, caller) = (gateway.services, new_session(&gateway).await);
    let call =
        Arc::new(Invocation { id: "s.read".into(), input: json!({}), ..Invocation::default() });
    let admit = || op::Admit { caller, call: call.clone(), preflight: Preflight::default() };

    let request = from_value(json!({ "agentId": "b", "capabilities": ["s.read"] })).unwrap();
    let (connecting, sync) = run_until_sync(&gateway, op::ConnectAgent { request }).await;
    let read = async {
        let admission = services.authority.run_at_once(admit).await.unwrap();
        assert!(matches!(admission, Admission::Validate(_)));
        services.audit.record(new_event("read", clock::now())).await.unwrap();
    };
    timeout(TIMEOUT, read).await.unwrap();
    assert!(!connecting.is_finished() && services.roster.borrow().agent("b").is_none());
    sync.send(Ok(())).unwrap();
    connecting.await.unwrap().unwrap();

    let revoke = op::RevokeAgent { agent: "a".into(), delete: false };
    let (revoking, sync) = run_until_sync(&gateway, revoke).await;
    let (admission, ()) = tokio::join!(biased; services.authority.run_at_once(admit), async { sync.send(Ok(())).unwrap() });
    assert_eq!(admission.err().unwrap().code, plexus_wire::Code::SessionExpired);
    revoking.await.unwrap().unwrap();
    assert!(verify_audit(&services.home, None).unwrap().ok);
    gateway.stop().await;
}

#[tokio::test]
async fn a_failed_sync_is_told_as_uncertain_and_stops_the_gateway() {
    let (_folder, gateway) = with_agents(&[]).await;
    let connect = |id| {
        let request = json!({ "agentId": id, "capabilities": ["s.read"] });
        op::ConnectAgent { request: from_value(request).unwrap() }
    };
    let (connecting, sync) = run_until_sync(&gateway, connect("a")).await;
    sync.send(Err(io::Error::other("the disk is failing"))).unwrap();
    assert!(connecting.await.unwrap().err().unwrap().message.contains("may yet take effect"));
    let later = gateway.services.authority.run(connect("b")).await;
    assert!(later.err().unwrap().message.contains("nothing runs"));
    assert!(!load_ledger(&gateway.services.home).unwrap().agents.contains_key("b"));
    assert_eq!(agent_ids(&gateway).await.unwrap(), [""; 0]);
    assert_eq!(gateway.broken().await, "the database cannot be synced: the disk is failing");
    gateway.stop().await;
}

#[tokio::test]
async fn an_actor_that_keeps_panicking_stops_the_gateway() {
    let (_folder, gateway) = with_agents(&[MARKED]).await;
    until("the gateway to give up", async || {
        delete(&gateway, MARKED).await.unwrap_err();
        gateway.broken.borrow().is_some()
    })
    .await;
    assert!(gateway.broken().await.contains("Authority actor cannot be kept running"));
    gateway.stop().await;
}
