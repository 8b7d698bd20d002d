//! The open web, on a network of the test's own that has public and private hosts.

use std::{net::Ipv4Addr, process::Command};

use super::rig::{
    CAPABILITIES, SOURCE, chrome,
    site::{HTML, Site},
    turn::Turn,
};
use crate::support::{namespace::rerun, *};

/// The machine is on 198.51.100.0/24, whose addresses are public ones.
const NETWORK: &str = "ip link set lo up && ip address add 198.51.100.7/24 dev lo &&
    ip route add local 203.0.113.0/24 dev lo && ip route add local 10.0.0.0/8 dev lo &&
    mount --bind \"$0\" /etc/hosts && exec \"$@\"";
const HOSTS: &str =
    "203.0.113.5 public.test\n10.1.2.3 intranet.test\n127.0.0.1 loop.test localhost";
const PRIVATE: [&str; 6] =
    ["127.0.0.1", "localhost", "10.1.2.3", "intranet.test", "loop.test", "198.51.100.9"];

/// `tried` settles once each of its own requests has ended.
const PRYING: &str = "<script>
    const urls = HOSTS.map((host) => `http://${host}:{port}/private`);
    const loaded = (tag) => (src) => new Promise((done) => document.documentElement.append(
        Object.assign(document.createElement(tag), { src, onload: done, onerror: done })));
    const fetched = (url) => fetch(url, { mode: 'no-cors' });
    const opened = (url) => new Promise((done) => { new WebSocket(url).onclose = done; });
    const tried = Promise.allSettled([fetched, opened, loaded('img'), loaded('iframe')].flatMap((way) => urls.map(way)));
</script>";

#[test]
fn it_leaves_out_this_machine_and_its_network_unless_the_owner_lists_a_host() {
    let (_turn, place) = (Turn::take(), Place::new());
    let mut namespace = Command::new("unshare");
    namespace.args(["--map-root-user", "--net", "--mount", "sh", "-c", NETWORK]);
    if rerun(namespace.arg(place.write("hosts", HOSTS))) {
        return;
    }
    let (site, gateway) = (Site::on(Ipv4Addr::UNSPECIFIED), Gateway::start());
    let agent = gateway.trusted_agent("a", &CAPABILITIES);
    let call = |name: &str, input| agent.invoke(&format!("{SOURCE}.page.{name}"), input);
    let url = |host: &str, path: &str| format!("http://{host}:{}{path}", site.port);
    let go = |host, path| call("navigate", json!({ "url": url(host, path) }));
    site.respond("/private", "200 OK", &[HTML], "<title>Router</title>");
    site.respond("/", "200 OK", &[HTML], &PRYING.replace("HOSTS", &json!(PRIVATE).to_string()));

    go("public.test", "/").output();
    assert_eq!(
        call("evaluate", json!({ "expression": "(await tried).length" })).output()["value"],
        24
    );
    for host in PRIVATE {
        let location = format!("Location: {}", url(host, "/private"));
        site.respond("/bounce", "302 Found", &[&location], "");
        for reply in [go(host, "/private"), go("public.test", "/bounce")] {
            reply.failed("origin_forbidden")["message"]
                .assert_mentions("this machine or its network");
        }
    }
    assert!(site.requests().iter().all(|request| request.path != "/private"));

    let listed = json!({ "origins": ["http://intranet.test"] });
    gateway.owner().put(&format!("/source-settings/{SOURCE}"), listed).ok();
    assert_eq!(go("intranet.test", "/private").output()["title"], "Router");
    chrome::kill_all(gateway.place.root());
}
