//! One connection to a browser, with the state that its events keep up to date.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use plexus_kit::prelude::*;

use super::{
    errors::TabError,
    policy::AccessPolicy,
    references::ReferenceTable,
    state::{BrowserState, TabState},
    values::{items, text, truncated},
};
use crate::{
    connection::{CdpConnection, PendingReply},
    messages::BrowserMode,
};

/// For one command.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
/// Our own Chrome counts as hung once a command to the browser itself has had no answer for this
/// long.
const HANG_TIMEOUT: Duration = Duration::from_secs(30);
/// How long our own Chrome stays once no agent has a tab, so that a call can open one.
const UNUSED_LIFE: Duration = Duration::from_secs(5);

pub struct BrowserSession {
    pub connection: CdpConnection,
    pub mode: BrowserMode,
    pub policy: Arc<AccessPolicy>,
    /// It outlives the connection, as the owner's tabs do.
    pub references: Arc<Mutex<ReferenceTable>>,
    /// Held while a tab is opened, so that an agent's first two calls share one.
    pub opening: Mutex<()>,
    /// Held while attaching, so that a tab gets one session. True while the browser's own
    /// session intercepts requests, for the sake of popups.
    pub attaching: Mutex<bool>,
    /// The oldest command of [`Self::request`] that ran out of time, and when it was sent.
    overdue: Mutex<Option<(PendingReply, Instant)>>,
    /// When a call last took it, or an agent last had a tab. `None` while it starts.
    last_used: Mutex<Option<Instant>>,
    state: Mutex<BrowserState>,
}

impl BrowserSession {
    pub fn new(
        connection: CdpConnection,
        mode: BrowserMode,
        policy: Arc<AccessPolicy>,
        references: Arc<Mutex<ReferenceTable>>,
    ) -> Self {
        let (opening, attaching, overdue, last_used) = Default::default();
        let is_launched = mode == BrowserMode::Launch;
        let state = Mutex::new(BrowserState { is_launched, ..BrowserState::default() });
        Self { connection, mode, policy, references, opening, attaching, overdue, last_used, state }
    }

    /// Keeps [`Self::quit_if_unused`] from ending it under a call. False if it has ended already.
    pub fn mark_used(&self) -> bool {
        *self.last_used.lock() = Some(Instant::now());
        !self.connection.is_lost()
    }

    /// Ends our own Chrome, since macOS may hand it the owner's links for as long as it runs.
    pub fn quit_if_unused(&self) {
        let is_used = self.mode != BrowserMode::Launch
            || self.opening.is_locked()
            || !self.state().tabs.is_empty();
        let mut last_used = self.last_used.lock();
        match &mut *last_used {
            Some(at) if is_used => *at = Instant::now(),
            Some(at) if at.elapsed() >= UNUSED_LIFE => self.connection.disconnect(),
            _ => {}
        }
    }

    /// Tabs that outlived the `earlier` connection stay with their agents.
    pub fn inherit(&self, earlier: &Self) {
        let earlier = earlier.state();
        for (id, tab) in &mut self.state().tabs {
            tab.assignment = earlier.tabs.get(id).and_then(|tab| tab.assignment.clone());
        }
    }

    pub fn state(&self) -> MutexGuard<'_, BrowserState> {
        self.state.lock()
    }

    /// Changes the state, and wakes whoever waits on it.
    pub fn update<T>(&self, change: impl FnOnce(&mut BrowserState) -> T) -> T {
        let result = change(&mut self.state());
        self.connection.wake_waiters();
        result
    }

    /// Waits until the state reflects every event that came before the replies seen so far. False
    /// if that did not happen.
    pub fn sync_events(&self) -> bool {
        let (queued, deadline) =
            (self.connection.events_queued(), Instant::now() + COMMAND_TIMEOUT);
        let is_synced = || self.state().events_handled >= queued;
        let is_over = || (is_synced() || self.connection.is_lost()).then_some(());
        self.connection.wait_for(&Cancel::default(), Some(deadline), is_over);
        is_synced()
    }

    /// A command on the browser's own session.
    pub fn request(&self, method: &str, params: Value) -> Result<Value, Failure> {
        let (began, sent) = (Instant::now(), self.connection.send(None, method, params));
        let reply = sent.wait(COMMAND_TIMEOUT).ok_or_else(|| self.on_timeout(sent, began))?;
        Ok(reply.map_err(TabError::from)?)
    }

    /// Ends our own Chrome if it is hung, since the owner has no window in which to close it.
    fn on_timeout(&self, sent: PendingReply, began: Instant) -> Failure {
        let mut overdue = self.overdue.lock();
        overdue.take_if(|(earlier, _)| earlier.wait(Duration::ZERO).is_some());
        let (_, since) = overdue.get_or_insert((sent, began));
        if self.mode != BrowserMode::Launch || since.elapsed() < HANG_TIMEOUT {
            return Failure::new(Reason::Timeout, "The browser did not answer in time.");
        }
        self.connection.disconnect();
        TabError::Lost.into()
    }

    /// A command whose reply does not matter.
    pub fn notify(&self, session: Option<&str>, method: &str, params: Value) {
        drop(self.connection.send(session, method, params));
    }

    pub fn close_tab(&self, tab: &str) -> PendingReply {
        self.connection.send(None, "Target.closeTarget", json!({ "targetId": tab }))
    }

    /// Reads each tab's URL and title anew.
    pub fn refresh(&self) -> Result<(), Failure> {
        let known: Vec<_> = self.state().tabs.keys().cloned().collect();
        let reply = self.request("Target.getTargets", json!({}))?;
        let targets = items(&reply["targetInfos"]);
        self.sync_events();
        self.update(|state| {
            for id in known.iter().filter(|id| !targets.iter().any(|it| it["targetId"] == **id)) {
                state.forget_tab(id);
            }
            for info in targets {
                record_target(state, info);
            }
        });
        Ok(())
    }
}

/// Records a target. `None` if it is not a tab, but a frame, a worker or a page that is being
/// prerendered, or if it is in our own Chrome and no agent's, like a link that the owner opened.
pub fn record_target<'a>(state: &'a mut BrowserState, info: &Value) -> Option<&'a mut TabState> {
    if info["type"] != "page" || !text(&info["subtype"]).is_empty() {
        return None;
    }
    let agent = state.contexts.get(text(&info["browserContextId"]));
    if state.is_launched && agent.is_none() {
        return None;
    }
    let tab = state.tabs.entry(text(&info["targetId"]).into()).or_default();
    if let Some(agent) = agent {
        tab.context_of = Some(agent.clone());
    }
    tab.url = text(&info["url"]).into();
    tab.title = truncated(text(&info["title"]));
    Some(tab)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tab_that_the_owner_opens_in_our_own_chrome_is_offered_to_no_agent() {
        let contexts = [("own".to_owned(), "a".to_owned())].into();
        let mut state = BrowserState { is_launched: true, contexts, ..BrowserState::default() };
        for context in ["own", "default"] {
            let info = json!({ "type": "page", "targetId": context, "browserContextId": context });
            record_target(&mut state, &info);
        }
        assert_eq!(Vec::from_iter(state.tabs.keys()), ["own"]);
    }
}
