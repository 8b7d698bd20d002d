//! Serving the console's files.

use std::fs;

use crate::support::*;

#[test]
fn every_file_is_served_as_it_is_and_revalidated() {
    let gateway = Gateway::start();
    let root = in_repository("console");
    let (mut left, mut served) = (vec![root.clone()], 0);
    while let Some(path) = left.pop() {
        if path.is_dir() {
            left.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let media_type = match path.extension().and_then(|ending| ending.to_str()) {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => continue,
        };
        let route = format!("/admin/assets/{}", path.strip_prefix(&root).unwrap().display());
        let reply = gateway.anonymous().get(&route);
        assert_eq!(reply.text, fs::read_to_string(&path).unwrap());
        assert_eq!(reply.header("content-type"), Some(media_type));
        assert_eq!(reply.header("cache-control"), Some("no-cache"));
        let holding = |tag| gateway.anonymous().header("If-None-Match", tag).get(&route).status;
        assert_eq!((holding(reply.header("etag").unwrap()), holding("\"old\"")), (304, 200));
        served += 1;
    }
    assert!(served > 0);
}

#[test]
fn the_page_has_a_strict_policy_and_nothing_else_is_served() {
    let gateway = Gateway::start();
    let page = gateway.anonymous().get("/admin");
    assert_eq!(page.text, include_str!("../../../console/index.html"));
    let policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
        connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
        require-trusted-types-for 'script'";
    assert_eq!(page.header("content-security-policy"), Some(policy));
    assert_eq!(page.header("x-frame-options"), Some("DENY"));
    assert_eq!(page.header("x-content-type-options"), Some("nosniff"));
    assert_eq!(gateway.anonymous().get("/admin/").header("location"), Some("/admin"));
    for name in ["missing.js", "../Cargo.toml", "%2e%2e%2fCargo.toml", ""] {
        let reply = gateway.anonymous().get(&format!("/admin/assets/{name}"));
        reply.refused(404, "unknown_capability");
    }
    gateway.anonymous().post("/admin", json!({})).refused(405, "method_not_allowed");
}
