//! `page.navigate`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use plexus_kit::prelude::*;
use plexus_protocol::{network::ProxyFailure, origin::OriginError, preview::Fact};
use url::{Position, Url};

use super::{
    browser::BrowserSession,
    browser_control::BrowserControl,
    errors::{self, TabError},
    frames::PageFrame,
    handlers::BrowserCapability,
    lease::{SITE_TIMEOUT, TabLease},
    page::{WebPage, fingerprint, page_facts},
    report::PageReport,
    values::{origin_of, text, truncated},
};
use crate::{outline::view::PageView, page::script::script};

const URL_BYTES: usize = 32 * 1024;
/// For the page's images and scripts. After this timeout the call succeeds anyway.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);
const LOAD_POLL: Duration = Duration::from_millis(50);

const NAVIGATE: CapabilityInfo = CapabilityInfo {
    name: "page.navigate",
    label: "Open a web page",
    describe: "Loads an http or https URL on an allowed domain and waits for it. Use it first: \
               without `targetId` it opens or reuses your own tab, which the other page \
               capabilities then work in. It replaces the page, with anything unsaved on it. A \
               redirect to a domain that is not allowed is stopped.",
};

pub fn capability() -> BrowserCapability {
    CapabilityDef::previewed(Verb::Execute, NAVIGATE, preview, run)
        .with_deadline(Duration::from_secs(120))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NavigateInput {
    /// A whole URL, with `https://` or `http://`.
    url: String,
    /// A tab or frame from tabs.list or frames.list. By default, your own tab.
    target_id: Option<String>,
}

impl Input for NavigateInput {
    fn check(&self) -> Result<(), Failure> {
        self.parsed().map(drop)
    }
}

impl NavigateInput {
    /// Chrome gets the normalized URL, so that it cannot parse it differently than we did.
    fn parsed(&self) -> Result<Url, Failure> {
        if self.url.len() > URL_BYTES {
            return Err(invalid("url", format!("is over the limit of {URL_BYTES} bytes")));
        }
        Url::parse(&self.url)
            .map_err(|_| invalid("url", "must be a whole URL, such as https://example.com/"))
    }
}

impl BrowserControl {
    pub fn check_destination(&self, url: &Url, context: &Context) -> Result<(), Failure> {
        self.policy.check_url(url.as_str(), &context.call.bounds.origins).map_err(|why| {
            Failure::new(Reason::OriginForbidden, format!("Nothing was loaded. That URL {why}."))
        })
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NavigateOutput {
    #[serde(flatten)]
    report: PageReport,
    title: String,
    target_id: String,
    #[serde(flatten)]
    view: PageView,
}

/// What a navigation would replace.
struct CurrentPage {
    /// `None` if the agent has no tab yet.
    tab: Option<String>,
    /// That of the page, if the call names it. The agent may always leave its own tab's page.
    origin: Option<String>,
    fingerprint: String,
    facts: Vec<Fact>,
}

/// A whole tab is read from the browser's list, which works when the tab has crashed or hangs.
fn current_page(
    source: &BrowserControl,
    target: Option<&str>,
    context: &Context,
) -> Result<CurrentPage, Failure> {
    let browser = source.browser_with(target, context)?;
    let found = browser.as_ref().map(|browser| browser.find(target, context.call));
    let (browser, tab) = match (browser, found) {
        (Some(browser), Some(Ok(tab))) => (browser, tab),
        (_, Some(Err(failure))) if target.is_some() => return Err(failure),
        _ if target.is_some() => return Err(errors::missing(target)),
        _ => {
            let facts = vec![fact("Page", "A new tab")];
            return Ok(CurrentPage {
                tab: None,
                origin: None,
                fingerprint: fingerprint("", ""),
                facts,
            });
        }
    };
    let id = target.unwrap_or(&tab);
    let (url, title, origin) = if id == tab {
        let state = browser.state();
        let tab = state.tabs.get(id).ok_or(TabError::Closed)?;
        (tab.url.clone(), tab.title.clone(), origin_of(&tab.url))
    } else {
        let lease = TabLease::acquire(browser, &tab, context)?;
        let frame = lease.frame(id)?;
        lease.require_allowed(&frame)?;
        (frame.url.clone(), lease.title(&frame)?, frame.origin())
    };
    let facts = match source.policy.check_url(&origin, &context.call.bounds.origins) {
        Ok(()) => page_facts(&url, &title).into(),
        Err(_) => vec![fact("Page", "The agent's own tab")],
    };
    let fingerprint = fingerprint(id, &origin);
    Ok(CurrentPage { fingerprint, origin: target.and(Some(origin)), facts, tab: Some(tab) })
}

fn preview(
    source: &BrowserControl,
    input: NavigateInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let url = input.parsed()?;
    source.check_destination(&url, context)?;
    let from = current_page(source, input.target_id.as_deref(), context)?;
    let mut facts = vec![fact("Go to", url.to_string())];
    facts.extend(from.facts);
    let warning = input.target_id.map(|_| "Anything unsaved on the page will be lost.".into());
    let site = source.policy.site_offer(&origin_of(url.as_str()), context);
    let preview = Preview {
        site: site.filter(|site| from.origin.is_none_or(|origin| origin == *site)),
        summary: format!(
            "Open a page on {}",
            truncated(&url[Position::BeforeHost..Position::AfterPort])
        ),
        facts,
        warnings: warning.into_iter().collect(),
        ..Preview::default()
    };
    Ok(PreviewOutcome::new(preview, Some(from.fingerprint)))
}

fn run(
    source: &BrowserControl,
    input: NavigateInput,
    context: &Context,
) -> Result<NavigateOutput, Failure> {
    let target = input.target_id.as_deref();
    let url = input.parsed()?;
    source.check_destination(&url, context)?;
    let from = current_page(source, target, context)?;
    context.check_fingerprint("The page", || Ok(from.fingerprint))?;
    for origin in from.origin.iter().chain([&origin_of(url.as_str())]) {
        source.policy.require_within_sites(origin, context)?;
    }
    let browser = source.browser(context.cancel)?;
    let lease = match from.tab.filter(|_| target.is_some()) {
        Some(tab) => prepare_tab(&browser, &tab, target, context)?,
        None => prepare_default_tab(&browser, context)?,
    };
    let target_id = target.unwrap_or(&lease.tab).to_owned();
    lease.constrain(&target_id);
    navigate(&lease, &target_id, &url)?;
    let frame = wait_for_load(&lease, &target_id)?;
    let mut page = WebPage::of(lease, frame);
    PageView::settle(&page);
    let is_there = page.lease.attachment(|it| it.navigating_since.is_none()) == Some(true);
    let title = (is_there && page.follow().is_ok()).then(|| page.title().ok()).flatten();
    let notes: Option<Vec<String>> =
        title.as_ref().and_then(|_| script!("arrival").run(&page, json!({})).ok());
    let mut report = page.report_action()?;
    report.add_notes(notes.unwrap_or_default());
    let view = PageView::after(page, &report);
    Ok(NavigateOutput { report, title: title.unwrap_or_default(), target_id, view })
}

/// Acquires the tab, and stops any load or endless script that would block the navigation.
fn prepare_tab<'a>(
    browser: &Arc<BrowserSession>,
    tab: &str,
    target: Option<&str>,
    context: &'a Context<'a>,
) -> Result<TabLease<'a>, Failure> {
    let lease = TabLease::acquire(Arc::clone(browser), tab, context)?;
    if lease.attachment(|it| std::mem::take(&mut it.is_crashed)) == Some(true) {
        return Ok(lease);
    }
    if lease.navigating_since().is_some() {
        lease.stop_loading();
    }
    let frame = lease.frame(target.unwrap_or(tab))?;
    // The target may have moved while this call waited for the tab.
    if frame.id != tab || (!lease.is_ours() && frame.unreachable.is_none()) {
        context.check_fingerprint("The page", || Ok(fingerprint(&frame.id, &frame.origin())))?;
        lease.require_allowed(&frame)?;
        if target.is_some() {
            browser.policy.require_within_sites(&frame.origin(), context)?;
        }
    }
    Ok(lease)
}

fn prepare_default_tab<'a>(
    browser: &Arc<BrowserSession>,
    context: &'a Context<'a>,
) -> Result<TabLease<'a>, Failure> {
    let default_tab = browser.default_tab(&context.call.agent)?;
    prepare_tab(browser, &default_tab, None, context).or_else(|_| {
        context.cancel.check()?;
        browser.discard(&default_tab);
        prepare_tab(browser, &browser.default_tab(&context.call.agent)?, None, context)
    })
}

