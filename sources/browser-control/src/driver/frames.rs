//! A tab's frames as they are now, each checked by the document in it, and their JavaScript worlds.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use plexus_kit::prelude::*;
use plexus_protocol::origin::OriginError;

use super::{
    errors::{self, TabError},
    lease::TabLease,
    state::{CdpSession, FrameDocument},
    values::{items, origin_of, text, truncated},
};

/// With a document's id after it, the name of our world in that document.
pub const WORLD_NAME: &str = "plexus-";
/// Frames that keep changing through this many attempts count as forbidden.
const MAX_ATTEMPTS: usize = 5;
/// So do those of a process that does not answer in this time.
const FRAME_TIMEOUT: Duration = Duration::from_secs(2);

/// A frame of the page's tab, the top one included.
#[derive(Clone, Debug)]
pub struct PageFrame {
    pub id: String,
    pub parent_id: Option<String>,
    /// The session whose process holds its document.
    pub session: String,
    /// Whether the caller may touch it. A frame inside a forbidden one is forbidden.
    pub is_allowed: bool,
    pub(super) url: String,
    /// The URL that failed to load, if this is Chrome's error page.
    pub(super) unreachable: Option<String>,
    /// `None` where no script has run yet.
    pub(super) document: Option<FrameDocument>,
}

impl PageFrame {
    /// A blank, `srcdoc` or `blob:` document has the origin of its creator, unless it is sandboxed.
    pub fn origin(&self) -> String {
        let inherits_origin = self.url.starts_with("about:") || self.url.starts_with("blob:");
        match &self.document {
            Some(document) if inherits_origin || document.origin.starts_with("http") => {
                origin_of(&document.origin)
            }
            _ if inherits_origin => origin_of(""),
            _ => origin_of(&self.url),
        }
    }

    /// No other document ever has it. It is empty where no script has run yet.
    pub fn document_id(&self) -> &str {
        self.document.as_ref().map_or("", |document| &document.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsWorld {
    /// The page's own scripts.
    Main,
    /// Ours: the same DOM, with built-ins that the page cannot replace.
    Isolated,
}

impl TabLease<'_> {
    /// One frame as it is now, not yet checked.
    pub fn frame(&self, id: &str) -> Result<PageFrame, Failure> {
        let find = || {
            let found = self.frames(id)?.into_iter().find(|frame| frame.id == id);
            found.ok_or_else(|| errors::missing(Some(id)))
        };
        let frame = find()?;
        if frame.document.is_some() {
            return Ok(frame);
        }
        self.reannounce_contexts(&frame.session)?;
        find()
    }

    /// A forbidden frame inside a tab looks like one that does not exist.
    pub fn require_allowed(&self, frame: &PageFrame) -> Result<(), Failure> {
        if frame.is_allowed {
            return Ok(());
        }
        if frame.id != self.tab {
            return Err(errors::missing(Some(&frame.id)));
        }
        if frame.url.is_empty() {
            return Err(TabError::Replaced.into());
        }
        if frame.unreachable.as_ref().is_some_and(|url| self.check_url(url).is_ok()) {
            let message = "The page did not load. Use page.navigate to try again.";
            return Err(Failure::new(Reason::Upstream, message));
        }
        Err(errors::forbidden(self.check_frame(frame).err().unwrap_or(OriginError::NotWeb)))
    }

    pub fn has_document(&self, frame: &PageFrame) -> bool {
        let mut state = self.browser.state();
        state
            .document(&frame.session, &frame.id)
            .is_some_and(|it| Some(&*it) == frame.document.as_ref())
    }

    pub fn context_of(&self, frame: &PageFrame, world: JsWorld) -> Result<String, TabError> {
        let current = || self.browser.state().document(&frame.session, &frame.id).cloned();
        if frame.document.is_none() && current().is_none() {
            self.reannounce_contexts(&frame.session)?;
        }
        let checked = frame.document.clone().or_else(|| {
            current().filter(|it| it.origin == frame.origin() || !it.origin.starts_with("http"))
        });
        let checked = checked.ok_or(TabError::Replaced)?;
        if world == JsWorld::Main {
            return Ok(checked.id);
        }
        let isolated = || {
            current().filter(|it| *it == checked).and_then(|it| Some(it.isolated_world?.unique_id))
        };
        if isolated().is_none() {
            let name = format!("{WORLD_NAME}{}", checked.id);
            let params = json!({ "frameId": frame.id, "worldName": name });
            self.query(&frame.session, "Page.createIsolatedWorld", params)?;
            self.browser.sync_events();
        }
        if isolated().is_none() && current().as_ref() == Some(&checked) {
            // A page back from the back/forward cache has its world, but does not announce it.
            self.reannounce_contexts(&frame.session)?;
        }
        isolated().ok_or(TabError::Replaced)
    }

    /// A string that `expression` reads, without side effects, in a frame's isolated world.
    pub fn read_string(&self, frame: &PageFrame, expression: &str) -> Result<String, TabError> {
        let context = self.context_of(frame, JsWorld::Isolated)?;
        let params = json!({ "expression": expression, "uniqueContextId": context });
        let reply = self.query(&frame.session, "Runtime.evaluate", params)?;
        Ok(truncated(text(&reply["result"]["value"])))
    }

    pub fn title(&self, frame: &PageFrame) -> Result<String, TabError> {
        self.read_string(frame, "document.title.slice(0, 2000)")
    }

    /// Parents first. It retries until no document changed during the query, so that each URL
    /// belongs to the document that it is paired with.
    pub fn frames(&self, wanted: &str) -> Result<Vec<PageFrame>, TabError> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let before = self.sessions()?;
            let trees = self.trees(&before, wanted)?;
            let after = self.sessions()?;
            if before == after || attempts == MAX_ATTEMPTS {
                return Ok(self.mark_allowed(flatten(&before, &after, &trees)));
            }
        }
    }

