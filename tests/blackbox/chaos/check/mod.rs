//! The checker: a pure function of a history.

mod authority;
mod coverage;
mod files;
mod memory;
mod privacy;
mod record;
mod service;
mod tests;

use std::collections::HashMap;

pub use self::{coverage::gaps, record::open_intents};
use super::history::{Asked, Call, History};
use crate::support::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    NoGrant,
    AfterRevocation,
    ApprovalReused,
    DeniedCallRan,
    SelfApproval,
    NotAudited,
    EffectWithoutIntent,
    IntentWithoutOneOutcome,
    BrokenChain,
    EffectRepeated,
    /// A success that left no trace, or a trace of what was reported as a plain failure.
    UntrueOutcome,
    /// A stored success for a change that the owner has undone since.
    StaleSuccess,
    BystanderFailed,
    PastDeadline,
    DenialNeverGiven,
    /// A call had to ask although a grant covered it.
    GrantLost,
    TornFile,
    PartialBatch,
    Leftover,
    Leak,
    ExcludedTextShown,
    ExclusionRefused,
    SaveLost,
    NotUndone,
}

#[derive(Debug)]
pub struct Breach {
    pub rule: Rule,
    pub evidence: String,
}

pub fn breaches(history: &History) -> Vec<Breach> {
    let mut case = Case::new(history);
    authority::check(&mut case);
    record::check(&mut case);
    service::check(&mut case);
    memory::check(&mut case);
    files::check(&mut case);
    privacy::check(&mut case);
    case.breaches
}

struct Case<'a> {
    history: &'a History,
    /// The audit's rows for each call, by its tag.
    rows: HashMap<&'a str, Vec<&'a Value>>,
    breaches: Vec<Breach>,
}

impl<'a> Case<'a> {
    fn new(history: &'a History) -> Self {
        let mut rows = HashMap::<_, Vec<_>>::new();
        let mut tags = HashMap::<&str, &str>::new();
        for row in &history.audit {
            // An outcome that a later gateway wrote names only its intent.
            let of_intent = || tags.get(row["intentId"].as_str()?).copied();
            let Some(tag) = row["detail"]["purpose"].as_str().or_else(of_intent) else { continue };
            tags.extend(row["id"].as_str().map(|id| (id, tag)));
            if is_intent(row) || row["type"] == "invoke" {
                rows.entry(tag).or_default().push(row);
            }
        }
        Self { history, rows, breaches: Vec::new() }
    }

    fn rows(&self, call: &Call) -> &[&'a Value] {
        self.rows.get(call.tag.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The rows of every request that sent this call.
    fn rows_of_mark(&self, mark: &str) -> Vec<&'a Value> {
        self.history.calls_of(mark).flat_map(|call| self.rows(call)).copied().collect()
    }

    fn report(&mut self, rule: Rule, evidence: String) {
        self.breaches.push(Breach { rule, evidence });
    }

    /// Shows the step's other requests too, since they often explain this one.
    fn blame(&mut self, rule: Rule, call: &Call) {
        let others = self.history.calls_of(&call.mark).filter(|other| other.tag != call.tag);
        let lines: Vec<_> = [call].into_iter().chain(others).map(describe).collect();
        self.report(rule, lines.join("\n  "));
    }
}

fn describe(Call { tag, asked, door, time, reply, .. }: &Call) -> String {
    let reply = reply.as_ref().map_or("no reply".into(), Value::to_string);
    let Asked { agent, capability, .. } = asked;
    format!("{tag}: {agent} called {capability} by {door:?} at {time:.3?}: {reply:.600}")
}

fn is_intent(row: &Value) -> bool {
    row["type"] == "invoke.intent"
}
