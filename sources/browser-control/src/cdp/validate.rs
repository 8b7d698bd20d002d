//! Checks a command by its method and parameters alone. No refusal quotes a value, which may be
//! typed text.

use plexus_kit::prelude::*;
use plexus_protocol::origin::is_web;
use serde_json::Map;
use url::Url;

use super::table::{ALLOWED_METHODS, CdpHandling, NODE, REFUSAL_REASONS};
use crate::screenshot::MAX_PIXELS;

pub type CdpParams = Map<String, Value>;

const QUOTED_CHARS: usize = 60;
const CLIPBOARD: &str = "would use the clipboard, which is the owner's";
/// The prefixes of the editing commands that leave the clipboard alone.
const EDITING: [&str; 7] = ["select", "move", "delete", "insert", "scroll", "undo", "redo"];

pub fn classify(method: &str, params: &CdpParams) -> Result<CdpHandling, Failure> {
    let Some((_, handling, known)) = ALLOWED_METHODS.iter().find(|(open, ..)| *open == method)
    else {
        let cause = REFUSAL_REASONS
            .iter()
            .find(|(_, starts)| starts.split(' ').any(|start| method.starts_with(start)))
            .map_or("is not a command that is known to stay in the page", |(cause, _)| cause);
        return Err(refusal(method, cause));
    };
    let known = known.replace(NODE, "nodeId backendNodeId objectId");
    if let Some(name) = params.keys().find(|name| !known.split_whitespace().any(|it| it == *name)) {
        let takes = if known.is_empty() { "none".into() } else { known.replace(' ', ", ") };
        let cause = format!("with `{}` might leave the page (it may take: {takes})", quoted(name));
        return Err(refusal(method, &cause));
    }
    if let Some(cause) = params.iter().find_map(|(name, value)| forbidden_value(name, value)) {
        return Err(refusal(method, cause));
    }
    if method == "Input.dispatchKeyEvent" && is_clipboard_key(params) {
        return Err(refusal(method, CLIPBOARD));
    }
    if *handling == CdpHandling::Navigation {
        destination(params)?;
    }
    check_size(params)?;
    Ok(*handling)
}

/// A parameter's name means the same in every allowed method that has it.
fn forbidden_value(name: &str, value: &Value) -> Option<&'static str> {
    let (is_fine, cause) = match name {
        "pierce" => (value == false, "with `pierce` can reach into frames from other origins"),
        "includeCommandLineAPI" => (value == false, "with the console's helpers leaves the page"),
        "fromSurface" => (value == true, "without `fromSurface` shows the browser's window"),
        "commands" => (is_list_of(value, is_editing), CLIPBOARD),
        "button" => (
            ["none", "left", "right"].iter().any(|button| value == button),
            "with that button can paste, or move through the tab's history",
        ),
        "data" => (is_plain_drag(value), "with files or links can reach local files"),
        _ => return None,
    };
    (!is_fine).then_some(cause)
}

fn is_editing(command: &Value) -> bool {
    let command = command.as_str().unwrap_or_default().to_ascii_lowercase();
    EDITING.iter().any(|start| command.starts_with(start))
}

fn is_plain_drag(data: &Value) -> bool {
    let is_no_link = |item: &Value| {
        let kind = item["mimeType"].as_str().map(str::to_ascii_lowercase);
        kind.is_some_and(|kind| !kind.contains("uri-list") && !kind.contains("downloadurl"))
    };
    data.get("files").is_none_or(|files| is_list_of(files, |_| false))
        && is_list_of(&data["items"], is_no_link)
}

