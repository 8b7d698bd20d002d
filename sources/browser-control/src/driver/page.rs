//! One checked document, and the commands that are tied to it.

use std::{cell::Cell, time::Duration};

use plexus_kit::prelude::*;
use plexus_protocol::preview::Fact;
use sha2::{Digest, Sha256};

use super::{
    browser::COMMAND_TIMEOUT,
    errors::{self, TabError},
    frames::{JsWorld, PageFrame},
    lease::TabLease,
    seen::saw_page,
};

/// A full page can take this long to encode and transfer on a busy machine.
const SCREENSHOT_TIMEOUT: Duration = Duration::from_secs(45);
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);
/// The capabilities that can be repeated after an error.
const READS: [&str; 7] = [
    "frames.list",
    "page.snapshot",
    "page.read",
    "page.elements",
    "page.screenshot",
    "page.scroll",
    "page.wait",
];

/// One document that the caller may touch. Every method fails once another has replaced it, unless
/// it says otherwise, and promptly on a crash, a closed tab, a hang or a cancellation.
pub struct WebPage<'a> {
    pub(super) lease: TabLease<'a>,
    pub(super) frame: PageFrame,
    pub(super) has_sent_input: Cell<bool>,
}

/// A digest, so that it reveals nothing about the page.
pub fn fingerprint(target: &str, origin: &str) -> String {
    hex::encode(Sha256::digest(format!("{target} {origin}")))
}

/// An upload's bytes pass through several processes before the page can begin.
fn transfer_time(params: &Value) -> Duration {
    match params {
        Value::String(text) => Duration::from_micros(2 * text.len() as u64),
        Value::Array(items) => items.iter().map(transfer_time).sum(),
        Value::Object(fields) => fields.values().map(transfer_time).sum(),
        _ => Duration::ZERO,
    }
}

impl<'a> WebPage<'a> {
    pub(super) fn enter(lease: TabLease<'a>, frame_id: &str) -> Result<Self, Failure> {
        let frame = lease.frame(frame_id)?;
        // Only the fingerprint's first line is about the page. The capability checks the others.
        let approved = lease.context.call.fingerprint.as_deref().unwrap_or_default();
        let rest = approved.find('\n').map_or("", |end| &approved[end..]);
        lease
            .context
            .check_fingerprint("The page", || Ok(fingerprint(frame_id, &frame.origin()) + rest))?;
        lease.require_allowed(&frame)?;
        lease.browser.policy.require_within_sites(&frame.origin(), lease.context)?;
        lease.constrain(frame_id);
        Ok(Self::of(lease, frame))
    }

    pub(super) fn of(lease: TabLease<'a>, frame: PageFrame) -> Self {
        Self { lease, frame, has_sent_input: Cell::new(false) }
    }

