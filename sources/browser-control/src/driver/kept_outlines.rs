//! The outlines that each agent last got of a tab.

use std::sync::Arc;

use super::page::WebPage;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutlineUse {
    /// The whole tab, to tell what has changed since.
    Baseline,
    /// The latest snapshot, for its later pages.
    Pages,
}

#[derive(Clone)]
pub struct KeptOutline {
    /// The ids of the documents that it shows, the outermost first.
    pub documents: Vec<String>,
    pub text: Arc<str>,
}

impl WebPage<'_> {
    pub fn keep_outline(&self, purpose: OutlineUse, outline: KeptOutline) {
        let key = (self.context().call.agent.clone(), purpose);
        if let Some(tab) = self.lease.browser.state().tabs.get_mut(&self.lease.tab) {
            tab.outlines.insert(key, outline);
        }
    }

    /// Only if it is of this document, and the caller may still read every frame that it shows.
    pub fn kept_outline(&self, purpose: OutlineUse) -> Option<Arc<str>> {
        let key = (self.context().call.agent.clone(), purpose);
        let kept =
            self.lease.browser.state().tabs.get(&self.lease.tab)?.outlines.get(&key)?.clone();
        let frames = self.frames().ok()?;
        let is_readable =
            |id: &String| frames.iter().any(|it| it.document_id() == id && self.may_outline(it));
        let is_of_this_page = kept.documents.first()? == self.frame.document_id();
        (is_of_this_page && kept.documents.iter().all(is_readable)).then_some(kept.text)
    }
}
