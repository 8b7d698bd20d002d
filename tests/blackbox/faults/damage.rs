//! A state file that was cut or edited stops the start, and is never overwritten.

use std::fs;

use crate::{durability::refusal_to_serve, support::*};

fn used_and_stopped() -> (Gateway, Agent) {
    let mut gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ, WRITE]);
    agent.invoke(WRITE, file("a.txt", "")).pending();
    gateway.stop(Signal::SIGTERM);
    (gateway, agent)
}

/// Puts the file back afterwards.
#[track_caller]
fn assert_refused(place: &Place, name: &str, damage: impl FnOnce(&std::path::Path)) {
    let path = place.path("state").join(name);
    let whole = fs::read(&path).unwrap();
    damage(&path);
    let damaged = fs::read(&path).unwrap();
    let said = refusal_to_serve(place);
    assert!(said.contains(name) && said.contains("left as it is"), "{said}");
    assert!(fs::read(&path).unwrap() == damaged, "{name} was changed");
    fs::write(path, whole).unwrap();
}

#[test]
fn a_file_cut_anywhere_is_refused_and_serves_again_once_restored() {
    let (mut gateway, agent) = used_and_stopped();
    for name in ["plexus.db", "sources.json", "connection-key"] {
        let whole = fs::read(gateway.place.path("state").join(name)).unwrap();
        let length = whole.len();
        for kept in [0, 20, length / 2, length.saturating_sub(4096), length - 3] {
            assert_refused(&gateway.place, name, |path| fs::write(path, &whole[..kept]).unwrap());
        }
    }
    gateway.start_again();
    Agent::begin(&gateway, &agent.pat).invoke(VAULT_READ, json!({})).output();
    assert_eq!(gateway.owner().pending().items().len(), 1);
}

#[test]
fn an_edited_database_is_refused() {
    let (gateway, _) = used_and_stopped();
    for edit in [
        "UPDATE grants SET record = json_remove(record, '$.expires_at')",
        "UPDATE agents SET record = 'words'",
        "DROP TABLE unexposed",
        "DROP TABLE open_intents",
        "DROP TABLE audit",
        "PRAGMA user_version = 0",
    ] {
        assert_refused(&gateway.place, "plexus.db", |path| {
            rusqlite::Connection::open(path).unwrap().execute_batch(edit).unwrap();
        });
    }
}

#[test]
fn a_source_is_disabled_even_while_its_file_is_being_edited_and_the_edit_is_kept() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ]);
    gateway.place.write("state/sources.json", "{ half an edit");
    let reply = gateway.owner().post("/sources/obsidian/disable", json!({}));
    reply.refused(503, "source_unavailable")["message"].assert_mentions("in force");
    agent.invoke(VAULT_READ, json!({})).refused(404, "unknown_capability");
    assert_eq!(gateway.place.read("state/sources.json"), "{ half an edit");
}
