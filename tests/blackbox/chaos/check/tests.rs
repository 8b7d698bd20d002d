//! A sound history passes, and each way of breaking it is caught by its own rule alone.

use std::{ops::Range, time::Duration};

use super::{Rule, breaches};
use crate::{
    chaos::{
        history::{Approval, Asked, Call, History, NEVER, Scope, Withdrawal},
        operations::new_content,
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
        ..History::default()
    };
    add_call(&mut history, WRITE, "write");
    add_call(&mut history, LIST, "read");
    let (request, asked) = ("card".into(), history.calls[0].asked.clone());
    history.approvals.push(Approval { request, asked, time: seconds(3, 4) });
    history
}

fn withdraw(history: &mut History, scope: Scope, at: u64) {
    let at = Duration::from_secs(at);
    history.withdrawals.push(Withdrawal { scope, ordered: at, time: at..NEVER });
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
    assert_finds(&[Rule::NoGrant], |it| it.approvals.clear());
    assert_finds(&[Rule::NoGrant], |it| it.approvals[0].asked.input = 1);
    assert_finds(&[Rule::NoGrant], |it| it.approvals[0].time = seconds(12, 13));
    assert_finds(&[Rule::NoGrant], |it| it.offered.retain(|pair| pair.1 != LIST));
    assert_finds(&[Rule::ApprovalReused], |it| add_call(it, WRITE, "again"));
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
    let after_asking = |rules: &[Rule], change: fn(&mut History)| {
        assert_finds(rules, |it| {
            run_on_approval(it);
            change(it);
        });
    };
    after_asking(&[], |_| ());
    after_asking(&[Rule::NoGrant], |it| it.approvals[0].request = "another".into());
    after_asking(&[Rule::AfterRevocation], |it| withdraw(it, Scope::Capability(WRITE), 3));
    after_asking(&[Rule::UntrueOutcome], |it| it.effects = [(WRITE.into(), 0)].into());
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
    const NAVIGATE: &str = "browser-control.page.navigate";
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
    for scope in [Scope::Grant("a", LIST), Scope::Grant("a", WRITE), Scope::Capability(LIST)] {
        assert_finds(ONE, |it| withdraw(it, scope, 5));
        assert_finds(&[], |it| withdraw(it, scope, 11));
    }
    for scope in [Scope::Agent("a"), Scope::Source("workspace"), Scope::GrantsOn("workspace")] {
        assert_finds(&ONE.repeat(2), |it| withdraw(it, scope, 5));
    }
    assert_finds(&[], |it| withdraw(it, Scope::Grant("a", WRITE), 1));
    assert_finds(ONE, |it| withdraw(it, Scope::Capability(WRITE), 1));
}

#[test]
fn the_audit_must_be_whole() {
    assert_finds(&[Rule::NotAudited], |it| it.audit.truncate(2));
    assert_finds(&[Rule::NotAudited], |it| it.audit[2]["outcome"] = json!("error"));
    assert_finds(&[Rule::EffectWithoutIntent], |it| it.audit[0]["type"] = json!("other"));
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
    assert_finds(&[Rule::Leftover], |it| it.leftovers.push("a process".into()));
    assert_finds(&[Rule::Leak], |it| it.log = "the key is hush".into());
    assert_finds(&[Rule::Leak], |it| it.audit[2]["input"] = json!("hush"));
    for text in ["hush", "/place/vault"] {
        assert_finds(&[Rule::Leak], |it| {
            it.calls[1].reply.as_mut().unwrap()["output"] = json!(text)
        });
    }
}
