//! Waits for what an action has set off: a dialog, a navigation, a popup, or a request and the
//! drawing of its answer.

use std::time::{Duration, Instant};

use plexus_kit::prelude::*;

use super::{frames::JsWorld, page::WebPage, state::BrowserState};

/// For a navigation that an action set off.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(5);
/// For a timer to fire, and for a navigation that the page requested to begin.
const START_TIMEOUT: Duration = Duration::from_secs(1);
/// For the page's own requests. Some pages never stop making them.
const QUIET_TIMEOUT: Duration = Duration::from_secs(3);
/// It fires after the timers that the action started.
const SOON: &str = "new Promise((resolve) => setTimeout(resolve, 50))";
const STILL: &str = include_str!("still.js");
/// A page often lets a moment pass after input, before it searches or saves.
const DEBOUNCE_MS: u32 = 450;

impl WebPage<'_> {
    pub fn settle(&self) {
        let lease = &self.lease;
        self.await_in_page(SOON);
        let deadline = Instant::now() + SETTLE_TIMEOUT;
        let busy_until = || busy_until(&mut lease.browser.state(), &lease.tab, deadline);
        while let Some(until) = busy_until().filter(|_| !self.has_failed()) {
            let has_changed = || (busy_until() != Some(until) || self.has_failed()).then_some(());
            lease.browser.connection.wait_for(lease.context.cancel, Some(until), has_changed);
        }
    }

    /// [`Self::settle`], and then until the page has drawn the answers to its requests.
    pub fn settle_and_draw(&self) {
        let lease = &self.lease;
        self.settle();
        let deadline = Instant::now() + QUIET_TIMEOUT;
        let is_idle = || lease.attachment(|it| it.requests.is_empty()) != Some(false);
        let mut least_ms =
            if self.is_current() && self.has_sent_input.get() { DEBOUNCE_MS } else { 0 };
        loop {
            let is_over = || (is_idle() || self.has_failed()).then_some(());
            lease.browser.connection.wait_for(lease.context.cancel, Some(deadline), is_over);
            self.await_in_page(&format!("({STILL})({})", std::mem::take(&mut least_ms)));
            if is_idle() || self.has_failed() || Instant::now() >= deadline {
                break;
            }
        }
        // The answer to a request may have sent the page elsewhere.
        self.settle();
    }

    pub fn is_navigating(&self) -> bool {
        self.lease.navigating_since().is_some()
    }

    /// Whether the page has asked for data during this call, or since [`Self::forget_requests`].
    pub fn has_made_requests(&self) -> bool {
        self.lease.attachment(|it| it.has_made_requests) == Some(true)
    }

    pub fn forget_requests(&self) {
        self.lease.attachment(|it| it.has_made_requests = false);
    }

    /// The field whose chooser the last input opened in this frame, as an event that names its node.
    pub fn await_file_chooser(&self) -> Option<Value> {
        let (lease, deadline) = (&self.lease, Some(Instant::now() + QUIET_TIMEOUT));
        let opened = || lease.attachment(|it| it.file_chooser.take()).flatten();
        let event = lease.browser.connection.wait_for(lease.context.cancel, deadline, opened)?;
        (event["frameId"] == self.frame.id && event["backendNodeId"].is_number()).then_some(event)
    }

    /// Awaits a promise in this document, or in the one that has replaced it. It reads nothing, so
    /// that one need not be checked. An error shows in what follows.
    fn await_in_page(&self, expression: &str) {
        let lease = &self.lease;
        let frame = match lease.navigating_since() {
            Some(_) => None,
            None if self.is_current() => Some(self.frame.clone()),
            None => lease.frame(&lease.tab).ok().filter(|top| top.is_allowed),
        };
        if let Some(frame) = frame
            && let Ok(context) = lease.context_of(&frame, JsWorld::Isolated)
        {
            let params =
                json!({"expression": expression, "uniqueContextId": context, "awaitPromise": true});
            self.try_command(&frame, "Runtime.evaluate", params, START_TIMEOUT);
        }
        lease.browser.sync_events();
    }

    fn has_failed(&self) -> bool {
        self.lease.check(&self.lease.session).is_err()
    }
}

/// Until when to wait for a load, a requested navigation or a popup. `None` if there is none.
fn busy_until(state: &mut BrowserState, tab: &str, deadline: Instant) -> Option<Instant> {
    // One that opens in a process of its own may have loaded before it could report that.
    let unloaded =
        state.tabs.values().filter(|it| it.title.is_empty() || !it.url.starts_with("http"));
    let popups = unloaded.filter_map(|it| it.attachment.as_ref());
    let popups = popups.filter(|popup| popup.popup_of.as_deref() == Some(tab));
    let popup = popups.filter_map(|popup| Some(popup.last_used? + SETTLE_TIMEOUT)).max();
    let attachment = state.attachment(tab)?;
    let start = attachment.requested.as_ref().map(|requested| requested.at + START_TIMEOUT);
    let until = popup.max(start).max(attachment.is_loading.then_some(deadline))?.min(deadline);
    (until > Instant::now()).then_some(until)
}
