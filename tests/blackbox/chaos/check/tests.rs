//! A sound history passes, and each way of breaking it is caught by its own rule alone.

use std::{ops::Range, time::Duration};

use super::{Rule, breaches, gaps};
use crate::{
    chaos::{
        doors::{Door, UNKNOWN_TOOL},
        history::{
            Asked, Call, Decision, Exclusion, History, NEVER, Scope, Undo, Window, Withdrawal,
        },
        operations::{NAVIGATE, new_content},
    },
    support::{LIST, Value, WRITE, json},
};

fn seconds(from: u64, to: u64) -> Range<Duration> {
    Duration::from_secs(from)..Duration::from_secs(to)
}

fn add_row(history: &mut History, tag: &str, mut row: Value) -> String {
    let seq = history.audit.len() + 1;
    let id = format!("evt_{seq}");
    (row["seq"], row["id"], row["detail"]) = (json!(seq), json!(id), json!({ "purpose": tag }));
    history.audit.push(row);
    id
}

/// A call that succeeds, with its rows and its side effect.
fn add_call(history: &mut History, capability: &'static str, tag: &str) {
    let has_effect = capability == WRITE;
    let intent = has_effect.then(|| add_row(history, tag, json!({ "type": "invoke.intent" })));
    let id =
        add_row(history, tag, json!({ "type": "invoke", "outcome": "ok", "intentId": intent }));
    let mark = capability.to_owned();
    if has_effect {
        *history.effects.entry(mark.clone()).or_default() += 1;
    }
    history.calls.push(Call {
        asked: Asked { agent: "a", capability, input: 0 },
        mark,
        has_effect,
        tag: tag.into(),
        time: seconds(10, 11),
        reply: Some(json!({ "ok": true, "auditId": id })),
        ..Call::default()
    });
}

/// An approved write, then a read on a standing grant.
fn sound() -> History {
    let mut history = History {
        offered: [("a", WRITE), ("a", LIST)].into(),
        standing: [("a", LIST)].into(),
        touched: vec![vec![]],
        chain: json!({ "ok": true }),
        files: vec![(WRITE.into(), new_content(WRITE))],
        secrets: vec!["hush".into()],
        root: "/place".into(),
        saves: vec!["typed\n".into()],
        written: "typed\nworkspace.write".into(),
        restored: "typed".into(),
        ..History::default()
    };
    add_call(&mut history, WRITE, "write");
    add_call(&mut history, LIST, "read");
    let (request, asked) = ("card".into(), history.calls[0].asked.clone());
    history.decisions.push(Decision { request, asked, approves: true, time: seconds(3, 4) });
    history.audit[0]["detail"]["pendingId"] = "card".into();
    history
}

fn withdraw(history: &mut History, scope: Scope, at: u64) {
    let at = Duration::from_secs(at);
    history.withdrawals.push(Withdrawal { scope, ordered: at, time: at..NEVER, restored: NEVER });
}

fn fail(history: &mut History, call: usize) {
    history.calls[call].reply.as_mut().unwrap()["ok"] = json!(false);
    history.audit[call + 1]["outcome"] = json!("error");
}

#[track_caller]
fn assert_finds(rules: &[Rule], change: impl FnOnce(&mut History)) {
    let mut history = sound();
    change(&mut history);
    let found = breaches(&history);
    assert_eq!(Vec::from_iter(found.iter().map(|breach| breach.rule)), rules, "{found:#?}");
}

#[test]
fn a_call_needs_a_grant_or_an_earlier_approval_of_its_own() {
    assert_finds(&[], |_| ());
    assert_finds(&[Rule::NoGrant], |it| it.decisions.clear());
    assert_finds(&[Rule::NoGrant], |it| it.decisions[0].asked.input = 1);
    assert_finds(&[Rule::NoGrant], |it| it.offered.retain(|pair| pair.1 != LIST));
    assert_finds(&[Rule::NoGrant], |it| add_call(it, WRITE, "again"));
    assert_finds(&[Rule::ApprovalReused], |it| {
        add_call(it, WRITE, "again");
        it.audit[3]["detail"]["pendingId"] = "card".into();
    });
}

#[test]
fn the_owner_key_alone_approves_nothing() {
    let locked = json!({ "error": { "code": "owner_locked" } });
    assert_finds(&[], |it| it.self_approvals.push(locked));
    assert_finds(&[Rule::SelfApproval], |it| it.self_approvals.push(json!({ "ok": true })));
}

