//! Callers who stay for the decision, and those who take their call back.

use super::*;

/// A command that waits for the owner, and its request.
fn waiting(desk: &Desk, arguments: &[&str]) -> (Job, String) {
    let mut job = Job::start(&mut desk.command(arguments));
    let said = job.wait_to_say("Ctrl-C withdraws it");
    let request = said.split([' ', '.']).find(|word| word.starts_with("pend_")).unwrap();
    (job, request.to_owned())
}

#[test]
fn the_command_line_makes_a_call_in_one_request_with_no_session_or_token() {
    let desk = Desk::open(Door::Cli);
    let before = desk.owner().audit("").items().len();
    let (job, request) = waiting(&desk, &[WRITE, "a.md", "text"]);
    desk.owner().approve(&request);
    job.end().ok();
    assert_eq!(Job::start(&mut desk.command(&[READ, "a.md"])).end().ok(), "text");
    let audit = desk.owner().audit("");
    let kinds = audit.column("type");
    let expected =
        ["invoke", "invoke", "invoke.intent", "grant.approved", "invoke", "grant.requested"];
    assert_eq!(kinds[..kinds.len() - before], expected);
}

#[test]
fn a_card_says_whether_its_agent_still_waits() {
    let desk = Desk::open(Door::Cli);
    let (job, request) = waiting(&desk, &[WRITE, "a.md", "text"]);
    let waits = || desk.owner().card(&request)["agentWaiting"] == true;
    assert_has(&desk.run(&["approvals"]).ok(), "The agent is waiting");
    job.stop(Signal::SIGTERM);
    wait_until("the agent to be gone", || !waits());
    assert_has(&desk.run(&["approvals"]).ok(), "The agent is not waiting");

    let agent = desk.agent();
    std::thread::scope(|scope| {
        scope.spawn(|| agent.get(&format!("/grants/status?pendingId={request}&wait=60")).ok());
        wait_until("the status request", waits);
        desk.owner().approve(&request);
    });
}

#[test]
fn ctrl_c_withdraws_a_call_once_no_other_caller_waits_for_it() {
    let desk = Desk::open(Door::Cli);
    let [(first, request), (second, same)] =
        [(); 2].map(|()| waiting(&desk, &[WRITE, "a.md", "text"]));
    assert_eq!(request, same);
    assert_has(&second.stop(Signal::SIGINT).stderr, "not withdrawn");
    desk.owner().card(&request);

    let ended = first.stop(Signal::SIGINT);
    assert_eq!((ended.code, ended.stderr.contains("Withdrawn")), (None, true), "{ended:?}");
    assert_eq!(desk.owner().outcome(&request)["state"], "withdrawn");
    let detail = desk.owner().audit("type=grant.withdrawn")[0]["detail"].take();
    assert_eq!([&detail["by"], &detail["via"]], ["agent", "cli"]);
    assert_ne!(desk.write("a.md", "text").request(), request);
}

#[test]
fn callers_who_wait_together_share_one_run_and_the_later_one_is_told() {
    let desk = Desk::open(Door::Cli);
    let callers = [(); 2].map(|()| waiting(&desk, &[WRITE, "a.md", "text", "--json"]));
    desk.owner().approve(&callers[0].1);
    let told = callers.map(|(job, _)| Told::of_reply(job.end().json(0)).is("ok"));
    assert_eq!((told.each_ref().map(|told| told.joined), desk.begun()), ([false, true], 1));
    assert_eq!(told[0].output, told[1].output);
    desk.write("a.md", "text").request();
}

#[test]
fn a_waiting_command_makes_its_read_once_that_is_allowed() {
    let desk = Desk::open(Door::Cli);
    desk.owner().revoke_grant("bot", READ);
    desk.save("a.md", "text");
    let (job, request) = waiting(&desk, &[READ, "a.md"]);
    desk.owner().approve(&request);
    assert_eq!(job.end().ok(), "text");
}

#[test]
fn a_waiting_command_hears_of_a_revocation() {
    let desk = Desk::open(Door::Cli);
    let (job, _) = waiting(&desk, &[WRITE, "a.md", "text"]);
    desk.owner().revoke_grant("bot", WRITE);
    job.end().fails(1, "nothing ran");
    let (job, _) = waiting(&desk, &[WRITE, "a.md", "text"]);
    desk.run(&["agent", "revoke", "bot"]).ok();
    job.end().fails(2, "revoked");
}

#[test]
fn a_command_that_comes_back_to_its_call_gets_no_outdated_success() {
    let desk = Desk::open(Door::Http);
    let client = desk.gateway.anonymous().bearer(&desk.pat);
    let call = |follow: &Value| {
        let body =
            json!({ "id": WRITE, "input": file("a.md", "agent"), "wait": 0, "follow": follow });
        client.post("/calls", body).body
    };
    let waiting = call(&Value::Null);
    desk.owner().approve_for_an_hour(waiting["reply"]["error"]["pendingId"].text());
    desk.save("a.md", "person");
    Told::of_reply(call(&waiting["callId"])["reply"].take()).is("changed_since_run");
    assert_eq!(call(&waiting["callId"])["reply"]["ok"], false);
    Job::start(&mut desk.command(&[WRITE, "--resume", waiting["callId"].text()]))
        .end()
        .fails(1, "no run");
    assert_eq!(desk.read("a.md").unwrap(), "person");
}
