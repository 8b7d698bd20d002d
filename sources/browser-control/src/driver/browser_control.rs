//! The source's state in the worker: the policy, and the connection that is made on demand.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, thread, time::Duration};

use parking_lot::Mutex;
use plexus_kit::prelude::*;

use super::{
    browser::BrowserSession,
    errors, events,
    handlers::PageAddress,
    lease::TabLease,
    page::WebPage,
    policy::AccessPolicy,
    references::{ReferenceTable, stale},
    values::text,
};
use crate::{
    connection,
    messages::{self, BrowserMode},
    page::script::Selector,
    plan::BrowserControlConfig,
};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct BrowserControl {
    pub policy: Arc<AccessPolicy>,
    pub condition: Arc<Mutex<Condition>>,
    /// The worker may read it. `None` refuses every upload.
    pub upload_folder: Option<PathBuf>,
    mode: BrowserMode,
    launcher: OperationClient,
    references: Arc<Mutex<ReferenceTable>>,
    /// Kept after its connection is lost, because it knows which agent each tab is assigned to.
    latest: Mutex<Option<Arc<BrowserSession>>>,
    /// Held while connecting, which can wait long for the owner's consent.
    connecting: Mutex<()>,
}

impl BrowserControl {
    pub fn new(config: BrowserControlConfig, launcher: OperationClient) -> Self {
        let BrowserControlConfig { mode, upload_folder, passwords } = config;
        let policy = Arc::new(AccessPolicy { passwords, ..AccessPolicy::default() });
        let (condition, references, latest, connecting) = Default::default();
        let (cache, watched) = (Arc::downgrade(&condition), OperationClient(launcher.0.clone()));
        thread::spawn(move || connection::watch_condition(&cache, &watched));
        Self { policy, condition, upload_folder, mode, launcher, references, latest, connecting }
    }

    /// Closes the tabs and deletes the storage of every other agent. Does not block.
    pub fn retain_agents(&self, agents: BTreeSet<String>) {
        *self.policy.agents.lock() = agents;
        self.live().inspect(|browser| browser.close_abandoned());
    }

    /// The checked document of a reference, a tab or a frame; by default the agent's own tab.
    /// Calls on one tab run one at a time. It refuses with `changed_since_approval` if the call
    /// carries the fingerprint of another origin or target.
    pub fn page<'a>(
        &'a self,
        (target_id, selector): PageAddress,
        context: &'a Context<'a>,
    ) -> Result<WebPage<'a>, Failure> {
        let Some(reference) = selector.and_then(Selector::reference) else {
            return self.target_page(target_id.as_deref(), context);
        };
        // Also for another agent's tab, which must look like one that has gone.
        let as_stale = |failure: Failure| match failure.reason {
            Reason::NotFound | Reason::ChangedSinceRead if context.call.fingerprint.is_some() => {
                changed_since_approval("The page")
            }
            Reason::NotFound => stale(reference),
            _ => failure,
        };
        let document = self.references.lock().document_of(reference).map_err(as_stale)?;
        let browser = self.browser_with(Some(&document.tab), context)?;
        let browser = browser.ok_or_else(|| as_stale(stale(reference)))?;
        browser.find(Some(&document.tab), context.call).map_err(as_stale)?;
        if target_id.as_ref().is_some_and(|id| ![&document.tab, &document.frame].contains(&id)) {
            return Err(invalid("targetId", "is not the reference's tab or frame. Leave it out"));
        }
        let lease = TabLease::acquire(browser, &document.tab, context)?;
        WebPage::enter(lease, &document.frame).map_err(as_stale)
    }

    fn target_page<'a>(
        &'a self,
        target_id: Option<&str>,
        context: &'a Context<'a>,
    ) -> Result<WebPage<'a>, Failure> {
        let browser = self.browser_with(target_id, context)?;
        let browser = browser.ok_or_else(|| errors::missing(target_id))?;
        let tab = browser.find(target_id, context.call)?;
        let frame = target_id.unwrap_or(&tab);
        WebPage::enter(TabLease::acquire(browser, &tab, context)?, frame)
    }

    pub fn browser_version(&self, cancel: &Cancel) -> Result<String, Failure> {
        Ok(text(&self.browser(cancel)?.request("Browser.getVersion", json!({}))?["product"]).into())
    }

    /// Closes the tabs that we opened. Then ends our own Chrome, or detaches from the owner's.
    pub fn shut_down(&self) {
        if let Some(browser) = self.live() {
            browser.close_our_tabs(CLOSE_TIMEOUT);
        }
        let _ = self.launcher.call::<()>(messages::CLOSE, (), &Cancel::default());
    }

    fn live(&self) -> Option<Arc<BrowserSession>> {
        self.latest.lock().clone().filter(|browser| !browser.connection.is_lost())
    }

    /// Starts or reaches the browser, if need be.
    pub fn browser(&self, cancel: &Cancel) -> Result<Arc<BrowserSession>, Failure> {
        let _connecting = self.connecting.lock();
        if let Some(browser) = self.live().filter(|browser| browser.mark_used()) {
            return Ok(browser);
        }
        cancel.check()?;
        let (connection, events) = connection::connect(&self.launcher, self.mode, cancel)?;
        let (policy, references) = (self.policy.clone(), self.references.clone());
        let browser = Arc::new(BrowserSession::new(connection, self.mode, policy, references));
        let listener = Arc::clone(&browser);
        let thread = thread::Builder::new().name("browser-events".into());
        thread
            .spawn(move || events::listen(&listener, &events))
            .map_err(|error| internal(format!("A thread could not be started: {error}.")))?;
        browser.request("Target.setDiscoverTargets", json!({ "discover": true }))?;
        browser.refresh()?;
        browser.mark_used();
        self.latest.lock().as_ref().inspect(|earlier| browser.inherit(earlier));
        *self.latest.lock() = Some(Arc::clone(&browser));
        Ok(browser)
    }

    /// The browser, if it could hold the target already. It never starts one.
    pub fn browser_with(
        &self,
        target_id: Option<&str>,
        context: &Context,
    ) -> Result<Option<Arc<BrowserSession>>, Failure> {
        let latest = self.latest.lock().clone();
        let had_tab =
            latest.is_some_and(|it| it.state().default_tab_of(&context.call.agent).is_some());
        if self.mode != BrowserMode::Launch && (target_id.is_some() || had_tab) {
            return self.browser(context.cancel).map(Some);
        }
        Ok(self.live())
    }
}
