//! How an agent finds its way in: the well-known document, enrollment, handshake and manifest.

use crate::support::*;

#[test]
fn the_well_known_document_leads_to_every_route_and_lists_no_capability() {
    let gateway = Gateway::start();
    let document = gateway.anonymous().get("/.well-known/plexus").ok();
    let about = json!({
        "name": "plexus",
        "version": env!("CARGO_PKG_VERSION"),
        "protocol": "0.1",
        "baseUrl": gateway.url(""),
    });
    assert_eq!(document["gateway"], about);
    assert!(!document["capabilitiesVia"].is_null());
    assert!(!document.to_string().contains("obsidian"));

    let auth = &document["auth"];
    for (key, path) in [
        ("enrollmentUrl", "/agents/enroll"),
        ("handshakeUrl", "/link/handshake"),
        ("grantsUrl", "/grants"),
        ("grantRequestUrl", "/grants"),
        ("grantsListUrl", "/grants"),
        ("refreshUrl", "/grants/refresh"),
        ("revokeUrl", "/grants/revoke"),
        ("grantStatusUrl", "/grants/status"),
        ("invokeUrl", "/invoke"),
        ("invokeStatusUrl", "/invoke/status"),
        ("invokeCancelUrl", "/invoke/cancel"),
        ("manifestUrl", "/manifest"),
        ("eventsUrl", "/events"),
    ] {
        assert_eq!(auth[key], gateway.url(path), "{key}");
    }
    assert!(auth["consoleUrl"].text().starts_with(&gateway.url("/")));
    assert_eq!(auth["grantRequestMethod"], "PUT");
    assert_eq!(auth["sessionHeader"], "X-Plexus-Session");
    assert!(auth["tokenScheme"].is_string());
    assert_eq!(auth["enrollment"]["auth"], "body.code");
    for key in ["url", "method", "body", "success", "errorCodes"] {
        assert!(!auth["enrollment"][key].is_null(), "{key}");
    }
    for (shape, method) in [
        ("handshake", "POST"),
        ("grantRequest", "PUT"),
        ("invoke", "POST"),
        ("invokeStatus", "GET"),
    ] {
        let shape = &auth["requestShapes"][shape];
        assert_eq!(shape["method"], method);
        assert!(shape["url"].text().starts_with(&gateway.url("/")));
        assert!(shape.get("auth").is_some() && shape.get("body").is_some(), "{shape}");
    }
}

#[test]
fn a_code_enrolls_once_and_its_credential_opens_sessions() {
    let gateway = Gateway::start();
    let request = json!({ "agentId": "scribe", "capabilities": [VAULT_READ] });
    let connected = gateway.owner().post("/agents/connect", request).ok();
    assert!(connected["code"].text().starts_with("plx_enroll_"));
    assert_eq!(connected["expiresAt"].minutes_ahead(), 15);
    assert_eq!(connected["enrollUrl"], gateway.url("/agents/enroll"));
    assert_eq!(connected["handshakeUrl"], gateway.url("/link/handshake"));

    let enroll =
        || gateway.anonymous().post("/agents/enroll", json!({ "code": connected["code"] }));
    let enrolled = enroll().ok();
    assert_eq!(enrolled["agentId"], "scribe");
    assert!(enrolled["pat"].text().starts_with("plx_agent_"));
    enroll().refused(401, "code_consumed");

    let holder = gateway.anonymous().bearer(enrolled["pat"].text());
    let handshake = holder.send("POST", "/link/handshake", "").ok();
    assert!(handshake["sessionId"].text().starts_with("sess_"));
    assert_eq!(handshake["expiresAt"].minutes_ahead(), 60);
    assert_eq!(handshake["grantsUrl"], gateway.url("/grants"));
    let manifest = &handshake["manifest"];
    assert_eq!(manifest["sessionId"], handshake["sessionId"]);
    assert_eq!(manifest["gateway"]["name"], "plexus");
    assert!(manifest["revision"].is_u64() && manifest["ttlMs"].is_u64());
}

#[test]
fn a_bad_enrollment_says_what_was_wrong() {
    let gateway = Gateway::start();
    let enroll = |body| gateway.anonymous().send("POST", "/agents/enroll", body);
    enroll(r#"{"code":"plx_enroll_guess"}"#).refused(401, "unknown_code");
    for body in ["", "{", "{}", "[]", r#"{"code":7}"#] {
        enroll(body).refused(400, "malformed");
    }
}

#[test]
fn the_manifest_holds_the_subset_and_its_skills_in_order() {
    let gateway = Gateway::start();
    let entries = gateway.agent("scribe", &[WRITE, VAULT_SEARCH]).entries();
    let ids = ["obsidian.vault.how-to-cite", VAULT_SEARCH, "workspace.how-to-use", WRITE];
    assert_eq!(entries.column("id"), ids);
    assert_eq!(entries.column("kind"), ["skill", "capability", "skill", "capability"]);
    assert_eq!(entries.column("source"), ["obsidian", "obsidian", "workspace", "workspace"]);
    assert_eq!(entries.column("provenance"), ["managed", "managed", "first-party", "first-party"]);
    for entry in entries.items() {
        for key in ["label", "describe", "transport", "sensitivity"] {
            assert!(!entry[key].text().is_empty(), "{key} of {entry}");
        }
        assert!(entry["recommendedTrustWindow"]["kind"].is_string(), "{entry}");
        assert_eq!(entry["health"]["status"], "ok", "{entry}");
    }

    let [skill, search, _, write] = entries.items() else { unreachable!() };
    assert_eq!(skill["grants"], json!([]));
    assert_eq!(skill["body"]["format"], "markdown");
    skill["body"]["markdown"].assert_mentions(VAULT_SEARCH);
    assert_eq!(search["skills"].column("id"), [ids[0]]);
    assert_eq!((&search["grants"], &search["standing"]), (&json!(["read"]), &json!(true)));
    assert_eq!(write["grants"], json!(["write"]));
    assert_ne!(write["standing"], true);

    let inputs = |entry: &Value| -> Vec<String> {
        entry["io"]["input"]["properties"].as_object().unwrap().keys().cloned().collect()
    };
    assert_eq!(inputs(search), ["query", "limit"]);
    assert_eq!(inputs(write), ["path", "content", "encoding", "ifVersion"]);
    assert_eq!(write["io"]["input"]["required"], json!(["path", "content"]));
    assert!(write["io"]["output"].is_object());
    assert!(!entries.to_string().contains(gateway.place.root().to_str().unwrap()));
}
