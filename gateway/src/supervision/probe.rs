//! Cheap checks of a source's prerequisites. They start no worker and open no file.

use std::{fs::Metadata, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use plexus_protocol::plan::{Plan, Prerequisite};
use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use super::health::StatusBoard;
use crate::catalog::{Source, folders::Protected};

const DEADLINE: Duration = Duration::from_secs(3);

/// Probes one source, one probe at a time, so that a dead mount holds one thread and no more.
#[derive(Clone)]
pub struct Prober {
    protected: Arc<Protected>,
    board: StatusBoard,
    turn: Arc<Semaphore>,
}

impl Prober {
    pub fn new(protected: Arc<Protected>, board: StatusBoard) -> Self {
        Self { protected, board, turn: Arc::new(Semaphore::new(1)) }
    }

    /// The error says what is missing and how to cure it, and holds no path. Health follows it.
    pub async fn check(&self, source: &Arc<Source>) -> Result<(), String> {
        let result = self.probe(source).await;
        self.board.probed(result.clone().err());
        result
    }

    async fn probe(&self, source: &Arc<Source>) -> Result<(), String> {
        let (source, protected) = (source.clone(), self.protected.clone());
        let probe = async {
            let turn = self.turn.clone().acquire_owned().await.ok()?;
            let check = move || (check(&source.plan, &protected), turn).0;
            spawn_blocking(check).await.ok()
        };
        timeout(DEADLINE, probe).await.ok().flatten().unwrap_or_else(|| {
            Err("The source's folder does not answer. Check the disk or network share that holds it.".into())
        })
    }
}

fn check(plan: &Plan, protected: &Protected) -> Result<(), String> {
    plan.prerequisites.iter().try_for_each(|prerequisite| match prerequisite {
        Prerequisite::Unmet { cure } => Err(cure.clone()),
        Prerequisite::Program { candidates, cure } => {
            let runs = |file: Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
            require(candidates.iter().any(|path| path.metadata().is_ok_and(runs)), cure)
        }
        // Where macOS guards a path, only a call can tell whether it is there.
        Prerequisite::AnyPath { candidates, cure } => {
            require(candidates.iter().any(|path| path.try_exists().unwrap_or(true)), cure)
        }
        Prerequisite::Folder { path, cure } => match protected.resolve(path) {
            Ok(real) if real == *path => Ok(()),
            // Grants were given for the folder as it was saved, not for wherever a link now leads.
            Ok(_) => Err(format!("The source's folder has been replaced by a link. {cure}")),
            Err(fault) => Err(format!("The source's folder {fault}. {cure}")),
        },
    })
}

fn require(met: bool, cure: &str) -> Result<(), String> {
    if met { Ok(()) } else { Err(cure.to_owned()) }
}
