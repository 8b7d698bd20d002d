//! 500 writes that wait for the owner and are approved together. The records of earlier rounds pile
//! up, as they do in a day's work.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use super::{IN_STEP, Sizes, UNCHANGED};
use crate::{
    Result,
    client::{Client, rows},
    gateway::{Gateway, READ, WRITE, read_note},
    place::Place,
    report::{Figure::Time, beside},
    timing::{median, timed},
};

const ROUNDS: usize = 5;
const STEPS: [&str; 4] = [
    "Asking for 500 writes, beside 50",
    "Listing their cards",
    "Approving them together",
    "Collecting their answers",
];

struct Queue {
    gateway: Gateway,
    place: Place,
    agent: Client,
    calls: usize,
}

pub fn run() -> Result {
    let mut queues = Sizes { small: 50, large: 500 }.map(Queue::new)?;
    let turn = |round| queues.as_ref().map(|queue| queue.round(round));
    let rounds = (0..ROUNDS).map(turn).collect::<Result<Vec<_>>>()?;
    for (step, work) in STEPS.into_iter().enumerate() {
        let small = median(rounds.iter().map(|times| times.small[step]));
        let large = median(rounds.iter().map(|times| times.large[step]));
        beside(work, Time(large), Time(small), IN_STEP);
    }
    queues.time(("Read, with 2,500 records beside 250", UNCHANGED), 3001, |queue| {
        timed(|| read_note(&queue.agent, READ))
    })?;
    queues.weigh(("Peak memory", IN_STEP), |queue| queue.gateway.tree().peak_memory())
}

impl Queue {
    fn new(calls: usize) -> Result<Self> {
        let place = Place::new()?;
        let gateway = Gateway::start(&place)?;
        let agent = gateway.session(&gateway.enroll_with("writer", &[READ, WRITE], &[])?)?;
        Ok(Self { gateway, place, agent, calls })
    }

    /// The time of each of the [`STEPS`].
    fn round(&self, round: usize) -> Result<[Duration; 4]> {
        let write =
            |n| json!({ "path": format!("{round}/{n}.md"), "content": "Stake the tomatoes." });
        let mut writes = (0..self.calls).map(write);
        let mut requests = Vec::new();
        let times = [
            timed(|| writes.clone().try_for_each(|input| self.ask(&input)))?,
            timed(|| self.cards().map(|cards| requests = cards))?,
            timed(|| self.approve(&requests))?,
            timed(|| writes.try_for_each(|input| self.agent.invoke(WRITE, input).map(drop)))?,
        ];
        let written = fs::read_dir(self.place.path(&format!("workspace/{round}")))?.count();
        ensure!(written == self.calls, "{written} files were written");
        Ok(times)
    }

    fn ask(&self, input: &Value) -> Result {
        let wish = json!({ "grants": { WRITE: { "decision": "allow", "input": input } } });
        self.agent.put("/grants", &wish).map(drop)
    }

    fn cards(&self) -> Result<Vec<Value>> {
        let listed = self.gateway.owner.get("/pending")?;
        let cards = rows(&listed["pending"])?;
        ensure!(cards.len() == self.calls, "{} calls wait", cards.len());
        Ok(cards.iter().map(|card| json!({ "pendingId": card["pendingId"] })).collect())
    }

    fn approve(&self, requests: &[Value]) -> Result {
        let decision = json!({ "action": "approve", "requests": requests, "wait": 300 });
        let reply = self.gateway.owner.post("/decisions", &decision)?;
        let is_done = |result: &Value| result["outcome"]["state"] == "done";
        ensure!(rows(&reply["results"])?.iter().all(is_done), "approving gave {reply}");
        Ok(())
    }
}
