//! The Shortcuts source, on the fake and on the real provider with a stand-in `shortcuts`.

use crate::{
    mac::{Provider, contract},
    support::{Agent, Gateway, Value, ValueExt, json},
};

const LIST: &str = "shortcuts.list";
const RUN: &str = "shortcuts.run";
const AWKWARD: &str = r#"--help 'me' "now" \ $(date) <b>"#;

fn launching(provider: Provider) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("PLEXUS_SHORTCUTS_LAUNCH", "1")]);
    let agent = gateway.trusted_agent("a", &[LIST, RUN]);
    (gateway, agent)
}

fn started(gateway: &Gateway) -> Vec<Value> {
    crate::mac::runs(gateway, "shortcuts")
}

contract!(
    lists_every_shortcut_with_its_folder,
    an_approved_call_is_only_recorded_by_default,
    real_launch_shows_on_the_card_and_ends_earlier_approvals,
    names_and_input_stay_text,
    failure_silence_and_a_timeout_are_told_apart,
    bad_input_is_refused_by_its_cause,
    long_output_is_cut_between_characters,
);

fn lists_every_shortcut_with_its_folder(provider: Provider) {
    let (gateway, agent) = launching(provider);
    let listed = agent.invoke(LIST, json!({})).output();
    assert_eq!(listed["folders"], json!(["-Old \"drafts\"", "Home", "Text tools", "日常"]));
    let shortcuts = &listed["shortcuts"];
    assert_eq!((shortcuts.items().len(), &listed["truncated"]), (11, &json!(false)));
    assert_eq!(shortcuts[0], json!({ "name": AWKWARD, "folder": "-Old \"drafts\"" }));
    assert_eq!(shortcuts.find("name", "今日天气")["folder"], "日常");
    assert_eq!(*shortcuts.find("name", "Café timer"), json!({ "name": "Café timer" }));
    let diagnosis = gateway.owner().post("/sources/shortcuts/diagnose", json!({})).text;
    assert!(diagnosis.contains("11 shortcuts in 4 folders"), "{diagnosis}");
}

fn an_approved_call_is_only_recorded_by_default(provider: Provider) {
    let gateway = provider.start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[RUN]));
    let call = json!({ "name": "Add to shopping list", "input": "saffron" });
    let pending = agent.invoke(RUN, call.clone()).pending();
    let preview = owner.card(&pending)["preview"].take();
    assert_eq!((&preview["launches"], preview["text"].text()), (&json!(false), "saffron"));
    owner.approve(&pending);

    let recorded = agent.invoke(RUN, call).output();
    assert_eq!((&recorded["launched"], recorded["output"].text()), (&json!(false), ""));
    let command = "shortcuts run --output-type public.plain-text --output-path - \
                   --input-path '<input>.txt' -- 'Add to shopping list'";
    assert_eq!(recorded["command"], command);
    assert_eq!(started(&gateway), [] as [Value; 0]);
    let audit = owner.get("/audit/export").text;
    assert!(audit.contains(r#""launched":false"#) && !audit.contains("saffron"), "{audit}");
}

fn real_launch_shows_on_the_card_and_ends_earlier_approvals(provider: Provider) {
    let gateway = provider.start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[RUN]));
    let call = || agent.invoke(RUN, json!({ "name": "今日天气" }));
    owner.approve(&call().pending());
    owner.put("/source-settings/shortcuts", json!({ "realLaunch": true })).ok();

    let pending = call().pending();
    assert_eq!(owner.card(&pending)["preview"]["launches"], true);
    owner.approve(&pending);
    assert_eq!(call().output()["output"], "多云，18°C ⛅");

    owner.put("/source-settings/shortcuts", json!({ "realLaunch": false })).ok();
    owner.approve(&call().pending());
    assert_eq!(call().output()["launched"], false);
}

fn names_and_input_stay_text(provider: Provider) {
    let (gateway, agent) = launching(provider);
    let run = |call| agent.invoke(RUN, call).output()["output"].take();
    assert_eq!(run(json!({ "name": AWKWARD })), "Only a name.");
    assert_eq!(run(json!({ "name": "Cafe\u{301} timer" })), "Four minutes.");
    assert_eq!(run(json!({ "name": "--help ‘me’ “now” \\ $(date) <b>" })), "Only a name.");
    let asking = gateway.agent("b", &[RUN]);
    let call = || asking.invoke(RUN, json!({ "name": "Café\u{a0}timer" }));
    let pending = call().pending();
    gateway.owner().previewed(&pending)["preview"]["summary"].assert_mentions("“Café timer”");
    gateway.owner().approve(&pending);
    assert_eq!(call().output()["output"], "Four minutes.");
    let path = gateway.place.path("vault/Welcome.md");
    for input in ["-", "", path.to_str().unwrap(), "-i \"a\" \\ $& <b>%_\0\n汤 🍅\n"] {
        assert_eq!(run(json!({ "name": "Echo", "input": input })), input);
    }
}

