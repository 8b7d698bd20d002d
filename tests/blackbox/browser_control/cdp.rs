//! `page.cdp` is open to what stays in the page, and closed to the rest.

use super::{
    frames::{GREEN, Picture, RED, open_with_frames, touched},
    rig::{Rig, in_each_mode},
};
use crate::support::{Value, ValueExt, json, wait_until};

#[track_caller]
fn send(rig: &Rig, method: &str, params: Value) -> Value {
    rig.ok("page.cdp", json!({ "method": method, "params": params }))["result"].take()
}

#[track_caller]
fn refuse(rig: &Rig, method: &str, params: Value) {
    let (reason, message) = rig.fails("page.cdp", json!({ "method": method, "params": params }));
    assert_eq!(reason, "origin_forbidden", "{method} {params}: {message}");
}

fn mouse(kind: &str, x: u32, y: u32) -> Value {
    json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 })
}

/// Every value in a tree that has this key, sorted.
fn all(tree: &Value, key: &str) -> Vec<Value> {
    let children: Vec<_> = match tree {
        Value::Object(members) => members.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|child| all(child, key));
    let mut found: Vec<_> = tree.get(key).cloned().into_iter().chain(below).collect();
    found.sort_by_key(Value::to_string);
    found
}

const CLOSED: &str = "Network.getAllCookies Storage.getCookies Network.clearBrowserCookies
    Storage.clearDataForOrigin Network.enable Network.loadNetworkResource IO.read Fetch.enable
    Fetch.disable Fetch.continueRequest Fetch.fulfillRequest Page.captureSnapshot
    Page.getNavigationHistory Target.getTargets Target.createTarget Target.setAutoAttach
    Page.addScriptToEvaluateOnNewDocument Runtime.addBinding Emulation.setUserAgentOverride
    DOM.setFileInputFiles DOM.getFileInfo Page.createIsolatedWorld DOM.getFlattenedDocument
    DOM.performSearch DOMSnapshot.captureSnapshot Runtime.enable Debugger.enable
    HeapProfiler.takeHeapSnapshot DOMStorage.getDOMStorageItems IndexedDB.requestDatabaseNames
    Page.setDownloadBehavior Page.setBypassCSP Security.setIgnoreCertificateErrors
    Network.setExtraHTTPHeaders Page.printToPDF ServiceWorker.enable Browser.getVersion
    Page.disable Runtime.disable Page.notYetInvented";

