//! The authority's part in background runs: who has which, what stops one, and how long it is kept.

use plexus_protocol::{
    failure::{Failure, Reason},
    limits::{KEPT_OUTPUT_BYTES_PER_AGENT, KEPT_RUNS_PER_AGENT, RUNS_PER_AGENT},
};
use serde_json::{Value, json};

use super::{
    Ledger, Turn,
    ledger::Change,
    records::{Run, RunEnd},
    sessions::Caller,
};
use crate::{
    clock::Time,
    credential::Digest,
    notice::Audience,
    refusal::{Code, Refusal},
};

pub(super) fn check_room(ledger: &Ledger, agent: &str) -> Result<(), Refusal> {
    if ledger.runs_of(agent).filter(|run| run.end.is_none()).count() < RUNS_PER_AGENT {
        return Ok(());
    }
    let message = format!(
        "You have reached the limit of {RUNS_PER_AGENT} background runs. Wait for one to end, or cancel it."
    );
    Err(Refusal::new(Code::RateLimited, message))
}

pub(super) fn put(turn: &mut Turn, run: Run) {
    announce(turn, &run);
    turn.change(Change::PutRun(run));
}

fn announce(turn: &mut Turn, run: &Run) {
    let data = json!({ "runId": run.id, "agentId": run.agent });
    turn.notify(Audience::OwnerOnly, "run_changed", data);
}

/// The caller's own run. A token reaches only the runs of the capabilities that it names.
pub fn own<'a>(
    ledger: &'a Ledger,
    now: Time,
    caller: Caller,
    id: &str,
) -> Result<&'a Run, Refusal> {
    let (agent, token) = caller.identify(ledger, now)?;
    let in_scope = |run: &&Run| {
        token.is_none_or(|token| token.scopes.iter().any(|s| s.capability == run.capability))
    };
    ledger.run(agent, id).filter(in_scope).ok_or_else(unknown)
}

/// For the owner, oldest first.
pub fn under_way(ledger: &Ledger) -> Vec<Value> {
    let mut runs: Vec<_> = ledger.runs().filter(|run| run.end.is_none()).collect();
    runs.sort_by_key(|run| run.started_at);
    let view = |run: &Run| {
        json!({
            "runId": run.id,
            "agentId": run.agent,
            "capabilityId": run.capability,
            "startedAt": run.started_at,
        })
    };
    runs.into_iter().map(view).collect()
}

/// The same words for a run that is unknown, forgotten or another agent's.
pub fn unknown() -> Refusal {
    Refusal::new(Code::NotYours, "You have no run with this `runId`, or it is no longer kept.")
}

/// Changes nothing if the run has ended, or is being stopped already.
pub fn cancel(turn: &mut Turn, caller: Caller, id: &str) -> Result<(), Refusal> {
    let run = own(turn.ledger, turn.now, caller, id)?;
    stop(turn, run, "The agent cancelled this run.");
    Ok(())
}

/// Stops the runs that `picks(agent, capability)` holds for.
pub(super) fn stop_where(turn: &mut Turn, cause: &str, picks: impl Fn(&str, &str) -> bool) {
    for run in turn.ledger.runs().filter(|run| picks(&run.agent, &run.capability)) {
        stop(turn, run, cause);
    }
}

fn stop(turn: &mut Turn, run: &Run, cause: &str) {
    if run.end.is_none() && run.stopped_by.is_none() {
        let event = turn.event("invoke.cancelled").agent(&run.agent).capability(&run.capability);
        turn.record(event.detail(json!({ "runId": run.id, "reason": cause })));
        put(turn, Run { stopped_by: Some(cause.to_owned()), ..run.clone() });
    }
}

/// See [`Run::unheard_input`].
pub fn set_unheard(turn: &mut Turn, (agent, id): (&str, &str), input: Option<Digest>) {
    if let Some(run) = turn.ledger.run(agent, id).filter(|run| run.unheard_input != input) {
        turn.change(Change::PutRun(Run { unheard_input: input, ..run.clone() }));
    }
}

/// Keeps how a run ended, unless its agent was revoked meanwhile.
pub fn finish(turn: &mut Turn, (agent, id): (&str, &str), end: RunEnd, output: Option<String>) {
    let ledger = turn.ledger;
    let Some(run) = ledger.run(agent, id).filter(|run| run.end.is_none()) else { return };
    for old in crowded_out(ledger.runs_of(agent), end.output_bytes) {
        forget(turn, old);
    }
    if output.is_some() {
        turn.change(Change::RunOutput { run: run.id.clone(), output });
    }
    let run = Run { end: Some(end), ..run.clone() };
    let data = json!({ "runId": run.id, "id": run.capability, "status": run.status() });
    turn.notify(Audience::Agent(run.agent.clone()), "invoke_resolved", data);
    put(turn, run);
}