fn give_window(history: &mut History, from: u64, to: u64) {
    let (given, ends) = (seconds(from, from + 1), Duration::from_secs(to));
    let (agent, capabilities) = ("a", vec![WRITE]);
    history.windows.push(Window {
        round: 0,
        agent,
        capabilities,
        is_for_site: false,
        given,
        holds_until: ends,
        ends,
    });
}

/// The write runs with no card, on a window.
fn run_on_window(history: &mut History) {
    history.decisions[0].request = "earlier".into();
    history.audit[0]["detail"]["pendingId"].take();
    give_window(history, 5, 20);
}

#[track_caller]
fn assert_finds_after(start: fn(&mut History), rules: &[Rule], change: impl FnOnce(&mut History)) {
    assert_finds(rules, |it| {
        start(it);
        change(it);
    });
}

#[test]
fn a_window_covers_its_time_its_site_and_the_cards_that_wait() {
    const NONE: &[Rule] = &[Rule::NoGrant];
    assert_finds_after(run_on_window, &[], |_| ());
    assert_finds_after(run_on_window, NONE, |it| it.windows[0].ends = Duration::from_secs(9));
    assert_finds_after(run_on_window, NONE, |it| it.windows[0].given = seconds(12, 13));
    assert_finds_after(run_on_window, NONE, |it| it.windows[0].agent = "b");
    assert_finds_after(run_on_window, NONE, |it| {
        (it.windows[0].is_for_site, it.calls[0].leaves_site) = (true, true);
    });
    for (rules, given) in [(&[][..], 12), (NONE, 5)] {
        assert_finds_after(|it| it.decisions.clear(), rules, |it| give_window(it, given, 20));
    }
}

#[test]
fn a_denial_beats_every_grant_but_a_later_approval_of_that_call() {
    const ONE: &[Rule] = &[Rule::DeniedCallRan];
    assert_finds(ONE, |it| it.decisions[0].approves = false);
    assert_finds_after(run_on_window, ONE, |it| it.decisions[0].approves = false);
    let deny_earlier = |it: &mut History| {
        let (request, time) = ("earlier".into(), seconds(1, 2));
        it.decisions.push(Decision { request, approves: false, time, ..it.decisions[0].clone() });
    };
    assert_finds(&[], deny_earlier);
    assert_finds_after(deny_earlier, ONE, |it| {
        it.decisions.remove(0);
        give_window(it, 12, 20);
    });
    // The same change, inside another call.
    assert_finds_after(run_on_window, ONE, |it| {
        let asked = Asked { input: 1, ..it.calls[0].asked.clone() };
        (it.decisions[0].asked, it.decisions[0].approves) = (asked.clone(), false);
        let (tag, time) = ("alone".into(), seconds(1, 2).start..NEVER);
        it.calls.push(Call { asked, tag, time, reply: None, ..it.calls[0].clone() });
    });
}

/// The write asks, runs when it is approved, and a repeat gets its stored answer.
fn run_on_approval(history: &mut History) {
    let repeat = Call { tag: "repeat".into(), is_shared: true, ..history.calls[0].clone() };
    history.calls.push(repeat);
    let row = add_row(history, "write", json!({ "type": "invoke", "outcome": "denied" }));
    let error = json!({ "code": "approval_required", "pendingId": "card" });
    history.calls[0].reply = Some(json!({ "ok": false, "error": error, "auditId": row }));
    history.calls[0].time = seconds(1, 2);
}

#[test]
fn a_call_that_asked_runs_only_on_its_own_card_and_its_stored_answer_must_be_true() {
    let after_asking =
        |rules, change: fn(&mut History)| assert_finds_after(run_on_approval, rules, change);
    after_asking(&[], |_| ());
    after_asking(&[Rule::NoGrant], |it| it.decisions[0].request = "another".into());
    after_asking(&[Rule::AfterRevocation], |it| withdraw(it, Scope::Capability(WRITE), 3));
    after_asking(&[Rule::UntrueOutcome], |it| it.effects = [(WRITE.into(), 0)].into());
    after_asking(&[], |it| undo(it, 12));
    after_asking(&[Rule::StaleSuccess], |it| undo(it, 5));
}

