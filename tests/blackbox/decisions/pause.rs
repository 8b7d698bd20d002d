//! A pause stops everything, and changes no grant or switch.

use super::*;

through_each_door!(a_pause_refuses_every_call_until_it_ends_even_across_a_restart);

fn a_pause_refuses_every_call_until_it_ends_even_across_a_restart(door: Door) {
    let (mut desk, read) = (Desk::open(door), json!({ "path": "a.md" }));
    desk.save("a.md", "text");
    desk.run(&["hide", LIST]).ok();
    let [kept, denied] = ["b.md", "c.md"].map(|name| desk.ask_to_write(name, "agent"));
    let settings = |desk: &Desk| ["/grants", "/exposure"].map(|route| desk.owner().get(route).ok());
    let (before, worker) = (settings(&desk), desk.owner().worker("workspace"));

    desk.run(&["pause"]).ok();
    assert!(worker.is_gone());
    for restarts in [false, true] {
        if restarts {
            desk.gateway.crash_and_restart();
        }
        desk.call(READ, &read).is("paused");
        desk.write("d.md", "agent").is("paused");
        desk.agent().put("/grants", json!({ "grants": { READ: "allow" } })).with_status(503);
        desk.run(&["approve", &kept]).fails(1, "paused");
        assert_has(&desk.run(&["status"]).ok(), "Plexus is paused");
        assert_eq!(desk.owner().health("workspace")["worker"]["state"], "paused");
    }
    desk.run(&["deny", &denied]).ok();

    desk.run(&["resume"]).ok();
    assert_eq!(settings(&desk), before);
    desk.call(READ, &read).ran();
    assert_eq!(desk.owner().approve(&kept)["state"], "done");
    assert_eq!(desk.owner().audit("type=gateway.paused")[0]["detail"]["via"], "cli");
}

#[test]
fn a_pause_stops_the_call_that_runs_and_those_in_line_behind_it() {
    let plugin = Plugin::start();
    let desk = Desk::appending(Door::Http, &plugin, &[]);
    let (requests, owner) = (desk.begin_appending(&plugin, ["a", "b"]), desk.owner());
    let worker = owner.worker("notes");

    owner.post("/pause", json!({})).ok();
    assert!(worker.is_gone(), "even a worker that is always on leaves");
    plugin.release();
    owner.post("/resume", json!({})).ok();
    assert_ne!(owner.worker("notes"), worker);
    for request in requests {
        owner.outcome(&request)["message"].assert_mentions("The owner paused Plexus");
    }
    assert_eq!((plugin.note("Log.md"), desk.begun()), (None, 1));
}