/// The oldest ended runs, which must go so that one more fits within the limits.
fn crowded_out<'a>(runs: impl Iterator<Item = &'a Run>, new_bytes: usize) -> Vec<&'a Run> {
    let mut ended: Vec<_> = runs.filter_map(|run| Some((run.end.as_ref()?, run))).collect();
    ended.sort_by_key(|(end, _)| std::cmp::Reverse(end.at));
    let (mut count, mut bytes) = (1, new_bytes);
    let over = ended.into_iter().skip_while(|(end, _)| {
        (count, bytes) = (count + 1, bytes + end.output_bytes);
        count <= KEPT_RUNS_PER_AGENT && bytes <= KEPT_OUTPUT_BYTES_PER_AGENT
    });
    over.map(|(_, run)| run).collect()
}

/// Ends the runs that the last gateway died in. None is ever started again.
pub fn close_interrupted(turn: &mut Turn) {
    for run in turn.ledger.runs().filter(|run| run.end.is_none()) {
        let end = RunEnd {
            at: turn.now,
            audit_id: Some(run.intent_id.clone()),
            failure: Some(interrupted()),
            output_bytes: 0,
        };
        put(turn, Run { end: Some(end), ..run.clone() });
    }
}

pub fn interrupted() -> Failure {
    Failure::new(
        Reason::OutcomeUnknown,
        "The gateway stopped during this run, so it may or may not have taken effect. It was not repeated: check before you send it again.",
    )
}

/// A run that is still under way stops once it finds itself forgotten.
pub(super) fn forget(turn: &mut Turn, run: &Run) {
    turn.change(Change::DeleteRun { agent: run.agent.clone(), id: run.id.clone() });
    turn.change(Change::RunOutput { run: run.id.clone(), output: None });
    if run.end.is_none() {
        announce(turn, run);
    }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::limits::{MIB, RUN_RESULT_LIFE};

    use super::{super::withdraw, *};

    fn run(number: usize, output_bytes: Option<usize>) -> Run {
        let at = Time::from_millis(number.try_into().unwrap());
        Run {
            id: number.to_string(),
            agent: "a".into(),
            capability: "s.read".into(),
            started_at: at,
            intent_id: String::new(),
            stopped_by: None,
            unheard_input: None,
            end: output_bytes.map(|output_bytes| RunEnd {
                at,
                audit_id: None,
                failure: None,
                output_bytes,
            }),
        }
    }

    #[test]
    fn the_oldest_results_make_room_and_a_run_under_way_never_does() {
        let ids = |runs: &[Run], new_bytes| -> Vec<String> {
            crowded_out(runs.iter(), new_bytes).iter().map(|run| run.id.clone()).collect()
        };
        let half = Some(KEPT_OUTPUT_BYTES_PER_AGENT / 2);
        let large = [run(0, None), run(1, half), run(2, half)];
        assert_eq!((ids(&large, 0), ids(&large, MIB)), (vec![], vec!["1".into()]));
        let many: Vec<_> = (0..KEPT_RUNS_PER_AGENT).map(|number| run(number, Some(1))).collect();
        assert_eq!((ids(&many[1..], 1), ids(&many, 1)), (vec![], vec!["0".into()]));
    }

    #[test]
    fn a_result_and_its_output_are_deleted_a_day_after_the_end() {
        let mut ledger = Ledger::default();
        ledger.apply(Change::PutRun(run(1, None)));
        ledger.apply(Change::PutRun(run(2, Some(9))));
        let deleted = |now| -> Vec<(&str, String)> {
            let mut turn = Turn::new(&ledger, now);
            withdraw::expired(&mut turn);
            let changes = turn.into_effects().changes;
            let rows = changes.iter().filter_map(Change::row).filter(|row| row.record.is_none());
            rows.map(|row| (row.table.name(), row.key)).collect()
        };
        let due = Time::from_millis(2) + RUN_RESULT_LIFE;
        assert_eq!(ledger.next_expiry(), due);
        assert_eq!(deleted(Time::from_millis(due.millis() - 1)), []);
        assert_eq!(deleted(due), [("runs", "2".into()), ("run_outputs", "2".into())]);
    }
}
