//! `tabs.list` and `frames.list`.

use std::{collections::BTreeSet, sync::Arc};

use plexus_kit::prelude::*;
use plexus_protocol::call::Call;

use super::{
    browser::BrowserSession, browser_control::BrowserControl, errors::TabError,
    handlers::BrowserCapability, lease::TabLease, seen::saw_page, state::TabState,
};
use crate::messages::BrowserMode;

const TABS: CapabilityInfo = CapabilityInfo {
    name: "tabs.list",
    label: "List browser tabs",
    describe: "Lists the open tabs that you may use: those on allowed domains that were not opened \
               for another agent. Use it to find a `targetId`, such as a popup's.",
};

const FRAMES: CapabilityInfo = CapabilityInfo {
    name: "frames.list",
    label: "List embedded frames",
    describe: "Lists the frames inside the tabs that you may use, each judged by its own domain. \
               Use it to find the `targetId` of an embedded form or editor.",
};

pub fn tabs() -> BrowserCapability {
    CapabilityDef::read(TABS, list_tabs)
}

pub fn frames() -> BrowserCapability {
    CapabilityDef::read(FRAMES, list_frames)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfo {
    target_id: String,
    title: String,
    url: String,
}

impl TargetInfo {
    fn listed(id: &str, tab: &mut TabState, call: &Call) -> Self {
        tab.listed_to.insert(call.agent.clone());
        Self { target_id: id.into(), title: tab.title.clone(), url: tab.url.clone() }
    }
}

#[derive(Serialize, JsonSchema)]
struct ListTabsOutput {
    mode: BrowserMode,
    tabs: Vec<TargetInfo>,
}

#[derive(Serialize, JsonSchema)]
struct ListFramesOutput {
    mode: BrowserMode,
    frames: Vec<TargetInfo>,
}

fn list_tabs(
    source: &BrowserControl,
    _: NoInput,
    context: &Context,
) -> Result<ListTabsOutput, Failure> {
    let browser = source.browser(context.cancel)?;
    let tabs = visible_tabs(&browser, context.call)?;
    tabs.iter().for_each(|tab| saw_page(context, &tab.url, &tab.title));
    Ok(ListTabsOutput { mode: browser.mode, tabs })
}

fn list_frames(
    source: &BrowserControl,
    _: NoInput,
    context: &Context,
) -> Result<ListFramesOutput, Failure> {
    let browser = source.browser(context.cancel)?;
    let mut frames = Vec::new();
    for tab in visible_tabs(&browser, context.call)? {
        match frames_in(&browser, &tab.target_id, context) {
            Ok(found) => frames.extend(found),
            Err(error @ (TabError::Cancelled | TabError::Lost)) => return Err(error.into()),
            // One broken tab has no frames to use, and must not hide those of the others.
            Err(_) => {}
        }
    }
    frames.iter().for_each(|frame| saw_page(context, &frame.url, &frame.title));
    Ok(ListFramesOutput { mode: browser.mode, frames })
}

/// An origin limit on any of the agent's reads narrows its listings too.
fn is_listed(browser: &BrowserSession, url: &str, call: &Call) -> bool {
    browser.policy.check_url(url, &call.bounds.listed_origins).is_ok()
}

fn visible_tabs(browser: &BrowserSession, call: &Call) -> Result<Vec<TargetInfo>, Failure> {
    browser.refresh()?;
    let mut state = browser.state();
    let visible_tabs = state
        .tabs
        .iter_mut()
        .filter(|(_, tab)| browser.is_visible_to(tab, call) && is_listed(browser, &tab.url, call));
    Ok(visible_tabs.map(|(id, tab)| TargetInfo::listed(id, tab, call)).collect())
}

/// Those of the popups that are still open, and that the caller may know of.
pub fn opened_tabs(browser: &BrowserSession, popups: &[String], call: &Call) -> Vec<TargetInfo> {
    if popups.is_empty() || browser.refresh().is_err() {
        return Vec::new();
    }
    let mut state = browser.state();
    let known = state.tabs.iter_mut().filter(|(id, tab)| {
        // A page may write into a blank tab, which then has the page's origin.
        let is_blank = tab.url == "about:blank" && tab.is_offered_to(&call.agent);
        popups.contains(id) && (is_blank || browser.is_visible_to(tab, call))
    });
    known.map(|(id, tab)| TargetInfo::listed(id, tab, call)).collect()
}

fn frames_in(
    browser: &Arc<BrowserSession>,
    tab: &str,
    context: &Context,
) -> Result<Vec<TargetInfo>, TabError> {
    let lease = TabLease::acquire(Arc::clone(browser), tab, context)?;
    let targets = lease.frames(tab).map(|frames| {
        // Parents come first. A frame inside one that is left out is left out too.
        let mut listed = BTreeSet::new();
        let inner = frames.into_iter().filter(|frame| {
            let is_shown = frame.is_allowed
                && frame.parent_id.as_ref().is_none_or(|parent| listed.contains(parent))
                && is_listed(browser, &frame.origin(), context.call);
            listed.extend(is_shown.then(|| frame.id.clone()));
            is_shown && frame.id != tab
        });
        let targets = inner.map(|frame| TargetInfo {
            title: lease.title(&frame).unwrap_or_default(),
            target_id: frame.id,
            url: frame.url,
        });
        targets.collect::<Vec<_>>()
    });
    if let (Ok(targets), Some(tab)) = (&targets, browser.state().tabs.get_mut(tab)) {
        tab.listed_frames.extend(targets.iter().map(|target| target.target_id.clone()));
    }
    // Staying attached after a mere listing would restrict the owner's own browsing.
    if !lease.was_attached && !lease.is_ours() {
        browser.detach(tab);
    }
    targets
}
