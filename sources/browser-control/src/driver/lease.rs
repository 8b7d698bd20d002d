//! One call's exclusive use of one tab. Its commands time out, whatever the page does.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use plexus_kit::prelude::*;
use plexus_protocol::origin::OriginError;

use super::{
    browser::{BrowserSession, COMMAND_TIMEOUT},
    errors::TabError,
    notices::{TabNotices, push_bounded},
    state::{ActingAgent, Attachment},
};
use crate::connection::PendingReply;

/// How long a site may take to begin its answer.
pub const SITE_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a busy page may delay a command that only reads.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const REPLY_GRACE: Duration = Duration::from_millis(50);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct TabLease<'a> {
    pub browser: Arc<BrowserSession>,
    pub context: &'a Context<'a>,
    pub tab: String,
    /// The tab's own session.
    pub session: String,
    /// Whether we were attached before this lease.
    pub was_attached: bool,
}

impl<'a> TabLease<'a> {
    /// Waits until no other call uses the tab, and attaches if need be.
    pub fn acquire(
        browser: Arc<BrowserSession>,
        tab: &str,
        context: &'a Context<'a>,
    ) -> Result<Self, TabError> {
        mark_busy(&browser, tab, context.cancel)?;
        let was_attached = browser.state().attachment(tab).is_some();
        let mut lease =
            Self { browser, context, tab: tab.into(), session: String::new(), was_attached };
        let needed = lease.browser.attach(tab, &lease.acting()).map_err(|failure| {
            // The viewer of a PDF is an extension, and Chrome keeps one extension out of another.
            if failure.message.contains("chrome-extension://") {
                return if lease.shows_pdf() { TabError::Pdf } else { TabError::OtherExtension };
            }
            let cause = failure.message.trim_start_matches("The browser refused: ");
            TabError::Refused(cause.trim_end_matches('.').into())
        })?;
        lease.session = lease.attachment(|it| it.session.clone()).ok_or(TabError::Closed)?;
        let setup_error = needed
            .iter()
            .find_map(|it| lease.wait_reply(&lease.session, it, COMMAND_TIMEOUT).err());
        if let Some(error) = setup_error {
            lease.browser.detach(tab);
            return Err(if error == TabError::NoAnswer { TabError::Frozen } else { error });
        }
        lease.browser.sync_events();
        lease.attachment(|it| {
            it.visited.clear();
            it.requests.clear();
            it.has_made_requests = false;
            it.file_chooser = None;
        });
        Ok(lease)
    }

    fn acting(&self) -> ActingAgent {
        let call = self.context.call;
        ActingAgent { agent: call.agent.clone(), origins: call.bounds.origins.clone() }
    }

    /// Applies this caller's constraints to the tab, and to `frame` in it, from now on.
    pub fn constrain(&self, frame: &str) {
        let (acting, is_ours) = (self.acting(), self.is_ours());
        self.attachment(|attachment| {
            if attachment.acting.agent != acting.agent {
                attachment.notices = TabNotices::default();
            } else if !is_ours {
                // Between calls it may have been the owner who tried to go somewhere.
                attachment.notices.stopped.clear();
                attachment.notices.popups.clear();
            }
            attachment.acting = acting;
            attachment.popup_of = None;
            attachment.active_frame = (frame != self.tab).then(|| frame.into());
        });
    }

    pub fn is_ours(&self) -> bool {
        self.browser.state().tabs.get(&self.tab).is_some_and(|tab| tab.is_ours())
    }

    fn shows_pdf(&self) -> bool {
        self.browser.state().tabs.get(&self.tab).is_some_and(|tab| tab.shows_pdf)
    }

    /// `None` once the tab has gone.
    pub fn attachment<T>(&self, read: impl FnOnce(&mut Attachment) -> T) -> Option<T> {
        self.browser.state().attachment(&self.tab).map(read)
    }

    /// Since when the top frame has been waiting for a new document.
    pub fn navigating_since(&self) -> Option<Instant> {
        self.attachment(|it| it.navigating_since)?
    }

    pub fn check_url(&self, url: &str) -> Result<(), OriginError> {
        self.browser.policy.check_url(url, &self.context.call.bounds.origins)
    }

    /// Fails if no further reply can be expected on a session.
    pub fn check(&self, session: &str) -> Result<(), TabError> {
        if self.context.cancel.is_set() {
            return Err(TabError::Cancelled);
        }
        if self.browser.connection.is_lost() {
            return Err(TabError::Lost);
        }
        let detached = if self.shows_pdf() { TabError::Pdf } else { TabError::Closed };
        let mut state = self.browser.state();
        if state.attachment(&self.tab).ok_or(detached)?.is_crashed {
            return Err(TabError::Crashed);
        }
        state.sessions.contains_key(session).then_some(()).ok_or(TabError::Replaced)
    }