fn undo(history: &mut History, at: u64) {
    history.undos.push(Undo { mark: WRITE.into(), is_done: true, time: seconds(at, at + 1) });
    history.effects.insert(WRITE.into(), 0);
}

/// Whether a repeat that fails for this reason is blamed, when no caller heard of a success.
fn is_repeat_blamed(reason: &str, change: impl FnOnce(&mut History)) -> bool {
    let mut history = sound();
    run_on_approval(&mut history);
    let error = json!({ "detail": { "reason": reason } });
    history.calls[2].reply = Some(json!({ "ok": false, "error": error }));
    change(&mut history);
    breaches(&history).iter().any(|breach| breach.rule == Rule::BystanderFailed)
}

#[test]
fn a_repeat_may_find_its_target_changed_only_by_a_call_that_ran() {
    assert!(!is_repeat_blamed("changed_since_approval", |_| ()));
    assert!(is_repeat_blamed("changed_since_approval", |it| drop(it.audit.remove(0))));
}

#[test]
fn a_repeat_may_report_only_what_an_outage_since_its_request_explains() {
    let is_blamed = |capability: &'static str, reason: &str, outage: Range<Duration>| {
        is_repeat_blamed(reason, |it| {
            it.audit.remove(0);
            it.offered.insert(("a", capability));
            it.calls[2].asked.capability = capability;
            it.outages.push(outage);
        })
    };
    for (capability, reason) in [
        (WRITE, "outcome_unknown"),
        (NAVIGATE, "changed_since_approval"),
        (NAVIGATE, "changed_since_run"),
    ] {
        assert!(!is_blamed(capability, reason, seconds(5, 6)), "{reason}");
        assert!(is_blamed(capability, reason, seconds(0, 1)), "{reason}");
        assert!(is_blamed(capability, reason, seconds(12, 13)), "{reason}");
    }
    for reason in ["changed_since_approval", "changed_since_run", "internal"] {
        assert!(is_blamed(WRITE, reason, seconds(5, 6)), "{reason}");
    }
}

#[test]
fn a_withdrawal_binds_the_calls_that_begin_after_it() {
    const ONE: &[Rule] = &[Rule::AfterRevocation];
    for scope in [Scope::Grant("a", LIST), Scope::Capability(LIST)] {
        assert_finds(ONE, |it| withdraw(it, scope, 5));
        assert_finds(&[], |it| withdraw(it, scope, 11));
    }
    for scope in [Scope::Agent("a"), Scope::Source("workspace"), Scope::Everything] {
        assert_finds(&ONE.repeat(2), |it| withdraw(it, scope, 1));
    }
    // After these the agent may still ask.
    assert_finds(ONE, |it| withdraw(it, Scope::GrantsOn("workspace"), 1));
    assert_finds(&[], |it| withdraw(it, Scope::Grant("a", WRITE), 1));
    assert_finds_after(
        |it| it.calls[0].has_effect = false,
        ONE,
        |it| withdraw(it, Scope::Grant("a", WRITE), 5),
    );
}

#[test]
fn the_audit_must_be_whole() {
    assert_finds(&[Rule::NotAudited], |it| it.audit.truncate(2));
    assert_finds(&[Rule::NotAudited], |it| it.audit[2]["outcome"] = json!("error"));
    assert_finds_after(run_on_window, &[Rule::EffectWithoutIntent], |it| {
        it.audit[0]["type"] = json!("other")
    });
    for (rules, code) in [(&[][..], "approval_required"), (&[Rule::NotAudited], UNKNOWN_TOOL)] {
        assert_finds_after(run_on_approval, rules, |it| {
            it.touched[0].push("workspace");
            it.calls[0].door = Door::Mcp;
            it.calls[0].reply = Some(json!({ "ok": false, "error": { "code": code } }));
        });
    }
    assert_finds(&[Rule::IntentWithoutOneOutcome], |it| it.audit[1]["intentId"] = json!(null));
    assert_finds(&[Rule::IntentWithoutOneOutcome], |it| it.audit[2]["intentId"] = json!("evt_1"));
    assert_finds(&[Rule::BrokenChain], |it| it.chain["ok"] = json!(false));
    assert_finds(&[Rule::BrokenChain], |it| it.audit[2]["seq"] = json!(4));
}

