//! Tells the owner that a request waits, unless a console is open to show it, and that the audit
//! is full.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::{sync::broadcast::Receiver, time::sleep};

use super::desktop;
use crate::{authority::Ledger, notice::Notice, services::Services};

/// What arrives this soon after a notification shares the next one.
const QUIET: Duration = Duration::from_secs(10);

const AUDIT_IS_FULL: &str =
    "The audit is full, and its oldest reads are being dropped. For more, run: plexus status";

struct Waiting {
    id: String,
    /// The owner's name for the agent, and capability ids. An agent's own text is never shown.
    summary: String,
}

pub fn start(services: &Arc<Services>) {
    services.until_stopped(watch(services.clone(), services.notices.listen()));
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

async fn watch(services: Arc<Services>, mut notices: Receiver<Arc<Notice>>) {
    let mut known = HashSet::new();
    let mut warned = false;
    loop {
        // An error means that notices were missed, and any of them may have been a request.
        while notices.recv().await.is_ok_and(|notice| notice.kind != "pending_changed") {}
        notices = notices.resubscribe();
        let Ok(waiting) = services.authority.read(|ledger, _| waiting(ledger)).await else {
            continue;
        };
        let news = waiting.iter().find(|request| !known.contains(&request.id));
        known = waiting.iter().map(|request| request.id.clone()).collect();
        let Some(news) = news.filter(|_| !services.consoles.is_anyone_looking()) else { continue };
        if let Err(cause) = desktop::show(&wording(news, waiting.len() - 1)).await
            && !std::mem::replace(&mut warned, true)
        {
            tracing::info!(%cause, "cannot show desktop notifications; PLEXUS_NOTIFY=0 stops trying");
        }
        sleep(QUIET).await;
    }
}

/// Newest first.
fn waiting(ledger: &Ledger) -> Vec<Waiting> {
    let newest_first = ledger.calls.cards().into_iter().rev().map(|card| {
        let what = match card.as_slice() {
            [call] => call.capability().to_owned(),
            calls => format!("{} capabilities", calls.len()),
        };
        Waiting { id: card[0].id.clone(), summary: format!("{} asks to use {what}", card[0].agent) }
    });
    newest_first.collect()
}

fn wording(news: &Waiting, others: usize) -> String {
    let others = match others {
        0 => String::new(),
        1 => ", and 1 more request waits".to_owned(),
        others => format!(", and {others} more requests wait"),
    };
    format!("{}{others}. To decide, run: plexus console", news.summary)
}