    pub fn send(&self, session: &str, method: &str, params: Value) -> PendingReply {
        self.browser.connection.send(Some(session), method, params)
    }

    /// Waits for a reply, and does nothing about a page that does not respond.
    pub fn wait_reply(
        &self,
        session: &str,
        sent: &PendingReply,
        limit: Duration,
    ) -> Result<Value, TabError> {
        let (cancel, deadline) = (self.context.cancel, Some(Instant::now() + limit));
        let outcome = self.browser.connection.wait_for(cancel, deadline, || {
            sent.wait(Duration::ZERO).map(Ok).or_else(|| self.check(session).err().map(Err))
        });
        let gave_up = if cancel.is_set() { TabError::Cancelled } else { TabError::NoAnswer };
        let reply = match outcome.unwrap_or(Err(gave_up)) {
            Ok(reply) => reply,
            Err(error @ (TabError::Cancelled | TabError::NoAnswer)) => return Err(error),
            // A command that closes or replaces its page may be answered just after that event.
            Err(error) => {
                sent.wait(REPLY_GRACE).ok_or_else(|| self.check(session).err().unwrap_or(error))?
            }
        };
        reply.map_err(|error| {
            self.browser.sync_events();
            match self.check(session).err().unwrap_or_else(|| error.into()) {
                TabError::Refused(_) if self.shows_pdf() => TabError::Pdf,
                error => error,
            }
        })
    }

    /// Waits for a reply, and at the timeout stops the load or the script that blocks the page.
    pub fn wait_or_recover(
        &self,
        session: &str,
        sent: &PendingReply,
        limit: Duration,
    ) -> Result<Value, TabError> {
        let mut reply = self.wait_reply(session, sent, limit);
        while reply == Err(TabError::NoAnswer) {
            let Some(since) = self.navigating_since() else {
                return Err(self.interrupt_script(session));
            };
            if since.elapsed() >= SITE_TIMEOUT {
                return Err(self.stop_loading());
            }
            reply = self.wait_reply(session, sent, PROBE_TIMEOUT);
        }
        reply
    }

    /// [`Self::wait_or_recover`] for a read-only command, which can succeed after a recovery.
    pub fn query(&self, session: &str, method: &str, params: Value) -> Result<Value, TabError> {
        self.check(session)?;
        let sent = self.send(session, method, params);
        match self.wait_or_recover(session, &sent, BUSY_TIMEOUT) {
            Err(error @ (TabError::EndlessScript | TabError::NoAnswer | TabError::SlowSite)) => {
                if error != TabError::NoAnswer {
                    self.attachment(|it| push_bounded(&mut it.notices.notes, error.to_string()));
                }
                let reply = self.wait_reply(session, &sent, BUSY_TIMEOUT);
                reply.map_err(|it| if it == TabError::NoAnswer { TabError::Frozen } else { it })
            }
            reply => reply,
        }
    }

    pub fn stop_loading(&self) -> TabError {
        let stopping = self.send(&self.session, "Page.stopLoading", json!({}));
        stopping.wait(PROBE_TIMEOUT);
        self.attachment(|it| it.navigating_since = None);
        TabError::SlowSite
    }

    /// Probes first, because on an idle page the termination would hit the next script instead.
    fn interrupt_script(&self, session: &str) -> TabError {
        let probe = self.send(session, "Page.getFrameTree", json!({}));
        if probe.wait(PROBE_TIMEOUT).is_some() {
            return TabError::NoAnswer;
        }
        let stopping = self.send(session, "Runtime.terminateExecution", json!({}));
        // Chrome refuses this to an extension, which can only close the tab.
        if stopping.wait(PROBE_TIMEOUT).is_some_and(|reply| reply.is_err()) {
            return TabError::Frozen;
        }
        if probe.wait(BUSY_TIMEOUT).is_some() { TabError::EndlessScript } else { TabError::Frozen }
    }
}

fn mark_busy(browser: &BrowserSession, tab: &str, cancel: &Cancel) -> Result<(), TabError> {
    let marked = browser.connection.wait_for(cancel, None, || {
        match browser.state().tabs.get_mut(tab).map(|tab| std::mem::replace(&mut tab.is_busy, true))
        {
            None => Some(Err(TabError::Closed)),
            Some(false) => Some(Ok(())),
            Some(true) => browser.connection.is_lost().then_some(Err(TabError::Lost)),
        }
    });
    marked.unwrap_or(Err(TabError::Cancelled))
}

impl Drop for TabLease<'_> {
    fn drop(&mut self) {
        self.browser.update(|state| {
            let Some(tab) = state.tabs.get_mut(&self.tab) else { return };
            tab.is_busy = false;
            if let Some(attachment) = &mut tab.attachment {
                attachment.last_used = Some(Instant::now());
                attachment.dialog_answer = None;
            }
        });
    }
}
