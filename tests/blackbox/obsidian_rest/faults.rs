//! A plugin that misbehaves.

use super::{plugin::Fault, *};

fn http(head: &str, body: &str) -> Fault {
    Fault::Raw(format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into())
}

#[test]
fn a_hang_is_a_timeout_and_never_an_empty_result() {
    let rig = Rig::with(Setup::default().variable("PLEXUS_OBSIDIAN_TIMEOUT", "5"), Plugin::start());
    let worker = rig.gateway.owner().worker(ID);
    rig.plugin.fail("POST", Fault::Hang);
    rig.search("a").failed("timeout")["message"].assert_mentions("did not answer in time");
    rig.change(APPEND, "a.md", "x").failed("outcome_unknown");
    rig.change(WRITE, "a.md", "the queue moves on").output();
    assert!(!worker.is_gone());
}

#[test]
fn garbage_gets_a_clear_error() {
    let rig = Rig::start();
    let cut_short = b"HTTP/1.1 200 OK\r\nContent-Disposition: x\r\nContent-Length: 9\r\n\r\n[]";
    for (fault, words) in [
        (Fault::Raw(b"\x00\xff not HTTP\r\n\r\n".into()), "not what the Local REST API plugin"),
        (http("200 OK", "<html>"), "not what the Local REST API plugin"),
        (http("200 OK", r#"[{"files":1}]"#), "not what the Local REST API plugin"),
        (http("502 Bad Gateway", "<html>"), "not what the Local REST API plugin"),
        (Fault::Raw(cut_short.into()), "closed the connection"),
        (Fault::HangUp, "closed the connection"),
        (Fault::Throw, "error 50000"),
    ] {
        rig.plugin.fail("GET /vault", fault.clone());
        let (listed, read) = (rig.at(LIST, "a"), rig.at(READ, "a.md"));
        rig.plugin.fail("POST /search", fault);
        for reply in [listed, read, rig.search("a")] {
            assert!(!reply.text.contains("/Users"), "{reply:?}");
            reply.failed("upstream")["message"].assert_mentions(words);
        }
    }
}

#[test]
fn an_endless_reply_stops_at_the_limit() {
    let rig = Rig::start();
    rig.plugin.fail("GET /vault", Fault::Flood);
    rig.at(READ, "a.md").failed("too_large")["message"].assert_mentions("16 MiB");
    rig.change(WRITE, "a.md", "x").failed("too_large");
    rig.plugin.fail("POST /search", Fault::Flood);
    rig.search("a").failed("too_large")["message"].assert_mentions("16 MiB");

    let hit = r#"{"filename":"a.md","score":1,"matches":[]}"#;
    rig.plugin.fail("POST /search", http("200 OK", &format!("[{hit},{}]", " ".repeat(17 << 20))));
    let hits = rig.search("a").output();
    assert_eq!((hits.column("filename"), &hits[0]["truncated"]), (vec!["a.md"], &json!(true)));
}

#[test]
fn an_append_whose_reply_is_lost_is_not_repeated() {
    let rig = Rig::start();
    rig.plugin.fail("POST", Fault::HangUp);
    rig.change(APPEND, "a.md", "once").failed("outcome_unknown");
    assert_eq!(rig.plugin.note("a.md").unwrap(), "once");
}

#[test]
fn neither_a_redirect_nor_a_proxy_is_followed() {
    let elsewhere = Plugin::start_without_tls();
    let proxied = ["ALL_PROXY", "HTTPS_PROXY", "https_proxy"]
        .into_iter()
        .fold(Setup::default(), |setup, name| setup.variable(name, elsewhere.url()));
    let rig = Rig::with(proxied, Plugin::start());
    for location in [format!("{}/vault/b.md", elsewhere.url()), "/vault/b.md".into()] {
        rig.plugin.fail("GET /vault/a.md", http(&format!("307 X\r\nLocation: {location}"), ""));
        rig.at(READ, "a.md").failed("upstream")["message"].assert_mentions("redirect");
    }
    assert_eq!(rig.plugin.lines(), ["GET /vault/a.md"; 2]);
    assert!(elsewhere.requests().is_empty());
}