fn is_clipboard_key(params: &CdpParams) -> bool {
    const CONTROL_OR_META: u8 = 2 | 4;
    const SHIFT: u8 = 8;
    // Chrome takes `2.0` for 2, and ignores the high bits of both numbers.
    let number = |name| match params.get(name) {
        None => Some(0),
        Some(value) => value.as_u64().and_then(|number| u8::try_from(number).ok()),
    };
    let (Some(modifiers), Some(code)) = (number("modifiers"), number("windowsVirtualKeyCode"))
    else {
        return true;
    };
    let key = params.get("key").and_then(Value::as_str).unwrap_or_default().to_ascii_lowercase();
    let is = |name: &str, number: u8| key == name || code == number;
    let (is_insert, is_delete) = (is("insert", 45), is("delete", 46));
    let is_letter = is("c", b'C') || is("v", b'V') || is("x", b'X');
    matches!(key.as_str(), "copy" | "cut" | "paste")
        || (modifiers & CONTROL_OR_META != 0 && (is_letter || is_insert))
        || (modifiers & SHIFT != 0 && (is_insert || is_delete))
}

/// A picture or a viewport of any size could use up the owner's memory.
fn check_size(params: &CdpParams) -> Result<(), Failure> {
    let sized = params.get("clip").and_then(Value::as_object).unwrap_or(params);
    let number = |name| sized.get(name).and_then(Value::as_f64).unwrap_or_default();
    let scale = number("scale").max(number("deviceScaleFactor")).max(1.0);
    if number("width").max(number("height")).max(1.0) * scale > MAX_PIXELS {
        return Err(invalid("params", format!("must ask for at most {MAX_PIXELS} pixels a side")));
    }
    Ok(())
}

/// Ties a cookie command to the page's own origin. Left alone, it would cover embedded frames.
pub fn pin_cookies(method: &str, params: &mut CdpParams, page_url: &str) -> Result<(), Failure> {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let own = origin(page_url).filter(url::Origin::is_tuple);
    let is_own = |url: &Value| own.is_some() && url.as_str().and_then(origin) == own;
    let is_pinned = if method == "Network.getCookies" {
        let urls = params.entry("urls").or_insert_with(|| vec![page_url].into());
        urls[0].is_string() && is_list_of(urls, is_own)
    } else {
        is_own(params.entry("url").or_insert_with(|| page_url.into()))
    };
    if is_pinned { Ok(()) } else { Err(refusal(method, "names a URL outside the page's origin")) }
}

pub fn destination(params: &CdpParams) -> Result<Url, Failure> {
    let url = params.get("url").and_then(Value::as_str).and_then(|url| Url::parse(url).ok());
    url.filter(is_web).ok_or_else(|| refusal("Page.navigate", "needs a whole http or https `url`"))
}

fn is_list_of(value: &Value, is_fine: impl Fn(&Value) -> bool) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(is_fine))
}

pub fn refusal(method: &str, cause: &str) -> Failure {
    let message = format!("`{}` {cause}, so it is refused.", quoted(method));
    Failure::new(Reason::OriginForbidden, message)
}

