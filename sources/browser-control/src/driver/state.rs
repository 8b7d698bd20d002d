//! What is known of the browser's tabs. It does no I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use plexus_protocol::origin::OriginPattern;

use super::{
    dialogs::DialogAnswer,
    kept_outlines::{KeptOutline, OutlineUse},
    notices::TabNotices,
};

/// How long after a page asked for a popup a new tab at that URL is taken to be it.
const POPUP_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct BrowserState {
    /// By target id, which is also the id of the tab's top frame.
    pub tabs: BTreeMap<String, TabState>,
    /// By session id.
    pub sessions: BTreeMap<String, CdpSession>,
    /// In our own Chrome: the agent of each browser context, by the context's id.
    pub contexts: BTreeMap<String, String>,
    /// Whether it is our own Chrome.
    pub is_launched: bool,
    pub events_handled: u64,
}

#[derive(Default)]
pub struct TabState {
    pub url: String,
    pub title: String,
    /// `None` for a tab of the owner's, which is offered to every agent.
    pub assignment: Option<TabAssignment>,
    /// The agent whose cookies and storage it has, unless those are the owner's.
    pub context_of: Option<String>,
    /// `None` while we are not attached.
    pub attachment: Option<Attachment>,
    /// Whether a call holds the tab's lease.
    pub is_busy: bool,
    /// The agents that it was listed to. Only they may learn that it has become forbidden.
    pub listed_to: BTreeSet<String>,
    /// The frames that `frames.list` has named, so that their ids resolve to this tab.
    pub listed_frames: BTreeSet<String>,
    /// Whether the last document that we saw it load was a PDF.
    pub shows_pdf: bool,
    /// By agent.
    pub outlines: BTreeMap<(String, OutlineUse), KeptOutline>,
}

#[derive(Clone)]
pub struct TabAssignment {
    pub agent: String,
    /// Whether calls without a `targetId` come here.
    pub is_default: bool,
    /// False for a popup of one of the owner's tabs, which the owner may have opened.
    pub is_ours: bool,
}

/// The agent whose constraints apply to a tab.
#[derive(Clone, Default)]
pub struct ActingAgent {
    pub agent: String,
    pub origins: Vec<Vec<OriginPattern>>,
}

#[derive(Default)]
pub struct Attachment {
    pub session: String,
    pub acting: ActingAgent,
    /// When it was attached, or when its last lease ended.
    pub last_used: Option<Instant>,
    pub is_crashed: bool,
    pub is_loading: bool,
    /// Since when the top frame awaits a new document. Chrome holds most commands back meanwhile.
    pub navigating_since: Option<Instant>,
    /// The latest navigation or popup that the page asked for and that has not begun.
    pub requested: Option<RequestedNavigation>,
    /// The opener, until the popup has loaded a page.
    pub popup_of: Option<String>,
    /// The embedded frame that the latest call acted in. Its requests are filtered like a top
    /// frame's.
    pub active_frame: Option<String>,
    /// The URL of the latest allowed document request of the top frame or of that frame.
    pub last_requested: String,
    /// The origins that the top frame has shown during this lease.
    pub visited: BTreeSet<String>,
    /// The ids of the requests for data and scripts that began during this lease, and still wait.
    pub requests: BTreeSet<String>,
    pub has_made_requests: bool,
    /// `Page.fileChooserOpened`, if that came during this lease.
    pub file_chooser: Option<serde_json::Value>,
    pub dialog_answer: Option<DialogAnswer>,
    pub notices: TabNotices,
    /// By method: the origin that something was set for, and the parameters that undo it.
    pub undo: BTreeMap<&'static str, (String, serde_json::Value)>,
}

pub struct RequestedNavigation {
    pub url: String,
    pub is_popup: bool,
    pub at: Instant,
}

/// A tab's own session, or that of a frame in another process.
#[derive(Clone, Default, PartialEq)]
pub struct CdpSession {
    pub tab: String,
    /// The outermost frame that it holds.
    pub frame: String,
    pub parent_frame: Option<String>,
    pub parent_session: Option<String>,
    /// By frame id.
    pub documents: BTreeMap<String, FrameDocument>,
}

/// A frame's main world. Its id is never used again, so it stands for the document.
#[derive(Clone, Debug)]
pub struct FrameDocument {
    pub id: String,
    pub origin: String,
    pub isolated_world: Option<ExecutionContext>,
}

#[derive(Clone, Debug)]
pub struct ExecutionContext {
    pub unique_id: String,
    /// Other processes use the same numbers, so it is only for commands that take nothing else.
    pub id: serde_json::Value,
}

impl PartialEq for FrameDocument {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl RequestedNavigation {
    pub fn awaits_popup(&self) -> bool {
        self.is_popup && self.at.elapsed() < POPUP_DELAY
    }
}

impl TabState {
    pub fn is_ours(&self) -> bool {
        self.assignment.as_ref().is_some_and(|assignment| assignment.is_ours)
    }

    pub fn is_offered_to(&self, agent: &str) -> bool {
        self.assignment.as_ref().is_none_or(|assignment| assignment.agent == agent)
            && self.context_of.as_ref().is_none_or(|own| own == agent)
    }
}

impl BrowserState {
    pub fn default_tab_of(&self, agent: &str) -> Option<String> {
        let is_default = |tab: &TabState| {
            tab.assignment.as_ref().is_some_and(|c| c.is_default && c.agent == agent)
        };
        self.tabs.iter().find(|(_, tab)| is_default(tab)).map(|(id, _)| id.clone())
    }

    pub fn attachment(&mut self, tab: &str) -> Option<&mut Attachment> {
        self.tabs.get_mut(tab)?.attachment.as_mut()
    }

    pub fn attachments(&self) -> impl Iterator<Item = (&String, &Attachment)> {
        self.tabs.iter().filter_map(|(id, tab)| Some((id, tab.attachment.as_ref()?)))
    }

    /// The attached tab that contains this frame.
    pub fn tab_with(&self, frame: &str) -> Option<String> {
        let has = |it: &&CdpSession| it.frame == frame || it.documents.contains_key(frame);
        self.sessions.values().find(has).map(|session| session.tab.clone())
    }

    pub fn document(&mut self, session: &str, frame: &str) -> Option<&mut FrameDocument> {
        self.sessions.get_mut(session)?.documents.get_mut(frame)
    }

    pub fn sessions_of(&self, tab: &str) -> BTreeMap<String, CdpSession> {
        let own = self.sessions.iter().filter(|(_, session)| session.tab == tab);
        own.map(|(id, session)| (id.clone(), session.clone())).collect()
    }

    /// Forgets the sessions inside it too.
    pub fn forget_session(&mut self, id: &str) {
        let Some(session) = self.sessions.remove(id) else { return };
        if let Some(tab) = self.tabs.get_mut(&session.tab) {
            tab.attachment.take_if(|it| it.session == id);
        }
        let inner = self.sessions.iter().filter(|(_, it)| it.parent_session.as_deref() == Some(id));
        for child in inner.map(|(child, _)| child.clone()).collect::<Vec<_>>() {
            self.forget_session(&child);
        }
    }

    pub fn forget_tab(&mut self, tab: &str) {
        self.tabs.remove(tab);
        self.sessions.retain(|_, session| session.tab != tab);
    }
}
