//! The hosts that one proxy has refused: the gateway is told, and the source can ask.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_protocol::{
    launch,
    network::{RefusalCause, RefusedHost},
};

const KEPT: usize = 5;
/// Each host is reported once in a period, and only so many are.
const PERIOD: Duration = Duration::from_secs(10 * 60);
const REPORTS_PER_PERIOD: usize = 64;

#[derive(Clone, Default)]
pub struct Refusals(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    latest: VecDeque<(String, Instant)>,
    reported: HashSet<RefusedHost>,
    period_began: Option<Instant>,
    is_unreported: bool,
}

impl Refusals {
    pub fn unreported() -> Self {
        Self(Arc::new(Mutex::new(State { is_unreported: true, ..State::default() })))
    }

    pub(super) fn add(&self, host: &RefusedHost) {
        let mut state = self.0.lock();
        state.latest.retain(|(origin, _)| *origin != host.origin);
        state.latest.push_front((host.origin.clone(), Instant::now()));
        state.latest.truncate(KEPT);
        if state.is_unreported {
            return;
        }
        if state.period_began.is_none_or(|began| began.elapsed() >= PERIOD) {
            state.period_began = Some(Instant::now());
            state.reported.clear();
        }
        if state.reported.len() < REPORTS_PER_PERIOD && state.reported.insert(host.clone()) {
            drop(state);
            launch::report(host);
        }
    }

    /// A sentence for an agent about the last few that were refused within this time, if any were.
    pub fn within(&self, time: Duration) -> Option<String> {
        let state = self.0.lock();
        let recent = state.latest.iter().filter(|(_, at)| at.elapsed() <= time);
        let origins = Vec::from_iter(recent.map(|(origin, _)| origin.as_str())).join(", ");
        (!origins.is_empty()).then(|| format!("Plexus kept it from reaching {origins}. {REMEDY}"))
    }
}

const REMEDY: &str = "Only the owner can allow a host, in the source's `domains`.";

/// What the jailed program is told.
pub(super) fn explain(RefusedHost { origin, cause }: &RefusedHost) -> String {
    match cause {
        RefusalCause::NotListed => {
            format!("Plexus refused {origin}, which is not listed. {REMEDY}")
        }
        RefusalCause::Private { .. } => {
            format!("Plexus refused {origin}, which has a private address. {REMEDY}")
        }
        RefusalCause::Gateway => format!("Plexus refused {origin}, which has the gateway's port."),
    }
}