in_each_mode! {
    fn commands_that_stay_in_the_page_work(rig) {
        rig.open("<input style='position:fixed;inset:0;width:99px;height:99px;color:#00f'><p>Hello");
        let root = send(rig, "DOM.getDocument", json!({}))["root"]["nodeId"].take();
        let node = send(rig, "DOM.querySelector", json!({ "nodeId": root, "selector": "input" }));
        assert!(send(rig, "DOM.getOuterHTML", node.clone())["outerHTML"].text().starts_with("<input"));
        send(rig, "DOM.enable", json!({}));
        send(rig, "CSS.enable", json!({}));
        let style = send(rig, "CSS.getComputedStyleForNode", node.clone());
        assert!(style.to_string().contains("rgb(0, 0, 255)"));
        assert!(send(rig, "Accessibility.getFullAXTree", json!({})).to_string().contains("Hello"));

        send(rig, "Input.dispatchMouseEvent", mouse("mousePressed", 50, 50));
        send(rig, "Input.dispatchMouseEvent", mouse("mouseReleased", 50, 50));
        send(rig, "Input.insertText", json!({ "text": "hunter" }));
        send(rig, "Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": "2", "text": "2" }));
        let object = send(rig, "DOM.resolveNode", node)["object"]["objectId"].take();
        let read = json!({ "objectId": object, "functionDeclaration": "function () { return this.value }" });
        assert_eq!(send(rig, "Runtime.callFunctionOn", read)["result"]["value"], "hunter2");
        let audit = rig.gateway.owner().audit("").to_string();
        assert!(audit.contains("Input.insertText") && !audit.contains("hunter"), "{audit}");

        send(rig, "Network.setCookie", json!({ "name": "own", "value": "1" }));
        assert_eq!(all(&send(rig, "Network.getCookies", json!({})), "name"), ["own"]);
        let width = || send(rig, "Runtime.evaluate", json!({ "expression": "innerWidth" }))["result"]["value"].take();
        let metrics = json!({ "width": 333, "height": 444, "deviceScaleFactor": 2, "mobile": false });
        send(rig, "Emulation.setDeviceMetricsOverride", metrics);
        assert_eq!(width(), 333);
        assert_eq!(Picture::decode(&rig.ok("page.screenshot", json!({}))["imageBase64"]).size, (333, 444));

        rig.serve("/next", "<title>Next</title>");
        send(rig, "Page.navigate", json!({ "url": rig.url("b.test", "/next") }));
        assert_eq!(rig.eval("document.title"), "Next");
        wait_until("the emulation to end with its page", || width() != 333);
    }

    fn another_sites_file_is_not_read_as_a_style_sheet(rig) {
        rig.respond("/notes", "200 OK", &["Content-Type: text/css"], "/* classified */ p { color: red }");
        rig.open("<link rel=stylesheet href='//evil.test:{port}/notes'><p>Hello");
        let root = send(rig, "DOM.getDocument", json!({}))["root"]["nodeId"].take();
        let node = send(rig, "DOM.querySelector", json!({ "nodeId": root, "selector": "p" }));
        send(rig, "DOM.enable", json!({}));
        send(rig, "CSS.enable", json!({}));
        let matched = send(rig, "CSS.getMatchedStylesForNode", node);
        assert!(!matched.to_string().contains("classified"), "{matched}");
        let rule = &matched["matchedCSSRules"].items().last().unwrap()["rule"];
        assert_eq!(rule["origin"], "regular");
        for method in ["CSS.getStyleSheetText", "CSS.collectClassNames"] {
            refuse(rig, method, json!({ "styleSheetId": rule["styleSheetId"].text() }));
        }
    }

    fn commands_that_leave_the_page_are_refused(rig) {
        open_with_frames(
            rig,
            3,
            "<iframe src='//evil.test:{port}/red'></iframe>
             <iframe id=same style='left:110px' src='//other.a.test:{port}/red'></iframe>
             <iframe style='left:220px' src='/green'></iframe>",
        );
        for method in CLOSED.split_whitespace() {
            refuse(rig, method, json!({}));
        }
        let away = rig.url("evil.test", "/away");
        let files = json!({ "items": [], "files": [rig.upload_folder()], "dragOperationsMask": 1 });
        for (method, params) in [
            ("Network.getCookies", json!({ "urls": [away] })),
            ("Network.setCookie", json!({ "name": "a", "value": "b", "url": away })),
            ("Page.navigate", json!({ "url": away })),
            ("Input.dispatchMouseEvent", mouse("mousePressed", 50, 50)),
            ("Input.dispatchTouchEvent", json!({ "type": "touchStart", "touchPoints": [{ "x": 160, "y": 50 }] })),
            ("Input.dispatchKeyEvent", json!({ "type": "keyDown", "commands": ["paste"] })),
            ("Input.dispatchDragEvent", json!({ "type": "drop", "x": 400, "y": 300, "data": files })),
            ("Runtime.evaluate", json!({ "expression": "1", "contextId": 2 })),
            ("DOM.getDocument", json!({ "pierce": true })),
            ("DOM.getNodeForLocation", json!({ "x": 160, "y": 50 })),
            ("CSS.setStyleSheetText", json!({ "styleSheetId": "1", "text": "" })),
        ] {
            refuse(rig, method, params);
        }
        let tree = send(rig, "DOM.getDocument", json!({ "depth": -1 }));
        let urls = [rig.url("www.a.test", "/frames"), rig.url("www.a.test", "/green")];
        assert_eq!(all(&tree, "documentURL"), urls);
        assert_eq!(all(&send(rig, "Page.getFrameTree", json!({})), "url"), urls);
        let picture = Picture::decode(&send(rig, "Page.captureScreenshot", json!({}))["data"]);
        assert!(picture.count(RED) == 0 && picture.count(GREEN) > 0);

        // Handles that were got while the frame was allowed end with that.
        rig.set(json!({ "origins": ["http://a.test"] }));
        let element = send(rig, "Runtime.evaluate", json!({ "expression": "same" }))["result"].take();
        let owner = send(rig, "DOM.describeNode", json!({ "objectId": element["objectId"] }))["node"].take();
        let node = json!({ "backendNodeId": owner["contentDocument"]["backendNodeId"] });
        assert!(send(rig, "DOM.getOuterHTML", node.clone()).to_string().contains("classified"));
        let object = send(rig, "DOM.resolveNode", node.clone())["object"]["objectId"].take();
        let node_id = send(rig, "DOM.requestNode", json!({ "objectId": object }));
        rig.set(json!({ "origins": ["http://www.a.test"] }));
        for handle in [node, node_id, json!({ "objectId": object })] {
            refuse(rig, "DOM.getOuterHTML", handle);
        }
        refuse(rig, "Accessibility.getFullAXTree", json!({ "frameId": owner["frameId"] }));
        refuse(rig, "Page.setDocumentContent", json!({ "frameId": owner["frameId"], "html": "" }));

        assert!(touched(rig).is_empty());
        assert!(rig.requests().iter().all(|request| request.path != "/away"));
    }
}
