//! What one agent does in the browser is not left to the next.

use super::rig::{CAPABILITIES, Mode, Rig, in_each_mode};
use crate::support::*;

const STORED: &str = "[document.cookie, localStorage.length]";

#[test]
fn each_agent_has_cookies_and_storage_of_its_own_which_end_with_it() {
    let mut rig = Rig::start(Mode::Launch);
    rig.open("<script>document.cookie = 'user=a; max-age=9999'; localStorage.user = 'a'</script>");
    let other = rig.gateway.trusted_agent("other", &CAPABILITIES);
    let first = std::mem::replace(&mut rig.agent, other);
    rig.open("");
    assert_eq!(rig.eval(STORED), json!(["", 0]));
    rig.agent = first;
    rig.open("");
    assert_eq!(rig.eval(STORED), json!(["user=a", 1]));

    rig.gateway.owner().post("/agents/revoke", json!({ "agentId": "driver", "delete": true })).ok();
    rig.agent = rig.gateway.trusted_agent("driver", &CAPABILITIES);
    rig.open("");
    assert_eq!(rig.eval(STORED), json!(["", 0]));
}

in_each_mode! {
    fn a_revoked_agents_tab_closes_and_its_namesake_never_has_it(rig) {
        let left = rig.open("<title>Left</title><script>setInterval(() => fetch('/tick'), 20)</script>");
        rig.gateway.owner().post("/agents/revoke", json!({ "agentId": "driver" })).ok();
        rig.agent = rig.gateway.trusted_agent("driver", &CAPABILITIES);
        assert_eq!(rig.fails("page.read", json!({ "targetId": left["targetId"] })).0, "not_found");
        assert!(!rig.ok("tabs.list", json!({})).to_string().contains("Left"));

        // The new agent's timer is the measure of time.
        rig.open("<script>setInterval(() => fetch('/tock'), 20)</script>");
        wait_until("the first timer to stop", || {
            let requests = rig.requests();
            let since_tick = requests.iter().rev().take_while(|request| request.path != "/tick");
            since_tick.filter(|request| request.path == "/tock").count() >= 3
        });
    }
}