fn quoted(name: &str) -> String {
    name.escape_debug().take(QUOTED_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn classified(method: &str, params: Value) -> Result<CdpHandling, String> {
        classify(method, params.as_object().unwrap()).map_err(|failure| failure.message)
    }

    #[test]
    fn what_stays_in_the_page_is_open() {
        let key = "Input.dispatchKeyEvent";
        for (method, params, handling) in [
            ("DOM.getDocument", json!({ "depth": -1, "pierce": false }), CdpHandling::Plain),
            ("DOM.getOuterHTML", json!({ "backendNodeId": 4 }), CdpHandling::Plain),
            (
                "Runtime.evaluate",
                json!({ "expression": "1", "replMode": true }),
                CdpHandling::Script,
            ),
            ("Page.navigate", json!({ "url": "http://a.test/" }), CdpHandling::Navigation),
            (key, json!({ "key": "v", "modifiers": 8 }), CdpHandling::Keyboard),
            (
                key,
                json!({ "key": "a", "modifiers": 2, "commands": ["selectAll"] }),
                CdpHandling::Keyboard,
            ),
            ("Input.dispatchDragEvent", json!({ "data": { "items": [] } }), CdpHandling::Pointer),
        ] {
            assert_eq!(classified(method, params), Ok(handling), "{method}");
        }
    }

    #[test]
    fn the_rest_is_refused_with_its_cause() {
        let (key, drag) = ("Input.dispatchKeyEvent", "Input.dispatchDragEvent");
        let link = json!({ "items": [{ "mimeType": "text/uri-list", "data": "secret" }] });
        for (method, params, cause) in [
            ("Page.somethingNew", json!({}), "not a command"),
            ("dom.getdocument", json!({}), "not a command"),
            ("Fetch.disable", json!({}), "guard"),
            ("Target.setAutoAttach", json!({}), "browser"),
            ("Emulation.setUserAgentOverride", json!({}), "later pages"),
            ("Page.reload", json!({ "scriptToEvaluateOnLoad": "secret" }), "ignoreCache"),
            ("Page.crash", json!({ "": 1 }), "none"),
            ("Page.navigate", json!({ "url": "javascript:secret" }), "http"),
            ("Page.navigate", json!({}), "http"),
            ("Runtime.evaluate", json!({ "uniqueContextId": "secret" }), "uniqueContextId"),
            ("Runtime.evaluate", json!({ "includeCommandLineAPI": true }), "console"),
            ("DOM.resolveNode", json!({ "executionContextId": 2 }), "executionContextId"),
            ("DOM.describeNode", json!({ "pierce": 1 }), "frames"),
            ("Network.setCookie", json!({ "domain": "secret" }), "domain"),
            ("Page.captureScreenshot", json!({ "fromSurface": false }), "window"),
            ("Page.captureScreenshot", json!({ "clip": { "width": 4001, "scale": 2 } }), "8000"),
            ("Emulation.setDeviceMetricsOverride", json!({ "height": 8001 }), "8000"),
            ("Input.dispatchMouseEvent", json!({ "button": "middle" }), "paste"),
            (key, json!({ "commands": ["selectAll", "PasteAndMatchStyle"] }), "clipboard"),
            (key, json!({ "windowsVirtualKeyCode": 86, "modifiers": 2 }), "clipboard"),
            (key, json!({ "windowsVirtualKeyCode": 86.0, "modifiers": 2.0 }), "clipboard"),
            (key, json!({ "key": "Insert", "modifiers": 8 }), "clipboard"),
            (key, json!({ "key": "Paste" }), "clipboard"),
            (drag, json!({ "data": { "items": [], "files": ["secret"] } }), "local files"),
            (drag, json!({ "data": link }), "local files"),
        ] {
            let message = classified(method, params).unwrap_err();
            assert!(message.contains(cause) && !message.contains("secret"), "{message}");
        }
    }

    #[test]
    fn the_table_names_each_method_once_and_what_undoes_one_is_open_too() {
        assert!(ALLOWED_METHODS.windows(2).all(|pair| pair[0].0 < pair[1].0));
        for (_, handling, _) in ALLOWED_METHODS {
            if let CdpHandling::Persistent(method, params) = handling {
                classified(method, serde_json::from_str(params).unwrap()).unwrap();
            }
        }
    }

    #[test]
    fn cookies_are_those_of_the_pages_own_origin() {
        let page = "http://a.test/inbox";
        let pinned = |method, mut params: Value| {
            pin_cookies(method, params.as_object_mut().unwrap(), page).ok().map(|()| params)
        };
        assert_eq!(pinned("Network.getCookies", json!({})), Some(json!({ "urls": [page] })));
        assert_eq!(pinned("Network.setCookie", json!({})), Some(json!({ "url": page })));
        for urls in [json!([]), json!(null), json!([page, "http://sub.a.test/"])] {
            assert_eq!(pinned("Network.getCookies", json!({ "urls": urls })), None);
        }
        assert_eq!(pinned("Network.deleteCookies", json!({ "url": "https://a.test/" })), None);
    }
}
