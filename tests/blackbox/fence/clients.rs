//! The usual HTTP clients find the proxy by themselves.

use super::*;

const PYTHON: [&str; 3] = [
    "import urllib.request as u; print(u.urlopen(url).read().decode())",
    "import requests; print(requests.get(url).text)",
    "import httpx; print(httpx.get(url).text)",
];
const NODE: [&str; 3] = [
    "fetch(url).then((reply) => reply.text()).then(console.log)",
    "require(url.split(`:`)[0]).get(url, (reply) => reply.pipe(process.stdout))",
    "const h = require(url.split(`:`)[0]); \
     h.get(url, { agent: new h.Agent({ keepAlive: true }) }, (it) => it.pipe(process.stdout))",
];

#[test]
fn curl_git_python_node_and_java_reach_a_listed_host() {
    let Some(web) = Web::enter() else { return };
    let programs = in_repository("tests/blackbox/fence/programs");
    // It is there if the machine's own Node is older.
    let newer = Some(in_repository(".tools/node")).filter(|folder| folder.is_dir());
    let newer = newer.map(|folder| folder.canonicalize().unwrap());
    let read = Vec::from_iter([&programs].into_iter().chain(&newer));
    let domains = "example.com, http://example.com";
    let shell = Shell::in_web(&web, json!({ "domains": domains, "read": read }));
    let nodes = ["node".into()].into_iter().chain(newer.map(|folder| folder.join("bin/node")));
    let mut commands = vec!["curl -sS $URL".to_owned()];
    commands.extend(PYTHON.map(|code| format!("/usr/bin/python3 -c \"url = '$URL'; {code}\"")));
    for node in nodes {
        let run = |code| format!("'{}' -e 'const url = process.env.URL; {code}'", node.display());
        commands.extend(NODE.map(run));
    }
    for url in ["https://api.example.com", "http://api.example.com:8080"] {
        for command in &commands {
            assert_has(
                &shell.ok(&format!("export URL={url}; {command}")),
                "reached api.example.com",
            );
        }
        assert_has(&shell.ok(&format!("git ls-remote {url}/repo")), "refs/heads/reached");
    }
    let java = format!("java '{}/Get.java' http://example.com", programs.display());
    assert_has(&shell.ok(&java), "reached example.com");
    // As axios does it: the proxy is left to speak TLS.
    let whole = "curl -sS --request-target https://example.com/ $HTTP_PROXY";
    assert_has(&shell.ok(whole), "reached example.com");

    for command in &commands[4..] {
        let command = format!("export URL=http://example.org:8080; {command}");
        shell.fails(&command, "Plexus refused http://example.org:8080, which is not listed");
    }
}