    pub fn check_frame(&self, frame: &PageFrame) -> Result<(), OriginError> {
        if frame.url.is_empty() || frame.unreachable.is_some() {
            return Err(OriginError::NotWeb);
        }
        self.check_url(&frame.origin())
    }

    /// Chrome makes no context where scripts are off, but does for a session that is starting.
    fn reannounce_contexts(&self, session: &str) -> Result<(), TabError> {
        self.query(session, "Runtime.disable", json!({}))?;
        self.query(session, "Runtime.enable", json!({}))?;
        self.browser.sync_events();
        Ok(())
    }

    fn sessions(&self) -> Result<BTreeMap<String, CdpSession>, TabError> {
        let is_up_to_date = self.browser.sync_events();
        self.check(&self.session)?;
        is_up_to_date.then(|| self.browser.state().sessions_of(&self.tab)).ok_or(TabError::Frozen)
    }

    /// By session. Only the top frame and the `wanted` one have an endless script stopped.
    fn trees(
        &self,
        sessions: &BTreeMap<String, CdpSession>,
        wanted: &str,
    ) -> Result<BTreeMap<String, Value>, TabError> {
        const METHOD: &str = "Page.getFrameTree";
        let mut trees = BTreeMap::new();
        let mut others = Vec::new();
        for (id, session) in sessions {
            if *id != self.session && !session.documents.contains_key(wanted) {
                others.push((id, self.send(id, METHOD, json!({}))));
                continue;
            }
            let mut reply = self.query(id, METHOD, json!({}));
            if reply == Err(TabError::Replaced) {
                reply = self.query(id, METHOD, json!({}));
            }
            match reply {
                Ok(tree) => drop(trees.insert(id.clone(), tree)),
                Err(error) if *id == self.session => return Err(error),
                Err(_) => {}
            }
        }
        let deadline = Instant::now() + FRAME_TIMEOUT;
        for (id, sent) in others {
            let left = deadline.saturating_duration_since(Instant::now());
            trees.extend(self.wait_reply(id, &sent, left).map(|tree| (id.clone(), tree)));
        }
        Ok(trees)
    }

    fn mark_allowed(&self, mut rest: Vec<PageFrame>) -> Vec<PageFrame> {
        let mut frames: Vec<_> = rest.extract_if(.., |frame| frame.id == self.tab).collect();
        frames.iter_mut().for_each(|top| top.is_allowed = self.check_frame(top).is_ok());
        let mut next = 0;
        while let Some(parent) = frames.get(next).cloned() {
            for child in rest.extract_if(.., |it| it.parent_id.as_ref() == Some(&parent.id)) {
                let is_allowed = parent.is_allowed && self.check_frame(&child).is_ok();
                frames.push(PageFrame { is_allowed, ..child });
            }
            next += 1;
        }
        // What is left has no known parent, and stays forbidden.
        frames.append(&mut rest);
        frames
    }
}

/// A frame whose document changed during the query gets no URL.
fn flatten(
    before: &BTreeMap<String, CdpSession>,
    after: &BTreeMap<String, CdpSession>,
    trees: &BTreeMap<String, Value>,
) -> Vec<PageFrame> {
    let mut frames = Vec::new();
    for (id, session) in after {
        let unknown = json!({ "frame": { "id": session.frame } });
        let mut nodes = vec![trees.get(id).map_or(&unknown, |tree| &tree["frameTree"])];
        while let Some(node) = nodes.pop() {
            nodes.extend(items(&node["childFrames"]).iter().rev());
            let (frame, frame_id) = (&node["frame"], text(&node["frame"]["id"]));
            // While a frame moves to a process of its own, both report it.
            if frame_id != session.frame && after.values().any(|other| other.frame == frame_id) {
                continue;
            }
            let document = session.documents.get(frame_id);
            let is_unchanged =
                before.get(id).is_some_and(|it| it.documents.get(frame_id) == document);
            let url = [text(&frame["url"]), text(&frame["urlFragment"])].concat();
            let parent_id = frame["parentId"].as_str().map(String::from);
            frames.push(PageFrame {
                id: frame_id.into(),
                parent_id: parent_id.or_else(|| session.parent_frame.clone()),
                session: id.clone(),
                is_allowed: false,
                url: if is_unchanged { url } else { String::new() },
                unreachable: frame["unreachableUrl"].as_str().map(String::from),
                document: document.cloned(),
            });
        }
    }
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_has_the_origin_of_its_document_and_none_when_that_is_in_doubt() {
        for (url, document, expected) in [
            ("http://a.test:81/x", Some("http://a.test:81"), "http://a.test:81"),
            ("http://a.test/x", Some("http://evil.test"), "http://evil.test"),
            ("http://a.test/sandboxed", Some("://"), "http://a.test"),
            ("about:srcdoc", Some("http://a.test"), "http://a.test"),
            ("about:blank", Some("http://evil.test"), "http://evil.test"),
            ("about:srcdoc", Some("://"), "null"),
            ("about:blank", None, "null"),
            ("blob:http://a.test/1", Some("://"), "null"),
            ("data:text/html,x", Some("://"), "null"),
            ("chrome-error://chromewebdata/", Some("://"), "null"),
        ] {
            let frame = PageFrame {
                id: String::new(),
                parent_id: None,
                session: String::new(),
                is_allowed: false,
                url: url.into(),
                unreachable: None,
                document: document.map(|origin| FrameDocument {
                    id: String::new(),
                    origin: origin.into(),
                    isolated_world: None,
                }),
            };
            assert_eq!(frame.origin(), expected, "{url} {document:?}");
        }
    }
}
