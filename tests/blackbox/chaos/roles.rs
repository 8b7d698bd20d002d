//! What the owner has given each agent.

use super::operations::{BATCH, Operation};
use crate::support::{Value, json};

pub struct Role {
    pub name: &'static str,
    /// Side effects that start so need no approval.
    trusted: &'static [&'static str],
    /// Capabilities that start so are outside its subset. It calls them all the same.
    barred: &'static [&'static str],
}

/// The first [`ROAMERS`] call anything. Each of the others has a scene of its own.
pub static ROLES: [Role; 7] = [
    Role { name: "trusted", trusted: &[""], barred: &[] },
    Role { name: "asking", trusted: &[], barred: &[] },
    Role { name: "trusted-in-part", trusted: &[""], barred: &["apple-notes", "codex"] },
    Role { name: "asking-in-part", trusted: &[], barred: &["rest", "browser"] },
    Role { name: "crowd", trusted: &[BATCH], barred: &[] },
    Role { name: "scribe", trusted: &[], barred: &[] },
    Role { name: "traveller", trusted: &[], barred: &[] },
];
pub const ROAMERS: usize = 4;

fn starts_with_any(operation: &Operation, starts: &[&str]) -> bool {
    starts.iter().any(|start| operation.id.starts_with(start))
}

impl Role {
    pub fn offered(&self) -> impl Iterator<Item = &'static Operation> {
        Operation::all().filter(|one| !starts_with_any(one, self.barred))
    }

    pub fn standing(&self) -> impl Iterator<Item = &'static Operation> {
        self.offered().filter(|one| !one.has_effect || starts_with_any(one, self.trusted))
    }

    pub fn stands_on(&self, id: &str) -> bool {
        self.standing().any(|one| one.id == id)
    }

    /// The body of a connect, or of an edit that gives back every grant.
    pub fn subset(&self) -> Value {
        let offered: Vec<_> = self.offered().map(|one| one.id).collect();
        let standing: Vec<_> = self.standing().map(|one| one.id).collect();
        json!({
            "agentId": self.name, "capabilities": offered, "standing": standing, "renew": standing,
        })
    }
}
