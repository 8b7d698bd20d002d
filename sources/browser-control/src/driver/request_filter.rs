//! Blocks a forbidden navigation before its request is sent.

use std::time::Duration;

use plexus_protocol::origin::OriginError;
use serde_json::{Value, json};

use super::{
    browser::BrowserSession,
    notices::{BlockedNavigation, push_bounded},
    policy::AccessPolicy,
    state::{BrowserState, RequestedNavigation, TabAssignment, TabState},
    values::text,
};

use RequestDecision::{ClosePopup, Pass, Stop};

const FAIL_TIMEOUT: Duration = Duration::from_secs(1);

/// Answers `Fetch.requestPaused`. On the browser's session that comes for the owner's tabs too.
pub fn on_request_paused(browser: &BrowserSession, session: Option<&str>, paused: &Value) {
    let (frame, url) = (text(&paused["frameId"]), text(&paused["request"]["url"]));
    let opener = opener_by_url(&browser.state(), frame, url);
    if let Some(opener) = opener {
        adopt(browser, frame, &opener);
    }
    let tab = {
        let state = browser.state();
        let by_session = session.and_then(|id| Some(state.sessions.get(id)?.tab.clone()));
        by_session.or_else(|| state.tab_with(frame))
    };
    let decision = match &tab {
        Some(tab) if paused["resourceType"] == "Document" => {
            check_document(&mut browser.state(), &browser.policy, tab, frame, url)
        }
        Some(_) if browser.policy.check_url(url, &[]) == Err(OriginError::Gateway) => Stop,
        // An unattached tab of ours has no constraints to check against, so it loads nothing.
        None if browser.state().tabs.get(frame).is_some_and(TabState::is_ours) => Stop,
        _ => Pass,
    };
    let id = &paused["requestId"];
    if decision == Pass {
        return browser.notify(session, "Fetch.continueRequest", json!({ "requestId": id }));
    }
    // Any other reason would replace the page with an error page.
    let params = json!({ "requestId": id, "errorReason": "Aborted" });
    let failing = browser.connection.send(session, "Fetch.failRequest", params);
    if let (ClosePopup, Some(tab)) = (decision, &tab) {
        // Closing ends the session, which would release a request that is still paused.
        failing.wait(FAIL_TIMEOUT);
        browser.close_tab(tab);
    }
}

#[derive(PartialEq)]
enum RequestDecision {
    Pass,
    Stop,
    ClosePopup,
}

/// Checks a document's request, and records a blocked one for the agent.
fn check_document(
    state: &mut BrowserState,
    policy: &AccessPolicy,
    tab: &str,
    frame: &str,
    url: &str,
) -> RequestDecision {
    let Some(attachment) = state.attachment(tab) else { return Stop };
    let is_active = frame == tab || attachment.active_frame.as_deref() == Some(frame);
    let Err(why) = policy.check_url(url, &attachment.acting.origins) else {
        if is_active {
            url.clone_into(&mut attachment.last_requested);
        }
        return Pass;
    };
    if !is_active {
        // Pages need their embedded frames, so a forbidden one loads, but no agent can use it.
        return if why == OriginError::Gateway { Stop } else { Pass };
    }
    let Some(opener) = attachment.popup_of.clone() else {
        attachment.navigating_since.take_if(|_| frame == tab);
        attachment.notices.add_stopped(BlockedNavigation::new("navigation", url, why));
        return Stop;
    };
    if let Some(attachment) = state.attachment(&opener) {
        attachment.notices.add_stopped(BlockedNavigation::new("popup", url, why));
    }
    ClosePopup
}

/// A link opened with a modifier key names no opener, so its opener is found by the URL.
fn opener_by_url(state: &BrowserState, frame: &str, url: &str) -> Option<String> {
    state.tabs.get(frame).filter(|tab| tab.attachment.is_none() && tab.assignment.is_none())?;
    let is_it =
        |it: &RequestedNavigation| it.awaits_popup() && it.url.split('#').next() == Some(url);
    let opener = state
        .attachments()
        .find(|(_, attachment)| attachment.requested.as_ref().is_some_and(is_it));
    opener.map(|(id, _)| id.clone())
}

pub fn adopt_if_popup(browser: &BrowserSession, info: &Value) {
    let openers = [text(&info["openerId"]), text(&info["openerFrameId"])];
    let opener = openers.into_iter().find_map(|frame| browser.state().tab_with(frame));
    if let Some(opener) = opener {
        adopt(browser, text(&info["targetId"]), &opener);
    }
}

/// Assigns a popup to its opener's agent, with the same constraints. Its requests wait meanwhile.
fn adopt(browser: &BrowserSession, popup: &str, opener: &str) {
    let acting = browser.update(|state| {
        let is_ours = state.tabs.get(opener)?.is_ours();
        let acting = state.attachment(opener)?.acting.clone();
        let assignment = TabAssignment { agent: acting.agent.clone(), is_default: false, is_ours };
        state.tabs.get_mut(popup)?.assignment = Some(assignment);
        Some(acting)
    });
    let Some(acting) = acting else { return };
    if browser.attach(popup, &acting).is_err() {
        browser.close_tab(popup);
    }
    browser.update(|state| {
        if let Some(attachment) = state.attachment(popup) {
            attachment.popup_of = Some(opener.into());
        }
        if let Some(attachment) = state.attachment(opener) {
            attachment.requested = None;
            push_bounded(&mut attachment.notices.popups, popup.into());
        }
    });
}
