//! The hosts that jails were kept from: each goes to the audit, and the latest are shown to the owner.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use plexus_policy::{AuditDetail, Outcome, Source, clip};
use plexus_protocol::{
    network::{DOMAINS_KEY, NETWORK_KEY, RefusalCause, RefusedHost},
    origin::OriginPattern,
};
use plexus_wire::RefusedHostView;
use serde::Deserialize;
use tokio::{io::AsyncRead, time::Instant};

use super::{connection::read_frame, scrub::Scrubber};
use crate::{
    audit::{self, Audit},
    clock,
};

const SHOWN: usize = 20;
const ORIGIN_CHARS: usize = 300;
/// In one period a source's host gets one row, and only so many hosts get any.
const PERIOD: Duration = Duration::from_secs(60 * 60);
const ROWS_PER_PERIOD: usize = 50;

#[derive(Clone, Default)]
pub struct RefusedHosts {
    audit: Option<Audit>,
    by_source: Arc<Mutex<HashMap<String, SourceRefusals>>>,
}

#[derive(Default)]
struct SourceRefusals {
    latest: VecDeque<RefusedHostView>,
    audited: HashSet<String>,
    period_began: Option<Instant>,
}

impl RefusedHosts {
    pub fn new(audit: Audit) -> Self {
        Self { audit: Some(audit), ..Self::default() }
    }

    /// Takes a launcher's reports until it exits.
    pub(super) async fn follow(
        self,
        source: String,
        mut launcher: impl AsyncRead + Unpin,
        scrubber: Scrubber,
    ) {
        // A URL's host is in lower case, and so is a secret in it.
        let scrubber = scrubber.in_lower_case();
        while let Ok(host) = read_frame::<RefusedHost>(&mut launcher).await {
            let view = view_of(host, &scrubber);
            let is_last = self.by_source.lock().entry(source.clone()).or_default().add(&view);
            if let Some((audit, is_last)) = self.audit.as_ref().zip(is_last) {
                let (origin, reason, flood) = (&view.origin, &view.reason, is_last.then_some(true));
                let detail = AuditDetail::HostRefused { source: &source, origin, reason, flood };
                let _ = audit.record(audit::event(detail).outcome(Outcome::Denied)).await;
            }
        }
    }

    /// Newest first, less those that the owner has allowed since.
    pub fn of(&self, source: &Source) -> Vec<RefusedHostView> {
        let domains = source.settings.get(DOMAINS_KEY).map(Vec::<OriginPattern>::deserialize);
        let domains = domains.and_then(Result::ok).unwrap_or_default();
        let is_allowed = |host: &RefusedHostView| {
            source.settings.get(NETWORK_KEY).is_some_and(|on| on == true)
                || domains.iter().any(|it| host.entry.as_ref().is_some_and(|e| it.covers_text(e)))
        };
        let all = self.by_source.lock();
        let latest = all.get(source.id()).into_iter().flat_map(|refusals| &refusals.latest);
        latest.filter(|host| !is_allowed(host)).cloned().collect()
    }

    pub(super) fn forget(&self, source: &str) {
        self.by_source.lock().remove(source);
    }
}

impl SourceRefusals {
    /// If the host is due a row, says whether that is the period's last.
    fn add(&mut self, host: &RefusedHostView) -> Option<bool> {
        self.latest.retain(|known| known.origin != host.origin);
        self.latest.push_front(host.clone());
        self.latest.truncate(SHOWN);
        if self.period_began.is_none_or(|began| began.elapsed() >= PERIOD) {
            self.period_began = Some(Instant::now());
            self.audited.clear();
        }
        let key = format!("{} {}", host.origin, host.reason);
        let is_due = self.audited.len() < ROWS_PER_PERIOD && self.audited.insert(key);
        is_due.then_some(self.audited.len() == ROWS_PER_PERIOD)
    }
}

fn view_of(RefusedHost { mut origin, cause }: RefusedHost, scrubber: &Scrubber) -> RefusedHostView {
    scrubber.text(&mut origin);
    let (reason, entry) = match &cause {
        RefusalCause::NotListed => ("not_listed", Some(&origin)),
        RefusalCause::Private { address } => ("private_address", Some(address)),
        RefusalCause::Gateway => ("gateway_port", None),
    };
    RefusedHostView {
        entry: entry.and_then(|entry| OriginPattern::of_url(entry)).map(|entry| entry.shortest()),
        origin: clip(&origin, ORIGIN_CHARS),
        reason: reason.into(),
        at: clock::now(),
    }
}
