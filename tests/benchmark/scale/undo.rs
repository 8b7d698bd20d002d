//! An undo history of 5,000 changes, each of which made one file.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use super::{IN_STEP, Sizes, UNCHANGED};
use crate::{
    Result,
    client::{Client, rows},
    gateway::{Gateway, WRITE},
    place::Place,
    timing::timed,
};

const PAGE: usize = 50;

struct Changed {
    gateway: Gateway,
    place: Place,
    agent: Client,
    files: usize,
}

pub fn run() -> Result {
    let mut folders = Sizes { small: 500, large: 5000 }.map(Changed::new)?;
    folders.time(("Write, after 5,000 changes beside 500", UNCHANGED), 101, |folder| {
        timed(|| folder.write().map(drop))
    })?;
    // These two read the names of all changes.
    folders.time(("Newest page of Changes", IN_STEP), 21, |folder| timed(|| folder.list()))?;
    folders.time(("Undoing one change", IN_STEP), 21, Changed::undo_one)?;
    folders.time(("Undoing all of them", IN_STEP), 1, |folder| folder.undo_all())?;
    folders.weigh(("Peak memory", IN_STEP), |folder| folder.gateway.tree().peak_memory())
}

impl Changed {
    fn new(changes: usize) -> Result<Self> {
        let place = Place::new()?;
        let gateway = Gateway::start(&place)?;
        let mut folder = Self { agent: gateway.agent("writer")?, gateway, place, files: 0 };
        (0..changes).try_for_each(|_| folder.write().map(drop))?;
        Ok(folder)
    }

    /// Returns the call's id in the audit.
    fn write(&mut self) -> Result<Value> {
        self.files += 1;
        let path = format!("new/{}/{}.md", self.files / 100, self.files);
        let input = json!({ "path": path, "content": "Stake the tomatoes." });
        Ok(self.agent.post("/invoke", &json!({ "id": WRITE, "input": input }))?["auditId"].take())
    }

    fn list(&self) -> Result {
        let page = self.gateway.owner.get(&format!("/changes?limit={PAGE}"))?;
        ensure!(rows(&page["changes"])?.len() == PAGE, "Changes gave {page}");
        Ok(())
    }

    fn undo_one(&mut self) -> Result<Duration> {
        let change = json!({ "auditId": self.write()? });
        timed(|| self.gateway.owner.post("/undo", &change).map(drop))
    }

    fn undo_all(&self) -> Result<Duration> {
        let all = json!({ "agentId": "writer", "since": "2000-01-01T00:00:00Z" });
        let time = timed(|| self.gateway.owner.post("/undo", &all).map(drop))?;
        ensure!(!fs::exists(self.place.path("workspace/new"))?, "files are left");
        Ok(time)
    }
}