fn navigate(lease: &TabLease, frame: &str, url: &Url) -> Result<(), Failure> {
    lease.attachment(|it| it.notices.stopped.clear());
    let mut params = json!({ "url": url });
    if frame != lease.tab {
        params["frameId"] = frame.into();
    }
    let sent = lease.send(&lease.session, "Page.navigate", params);
    let reply =
        lease.wait_reply(&lease.session, &sent, SITE_TIMEOUT).map_err(|error| match error {
            TabError::NoAnswer => lease.stop_loading().after_side_effect(),
            error => error.after_side_effect(),
        })?;
    lease.browser.sync_events();
    if text(&reply["errorText"]).is_empty() {
        // Whatever the tab showed before is no part of this call's result.
        lease.attachment(|it| it.visited.clear());
        return Ok(());
    }
    let Some(stopped) = lease.attachment(|it| it.notices.stopped.pop()).flatten() else {
        return Err(load_failure(lease, &reply));
    };
    let (host, reason) = (stopped.host, stopped.reason);
    let message = format!("A redirect to {host} was stopped, and the tab is unchanged. {reason}");
    Err(Failure::new(Reason::OriginForbidden, message))
}

fn load_failure(lease: &TabLease, reply: &Value) -> Failure {
    let mut error = text(&reply["errorText"]);
    if error.starts_with("net::ERR_SOCKS_") {
        // After a redirect it is not the host that was asked for.
        let url = lease.attachment(|it| Url::parse(&it.last_requested).ok()).flatten();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        error = match lease.browser.connection.proxy_failure(host.trim_matches(['[', ']'])) {
            Some(ProxyFailure::Private) => {
                let message =
                    format!("Nothing was loaded. {} {}.", truncated(host), OriginError::Private);
                return Failure::new(Reason::OriginForbidden, message);
            }
            Some(ProxyFailure::NotFound) => "net::ERR_NAME_NOT_RESOLVED",
            Some(ProxyFailure::Refused) => "net::ERR_CONNECTION_REFUSED",
            Some(ProxyFailure::Failed) | None => "net::ERR_CONNECTION_FAILED",
        };
    }
    let cause = match error.trim_start_matches("net::ERR_") {
        _ if reply["isDownload"] == true => "the URL is a download",
        "ABORTED" => "the site sent no page, or loading was interrupted",
        "NAME_NOT_RESOLVED" => "the domain was not found",
        "CONNECTION_REFUSED" => "the site refused the connection",
        "HTTP_RESPONSE_CODE_FAILURE" => "the site answered with an error and no page",
        "INVALID_AUTH_CREDENTIALS" => "the site asks for a password in the browser's own dialog",
        "TOO_MANY_REDIRECTS" => "the site redirects in a loop",
        "EMPTY_RESPONSE" => "the site closed the connection without an answer",
        "UNSAFE_PORT" => "Chrome refuses that port",
        "UNSAFE_REDIRECT" => "the site redirects to something that is not a web page",
        other if other.starts_with("CERT_") => "the site's certificate is not valid",
        other if other.starts_with("SSL_") => "no secure connection could be made",
        other if other.starts_with("BLOCKED_BY_") => "the browser or the site blocks it here",
        other if other.starts_with("INVALID_") || other.starts_with("CONTENT_") => {
            "the site's answer is malformed"
        }
        other if other.starts_with("CONNECTION_") || other.contains("NETWORK") => {
            "the network failed"
        }
        _ => "Chrome gave up",
    };
    Failure::new(Reason::Upstream, format!("The page did not load: {cause} ({error})."))
}

/// Returns the frame once its document has loaded, or at the timeout.
fn wait_for_load(lease: &TabLease, id: &str) -> Result<PageFrame, Failure> {
    let deadline = Instant::now() + LOAD_TIMEOUT;
    loop {
        let is_late = Instant::now() >= deadline;
        let frames = match lease.frames(id) {
            Err(TabError::Replaced) if !is_late => Vec::new(),
            frames => frames.map_err(TabError::after_side_effect)?,
        };
        match frames.into_iter().find(|frame| frame.id == id && !frame.url.is_empty()) {
            Some(frame) if is_late || has_loaded(lease, &frame) => return Ok(frame),
            None if is_late => return Err(TabError::Replaced.after_side_effect()),
            // A cancellation ends the sleep, and fails the next query.
            _ => drop(lease.context.cancel.sleep(LOAD_POLL)),
        }
    }
}

fn has_loaded(lease: &TabLease, frame: &PageFrame) -> bool {
    !frame.is_allowed
        || lease.read_string(frame, "document.readyState").is_ok_and(|it| it == "complete")
}
