//! An agent that never stops fills neither the disk nor the memory.

use crate::support::{
    command::{assert_has, run},
    *,
};

#[test]
fn a_full_audit_gives_up_reads_and_refusals_and_tells_the_owner() {
    let setup = Setup::default().variable("PLEXUS_RATE_LIMIT", "0");
    let gateway = setup.variable("PLEXUS_AUDIT_MIB", "2").start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[LIST, WRITE]));
    agent.invoke(LIST, json!({})).output();
    owner.approve(&agent.invoke(WRITE, file("a.md", "")).pending());
    agent.invoke(WRITE, file("b.md", "")).pending();
    let wide: Value = (0..250).map(|n| (format!("field {n}"), "x".repeat(500))).collect();
    for _ in 0..1000 {
        agent.invoke(LIST, wide.clone()).with_status(422);
    }

    let export = || owner.get("/audit/export").text;
    let rows = wait_for("the audit to fit", || Some(export()).filter(|rows| rows.len() < 2 << 20));
    assert!(rows.lines().all(|row| row.len() < 20 << 10));
    assert_eq!(owner.audit("calls=true&outcome=ok").column("capabilityId"), [WRITE]);
    // An agent can ask and withdraw without end.
    assert_eq!(owner.audit("type=grant.requested"), json!([]));
    assert_eq!(owner.audit("type=grant.approved").items().len(), 1);
    assert_eq!(owner.get("/audit/verify").ok()["ok"], true);
    let status = run(&gateway.place, &["status"]);
    assert_has(&(status.stdout + &status.stderr), "The audit was full");
}

#[cfg(target_os = "linux")]
#[test]
fn large_writes_to_a_stalled_source_have_a_budget_and_give_their_memory_back() {
    use std::{fs, sync::mpsc, thread};

    const WRITE: &str = "notes.vault.write";
    let plugin = crate::obsidian_rest::plugin::Plugin::start_without_tls();
    let gateway = Gateway::start();
    plugin.add_to(&gateway, "notes");
    let agents = ["a", "b"].map(|id| gateway.trusted_agent(id, &[WRITE, LIST]));
    let mebibytes = |name: &str| -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", gateway.process().0)).unwrap();
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
    };
    let at_rest = mebibytes("RssAnon");

    plugin.hold("GET /vault/");
    let (content, (sender, replies)) = ("x".repeat(7_000_000), mpsc::channel());
    thread::scope(|scope| {
        for (n, agent) in (0..80).zip(agents.iter().cycle()) {
            let body =
                format!(r#"{{"id":"{WRITE}","input":{{"path":"{n}.md","content":"{content}"}}}}"#);
            let headers = [
                format!("X-Plexus-Session: {}", agent.session),
                format!("Content-Length: {}", body.len()),
            ];
            let (sender, gateway) = (sender.clone(), &gateway);
            scope.spawn(move || {
                let sent = Raw::post(gateway, "/invoke", &[&headers[0], &headers[1]], &body);
                sender.send(sent.try_reply()).unwrap();
            });
        }
        // 96 MiB hold 14 of them. Past the limit on unfinished transfers, a client is disconnected.
        for reply in (14..80).flat_map(|_| replies.recv_timeout(PATIENCE).unwrap()) {
            reply.refused(429, "rate_limited")["message"].assert_mentions("MiB of input");
        }
        agents[0].invoke(LIST, json!({})).output();
        plugin.release();
    });
    assert!(replies.try_iter().flatten().any(|reply| reply.body["ok"] == true));
    assert!(mebibytes("VmHWM") < 400, "{} MiB", mebibytes("VmHWM"));
    wait_until("the memory to return", || mebibytes("RssAnon") < at_rest + 50);
}