    pub fn context(&self) -> &Context<'_> {
        self.lease.context
    }

    pub fn url(&self) -> &str {
        &self.frame.url
    }

    pub fn title(&self) -> Result<String, Failure> {
        self.check()?;
        Ok(self.lease.title(&self.frame)?)
    }

    pub fn frame(&self) -> &PageFrame {
        &self.frame
    }

    /// Every frame of the tab as it is now, parents first, so the top frame is the first.
    pub fn frames(&self) -> Result<Vec<PageFrame>, Failure> {
        let frames = self.lease.frames(&self.frame.id).map_err(|error| self.failure(error))?;
        self.check().map(|()| frames)
    }

    /// The frame whose session takes input for the whole tab.
    pub fn top_frame(&self) -> Result<PageFrame, Failure> {
        if self.frame.parent_id.is_none() {
            return Ok(self.frame.clone());
        }
        Ok(self.frames()?.into_iter().next().unwrap_or_else(|| self.frame.clone()))
    }

    /// The `uniqueContextId` of a frame's current document; for [`Self::frame`], the checked one.
    pub fn context_of(&self, frame: &PageFrame, world: JsWorld) -> Result<String, Failure> {
        self.check()?;
        let frame = if frame.id == self.frame.id { &self.frame } else { frame };
        self.lease.context_of(frame, world).map_err(|error| self.failure(error))
    }

    /// A command on the session of [`Self::frame`]. An endless script is stopped at the deadline.
    /// The document is checked before the command; the command itself may navigate.
    pub fn command(&self, method: &str, params: Value) -> Result<Value, Failure> {
        self.command_on(self.frame(), method, params)
    }

    /// [`Self::command`] on another frame's session. Input and screenshots go to the top frame's.
    pub fn command_on(
        &self,
        frame: &PageFrame,
        method: &str,
        params: Value,
    ) -> Result<Value, Failure> {
        self.wait_for_navigation();
        self.check()?;
        let is_input = method.starts_with("Input.");
        self.has_sent_input.set(self.has_sent_input.get() || is_input);
        let timeout = match method {
            "Page.captureScreenshot" => SCREENSHOT_TIMEOUT,
            _ => COMMAND_TIMEOUT + transfer_time(&params),
        };
        let sent = self.lease.send(&frame.session, method, params);
        // Input that was sent to the tab is handled by the frame's process.
        let handler = if is_input { &self.frame.session } else { &frame.session };
        self.lease
            .wait_or_recover(handler, &sent, timeout)
            .map_err(|error| if self.is_read() { error.into() } else { error.after_side_effect() })
    }

    /// For what a call can do without: nothing is done about a page that does not answer in time.
    pub fn try_command(
        &self,
        frame: &PageFrame,
        method: &str,
        params: Value,
        limit: Duration,
    ) -> Option<Value> {
        let sent = self.lease.send(&frame.session, method, params);
        self.lease.wait_reply(&frame.session, &sent, limit).ok()
    }

    /// [`Self::command_on`] with no check of the document or the cancellation, for undoing things.
    pub fn clean_up(&self, frame: &PageFrame, method: &str, params: Value) {
        self.lease.send(&frame.session, method, params).wait(CLEANUP_TIMEOUT);
    }

    /// Schedules a command for when the tab moves from the origin of `top` to another.
    pub fn undo_on_leaving(&self, top: &PageFrame, method: &'static str, params: Value) {
        self.lease.attachment(|it| it.undo.insert(method, (top.origin(), params)));
    }

    /// Waits for the page to catch up. A cancellation ends the wait, and fails the next command.
    pub fn sleep(&self, duration: Duration) {
        let _ = self.lease.context.cancel.sleep(duration);
    }

    /// Whether the checked document is still there.
    pub fn is_current(&self) -> bool {
        self.lease.browser.sync_events() && self.lease.has_document(&self.frame)
    }

    /// For a step that follows a side effect. `None` if it failed because the document was
    /// replaced.
    pub fn unless_gone<T>(&self, step: Result<T, Failure>) -> Result<Option<T>, Failure> {
        match step {
            Err(_) if !self.is_current() => Ok(None),
            step => step.map(Some),
        }
    }

    /// Checks the document that is there now, and makes it the checked one. For reads that wait.
    pub fn follow(&mut self) -> Result<(), Failure> {
        self.follow_frame(&self.frame.id.clone())
    }

    /// As [`Self::follow`], for the tab's top frame.
    pub fn follow_top(&mut self) -> Result<(), Failure> {
        self.follow_frame(&self.lease.tab.clone())
    }

    fn follow_frame(&mut self, id: &str) -> Result<(), Failure> {
        let frame = self.lease.frame(id)?;
        self.lease.require_allowed(&frame)?;
        self.frame = frame;
        Ok(())
    }

    /// Adds the page's URL and title to a card, and the fingerprint that [`Self::enter`] checks.
    pub fn previewed(&self, mut preview: Preview) -> Result<PreviewOutcome, Failure> {
        preview.facts.splice(..0, page_facts(self.url(), &self.title()?));
        preview.site = self.lease.browser.policy.site_offer(&self.frame.origin(), self.context());
        let fingerprint = Some(fingerprint(&self.frame.id, &self.frame.origin()));
        Ok(PreviewOutcome::new(preview, fingerprint))
    }

    /// Names the page in the call's audit row. A title that cannot be had does not fail the call.
    pub fn saw(&self) {
        saw_page(self.context(), self.url(), &self.title().unwrap_or_default());
    }

    pub(super) fn is_read(&self) -> bool {
        READS.contains(&self.lease.context.call.capability.as_str())
    }

    /// Chrome queues a command that is sent during a navigation, and runs it on the next page.
    fn wait_for_navigation(&self) {
        let lease = &self.lease;
        if !self.has_sent_input.get() && lease.navigating_since().is_some() {
            // The check that follows reports any error.
            drop(lease.query(&lease.session, "Page.getFrameTree", json!({})));
        }
    }

    fn check(&self) -> Result<(), Failure> {
        let is_current = self.is_current();
        self.lease.check(&self.frame.session).map_err(|error| self.failure(error))?;
        if !is_current {
            return Err(self.failure(TabError::Replaced));
        }
        self.lease.check_frame(&self.frame).map_err(errors::forbidden)
    }

    fn failure(&self, error: TabError) -> Failure {
        if self.has_sent_input.get() { error.after_side_effect() } else { error.into() }
    }
}

pub fn page_facts(url: &str, title: &str) -> [Fact; 2] {
    [fact("Page", url), fact("Title", title)]
}
