//! An address reads back as itself, and an allowlist admits only pages under its entry's labels.

use plexus_protocol::{
    loopback::LoopbackUrl,
    origin::{Allowlist, OriginPattern},
    passwords::origin_of,
    server_url::ServerUrl,
};
use url::Url;

const GATEWAY: u16 = 7077;

pub fn check(bytes: &[u8]) {
    let Some([typed, page]) = super::texts(bytes) else { return };
    if let Ok(url) = LoopbackUrl::parse(typed) {
        assert!(url.address().ip().is_loopback());
        assert_eq!(LoopbackUrl::parse(&url.to_string()).unwrap().address(), url.address());
    }
    if let Ok(site) = origin_of(typed) {
        assert_eq!(origin_of(&site).as_ref(), Ok(&site));
    }
    if let Ok(server) = ServerUrl::parse(typed) {
        assert!(ServerUrl::parse(server.url().as_str()).as_ref() == Ok(&server));
        assert!(server.url().scheme() == "https" || server.is_loopback());
    }
    let Ok(entry) = OriginPattern::parse(typed) else { return };
    let saved = entry.to_string();
    assert_eq!(OriginPattern::parse(&saved).as_ref(), Ok(&entry));
    assert!(!saved.contains(','), "a saved list would part {saved} in two");
    let list = Allowlist { entries: vec![entry], open_when_empty: false, gateway_port: GATEWAY };
    if list.check(page, &[]).is_ok() {
        let (page, own) = (Url::parse(page).unwrap(), Url::parse(&saved).unwrap());
        assert_eq!(page.scheme(), own.scheme());
        assert!(labels(&page).ends_with(&labels(&own)));
        assert_ne!(page.port(), Some(GATEWAY));
        assert!(own.port().is_none_or(|port| page.port() == Some(port)));
    }
}

fn labels(url: &Url) -> Vec<&str> {
    url.host_str().unwrap().split_terminator('.').collect()
}