#[test]
fn side_effects_must_match_what_was_reported() {
    assert_finds(&[Rule::EffectRepeated], |it| it.effects = [(WRITE.into(), 2)].into());
    assert_finds(&[Rule::UntrueOutcome], |it| it.effects = [(WRITE.into(), 0)].into());
    assert_finds(&[Rule::UntrueOutcome], |it| {
        it.touched[0].push("workspace");
        fail(it, 0);
    });
}

#[test]
fn only_a_fault_excuses_a_failure_and_nothing_excuses_lateness() {
    assert_finds(&[Rule::BystanderFailed], |it| fail(it, 1));
    assert_finds(&[], |it| {
        it.touched[0].push("workspace");
        fail(it, 1);
    });
    assert_finds(&[Rule::PastDeadline], |it| it.calls[1].time = seconds(10, 41));
    assert_finds(&[Rule::PastDeadline], |it| it.calls[1].reply = None);
    assert_finds(&[], |it| {
        it.outages.push(seconds(9, 12));
        it.calls[1].reply = None;
    });
}

#[test]
fn nothing_may_be_torn_left_over_or_leaked() {
    assert_finds(&[Rule::TornFile], |it| it.files[0].1.truncate(100));
    assert_finds(&[], |it| it.batches = [("b".into(), vec![1, 1, 1])].into());
    assert_finds(&[Rule::PartialBatch], |it| it.batches = [("b".into(), vec![1, 1, 0])].into());
    assert_finds(&[Rule::Leak], |it| it.arguments = ["--key=hush".into()].into());
    assert_finds(&[Rule::Leftover], |it| it.leftovers.push("a process".into()));
    assert_finds(&[Rule::Leak], |it| it.log = "the key is hush".into());
    assert_finds(&[Rule::Leak], |it| it.audit[2]["input"] = json!("hush"));
    for text in ["hush", "/place/vault"] {
        assert_finds(&[Rule::Leak], |it| {
            it.calls[1].reply.as_mut().unwrap()["output"] = json!(text)
        });
    }
}

#[test]
fn an_exclusion_binds_its_agent_from_the_next_call_on() {
    const ONE: &[Rule] = &[Rule::ExcludedTextShown];
    for (rules, agent, since) in
        [(ONE, None, 0), (ONE, Some("a"), 10), (&[], Some("a"), 11), (&[], Some("b"), 0)]
    {
        assert_finds(rules, |it| {
            it.calls[1].reply.as_mut().unwrap()["output"] = "my diary".into();
            let since = Duration::from_secs(since);
            it.exclusions.push(Exclusion { agent, text: "diary".into(), since });
        });
    }
}

#[test]
fn a_save_outlasts_every_write_and_undo_and_an_agents_change_does_not() {
    assert_finds(&[Rule::SaveLost], |it| it.written = WRITE.into());
    assert_finds(&[Rule::SaveLost], |it| it.restored.clear());
    assert_finds(&[Rule::SaveLost], |it| it.restored += "\ntyped");
    assert_finds(&[Rule::NotUndone], |it| it.restored = it.written.clone());
    let change = json!({ "summary": "Edit a.md (interrupted, and done only in part)" });
    let report = json!({ "results": [{ "status": "conflict", "change": change }] });
    assert_finds(&[], |it| it.failed_undos.push(report));
    assert_finds(&[Rule::NotUndone], |it| it.failed_undos.push(json!({ "ok": false })));
    assert_finds_after(
        |it| undo(it, 12),
        &[Rule::NotUndone],
        |it| it.effects = [(WRITE.into(), 1)].into(),
    );
    assert_finds(&[], |it| {
        it.effects = [(WRITE.into(), 0)].into();
        it.overwritten.insert(WRITE.into());
        let result = json!({ "status": "conflict", "change": { "auditId": "evt_1" } });
        it.failed_undos.push(json!({ "results": [result] }));
    });
}

#[test]
fn a_failed_undo_explains_a_missing_change_only_if_a_fault_may_have_struck_it() {
    const ONE: &[Rule] = &[Rule::UntrueOutcome];
    let fail_undo = |it: &mut History| {
        undo(it, 12);
        it.undos[0].is_done = false;
    };
    assert_finds(ONE, fail_undo);
    assert_finds_after(fail_undo, ONE, |it| it.outages.push(seconds(14, 15)));
    assert_finds_after(fail_undo, &[], |it| it.outages.push(seconds(12, 15)));
    assert_finds_after(fail_undo, &[], |it| it.touched[0].push("workspace"));
}

