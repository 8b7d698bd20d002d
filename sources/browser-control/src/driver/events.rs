//! The thread that reads the browser's events. It answers paused requests and dialogs at once.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    browser::{BrowserSession, record_target},
    dialogs,
    frames::WORLD_NAME,
    notices::push_bounded,
    request_filter,
    state::{Attachment, CdpSession, ExecutionContext, FrameDocument, RequestedNavigation},
    values::{origin_of, text},
};
use crate::{connection::CdpEvent, messages::BrowserMode};

const TICK: Duration = Duration::from_secs(1);
/// Of those that are watched at once.
const MAX_REQUESTS: usize = 1000;

pub fn listen(browser: &BrowserSession, events: &Receiver<CdpEvent>) {
    let mut ticked = Instant::now();
    loop {
        match events.recv_timeout(TICK) {
            Ok(event) => {
                handle(browser, &event);
                browser.update(|state| state.events_handled += 1);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if ticked.elapsed() >= TICK {
            ticked = Instant::now();
            browser.detach_idle();
            // For a tab that was still being opened when its agent left, or could not be reached.
            browser.close_abandoned();
            browser.quit_if_unused();
        }
    }
}

fn handle(browser: &BrowserSession, CdpEvent { session, method, params }: &CdpEvent) {
    match (method.as_str(), session.as_deref()) {
        ("Fetch.requestPaused", session) => {
            request_filter::on_request_paused(browser, session, params)
        }
        ("Target.targetCreated" | "Target.targetInfoChanged", None) => {
            let info = &params["targetInfo"];
            let is_tab = record_target(&mut browser.state(), info).is_some();
            if is_tab && method == "Target.targetCreated" {
                request_filter::adopt_if_popup(browser, info);
            }
        }
        ("Target.targetDestroyed", None) => browser.state().forget_tab(text(&params["targetId"])),
        ("Target.attachedToTarget", Some(parent)) => browser.attach_child(parent, params),
        ("Target.detachedFromTarget", _) => {
            browser.state().forget_session(text(&params["sessionId"]));
        }
        ("Page.javascriptDialogOpening", Some(session)) => {
            dialogs::on_opening(browser, session, params)
        }
        (_, Some(id)) => {
            let mut state = browser.state();
            let Some(session) = state.sessions.get_mut(id) else { return };
            track_documents(session, method, params);
            let (tab, is_top) = (session.tab.clone(), session.parent_session.is_none());
            if let Some(state) = state.tabs.get_mut(&tab)
                && method == "Network.responseReceived"
                && params["type"] == "Document"
                && params["frameId"] == tab
            {
                state.shows_pdf = params["response"]["mimeType"] == "application/pdf";
            }
            let Some(attachment) = state.attachment(&tab) else { return };
            track_navigation_requests(attachment, method, params);
            track_effects(attachment, method, params, browser.mode);
            if is_top {
                track_top_frame(attachment, &tab, method, params);
            }
            if method == "Page.frameNavigated" && params["frame"]["id"] == tab {
                let now = origin_of(text(&params["frame"]["url"]));
                let due: Vec<_> =
                    attachment.undo.extract_if(.., |_, (then, _)| *then != now).collect();
                drop(state);
                due.into_iter().for_each(|(undo, (_, with))| browser.notify(Some(id), undo, with));
            }
        }
        _ => {}
    }
}

fn track_documents(session: &mut CdpSession, method: &str, params: &Value) {
    let documents = &mut session.documents;
    match method {
        "Runtime.executionContextCreated" => {
            let context = &params["context"];
            let (id, frame) = (text(&context["uniqueId"]), text(&context["auxData"]["frameId"]));
            if context["auxData"]["isDefault"] == true {
                let origin = text(&context["origin"]).into();
                let document = FrameDocument { id: id.into(), origin, isolated_world: None };
                // When contexts are announced again they come in any order, and ours must be kept.
                if documents.get(frame) != Some(&document) {
                    documents.insert(frame.into(), document);
                }
            } else if let Some(document) = documents.get_mut(frame)
                && text(&context["name"]) == format!("{WORLD_NAME}{}", document.id)
            {
                let world = ExecutionContext { unique_id: id.into(), id: context["id"].clone() };
                document.isolated_world = Some(world);
            }
        }
        "Runtime.executionContextDestroyed" => {
            documents.retain(|_, document| params["executionContextUniqueId"] != *document.id);
        }
        "Runtime.executionContextsCleared" | "Inspector.targetCrashed" => documents.clear(),
        _ => {}
    }
}

fn track_navigation_requests(attachment: &mut Attachment, method: &str, params: &Value) {
    let is_popup = match method {
        "Page.windowOpen" => true,
        "Page.frameRequestedNavigation" => params["disposition"] != "currentTab",
        _ => return,
    };
    if is_popup || attachment.requested.as_ref().is_none_or(|earlier| !earlier.awaits_popup()) {
        let url = text(&params["url"]).into();
        attachment.requested = Some(RequestedNavigation { url, is_popup, at: Instant::now() });
    }
}

/// What an action may set off besides a navigation.
fn track_effects(attachment: &mut Attachment, method: &str, params: &Value, mode: BrowserMode) {
    match method {
        "Network.requestWillBeSent"
            if matches!(text(&params["type"]), "XHR" | "Fetch" | "Script")
                && attachment.requests.len() < MAX_REQUESTS =>
        {
            attachment.has_made_requests = true;
            attachment.requests.insert(text(&params["requestId"]).into());
        }
        // Not the end of its body, which a page need never read.
        "Network.responseReceived" | "Network.loadingFailed" => {
            attachment.requests.remove(text(&params["requestId"]));
        }
        "Page.fileChooserOpened" => attachment.file_chooser = Some(params.clone()),
        "Page.downloadWillBegin" => {
            let note = match mode {
                BrowserMode::Launch => "The page began a download, which this browser refuses.",
                _ => "The page began a download to the owner's download folder.",
            };
            push_bounded(&mut attachment.notices.notes, note.into());
        }
        _ => {}
    }
}

fn track_top_frame(attachment: &mut Attachment, tab: &str, method: &str, params: &Value) {
    let is_top = params["frameId"] == tab || params["frame"]["id"] == tab;
    match method {
        "Inspector.targetCrashed" => {
            (attachment.is_crashed, attachment.is_loading, attachment.navigating_since) =
                (true, false, None);
        }
        "Inspector.targetReloadedAfterCrash" => attachment.is_crashed = false,
        "Page.frameStartedNavigating" | "Page.frameStartedLoading" if is_top => {
            attachment.requested.take_if(|requested| !requested.is_popup);
            (attachment.is_loading, attachment.navigating_since) = (true, Some(Instant::now()));
        }
        "Page.navigatedWithinDocument" if is_top => attachment.navigating_since = None,
        "Page.frameStoppedLoading" if is_top => {
            (attachment.is_loading, attachment.navigating_since) = (false, None);
        }
        "Page.frameNavigated" if is_top => {
            (attachment.is_crashed, attachment.navigating_since) = (false, None);
            attachment.requests.clear();
            let frame = &params["frame"];
            // The extension holds a popup on an error page until we have checked it.
            attachment.popup_of.take_if(|_| text(&frame["url"]).starts_with("http"));
            let url = frame.get("unreachableUrl").unwrap_or(&frame["url"]);
            attachment.visited.insert(origin_of(text(url)));
        }
        _ => {}
    }
}