fn failure_silence_and_a_timeout_are_told_apart(provider: Provider) {
    let (_gateway, agent) = launching(provider);
    let run = |call| {
        let mut ran = agent.invoke(RUN, call).output();
        (json!(["ok", "launched", "exitCode", "timedOut"].map(|key| ran[key].take())), ran)
    };
    assert_eq!(run(json!({ "name": "Lights off 💡" })).0, json!([true, true, 0, false]));
    let (flags, failed) = run(json!({ "name": "Water the garden" }));
    assert_eq!(flags, json!([false, true, 1, false]));
    failed["reason"].assert_mentions("The sprinkler is not responding.");
    let (flags, late) = run(json!({ "name": "Choose a playlist", "timeoutMs": 200 }));
    assert_eq!(flags, json!([false, true, null, true]));
    late["reason"].assert_mentions("may still be running");
}

fn bad_input_is_refused_by_its_cause(provider: Provider) {
    let (gateway, agent) = launching(provider);
    agent.invoke(RUN, json!({ "name": "echo" })).failed("not_found");
    agent.invoke(RUN, json!({ "name": "New Shortcut" })).failed("ambiguous");
    for (call, field) in [
        (json!({ "name": " " }), "`name`"),
        (json!({ "name": "Echo\nEcho" }), "`name`"),
        (json!({ "name": "Echo", "timeoutMs": 0 }), "`timeoutMs`"),
        (json!({ "name": "Echo", "input": "x".repeat((1 << 20) + 1) }), "`input`"),
    ] {
        let error = agent.invoke(RUN, call).refused(422, "schema_validation_failed");
        error["message"].assert_mentions(field);
    }
    assert!(started(&gateway).iter().all(|run| run["argv"][0] == "list"));
}

fn long_output_is_cut_between_characters(provider: Provider) {
    let (_gateway, agent) = launching(provider);
    let ran = agent.invoke(RUN, json!({ "name": "Say twice", "input": "汤".repeat(200_000) }));
    let ran = ran.output();
    assert!(ran["truncated"] == true && ran["output"] == "汤".repeat((1 << 20) / 3));
}

#[cfg(not(target_os = "macos"))]
mod program {
    use std::path::Path;

    use super::*;
    use crate::{
        mac::StandIn,
        support::{Process, Signal, wait_for},
    };

    /// The stand-in, like the real one, cannot take input from a sandboxed sender.
    #[test]
    fn input_arrives_through_a_private_file_that_no_agent_learns_of() {
        let (gateway, agent) = launching(Provider::Real);
        let picky = json!({ "name": "Picky", "fails": "Cannot use {path}." });
        StandIn::of(&gateway, "shortcuts").set_data(&json!({ "shortcuts": [picky] }));
        let failed = agent.invoke(RUN, json!({ "name": "Picky", "input": "saffron" })).output();
        assert_eq!(failed["reason"], "The shortcut failed. Error: Cannot use input-0.txt.");
        let run = started(&gateway).pop().unwrap();
        assert_eq!(run["inputMode"], 0o600);
        assert!(!run["argv"].to_string().contains("saffron"));
        assert!(!Path::new(run["inputPath"].text()).exists());
    }

    #[test]
    fn a_failed_listing_is_an_error_and_a_killed_run_is_unknown_and_not_repeated() {
        let (gateway, agent) = launching(Provider::Real);
        let stand_in = StandIn::of(&gateway, "shortcuts");
        stand_in.set("fail", "No helper application.");
        let error = agent.invoke(LIST, json!({})).failed("upstream");
        error["message"].assert_mentions("No helper application.");
        stand_in.set("fail", false).set("crash", true);
        agent.invoke(RUN, json!({ "name": "Echo" })).failed("outcome_unknown");
        let audit = gateway.owner().audit("");
        assert_eq!(audit.find("outcome", "unknown")["detail"]["source"]["shortcut"], "Echo");
        assert_eq!(started(&gateway).iter().filter(|run| run["ran"] == "Echo").count(), 1);
    }

    #[test]
    fn a_waiting_shortcut_blocks_no_other_and_ends_with_the_gateway() {
        let (mut gateway, agent) = launching(Provider::Real);
        let call = json!({ "name": "Choose a playlist", "timeoutMs": 600_000 });
        let _waiting = agent.begin_invoke(&gateway, RUN, call);
        let run = wait_for("the run", || started(&gateway).pop().filter(|r| r["ran"].is_string()));
        assert_eq!(agent.invoke(RUN, json!({ "name": "Echo" })).output()["ok"], true);
        gateway.stop(Signal::SIGKILL);
        Process(run["pid"].as_u64().unwrap().try_into().unwrap()).wait_until_gone();
    }

    #[test]
    fn without_the_program_the_source_is_listed_and_unavailable() {
        let gateway = Gateway::start();
        let refused = gateway.agent("a", &[LIST]).invoke(LIST, json!({}));
        refused.refused(503, "source_unavailable")["message"].assert_mentions("macOS 12");
    }
}
