//! Ends a call on a page, and reports to the agent what else happened.

use plexus_kit::prelude::*;
use plexus_protocol::origin::OriginError;

use super::{
    errors::{self, TabError},
    frames::PageFrame,
    lease::TabLease,
    listing::opened_tabs,
    notices::{DialogNotice, TabNotices, push_bounded},
    page::WebPage,
};

/// What every `page.*` result holds, through `#[serde(flatten)]`.
#[derive(Serialize, JsonSchema)]
pub struct PageReport {
    /// Where the page is now.
    pub url: String,
    #[serde(flatten)]
    notices: TabNotices,
    /// False if the tab has closed, or its page is loading or has failed to.
    #[serde(skip)]
    has_page: bool,
}

impl PageReport {
    pub fn has_page(&self) -> bool {
        self.has_page
    }

    /// What its `confirm` and `prompt` dialogs asked.
    pub fn questions(&self) -> Vec<&str> {
        let asked = self.notices.dialogs.iter().filter(|it| it.is_question());
        asked.map(|dialog| dialog.message.as_str()).collect()
    }

    pub fn has_dismissed_question(&self) -> bool {
        self.notices.dialogs.iter().any(DialogNotice::is_dismissed)
    }

    pub fn has_stopped_navigation(&self) -> bool {
        !self.notices.stopped.is_empty()
    }

    pub fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        self.notices.notes.extend(notes);
    }
}

impl WebPage<'_> {
    /// Ends a read: fails if the checked document was replaced meanwhile by a forbidden one.
    /// Reports dialogs, and navigations and popups that were stopped.
    pub fn finish_read(&self) -> Result<PageReport, Failure> {
        if self.is_read() {
            self.saw();
        }
        let frames = self.lease.frames(&self.frame.id)?;
        self.build_report(&frames).map_err(errors::forbidden)
    }

    /// Ends an action: waits briefly for the dialog or the navigation that it set off, then
    /// reports.
    pub fn finish_action(self) -> Result<PageReport, Failure> {
        self.settle();
        self.report_action()
    }

    pub fn report_action(&self) -> Result<PageReport, Failure> {
        let lease = &self.lease;
        let (frames, note) = if lease.navigating_since().is_some() {
            (Vec::new(), Some("The next page is still loading. Use page.wait."))
        } else {
            match lease.frames(&self.frame.id) {
                Ok(frames) => (frames, None),
                Err(TabError::Closed) => (Vec::new(), Some("The tab has closed.")),
                Err(TabError::Pdf) => (Vec::new(), Some(errors::PDF)),
                Err(error) => return Err(error.after_side_effect()),
            }
        };
        let mut report = self.build_report(&frames).map_err(|why| {
            let message = format!("The action was done, but the page that is there now {why}.");
            Failure::new(Reason::OriginForbidden, message)
        })?;
        report.add_notes(note.map(String::from));
        if lease.attachment(|it| it.file_chooser.take()).flatten().is_some() {
            report.add_notes(["It opened a file chooser. Use page.upload on this element.".into()]);
        }
        Ok(report)
    }

    fn build_report(&self, frames: &[PageFrame]) -> Result<PageReport, OriginError> {
        let lease = &self.lease;
        let visited = lease.attachment(|it| it.visited.clone()).unwrap_or_default();
        visited.iter().try_for_each(|origin| lease.check_url(origin))?;
        let now = frames.iter().find(|frame| frame.id == self.frame.id).unwrap_or(&self.frame);
        match &now.unreachable {
            Some(url) => lease.check_url(url)?,
            None => lease.check_frame(now)?,
        }
        let mut notices =
            lease.attachment(|it| std::mem::take(&mut it.notices)).unwrap_or_default();
        for dialog in notices.dialogs.iter_mut().filter(|it| !may_read(lease, frames, it)) {
            dialog.message.clear();
        }
        if now.unreachable.is_some() {
            push_bounded(&mut notices.notes, "The page did not load.".into());
        }
        notices.opened = opened_tabs(&lease.browser, &notices.popups, lease.context.call);
        let url = now.unreachable.clone().unwrap_or_else(|| now.url.clone());
        Ok(PageReport { url, notices, has_page: !frames.is_empty() && now.unreachable.is_none() })
    }
}

fn may_read(lease: &TabLease, frames: &[PageFrame], dialog: &DialogNotice) -> bool {
    let frame = frames.iter().find(|frame| frame.id == dialog.frame && frame.is_allowed);
    let is_top = dialog.frame == lease.tab || dialog.frame.is_empty();
    frame.is_some_and(|frame| frame.url == dialog.url)
        || (lease.check_url(&dialog.url).is_ok() && (is_top || frame.is_some()))
}
