//! Tells the owner that a request waits, unless a console is open to show it, that the audit
//! is full, and what happens to the owner lock.

use std::{collections::HashSet, sync::Arc, time::Duration};

use plexus_policy::{CardDetail, operations as op};
use plexus_protocol::call::Finding;
use plexus_wire::{CardList, CardView, Notice};
use serde_json::value::RawValue;
use tokio::time::sleep;

use super::desktop;
use crate::{
    notice::{NoticeReceiver, next_matching},
    services::Services,
};

/// What arrives this soon after a notification shares the next one.
const QUIET_PERIOD: Duration = Duration::from_secs(10);

const AUDIT_IS_FULL: &str =
    "The audit is full, and its oldest reads are being dropped. For more, run: plexus status";

pub fn start(services: &'static Services) {
    services.until_stopped(watch(services, services.notices.listen()));
    let mut overflows = services.audit.overflows.subscribe();
    services.until_stopped(async move {
        while overflows.changed().await.is_ok() {
            // The log and `plexus status` say it too.
            let _ = desktop::show(AUDIT_IS_FULL).await;
            sleep(Duration::from_hours(24)).await;
            overflows.mark_unchanged();
        }
    });
}

/// Shown even while a console is open.
pub fn alert(services: &Services, text: impl Into<String>) {
    let text = text.into();
    if services.notify {
        // The audit says it too.
        services.spawn(async move { drop(desktop::show(&text).await) });
    }
}

pub async fn try_one(services: &Services) -> Finding {
    let (ok, detail) = if services.notify {
        match desktop::show("Notifications work.").await {
            Ok(()) => (true, format!("One was sent. If you saw none, {}", desktop::if_unseen())),
            Err(cause) => (
                false,
                format!("None can be sent ({cause}), so only the console shows what waits."),
            ),
        }
    } else {
        (true, "PLEXUS_NOTIFY has switched them off.".into())
    };
    Finding { name: "notifications".into(), ok, detail }
}

async fn watch(services: &'static Services, mut notices: NoticeReceiver) {
    let mut known = HashSet::new();
    let mut warned = false;
    loop {
        next_matching(&mut notices, |sent| matches!(sent.notice, Notice::PendingChanged { .. }))
            .await;
        notices = notices.resubscribe();
        let list = op::ListCards { detail: CardDetail::Brief, seen: false };
        let Ok(CardList { pending: waiting, .. }) = services.authority.run(list).await else {
            continue;
        };
        let newest = waiting.iter().find(|request| !known.contains(&request.pending_id));
        known = waiting.iter().map(|request| request.pending_id.clone()).collect();
        let Some(newest) = newest.filter(|_| services.consoles.is_closed()) else { continue };
        if let Err(cause) = desktop::show(&message(newest, waiting.len() - 1)).await
            && !std::mem::replace(&mut warned, true)
        {
            tracing::info!(%cause, "cannot show desktop notifications; PLEXUS_NOTIFY=0 stops trying");
        }
        sleep(QUIET_PERIOD).await;
    }
}

/// It holds the owner's name for the agent, and capability ids, but never an agent's own text.
fn message(newest: &CardView<Arc<RawValue>>, others: usize) -> String {
    let what = match newest.capabilities.as_slice() {
        [id] => id.clone(),
        ids => format!("{} capabilities", ids.len()),
    };
    let others = match others {
        0 => String::new(),
        1 => ", and 1 more request waits".to_owned(),
        others => format!(", and {others} more requests wait"),
    };
    format!("{} asks to use {what}{others}. To decide, run: plexus console", newest.agent_id)
}
