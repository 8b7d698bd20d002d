//! The owner's sign-in to a source's server. The source knows the protocol. The gateway gives it a
//! `state`, which only the owner is shown, and lets the browser that brings it back finish, once.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use plexus_policy::{AuditDetail, Digest, PAUSED, Random, Source, clip};
use plexus_protocol::{
    codec::Json,
    frame::{WorkerRequest, WorkerResponse},
    limits::{APP_DEADLINE, SIGN_IN_LIFE},
    server_url::ServerUrl,
    sign_in::{SignInReply, SignInStep},
};
use plexus_wire::{Refusal, SignInState, SignInView};
use tokio::{sync::watch, time::timeout};

use crate::{
    audit,
    catalog::{
        discovery,
        edit::{self, SourceEdit, find_source},
        logins,
    },
    random::OsRandom,
    services::{Services, blocking, internal_fault},
    supervision::temporary_worker,
};

pub const CALLBACK_PATH: &str = "/sign-in/callback";
const MESSAGE_CHARS: usize = 1500;

/// The latest sign-in of each source, by its id.
#[derive(Default)]
pub struct SignIns(Mutex<HashMap<String, SignIn>>);

struct SignIn {
    state: Digest,
    /// By the wall clock, which also runs while the machine sleeps.
    expires: SystemTime,
    /// Taken by the browser's return, so that a state works once.
    pending: Option<(Arc<Source>, Json)>,
    view: watch::Sender<SignInView>,
}

/// Returns the address that the owner opens. An earlier sign-in to the source ends.
pub async fn begin(services: &'static Services, id: &str) -> Result<String, Refusal> {
    let source = usable_source(services, id)?;
    let state = OsRandom.hex(32);
    let redirect_uri = format!("{}{CALLBACK_PATH}", services.base_url());
    let step = SignInStep::Begin { redirect_uri, state: state.clone() };
    let SignInReply::Begun { url, pending } = ask(services, &source, step).await? else {
        return Err(internal_fault());
    };
    // It comes from a worker, and a browser or `open` would also take `javascript:` or a file.
    let url = ServerUrl::parse(&url).map_err(|_| internal_fault())?.url().to_string();
    let sign_in = SignIn {
        state: Digest::of(state),
        expires: SystemTime::now() + SIGN_IN_LIFE,
        pending: Some((source, pending)),
        view: watch::Sender::new(SignInView { state: SignInState::Waiting, message: None }),
    };
    services.sign_ins.0.lock().insert(id.into(), sign_in);
    Ok(url)
}

/// Deletes the login, and replaces the worker that has its tokens in memory.
pub async fn sign_out(services: &'static Services, id: &str) -> Result<(), Refusal> {
    let source = find_source(&services.catalog(), id)?.clone();
    if !logins::is_stored(&source) {
        return Err(Refusal::invalid(format!("`{id}` is not signed in.")));
    }
    let kept = |cause| Refusal::unavailable(format!("The login cannot be deleted: {cause}."));
    let deleted = blocking(move || logins::delete(&source)).await?.map_err(kept);
    services.sources.get(id)?.restart().await;
    deleted?;
    services.audit.record(audit::event(AuditDetail::SourceSignedOut { source: id })).await?;
    Ok(())
}

/// How the source's latest sign-in stands, once it has ended or after `wait`.
pub async fn status(services: &Services, id: &str, wait: Duration) -> Result<SignInView, Refusal> {
    let none = || Refusal::not_found(format!("No sign-in to `{}` has begun.", clip(id, 80)));
    let mut view = {
        let mut all = services.sign_ins.0.lock();
        let sign_in = all.get_mut(id).ok_or_else(none)?;
        if sign_in.pending.take_if(|_| sign_in.expires <= SystemTime::now()).is_some() {
            let minutes = SIGN_IN_LIFE.as_secs() / 60;
            return Ok(end(
                &sign_in.view,
                Err(format!("Nobody signed in within {minutes} minutes.")),
            ));
        }
        sign_in.view.subscribe()
    };
    let is_replaced = tokio::select! {
        ended = timeout(wait, view.wait_for(|view| view.state != SignInState::Waiting)) => {
            matches!(ended, Ok(Err(_)))
        }
        () = services.stopped() => false,
    };
    if is_replaced {
        let message = Some("Another sign-in to this source has begun.".into());
        return Ok(SignInView { state: SignInState::Failed, message });
    }
    Ok(view.borrow().clone())
}