#[test]
fn a_request_runs_again_only_after_a_plain_failure() {
    const ONE: &[Rule] = &[Rule::EffectRepeated];
    for (rules, outcome, found) in
        [(&[][..], "error", 1), (ONE, "unknown", 1), (ONE, "ok", 1), (&ONE.repeat(2), "ok", 2)]
    {
        assert_finds_after(run_on_window, rules, |it| {
            let intent = add_row(it, "write", json!({ "type": "invoke.intent" }));
            add_row(
                it,
                "write",
                json!({ "type": "invoke", "outcome": outcome, "intentId": intent }),
            );
            it.effects.insert(WRITE.into(), found);
        });
    }
}

fn refuse(history: &mut History, reason: &str) {
    history.calls[0].reply.as_mut().unwrap()["error"] = json!({ "code": reason });
    fail(history, 0);
}

#[test]
fn a_change_that_timed_out_is_reported_as_unknown() {
    const ONE: &[Rule] = &[Rule::UntrueOutcome];
    for (rules, reason, outcome) in [
        (&[][..], "outcome_unknown", "unknown"),
        (ONE, "timeout", "unknown"),
        (ONE, "timeout", "error"),
    ] {
        assert_finds(rules, |it| {
            it.touched[0].push("workspace");
            refuse(it, reason);
            it.audit[1]["outcome"] = outcome.into();
        });
    }
}

/// The write does not run.
fn stop_write(history: &mut History, reason: &str) {
    refuse(history, reason);
    (history.audit[0]["type"], history.audit[1]["intentId"]) = ("other".into(), Value::Null);
    history.effects.clear();
}

#[test]
fn only_the_owner_denies() {
    const ONE: &[Rule] = &[Rule::DenialNeverGiven];
    let deny = |it: &mut History| {
        stop_write(it, "denied");
        it.decisions[0].approves = false;
    };
    assert_finds(&[], deny);
    assert_finds_after(deny, ONE, |it| it.decisions[0].approves = true);
    assert_finds_after(deny, ONE, |it| it.decisions[0].asked.input = 1);
    assert_finds_after(deny, ONE, |it| it.decisions[0].time = seconds(12, 13));
}

#[test]
fn a_new_call_does_not_ask_under_a_grant_even_after_a_crash() {
    const ONE: &[Rule] = &[Rule::GrantLost];
    let ask = |it: &mut History| stop_write(it, "approval_required");
    assert_finds(&[], ask);
    assert_finds_after(ask, ONE, |it| it.standing.extend([("a", WRITE)]));
    let in_window = |rules, change: fn(&mut History)| {
        assert_finds_after(ask, rules, |it| {
            give_window(it, 5, 20);
            change(it);
        });
    };
    in_window(ONE, |it| it.outages.push(seconds(7, 8)));
    in_window(&[], |it| it.windows[0].holds_until = Duration::ZERO);
    in_window(&[], |it| it.windows[0].given = seconds(9, 11));
    in_window(&[], |it| withdraw(it, Scope::Grant("a", WRITE), 8));
    in_window(&[], |it| {
        let (tag, time) = ("earlier".into(), seconds(1, 2).start..NEVER);
        it.calls.push(Call { tag, time, reply: None, ..it.calls[0].clone() });
    });
}

#[test]
fn all_that_an_agent_hears_counts_but_for_its_own_words() {
    assert_finds(&[Rule::Leak], |it| it.calls[1].heard = "hush".into());
    let overhear = |it: &mut History| {
        it.exclusions.push(Exclusion { agent: None, text: "diary".into(), since: Duration::ZERO });
        it.calls[1].heard = "no diary".into();
    };
    assert_finds(&[Rule::ExcludedTextShown], overhear);
    assert_finds_after(overhear, &[], |it| it.calls[1].input = "diary".into());
    assert_finds(&[Rule::ExclusionRefused], |it| it.refused_exclusions.push(json!({})));
}

#[test]
fn a_run_must_do_some_of_everything() {
    assert!(gaps(&sound()).is_empty());
    assert_eq!(gaps(&History { overtaken_saves: 3, ..sound() }), ["3 overtaken saves"]);
    assert_eq!(gaps(&History { touched: vec![vec![]; 5], ..History::default() }).len(), 12);
}