/// `None` if `state` is that of no sign-in that waits.
pub async fn finish(services: &'static Services, state: &str, query: String) -> Option<SignInView> {
    let ((source, pending), view) = {
        let (mut all, state) = (services.sign_ins.0.lock(), Digest::of(state));
        let sign_in = all.values_mut().find(|it| it.state == state)?;
        let is_live = SystemTime::now() < sign_in.expires;
        (sign_in.pending.take_if(|_| is_live)?, sign_in.view.clone())
    };
    let finishing = async move {
        let result = store_login(services, &source, SignInStep::Finish { pending, query }).await;
        end(&view, result.map_err(|refusal| refusal.message))
    };
    services.detached(finishing).await.ok()
}

fn end(view: &watch::Sender<SignInView>, result: Result<String, String>) -> SignInView {
    let state = if result.is_ok() { SignInState::Done } else { SignInState::Failed };
    let ended = SignInView { state, message: Some(result.unwrap_or_else(|cause| cause)) };
    view.send_replace(ended.clone());
    ended
}

async fn store_login(
    services: &'static Services,
    then: &Source,
    step: SignInStep,
) -> Result<String, Refusal> {
    let (id, source) = (then.id(), usable_source(services, then.id())?);
    if source.settings_digest.target != then.settings_digest.target {
        return Err(Refusal::unavailable("The source changed meanwhile. Sign in again."));
    }
    ask(services, &source, step).await?;
    services.audit.record(audit::event(AuditDetail::SourceSignedIn { source: id })).await?;
    Ok(match take_up_tools(services, source).await {
        Ok(()) => format!("Signed in to {id}."),
        Err(Refusal { message, .. }) => format!(
            "Signed in to {id}, but its tools were not listed. {message} `plexus source tools {id}` tries again."
        ),
    })
}

/// A source that has no tool pinned yet gets all of them, as it would have when it was added.
async fn take_up_tools(services: &'static Services, source: Arc<Source>) -> Result<(), Refusal> {
    let id = source.id().to_owned();
    discovery::refresh(services, source).await?;
    let source = find_source(&services.catalog(), &id)?.clone();
    if source.pins.all().all(|pin| pin.pinned.is_none()) {
        let tools = source.pins.all().map(|pin| (pin.name.to_owned(), pin.digest())).collect();
        edit::apply(services, SourceEdit::AcceptTools { id: id.clone(), tools }).await?;
    }
    services.sources.get(&id)?.wait_for_good_heartbeat().await;
    Ok(())
}

fn usable_source(services: &Services, id: &str) -> Result<Arc<Source>, Refusal> {
    let source = find_source(&services.catalog(), id)?.clone();
    if source.plan.login.is_none() {
        Err(Refusal::invalid(format!(
            "`{id}` has no sign-in. Only a source with a `url` and no Authorization header has."
        )))
    } else if !source.config.enabled {
        Err(Refusal::invalid(format!("`{id}` is disabled. Enable it first.")))
    } else if *services.paused.borrow() {
        Err(Refusal::unavailable(PAUSED))
    } else {
        Ok(source)
    }
}

async fn ask(
    services: &'static Services,
    source: &Arc<Source>,
    step: SignInStep,
) -> Result<SignInReply, Refusal> {
    let source = source.clone();
    let source = blocking(move || Arc::new(services.registry.for_sign_in(&source))).await?;
    let request = WorkerRequest::SignIn(step);
    let asking = temporary_worker::ask(&services.spawn, (&source, Default::default()), request);
    let cause = match timeout(APP_DEADLINE, asking).await {
        Ok(Ok(WorkerResponse::SignIn(reply))) => return Ok(reply),
        Ok(Ok(WorkerResponse::Failed(failure))) => failure.message,
        Ok(Ok(_)) => return Err(internal_fault()),
        Ok(Err(cause)) => cause,
        Err(_) => format!("The server took over {} s.", APP_DEADLINE.as_secs()),
    };
    Err(Refusal::unavailable(format!("The sign-in failed. {}", clip(&cause, MESSAGE_CHARS))))
}
